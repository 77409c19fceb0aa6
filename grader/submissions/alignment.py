"""Match the cells of a submission to the cells of the handout.

A `cell_number` counts a submission's cells from 1. A `handout_index` counts the handout's from 0.
"""

import ast
from collections import Counter
from collections.abc import Collection

from ..model.bundle import Cell
from ..notebooks.statements import parse_cell


class Alignment:
    def __init__(self, cells: list[Cell], handout: list[Cell]) -> None:
        self.cells, self.handout = cells, handout
        self.handout_index_by_cell = _match_cells(cells, handout)
        self._unchanged_numbers = {
            number
            for number, index in self.handout_index_by_cell.items()
            if _is_equivalent(self.get_cell(number), handout[index])
        }

    def get_cell(self, cell_number: int) -> Cell:
        return self.cells[cell_number - 1]

    def get_original(self, cell_number: int) -> Cell | None:
        """Return the matching handout cell, or None if the student added this cell."""
        index = self.handout_index_by_cell.get(cell_number)
        return None if index is None else self.handout[index]

    def get_role(self, cell_number: int) -> str:
        original = self.get_original(cell_number)
        return original.role if original else ""

    def is_unchanged(self, cell_number: int) -> bool:
        return cell_number in self._unchanged_numbers

    def get_answer_indices(self, question_name: str) -> list[int]:
        return [
            index
            for index, cell in enumerate(self.handout)
            if cell.question == question_name and cell.role == "answer"
        ]

    def find_cells_around(self, indices: list[int], ignored: Collection[int] = ()) -> range:
        """Return the cell numbers between the kept handout cells before and after `indices`.

        The handout cells at the `ignored` indices do not count.
        """
        anchors = {
            i: number for number, i in self.handout_index_by_cell.items() if i not in ignored
        }
        start = max((number for index, number in anchors.items() if index < indices[0]), default=0)
        following = [n for index, n in anchors.items() if index > indices[-1] and n > start]
        return range(start + 1, min(following, default=len(self.cells) + 1))

    def is_nbgrader_test(self, cell_number: int) -> bool:
        """A handout from nbgrader has visible tests where our handouts have `grader.check`."""
        return self.get_role(cell_number) == "check" and self.get_cell(cell_number).locked


def _match_cells(cells: list[Cell], handout: list[Cell]) -> dict[int, int]:
    """Match by unique text, then by id, then by order. A locked cell matches by id first."""
    index_by_id = {cell.id: index for index, cell in enumerate(handout)}
    handout_keys = [_make_text_key(cell) for cell in handout]
    key_counts = Counter(handout_keys)
    index_by_key = {key: index for index, key in enumerate(handout_keys) if key_counts[key] == 1}
    matches: dict[int, int] = {}
    for number, cell in enumerate(cells, 1):
        key, index = _make_text_key(cell), index_by_id.get(cell.id)
        if index is None or not cell.locked:
            index = index_by_key.get(key, index)
        next_index = matches.get(number - 1, -1) + 1
        if index is None and handout_keys[next_index : next_index + 1] == [key]:
            index = next_index
        if index is not None:
            matches[number] = index
    return matches


def _make_text_key(cell: Cell) -> tuple[str, ...]:
    return cell.cell_type, *cell.source.split()


def _is_equivalent(cell: Cell, original: Cell) -> bool:
    """Return whether the cells differ at most in whitespace that has no effect."""
    if _make_text_key(cell) != _make_text_key(original):
        return False
    if cell.source == original.source or not cell.is_code:
        return True
    actual, expected = (ast.parse(parse_cell(c.source).python) for c in (cell, original))
    return ast.dump(actual) == ast.dump(expected)
