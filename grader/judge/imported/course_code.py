"""The author's code that a test uses: modules among the files, and helpers in the handout."""

import ast
import contextlib
import functools
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath

from ...model.bundle import Bundle
from ...notebooks.dependencies import find_dependencies
from ...notebooks.name_analysis import find_imported_modules
from ...notebooks.statements import Statement, list_statements

_TEST_CASE = re.compile(r"\w+ *= *(?:\w+\.)?TestCase\((?:[\"']\w+[\"'])?\) *(?:#.*)?")


class CourseCode:
    def __init__(self, bundle: Bundle) -> None:
        self._manifest = bundle.manifest
        self._solution = list_statements(self._manifest.solution)
        solution_text = "\n".join(cell.source for cell in self._manifest.solution if cell.is_code)
        # A module that the notebook names as a file is one that it writes.
        self.student_files = {
            name for name in bundle.files if name.endswith(".py") and name in solution_text
        } | {name for name in self._manifest.editable_files if name.endswith(".py")}
        self.files = {
            name: content
            for name, content in (bundle.files | bundle.judge_files).items()
            if name not in self.student_files and name not in self._manifest.editable_files
        }
        self.files_by_module = {get_module_name(n): n for n in self.files if n.endswith(".py")}

    @functools.cached_property
    def imported_names(self) -> set[str]:
        """The names that the solution binds only by imports."""
        imported = {name for s in self._solution if s.is_import for name in s.names.binds}
        return imported - {
            name for s in self._solution if not s.is_import for name in s.names.binds
        }

    @functools.cached_property
    def given_names(self) -> set[str]:
        """The names that the handout's given code binds, and that no answer binds."""
        answers = list_statements(cell for cell in self._manifest.solution if cell.role == "answer")
        given = {name for statement in self._handout for name in statement.names.binds}
        return given.difference(*(statement.names.binds for statement in answers))

    def select_rebound_builtins(self, names: list[str]) -> list[str]:
        """Return those of the builtins `names` that a correct notebook may rebind."""
        bound_names = {name for statement in self._solution for name in statement.names.binds}
        return [name for name in names if name in bound_names or not self._solution]

    @functools.cached_property
    def function_names(self) -> set[str]:
        """The names of the solution's functions and classes."""
        defined = {name for s in self._solution if s.is_definition for name in s.names.binds}
        return defined.union(*(question.functions for question in self._manifest.questions))

    @functools.cached_property
    def names_used_by_functions(self) -> set[str]:
        definitions = [s for s in self._solution if s.names.binds & self.function_names]
        return {name for statement in definitions for name in statement.names.uses}

    def find_modules(self, tree: ast.AST) -> dict[str, ast.Module]:
        """Return, by file name, the course's modules that `tree` imports, directly or not."""

        def list_imported_files(importer: ast.AST) -> list[str]:
            modules = find_imported_modules(importer)
            packages = {module.partition(".")[0] for module in modules}
            return [
                name
                for module, name in self.files_by_module.items()
                if module.partition(".")[0] in packages
            ]

        names = find_dependencies(
            list_imported_files(tree), lambda name: list_imported_files(self._parse_file(name))
        )
        return {name: self._parse_file(name) for name in names}

    def find_helpers(self, called_names: Iterable[str]) -> list[Statement]:
        """Return the handout's statements that define these helpers, and what the helpers need."""

        def list_used_names(name: str) -> list[str]:
            statement = self._helpers.get(name)
            return sorted(statement.names.uses) if statement else []

        roots = sorted(name for name in called_names if name in self._helpers)
        names = find_dependencies(roots, list_used_names)
        statements = [self._helpers.get(name) or self._imports.get(name) for name in names]
        return [statement for statement in statements if statement]

    @functools.cached_property
    def _handout(self) -> list[Statement]:
        return list_statements(cell for cell in self._manifest.handout if cell.role != "answer")

    @functools.cached_property
    def _imports(self) -> dict[str, Statement]:
        imports = [statement for statement in self._handout if statement.is_import]
        return {name: s for s in imports for name in s.names.binds & self.imported_names}

    @functools.cached_property
    def _helpers(self) -> dict[str, Statement]:
        """The given functions and `TestCase` objects that only tests need."""
        binding_counts = Counter(name for s in self._solution for name in s.names.binds)
        uses = {
            name: s.names.uses for s in self._solution if s.is_definition for name in s.names.binds
        }
        answers = list_statements(cell for cell in self._manifest.solution if cell.role == "answer")
        answer_names = {name for statement in answers for name in statement.names.uses}
        answer_names.update(*(question.names for question in self._manifest.questions))
        needed_names = set(find_dependencies(answer_names, lambda name: uses.get(name, ())))
        solution_sources = {statement.source for statement in self._solution}
        return {
            name: statement
            for statement in self._handout
            if statement.source in solution_sources and _is_stateless_helper(statement)
            for name in statement.names.binds
            if binding_counts[name] == 1 and name not in needed_names
        }

    def _parse_file(self, name: str) -> ast.Module:
        return _parse_module(self.files[name])


def get_module_name(file_name: str) -> str:
    return ".".join(PurePosixPath(file_name).with_suffix("").parts).removesuffix(".__init__")


@functools.lru_cache(maxsize=256)
def _parse_module(source: bytes) -> ast.Module:
    with contextlib.suppress(SyntaxError, ValueError):
        return ast.parse(source)
    return ast.Module([], [])


def _is_stateless_helper(statement: Statement) -> bool:
    if not statement.source.startswith("def "):
        return bool(_TEST_CASE.fullmatch(statement.source))
    return not any(isinstance(node, ast.Global) for node in ast.walk(ast.parse(statement.source)))
