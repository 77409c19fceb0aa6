"""Execute a program's steps in one sandbox, then repeat those that needed a later definition."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from ..sandbox.config import Feature
from ..sandbox.incidents import Incident
from ..submissions.program import Program
from .sandbox_run import SandboxRun

_MAX_DEFERRALS = 4  # of one step


@dataclass(frozen=True)
class StepError:
    """Why a step had no effect: a syntax error, an exception or a sandbox fault."""

    message: str
    missing_name: str = ""
    limit: str = ""  # the resource limit for which it was dropped


class StatementExecutor:
    """Skips the indices in `dropped_steps`, and calls `before_step` before each other step."""

    def __init__(
        self,
        program: Program,
        run: SandboxRun,
        dropped_steps: Collection[int],
        before_step: Callable[[], None],
    ) -> None:
        self.current_step: int | None = None  # the last step sent to the sandbox
        self.errors: dict[int, StepError] = {}
        self.incidents: dict[int, list[Incident]] = {}
        self.deferred_steps: list[int] = []  # executed again at the end, in this order
        self.background_task_steps: list[int] = []  # unused steps that left a task running
        self._program, self._steps, self._run = program, program.steps, run
        self._dropped_steps, self._before_step = dropped_steps, before_step
        self._incomplete_names: set[str] = set()  # objects that a prevented step left unfinished
        self._position = self._background_task_count = 0

    def run_until(self, position: int) -> None:
        """Execute the steps before the index `position` that have not run yet."""
        for step_index in range(self._position, position):
            self._execute_step(step_index)
        self._position = position

    def run_to_end(self) -> None:
        """Execute the remaining steps, then each deferred step with the rest of its cell."""
        self.run_until(len(self._steps))
        while (first_index := self._find_deferrable_step()) is not None:
            cell_name = self._steps[first_index].cell_name
            for index in range(first_index, len(self._steps)):
                is_in_cell = self._steps[index].cell_name == cell_name
                if index == first_index or (is_in_cell and not self._is_superseded(index)):
                    self.deferred_steps.append(index)
                    self._execute_step(index)

    def _execute_step(self, step_index: int) -> None:
        statement = self._steps[step_index].statement
        if statement.syntax_error:
            self.errors[step_index] = StepError(statement.syntax_error)
            return
        if step_index in self._dropped_steps:
            self._mark_incomplete(step_index)
            return
        if statement.is_check_call:
            return
        self._before_step()
        self.current_step = step_index
        self.errors.pop(step_index, None)
        preserved_files = self._select_preserved_files(step_index)
        error, incidents = self._run.execute_step(self._steps[step_index], preserved_files)
        self.incidents[step_index] = incidents
        if error and incidents:
            self._mark_incomplete(step_index)
        if error:
            is_nested = error.line and not error.line.endswith(statement.first_line)
            message = f"{error} ({error.line})" if is_nested else str(error)
            self.errors[step_index] = StepError(message, error.missing_name)
        if Feature.CONCURRENCY in self._program.required_features:
            task_count = self._run.count_background_tasks()
            if task_count > self._background_task_count and self._program.is_unused(step_index):
                self.background_task_steps.append(step_index)
            self._background_task_count = task_count

    def _mark_incomplete(self, step_index: int) -> None:
        if self._program.data_files:
            self._incomplete_names |= self._program.find_touched_variables(step_index)

    def _select_preserved_files(self, step_index: int) -> list[str]:
        """Return the submitted files if this step could save unfinished results over them.

        For example, it may save a model whose training was dropped over the trained checkpoint.
        """
        if not self._incomplete_names or self._steps[step_index].statement.is_definition:
            return []
        if self._incomplete_names.isdisjoint(self._program.find_touched_variables(step_index)):
            return []
        self._mark_incomplete(step_index)
        return self._program.data_files

    def _find_deferrable_step(self) -> int | None:
        """Return a step that raised NameError for a name that has been defined since."""
        # The time of a step's latest execution, counted in steps. By default it is its index.
        times = {index: len(self._steps) + n for n, index in enumerate(self.deferred_steps)}
        for index, error in self.errors.items():
            if not error.missing_name or self.deferred_steps.count(index) >= _MAX_DEFERRALS:
                continue
            definitions = set(self._program.get_definitions(error.missing_name))
            successful = definitions.difference(self.errors, self._dropped_steps)
            is_defined_since = any(times.get(i, i) > times.get(index, index) for i in successful)
            if is_defined_since and not self._is_superseded(index):
                return index
        return None

    def _is_superseded(self, step_index: int) -> bool:
        """Return whether a later cell has redefined a name that this step binds."""
        step = self._steps[step_index]
        return any(
            index > step_index
            and index not in self.errors
            and self._steps[index].cell_name != step.cell_name
            for name in step.statement.names.binds
            for index in self._program.get_definitions(name)
        )
