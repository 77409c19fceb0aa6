"""A submission's running notebook. After a fault, the notebook is replayed in a new sandbox."""

import contextlib
import functools
import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from ..core.errors import CheckAborted, RemoteError
from ..core.outcomes import Outcome
from ..sandbox.config import Feature
from ..sandbox.incidents import Incident
from ..submissions.file_use import FileUse
from ..submissions.program import Program
from .gpus import GpuSlot
from .interpreter_client import InterpreterClient
from .launcher import Launcher
from .limits import Limits, ResourceUsage, SandboxFault
from .sandbox_run import SandboxProcess, SandboxRun
from .shared_state import FileBaseline, ProcessBaseline
from .statement_executor import StatementExecutor, StepError

logger = logging.getLogger(__name__)

MAX_FAULTS = 100
BUDGET_IN_TIMEOUTS = 60

T = TypeVar("T")
Action = Callable[[InterpreterClient], T]


@dataclass(frozen=True)
class Scope:
    """Consecutive actions that reveal a secret to the sandbox. No later action can observe them."""

    name: str
    needs_fork: bool = True  # false only if the submission cannot keep a value in memory


@dataclass(frozen=True)
class SnapshotKey:
    """Identifies a question's snapshot: at its check position, or after the last statement."""

    question: str
    is_final: bool = False
    scope: Scope | None = None


SHARED_SNAPSHOT = SnapshotKey("", is_final=True)  # belongs to no single question


@dataclass(frozen=True)
class _OpenScope:
    key: SnapshotKey
    run: SandboxRun
    process: SandboxProcess
    rollback: Callable[[], bool]  # returns whether no trace of the scope remains in `run`


class _FatalStepError(Exception):
    def __init__(self, step_index: int, fault: SandboxFault) -> None:
        self.step_index, self.fault = step_index, fault


class Session:
    """Runs `program` and applies actions to its snapshots.

    The snapshots of `final_snapshot_questions` are forked on demand after the last statement.
    With a `gpu` nothing is forked, because CUDA does not survive a fork. `dropped_steps` are
    skipped from the start. Snapshots share one directory, so a question among `file_readers` gets
    a replay if the files have changed since its position. `links` are read-only files on disk.
    """

    def __init__(
        self,
        launcher: Launcher,
        program: Program,
        files: dict[str, bytes],
        limits: Limits,
        seed: int,
        *,
        final_snapshot_questions: Collection[str] = (),
        gpu: GpuSlot | None = None,
        dropped_steps: Mapping[int, StepError] | None = None,
        file_readers: Mapping[str, FileUse] | None = None,
        links: Mapping[str, Path] | None = None,
    ) -> None:
        self.usage = ResourceUsage()
        self.dropped_steps = dict(dropped_steps or {})  # those that caused a fault, by index
        self.deferred_steps: list[int] = []  # of the first complete run
        self.step_incidents: dict[int, list[Incident]] = {}  # likewise
        self.is_over_budget = False
        self._launcher, self._program, self._files = launcher, program, files
        self._seed, self._gpu, self._links = seed, gpu, dict(links or {})
        self._final_snapshot_questions = final_snapshot_questions
        self._file_readers = file_readers or {}
        self._limits = replace(
            limits,
            disk=limits.disk + sum(map(len, files.values())),
            files=limits.files + 2 * len(files),
        )
        self._fault_count = 0
        self._first_run_errors: dict[int, StepError] | None = None
        self._background_task_steps: list[int] = []
        self._main_run: SandboxRun | None = None
        self._snapshots: dict[SnapshotKey, SandboxProcess | None] = {}  # None: it needs a replay
        self._replay: tuple[SnapshotKey, SandboxRun] | None = None
        self._open_scope: _OpenScope | None = None

    @property
    def step_errors(self) -> dict[int, StepError]:
        """The steps that raised in the first complete run, or that were dropped, by index."""
        return dict(sorted(((self._first_run_errors or {}) | self.dropped_steps).items()))

    def start(self) -> SandboxRun:
        """Run the whole program unless it is running, and fork each question's snapshot."""
        if self._main_run is None:
            self._main_run = self._retry_without_fatal_steps(self._run_with_snapshots)
        return self._main_run

    def run(self, key: SnapshotKey, action: Action[T], use_temporary_snapshot: bool = False) -> T:
        """Apply `action` to a snapshot, or to a copy of it. Raise `CheckAborted` after a fault."""
        attempt = functools.partial(self._run_action, key, action, use_temporary_snapshot)
        try:
            return attempt()
        except SandboxFault as fault:
            return self._retry_without_background_task(fault, attempt)

    def close(self) -> None:
        """Stop every sandbox. A later `run` starts the program again."""
        self._close_replay()
        if self._main_run:
            self._main_run.close()
        self._main_run, self._snapshots, self._open_scope = None, {}, None

    def _run_action(self, key: SnapshotKey, action: Action[T], use_temporary_snapshot: bool) -> T:
        self._check_budget()
        try:
            run, process = self._enter_scope(key)
            if not use_temporary_snapshot:  # the question's next test sees what this one writes
                run.file_changes.unwatch(replace(key, scope=None))
            copy = run.fork_snapshot(process) if use_temporary_snapshot and not self._gpu else None
            with run.connect(copy or process) as client:
                result = action(client)
        except SandboxFault as fault:
            logger.debug("Fault in snapshot %s: %s", key, fault)
            self._fault_count += 1
            self.close()
            raise
        if copy and key.scope:  # it would count as a survivor of the scope
            run.kill_snapshot(copy)
        if use_temporary_snapshot and not copy:
            self.close()
        return result

    def _enter_scope(self, key: SnapshotKey) -> tuple[SandboxRun, SandboxProcess]:
        """Return the process for `key`, after undoing the effects of any other scope."""
        if self._open_scope and self._open_scope.key != key:
            scope, self._open_scope = self._open_scope, None
            if not scope.rollback():
                logger.debug("Discarding the sandbox after %s", scope.key)
                if scope.run is self._main_run:
                    self.close()
                self._close_replay()
        if self._open_scope:
            return self._open_scope.run, self._open_scope.process
        run, parent = self._get_process(replace(key, scope=None))
        if key.scope is None:
            return run, parent
        files = FileBaseline(run.directory)
        if not key.scope.needs_fork:
            self._open_scope = _OpenScope(key, run, parent, files.restore)
        elif not self._gpu and (fork := run.fork_snapshot(parent)):
            idle_pids = run.list_server_pids() - {fork.pid}
            processes = ProcessBaseline(idle_pids, parent.pid)

            def rollback() -> bool:
                run.kill_snapshot(fork)
                has_no_survivor = run.list_live_pids() == idle_pids
                return has_no_survivor and files.restore() and processes.is_unchanged()

            self._open_scope = _OpenScope(key, run, fork, rollback)
        else:
            self._open_scope = _OpenScope(key, run, parent, lambda: False)
        return run, self._open_scope.process

    def _get_process(self, key: SnapshotKey) -> tuple[SandboxRun, SandboxProcess]:
        """Return a forked snapshot if possible, and otherwise a replay that stops at `key`."""
        if not self._gpu:
            run = self.start()
            if run.file_changes.has_changed(key):
                self._snapshots[key] = None
            if key not in self._snapshots:
                self._snapshots[key] = run.fork_snapshot(run.main)
            if snapshot := self._snapshots[key]:
                return run, snapshot
        if self._replay and self._replay[1].file_changes.has_changed(key):
            self._close_replay()
        if self._replay is None or self._replay[0] != key:
            self._close_replay()
            self._replay = key, self._retry_without_fatal_steps(lambda: self._run_until(key))
        _, run = self._replay
        return run, run.main

    def _close_replay(self) -> None:
        if self._replay:
            self._replay[1].close()
        self._replay = None

    def _retry_without_fatal_steps(self, run_program: Callable[[], SandboxRun]) -> SandboxRun:
        while True:
            try:
                return run_program()
            except _FatalStepError as error:
                try:
                    return self._retry_without_background_task(error.fault, run_program)
                except (SandboxFault, _FatalStepError):
                    logger.debug("Dropping step %d: %s", error.step_index, error.fault)
                    fault = error.fault
                    self.dropped_steps[error.step_index] = StepError(str(fault), limit=fault.limit)

    def _retry_without_background_task(self, fault: SandboxFault, retry: Callable[[], T]) -> T:
        """Call `retry` without the last step that left a task running, which may cause `fault`."""
        if not self._background_task_steps or fault.outcome is Outcome.TIMED_OUT:
            raise fault
        step_index = self._background_task_steps[-1]
        message = f"It left something running. {fault}"
        self.dropped_steps[step_index] = StepError(message, limit=fault.limit)
        try:
            return retry()
        except (SandboxFault, _FatalStepError):
            del self.dropped_steps[step_index]
            raise

    def _run_with_snapshots(self) -> SandboxRun:
        positions, snapshots = self._program.check_positions, {}
        with self._open_sandbox() as (run, executor):
            for question in sorted(positions, key=positions.__getitem__):
                if question not in self._final_snapshot_questions:
                    executor.run_until(positions[question])
                    snapshots[SnapshotKey(question)] = run.fork_snapshot(run.main)
                    self._watch_files(run, [SnapshotKey(question)])
            executor.run_to_end()
            keys = [SnapshotKey(question) for question in self._final_snapshot_questions]
            self._watch_files(run, keys + [SnapshotKey(name, is_final=True) for name in positions])
        self._snapshots = snapshots
        if self._first_run_errors is None:  # a later run may follow a hidden check, and leak it
            self._first_run_errors, self.deferred_steps = executor.errors, executor.deferred_steps
            self.step_incidents = executor.incidents
        return run

    def _run_until(self, key: SnapshotKey) -> SandboxRun:
        with self._open_sandbox() as (run, executor):
            if key.is_final:
                executor.run_to_end()
            else:
                executor.run_until(self._program.check_positions[key.question])
            self._watch_files(run, [key])
        return run

    def _watch_files(self, run: SandboxRun, keys: list[SnapshotKey]) -> None:
        readers = self._file_readers
        run.file_changes.watch({k: readers[k.question] for k in keys if k.question in readers})

    @contextlib.contextmanager
    def _open_sandbox(self) -> Iterator[tuple[SandboxRun, StatementExecutor]]:
        """Start a sandbox. It is closed only if the block raises."""
        self._check_budget()
        needs_aliases = Feature.PATH_ALIASES in self._program.required_features
        run = SandboxRun(
            self._launcher,
            self._files,
            self._limits,
            self.usage,
            self._gpu,
            needs_aliases,
            self._links,
        )
        executor = StatementExecutor(self._program, run, self.dropped_steps, self._check_budget)
        try:
            run.open_notebook(self._program, self._seed)
            yield run, executor
        except (SandboxFault, RemoteError) as error:
            run.close()
            self._fault_count += 1
            if isinstance(error, SandboxFault) and executor.current_step is not None:
                raise _FatalStepError(executor.current_step, error) from None
            message = f"The sandbox could not be prepared. {error}"
            raise CheckAborted(Outcome.NOT_RUN, message) from None
        except BaseException:
            run.close()
            raise
        finally:
            self._background_task_steps = executor.background_task_steps

    def _check_budget(self) -> None:
        if self._limits.host and (fault := self._limits.host.get_time_fault()):
            raise CheckAborted(fault.outcome, str(fault))
        budget = BUDGET_IN_TIMEOUTS * max(self._limits.timeout, 5)
        if self._fault_count > MAX_FAULTS or self.usage.seconds > budget:
            self.is_over_budget = True
            message = f"The submission used up its budget of {budget:g} s or {MAX_FAULTS} restarts."
            raise CheckAborted(Outcome.NOT_RUN, message)
