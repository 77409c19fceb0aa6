"""Split a validated master into the solution and the handout, and assign roles and cell ids."""

import copy
import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import unquote

from nbformat import NotebookNode
from nbformat.v4 import new_notebook

from ...core.seeding import derive_seed
from ...model.bundle import get_markdown_id_prefix
from ...notebooks.never_run import NEVER_RUN_TAG, add_marker
from ..model import Master, SourceCell, SplitNotebooks
from ..otter_adapter import (
    ANSWER_CELL_TAG,
    SOLUTION_CELL_TAG,
    WRITTEN_ANSWER_PROMPT,
    strip_solutions,
    transform_master,
)
from .markers import IGNORE_ESCAPE, remove_markers, stub_marked_statements

_CHECK_CALL = re.compile(r'grader\.check\("(.*)"\)')
_PDF_FILTER_COMMENT = re.compile(r"<!-- (BEGIN|END) QUESTION -->\n*")
_DISPLAY_METADATA_KEYS = ("editable", "deletable", "jupyter", "cellView")


def split_master(master: Master) -> SplitNotebooks:
    cells = _remove_internal_comments(transform_master(master))
    _assign_roles(cells, str(master.source.path))
    _assign_ids(cells, master.source.name)
    for cell in cells:
        if cell.is_code and NEVER_RUN_TAG in cell.tags:
            cell.source = add_marker(cell.source)

    handout = [
        copy.deepcopy(cell)
        for cell in cells
        if not (cell.cell_type == "raw" and SOLUTION_CELL_TAG in cell.tags)
    ]
    for cell in handout:
        if cell.stub is not None:
            _replace_by_stub(cell, cell.stub)
        elif cell.is_code:
            cell.source = stub_marked_statements(cell.source)
    for cell in cells:
        cell.source = remove_markers(cell.source)
    return SplitNotebooks(
        solution=[cell for cell in cells if cell.source != WRITTEN_ANSWER_PROMPT],
        handout=strip_solutions(master, handout),
    )


def create_notebook(cells: Iterable[SourceCell]) -> NotebookNode:
    """Return a notebook of `cells` without outputs, and with only the metadata for display."""
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = new_notebook(metadata={"kernelspec": kernel, "language_info": {"name": "python"}})
    for cell in cells:
        node = copy.deepcopy(cell.node)
        node.id = cell.id
        node.metadata = {k: v for k, v in node.metadata.items() if k in _DISPLAY_METADATA_KEYS}
        if cell.is_code:
            node.outputs, node.execution_count = [], None
        notebook.cells.append(node)
    return notebook


def _replace_by_stub(cell: SourceCell, stub: str) -> None:
    """Also remove the attached images that only the removed text showed."""
    if stub != cell.source and (attachments := cell.node.get("attachments")):
        cell.node.attachments = {n: data for n, data in attachments.items() if n in unquote(stub)}
    cell.source = stub


def _remove_internal_comments(cells: list[SourceCell]) -> list[SourceCell]:
    """Remove `IGNORE_ESCAPE` and Otter's PDF comments, and the cells that held nothing else."""
    retained = []
    for cell in cells:
        text = cell.source.removeprefix(IGNORE_ESCAPE)
        cell.source = _PDF_FILTER_COMMENT.sub("", text).removeprefix(IGNORE_ESCAPE)
        if cell.source or not text:
            retained.append(cell)
    return retained


def _assign_roles(cells: list[SourceCell], default_location: str) -> None:
    """Set each cell's role. Complete the question and the location from the cells after it."""
    next_location, next_question, next_checked_question = default_location, "", ""
    for cell in reversed(cells):
        is_generated = not cell.location
        if {ANSWER_CELL_TAG, SOLUTION_CELL_TAG} & set(cell.tags):
            # A generated prompt precedes its solution. An nbgrader answer precedes its test.
            implied_question = next_question if is_generated else next_checked_question
            cell.role, cell.question = "answer", cell.question or implied_question
        elif cell.is_code and (match := _CHECK_CALL.fullmatch(cell.source)):
            cell.role, cell.question, next_checked_question = "check", match[1], match[1]
        elif cell.is_code and "demo" in cell.tags:
            cell.role = "demo"
        cell.location = cell.location or next_location
        next_location, next_question = cell.location, cell.question


def _assign_ids(cells: list[SourceCell], assignment_name: str) -> None:
    """Derive each id from the cell's text or nearest question, so that other edits preserve it.

    Distributed handouts hold these ids, so the derivation must not change.
    """
    latest_question, prefix_counts = "", Counter[str]()
    for cell in cells:
        latest_question = cell.question or latest_question
        if cell.role == "given" and cell.cell_type == "markdown":
            prefix = get_markdown_id_prefix(cell.source)
        else:
            digest = derive_seed(
                assignment_name, latest_question, cell.question, cell.role, cell.cell_type
            )
            prefix = f"{digest:08x}-"
        prefix_counts[prefix] += 1
        cell.id = cell.id or f"{prefix}{prefix_counts[prefix]}"
