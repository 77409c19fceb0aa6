"""Make a test self-contained: repeat the helpers and data that it uses from earlier tests."""

import ast
from collections.abc import Collection, Iterable

from ..notebooks.dependencies import find_free_names, slice_statements
from ..notebooks.history import HISTORY_NAMES
from ..notebooks.name_analysis import analyze_names


class TestDefinitions:
    """The statements of the test cells so far. `notebook_names` are defined outside the tests."""

    def __init__(self, notebook_names: Collection[str]) -> None:
        self._notebook_names = notebook_names
        self._statements: list[ast.stmt] = []

    def add_test(self, statements: list[ast.stmt]) -> None:
        self._statements += statements

    def forget_names(self, names: set[str]) -> None:
        """Drop the definitions of `names`, which a cell of the notebook has bound again."""
        self._statements = [s for s in self._statements if not analyze_names([s]).binds & names]

    def find_setup(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        """Return the earlier statements that the test `statements` need."""
        test_names = analyze_names(self._statements).binds
        candidates = []
        for statement in self._statements:
            usage = analyze_names([statement])
            alters_student_object = not usage.binds and not usage.alters <= test_names
            # A `try` is a test itself, such as one that deletes a function and then restores it.
            is_test = isinstance(statement, (ast.Try, ast.Delete)) and not is_import(statement)
            if not (alters_student_object or is_test):
                candidates.append(statement)
        setup = slice_statements(list_free_names(statements), candidates, are_tests=True)
        setup = [*self._expand_star_imports(list_free_names([*setup, *statements])), *setup]
        path_changes = [s for s in self._statements if _changes_import_path(s)]
        if path_changes and any(map(is_import, [*setup, *statements])):
            names = list_free_names(path_changes)
            setup = [*slice_statements(names, candidates, are_tests=True), *path_changes, *setup]
        return setup

    def _expand_star_imports(self, names: set[str]) -> list[ast.stmt]:
        """Import only `names`, because a star import would replace the student's definitions."""
        imports = expand_star_imports(self._statements, names - set(self._notebook_names))
        return ast.parse("".join(imports.values())).body


def expand_star_imports(statements: list[ast.stmt], names: set[str]) -> dict[str, str]:
    """Map each of `names` to code that imports it if a star import in `statements` provides it."""
    prefixes = [ast.unparse(s).removesuffix("*") for s in statements if is_star_import(s)]
    return {
        name: "".join(f"try:\n    {p}{name}\nexcept ImportError:\n    pass\n" for p in prefixes)
        for name in sorted(names - HISTORY_NAMES)
        if prefixes
    }


def format_statements(statements: list[ast.stmt]) -> str:
    return ast.unparse(ast.Module(statements, []))


def is_star_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.ImportFrom) and statement.names[0].name == "*"


def list_free_names(statements: Iterable[ast.stmt]) -> set[str]:
    return find_free_names(analyze_names([statement]) for statement in statements)


def is_import(statement: ast.stmt) -> bool:
    """Return whether `statement` is an import, or a `try` around nothing but imports."""
    body = statement.body if isinstance(statement, ast.Try) else [statement]
    return all(isinstance(node, (ast.Import, ast.ImportFrom)) for node in body)


def _changes_import_path(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and ast.unparse(statement).startswith("sys.path.")
