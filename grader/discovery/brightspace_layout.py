"""Parse a Brightspace download, which has a directory or files for each attempt."""

import re
from collections import defaultdict
from datetime import datetime

from ..errors import GraderError
from ..model.submission import BRIGHTSPACE, SubmissionMetadata
from .archives import Entry, list_children
from .attempt import Attempt
from .display_times import parse_display_time

BRIGHTSPACE_INDEX_FILE = "index.html"  # lists the attempts
# `USERID-ASSIGNMENTID - NAME - Sep 20, 2024 135 PM`, followed by ` - FILE` if it is a file.
BRIGHTSPACE_NAME = re.compile(
    r"(?P<attempt>(?P<id>\d+)-\d+ - (?P<name>.+?) ?- (?P<date>[^-]{4,20}\d{4}|\d{4}-\d\d-\d\d),?\s+"
    r"(?P<hour>\d\d?)[:_.h]?(?P<minute>\d\d)(?P<period>\s?[AaPp]\.?\s?[Mm]\.?)?)"
    r"(?: - (?P<file>.+))?",
    re.DOTALL,
)


def parse_brightspace(matches: dict[Entry, re.Match[str]]) -> list[Attempt]:
    """Return one attempt for each student, with the time of their latest upload.

    Students upload the files of one submission at different times, so an earlier file is kept
    unless a later upload has its name. A later notebook or zip replaces every earlier one.
    """
    uploads_by_id: dict[str, dict[datetime, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry, match in matches.items():
        uploads_by_id[match["id"]][_parse_time(match)].append(entry)
    attempts = []
    for user_id, uploads in uploads_by_id.items():
        files: dict[str, Entry] = {}
        for time in sorted(uploads):
            new_files = {
                matches[entry]["file"] or file.name: file
                for entry in uploads[time]
                for file in ([entry] if matches[entry]["file"] else list_children(entry))
            }
            if any(map(_is_main_file, new_files)):
                files = {name: file for name, file in files.items() if not _is_main_file(name)}
            files |= new_files
        time = max(uploads)
        match = matches[uploads[time][0]]
        prefix = match["attempt"] + (" - " if match["file"] else "/")
        metadata = SubmissionMetadata(BRIGHTSPACE, [user_id], time, prefix=prefix)
        attempts.append(Attempt(f"{match['name']}_{user_id}", metadata, files, time.timestamp()))
    return attempts


def _is_main_file(name: str) -> bool:
    return name.lower().endswith((".ipynb", ".zip"))


def _parse_time(match: re.Match[str]) -> datetime:
    text = f"{match['date']} {match['hour']:0>2}:{match['minute']} {match['period'] or ''}"
    if not (time := parse_display_time(text)):
        raise GraderError(
            f"The time in {match['attempt']!r} cannot be parsed, so the order of the attempts is "
            "unknown. Set your Brightspace account's language to English, and download again."
        )
    return time
