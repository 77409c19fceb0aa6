"""Insert Otter's solution markers around the part of a definition that students write."""

import ast
import re

from ...errors import GraderError
from ..master.markers import Marker, get_first_line_number
from .python_module import Definition

# Only the documented spelling counts: mistaking a comment for a marker would publish the rest.
_EXPLICIT_MARKER = re.compile(r"^ *# BEGIN SOLUTION( NO PROMPT)?$|\S +# SOLUTION$", re.MULTILINE)
_PRIVATE_NAME = re.compile(r"_(?!_.*__$).*")


def add_solution_markers(definition: Definition) -> str:
    """Return the text of `definition` with each body marked, unless its author has marked it."""
    text = definition.text
    if _EXPLICIT_MARKER.search(text):
        return text
    if not definition.is_callable:
        return f"{text}  # {Marker.LINE}"
    lines, node = text.split("\n"), ast.parse(text).body[0]
    for function in reversed(_list_outermost_functions(node)):
        is_private_method = function is not node and bool(_PRIVATE_NAME.fullmatch(function.name))
        body = function.body[1:] if ast.get_docstring(function) else function.body
        removed: list[ast.stmt] = [function] if is_private_method else body
        indent = lines[removed[0].lineno - 1][: removed[0].col_offset] if removed else None
        if indent is None or indent.strip():
            raise GraderError(
                f"{definition.location}: give `{function.name}` a body on lines of its own, "
                "so that it can be removed."
            )
        start, end = get_first_line_number(removed[0]) - 1, function.end_lineno or 0
        # Comments above the first statement and below the last are part of the solution.
        while lines[start - 1].strip()[:1] in ("#", ""):
            start -= 1
        while end < len(lines) and re.match(rf"\s{{{function.col_offset + 1},}}#", lines[end]):
            end += 1
        begin = Marker.BEGIN_NO_PROMPT if is_private_method else Marker.BEGIN
        lines[start:end] = [f"{indent}# {begin}", *lines[start:end], f"{indent}# {Marker.END}"]
    return "\n".join(lines)


def _list_outermost_functions(node: ast.AST) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    """Return `node` if it is a function, and otherwise the methods of its classes at any depth."""
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
        return [node]
    return [f for child in ast.iter_child_nodes(node) for f in _list_outermost_functions(child)]
