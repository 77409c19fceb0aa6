"""Find the LMS downloads among the input paths, and extract each student's latest attempt."""

import contextlib
import logging
import re
import shutil
import tempfile
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..errors import GraderError, UnreadableSubmission
from ..model.bundle import Artifact
from ..model.project import Project
from ..model.submission import CLASS_LAYOUT, LAYOUTS, SINGLE_LAYOUT, SubmissionSource
from ..model.text import escape_surrogates
from ..submissions.files import ZIP_ERRORS, get_size_limit
from .archives import (
    Entry,
    create_extraction_directory,
    extract_files,
    list_archive,
    list_children,
    plan_extraction,
)
from .attempt import Attempt
from .directories import find_students
from .lms_layouts import is_download_path, parse_download
from .names import (
    expand_batches,
    get_student_name,
    is_batch,
    is_gradable,
    is_handout_name,
    strip_extensions,
)
from .projects import ProjectFinder

logger = logging.getLogger(__name__)

MAX_DOWNLOAD_BYTES = 50 << 30

_MAX_WRAPPER_DEPTH = 5
_CLASS_NAME = re.compile(r"(class|cohort|section|students|submissions)[\W_]*\w{0,3}", re.IGNORECASE)
_ZIP_HEADER_SIZE, _ZIP_NAME_LENGTH_FIELD = 30, slice(26, 28)  # of a local file header


@contextlib.contextmanager
def open_class(
    paths: Sequence[Path],
    assignment: str,
    exclude: Sequence[Path],
    layout: str | None = None,
    artifacts: Sequence[Artifact] = (),
    project: Project | None = None,
) -> Iterator[list[SubmissionSource]]:
    """Yield one source for each student in `paths`, ordered by student.

    Paths in `exclude` are not submissions. `layout` is one of `LAYOUTS` in any letter case, or None
    to detect the layout of each path. Extracted files are removed when the context exits.
    """
    layout = None if layout is None else _parse_layout(layout)
    input_paths = list(dict.fromkeys(path.absolute() for path in paths))
    for path in input_paths:
        if not path.exists():
            raise GraderError(f"There is no submission or directory at {path}.")
    with contextlib.ExitStack() as stack:
        finder = ProjectFinder(project, assignment) if project else None
        search = _DownloadSearch(
            assignment, layout, {path.resolve() for path in exclude}, stack, artifacts, finder
        )
        entries: list[Entry] = [path.resolve() if path.is_dir() else path for path in input_paths]
        attempts, unmatched = search.search_inputs(entries)
        matched = set(entries) - set(unmatched)
        other_paths = [path for path in input_paths if not matched & {path, path.resolve()}]
        directory_layout = layout if layout in (CLASS_LAYOUT, SINGLE_LAYOUT) else None
        sources = find_students(
            other_paths, assignment, exclude, directory_layout, artifacts, finder
        )
        used_names = {source.student for source in sources}
        _qualify_duplicate_names(attempts, used_names)
        for source in _extract_attempts(
            _select_latest_attempts(attempts), stack, get_size_limit(artifacts), finder
        ):
            while source.student in used_names:
                source.student += f" ({source.metadata.system if source.metadata else 'other'})"
            used_names.add(source.student)
            sources.append(source)
        if not sources:
            raise GraderError(f"There are no submissions in {', '.join(map(str, input_paths))}.")
        logger.info("Found the submissions of %d students", len(sources))
        for source in sources:
            logger.debug("Student %r submitted %r", source.student, source.file)
        yield sorted(sources, key=lambda source: source.student)


def _parse_layout(name: str) -> str:
    layouts_by_name = {layout.lower(): layout for layout in LAYOUTS}
    if name.lower() not in layouts_by_name:
        raise GraderError(f"`layout` must be one of {', '.join(layouts_by_name)}, not {name!r}.")
    return layouts_by_name[name.lower()]


@dataclass
class _DownloadSearch:
    assignment: str
    layout: str | None
    excluded_paths: set[Path]
    stack: contextlib.ExitStack  # keeps open the zips that contain attempts
    artifacts: Sequence[Artifact]
    finder: ProjectFinder | None  # if the assignment is a project

    def search_inputs(self, entries: list[Entry]) -> tuple[list[Attempt], list[Entry]]:
        """Return the attempts in the input paths `entries`, and the entries that contain none."""
        if self.layout == SINGLE_LAYOUT:
            return [], entries
        if self.layout == CLASS_LAYOUT:
            attempts_by_entry = {entry: self._read_class_zip(entry) for entry in entries}
            attempts = [attempt for found in attempts_by_entry.values() for attempt in found]
            return attempts, [entry for entry in entries if not attempts_by_entry[entry]]
        attempts, unmatched = self._find_attempts(entries, "", is_sole_input=True, depth=0)
        if self.layout and not any(attempt.metadata for attempt in attempts):
            raise GraderError(
                f"Nothing in {', '.join(entry.name for entry in entries[:5])} has the layout of a "
                f"{self.layout} download. Give the unmodified download, or another --layout."
            )
        return attempts, unmatched

    def _read_class_zip(self, entry: Entry) -> list[Attempt]:
        if entry.is_dir():
            return []
        children = self._open_entry(entry, self.stack, is_sole_input=True)
        if len(children) == 1 and children[0].is_dir():  # the directory that was zipped
            children = list_children(children[0])
        return _group_by_student(children, self.assignment, self.artifacts)

    def _find_attempts(
        self, entries: list[Entry], directory_name: str, is_sole_input: bool, depth: int
    ) -> tuple[list[Attempt], list[Entry]]:
        """Return the attempts in or under `entries`, and the entries that contain none.

        `entries` are the input paths at `depth` 0, and otherwise the children of one directory or
        zip. `is_sole_input` is whether that directory contains all the gradable input.

        The search descends into the input paths, the children of a sole input, and wrappers: the
        only gradable entry of a directory. It never descends into a student's attempt.
        """
        has_download_name = directory_name.lower().startswith(("submissions", "submitted"))
        is_named_input = depth == 1 and self.layout is not None
        expects_download = depth > 0 and (is_sole_input or has_download_name or is_named_input)
        attempts, unmatched = parse_download(
            entries, directory_name, self.assignment, expects_download, self.layout
        )
        if attempts and attempts[0].metadata:
            system = attempts[0].metadata.system
            logger.info("Found %d %s attempts in %r", len(attempts), system, directory_name)
        is_wrapper = not attempts and sum(map(is_gradable, unmatched)) == 1
        should_descend = (
            depth == 0
            or (depth == 1 and is_sole_input)
            or (is_wrapper and depth < _MAX_WRAPPER_DEPTH)
        )
        if not should_descend:
            return attempts, unmatched
        remaining = []
        for entry in unmatched:
            if nested_attempts := self._search_entry(entry, is_sole_input and is_wrapper, depth):
                attempts += nested_attempts
            else:
                remaining.append(entry)
        return attempts, remaining

    def _search_entry(self, entry: Entry, is_sole_input: bool, depth: int) -> list[Attempt]:
        """Return the attempts in `entry` if it contains a download or a class, and else none."""
        with contextlib.ExitStack() as entry_stack:
            children = self._open_entry(entry, entry_stack, is_sole_input)
            if self.finder and self.finder.is_root(children):
                return []
            attempts, unmatched = self._find_attempts(
                children, entry.name, is_sole_input, depth + 1
            )
            # Deeper entries can be inside one student's directory.
            may_be_batch = depth == 0 or is_sole_input or (depth == 1 and not entry.is_dir())
            if attempts:
                attempts += _group_by_student(unmatched, self.assignment, self.artifacts)
            elif depth == 0 and entry.is_dir():
                return []  # `find_students` reads the input directories
            elif self._is_class(entry, children, is_sole_input):
                attempts = _group_by_student(children, self.assignment, self.artifacts)
            elif may_be_batch and is_batch(entry.name, children, self.assignment):
                attempts = _group_by_student(
                    children, self.assignment, self.artifacts, strip_extensions(entry.name)
                )
            if attempts:
                self.stack.push(entry_stack.pop_all())
            return attempts

    def _is_class(self, entry: Entry, children: list[Entry], is_sole_input: bool) -> bool:
        if not self.finder:
            return _is_class(entry, children, is_sole_input, self.assignment)
        has_class_name = bool(_CLASS_NAME.fullmatch(PurePosixPath(entry.name).stem))
        return (is_sole_input or has_class_name) and self.finder.is_class(children, 2)

    def _open_entry(
        self, entry: Entry, stack: contextlib.ExitStack, is_sole_input: bool
    ) -> list[Entry]:
        """Return the children of a directory, or of a zip on disk, which `stack` will close."""
        if not (isinstance(entry, Path) and entry.suffix.lower() == ".zip" and entry.is_file()):
            return [child for child in list_children(entry) if child not in self.excluded_paths]
        if entry.is_symlink() and not is_sole_input:
            return []
        try:
            return [*list_archive(stack.enter_context(zipfile.ZipFile(entry)))]
        except ZIP_ERRORS as error:
            if is_sole_input and is_download_path(_read_first_member_name(entry)):
                raise GraderError(
                    f"The download {entry} is damaged or truncated ({error}). Download it again."
                ) from None
            return []


def _is_class(entry: Entry, children: list[Entry], is_sole_input: bool, assignment: str) -> bool:
    """Return whether `entry` contains several students' submissions, by its name or their count."""
    stems = [
        strip_extensions(child.name)
        for child in children
        if child.name.lower().endswith((".ipynb", ".zip")) or _has_notebook(child)
    ]
    names = [s for s in stems if not (is_handout_name(s, assignment) or s.startswith("Untitled"))]
    is_large_zip = is_sole_input and not entry.is_dir() and len(names) > 3
    has_class_name = bool(_CLASS_NAME.fullmatch(PurePosixPath(entry.name).stem))
    return is_large_zip or (len(stems) > 1 and has_class_name)


def _has_notebook(entry: Entry) -> bool:
    return any(child.name.lower().endswith(".ipynb") for child in list_children(entry))


def _read_first_member_name(zip_path: Path) -> str:
    """Return the name in the first local header of a zip, which even a truncated zip has."""
    with zip_path.open("rb") as stream:
        header = stream.read(_ZIP_HEADER_SIZE)
        name_length = int.from_bytes(header[_ZIP_NAME_LENGTH_FIELD], "little")
        return stream.read(name_length).decode(errors="replace")


def _group_by_student(
    entries: list[Entry], assignment: str, artifacts: Sequence[Artifact], batch: str = ""
) -> list[Attempt]:
    """Return attempts for a class's `entries` that follow no LMS layout, such as emailed files."""
    attempts: dict[tuple[str, str], Attempt] = {}
    for nested_batch, entry in expand_batches(entries, assignment):
        if (student := get_student_name(entry, artifacts)) is not None:
            attempt = Attempt(student, None, {}, batch=nested_batch or batch)
            attempt = attempts.setdefault((nested_batch, student), attempt)
            attempt.files["" if entry.is_dir() else entry.name] = entry
    return list(attempts.values())


def _qualify_duplicate_names(attempts: list[Attempt], used_names: set[str]) -> None:
    """Rename `lee` of the batch `late` to `late/lee` if another submission is called `lee`."""
    name_counts = Counter([*used_names, *(attempt.student for attempt in attempts)])
    for attempt in attempts:
        if attempt.batch and name_counts[attempt.student] > 1:
            attempt.student = f"{attempt.batch}/{attempt.student}"


def _select_latest_attempts(attempts: list[Attempt]) -> list[Attempt]:
    """Return each student's latest LMS attempt, followed by every attempt without metadata."""
    attempts_by_student = defaultdict(list)
    for attempt in attempts:
        if attempt.metadata:
            attempts_by_student[attempt.metadata.system, attempt.student].append(attempt)
    latest_attempts = []
    for (system, student), student_attempts in attempts_by_student.items():
        *earlier_attempts, latest = sorted(student_attempts, key=lambda attempt: attempt.order)
        if any(
            not earlier.order
            or (earlier.order == latest.order and earlier.metadata != latest.metadata)
            for earlier in earlier_attempts
        ):
            raise GraderError(
                f"{escape_surrogates(student)} is in two downloads, and {system} does not say "
                "which is the later. Grade one at a time, the earlier first, with the same results "
                "directory."
            )
        if earlier_attempts:
            logger.debug("Using the latest of %d attempts of %r", len(student_attempts), student)
        latest_attempts.append(latest)
    return [*latest_attempts, *(attempt for attempt in attempts if not attempt.metadata)]


def _extract_attempts(
    attempts: list[Attempt],
    stack: contextlib.ExitStack,
    size_limit: int,
    finder: ProjectFinder | None,
) -> list[SubmissionSource]:
    """Return a source for each of `attempts`. The extracted files exist until `stack` closes."""
    sources, extractions, total_size = [], [], 0
    for attempt in attempts:
        source = SubmissionSource(escape_surrogates(attempt.student), [], attempt.metadata)
        source.layout = attempt.metadata.system if attempt.metadata else CLASS_LAYOUT
        sources.append(source)
        if len(attempt.files) == 1 and isinstance(directory := attempt.files.get(""), Path):
            source.paths.append(directory)  # it is on disk, with the original file names
            continue
        source.original_name = ", ".join(
            name or entry.name for name, entry in attempt.files.items()
        )
        try:
            if finder:
                files, size = finder.plan_extraction(attempt.files)
            else:
                files, size = plan_extraction(attempt.files, size_limit)
        except (UnreadableSubmission, OSError) as error:
            source.extraction_error = escape_surrogates(error)
        else:
            extractions.append((source, files))
            total_size += size
    if not extractions:
        return sources
    _check_download_size(total_size)
    root = stack.enter_context(create_extraction_directory())
    logger.info("Extracting %d submissions, %d bytes, to %s", len(extractions), total_size, root)
    for index, (source, files) in enumerate(extractions):
        try:
            extract_files(files, root / str(index))
            source.paths.append(root / str(index))
        except UnreadableSubmission as error:
            source.extraction_error = escape_surrogates(error)
    return sources


def _check_download_size(total_size: int) -> None:
    if total_size > MAX_DOWNLOAD_BYTES:
        raise GraderError(
            f"The download extracts to more than {MAX_DOWNLOAD_BYTES >> 30} GB. "
            "Download and grade a part of the class at a time."
        )
    if total_size > shutil.disk_usage(tempfile.gettempdir()).free:
        raise GraderError(
            f"The download extracts to {total_size >> 20:,} MB, which exceeds the free space in "
            f"{tempfile.gettempdir()}. Set TMPDIR to a directory with more free space."
        )
