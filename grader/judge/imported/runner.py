"""Run one submission's imported tests, and record how far each result can be trusted."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from ...checks.builtin import award_partial_credit
from ...checks.model import Check
from ...core.errors import CheckFailure, RemoteError
from ...execution.interpreter_client import InterpreterClient
from ...execution.test_process import IsolatedRun
from ...model.bundle import Manifest, Question
from ...model.grades import QuestionScore
from ...notebooks.statements import Statement, list_statements
from ...proxy.comparisons import VERDICT_OPERATIONS
from ..runtime import Runtime
from .decoys import create_decoys
from .introspection import find_added_comparison, find_introspection, find_redefinition
from .planning import TestPlanner

# A test that ends in a fault after this many requests may have been slowed by them.
_MANY_REQUESTS = 2000


class Placement(Enum):
    """Where the imported tests of a submission run."""

    PLANNED = auto()  # as the build decided or, without a solution, as each test's source suggests
    ISOLATED = auto()  # in a test process, trusting the submission, which is the solution
    IN_PROCESS = auto()


@dataclass
class ImportedTestRunner:
    manifest: Manifest
    planner: TestPlanner
    runtime: Runtime
    placement: Placement

    def __post_init__(self) -> None:
        self.isolated_runs: dict[str, list[IsolatedRun]] = {}  # by check name
        # Those with a pass that the student's process decided, each with its `verdict_names`.
        self._in_process_questions: dict[str, set[str]] = {}
        self._forged_questions: dict[str, None] = {}  # an ordered set

    def copy_for(self, runtime: Runtime) -> "ImportedTestRunner":
        """Return the runner for another `runtime` of this submission. It adds to the same flags."""
        if runtime is self.runtime:
            return self
        runner = replace(self, runtime=runtime)
        runner._in_process_questions = self._in_process_questions
        runner._forged_questions = self._forged_questions
        return runner

    def create_function(
        self, question: Question, check: Check, client: InterpreterClient
    ) -> Callable[..., None]:
        """Return the replacement for `checks.builtin.run_imported_test`."""

        def run_test(student: Any, judge_files: dict[str, bytes], test: Any, out_of: float) -> None:
            if is_isolated := self._is_isolated(check):
                result = self._run_isolated(check, client)
            else:
                result = client.run_imported_test(test | {"files": judge_files})
                self._verify_runner(question, test, client)
            names = self.planner.get_plan(check).verdict_names
            if not is_isolated or names or self._has_delegated_comparison(check):
                self._in_process_questions.setdefault(question.name, set()).update(names)
            award_partial_credit(test, result, out_of)

        return run_test

    @contextlib.contextmanager
    def use_student_process(self) -> Iterator[None]:
        """Within the block, run every test in the student's process."""
        placement, self.placement = self.placement, Placement.IN_PROCESS
        try:
            yield
        finally:
            self.placement = placement

    def list_inconclusive_failures(self, question: Question, score: QuestionScore) -> list[str]:
        """Return the names of the failed checks whose failure isolation may have caused."""
        if self.placement is not Placement.PLANNED:
            return []
        pairs = zip(question.checks, score.results, strict=True)
        failed = [c for c, result in pairs if result.failed and c.name in self.isolated_runs]
        return [check.name for check in failed if self._is_inconclusive(question, check)]

    def get_review_flags(self) -> list[str]:
        flags = []
        if names := ", ".join(self._forged_questions):
            flags.append(f"The code tampers with the test runner: a decoy test of {names} passed.")
        if names := ", ".join(self._in_process_questions):
            imports = [s for s in self.runtime.list_statements() if s.is_import]
            statements, solution = self._student_statements, list_statements(self.manifest.solution)
            verdict_names = set[str]().union(*self._in_process_questions.values())
            expression = find_introspection(statements, imports)
            expression = expression or find_redefinition(statements, verdict_names)
            if expression := expression or find_added_comparison(statements, solution):
                flags.append(
                    f"Tests of {names} passed in the student's process, where "
                    f"`{expression}` could have reached them. Review the code."
                )
        return flags

    @functools.cached_property
    def _student_statements(self) -> list[Statement]:
        given_sources = {statement.source for statement in list_statements(self.manifest.handout)}
        statements = self.runtime.list_statements()
        return [s for s in statements if not s.is_setup and s.source not in given_sources]

    def _is_inconclusive(self, question: Question, check: Check) -> bool:
        """A feature that the solution needed too is known to work for this test."""
        for run in self.isolated_runs[check.name]:
            is_slow = not run.reply and run.relayed_count > _MANY_REQUESTS
            if (
                is_slow
                or run.has_own_fault
                or run.features.difference(check.solution_features or ())
            ):
                return True
        plan = self.planner.get_plan(check)
        if plan.withheld_names and plan.withheld_names & self.runtime.get_dependencies(question):
            return True
        statements = self._student_statements if plan.helper_names else ()
        return any(plan.helper_names & statement.names.binds for statement in statements)

    def _has_delegated_comparison(self, check: Check) -> bool:
        """Without a solution, an added comparison cannot be told from an assigned one."""
        features = self.isolated_runs[check.name][-1].features
        return bool(self.manifest.solution and features & VERDICT_OPERATIONS)

    def _is_isolated(self, check: Check) -> bool:
        if self.placement is Placement.IN_PROCESS or check.in_process_reason:
            return False
        if self.placement is Placement.ISOLATED or check.solution_features is not None:
            return True
        return not (self.manifest.solution or self.planner.get_plan(check).live_object_reason)

    def _run_isolated(self, check: Check, client: InterpreterClient) -> Any:
        plan = self.planner.get_plan(check)
        request = plan.request._replace(
            solution_features=check.solution_features,
            is_solution=self.placement is Placement.ISOLATED,
        )
        run = IsolatedRun(request, self.planner.course, plan.needs_own_process)
        self.isolated_runs.setdefault(check.name, []).append(run)
        return client.run_isolated_test(run)

    def _verify_runner(self, question: Question, test: Any, client: InterpreterClient) -> None:
        for decoy in create_decoys(test):
            with contextlib.suppress(CheckFailure, RemoteError):
                client.run_imported_test(decoy | {"files": {}})
                break
        else:
            return
        self._forged_questions[question.name] = None
        raise CheckFailure("The code interferes with the test runner.")
