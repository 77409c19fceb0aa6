"""Find the functions of a project's files, and those that answer a question."""

import ast
import importlib.util
import warnings
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

_MAX_SOURCE_BYTES = 1 << 20


@dataclass(frozen=True)
class Definition:
    """A top-level function or a method."""

    path: str
    name: str  # qualified
    node: ast.FunctionDef | ast.AsyncFunctionDef
    source: str

    @property
    def end_line(self) -> int:
        return self.node.end_lineno or self.node.lineno

    @property
    def key(self) -> str:
        return f"{self.path}::{self.name}"


def decode_source(content: bytes) -> str:
    """Decode a Python file as the interpreter does, or else with replacement characters."""
    try:
        return importlib.util.decode_source(content)
    except (SyntaxError, ValueError, LookupError):
        return content.decode(errors="replace")


def parse_source(source: str) -> ast.Module | None:
    """Return None if `source` does not parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source) if len(source) <= _MAX_SOURCE_BYTES else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def list_definitions(files: Mapping[str, bytes]) -> dict[str, Definition]:
    """Return the definitions in the Python files that parse, by key."""
    definitions = {}
    for path, content in sorted(files.items()):
        if path.endswith(".py") and (tree := parse_source(source := decode_source(content))):
            lines = source.split("\n")
            for name, node in _walk_functions(tree, ""):
                text = "\n".join(lines[node.lineno - 1 : node.end_lineno])
                definition = Definition(path, name, node, text)
                definitions[definition.key] = definition
    return definitions


def format_answer(
    keys: Collection[str], definitions: Mapping[str, Definition], starter_keys: Collection[str]
) -> str:
    """Return the definitions with these `keys`, and the student's own that they refer to."""
    helpers: dict[str, list[Definition]] = {}  # by the name of the function or of its class
    for definition in definitions.values():
        if definition.key not in starter_keys:
            helpers.setdefault(definition.name.partition(".")[0], []).append(definition)
    selected = [definitions[key] for key in keys if key in definitions]
    for definition in selected:  # which grows
        for node in ast.walk(definition.node):
            if isinstance(node, (ast.Name, ast.Attribute)):
                selected += helpers.pop(node.id if isinstance(node, ast.Name) else node.attr, ())
    blocks = {d.key: f"# {d.path}, line {d.node.lineno}: {d.name}\n{d.source}" for d in selected}
    return "\n\n".join(blocks.values())


def _walk_functions(
    parent: ast.Module | ast.ClassDef, prefix: str
) -> Iterator[tuple[str, ast.FunctionDef | ast.AsyncFunctionDef]]:
    for node in parent.body:
        if isinstance(node, ast.ClassDef):
            yield from _walk_functions(node, f"{prefix}{node.name}.")
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield f"{prefix}{node.name}", node
