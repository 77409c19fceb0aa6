"""Run one check of one submission: select its device and its process."""

import logging
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Protocol

from ..checks.fallbacks import has_spares
from ..checks.model import Check, CheckResult
from ..checks.submitted import SubmittedFile
from ..core.errors import CheckAborted
from ..core.outcomes import Outcome
from ..execution.interpreter_client import InterpreterClient
from ..execution.session import SHARED_SNAPSHOT, Scope, SnapshotKey
from ..model.bundle import Question
from .check_suite import CheckSuite
from .imported.runner import ImportedTestRunner, Placement
from .runtime import Runtime, SnapshotRunner
from .unpickling_guard import forbid_unpickling

logger = logging.getLogger(__name__)


class CheckExecutor(Protocol):
    def run_check(
        self,
        question: Question,
        check: Check,
        snapshot: SnapshotKey,
        substituted_names: Collection[str] = (),
    ) -> CheckResult:
        """Run `check`, with reference functions in place of the student's `substituted_names`."""


@dataclass(frozen=True)
class CheckOptions:
    """The defaults grade a student. The build and the audit use other values."""

    seed_index: int = 0
    run_gpu_checks_on_cpu: bool = False
    placement: Placement = Placement.PLANNED
    after_check: Callable[[InterpreterClient, CheckResult], None] | None = None
    artifacts: dict[str, SubmittedFile] = field(default_factory=dict)  # of the submission


@dataclass(frozen=True)
class _Request:
    question: Question
    check: Check
    snapshot: SnapshotKey
    substituted_names: Collection[str]
    device: str = "cpu"


class SandboxCheckExecutor:
    """Tries a GPU first, then the shared snapshot, then the question's own snapshot.

    `open_gpu_runner` reserves a GPU slot for one check. It is None if there is no GPU.
    """

    def __init__(
        self,
        suite: CheckSuite,
        runtime: Runtime,
        open_gpu_runner: Callable[[], AbstractContextManager[SnapshotRunner]] | None,
        options: CheckOptions,
        imported_tests: ImportedTestRunner,
    ) -> None:
        self._imported_tests = imported_tests
        self._suite, self._runtime = suite, runtime
        self._open_gpu_runner, self._options = open_gpu_runner, options
        self._shared_passes: dict[str, list[Check]] = {}  # by question
        self._isolated_questions: set[str] = set()  # those that failed on the shared snapshot
        self._first_answers: dict[str, dict[str, bytes]] = {}  # by check and variable name

    def run_check(
        self,
        question: Question,
        check: Check,
        snapshot: SnapshotKey,
        substituted_names: Collection[str] = (),
    ) -> CheckResult:
        request = _Request(question, check, snapshot, substituted_names)
        if check.takes_device and self._open_gpu_runner:
            with self._open_gpu_runner() as runner:
                result = self._execute(runner, replace(request, device="cuda"))
            if result.passed or check.gpu_only:
                return result
        elif check.gpu_only and not self._options.run_gpu_checks_on_cpu:
            return check.make_result(Outcome.NOT_RUN, "This check needs a GPU.")
        is_isolated = substituted_names or question.name in self._isolated_questions
        if not is_isolated and self._runtime.can_share_snapshot(question):
            return self._execute_on_shared_snapshot(request)
        return self._execute(self._runtime, request)

    def _execute_on_shared_snapshot(self, request: _Request) -> CheckResult:
        """A fork costs more than most checks, so questions share a snapshot until they fail.

        Another question's checks may have caused a failure, so it is repeated in isolation.
        """
        passes = self._shared_passes.setdefault(request.question.name, [])
        result = self._execute(self._runtime, replace(request, snapshot=SHARED_SNAPSHOT))
        if result.passed:
            passes.append(request.check)
        if result.passed or result.outcome is Outcome.TIMED_OUT:
            return result
        self._isolated_questions.add(request.question.name)
        for earlier_check in passes:
            if earlier_check.is_imported:  # later tests may depend on its side effects
                self._execute(self._runtime, replace(request, check=earlier_check))
        return self._execute(self._runtime, request)

    def _select_scope(self, request: _Request) -> Scope | None:
        """Return the scope of a hidden check or a substitution. A fallback always gets a fork.

        A question's imported tests share a scope, because they depend on each other's effects.
        """
        check, names = request.check, request.substituted_names
        if not (check.hidden or names):
            return None
        owner = request.question.name if check.is_imported else check.name
        has_fallback = bool(names) or has_spares(self._suite.functions[check.name])
        return Scope(" ".join([owner, *names]), has_fallback or not self._runtime.is_stateless)

    def _execute(self, runner: SnapshotRunner, request: _Request) -> CheckResult:
        check, last_call = request.check, ""

        def run_with_client(client: InterpreterClient) -> CheckResult:
            nonlocal last_call
            if check.hidden:
                answers = self._first_answers.setdefault(check.name, {})
                client.pin_globals(request.question.variables, answers)
            run = self._suite.create_run(
                request.question,
                check,
                client,
                self._options.seed_index,
                request.device,
                request.substituted_names,
            )
            if check.is_imported:
                run.function = self._imported_tests.create_function(request.question, check, client)
            run.artifacts = self._options.artifacts if "submitted" in check.fixtures else {}
            with forbid_unpickling(file.path for file in run.artifacts.values() if file.path):
                result = self._suite.execute_run(run)
            last_call, result.incidents = result.call, client.incidents
            if self._options.after_check:
                self._options.after_check(client, result)
            return result

        snapshot = replace(request.snapshot, scope=self._select_scope(request))
        try:
            result = runner.run(snapshot, run_with_client, check.use_temporary_snapshot)
        except CheckAborted as abort:
            result = check.make_result(abort.outcome, str(abort))
            result.call, result.device = last_call, request.device
            result.hints = [check.hint] if check.hint and not result.is_pending else []
        logger.debug(
            "%s on %s, %s: %s", check.name, request.device, request.snapshot, result.outcome
        )
        return result
