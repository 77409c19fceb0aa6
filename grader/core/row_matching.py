"""Match the rows of two tables one to one, in any order and within the tolerances of their cells.

Rows are numbered as in `ColumnPair`: the actual rows first, then the expected rows. A matching is
an array that holds each row's partner, or -1.
"""

from __future__ import annotations

import collections
from typing import Any

import numpy as np

from .table_columns import ColumnPair


def find_unmatched_row(columns: list[ColumnPair], actual_count: int) -> tuple[int | None, Any]:
    """Return an expected row that no matching can include, or None; and the unmatched actual rows.

    Sorting pairs most rows. Each remaining row needs a search for an augmenting path, because
    closeness is not transitive: its only partner may be taken by another row.
    """
    inexact_columns = [column for column in columns if column.values is not None]
    sort_keys = [column.get_sort_keys() for column in inexact_columns]
    groups = _rank_rows([column.codes for column in columns])  # rows match only within a group
    buckets = _rank_rows([groups, *(coarse_key for coarse_key, _ in sort_keys)])
    ranks = _rank_rows([groups, *(exact_key for _, exact_key in sort_keys)])

    partners = _match_by_rank(inexact_columns, buckets, ranks, actual_count)
    if (partners < 0).any():  # whole groups are better if close values often differ in bucket
        alternative = _match_by_rank(inexact_columns, groups, ranks, actual_count)
        partners = max(partners, alternative, key=lambda matching: (matching >= 0).sum())

    free_rows = actual_count + np.flatnonzero(partners[actual_count:] < 0)
    unmatched_row = None
    if len(free_rows):
        search = _PathSearch(inexact_columns, groups, ranks, actual_count)
        for row in sorted(free_rows.tolist(), key=search.count_candidates):  # fail early
            if not search.augment_matching(partners, row):
                unmatched_row = row
                break
    return unmatched_row, np.flatnonzero(partners[:actual_count] < 0)


def _rank_rows(keys: list[Any]) -> Any:
    """Return each row's rank among the distinct rows of `keys`, which is a list of columns."""
    order = np.lexsort(keys[::-1])
    is_new = np.zeros(len(order), bool)
    for key in keys:
        is_new[1:] |= key[order[1:]] != key[order[:-1]]
    ranks = np.empty(len(order), np.int64)
    ranks[order] = is_new.cumsum()
    return ranks


def _match_by_rank(columns: list[ColumnPair], buckets: Any, ranks: Any, actual_count: int) -> Any:
    """Match the n-th actual row of each bucket with its n-th expected row, if they are close."""
    orders, keys = [], []
    for rows in np.split(np.arange(len(buckets)), [actual_count]):
        order = rows[np.lexsort([ranks[rows], buckets[rows]])]
        index_in_bucket = np.arange(len(order)) - np.searchsorted(buckets[order], buckets[order])
        orders.append(order)
        keys.append(buckets[order] * len(buckets) + index_in_bucket)
    _, *indices = np.intersect1d(keys[0], keys[1], assume_unique=True, return_indices=True)
    actual_rows, expected_rows = orders[0][indices[0]], orders[1][indices[1]]
    for column in columns:
        is_match = column.match_cells(actual_rows, expected_rows)
        actual_rows, expected_rows = actual_rows[is_match], expected_rows[is_match]
    partners = np.full(len(buckets), -1)
    partners[actual_rows], partners[expected_rows] = expected_rows, actual_rows
    return partners


class _PathSearch:
    """A row's candidates are the actual rows of its group that are close in one float column."""

    def __init__(self, columns: list[ColumnPair], groups: Any, ranks: Any, actual_count: int):
        self._columns, self._ranks = columns, ranks
        # Complex numbers sort by their real part, and then by their imaginary part.
        keys, radii = groups.astype(complex), np.zeros(len(groups))
        if float_columns := [column for column in columns if column.tolerances is not None]:
            column = max(float_columns, key=lambda column: len(np.unique(column.values)))
            keys.imag, radii = np.nan_to_num(column.values.real), 1.01 * column.tolerances.clip(0)
        self._order = np.argsort(keys[:actual_count])
        self._starts = np.searchsorted(keys[self._order], keys - 1j * radii, "left")
        self._stops = np.searchsorted(keys[self._order], keys + 1j * radii, "right")

    def count_candidates(self, expected_row: int) -> int:
        return self._stops[expected_row] - self._starts[expected_row]

    def augment_matching(self, partners: Any, start_row: int) -> bool:
        """Add the expected row `start_row` to `partners` by breadth-first search, if possible."""
        queue, seen_ranks = collections.deque([start_row]), {self._ranks[start_row]}
        predecessors: dict[int, int] = {}  # for each actual row, the expected row that reached it
        is_visited = np.zeros(len(self._order), bool)
        while queue:
            expected_row = queue.popleft()
            matches = self._order[self._starts[expected_row] : self._stops[expected_row]]
            matches = matches[~is_visited[matches]]
            for column in self._columns:
                matches = matches[column.match_cells(matches, np.array([expected_row]))]
            if len(free_rows := matches[partners[matches] < 0]):
                _swap_partners(partners, predecessors, free_rows[0], expected_row)
                return True
            is_visited[matches] = True
            for actual_row in matches:
                if self._ranks[partners[actual_row]] not in seen_ranks:  # a duplicate adds nothing
                    seen_ranks.add(self._ranks[partners[actual_row]])
                    predecessors[actual_row] = expected_row
                    queue.append(partners[actual_row])
        return False


def _swap_partners(
    partners: Any, predecessors: dict[int, int], actual_row: int, expected_row: int
) -> None:
    """Match the two rows, and each row that this displaces with its predecessor."""
    while True:
        displaced_row = partners[expected_row]
        partners[actual_row], partners[expected_row] = expected_row, actual_row
        if displaced_row < 0:
            return
        actual_row, expected_row = displaced_row, predecessors[displaced_row]
