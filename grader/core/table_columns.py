"""Compare the cells of two pandas columns by value, whatever dtypes hold them.

This module imports pandas, so import it only for a value that comes from pandas.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .formatting import format_value
from .pandas_encoding import convert_from_arrow, convert_to_utc, list_columns
from .scalar_keys import MISSING_KEY, get_scalar_key

GetTolerances = Callable[[Any, float], tuple[float, float]]  # from the expected array and its scale
IsClose = Callable[[Any, Any], bool]

_INEXACT_KEY = ("inexact",)  # of numbers, intervals and containers, which need a tolerance
_NUMBER_TYPE_NAMES = ("boolean", "integer", "integer-na", "floating", "mixed-integer-float")
_MAX_SUMMARY_ROWS, _MAX_SUMMARY_LENGTH = 10_000, 200


@dataclass
class ColumnPair:
    """An actual and an expected column. Each array holds the actual rows, then the expected rows.

    Two cells match if their `codes` are equal and, where there are `values`, those are close.
    """

    codes: Any
    values: Any = None  # floats; or objects, which are None where the code decides
    tolerances: Any = None  # for floats
    is_close: IsClose | None = None  # for objects

    def match_cells(self, actual_rows: Any, expected_rows: Any) -> Any:
        """Return whether the cells match, for two arrays of indices that broadcast together."""
        is_match = self.codes[actual_rows] == self.codes[expected_rows]
        if self.values is None:
            return is_match
        actual, expected = self.values[actual_rows], self.values[expected_rows]
        if self.is_close is None:
            with np.errstate(all="ignore"):
                is_near = abs(actual - expected) <= self.tolerances[expected_rows]
            return is_match & (is_near | (actual == expected))
        actual, expected = np.broadcast_arrays(actual, expected)
        for index in np.flatnonzero(is_match):
            is_match[index] = expected[index] is None or self.is_close(
                actual[index], expected[index]
            )
        return is_match

    def get_sort_keys(self) -> tuple[Any, Any]:
        """Return a key that close `values` usually share, and a key that only equal ones share."""
        if self.is_close is not None:
            texts = [format_value(value) for value in self.values]
            rounded = [
                f"{value:.4g}" if isinstance(value, float) else text
                for value, text in zip(self.values, texts, strict=True)
            ]
            return _assign_codes(rounded), _assign_codes(texts)
        step = 4 * self.tolerances.max(initial=0)
        with np.errstate(all="ignore"):
            return np.round(self.values.real / step) if step else self.values, self.values


def pair_columns(
    actual: Any, expected: Any, get_tolerances: GetTolerances, is_close: IsClose
) -> ColumnPair:
    """Prepare two results of `normalize_column` for comparison. All missing values are equal."""
    kinds = {actual.dtype.kind, expected.dtype.kind}
    if kinds <= set("biufc"):
        return _pair_numbers(actual, expected, get_tolerances)
    zones = {str(getattr(column.dtype, "tz", None)) for column in (actual, expected)}
    if kinds in ({"m"}, {"M"}) and len(zones) == 1:
        # numpy converts to the finer unit.
        times = np.concatenate([convert_to_utc(actual.array), convert_to_utc(expected.array)])
        return ColumnPair(times.view(np.int64))
    cells = [*list_cells(actual), *list_cells(expected)]
    keys = [cell if type(cell) is str else _get_cell_key(cell) for cell in cells]
    if not any(key is _INEXACT_KEY for key in keys):
        return ColumnPair(_assign_codes(keys))
    values = (cell if key is _INEXACT_KEY else None for cell, key in zip(cells, keys, strict=True))
    return ColumnPair(_assign_codes(keys), np.fromiter(values, object), is_close=is_close)


def normalize_column(values: Any) -> Any:
    """Return a pandas array as a series that is not categorical, sparse or backed by Arrow."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = _expand_codes(values.categories, values.codes)
    elif isinstance(values.dtype, pd.SparseDtype):
        values = np.asarray(values)
    elif isinstance(values.dtype, pd.ArrowDtype):
        values = convert_from_arrow(values)
    column = pd.Series(values, dtype=values.dtype, copy=False)
    # After `replace` or `fillna`, pandas 3 leaves numbers as objects, and pandas 2 does not.
    if column.dtype == object and pd.api.types.infer_dtype(column) in _NUMBER_TYPE_NAMES:
        return column.infer_objects()
    return column


def list_levels(index: Any) -> list[Any]:
    """Return a pandas array for each level of `index`."""
    if not isinstance(index, pd.MultiIndex):
        return [index.array]
    return list(map(_expand_codes, index.levels, index.codes))


def list_cells(column: Any) -> list[Any]:
    return column.astype(object).tolist()


def summarize_table(table: Any) -> list[Any]:
    """Return the shape and the first rows of a pandas value, as lists and arrays to fingerprint."""
    if isinstance(table, pd.DataFrame):
        head = table.iloc[:_MAX_SUMMARY_ROWS]
        columns = [column.array for column in list_columns(head)]
        arrays = [*list_levels(head.index), *list_levels(head.columns), *columns]
    elif isinstance(table, pd.Series):
        head = table.iloc[:_MAX_SUMMARY_ROWS]
        arrays = [*list_levels(head.index), head.array]
    else:
        head = table[:_MAX_SUMMARY_ROWS]
        arrays = list_levels(head) if isinstance(head, pd.Index) else [head]
    return [str(table.shape), *[_summarize_column(normalize_column(array)) for array in arrays]]


def _expand_codes(labels: Any, codes: Any) -> Any:
    """Return the array of `labels` at `codes`, where the code -1 is a missing value."""
    column = normalize_column(labels.array)
    if column.dtype.kind not in "biufcmM":  # Arrow would copy a string for each of its codes
        column = column.astype(object)
    return column.reindex(codes).array


def _summarize_column(column: Any) -> Any:
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan)
    summary: list[Any] = []
    for cell in list_cells(column):
        key = _get_cell_key(cell)
        if isinstance(cell, str):
            summary.append(cell[:_MAX_SUMMARY_LENGTH])
        elif key is not _INEXACT_KEY:
            summary.append(str(key))
        elif isinstance(cell, (int, float, np.number)):
            summary.append(cell)
        else:
            summary.append(format_value(cell, _MAX_SUMMARY_LENGTH))
    return summary


def _pair_numbers(actual: Any, expected: Any, get_tolerances: GetTolerances) -> ColumnPair:
    is_missing = np.concatenate([actual.isna().to_numpy(bool), expected.isna().to_numpy(bool)])
    dtypes = [getattr(column.dtype, "numpy_dtype", column.dtype) for column in (actual, expected)]
    actual, expected = (
        column.to_numpy(dtype, na_value=dtype.type()) if column.hasnans else column.to_numpy(dtype)
        for column, dtype in zip((actual, expected), dtypes, strict=True)
    )
    values = np.concatenate([actual, expected])
    inexact = values.astype(np.result_type(values, np.float64))
    magnitudes = np.where(np.isfinite(inexact), abs(inexact), 0)
    magnitudes[: len(actual)] = 0
    rtol, atol = get_tolerances(expected, float(magnitudes.max(initial=0)))
    tolerances = np.where(np.isfinite(inexact), atol + rtol * magnitudes, -1)
    if values.dtype.kind in "biu" and tolerances.max(initial=0) < 1:  # float64 could round these
        return ColumnPair(np.where(is_missing, -1, np.unique(values, return_inverse=True)[1]))
    return ColumnPair(is_missing, inexact, tolerances)


def _get_cell_key(cell: Any) -> Any:
    if isinstance(cell, (str, bytes)):
        return cell
    if cell is None or (isinstance(cell, (float, np.floating)) and cell != cell):
        return MISSING_KEY
    return get_scalar_key(cell) or _INEXACT_KEY


def _assign_codes(keys: list[Any]) -> Any:
    """Return an array of integers that are equal where `keys` are."""
    code_by_key: dict[Any, int] = {}
    return np.array([code_by_key.setdefault(key, len(code_by_key)) for key in keys], np.int64)
