"""Write the code of given cells and answer cells from definitions in `solutions/`."""

import ast
import itertools
from collections.abc import Iterable, Sequence

from ...errors import GraderError
from ...notebooks.dependencies import find_dependencies
from ..master.markers import Marker, remove_markers
from .python_module import FUTURE_IMPORT, Definition, format_program
from .solution_modules import Scope, SolutionModules
from .stubs import add_solution_markers

_COMPOUND_STATEMENTS = (ast.For, ast.While, ast.If, ast.With)


class DefinitionCellWriter:
    """Call the `write_` methods in the order of the notebook's cells, then `validate_order`.

    `public_definitions` are all that the assignment gives to students or asks them to write.
    """

    def __init__(
        self, solutions: SolutionModules, public_definitions: Sequence[Definition]
    ) -> None:
        self._solutions = solutions
        self._solution_scope, self._handout_scope = Scope(), Scope()
        self._solution_scope.add_definitions(public_definitions)
        self._handout_scope.add_definitions(public_definitions)
        self._written_definitions: list[Definition] = []  # in the solution notebook's order

    def add_notebook_names(self, names: Iterable[str]) -> None:
        """Record `names` that a code cell of assignment.md imports or defines."""
        for name in names:
            self._solution_scope.names.add(name)
            self._handout_scope.names.add(name)

    def write_given_cell(self, given: Sequence[Definition]) -> str:
        """Return the code of `given`, with their imports and the statements that mutate them."""
        definitions = self._solutions.slice_definitions(given, self._handout_scope)
        for definition in definitions:
            if definition not in given:
                self._require_publishable(definition)
        self._solution_scope.add_definitions(definitions)
        self._handout_scope.add_definitions(definitions)
        self._written_definitions += definitions
        return format_program(definitions)

    def write_answer_cell(self, answers: Sequence[Definition]) -> str:
        """Return the code of `answers` with solution markers, and their dependencies hidden."""
        definitions = self._solutions.slice_definitions(answers, self._solution_scope)
        if not self._solutions.is_order_sensitive(definitions):
            definitions = [*(d for d in definitions if d not in answers), *answers]
        self._solution_scope.add_definitions(definitions)
        self._written_definitions += definitions
        blocks = []
        if any(definition.module.has_future_import for definition in definitions):
            blocks.append(f"{FUTURE_IMPORT}\n")
        for is_answer, group in itertools.groupby(definitions, answers.__contains__):
            if is_answer:
                blocks.append("\n\n\n".join(map(add_solution_markers, group)))
            else:
                code = remove_markers(format_program(group, include_future_import=False))
                blocks.append(f"# {Marker.BEGIN_NO_PROMPT}\n{code}\n\n\n# {Marker.END}")
        return "\n".join(blocks)

    def validate_order(self) -> None:
        """Reject a notebook that would mutate and read an object in another order than its module.

        The notebook's values would then differ from those of the reference.
        """
        definitions = list(dict.fromkeys(self._written_definitions))
        statements = [definition for definition in definitions if not definition.is_import]
        variables = {name for statement in statements for name in statement.binds}
        module_order = self._solutions.sort_by_execution(statements)
        for first, second in itertools.combinations(statements, 2):
            for mutator, reader in ((first, second), (second, first)):
                mutated = self._solutions.get_mutations(mutator).possible & variables
                if mutated and module_order.index(first) > module_order.index(second):
                    for name in sorted(mutated & self._find_read_names(reader, statements)):
                        raise GraderError(
                            f"{mutator.location} modifies `{name}`, and {reader.location} reads "
                            "it, but the notebook would run them in the opposite order. "
                            f"Finish modifying `{name}` before any statement reads it."
                        )

    def _require_publishable(self, definition: Definition) -> None:
        """Reject a dependency of given code that might be the answer to another assignment."""
        original = definition.module.definitions[definition.index]
        if original.is_import:
            return
        mutations = self._solutions.get_mutations(definition)
        is_named = bool(definition.binds) and not (
            mutations.possible and isinstance(definition.node, _COMPOUND_STATEMENTS)
        )
        if is_named:
            names = ", ".join(sorted(definition.binds))
            raise GraderError(
                f"{definition.location}: given code depends on `{names}`. "
                "Add it to the given block."
            )
        if mutations.known != mutations.possible or isinstance(definition.node, ast.Assert):
            names = ", ".join(sorted(mutations.possible))
            raise GraderError(
                f"{definition.location}: this statement may modify `{names}`, on which given code "
                "depends. Move it into a given function that computes the value, or remove it."
            )

    def _find_read_names(self, definition: Definition, program: list[Definition]) -> set[str]:
        """Return the globals that running `definition` reads, also in the functions it calls."""
        if definition.is_callable and not self._solutions.get_mutations(definition).possible:
            return set()
        uses_by_callable = {name: d.uses for d in program if d.is_callable for name in d.binds}
        return set(find_dependencies(definition.uses, lambda name: uses_by_callable.get(name, ())))
