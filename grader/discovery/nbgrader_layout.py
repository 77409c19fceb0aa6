"""Parse nbgrader's tree of submissions, `submitted/STUDENT/ASSIGNMENT/`."""

import os
import re
from collections import Counter
from pathlib import Path

from ..errors import GraderError
from ..model.submission import NBGRADER, SubmissionMetadata
from .archives import Entry, list_children, read_text
from .attempt import Attempt
from .names import is_gradable
from .timestamps import parse_timestamp

_TIMESTAMP_FILE = "timestamp.txt"


class NbgraderTree:
    """The `entries` of one directory, read as students with a directory for each assignment."""

    def __init__(self, entries: list[Entry], assignment: str) -> None:
        self._assignment = assignment
        self._directories_by_student = {entry: _list_assignments(entry) for entry in entries}
        self._files_by_directory = {
            directory: {file.name: file for file in list_children(directory)}
            for directories in self._directories_by_student.values()
            for directory in directories
        }
        self._name_counts = Counter(d.name.lower() for d in self._files_by_directory)

    def is_detected(self, directory_name: str, expects_download: bool) -> bool:
        """Return whether most students have timestamp files, or the tree has its usual names."""
        is_named = directory_name.lower().startswith("submitted") and any(
            directory.name.lower() == self._assignment.lower()
            for directory in self._files_by_directory
        )
        student_count = sum(
            any(is_named or self._has_timestamp(directory) for directory in directories)
            for directories in self._directories_by_student.values()
        )
        entries = [e for e in self._directories_by_student if is_gradable(e) and not _is_empty(e)]
        return 2 * student_count > len(entries) and (student_count > 1 or expects_download)

    def parse_attempts(self) -> tuple[list[Attempt], list[Entry]]:
        """Return the attempts, and the entries outside the layout.

        A student who did not submit the assignment is in neither list.
        """
        if not self._files_by_directory:
            return [], list(self._directories_by_student)
        name = self._select_assignment_name()
        notebook_names = {f"{self._assignment}.ipynb"} | {
            file_name
            for directory, files in self._files_by_directory.items()
            for file_name in files
            if directory.name.lower() == name and file_name.endswith(".ipynb")
        }
        attempts, unmatched = [], []
        for student, directories in self._directories_by_student.items():
            candidates = [d for d in directories if d.name.lower() == name] or [
                d for d in directories if self._is_misnamed(d, name, notebook_names)
            ]
            if candidates and self._files_by_directory[candidates[0]]:
                attempts.append(self._make_attempt(student.name, candidates[0]))
            elif not directories and not _is_empty(student):
                unmatched.append(student)
        return attempts, unmatched

    def _has_timestamp(self, directory: Entry) -> bool:
        return _TIMESTAMP_FILE in self._files_by_directory[directory]

    def _select_assignment_name(self) -> str:
        """Return the lowercase name of the students' directories for the assignment.

        The rules, in order: it is the assignment's name; it has its notebook; it is the only one.
        """
        notebook_name = f"{self._assignment}.ipynb"
        candidates = (
            {self._assignment.lower()} & {*self._name_counts}
            or {d.name.lower() for d, f in self._files_by_directory.items() if notebook_name in f}
            or {*self._name_counts}
        )
        if len(candidates) > 1:
            raise GraderError(
                f"The students have the directories {', '.join(sorted(candidates)[:8])}, and the "
                f"bundle is named {self._assignment}. Build it from a source with the name of the "
                "right directory."
            )
        return candidates.pop()

    def _is_misnamed(self, directory: Entry, name: str, notebook_names: set[str]) -> bool:
        """Return whether `directory` is the assignment `name`, copied in under another name."""
        own_name = directory.name.lower()
        is_other_assignment = (
            self._has_timestamp(directory)
            or self._name_counts[own_name] > 1
            or re.sub(r"[\W\d_]", "", own_name) == re.sub(r"[\W\d_]", "", name)  # `ps0` and `ps1`
        )
        has_notebook = not notebook_names.isdisjoint(self._files_by_directory[directory])
        return has_notebook and not is_other_assignment

    def _make_attempt(self, student: str, directory: Entry) -> Attempt:
        timestamp_file = self._files_by_directory[directory].get(_TIMESTAMP_FILE)
        time = parse_timestamp(read_text(timestamp_file, 200)) if timestamp_file else None
        metadata = SubmissionMetadata(NBGRADER, [student], time)
        return Attempt(student, metadata, {"": directory}, time.timestamp() if time else 0)


def _list_assignments(student_directory: Entry) -> list[Entry]:
    """Return the subdirectories, or none if `student_directory` has a gradable file."""
    children = [child for child in list_children(student_directory) if is_gradable(child)]
    return children if all(child.is_dir() for child in children) else []


def _is_empty(entry: Entry) -> bool:
    """Return whether `entry` is an empty directory. A link or an unreadable directory is not."""
    is_accessible = isinstance(entry, Path) and not entry.is_symlink() and os.access(entry, os.R_OK)
    return is_accessible and entry.is_dir() and not list_children(entry)
