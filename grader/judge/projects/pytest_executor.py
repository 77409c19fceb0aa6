"""Run one submission's pytest tests, and decide how far each result can be trusted."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ...checks.model import Check, CheckKind, CheckResult
from ...core.outcomes import Outcome
from ...execution.limits import ResourceUsage
from ...execution.pytest_run import ProjectFiles
from ...model.project import Project
from ...sandbox.projects.messages import ProcessConfig, Role, TestReport, TestStatus
from ..runtime import RuntimeContext
from .suite_runner import SuiteRunner, TestResult

_MAX_TEXT_LENGTH = 2000
_SKIP_MESSAGES = {
    TestStatus.SKIPPED: "The test was skipped, although the solution passes it. ",
    TestStatus.EXPECTED_FAILURE: "The test failed, although the solution passes it. ",
}
_FORGED_RESULT = TestResult(TestReport(TestStatus.FAILED, "The code interferes with pytest."))


@dataclass(frozen=True)
class Verdict:
    result: TestResult
    passes_in_process: bool = False  # although `result`, which is of an isolated run, is a failure


class PytestExecutor:
    """Runs all public tests when one is requested, and likewise all hidden tests."""

    def __init__(self, student_files: Mapping[str, bytes], context: RuntimeContext) -> None:
        self.usage = ResourceUsage()
        self.verdicts: dict[str, Verdict] = {}  # by test id
        self.is_forged = self.has_in_process_pass = False
        self._student_files, self._context = student_files, context
        self._project = context.bundle.manifest.get_project()
        checks = {check.name: check for q in context.questions for check in q.checks}
        self._checks = [checks[test_id] for test_id in self._project.test_ids if test_id in checks]

    def run_check(self, check: Check) -> CheckResult:
        assert check.kind is CheckKind.PYTEST_TEST
        if check.name not in self.verdicts:
            self._run_checks([c for c in self._checks if c.hidden == check.hidden], check.hidden)
        return _make_check_result(check, self.verdicts[check.name].result)

    @property
    def has_incident(self) -> bool:
        return any(v.result.report and v.result.report.incidents for v in self.verdicts.values())

    def create_runner(self, role: Role, is_hidden: bool) -> SuiteRunner:
        context = self._context
        hidden_files = context.bundle.judge_files if is_hidden else {}
        files = ProjectFiles(context.bundle.files, self._student_files, hidden_files)
        config = create_process_config(self._project, role)
        return SuiteRunner(context.launcher, context.limits, self.usage, files, config)

    def _run_checks(self, checks: Sequence[Check], is_hidden: bool) -> None:
        """Run the isolated tests. Then run the others, and repeat doubtful failures, in-process."""
        features = {c.name: c.solution_features for c in checks if not c.in_process_reason}
        isolated = self.create_runner(Role.ISOLATED, is_hidden).run_tests(features)
        in_process_ids = [
            check.name
            for check in checks
            if check.in_process_reason or _should_repeat(check, isolated[check.name])
        ]
        runner = self.create_runner(Role.IN_PROCESS, is_hidden)
        in_process = runner.run_tests(dict.fromkeys(in_process_ids))
        self.is_forged |= runner.is_forged
        self.has_in_process_pass |= any(result.passed for result in in_process.values())
        for check in checks:
            first, second = isolated.get(check.name), in_process.get(check.name)
            if first and second and second.passed:
                self.verdicts[check.name] = Verdict(first, passes_in_process=not runner.is_forged)
            elif second and second.passed and runner.is_forged:
                self.verdicts[check.name] = Verdict(_FORGED_RESULT)
            else:
                # An in-process failure has the student's traceback, but could leak a hidden test.
                result = first if check.hidden and first else second or first
                assert result
                self.verdicts[check.name] = Verdict(result)


def create_process_config(project: Project, role: Role) -> ProcessConfig:
    return ProcessConfig(role, project.import_paths, project.student_modules)


def _should_repeat(check: Check, result: TestResult) -> bool:
    """A hidden test runs in the student's process only if isolation may have caused its failure."""
    if result.passed or (result.report and result.report.is_conclusive):
        return False
    if result.report is None:
        return result.is_boundary_fault
    known_features: Collection[str] = check.solution_features or ()
    has_new_feature = not set(result.report.features) <= set(known_features)
    return not check.hidden or has_new_feature or result.report.is_disconnected


def _make_check_result(check: Check, result: TestResult) -> CheckResult:
    if result.fault:
        return check.make_result(result.fault.outcome, str(result.fault))
    if result.passed:
        return check.make_result(Outcome.PASSED)
    report = result.report
    assert report
    outcome = Outcome.RAISED if report.status is TestStatus.RAISED else Outcome.WRONG
    message = _SKIP_MESSAGES.get(report.status, "") + report.message[:_MAX_TEXT_LENGTH]
    check_result = check.make_result(outcome, message)
    check_result.call = report.statement[:_MAX_TEXT_LENGTH]
    check_result.line = report.line[:_MAX_TEXT_LENGTH]
    return check_result
