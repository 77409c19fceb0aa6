"""Recognize the raw cells that delimit a master's blocks, and validate their nesting."""

import re
from dataclasses import dataclass
from enum import StrEnum

from nbformat.v4 import new_raw_cell

from ..model import SourceCell, Warn
from .markers import resembles_marker, split_words

CONFIG_MARKER = "ASSIGNMENT CONFIG"


class BlockType(StrEnum):
    QUESTION = "QUESTION"
    PROMPT = "PROMPT"
    SOLUTION = "SOLUTION"
    TESTS = "TESTS"


@dataclass(frozen=True)
class BlockBoundary:
    block_type: BlockType
    is_start: bool

    def __str__(self) -> str:
        return f"{'BEGIN' if self.is_start else 'END'} {self.block_type}"


BOUNDARIES_BY_MARKER = {
    str(boundary): boundary
    for is_start in (True, False)
    for boundary in (BlockBoundary(block_type, is_start) for block_type in BlockType)
}
_MARKERS = (CONFIG_MARKER, *BOUNDARIES_BY_MARKER)
_MARKERS_WITH_CONFIG = (CONFIG_MARKER, "BEGIN QUESTION")


def convert_marker_cell(cell: SourceCell, warn: Warn) -> None:
    """Make `cell` raw if it holds only a block marker. Otter would publish the whole block."""
    first_line, _, body = cell.source.strip().partition("\n")
    marker = " ".join(split_words(first_line))
    is_marker = first_line.startswith("#") and first_line.isupper() and marker in _MARKERS
    has_config = marker in _MARKERS_WITH_CONFIG and re.match(r"\s*\w+:", body)
    if cell.cell_type != "raw" and is_marker and (has_config or not body):
        warn(f"{cell.location}: `{first_line}` is read as a raw cell, although Otter ignores it.")
        cell.node = new_raw_cell(cell.source)


def find_block_marker(cell: SourceCell) -> str | None:
    """Return the marker on the first line of a raw `cell`. Reject a misspelled or misplaced one."""
    first_line, _, body = cell.source.strip().partition("\n")
    words = split_words(first_line)
    similar = next((marker for marker in _MARKERS if resembles_marker(words, marker)), None)
    if cell.cell_type == "raw":
        is_tests_boundary = words[:1] in (["BEGIN"], ["END"]) and "TESTS" in words
        if is_tests_boundary and "HIDDEN" in cell.source.upper():
            raise cell.make_error(
                "a block cannot be hidden. Start each hidden test with `# HIDDEN`."
            )
        if (marker := " ".join(words[:2])) in _MARKERS:
            return marker
        if similar:
            raise cell.make_error(f"`{first_line}` looks like a misspelled `# {similar}`.")
    elif similar and first_line.startswith("#"):
        is_region = body and similar in ("BEGIN SOLUTION", "BEGIN PROMPT")
        is_heading = (
            similar in (CONFIG_MARKER, "BEGIN QUESTION", "END QUESTION")
            and not first_line.isupper()
            and not re.match(r"\w+:", body)
        )
        if not (is_region or is_heading):
            raise cell.make_error(
                f"`{first_line}` works only in a raw cell, or in a ```otter fence."
            )
    return None


class BlockStack:
    """The blocks that are open at the current cell, each with the cell that opened it."""

    def __init__(self) -> None:
        self._opening_cells: dict[BlockType, SourceCell] = {}  # outermost first

    @property
    def innermost(self) -> BlockType | None:
        return next(reversed(self._opening_cells), None)

    def apply_boundary(self, boundary: BlockBoundary, cell: SourceCell) -> None:
        """Open or close a block at `cell`. Raise `GraderError` if the nesting is invalid."""
        block_type, innermost = boundary.block_type, self.innermost
        required_parent = None if block_type is BlockType.QUESTION else BlockType.QUESTION
        if boundary.is_start and innermost is required_parent:
            self._opening_cells[block_type] = cell
        elif not boundary.is_start and innermost is block_type:
            del self._opening_cells[block_type]
        elif innermost is None:
            raise cell.make_error(
                f"`# {boundary}` is outside any question. Add `# BEGIN QUESTION` above it."
            )
        elif not boundary.is_start and block_type not in self._opening_cells:
            raise cell.make_error(f"nothing opens this block. Add `# BEGIN {block_type}` above it.")
        else:
            raise cell.make_error(
                f"`# {boundary}` is inside an unclosed block. Add `# END {innermost}` above it."
            )

    def get_opening_cell(self, block_type: BlockType) -> SourceCell:
        return self._opening_cells[block_type]
