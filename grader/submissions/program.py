"""A submission as a list of statements to execute, and queries on their dependencies."""

import ast
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from ..model.bundle import Cell, Question
from ..notebooks.dependencies import find_dependencies, index_definitions
from ..notebooks.mutations import Mutations, find_mutations
from ..notebooks.statements import Statement, list_statements, normalize_source
from ..sandbox.config import Feature
from .alignment import Alignment


@dataclass(frozen=True, eq=False)
class Step:
    """One statement of a program. A `step_index` is an index into `Program.steps`."""

    statement: Statement
    cell_number: int | None  # None for code restored from the handout
    cell_name: str  # the unique file name under which the sandbox compiles the cell
    cell_source: str
    included_file: str = ""  # the notebook that it is from, if the cell runs one with `%run`

    @property
    def key(self) -> tuple[str, int]:
        """Identifies the step in every variation of a program."""
        return self.cell_name, self.statement.index

    @property
    def location(self) -> str:
        if self.cell_number is None:
            return "handout code"
        if self.included_file:
            return f"{self.included_file}, run by cell {self.cell_number}"
        return f"cell {self.cell_number}, line {self.statement.line_number}"


@dataclass(frozen=True)
class GivenChange:
    """A step of the submission that stands where the current handout has `replacement`."""

    step: Step
    replacement: Step
    is_correction: bool  # the submission's own handout had `step`, so the author made the change


@dataclass
class Program:
    """Created by `submissions.preparation`."""

    steps: list[Step]
    alignment: Alignment
    required_features: list[Feature]
    # For each question, the number of steps that run before it is checked.
    check_positions: dict[str, int] = field(default_factory=dict)
    function_names: list[str] = field(default_factory=list)  # of all graded functions
    cell_seed: tuple[str | None, int] | None = None
    notes: list[str] = field(default_factory=list)  # for the student
    solution: list[Cell] = field(default_factory=list)
    data_files: list[str] = field(default_factory=list)  # the student's, other than code
    old_names: dict[str, str] = field(default_factory=dict)  # of answers, by their current names
    corrections: list[GivenChange] = field(default_factory=list)  # the author's, and applied
    restored_cells: list[int] = field(default_factory=list)  # read-only, and edited

    @cached_property
    def _definitions_by_name(self) -> dict[str, list[int]]:
        return index_definitions(step.statement.names for step in self.steps)

    def get_definitions(self, name: str) -> list[int]:
        """Return the indices of the steps that bind or alter `name`, in order."""
        return self._definitions_by_name.get(name, [])

    def get_dependencies(self, question: Question, excluded: Collection[str] = ()) -> set[str]:
        """Return the question's names and the globals they depend on, not through `excluded`."""

        def get_used_names(name: str) -> set[str]:
            statements = [self.steps[index].statement for index in self.get_definitions(name)]
            # For a function, follow only its `def`, not a later `mse = mse(y, p)`.
            statements = [s for s in statements if s.is_definition] or statements
            used_names = {used for s in statements for used in s.names.uses}
            renamed = {new for new, old in self.old_names.items() if old in used_names}
            hidden = {self.old_names[new] for new in renamed if new in excluded}
            return {used for used in used_names | renamed if used not in excluded} - hidden

        return set(find_dependencies(question.names, get_used_names))

    def is_defined_after(self, step_index: int, names: Iterable[str]) -> bool:
        """Return whether the step at `step_index`, or a later one, defines any of `names`."""
        return any(i >= step_index for name in names for i in self.get_definitions(name)[-1:])

    def can_use_final_snapshot(self, question: Question) -> bool:
        """Return whether the steps after the question's position cannot affect its checks."""
        position = self.check_positions[question.name]
        later = (step.statement for step in self.steps[position:])
        if self.cell_seed or not all(s.is_inert or s.is_check_call for s in later):
            return False
        names = self.get_dependencies(question) | set(question.test_globals)
        return not self.is_defined_after(position, names)

    def is_unused(self, step_index: int) -> bool:
        """Return whether no other step reads a name that this step binds."""
        step = self.steps[step_index]
        others = (other.statement for other in self.steps if other is not step)
        return not any(step.statement.names.binds & other.names.uses for other in others)

    def is_given(self, step_index: int) -> bool:
        """Return whether the step is in a cell of the handout that the student did not edit."""
        cell_number = self.steps[step_index].cell_number
        return not cell_number or self.alignment.is_unchanged(cell_number)

    def is_variable(self, name: str) -> bool:
        """Return whether the program binds `name` other than by `import`, `def` or `class`."""
        statements = [self.steps[index].statement for index in self.get_definitions(name)]
        return any(
            name in s.names.binds and not (s.is_definition or s.is_import) for s in statements
        )

    def is_stub(self, step_index: int) -> bool:
        """Return whether the step is a placeholder for an answer."""
        source = self.steps[step_index].statement.source
        return normalize_source(source) in self._stub_sources or _is_empty(
            self.get_node(step_index)
        )

    def is_unanswered(self, question: Question) -> bool:
        """Return whether only placeholders define the question's names.

        Without a handout the names also include given ones, so one placeholder is enough.
        """
        definitions = [self.get_definitions(self.old_names.get(n, n)) for n in question.names]
        flags = [bool(indices) and all(map(self.is_stub, indices)) for indices in definitions]
        return bool(flags) and all(flags) if self.alignment.handout else any(flags)

    def get_node(self, step_index: int) -> ast.stmt:
        """Return the syntax tree of a step, or `ast.Pass` if it has a syntax error."""
        step = self.steps[step_index]
        if step.cell_name not in self._nodes_by_cell:
            self._nodes_by_cell[step.cell_name] = ast.parse(step.cell_source).body
        index = step.statement.index
        return self._nodes_by_cell[step.cell_name][index] if index >= 0 else ast.Pass()

    def get_mutations(self, step_index: int) -> Mutations:
        """The first call analyzes the whole program, which is slow."""
        return self._mutations[step_index]

    def may_change(self, step_index: int, names: set[str]) -> bool:
        """Return whether executing the step binds or mutates any of `names`."""
        statement = self.steps[step_index].statement
        if not names.isdisjoint(statement.names.binds | statement.names.alters):
            return True
        if statement.is_definition or statement.is_import or statement.is_check_call:
            return False
        if statement.is_opaque:
            return not names.isdisjoint(re.findall(r"\w+", statement.source))
        variables = set(filter(self.is_variable, names))
        return bool(variables) and not variables.isdisjoint(self.get_mutations(step_index).known)

    def find_touched_variables(self, step_index: int) -> set[str]:
        """Return the variables that the step sets or reads, and those that they came from."""

        def get_used_names(name: str) -> set[str]:
            indices = self.get_definitions(name)
            return {used for index in indices for used in self.steps[index].statement.names.uses}

        usage = self.steps[step_index].statement.names
        names = find_dependencies(usage.binds | usage.uses, get_used_names)
        return set(filter(self.is_variable, names))

    @cached_property
    def _stub_sources(self) -> set[str]:
        answer_cells = [cell for cell in self.alignment.handout if cell.role == "answer"]
        stubs, solution = (
            {normalize_source(statement.source) for statement in list_statements(cells)}
            for cells in (answer_cells, self.solution)
        )
        return stubs - solution

    @cached_property
    def _nodes_by_cell(self) -> dict[str, list[ast.stmt]]:
        return {}

    @cached_property
    def _mutations(self) -> list[Mutations]:
        return find_mutations(list(map(self.get_node, range(len(self.steps)))))

    def get_student_code(self, question: Question, questions: Iterable[Question]) -> str:
        """Return the student's statements behind an answer, without those of other `questions`.

        Manual scores store a digest of this text, so changing it makes them stale.
        """
        other_names = {name for other in questions for name in other.names} - set(question.names)
        names = self.get_dependencies(question, excluded=other_names)
        indices = {index for name in names for index in self.get_definitions(name)}
        steps = [self.steps[index] for index in sorted(indices)]
        return "\n".join(
            step.statement.source or step.statement.first_line
            for step in steps
            if step.cell_number and not self.alignment.is_unchanged(step.cell_number)
        )


def _is_empty(node: ast.stmt) -> bool:
    """Return whether `node` is `name = ...`, or a function that computes nothing."""
    match node:
        case ast.FunctionDef(body=body):
            return all(map(_is_empty, body))
        case ast.Assign(_, ast.Constant(value)) | ast.Return(ast.Constant(value)):
            return value is ...
        case ast.Expr(ast.Constant()) | ast.Raise():
            return True
    return isinstance(node, ast.Pass) and hasattr(node, "lineno")
