"""The codec's tags for the standard library's dates, times, durations and time zones."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable
from typing import Any

DATETIME_TYPES = (dt.date, dt.time, dt.timedelta, dt.timezone)


def split_datetime_value(value: Any) -> tuple[str, list[Any]]:
    """Return the tag and fields of an instance of `DATETIME_TYPES`."""
    if isinstance(value, dt.timedelta):
        return "timedelta", [value.days, value.seconds, value.microseconds]
    if isinstance(value, dt.timezone):
        return "timezone", [value.utcoffset(None)]
    if isinstance(value, dt.time):
        return "time", [value.replace(tzinfo=None).isoformat(), describe_zone(value.tzinfo)]
    if isinstance(value, dt.datetime):
        local_time = dt.datetime.isoformat(value.replace(tzinfo=None))
        return "datetime", [local_time, describe_zone(value.tzinfo), value.utcoffset()]
    return "date", [value.toordinal()]


def describe_zone(zone: Any) -> str | dt.timedelta | None:
    """Return the IANA key of a zone from zoneinfo, pytz or dateutil, or else its UTC offset.

    A zone that has neither becomes UTC. None, for a naive value, stays None.
    """
    if zone is None:
        return None
    file_key = str(getattr(zone, "_filename", "")).partition("zoneinfo/")[2]
    key = getattr(zone, "key", None) or getattr(zone, "zone", None) or file_key
    return key or zone.utcoffset(None) or dt.timedelta()


def build_zone(description: Any) -> dt.tzinfo | None:
    """Return the zone for a result of `describe_zone`. Raise an exception for an unknown key."""
    if description is None:
        return None
    if isinstance(description, dt.timedelta):
        return dt.timezone(description)
    import zoneinfo

    return zoneinfo.ZoneInfo(description)  # rejects a path outside the time zone database


def _build_datetime(_: Any, local_time: str, zone: Any, offset: Any) -> dt.datetime:
    """`offset` selects one of two equal local times, and overrides a zone that disagrees."""
    value = dt.datetime.fromisoformat(local_time).replace(tzinfo=build_zone(zone))
    for candidate in (value, value.replace(fold=1)):
        if candidate.utcoffset() == offset:
            return candidate
    return value.replace(tzinfo=dt.timezone(offset))


DATETIME_DECODERS: dict[str, Callable[..., Any]] = {
    "date": lambda _, ordinal: dt.date.fromordinal(ordinal),
    "time": lambda _, text, zone: dt.time.fromisoformat(text).replace(tzinfo=build_zone(zone)),
    "datetime": _build_datetime,
    "timedelta": lambda _, days, seconds, microseconds: dt.timedelta(days, seconds, microseconds),
    "timezone": lambda _, offset: dt.timezone(offset),
}
