"""Name the feedback pages, so that each name is valid and unique on every platform."""

import hashlib
import re
from collections.abc import Iterable

_UNSAFE_CHARACTERS = re.compile(r"[^\w .,@()+'-]|^[ .-]")
_WINDOWS_DEVICE_NAMES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_MAX_STEM_BYTES = 200


def make_page_names(students: Iterable[str]) -> dict[str, str]:
    """Return the file name of each student's feedback page."""
    used_stems: set[str] = set()
    return {student: make_page_name(student, used_stems) for student in students}


def make_page_name(student: str, used_stems: set[str]) -> str:
    """Return a file name for `student`, and add its case-folded stem to `used_stems`.

    A name that had to be altered, or is reserved or in use, ends in a hash of `student`.
    """
    stem = _UNSAFE_CHARACTERS.sub("_", student).encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
    if stem != student or stem.casefold() in used_stems or _WINDOWS_DEVICE_NAMES.fullmatch(stem):
        stem = f"{stem.replace('.', '_')}-{hashlib.sha256(student.encode()).hexdigest()[:8]}"
    used_stems.add(stem.casefold())
    return f"{stem}.html"
