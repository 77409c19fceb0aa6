"""Generate seeded pandas values, and assert the properties that each must have.

This module needs only numpy and pandas, so that it also runs in the student's environment:

    python -m tests.support.frames FIRST_SEED COUNT [INPUT_FILE OUTPUT_FILE]

The files hold the encoded values of those seeds, from another version of pandas and from this one.
"""

import datetime as dt
import importlib.util
import sys
import warnings
import zoneinfo
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd

from grader.checks import assert_close
from grader.checks.fingerprint import compute_fingerprint, match_fingerprints
from grader.core import codec
from grader.core.errors import CheckFailure

WORDS = np.array(["", "a", "b", "nan", "None", "1", "é\0😀", "x y", "B", "c"], object)
PARIS = zoneinfo.ZoneInfo("Europe/Paris")


def create_times(numbers):
    """The times span the repeated hour at the end of daylight saving time in Europe."""
    return pd.Timestamp("2021-10-30 22:00") + pd.to_timedelta(numbers * 30, "min")


def create_objects(items):
    return pd.Series(np.fromiter(items, object), dtype=object)


def create_arrow(values, create_type):
    """Without pyarrow, return the same values with their default dtype."""
    if not importlib.util.find_spec("pyarrow"):
        return values
    import pyarrow as pa

    return pd.arrays.ArrowExtensionArray(pa.array(list(values), create_type(pa)))


# Each function maps an array of integers from 0 to 9 to a column, distinct integers to distinct values.
COLUMNS = {
    **{name: lambda n, name=name: n.astype(name) for name in ("int8", "uint64", "int64")},
    **{name: lambda n, name=name: (n / 7).astype(name) for name in ("float32", "float64", "complex128")},
    **{name: lambda n, name=name: pd.array(n, name) for name in ("Int64", "UInt8", "Float32", "Float64")},
    "large_integer": lambda n: pd.array(n + 2**60, "Int64"),
    "infinity": lambda n: np.where(n == 0, np.inf, n),
    "text": lambda n: pd.Series(list(WORDS[n]), dtype=pd.Series([""]).dtype),
    "object_text": lambda n: create_objects(WORDS[n]),
    "string": lambda n: pd.array(WORDS[n], "string"),
    "mixed": lambda n: create_objects([1, 2.5, "a", (1, "b"), dt.date(2020, 1, 1), pd.Timestamp(0), b"a", 7, "", 9][i] for i in n),
    "tuples": lambda n: create_objects((int(i), i / 3) for i in n),
    "decimal": lambda n: create_objects(Decimal(int(i)) / 4 for i in n),
    "category": lambda n: pd.Categorical(WORDS[n], WORDS),
    "ordered_category": lambda n: pd.Categorical(n, range(9, -1, -1), ordered=True),
    "cut": lambda n: pd.cut(n / 3, np.arange(-0.5, 10) / 3),
    "time_category": lambda n: pd.Categorical(create_times(n)),
    "interval": lambda n: pd.arrays.IntervalArray.from_arrays(n / 3, n + 1.0, "left"),
    "time_interval": lambda n: pd.arrays.IntervalArray.from_arrays(create_times(n), create_times(n + 1)),
    **{f"datetime_{unit}": lambda n, unit=unit: create_times(n).as_unit(unit) for unit in ("s", "us", "ns")},
    "nanoseconds": lambda n: pd.to_datetime(n + 10**18, unit="ns"),
    "utc": lambda n: create_times(n).tz_localize("UTC"),
    "named_zone": lambda n: create_times(n).tz_localize("UTC").tz_convert("Europe/Paris"),
    "fixed_zone": lambda n: create_times(n).tz_localize(dt.timezone(dt.timedelta(hours=5.5))),
    "timedelta": lambda n: pd.to_timedelta(n - 3, "h"),
    **{f"period_{f}": lambda n, f=f: pd.period_range("2020-01-01", periods=10, freq=f)[n] for f in ("M", "Q-MAR", "W", "2D", "h", "Y")},
    "date": lambda n: create_objects(create_times(n * 48).date),
    "time": lambda n: create_objects(create_times(n).time),
    "python_datetime": lambda n: create_objects(t.astimezone(PARIS) for t in create_times(n).tz_localize("UTC").to_pydatetime()),
    "python_timedelta": lambda n: create_objects(dt.timedelta(int(i) - 3, 0, 7) for i in n),
    "sparse": lambda n: pd.arrays.SparseArray(n, fill_value=0),
    "sparse_float": lambda n: pd.arrays.SparseArray(n / 3),
    "arrow_integer": lambda n: create_arrow(n, lambda pa: pa.int32()),
    "arrow_float": lambda n: create_arrow(n / 3, lambda pa: pa.float64()),
    "arrow_string": lambda n: create_arrow(create_objects(WORDS[n]), lambda pa: pa.string()),
    "arrow_dictionary": lambda n: create_arrow(create_objects(WORDS[n]), lambda pa: pa.dictionary(pa.int8(), pa.string())),
    "arrow_timestamp": lambda n: create_arrow(create_times(n).tz_localize("UTC").tz_convert("Asia/Tokyo"), lambda pa: pa.timestamp("ms", "Asia/Tokyo")),
    "arrow_duration": lambda n: create_arrow(pd.to_timedelta(n, "h"), lambda pa: pa.duration("s")),
    "arrow_date": lambda n: create_arrow(create_objects(create_times(n * 48).date), lambda pa: pa.date32()),
    "arrow_decimal": lambda n: create_arrow(create_objects(Decimal(int(i)) for i in n), lambda pa: pa.decimal128(5, 0)),
}  # fmt: skip
# pandas 2 cannot build or compare every index of these kinds.
LABEL_KINDS = [k for k in COLUMNS if not k.startswith(("sparse", "arrow_dict", "python_datetime"))]
COLUMNS |= {
    "bool": lambda n: n % 2 == 0,
    "boolean": lambda n: pd.array(n % 2 == 0, "boolean"),
    "arrow_bool": lambda n: create_arrow(n % 2 == 0, lambda pa: pa.bool_()),
    "lists": lambda n: create_objects([i / 3] * i for i in n.tolist()),
    "dicts": lambda n: create_objects({"k": np.arange(i)} for i in n),
    "arrow_list": lambda n: create_arrow(create_objects(["a"] * i for i in n), lambda pa: pa.list_(pa.string())),
}  # fmt: skip


def create_column(kind, numbers):
    """Return a series of `kind`, which is missing where `numbers` is negative."""
    values = COLUMNS[kind](np.arange(10))
    column = pd.Series(values, dtype=values.dtype).reset_index(drop=True)
    return column.reindex(numbers).reset_index(drop=True)


def create_index(rng, length):
    """Return an index of any kind, with duplicate and missing labels."""
    choice = rng.integers(6)
    if choice == 0:
        return pd.RangeIndex(length)
    if choice == 1:
        return pd.RangeIndex(3, 3 + 2 * length, 2, name="step")
    if choice == 2:
        frequency = rng.choice(["D", "MS", "W-MON", "B", "15min", "QS"])
        return pd.date_range("2021-03-01", periods=length, freq=str(frequency), name=("t", 1))
    levels = [
        create_column(rng.choice(LABEL_KINDS), rng.integers(-1, 10, length)) for _ in range(3)
    ]
    if choice == 5:
        return pd.MultiIndex.from_arrays(levels[: rng.integers(2, 4)])
    return pd.Index(levels[0], dtype=levels[0].dtype, name="label")


def create_frames(seed):
    """Return a frame, a copy with one changed cell, and that cell's row and column positions."""
    rng, kinds = np.random.default_rng(seed), list(COLUMNS)
    row_count, column_count = rng.integers(1, 9), rng.integers(1, 5)
    column_kinds = [kinds[seed % len(kinds)], *rng.choice(kinds, column_count - 1)]
    numbers = rng.integers(-rng.integers(2), 10, (row_count, column_count))
    row, changed = rng.integers(row_count), numbers.copy()
    changed[row, 0] = (max(numbers[row, 0], 0) + 1) % 10
    index, labels = create_index(rng, row_count), create_index(rng, column_count)
    frames = [
        pd.DataFrame(dict(enumerate(map(create_column, column_kinds, table.T))))
        for table in (numbers, changed)
    ]
    return *(frame.set_axis(index).set_axis(labels, axis=1) for frame in frames), row


def round_trip(value):
    return codec.decode(codec.encode(value))


def get_failure(actual, expected, **options):
    """Return the message with which `assert_close` fails, or "" if it passes."""
    try:
        assert_close(actual, expected, **options)
    except CheckFailure as failure:
        return str(failure)
    return ""


def assert_identical(actual, expected):
    """Assert by pandas' own tests that the type, dtypes, labels and values are the same."""
    assert type(actual) is type(expected), (type(actual), type(expected))
    if isinstance(expected, pd.DataFrame):
        assert_identical(actual.index, expected.index)
        assert_identical(actual.columns, expected.columns)
        for index in range(expected.shape[1]):
            assert_identical(actual.iloc[:, index].array, expected.iloc[:, index].array)
    elif isinstance(expected, pd.Series):
        assert_identical(actual.index, expected.index)
        assert_identical(actual.array, expected.array)
        assert repr(actual.name) == repr(expected.name)
    elif isinstance(expected, pd.Index):
        pd.testing.assert_index_equal(actual, expected, exact=True)
        assert getattr(actual, "freq", None) == getattr(expected, "freq", None)
    elif isinstance(expected, pd.api.extensions.ExtensionArray):
        assert actual.dtype == expected.dtype, (actual.dtype, expected.dtype)
        assert repr(list(actual)) == repr(list(expected))
    else:
        assert repr(actual) == repr(expected), (actual, expected)


def assert_frame_properties(seed):
    frame, changed, row = create_frames(seed)
    column, changed_column = frame.iloc[:, 0], changed.iloc[:, 0]
    parts = column, column.array, column.array[row], frame.index, frame.dtypes, frame.iloc[:0]
    for value in (frame, *parts):
        assert_identical(round_trip(value), value)
        assert get_failure(round_trip(value), value) == ""

    rng = np.random.default_rng(seed)
    order = rng.permutation(len(frame))
    assert get_failure(round_trip(frame.iloc[order]), frame, up_to="permutation") == ""
    assert get_failure(changed.iloc[order], frame, up_to="permutation")
    assert get_failure(changed_column.array, column.array)
    assert get_failure(changed_column.array[row], column.array[row])
    assert get_failure(frame.iloc[1:], frame).startswith("Wrong length")
    message = get_failure(round_trip(changed), frame, like_types=False)
    assert message.startswith("Wrong value in row "), message
    assert f"row {row}, column" in message or f"(position {row}), column" in message, message
    assert not match_fingerprints(*map(compute_fingerprint, (frame.iloc[1:], frame)))


def assert_versions_agree(seeds, data):
    """Assert that the frames in `data`, from another version of pandas, equal this version's."""
    for seed, other in zip(seeds, codec.decode(data), strict=True):
        frame, changed, _ = create_frames(seed)
        assert get_failure(other, frame) == get_failure(frame, other) == "", seed
        assert get_failure(changed, other), seed
        assert match_fingerprints(*map(compute_fingerprint, (frame, other))), seed


def encode_frames(seeds):
    return codec.encode([create_frames(seed)[0] for seed in seeds])


if __name__ == "__main__":
    warnings.simplefilter("error")  # a self-check would show a warning to the student
    seeds = range(int(sys.argv[1]), int(sys.argv[1]) + int(sys.argv[2]))
    print("pandas", pd.__version__)
    for seed in seeds:
        print("seed", seed, flush=True)
        assert_frame_properties(seed)
    if paths := [Path(argument) for argument in sys.argv[3:]]:
        assert_versions_agree(seeds, paths[0].read_bytes())
        paths[1].write_bytes(encode_frames(seeds))
