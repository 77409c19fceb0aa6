"""Parse the file layouts in which each LMS exports the submissions of a class."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import PurePosixPath

import yaml

from ..errors import GraderError
from ..model.submission import (
    BLACKBOARD,
    BRIGHTSPACE,
    CANVAS,
    GRADESCOPE,
    MOODLE,
    NBGRADER,
    SubmissionMetadata,
)
from .archives import Entry, read_text
from .attempt import Attempt
from .brightspace_layout import BRIGHTSPACE_INDEX_FILE, BRIGHTSPACE_NAME, parse_brightspace
from .names import SUBMISSION_SUFFIXES, is_gradable
from .nbgrader_layout import NbgraderTree
from .timestamps import parse_timestamp

_MAX_METADATA_BYTES = 256 << 20

# The leading groups are non-greedy, because the student controls the end of a file name.
_BLACKBOARD_NAME = re.compile(
    r"(?P<prefix>.+?)_attempt_(?P<date>\d{4}-\d\d-\d\d)-(?P<time>\d\d-\d\d-\d\d)"
    r"(?:\.txt|_(?P<file>.+))",
    re.DOTALL,
)
# The id is a participant's or a group's. The group of students who are in no other has none.
_MOODLE_NAME = re.compile(
    r"(?P<student>(?P<name>.*?)(?:_(?P<id>\d+))?)_assignsubmission_(?P<plugin>[a-z]+)"
    r"(?:_(?P<file>.*))?",
    re.DOTALL,
)
_CANVAS_NAME = re.compile(
    r"(?:(?P<anonymous_late>LATE_)?anon_(?P<anonymous_id>[A-Za-z0-9]{5})"
    r"|(?P<name>[^\s.]*?)(?P<late>_LATE|_late)?_(?!20\d\d_\d\d?_)(?P<id>\d+))"  # not a date
    r"_(?:(?P<attachment_id>\d{1,20})_(?P<file>.+)|(?P<online_entry>text\.html|link\.html))",
    re.DOTALL,
)
_GRADESCOPE_DIRECTORY = re.compile(r"assignment_\d+_export")
_GRADESCOPE_METADATA_FILE = "submission_metadata.yml"
_NAME_PATTERNS = {
    BLACKBOARD: _BLACKBOARD_NAME,
    MOODLE: _MOODLE_NAME,
    BRIGHTSPACE: BRIGHTSPACE_NAME,
    CANVAS: _CANVAS_NAME,
}

_NameMatches = dict[Entry, re.Match[str]]


def parse_download(
    entries: list[Entry],
    directory_name: str,
    assignment: str,
    expects_download: bool,
    layout: str | None,
) -> tuple[list[Attempt], list[Entry]]:
    """Return the attempts among the `entries` of one directory, and the entries in no attempt.

    A student's files can be named like those of a download, so detection is stricter unless
    `expects_download` is set. If `layout` is given, only that LMS's layout is considered, and a
    directory in which a download is expected needs no further evidence.
    """
    is_forced = layout is not None and expects_download
    metadata_file = next((e for e in entries if e.name == _GRADESCOPE_METADATA_FILE), None)
    is_export = expects_download or _GRADESCOPE_DIRECTORY.fullmatch(directory_name)
    if metadata_file and is_export and layout in (None, GRADESCOPE):
        return _parse_gradescope(metadata_file, entries)
    parsers: dict[str, Callable[[_NameMatches], list[Attempt]]] = {
        BLACKBOARD: _parse_blackboard,
        MOODLE: _parse_moodle,
        BRIGHTSPACE: parse_brightspace,
        CANVAS: lambda matches: _parse_canvas(matches, assignment),
    }
    matches_by_system = {
        system: _match_names(system, entries) if layout in (None, system) else {}
        for system in parsers
    }
    system, matches = max(matches_by_system.items(), key=lambda item: len(item[1]))
    unmatched = [entry for entry in entries if entry not in matches]
    if matches and (is_forced or _is_download(system, matches, unmatched, expects_download)):
        if system == BRIGHTSPACE:
            unmatched = [entry for entry in unmatched if entry.name != BRIGHTSPACE_INDEX_FILE]
        return parsers[system](matches), unmatched
    if layout in (None, NBGRADER):
        tree = NbgraderTree(entries, assignment)
        is_wrapper = sum(map(is_gradable, entries)) == 1
        if (is_forced and not is_wrapper) or tree.is_detected(directory_name, expects_download):
            return tree.parse_attempts()
    return [], entries


def is_download_path(path: str) -> bool:
    """Return whether one of the first two parts of a zip member's `path` follows an LMS layout."""
    patterns = *_NAME_PATTERNS.values(), _GRADESCOPE_DIRECTORY
    return any(pattern.fullmatch(part) for pattern in patterns for part in path.split("/")[:2])


def parse_submitter_name(metadata: SubmissionMetadata) -> str:
    """Return the student's or group's name as the download spells it, or "" if it has none."""
    if metadata.system not in (CANVAS, MOODLE, BRIGHTSPACE):
        return ""
    entry_name = f"{metadata.prefix}file".partition("/")[0]
    match = _NAME_PATTERNS[metadata.system].fullmatch(entry_name)
    return (match and match["name"]) or ""


def _match_names(system: str, entries: list[Entry]) -> _NameMatches:
    return {
        entry: match
        for entry in entries
        if (match := _NAME_PATTERNS[system].fullmatch(entry.name))
        and not (system == CANVAS and entry.is_dir())  # Canvas exports only files
    }


def _is_download(
    system: str, matches: _NameMatches, unmatched: list[Entry], expects_download: bool
) -> bool:
    """Return whether enough entries have `system`'s names for their directory to be a download."""
    gradable_matches = [match for entry, match in matches.items() if is_gradable(entry)]
    unmatched_gradable_count = sum(map(is_gradable, unmatched))
    is_majority = (len(gradable_matches), len(matches)) > (unmatched_gradable_count, len(unmatched))
    if system != CANVAS:
        return is_majority
    # Canvas's pattern also matches one student's files, such as `cs101_2026_1001_hw.ipynb`.
    student_count = len({match["name"] or match["anonymous_id"] for match in gradable_matches})
    if not expects_download:
        return len(gradable_matches) > unmatched_gradable_count and student_count > 1
    main_file_count = sum(not (match["file"] or "").endswith(".py") for match in gradable_matches)
    return is_majority and (student_count > 1 or main_file_count < 2)


def _parse_canvas(matches: _NameMatches, assignment: str) -> list[Attempt]:
    """Return one attempt for each student: the files with the same late flag as their latest."""

    def get_attachment_id(entry: Entry) -> int:
        """Canvas numbers attachments in upload order. An online entry has no number."""
        return int(matches[entry]["attachment_id"] or 0)

    def is_late(entry: Entry) -> bool:
        return bool(matches[entry]["late"] or matches[entry]["anonymous_late"])

    entries_by_student: dict[str, list[Entry]] = defaultdict(list)
    for entry in sorted(matches, key=get_attachment_id):
        match = matches[entry]
        student = (
            f"{match['name']}_{match['id']}" if match["id"] else f"anon_{match['anonymous_id']}"
        )
        entries_by_student[student].append(entry)
    attempts = []
    for student, entries in entries_by_student.items():
        latest = entries[-1]
        student_id, attachment_id = matches[latest]["id"], get_attachment_id(latest)
        metadata = SubmissionMetadata(
            CANVAS,
            ids=[student_id] if student_id else [],
            late=is_late(latest),
            prefix=f"{student}_{attachment_id}_" if attachment_id else "",
        )
        files = {
            matches[entry]["file"] or matches[entry]["online_entry"]: entry
            for entry in entries
            if is_late(entry) == is_late(latest)
        }
        files = _remove_version_suffixes(files, assignment)
        attempts.append(Attempt(student, metadata, files, order=attachment_id))
    return attempts


def _remove_version_suffixes(files: dict[str, Entry], assignment: str) -> dict[str, Entry]:
    """Restore the names of `files`, which are in upload order.

    Canvas renames a second `tools.py` to `tools-1.py`, but a student may also have chosen a name
    such as `part-1.ipynb`. Where that is ambiguous, the name with the suffix is kept.
    """
    names_by_base_name = defaultdict(list)
    for name in files:
        names_by_base_name[re.sub(r"(?<=.)-\d{1,2}(?=\.\w+$)", "", name)].append(name)
    restored_files: dict[str, Entry] = {}
    for base_name, names in names_by_base_name.items():
        path = PurePosixPath(base_name)
        is_module = path.suffix == ".py" and len(names) == 1
        are_versions = base_name in names or path.stem == assignment or is_module
        if not (are_versions and base_name.lower().endswith(SUBMISSION_SUFFIXES)):
            restored_files |= {name: files[name] for name in names}
        if are_versions or path.suffix.lower() not in (".ipynb", ".zip"):
            restored_files[base_name] = files[names[-1]]
    return restored_files


def _parse_blackboard(matches: _NameMatches) -> list[Attempt]:
    """Return the attempts in files whose prefix is `TITLE_USERNAME`.

    Both parts can contain underscores. The text file of an attempt states the user name; without
    one, the title is the part that all prefixes have in common.
    """
    titles_by_prefix = {}
    for entry, match in matches.items():
        name_line = not match["file"] and re.match(
            r"[^\r\n]*\((.+?)\) *[\r\n]", read_text(entry, 1000)
        )
        if name_line and match["prefix"].endswith(f"_{name_line[1]}"):
            titles_by_prefix[match["prefix"]] = match["prefix"].removesuffix(f"_{name_line[1]}")
    prefixes = [match["prefix"] for match in matches.values()]
    prefixes = [f"{titles_by_prefix[p]}_" if p in titles_by_prefix else p for p in prefixes]
    common_title = os.path.commonprefix(prefixes).rpartition("_")[0]  # noqa: RUF071
    attempts: dict[tuple[str, str], Attempt] = {}
    for entry, match in matches.items():
        title = titles_by_prefix.get(match["prefix"], common_title)
        username = match["prefix"].removeprefix(f"{title}_")
        timestamp = f"{match['date']} {match['time'].replace('-', ':')}"
        metadata = SubmissionMetadata(
            BLACKBOARD, [username], parse_timestamp(timestamp), title=title
        )
        attempt = Attempt(username, metadata, {}, order=int(re.sub(r"\D", "", timestamp)))
        attempt = attempts.setdefault((match["prefix"], timestamp), attempt)
        if match["file"]:
            attempt.files[match["file"]] = entry
    return list(attempts.values())


def _parse_moodle(matches: _NameMatches) -> list[Attempt]:
    attempts: dict[str, Attempt] = {}
    for entry, match in matches.items():
        student = match["student"]
        ids = [match["id"]] if match["id"] else []
        metadata = SubmissionMetadata(MOODLE, ids, prefix=f"{student}_assignsubmission_file_")
        attempt = attempts.setdefault(student, Attempt(student, metadata, {}))
        attempt.files[match["file"] or ("" if match["plugin"] == "file" else match["plugin"])] = (
            entry
        )
    return list(attempts.values())


def _parse_gradescope(
    metadata_file: Entry, entries: list[Entry]
) -> tuple[list[Attempt], list[Entry]]:
    """Return an attempt for each submitter, so each member of a group, and the other entries."""
    entries_by_name = {entry.name: entry for entry in entries}
    attempts = []
    try:
        records = yaml.load(read_text(metadata_file, _MAX_METADATA_BYTES), yaml.CBaseLoader)
        for name, record in records.items():
            time = parse_timestamp(record.get(":created_at", ""))
            entry = entries_by_name.get(name)
            files = {"" if entry.is_dir() else name: entry} if entry else {}
            for submitter in record.get(":submitters") or [{}]:
                ids = [
                    value for key in (":email", ":sid") if (value := submitter.get(key, "").strip())
                ]
                student = ids[0] if ids else f"{submitter.get(':name', '')} {name}".strip()
                metadata = SubmissionMetadata(GRADESCOPE, ids, time)
                attempts.append(Attempt(student, metadata, files, time.timestamp() if time else 0))
    except (yaml.YAMLError, AttributeError, TypeError):
        raise GraderError(
            f"{_GRADESCOPE_METADATA_FILE} is damaged, so the students cannot be identified. "
            "Export the submissions from Gradescope again."
        ) from None
    matched_names = {_GRADESCOPE_METADATA_FILE, *records}
    return attempts, [entry for entry in entries if entry.name not in matched_names]
