"""Identify times, periods and dtypes independently of their class, unit and version of pandas."""

from __future__ import annotations

import datetime as dt
import re
import sys
from typing import Any

from .library_types import is_instance

MISSING_KEY = ("missing",)

_EPOCH, _MICROSECOND = dt.datetime(1970, 1, 1), dt.timedelta(microseconds=1)


def get_scalar_key(value: Any) -> tuple[Any, ...] | None:
    """Return a key that is equal for equal scalars, or None if `value` is not such a scalar.

    These are times, dates, durations, periods, dtypes, `NA` and `NaT`. Two times are equal if they
    have the same instant and UTC offset. Bundles store fingerprints of these keys.
    """
    if isinstance(value, str):
        return None
    pd: Any = sys.modules.get("pandas")
    if hasattr(pd, "DataFrame"):
        if value is pd.NA or value is pd.NaT:
            return MISSING_KEY
        if isinstance(value, pd.Timestamp):
            return "datetime", _count_nanoseconds(value.to_datetime64()), value.utcoffset()
        if isinstance(value, pd.Timedelta):
            return "timedelta", _count_nanoseconds(value.to_timedelta64())
        if isinstance(value, pd.Period):
            return "period", value.ordinal, *_describe_frequency(value.freq)
        if isinstance(value, pd.PeriodDtype):
            return "dtype", "period", *_describe_frequency(value.freq)
        if isinstance(value, pd.api.extensions.ExtensionDtype):
            return "dtype", _describe_dtype(value)
    if isinstance(value, dt.datetime):
        offset = value.utcoffset()
        elapsed = value.replace(tzinfo=None) - _EPOCH - (offset or dt.timedelta())
        return "datetime", elapsed // _MICROSECOND * 1000, offset
    if isinstance(value, dt.timedelta):
        return "timedelta", value // _MICROSECOND * 1000
    if isinstance(value, (dt.date, dt.time)):
        return "date or time", value.isoformat()
    if is_instance(value, "numpy", "dtype"):
        return "dtype", _describe_dtype(value)
    if is_instance(value, "numpy", "generic") and value.dtype.kind in "mM":
        if sys.modules["numpy"].isnat(value):
            return MISSING_KEY
        count = _count_nanoseconds(value)
        return ("datetime", count, None) if value.dtype.kind == "M" else ("timedelta", count)
    return None


def _count_nanoseconds(value: Any) -> int:
    """Convert a numpy time or duration, without the overflow of `astype` after the year 2262."""
    seconds = value.astype(f"{value.dtype.kind}8[s]")
    remainder = (value - seconds).astype("m8[ns]")
    return int(seconds.astype("i8")) * 10**9 + int(remainder.astype("i8"))


def _describe_frequency(offset: Any) -> tuple[Any, ...]:
    return type(offset).__name__, offset.n, *sorted(map(str, offset.kwds.items()))


def _describe_dtype(dtype: Any) -> str:
    """Return the name of `dtype`, less the defaults that differ between pandas 2 and 3."""
    name = re.sub(r"(64)\[[mun]?s\b", r"\1[", str(dtype))  # the unit of a time
    return "object" if name == "str" else name
