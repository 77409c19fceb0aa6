"""Compare data frames, series and indexes, and name the first row and column that differ.

This module imports pandas, so import it only for a value that comes from pandas.
"""

from __future__ import annotations

import collections
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .errors import CheckFailure
from .formatting import format_value
from .library_types import is_pandas_array
from .pandas_encoding import list_columns
from .row_matching import find_unmatched_row
from .table_columns import (
    ColumnPair,
    GetTolerances,
    IsClose,
    list_cells,
    list_levels,
    normalize_column,
    pair_columns,
)

_MAX_DIAGNOSED_ROWS = 200_000  # a longer table is not searched for the cause of a failure
_SHOWN_ROWS = 5


def convert_to_table(value: Any, expected: Any, like_types: bool) -> Any:
    """Return `value` as a data frame or a series, or None if its type cannot match `expected`."""
    if isinstance(expected, (pd.DataFrame, pd.Series)):
        table_class = pd.DataFrame if expected.ndim == 2 else pd.Series
        return value if isinstance(value, table_class) else None
    types: Any = (np.ndarray, pd.api.extensions.ExtensionArray)
    if not like_types:
        types = (*types, pd.Index, pd.Series, list, tuple)
    elif isinstance(expected, pd.Index):
        types = pd.Index
    if not isinstance(value, types) or getattr(value, "ndim", 1) != 1:
        return None
    if isinstance(value, pd.MultiIndex):
        value = _list_labels(value)
    if isinstance(value, (pd.Index, pd.Series)):
        value = value.array
    elif not is_pandas_array(value) and getattr(value, "dtype", np.dtype(object)).kind in "OSU":
        value = np.fromiter(value, object, len(value))
    elif isinstance(value, np.ndarray):
        return pd.Series(value)
    return pd.Series(value, dtype=value.dtype)


@dataclass
class TableComparator:
    """Compares two data frames or two series. On a mismatch, its methods raise `CheckFailure`."""

    name: str
    like_types: bool
    get_tolerances: GetTolerances
    is_close: IsClose  # compares two cells that hold containers, or numbers of the dtype object

    def compare(
        self, actual: Any, expected: Any, unordered_axes: tuple[int, ...], ignore_index: bool
    ) -> None:
        """Compare the column labels, the number of rows, the dtypes, and then the rows."""
        if expected.ndim == 2:
            if 1 in unordered_axes and actual.shape[1] == expected.shape[1]:
                actual = actual.iloc[:, _find_column_order(actual.columns, expected.columns)]
            self._compare_column_labels(actual, expected)
        is_unordered = 0 in unordered_axes
        has_labels = not (ignore_index or (is_unordered and _has_default_index(expected)))
        if len(actual) != len(expected):
            raise self._make_length_failure(actual, expected, has_labels)
        if not len(expected):
            return
        columns = self._pair_labels(actual, expected) if has_labels else {}
        columns |= self._pair_values(actual, expected)
        if is_unordered:
            self._compare_unordered_rows(actual, expected, columns)
        else:
            self._compare_ordered_rows(actual, expected, columns)

    def compare_labels(self, actual: Any, expected: Any, ignore_index: bool) -> None:
        """Compare the labels of the columns and of the rows, in order."""
        if expected.ndim == 2:
            self._compare_column_labels(actual, expected)
        self.compare(
            pd.DataFrame(index=actual.index), pd.DataFrame(index=expected.index), (), ignore_index
        )

    def _compare_column_labels(self, actual: Any, expected: Any) -> None:
        actual_labels, expected_labels = (
            _list_labels(actual.columns),
            _list_labels(expected.columns),
        )
        if actual.shape[1] == expected.shape[1] and self._match_labels(
            actual.columns, expected.columns
        ):
            return
        actual_texts = [format_value(label) for label in actual_labels]
        expected_texts = [format_value(label) for label in expected_labels]
        if missing := _subtract_texts(expected_texts, actual_texts):
            detail = f"{missing[0]} is missing"
        elif extra := _subtract_texts(actual_texts, expected_texts):
            detail = f"{extra[0]} should not be there"
        else:
            detail = "they are in the wrong order"
        message = f"Wrong columns in {self.name}: {detail}."
        raise CheckFailure(message, format_value(expected_labels), format_value(actual_labels))

    def _match_labels(self, actual: Any, expected: Any) -> bool:
        """Return whether two indexes of the same length are equal."""
        if not len(expected):
            return True
        rows = np.arange(len(expected))
        return actual.nlevels == expected.nlevels and all(
            self._pair_arrays(*levels).match_cells(rows, rows + len(rows)).all()
            for levels in zip(list_levels(actual), list_levels(expected), strict=True)
        )

    def _pair_arrays(self, actual: Any, expected: Any) -> ColumnPair:
        actual, expected = normalize_column(actual), normalize_column(expected)
        return pair_columns(actual, expected, self.get_tolerances, self.is_close)

    def _pair_labels(self, actual: Any, expected: Any) -> dict[int, ColumnPair]:
        """Return a pair for each level of the index, under a negative key."""
        level_counts = actual.index.nlevels, expected.index.nlevels
        if level_counts[0] != level_counts[1]:
            detail = "the number of levels should be {1}, not {0}".format(*level_counts)
            raise _make_failure(f"Wrong index in {self.name}: {detail}.", actual, expected)
        levels = zip(list_levels(actual.index), list_levels(expected.index), strict=True)
        return {-1 - number: self._pair_arrays(*pair) for number, pair in enumerate(levels)}

    def _pair_values(self, actual: Any, expected: Any) -> dict[int, ColumnPair]:
        """Return a pair for each column, by its index. Fail if a dtype cannot hold its values."""
        pairs = {}
        for index, arrays in enumerate(
            zip(_list_arrays(actual), _list_arrays(expected), strict=True)
        ):
            columns = normalize_column(arrays[0]), normalize_column(arrays[1])
            is_typed = self.like_types and arrays[1].dtype.kind != "O"
            if is_typed and not _has_acceptable_dtype(*columns):
                column = f"{_name_column(expected, index)} of " if expected.ndim == 2 else ""
                dtypes = f"{arrays[1].dtype}, not {arrays[0].dtype}"
                message = f"Wrong dtype: {column}{self.name} should hold {dtypes}."
                raise _make_failure(message, actual, expected)
            pairs[index] = pair_columns(*columns, self.get_tolerances, self.is_close)
        return pairs

    def _compare_ordered_rows(
        self, actual: Any, expected: Any, columns: dict[int, ColumnPair]
    ) -> None:
        rows = np.arange(len(expected))
        is_wrong = {key: ~pair.match_cells(rows, rows + len(rows)) for key, pair in columns.items()}
        wrong_keys = [key for key in columns if is_wrong[key].any()]
        if not wrong_keys:
            return
        wrong_rows = np.flatnonzero(np.any([is_wrong[key] for key in wrong_keys], axis=0))
        row = wrong_rows[0]
        key = next(key for key in wrong_keys if is_wrong[key][row])
        message = self._describe_cells(actual, row, expected, row, key)
        message += f" {len(wrong_rows)} of {len(rows)} rows differ."
        value_pairs = [pair for key, pair in columns.items() if key >= 0]
        if max(wrong_keys) < 0:
            message += " The values are right, and only the index differs."
        elif (
            len(rows) <= _MAX_DIAGNOSED_ROWS
            and _find_unmatched(value_pairs, actual, expected)[0] is None
        ):
            message += " The values are right, but the rows are in the wrong order."
        raise _make_failure(
            message, actual.iloc[wrong_rows[:_SHOWN_ROWS]], expected.iloc[wrong_rows[:_SHOWN_ROWS]]
        )

    def _compare_unordered_rows(
        self, actual: Any, expected: Any, columns: dict[int, ColumnPair]
    ) -> None:
        row, actual_rows = _find_unmatched(list(columns.values()), actual, expected)
        if row is None:
            return
        is_match = np.array(
            [
                pair.match_cells(actual_rows, np.array([len(actual) + row]))
                for pair in columns.values()
            ]
        )
        nearest = is_match.sum(axis=0).argmax()
        key = list(columns)[is_match[:, nearest].argmin()]
        message = self._describe_cells(actual, actual_rows[nearest], expected, row, key)
        message += " The rows may be in any order: this is the most similar one."
        raise _make_failure(message, actual.iloc[[actual_rows[nearest]]], expected.iloc[[row]])

    def _describe_cells(
        self, actual: Any, actual_row: int, expected: Any, expected_row: int, key: int
    ) -> str:
        """Return a message about two cells of the column or, if `key` is negative, the index."""
        values = []
        for table, row in ((expected, expected_row), (actual, actual_row)):
            if key < 0:
                values.append(_format_label(table.index, row))
            else:
                values.append(format_value(_list_arrays(table)[key][row], 200))
        difference = "expected {}, got {}".format(*values)
        if key < 0:
            return f"Wrong index at position {actual_row} of {self.name}: {difference}."
        column = f", {_name_column(expected, key)}" if expected.ndim == 2 else ""
        return (
            f"Wrong value in {_name_row(actual, actual_row)}{column} of {self.name}: {difference}."
        )

    def _make_length_failure(self, actual: Any, expected: Any, has_labels: bool) -> CheckFailure:
        message = f"Wrong length: {self.name} has {len(actual)} rows, not {len(expected)}."
        if not (len(expected) and 0 < len(actual) <= _MAX_DIAGNOSED_ROWS):
            return _make_failure(message, actual, expected)
        # Labels that count the rows shift after a missing row, so they would not identify it.
        has_labels = (
            has_labels and not _has_default_index(actual) and not _has_default_index(expected)
        )
        columns = self._pair_labels(actual, expected) if has_labels else {}
        columns |= self._pair_values(actual, expected)
        row, extra_rows = _find_unmatched(list(columns.values()), actual, expected)
        if row is not None:
            message += f" The expected {_name_row(expected, row)} is missing or different."
            return _make_failure(message, actual, expected.iloc[[row]])
        if len(extra_rows):
            message += f" Its {_name_row(actual, extra_rows[0])} should not be there."
            actual = actual.iloc[extra_rows[:_SHOWN_ROWS]]
        return _make_failure(message, actual, expected)


def _find_unmatched(
    columns: list[ColumnPair], actual: Any, expected: Any
) -> tuple[int | None, Any]:
    """Return the position of an unmatched row of `expected` or None, and those of `actual`."""
    if not columns:
        return None, []
    row, actual_rows = find_unmatched_row(columns, len(actual))
    return None if row is None else row - len(actual), actual_rows


def _has_acceptable_dtype(actual: Any, expected: Any) -> bool:
    """As for arrays, integers may stand for floats. Floats stand for integers only beside NaN."""
    if expected.dtype.kind not in "biufc":
        return True
    if expected.hasnans:
        return actual.dtype.kind in "biufcO"
    return actual.dtype.kind in {"f": "biuf", "c": "biufc"}.get(expected.dtype.kind, "biu")


def _has_default_index(table: Any) -> bool:
    index = table.index
    is_unnamed_integer = index.name is None and index.dtype.kind in "iu"
    return is_unnamed_integer and index.equals(pd.RangeIndex(len(index)))


def _find_column_order(actual: Any, expected: Any) -> list[int]:
    """Return the positions in `actual` of the labels `expected`. Duplicates keep their order."""
    actual_order, expected_order = (
        np.argsort([format_value(label, 200) for label in _list_labels(labels)], kind="stable")
        for labels in (actual, expected)
    )
    return actual_order[np.argsort(expected_order)].tolist()


def _list_arrays(table: Any) -> list[Any]:
    return [table.array] if table.ndim == 1 else [column.array for column in list_columns(table)]


def _list_labels(index: Any) -> list[Any]:
    levels = [list_cells(normalize_column(level)) for level in list_levels(index)]
    return levels[0] if len(levels) == 1 else list(zip(*levels, strict=True))


def _subtract_texts(texts: list[str], removed_texts: list[str]) -> list[str]:
    return list((collections.Counter(texts) - collections.Counter(removed_texts)).elements())


def _format_label(index: Any, position: int) -> str:
    return format_value(_list_labels(index[position : position + 1])[0], 200)


def _name_column(table: Any, position: int) -> str:
    return f"column {_format_label(table.columns, position)}"


def _name_row(table: Any, position: int) -> str:
    label = _format_label(table.index, position)
    return f"row {label}" if label == str(position) else f"row {label} (position {position})"


def _make_failure(message: str, actual: Any, expected: Any) -> CheckFailure:
    return CheckFailure(message, format_value(expected), format_value(actual))
