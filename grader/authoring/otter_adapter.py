"""The only user of `otter.assign`, which is not a public API of Otter."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_notebook
from otter.assign import solutions
from otter.assign.assignment import Assignment
from otter.assign.blocks import extract_all_fenced_otter_cells
from otter.assign.cell_factory import CellFactory
from otter.assign.notebook_transformer import NotebookTransformer
from otter.assign.tests_manager import AssignmentTestsManager
from otter.assign.utils import AssignNotebookFormatException
from otter.test_files import TestCase, TestFile

from ..errors import GraderError
from .model import Master, SourceCell

ANSWER_CELL_TAG: str = solutions.ANSWER_CELL_TAG
SOLUTION_CELL_TAG: str = solutions.SOLUTION_CELL_TAG
WRITTEN_ANSWER_PROMPT: str = CellFactory.create_markdown_response_cell().source

_FORWARDED_SETTINGS = ("show_question_points", "strip_solutions_from_all_cells", "check_all_cell")
_OPAQUE_SOURCE = "pass"  # what Otter sees of a cell that it must not interpret
_INDEX_KEY = "grader_cell_index"  # in cell metadata; identifies Otter's copy of a `SourceCell`


def split_fenced_blocks(cell: SourceCell) -> list[SourceCell]:
    """Return the parts of `cell`, with each ```otter fence as a raw cell."""
    try:
        nodes = extract_all_fenced_otter_cells([cell.node])
    except AssignNotebookFormatException:
        raise cell.make_error("close the ```otter block with ```.") from None
    return [SourceCell(node, cell.location) for node in nodes]


def transform_master(master: Master) -> list[SourceCell]:
    """Return the solution's cells: no block markers or tests, and with Otter's check cells.

    The cells that Otter creates have an empty location.
    """
    assignment = _create_assignment(master)
    notebook = _create_notebook(master.cells)
    for cell, node in zip(master.cells, notebook.cells, strict=True):
        if cell.stub is None:
            _validate_ignore_markers(cell)
        if test := cell.otter_test:  # Otter needs only a test's visibility and points
            points = "null" if test.points is None else test.points
            config = f"hidden: {test.hidden}\npoints: {points}"
            node.source = f'""" # BEGIN TEST CONFIG\n{config}\n""" # END TEST CONFIG\npass'
            node.outputs = []
    try:
        transformer = NotebookTransformer(assignment, AssignmentTestsManager(assignment))
        notebook = transformer.transform_notebook(notebook).transformed_nb
    except (
        AssignNotebookFormatException,
        ValueError,
        TypeError,
        AssertionError,
        KeyError,
    ) as error:
        raise GraderError(f"{master.source.path}: {error}") from None
    return _restore_cells(notebook, master.cells)


def strip_solutions(master: Master, cells: Sequence[SourceCell]) -> list[SourceCell]:
    """Return copies of `cells` without solutions, and with the students' seed if one is set."""
    assignment = _create_assignment(master)
    notebook = solutions.strip_solutions_and_output(assignment, _create_notebook(cells))
    seed = master.settings.get("seed")
    if isinstance(seed, dict) and seed.get("variable"):
        variable, value = seed["variable"], seed.get("student_value")
        notebook = solutions.overwrite_seed_vars(notebook, variable, value)
    return _restore_cells(notebook, cells)


def strip_marked_lines(source: str) -> str:
    """Return the handout's version of `source`, whose markers have Otter's spelling."""
    lines = solutions.remove_ignored_lines(source.split("\n"))
    return "\n".join(solutions.replace_solutions(lines, "python"))


def resolve_test_points(question_points: Any, test_points: Sequence[Any]) -> list[float]:
    """Return the points of each test by Otter's rules. Raise `ValueError` if they conflict."""
    cases = [TestCase("", "", False, points, None, None) for points in test_points]
    try:
        if isinstance(question_points, dict):
            question_points = question_points.get("each", 1) * len(cases)
        return [float(c.points) for c in TestFile.resolve_test_file_points(question_points, cases)]
    except (TypeError, AssertionError) as error:
        raise ValueError(str(error)) from None


def _create_assignment(master: Master) -> Assignment:
    settings = {key: bool(master.settings.get(key)) for key in _FORWARDED_SETTINGS}
    assignment = Assignment(settings | {"init_cell": False, "export_cell": False})
    assignment.lang = "python"
    assignment.master = master.source.path.with_name(f"{master.source.name}.ipynb")
    return assignment


def _create_notebook(cells: Sequence[SourceCell]) -> NotebookNode:
    notebook = new_notebook()
    notebook.cells = [copy.deepcopy(cell.node) for cell in cells]
    for index, node in enumerate(notebook.cells):
        node.metadata[_INDEX_KEY] = index
        if cells[index].stub is not None:
            node.source = _OPAQUE_SOURCE
    return notebook


def _restore_cells(notebook: NotebookNode, originals: Sequence[SourceCell]) -> list[SourceCell]:
    """Give each cell of `notebook` the attributes of the original from which it was copied."""
    cells = []
    for node in notebook.cells:
        index = node.metadata.pop(_INDEX_KEY, None)
        cell = SourceCell(node, "") if index is None else replace(originals[index], node=node)
        if cell.stub is not None:
            cell.source = originals[index].source
        cells.append(cell)
    return cells


def _validate_ignore_markers(cell: SourceCell) -> None:
    try:
        solutions.remove_ignored_lines(cell.source.split("\n"))
    except AssertionError:
        message = "`# BEGIN IGNORE` and `# END IGNORE` are not balanced in this cell."
        raise cell.make_error(message) from None
