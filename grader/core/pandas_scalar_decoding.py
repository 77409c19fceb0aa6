"""Build pandas scalars and dtypes from the untrusted fields of the tags in `pandas_encoding`."""

from __future__ import annotations

import datetime as dt
import importlib.util
from collections.abc import Callable
from typing import Any

from .datetime_codec import build_zone
from .pandas_encoding import create_masked_array

_OFFSET_OPTION_TYPES = (type(None), int, float, str, dt.timedelta, dt.time)


def require_type(value: Any, expected_type: Any) -> Any:
    if not isinstance(value, expected_type):
        raise TypeError(f"expected {expected_type}, not {type(value)}")
    return value


def require_hashable_labels(labels: Any) -> Any:
    """Return the index `labels`, after hashing random samples of doubling size.

    Labels with one hash take quadratic time, in a loop in C. The check's timeout can interrupt
    the samples before pandas runs that loop on all the labels.
    """
    import numpy as np
    import pandas as pd

    require_type(labels, pd.Index)
    if isinstance(labels, pd.MultiIndex):
        raise TypeError("expected an index with one level")
    sample_size = 4096
    while sample_size < len(labels):
        labels.take(np.random.default_rng().integers(len(labels), size=sample_size)).unique()
        sample_size *= 2
    return labels


def build_pandas_zone(description: Any) -> Any:
    """Return a validated zone. An IANA key stays a string, so that pandas uses its own library."""
    zone = build_zone(description)
    return description if isinstance(description, str) else zone


def build_categorical_dtype(_: Any, categories: Any, ordered: Any) -> Any:
    import pandas as pd

    if categories is not None:
        require_hashable_labels(categories)
    return pd.CategoricalDtype(categories, ordered)


def build_string_dtype(_: Any, storage: str, uses_na: bool) -> Any:
    """Without `uses_na`, return the default dtype for text: `str`, or `object` in pandas 2."""
    import pandas as pd

    default_dtype = pd.Series([""]).dtype
    if not uses_na and not isinstance(default_dtype, pd.StringDtype):
        return default_dtype
    storage = "pyarrow" if storage == "pyarrow" and _has_pyarrow() else "python"
    return pd.StringDtype(storage) if uses_na else pd.StringDtype(storage, float("nan"))


def _build_masked_dtype(_: Any, dtype: Any) -> Any:
    import numpy as np

    return create_masked_array(np.empty(0, require_type(dtype, np.dtype)), np.empty(0, bool)).dtype


def _build_arrow_dtype(_: Any, name: str, *arguments: Any) -> Any:
    """Return the object dtype if pyarrow is not installed, or if the type is a nested one."""
    import numpy as np
    import pandas as pd

    if not _has_pyarrow():
        return np.dtype(object)
    import pyarrow as pa

    if name == "timestamp":
        unit, zone = arguments
        return pd.ArrowDtype(pa.timestamp(unit, build_pandas_zone(zone)))
    try:
        if name == "decimal128":
            return pd.ArrowDtype(pa.decimal128(*arguments))
        if name == "list":
            return pd.ArrowDtype(pa.list_(pa.type_for_alias(*arguments)))
        if name == "dictionary":
            *aliases, ordered = arguments
            return pd.ArrowDtype(pa.dictionary(*map(pa.type_for_alias, aliases), ordered))
        return pd.ArrowDtype(pa.type_for_alias(name))
    except ValueError:
        return np.dtype(object)


def _has_pyarrow() -> bool:
    return importlib.util.find_spec("pyarrow") is not None


def _build_timestamp(_: Any, value: Any, zone: Any) -> Any:
    import numpy as np
    import pandas as pd

    timestamp = pd.Timestamp(require_type(value, np.datetime64))
    if zone is None:
        return timestamp
    return timestamp.tz_localize("UTC").tz_convert(build_pandas_zone(zone))


def _build_offset(_: Any, name: str, count: int, normalize: bool, options: Any) -> Any:
    import numpy as np
    import pandas as pd

    offset_class = getattr(pd.offsets, name)
    if not issubclass(offset_class, pd.offsets.BaseOffset):
        raise TypeError("unknown offset")
    for option in require_type(options, dict).values():
        for item in option if isinstance(option, (list, tuple)) else [option]:
            require_type(item, (*_OFFSET_OPTION_TYPES, np.generic))
    return offset_class(count, normalize=normalize, **options)


def _import_pandas() -> Any:
    import pandas as pd

    return pd


def _build_period(_: Any, ordinal: int, frequency: Any) -> Any:
    import pandas as pd

    return pd.Period(ordinal=ordinal, freq=require_type(frequency, pd.offsets.BaseOffset))


def _build_period_dtype(_: Any, frequency: Any) -> Any:
    import pandas as pd

    return pd.PeriodDtype(require_type(frequency, pd.offsets.BaseOffset))


def _build_datetime_dtype(_: Any, unit: str, zone: Any) -> Any:
    import pandas as pd

    return pd.DatetimeTZDtype(unit if unit in ("s", "ms", "us") else "ns", build_pandas_zone(zone))


def _build_interval_dtype(_: Any, subtype: Any, closed: Any) -> Any:
    import numpy as np
    import pandas as pd

    require_type(subtype, (type(None), np.dtype, pd.api.extensions.ExtensionDtype))
    return pd.IntervalDtype(subtype, closed)


def _build_sparse_dtype(_: Any, subtype: Any, fill_value: Any) -> Any:
    import numpy as np
    import pandas as pd

    return pd.SparseDtype(require_type(subtype, np.dtype), fill_value)


PANDAS_SCALAR_DECODERS: dict[str, Callable[..., Any]] = {
    "NA": lambda _: _import_pandas().NA,
    "NaT": lambda _: _import_pandas().NaT,
    "Timestamp": _build_timestamp,
    "Timedelta": lambda _, value: _import_pandas().Timedelta(value),
    "Period": _build_period,
    "Interval": lambda _, left, right, closed: _import_pandas().Interval(left, right, closed),
    "offset": _build_offset,
    "categorical_dtype": build_categorical_dtype,
    "string_dtype": build_string_dtype,
    "masked_dtype": _build_masked_dtype,
    "datetime_dtype": _build_datetime_dtype,
    "period_dtype": _build_period_dtype,
    "interval_dtype": _build_interval_dtype,
    "sparse_dtype": _build_sparse_dtype,
    "arrow_dtype": _build_arrow_dtype,
}
