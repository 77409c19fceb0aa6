"""Read predictions by id from a CSV file, and score them against labels."""

from __future__ import annotations

import itertools
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from ..core.errors import CheckFailure
from .csv_rows import read_rows
from .model import get_current_result

Value = Any  # an int, a float, or text in lower case
Metric = Callable[[list[Value], list[Value]], float]  # of the labels and the predictions

_MAX_HEADER_ROW = 20
_NUMBER = re.compile(r"[-+]?(\d{1,40}\.?\d{0,60}|\.\d{1,60})([eE][-+]?\d{1,3})?")
# What `str` gives for a tensor, a numpy scalar or an array with one element.
_WRAPPED_VALUE = re.compile(r"(?:tensor|array|np\.\w+)\(([^,()]+)(?:,.*)?\)|\[([^,]+)\]")
_TRUTH_VALUES = {"true": 1, "false": 0}
_INDEX_COLUMN = re.compile(r"|index|unnamed\d+")  # as pandas writes and reads one


def read_predictions(
    path: str | os.PathLike[str],
    ids: Iterable[Any],
    *,
    id_column: str = "id",
    value_column: str | None = None,
    choices: Iterable[Any] | None = None,
) -> list[Value]:
    """Return the value of each of `ids` in the CSV file at `path`, ignoring other ids.

    Fail if an id has no value, has two, or has one outside `choices`. Numbers are converted, and
    text is returned in lower case. `value_column` is needed only if there are several others.
    """
    name, id_texts = Path(path).name, [str(_unwrap_scalar(item)) for item in ids]
    # "007" and "7" are the same id, unless the expected ids themselves differ only in that way.
    is_numeric = len(set(map(_parse_id, id_texts))) == len(set(id_texts))
    parse_id: Callable[[str], Any] = _parse_id if is_numeric else str
    keys = list(map(parse_id, id_texts))
    values = _read_values(Path(path), keys, parse_id, id_column, value_column)
    if missing := [text for text, key in zip(id_texts, keys, strict=True) if key not in values]:
        raise CheckFailure(
            f"`{name}` has no prediction for {len(missing):,} of {len(keys):,} ids, "
            f"such as {', '.join(missing[:3])}."
        )
    predictions = [values[key] for key in keys]
    if choices is not None:
        allowed = dict.fromkeys(_parse_value(str(_unwrap_scalar(item))) for item in choices)
        for text, value in zip(id_texts, predictions, strict=True):
            if value not in allowed:
                raise CheckFailure(
                    f"`{name}` has {str(value)[:40]!r} for id {text}. "
                    f"Each prediction must be one of {', '.join(map(str, allowed))[:200]}."
                )
    return predictions


def score_predictions(
    path: str | os.PathLike[str],
    labels: str | os.PathLike[str] | Mapping[Any, Any],
    metric: str | Metric = "accuracy",
    *,
    id_column: str = "id",
    value_column: str | None = None,
) -> float:
    """Return `metric` of the predictions at `path` for the ids in `labels`.

    `labels` is a CSV file with a header, or a mapping or Series from id to label. `metric` is
    "accuracy", "rmse", "mae", or a function of the list of labels and the list of predictions.
    """
    if isinstance(metric, str) and metric not in _METRICS:
        raise ValueError(f"metric must be a function or one of {list(_METRICS)}, not {metric!r}")
    if isinstance(labels, (str, os.PathLike)):
        pairs = list(_read_labels(Path(labels), id_column, value_column))
    else:
        pairs = [(key, str(_unwrap_scalar(label))) for key, label in labels.items()]
    if not pairs:
        raise ValueError("labels is empty")
    expected = [_parse_value(label) for _, label in pairs]
    ids = [key for key, _ in pairs]
    actual = read_predictions(path, ids, id_column=id_column, value_column=value_column)
    is_numeric = not any(isinstance(label, str) for label in expected)
    if is_numeric and metric != "accuracy" and (text := _find_text(actual)) is not None:
        raise CheckFailure(f"`{Path(path).name}` has {text[:40]!r} in place of a finite number.")
    function = _METRICS[metric] if isinstance(metric, str) else metric
    return float(function(expected, actual))


def _read_labels(path: Path, id_column: str, value_column: str | None) -> Iterator[tuple[str, str]]:
    rows = read_rows(path)
    header = next((row for row in rows if _find_column(row, id_column) is not None), None)
    if header is None:
        raise ValueError(f"{path} has no column {id_column!r}")
    id_index, value_index = _select_columns(path.name, header, id_column, value_column)
    return ((row[id_index], row[value_index]) for row in rows)


def _read_values(
    path: Path,
    keys: list[Any],
    parse_id: Callable[[str], Any],
    id_column: str,
    value_column: str | None,
) -> dict[Any, Value]:
    """Return the value of each of `keys` that has one."""
    rows, expected_keys = read_rows(path), set(keys)
    head = list(itertools.islice(rows, _MAX_HEADER_ROW))
    header_indices = [i for i, row in enumerate(head) if _find_column(row, id_column) is not None]
    if header_indices:
        header, head = head[header_indices[0]], head[header_indices[0] + 1 :]
        if header[0] == "#" and head and len(head[0]) < len(header):  # from `numpy.savetxt`
            header = header[1:]
        id_index, value_index = _select_columns(path.name, header, id_column, value_column)
        column_count = len(header)
    elif head and len(head[-1]) == 2 and not _has_row_numbers(head, keys):
        id_index, value_index, column_count = 0, 1, 2  # a header is a row with an unknown id
    else:
        raise CheckFailure(f"`{path.name}` needs a header with the column `{id_column}`.")
    values: dict[Any, Value] = {}
    for row in itertools.chain(head, rows):
        if len(row) <= max(id_index, value_index):
            continue
        if (key := parse_id(row[id_index])) in expected_keys and row[value_index]:
            if any(row[column_count:]):
                raise CheckFailure(
                    f"The row of id {row[id_index]} in `{path.name}` has more than {column_count} "
                    "cells. Write decimals with a point, and quote text that has the separator."
                )
            value = _parse_value(row[value_index])
            if values.setdefault(key, value) != value:
                raise CheckFailure(f"`{path.name}` has two predictions for id {row[id_index]}.")
    return values


def _has_row_numbers(head: list[list[str]], keys: list[Any]) -> bool:
    """Return whether the first column is pandas' default index, and that differs from the ids.

    A hidden check has only some of the ids, so it cannot tell, and takes the index for the ids.
    """
    if get_current_result().hidden:
        return False
    header, *rows = head
    is_default_index = not header[0] and [row[0] for row in rows] == list(
        map(str, range(len(rows)))
    )
    return is_default_index and keys != list(range(len(keys)))


def _select_columns(
    name: str, header: list[str], id_column: str, value_column: str | None
) -> tuple[int, int]:
    id_index = _find_column(header, id_column)
    assert id_index is not None
    if value_column and (value_index := _find_column(header, value_column)) is not None:
        return id_index, value_index
    other_indices = [
        index
        for index, cell in enumerate(header)
        if index != id_index and not _INDEX_COLUMN.fullmatch(_normalize_name(cell))
    ]
    if len(other_indices) != 1:
        expected = f"the column `{value_column}`" if value_column else "exactly one other column"
        raise CheckFailure(
            f"`{name}` needs `{id_column}` and {expected}, but has: {', '.join(header)[:200]}."
        )
    return id_index, other_indices[0]


def _find_column(row: list[str], name: str) -> int | None:
    names = list(map(_normalize_name, row))
    return names.index(_normalize_name(name)) if _normalize_name(name) in names else None


def _normalize_name(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


def _unwrap_scalar(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value


def _unwrap_text(text: str) -> str:
    for _ in range(2):  # as in `tensor([3])`
        if match := _WRAPPED_VALUE.fullmatch(text):
            text = (match[1] or match[2]).strip().strip("'")
    return text


def _parse_id(text: str) -> Decimal | str:
    """A `Decimal` equals the same number in any notation, and keeps every digit of a long id."""
    text = _unwrap_text(text)
    return Decimal(text) if _NUMBER.fullmatch(text) else text


def _parse_value(text: str) -> Value:
    text = _unwrap_text(text).casefold()
    if not (_NUMBER.fullmatch(text) and math.isfinite(number := float(text))):
        return _TRUTH_VALUES.get(text, text)
    return int(Decimal(text)) if number.is_integer() and abs(number) < 1e18 else number


def _find_text(values: list[Value]) -> str | None:
    return next((value for value in values if isinstance(value, str)), None)


def _compute_accuracy(expected: list[Value], actual: list[Value]) -> float:
    if set(expected).isdisjoint(actual):
        raise CheckFailure(f"No prediction is a class label. The first is {str(actual[0])[:40]!r}.")
    return sum(a == b for a, b in zip(expected, actual, strict=True)) / len(expected)


def _compute_rmse(expected: list[Value], actual: list[Value]) -> float:
    return math.dist(expected, actual) / math.sqrt(len(expected))


def _compute_mae(expected: list[Value], actual: list[Value]) -> float:
    return sum(abs(a - b) for a, b in zip(expected, actual, strict=True)) / len(expected)


_METRICS: dict[str, Metric] = {
    "accuracy": _compute_accuracy,
    "rmse": _compute_rmse,
    "mae": _compute_mae,
}
