"""Convert a marimo notebook, a Python file with one function for each cell, to cells.

The file is only parsed, so marimo need not be installed.
"""

import ast
import graphlib
import heapq
import re
import textwrap
import warnings
from collections import Counter
from pathlib import PurePosixPath

from ..errors import UnreadableSubmission
from ..model.bundle import Cell
from .dependencies import find_free_names
from .statements import list_statements

_APP_DEFINITION = re.compile(r"^app *= *(marimo|mo)\.App\(", re.MULTILINE)
_CELL_DECORATOR = re.compile(r"^@app\.(cell|function|class_definition)\b", re.MULTILINE)
_MARIMO_IMPORT = "import marimo as mo"


def is_marimo_source(source: str) -> bool:
    return bool(_APP_DEFINITION.search(source) and _CELL_DECORATOR.search(source))


def read_marimo_cells(name: PurePosixPath, source: str) -> list[Cell]:
    """Return the cells of the file `name`, in an order in which they can run as a notebook."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise UnreadableSubmission(
            f"{name} is a marimo notebook that cannot be parsed ({error}). Submit the output of "
            "`marimo export ipynb` instead."
        ) from None
    lines = source.split("\n")
    cells = [cell for node in tree.body if (cell := _read_cell(node, lines))]
    if not any("mo" in statement.names.uses for statement in list_statements(cells)):
        cells = [cell for cell in cells if cell.source != _MARIMO_IMPORT]
    _rename_private_names(cells)
    return _sort_by_dependencies(cells)


def _read_cell(node: ast.stmt, lines: list[str]) -> Cell | None:
    """Return the cell that the top-level `node` defines, unless it is disabled."""
    match node:
        case ast.With(body=body):  # `with app.setup:`
            return Cell("code", _extract_source(body, lines))
        case ast.Expr(ast.Call(ast.Attribute(_, "_unparsable_cell"), [ast.Constant(str(text))])):
            return Cell("code", textwrap.dedent(text).strip())
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() if node.decorator_list:
            decorator = node.decorator_list[0]
            decorator_source = ast.unparse(decorator)
            if "disabled=True" in decorator_source:
                return None
            if decorator_source.startswith("app.cell"):
                return _read_function_body(node.body, lines)
            return Cell("code", "\n".join(lines[decorator.end_lineno : node.end_lineno]))
    return None


def _read_function_body(body: list[ast.stmt], lines: list[str]) -> Cell | None:
    match body[:-1] if isinstance(body[-1], ast.Return) else body:
        case []:
            return None
        case [ast.Expr(ast.Call(ast.Attribute(ast.Name("mo"), "md"), [ast.Constant(str(text))]))]:
            return Cell("markdown", textwrap.dedent(text).strip().encode(errors="replace").decode())
        case statements:
            return Cell("code", _extract_source(statements, lines))


def _extract_source(statements: list[ast.stmt], lines: list[str]) -> str:
    """Return the dedented source of a block's `statements`, with the comments above them."""
    first = statements[0]
    indentation = lines[first.lineno - 1][: first.col_offset]
    if indentation.strip():  # the block is on the line of its header
        return "\n".join(map(ast.unparse, statements))
    start = min(node.lineno for node in (first, *getattr(first, "decorator_list", ()))) - 1
    while lines[start - 1].strip()[:1] in ("", "#"):
        start -= 1
    block = lines[start : statements[-1].end_lineno]
    return "\n".join(line.removeprefix(indentation) for line in block).strip()


def _get_bound_names(cell: Cell) -> set[str]:
    return {name for statement in list_statements([cell]) for name in statement.names.binds}


def _rename_private_names(cells: list[Cell]) -> None:
    """Make distinct the names such as `_helper`, which are local to each cell in marimo."""
    names_by_cell = [
        {name for name in _get_bound_names(cell) if re.match(r"_[^_]", name)} for cell in cells
    ]
    name_counts = Counter(name for names in names_by_cell for name in names)
    for index, (cell, names) in enumerate(zip(cells, names_by_cell, strict=True)):
        if shared_names := "|".join(name for name in names if name_counts[name] > 1):
            pattern = rf"""(?<![\w."'])({shared_names})\b"""
            cell.source = re.sub(pattern, rf"\1_cell{index}", cell.source)


def _sort_by_dependencies(cells: list[Cell]) -> list[Cell]:
    """Move each cell above the cells that use its names, and otherwise keep the file's order."""
    index_by_name = {name: i for i, cell in enumerate(cells) for name in _get_bound_names(cell)}
    dependents: dict[int, set[int]] = {index: set() for index in range(len(cells))}
    for index, cell in enumerate(cells):
        for name in find_free_names(statement.names for statement in list_statements([cell])):
            if index_by_name.get(name, index) != index:
                dependents[index_by_name[name]].add(index)
    sorter = graphlib.TopologicalSorter(dependents)
    try:
        sorter.prepare()
    except graphlib.CycleError:
        return cells
    reversed_cells = []
    ready: list[int] = []  # negated indices, so that the heap yields the last cell first
    while sorter.is_active():
        for index in sorter.get_ready():
            heapq.heappush(ready, -index)
        index = -heapq.heappop(ready)
        reversed_cells.append(cells[index])
        sorter.done(index)
    return reversed_cells[::-1]
