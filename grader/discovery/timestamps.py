"""Parse the timestamps in LMS downloads and in command-line options."""

import re
import zoneinfo
from datetime import datetime

_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d)[ T]+(\d\d:\d\d(?::\d\d(?:\.\d+)?)?) *(\S*)")


def parse_timestamp(text: str) -> datetime | None:
    """Parse `text` such as `2027-03-01 23:59 UTC`, or return None if it is invalid.

    A zone abbreviation such as `CST` is ambiguous, so it gives a naive datetime.
    """
    if not (match := _TIMESTAMP.fullmatch(text.strip())):
        return None
    date, time, zone = match.groups()
    try:
        if "/" in zone:
            local = datetime.fromisoformat(f"{date} {time}").replace(tzinfo=zoneinfo.ZoneInfo(zone))
            return datetime.fromisoformat(local.isoformat())  # with a fixed UTC offset
        offset = "Z" if zone in ("Z", "UTC", "GMT") else "" if zone.isalpha() else zone
        return datetime.fromisoformat(f"{date} {time}{offset}")
    except (ValueError, OSError, zoneinfo.ZoneInfoNotFoundError):
        return None
