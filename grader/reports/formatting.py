"""Format points and text for pages, spreadsheets and the terminal."""

import re

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def format_points(points: float | None) -> str:
    """Return `points` with at most four decimals and no trailing zeros, or "" for None."""
    return "" if points is None else f"{round(points, 4):.10g}"


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, which gets a regular plural unless `count` is 1."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def replace_control_characters(text: str) -> str:
    """Return `text` with a space for each line break, control character or direction override."""
    return _CONTROL_CHARACTERS.sub(" ", text)
