"""Run a list of tests to its end: after a fault, a new session runs the remaining ones."""

import contextlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ...core.errors import CheckAborted
from ...core.outcomes import Outcome
from ...execution.launcher import Launcher
from ...execution.limits import Limits, ResourceUsage, SandboxFault
from ...execution.pytest_run import ProjectFiles, PytestRun
from ...execution.session import BUDGET_IN_TIMEOUTS
from ...model.project import get_function_id, get_test_path
from ...sandbox.projects.messages import (
    Collection,
    ProcessConfig,
    Role,
    TestReport,
    TestRequest,
    TestStatus,
)

_MANY_REQUESTS = 2000  # may have caused a timeout


@dataclass(frozen=True)
class TestResult:
    """Has either a `report` or a `fault`."""

    report: TestReport | None = None
    fault: CheckAborted | None = None
    is_boundary_fault: bool = False  # isolation may have caused `fault`

    @property
    def passed(self) -> bool:
        return self.report is not None and self.report.status is TestStatus.PASSED

    @property
    def message(self) -> str:
        return self.report.message if self.report else str(self.fault)


@dataclass
class SuiteRunner:
    """`is_forged` is set if an in-process session reports that a decoy test passed."""

    launcher: Launcher
    limits: Limits
    usage: ResourceUsage
    files: ProjectFiles
    config: ProcessConfig
    is_forged: bool = False
    _results: dict[str, TestResult] = field(default_factory=dict)
    _timeout_counts: Counter[str] = field(default_factory=Counter)  # by test function

    def run_tests(
        self, features_by_test: Mapping[str, list[str] | None], stops_at_failure: bool = False
    ) -> dict[str, TestResult]:
        """Run the tests in order, each with its `TestRequest.solution_features`."""
        self._results = {}
        while requests := [
            TestRequest(test_id, features)
            for test_id, features in features_by_test.items()
            if test_id not in self._results
        ]:
            if stops_at_failure and not all(result.passed for result in self._results.values()):
                break
            if abort := self._check_budget():
                self._results |= {request.test_id: TestResult(fault=abort) for request in requests}
                break
            with contextlib.closing(PytestRun(self.launcher, self.limits, self.usage)) as run:
                run.start(self.files, self.config)
                if self._collect_tests(run, [request.test_id for request in requests]):
                    self._run_session(run, requests, stops_at_failure)
        return self._results

    def _collect_tests(self, run: PytestRun, test_ids: list[str]) -> bool:
        """Store the results of tests that cannot be collected. Return whether `run` is usable."""
        try:
            collection = run.collect_tests(list(dict.fromkeys(map(get_test_path, test_ids))))
        except SandboxFault as fault:
            result = _describe_fault(run, fault)
            self._results |= {
                test_id: result
                for test_id in test_ids
                if run.collected_path in ("", get_test_path(test_id))
            }
            return False
        collected_ids = {test.test_id for test in collection.tests}
        reports = {i: _find_error(collection, i) for i in test_ids if i not in collected_ids}
        errors = {test_id: TestResult(report) for test_id, report in reports.items() if report}
        self._results |= errors
        is_broken = any(report.is_disconnected for report in collection.errors.values())
        if errors and (is_broken or not collection.has_session):
            return False
        message = "pytest did not collect this test, although it does with the solution."
        missing_result = TestResult(
            fault=CheckAborted(Outcome.NOT_RUN, message), is_boundary_fault=True
        )
        self._results |= dict.fromkeys(reports.keys() - errors.keys(), missing_result)
        return collection.has_session

    def _run_session(
        self, run: PytestRun, requests: list[TestRequest], stops_at_failure: bool
    ) -> None:
        """The cases of a function that timed out come last, so that they starve no other test."""
        requests = [request for request in requests if request.test_id not in self._results]
        requests.sort(key=lambda request: self._timeout_counts[get_function_id(request.test_id)])
        for request in requests:
            if self._check_budget():
                return
            try:
                report = run.run_test(request)
            except SandboxFault as fault:
                self._results[request.test_id] = _describe_fault(run, fault)
                if fault.outcome is Outcome.TIMED_OUT:
                    self._timeout_counts[get_function_id(request.test_id)] += 1
                return
            result = self._results[request.test_id] = TestResult(report)
            if report.is_disconnected or (stops_at_failure and not result.passed):
                return
        if requests and self.config.role == Role.IN_PROCESS:
            with contextlib.suppress(SandboxFault):
                self.is_forged |= run.run_decoy().status is TestStatus.PASSED

    def _check_budget(self) -> CheckAborted | None:
        if self.limits.host and (fault := self.limits.host.get_time_fault()):
            return fault
        budget = BUDGET_IN_TIMEOUTS * max(self.limits.timeout, 5)
        if self.usage.seconds <= budget:
            return None
        return CheckAborted(Outcome.NOT_RUN, f"The submission used up its budget of {budget:g} s.")


def _describe_fault(run: PytestRun, fault: SandboxFault) -> TestResult:
    is_boundary_fault = run.relayed_count > _MANY_REQUESTS or not run.is_waiting_for_student
    return TestResult(fault=fault, is_boundary_fault=is_boundary_fault)


def _find_error(collection: Collection, test_id: str) -> TestReport | None:
    """Return the error of the class, file or directory that contains the test."""
    path = PurePosixPath(get_test_path(test_id))
    containers = [get_function_id(test_id).rpartition("::")[0], path, *path.parents, ""]
    reports = (collection.errors.get(str(container)) for container in containers)
    return next(
        (report for report in reports if report and report.status != TestStatus.PASSED), None
    )
