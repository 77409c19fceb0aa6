"""Split pandas values into the codec's tags and fields.

The fields are independent of the version of pandas, and do not require pyarrow. `pandas_decoding`
and `pandas_scalar_decoding` are the inverse.
"""

from __future__ import annotations

import functools
import sys
from typing import Any

from .datetime_codec import describe_zone

COLUMN_KINDS = "biufcmM"  # of the numpy dtypes that a column has, besides object

_TaggedFields = tuple[str, list[Any]]


def split_pandas_value(value: Any) -> _TaggedFields | None:
    """Return the tag and fields of `value`, or None if it is not plain data from pandas."""
    pd: Any = sys.modules.get("pandas")
    if not hasattr(pd, "DataFrame") or not isinstance(value, _list_plain_types(pd)):
        return None
    if isinstance(value, pd.DataFrame):
        columns = map(_get_column, list_columns(value))
        return "frame", [value.index, value.columns, *columns]
    if isinstance(value, pd.Series):
        return "series", [value.index, value.name, _get_column(value)]
    if isinstance(value, pd.Index):
        return _split_index(pd, value)
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return _split_array(pd, value)
    if isinstance(value, pd.api.extensions.ExtensionDtype):
        return _split_dtype(pd, value)
    return _split_scalar(pd, value)


def list_columns(frame: Any) -> list[Any]:
    """Return the columns as series. In pandas 2, `frame.items()` fails for some missing labels."""
    return [frame.iloc[:, index] for index in range(frame.shape[1])]


def convert_from_arrow(array: Any) -> Any:
    """Return the values of an array that has an `ArrowDtype`, in an array that needs no pyarrow."""
    import numpy as np
    import pandas as pd
    import pyarrow as pa

    arrow_type, is_missing = array.dtype.pyarrow_dtype, np.asarray(array.isna())
    if array.dtype.kind in "biuf" and arrow_type != pa.float16():
        values = array.to_numpy(array.dtype.numpy_dtype, na_value=array.dtype.type())
        return create_masked_array(values, is_missing)
    if pa.types.is_timestamp(arrow_type) or pa.types.is_duration(arrow_type):
        return pa.chunked_array(array.__arrow_array__()).to_pandas().array
    items = array.__arrow_array__().to_pylist()
    return pd.arrays.NumpyExtensionArray(np.fromiter(items, object, len(items)))


def convert_to_utc(array: Any) -> Any:
    """Return a pandas array of times or durations as a numpy array, in UTC if it has a zone."""
    return (array if getattr(array, "tz", None) is None else array.tz_convert(None)).to_numpy()


def create_masked_array(values: Any, is_missing: Any) -> Any:
    """Return the nullable array for two numpy arrays: numbers or booleans, and their mask."""
    from pandas import arrays

    class_by_kind = {"b": arrays.BooleanArray, "f": arrays.FloatingArray}
    return class_by_kind.get(values.dtype.kind, arrays.IntegerArray)(values, is_missing)


@functools.cache
def _list_plain_types(pd: Any) -> tuple[type, ...]:
    return (
        *(pd.DataFrame, pd.Series, pd.Index),
        *(pd.api.extensions.ExtensionArray, pd.api.extensions.ExtensionDtype),
        *(pd.Timestamp, pd.Timedelta, pd.Period, pd.Interval, pd.offsets.BaseOffset),
        *(type(pd.NA), type(pd.NaT)),
    )


def _get_column(labelled: Any) -> Any:
    """Return the values of a series or an index, as a numpy array of numbers or a pandas array."""
    dtype = labelled.dtype
    if isinstance(dtype, sys.modules["numpy"].dtype) and dtype.kind in COLUMN_KINDS:
        return labelled.to_numpy().astype(dtype.newbyteorder("="), copy=False)
    return labelled.array


def _split_index(pd: Any, index: Any) -> _TaggedFields:
    if isinstance(index, pd.RangeIndex):
        return "range_index", [index.name, index.start, index.stop, index.step]
    if isinstance(index, pd.MultiIndex):
        return "multi_index", [list(index.names), list(index.levels), list(index.codes)]
    has_frequency = isinstance(index, (pd.DatetimeIndex, pd.TimedeltaIndex))
    frequency = index.freq if has_frequency and _split_offset(pd, index.freq) else None
    return "flat_index", [index.name, _get_column(index), frequency]


def _split_array(pd: Any, array: Any) -> _TaggedFields:
    np, arrays, dtype = sys.modules["numpy"], pd.arrays, array.dtype
    if isinstance(array, arrays.Categorical):
        return "categorical_array", [dtype, array.codes]
    if isinstance(array, (arrays.BooleanArray, arrays.IntegerArray, arrays.FloatingArray)):
        values = array.to_numpy(dtype.numpy_dtype, na_value=dtype.type())
        return "masked_array", [values, array.isna()]
    if isinstance(array, (arrays.DatetimeArray, arrays.TimedeltaArray)):
        zone = describe_zone(getattr(array, "tz", None))
        return "time_array", [convert_to_utc(array), zone]
    if isinstance(array, arrays.PeriodArray):
        return "period_array", [dtype, array.asi8]
    if isinstance(array, arrays.IntervalArray):
        return "interval_array", [_get_column(array.left), _get_column(array.right), array.closed]
    if isinstance(array, arrays.SparseArray):
        return "sparse_array", [dtype, np.asarray(array)]
    if isinstance(dtype, pd.ArrowDtype):
        return "arrow_array", [dtype, convert_from_arrow(array)]
    if isinstance(dtype, pd.StringDtype):
        return "object_array", [dtype, *_split_strings(array.to_numpy(object, na_value=None))]
    values = np.asarray(array)
    if values.dtype.kind in COLUMN_KINDS:
        return "numpy_array", [values]
    return "object_array", [None, *_split_strings(values.astype(object, copy=False))]


def _split_strings(items: Any) -> list[Any]:
    """Return the joined strings of `items`, each item's length (-1 if not a string), and the rest.

    Text then counts towards the size of the buffers, whose limit is higher than the JSON tree's.
    """
    np, items = sys.modules["numpy"], items.tolist()
    text = "".join([item for item in items if type(item) is str])
    lengths = np.array([len(item) if type(item) is str else -1 for item in items], np.int32)
    others = [item for item in items if type(item) is not str]
    return [text.encode(errors="surrogatepass"), lengths, others]


def _split_dtype(pd: Any, dtype: Any) -> _TaggedFields | None:
    if isinstance(dtype, pd.CategoricalDtype):
        return "categorical_dtype", [dtype.categories, dtype.ordered]
    if isinstance(dtype, pd.StringDtype):
        return "string_dtype", [dtype.storage, dtype.na_value is pd.NA]
    if isinstance(dtype, pd.DatetimeTZDtype):
        return "datetime_dtype", [dtype.unit, describe_zone(dtype.tz)]
    if isinstance(dtype, pd.PeriodDtype):
        return "period_dtype", [dtype.freq]
    if isinstance(dtype, pd.IntervalDtype):
        return "interval_dtype", [dtype.subtype, dtype.closed]
    if isinstance(dtype, pd.SparseDtype):
        return "sparse_dtype", [dtype.subtype, dtype.fill_value]
    if isinstance(dtype, pd.ArrowDtype):
        return "arrow_dtype", _describe_arrow_type(dtype.pyarrow_dtype)
    if type(dtype) is getattr(pd, f"{dtype.name.replace('boolean', 'Boolean')}Dtype", None):
        return "masked_dtype", [dtype.numpy_dtype]
    return None


def _describe_arrow_type(arrow_type: Any) -> list[Any]:
    """Return the name of a pyarrow type, or of its constructor followed by the arguments."""
    types = sys.modules["pyarrow"].types
    if types.is_timestamp(arrow_type):
        zone = arrow_type.tz and sys.modules["pandas"].DatetimeTZDtype(tz=arrow_type.tz).tz
        return ["timestamp", arrow_type.unit, describe_zone(zone)]
    if types.is_decimal128(arrow_type):
        return ["decimal128", arrow_type.precision, arrow_type.scale]
    if types.is_list(arrow_type):
        return ["list", str(arrow_type.value_type)]
    if types.is_dictionary(arrow_type):
        value_type = str(arrow_type.value_type)
        return ["dictionary", str(arrow_type.index_type), value_type, arrow_type.ordered]
    return [str(arrow_type)]


def _split_scalar(pd: Any, value: Any) -> _TaggedFields | None:
    if value is pd.NA or value is pd.NaT:
        return "NA" if value is pd.NA else "NaT", []
    if isinstance(value, pd.Timestamp):
        return "Timestamp", [value.to_datetime64(), describe_zone(value.tz)]
    if isinstance(value, pd.Timedelta):
        return "Timedelta", [value.to_timedelta64()]
    if isinstance(value, pd.Period):
        return "Period", [value.ordinal, value.freq]
    if isinstance(value, pd.Interval):
        return "Interval", [value.left, value.right, value.closed]
    return _split_offset(pd, value)


def _split_offset(pd: Any, offset: Any) -> _TaggedFields | None:
    """An offset is sent by its class name, because aliases such as "M" differ between versions."""
    name = type(offset).__name__
    if type(offset) is not getattr(pd.offsets, name, None):
        return None
    options = {key: value for key, value in offset.kwds.items() if key != "calendar"}
    if not isinstance(options.get("weekday"), (int, type(None))):  # an object from dateutil
        return None
    return "offset", [name, offset.n, offset.normalize, options]
