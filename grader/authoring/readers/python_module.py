"""A Python file as a list of top-level definitions, each of which can be copied elsewhere."""

import ast
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeGuard

from ...errors import GraderError
from ...notebooks.name_analysis import analyze_names
from ..master.markers import Marker, get_first_line_number
from ..source_files import read_source_text

FUTURE_IMPORT = "from __future__ import annotations"


@dataclass(eq=False)
class Definition:
    """One top-level statement. An import statement gives one definition for each name."""

    module: "PythonModule"
    index: int  # in `module.definitions`
    node: ast.stmt
    text: str
    binds: set[str]
    uses: set[str]

    @property
    def location(self) -> str:
        return f"{self.module.path}, line {self.node.lineno}"

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, (ast.Import, ast.ImportFrom))

    @property
    def is_loop(self) -> bool:
        return isinstance(self.node, ast.For)

    @property
    def is_callable(self) -> bool:
        return isinstance(self.node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef))


class PythonModule:
    """The statements of the file `path` that run when it is imported."""

    def __init__(self, path: Path) -> None:
        self.path = path
        source = read_source_text(path)
        self._lines = source.split("\n")
        self.has_future_import = FUTURE_IMPORT in self._lines
        self.definitions: list[Definition] = []
        nodes = [node for node in parse_python(source, path).body if not is_main_guard(node)]
        line_counts = Counter(n for node in nodes for n in {node.lineno, node.end_lineno})
        for node in nodes:
            shares_line = line_counts[node.lineno] > 1 or line_counts[node.end_lineno] > 1
            for part in _split_import(node):
                text = (
                    self._get_text(node) if part is node and not shares_line else ast.unparse(part)
                )
                names = analyze_names([part])
                self.definitions.append(
                    Definition(self, len(self.definitions), part, text, names.binds, names.uses)
                )

    def find_bindings(self, name: str) -> list[Definition]:
        """Return the definitions that bind `name`, in order."""
        return [definition for definition in self.definitions if name in definition.binds]

    def remove_decorators(self, name: str) -> Definition:
        """Remove the decorators from the last definition of `name`, and return that definition."""
        definition = self.find_bindings(name)[-1]
        node = definition.node
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            node.decorator_list = []
            definition.text = "\n".join(self._lines[node.lineno - 1 : node.end_lineno])
            definition.uses = analyze_names([node]).uses
        return definition

    def _get_text(self, node: ast.stmt) -> str:
        """Return the lines of `node`, with its decorators and any closing solution marker."""
        end = node.end_lineno or node.lineno
        while end < len(self._lines) and self._lines[end].strip() == f"# {Marker.END}":
            end += 1
        return "\n".join(self._lines[get_first_line_number(node) - 1 : end])


def parse_python(source: str | bytes, path: Path) -> ast.Module:
    """Parse `source`, and report a syntax error as a `GraderError` in the file `path`."""
    try:
        return ast.parse(source)
    except SyntaxError as error:
        raise GraderError(f"{path}, line {error.lineno}: {error.msg}.") from None


def is_main_guard(node: ast.stmt) -> TypeGuard[ast.If]:
    """Return whether `node` is `if __name__ == "__main__":` without an `else`."""
    return (
        isinstance(node, ast.If)
        and not node.orelse
        and ast.unparse(node.test) in ("__name__ == '__main__'", "'__main__' == __name__")
    )


def format_program(definitions: Iterable[Definition], include_future_import: bool = True) -> str:
    """Return the source of `definitions`, with the imports first."""
    definitions = list(definitions)
    imports = [definition.text for definition in definitions if definition.is_import]
    if include_future_import and any(d.module.has_future_import for d in definitions):
        imports.insert(0, FUTURE_IMPORT)
    blocks = ["\n".join(imports), *(d.text for d in definitions if not d.is_import)]
    return "\n\n\n".join(filter(None, blocks))


def _split_import(node: ast.stmt) -> list[ast.stmt]:
    """Return one statement for each name that `node` imports, or `node` if it is no import."""
    if isinstance(node, ast.Import):
        return [ast.copy_location(ast.Import([alias]), node) for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        parts = [ast.ImportFrom(node.module, [alias], node.level) for alias in node.names]
        return [ast.copy_location(part, node) for part in parts if node.module != "__future__"]
    return [node]
