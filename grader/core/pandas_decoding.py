"""Build pandas tables and arrays from the untrusted fields of the tags in `pandas_encoding`.

pandas converts, broadcasts and iterates over almost any argument, and a `range` of any length takes
a few bytes to send. So each builder checks the type of a field before pandas receives it.
"""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Callable
from typing import Any

from .pandas_encoding import COLUMN_KINDS, create_masked_array
from .pandas_scalar_decoding import (
    build_categorical_dtype,
    build_pandas_zone,
    build_string_dtype,
    require_hashable_labels,
    require_type,
)

# The memory that is charged for values which are larger than their encoding.
_STRING_BYTES, _ARROW_ITEM_BYTES, _LABEL_BYTES = 32, 16, 4
_VERSION_1_DTYPE = re.compile(r"[A-Za-z]{3,9}\d{0,3}(\[(?!.*dateutil)[\w/, +:-]+\])?")


def _require_vector(value: Any, kinds: str) -> Any:
    """Return `value` if it is a one-dimensional numpy array whose dtype has one of `kinds`."""
    import numpy as np

    require_type(value, np.ndarray)
    if value.ndim != 1 or value.dtype.kind not in kinds or not value.dtype.isnative:
        raise TypeError(f"expected a vector with a dtype of the kinds {kinds!r}")
    return value


def _build_frame(_: Any, index: Any, labels: Any, *columns: Any) -> Any:
    import pandas as pd

    row_count = len(require_type(index, pd.Index))
    series = [_build_column(column) for column in columns]
    if any(len(column) != row_count for column in series):
        raise ValueError("a column differs in length from the index")
    frame = pd.DataFrame(dict(enumerate(series)), index=pd.RangeIndex(row_count))
    frame.index, frame.columns = index, require_type(labels, pd.Index)
    return frame


def _build_series(_: Any, index: Any, name: Any, column: Any) -> Any:
    import pandas as pd

    series = _build_column(column)
    series.index, series.name = require_type(index, pd.Index), name
    return series


def _build_column(column: Any) -> Any:
    """Return a series with a default index. Its explicit dtype prevents inference."""
    import pandas as pd

    if isinstance(column, tuple):
        return _build_version_1_column(*column)
    if not isinstance(column, pd.api.extensions.ExtensionArray):
        _require_vector(column, COLUMN_KINDS)
    return pd.Series(column, dtype=column.dtype, copy=False)


def _build_version_1_column(dtype: Any, values: Any) -> Any:
    """`dtype` is a name, or `(categories, ordered)` if `values` are the codes of a categorical."""
    import numpy as np
    import pandas as pd

    if isinstance(dtype, tuple):
        return pd.Series(_build_categorical(None, build_categorical_dtype(None, *dtype), values))
    series = pd.Series(_require_vector(values, COLUMN_KINDS + "O"), dtype=values.dtype)
    if dtype == str(values.dtype):
        return series
    if values.dtype != object or not _VERSION_1_DTYPE.fullmatch(dtype):
        raise TypeError("unknown dtype")
    if dtype == "str":
        return series.astype(build_string_dtype(None, "python", uses_na=False))
    if isinstance(pd.api.types.pandas_dtype(dtype), (np.dtype, pd.CategoricalDtype)):
        raise TypeError("unknown dtype")
    return series.astype(dtype)


def _build_version_1_index(decoder: Any, names: list[Any], *levels: Any) -> Any:
    import pandas as pd

    indexes = [_build_flat_index(decoder, None, level, None) for level in levels]
    if len(indexes) == 1:
        return indexes[0].set_names([names[0]])
    indexes = [require_hashable_labels(index) for index in indexes]
    return pd.MultiIndex.from_arrays(indexes, names=require_type(names, list))


def _build_flat_index(_: Any, name: Any, column: Any, frequency: Any) -> Any:
    import pandas as pd

    series = _build_column(column)
    index = pd.Index(series, dtype=series.dtype, name=name)
    if frequency is not None:
        require_type(index, (pd.DatetimeIndex, pd.TimedeltaIndex))
        # Across a change of daylight saving time, pandas 2 and 3 disagree about a frequency.
        with contextlib.suppress(ValueError):
            index.freq = require_type(frequency, pd.offsets.BaseOffset)
    return index


def _build_range_index(decoder: Any, name: Any, start: int, stop: int, step: int) -> Any:
    import pandas as pd

    labels = range(start, stop, step)
    decoder.reserve_memory(len(labels) * _LABEL_BYTES)
    return pd.RangeIndex(labels, name=name)


def _build_multi_index(_: Any, names: list[Any], levels: list[Any], codes: list[Any]) -> Any:
    import pandas as pd

    levels = [require_hashable_labels(level) for level in levels]
    codes = [_require_vector(level_codes, "i") for level_codes in codes]
    return pd.MultiIndex(levels, codes, names=require_type(names, list), verify_integrity=True)


def _build_categorical(_: Any, dtype: Any, codes: Any) -> Any:
    import pandas as pd

    require_type(dtype, pd.CategoricalDtype)
    return pd.Categorical.from_codes(_require_vector(codes, "i"), dtype=dtype)


def _build_numpy_array(_: Any, values: Any) -> Any:
    import pandas as pd

    return pd.arrays.NumpyExtensionArray(_require_vector(values, COLUMN_KINDS))


def _build_masked_array(_: Any, values: Any, is_missing: Any) -> Any:
    return create_masked_array(_require_vector(values, "biuf"), _require_vector(is_missing, "b"))


def _build_time_array(_: Any, values: Any, zone: Any) -> Any:
    array = _build_column(_require_vector(values, "mM")).array
    return array if zone is None else array.tz_localize("UTC").tz_convert(build_pandas_zone(zone))


def _build_period_array(_: Any, dtype: Any, ordinals: Any) -> Any:
    import pandas as pd

    require_type(dtype, pd.PeriodDtype)
    return pd.arrays.PeriodArray(_require_vector(ordinals, "i"), dtype=dtype)


def _build_interval_array(_: Any, left: Any, right: Any, closed: str) -> Any:
    import pandas as pd

    return pd.arrays.IntervalArray.from_arrays(_build_column(left), _build_column(right), closed)


def _build_sparse_array(_: Any, dtype: Any, values: Any) -> Any:
    import pandas as pd

    require_type(dtype, pd.SparseDtype)
    if _require_vector(values, COLUMN_KINDS + "O").itemsize < dtype.subtype.itemsize:
        raise TypeError("the values do not match the dtype")
    return pd.arrays.SparseArray(values, dtype=dtype)


def _build_object_array(decoder: Any, dtype: Any, data: bytes, lengths: Any, others: Any) -> Any:
    import numpy as np
    import pandas as pd

    is_string = _require_vector(lengths, "i") >= 0
    decoder.reserve_memory(len(lengths) * _STRING_BYTES)
    text, ends = data.decode(errors="surrogatepass"), lengths[is_string].cumsum(dtype=np.int64)
    # Bounding each length rules out an overflow, with which the slices could overlap.
    if lengths.max(initial=0) > len(text) or ends.max(initial=0) != len(text):
        raise ValueError("the lengths do not match the text")
    if len(require_type(others, list)) != len(lengths) - len(ends):
        raise ValueError("the lengths do not match the other items")
    spans = itertools.pairwise([0, *ends.tolist()])
    items = np.empty(len(lengths), object)
    items[is_string] = np.fromiter((text[start:end] for start, end in spans), object, len(ends))
    if isinstance(dtype, pd.StringDtype):
        return pd.array(items, dtype=dtype)
    items[~is_string] = np.fromiter(others, object, len(others))
    return pd.arrays.NumpyExtensionArray(items)


def _build_arrow_array(decoder: Any, dtype: Any, values: Any) -> Any:
    import pandas as pd

    require_type(values, pd.api.extensions.ExtensionArray)
    if not isinstance(dtype, pd.ArrowDtype):
        return values
    import pyarrow as pa

    decoder.reserve_memory(len(values) * _ARROW_ITEM_BYTES)
    if isinstance(values, pd.arrays.NumpyExtensionArray) and values.dtype.kind == "O":
        values = values.to_numpy().tolist()
        if any(isinstance(item, range) for item in values):
            raise TypeError("expected no range")
    elif values.dtype.kind not in "biufmM" or isinstance(values.dtype, pd.SparseDtype):
        raise TypeError("the values do not match the dtype")
    return pd.arrays.ArrowExtensionArray(pa.array(values, dtype.pyarrow_dtype))


PANDAS_DECODERS: dict[str, Callable[..., Any]] = {
    "frame": _build_frame,
    "series": _build_series,
    "index": _build_version_1_index,
    "flat_index": _build_flat_index,
    "range_index": _build_range_index,
    "multi_index": _build_multi_index,
    "numpy_array": _build_numpy_array,
    "object_array": _build_object_array,
    "masked_array": _build_masked_array,
    "categorical_array": _build_categorical,
    "time_array": _build_time_array,
    "period_array": _build_period_array,
    "interval_array": _build_interval_array,
    "sparse_array": _build_sparse_array,
    "arrow_array": _build_arrow_array,
}
