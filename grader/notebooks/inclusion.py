"""Resolve `%run other.ipynb`, whose cells then count as those of the including notebook."""

import posixpath
import re
from collections.abc import Callable
from pathlib import PurePosixPath

from ..errors import UnreadableSubmission
from ..model.bundle import Cell
from .parsing import read_cells
from .statements import Statement, list_statements

_RUN_NOTEBOOK = re.compile(r"%run\s+(?:-\w\s+)*[\"']?(.+?\.ipynb)[\"']?\s*(?:#.*)?")
_WORKING_DIRECTORY = re.compile(r"^/(?:content|kaggle/working)/")

# Given a path relative to the including notebook, returns the file's content or None.
ReadFile = Callable[[str], bytes | None]


def read_included_notebook(statement: Statement, read_file: ReadFile) -> tuple[str, list[Cell]]:
    """Return the path and the cells of the notebook that `statement` runs; both may be empty."""
    if match := _RUN_NOTEBOOK.fullmatch(statement.first_line):
        name = posixpath.normpath(_WORKING_DIRECTORY.sub("", match[1]))
        if content := read_file(name):
            return name, read_notebook(name, content)
    return "", []


def find_included_notebooks(cells: list[Cell], read_file: ReadFile) -> dict[str, list[Cell]]:
    """Return by path the notebooks that `cells` run, directly or through one another."""
    included: dict[str, list[Cell]] = {}
    stack = [cells]
    while stack:
        for statement in list_statements(c for c in stack.pop() if "%run" in c.source):
            name, notebook = read_included_notebook(
                statement, lambda name: None if name in included else read_file(name)
            )
            if name:
                included[name] = notebook
                stack.append(notebook)
    return included


def read_notebook(name: str, content: bytes) -> list[Cell]:
    """Return the cells of a notebook beside the graded one; none if it is unreadable."""
    try:
        return read_cells(PurePosixPath(name), content)
    except UnreadableSubmission:
        return []
