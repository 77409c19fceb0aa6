"""Follow interventions through a notebook's statements to the answers that depend on them.

A statement that suffered an intervention passes it to every name that it should have set or
mutated. So does each later statement that reads such a name.
"""

import ast
import builtins
import platform
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property

from ..checks.model import CheckResult
from ..execution.statement_executor import StepError
from ..model.bundle import Question
from ..model.interventions import Intervention, InterventionKind
from ..notebooks.dependencies import find_dependencies, find_input_names
from ..sandbox.incidents import Incident, IncidentKind
from ..submissions.program import Program
from .file_references import (
    find_file_names,
    is_save_call,
    list_referenced_files,
    list_written_files,
)
from .interventions import inspect_statement, interpret_incident, requests_version

# Besides globals, statements set and read the names of files, and these two.
_MISSING_FILES, _UNDEFINED_NAMES = "<missing files>", "<undefined names>"
_TRAINING_CALL = re.compile(r"fit|train|learn|optimi")
_PREDEFINED_NAMES = {*dir(builtins), "display", "get_ipython", "grader", "__file__"}

_Causes = dict[str, list[Intervention]]  # by name


class CauseTracer:
    """`errors` and `incidents` are those of a run of `program`, by step index."""

    def __init__(
        self,
        program: Program,
        errors: Mapping[int, StepError],
        incidents: Mapping[int, list[Incident]],
    ) -> None:
        self._program, self._steps = program, program.steps
        self._errors, self._incidents = errors, incidents

    def find_interventions(
        self, question: Question, failures: Iterable[CheckResult]
    ) -> list[Intervention]:
        """Return those that the answer depends on, and those that its failed checks suffered."""
        states = self._states[self._program.check_positions[question.name]], self._states[None]
        names = self._find_read_names([*question.names, *question.test_globals])
        found = [item for causes in states for name in names for item in causes.get(name, ())]
        for result in failures:
            for incident in result.incidents:
                explanations = self._explain_incident(incident, states[-1])
                found += [replace(item, is_hidden=result.hidden) for item in explanations]
        return found

    def find_stub_interventions(self, question: Question) -> list[Intervention]:
        """Return those of statements that may have replaced the placeholders of `question`."""
        return [item for name in question.names for item in self._states[None].get(name, ())]

    @cached_property
    def _states(self) -> dict[int | None, _Causes]:
        """The interventions of each name at every check position, and at the end (None)."""
        states: dict[int | None, _Causes] = {}
        positions, causes = set(self._program.check_positions.values()), _Causes()
        for index in range(len(self._steps) + 1):
            if index in positions:
                states[index] = dict(causes)
            if index < len(self._steps):
                self._apply_step(index, causes)
        return states | {None: causes}

    def _apply_step(self, index: int, causes: _Causes) -> None:
        statement = self._steps[index].statement
        found = self._find_own_interventions(index, causes)
        is_ineffective = bool(found) or index in self._errors
        if causes and not statement.is_definition:
            inputs = statement.names.uses
            if not statement.names.self_references.isdisjoint(causes):
                inputs = find_input_names(self._program.get_node(index))
            files = list_referenced_files(self._program, statement)
            names = self._find_read_names([*inputs, *files])
            found += [item for name in names for item in causes.get(name, ())]
        if not found:
            is_unconditional = not statement.names.self_references or statement.source.startswith(
                "with "
            )
            if is_unconditional and index not in self._errors:
                for name in statement.names.binds:
                    causes.pop(name, None)
            return
        names = self._find_written_names(index)
        if is_ineffective and not (statement.is_definition or statement.is_import):
            names.append(_MISSING_FILES)
        if statement.is_opaque:
            names.append(_UNDEFINED_NAMES)
            if is_ineffective:
                names += self._list_stubbed_names(index)
        for name in names:
            causes[name] = list({i.cause: i for i in [*found, *causes.get(name, ())]}.values())

    def _list_stubbed_names(self, end_index: int) -> list[str]:
        stub_indices = filter(self._program.is_stub, range(end_index))
        return [name for index in stub_indices for name in self._steps[index].statement.names.binds]

    def _find_own_interventions(self, index: int, causes: _Causes) -> list[Intervention]:
        step, error = self._steps[index], self._errors.get(index)
        if self._program.is_given(index) and not error:  # the solution runs it in the same way
            return []
        location = f"{step.location}: `{step.statement.first_line[:80]}`"
        if step.statement.may_need_newer_python:
            detail = f"{location}, Python {platform.python_version()}"
            return [Intervention(InterventionKind.NEWER_SYNTAX, detail=detail)]
        if error and error.limit:
            return [Intervention(InterventionKind.EXCEEDED_LIMIT, error.limit, location)]
        found = [
            item
            for incident in self._incidents.get(index, ())
            for item in self._explain_incident(incident, causes, location)
        ]
        return found or inspect_statement(step.statement, step.location, self._given_code)

    def _explain_incident(
        self, incident: Incident, causes: _Causes, location: str = ""
    ) -> list[Intervention]:
        if incident.kind is IncidentKind.MISSING_FILE:
            return causes.get(_MISSING_FILES, [])
        if incident.kind is IncidentKind.MISSING_ATTRIBUTE:
            return [
                Intervention(InterventionKind.SKIPPED_MAGIC, incident.subject, step.location)
                for step in self._steps
                if requests_version(step.statement, incident.subject)
            ]
        return list(filter(None, [interpret_incident(incident, location)]))

    def _find_read_names(self, names: Iterable[str]) -> list[str]:
        """Return `names`, and what the functions and classes among them read when they run."""

        def get_used_names(name: str) -> Iterable[str]:
            indices = self._program.get_definitions(name)
            if not indices and name.isidentifier() and name not in _PREDEFINED_NAMES:
                yield _UNDEFINED_NAMES
            for index in indices:
                statement = self._steps[index].statement
                if statement.is_definition or statement.is_alias:
                    yield from sorted(statement.names.uses)
                    yield from find_file_names(statement.source)

        return find_dependencies(sorted(names), get_used_names)

    def _find_written_names(self, index: int) -> list[str]:
        """Return the names that the step would have set or mutated without an intervention."""
        program, statement = self._program, self._steps[index].statement
        if statement.is_import:
            return self._find_unimported_names(index)
        files = list_written_files(program, statement)
        if is_save_call(statement) and not _TRAINING_CALL.search(
            statement.source.partition("(")[0]
        ):
            return files  # saving an object does not mutate it
        mutated = statement.names.alters | program.get_mutations(index).possible
        if index in self._errors:
            mutated |= self._list_training_arguments(index)
        reused_names = statement.names.uses.intersection(program.function_names)  # `f = f(x)`
        bound = statement.names.binds - (set() if statement.is_definition else reused_names)
        return [*bound, *filter(program.is_variable, mutated), *files]

    def _find_unimported_names(self, index: int) -> list[str]:
        """An import binds the names before the one that fails, and so may an earlier import."""
        node, names = self._program.get_node(index), self._steps[index].statement.names.binds
        missing = {incident.subject for incident in self._incidents.get(index, ())}
        aliases = node.names if isinstance(node, ast.Import) else []
        failed_indices = (
            i
            for i, alias in enumerate(aliases)
            if any(f"{alias.name}.".startswith(f"{module}.") for module in missing)
        )
        for alias in aliases[: next(failed_indices, 0)]:  # 0 if the failure is inside a module
            names = names - {alias.asname or alias.name.partition(".")[0]}
        return [
            name
            for name in names
            if all(i >= index or i in self._errors for i in self._program.get_definitions(name))
        ]

    def _list_training_arguments(self, index: int) -> set[str]:
        """A function from another module, as in `history = fit(model)`, may train its argument."""
        nodes = ast.walk(self._program.get_node(index))
        calls = [node for node in nodes if isinstance(node, ast.Call) and node.args]
        return {
            call.args[0].id
            for call in calls
            if isinstance(call.args[0], ast.Name) and _TRAINING_CALL.search(ast.unparse(call.func))
            if not (isinstance(call.func, ast.Attribute) and call.func.attr.startswith("fit"))
        }

    @cached_property
    def _given_code(self) -> str:
        return "\n".join(cell.source for cell in self._program.alignment.handout if cell.is_code)
