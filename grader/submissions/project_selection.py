"""Find the project among a student's files, and read the paths that can affect its grade."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..errors import UnreadableSubmission
from ..model.bundle import Manifest
from ..model.project import Project, compute_file_digest
from ..model.submission import Submission
from ..model.text import escape_surrogates
from .files import MAX_FILES, MAX_ZIP_NESTING
from .project_files import ARCHIVE_ERRORS, ArchiveReader, ListedFile, is_archive_name, list_files

MAX_FILE_BYTES, MAX_TOTAL_BYTES = 50 << 20, 200 << 20
MAX_OMITTED_PATHS = 1000  # that are remembered, to explain a missing file

_MAX_COPIES = 20  # of the project in one submission, that are compared
_MAX_LISTED_NAMES = 5
_GENERIC_NAMES = ("__init__.py", "__main__.py")  # these do not identify a project
_COPY_SUFFIX = re.compile(r"(?: ?\(\d+\)|[ _-]+(?:copy|\d+))$")  # as browsers and LMSs add


@dataclass
class _Copy:
    """One copy of the project in a submission."""

    location: str
    files: dict[str, ListedFile]  # by path in the project
    digests: dict[str, str]  # of the editable files that the handout has too
    is_edited: bool


def load_project_submission(paths: list[Path], manifest: Manifest) -> Submission:
    """Return the editable files, and the other Python files that differ from the handout's."""
    project = manifest.get_project()
    try:
        with ArchiveReader() as reader:
            files = [file for path in paths for file in list_files(path)]
            files = _open_archives(files, project, reader)
            copies = _find_copies(files, project)
            if not copies:
                raise UnreadableSubmission(
                    reader.errors[0]
                    if reader.errors
                    else f"It has none of the files to edit ({', '.join(project.editable)})."
                )
            copies[0] = _add_misplaced_files(copies[0], files, project)
            submission = _read_copy(copies[0], project)
            unused_names = _list_unused_answers(copies[0], files, project)
    except ARCHIVE_ERRORS as error:
        cause = getattr(error, "strerror", None) or error
        raise UnreadableSubmission(f"A file in it cannot be read ({cause}).") from None
    submission.file = escape_surrogates(copies[0].location)
    graded_digests = copies[0].digests.items()
    if others := [c for c in copies[1:] if c.is_edited and c.digests.items() - graded_digests]:
        note = (
            f"The submission has several versions of the project. `{submission.file or '.'}` was "
            f"graded, and not {_format_names(c.location or '.' for c in others)}."
        )
        submission.notes.append(note)
    elif unused_names:
        submission.notes.append(
            "These files were not graded, because of their names or directories: "
            f"{_format_names(unused_names)}."
        )
    if others or unused_names:
        submission.review_flags.append("Check that the right version was graded.")
    return submission


def list_anchor_paths(project: Project) -> list[str]:
    """Return the handout's paths by which the root of a student's project is recognized."""
    paths = list(filter(project.is_editable, project.handout_digests))
    distinctive = [path for path in paths if PurePosixPath(path).name not in _GENERIC_NAMES]
    return distinctive + [path for path in paths if "/" in path and path not in distinctive]


def _open_archives(
    files: list[ListedFile], project: Project, reader: ArchiveReader
) -> list[ListedFile]:
    """Return `files` and the members of archives, until a copy is both edited and complete."""
    unopened = files
    for nesting in range(MAX_ZIP_NESTING):
        if not (archives := [file for file in unopened if is_archive_name(file.path.name)]):
            break
        edited_copy = next((c for c in _list_rooted_copies(files, project) if c.is_edited), None)
        if edited_copy and not _list_missing_paths(edited_copy, project):
            break
        try:
            unopened = [m for file in archives for m in reader.list_members(file, nesting > 0)]
        except UnreadableSubmission:
            if edited_copy:  # the archive that exceeds a limit is probably a data set
                break
            raise
        files = files + unopened
    return files


def _find_copies(files: list[ListedFile], project: Project) -> list[_Copy]:
    """Return the copies, best first."""
    copies = _list_rooted_copies(files, project)
    if copies and copies[0].is_edited:
        return copies
    loose_copy = _match_loose_files(files, project)
    return [loose_copy] if loose_copy and (loose_copy.is_edited or not copies) else copies


def _list_rooted_copies(files: list[ListedFile], project: Project) -> list[_Copy]:
    """Prefer an edited copy, then the most complete one, then the shallowest."""
    anchors = set(list_anchor_paths(project))
    anchor_names = {PurePosixPath(path).name for path in anchors}
    roots = {
        PurePosixPath(*file.path.parts[:index])
        for file in files
        if file.path.name in anchor_names
        for index in range(len(file.path.parts))
        if "/".join(file.path.parts[index:]) in anchors
    }
    copies = []
    for root in sorted(roots, key=lambda root: (len(root.parts), root))[:_MAX_COPIES]:
        depth = len(root.parts)
        members = {
            "/".join(file.path.parts[depth:]): file
            for file in files
            if file.path.parts[:depth] == root.parts
        }
        copies.append(_create_copy("/".join(root.parts), members, project))
    return sorted(
        copies, key=lambda c: (not c.is_edited, -len(c.files.keys() & project.handout_digests))
    )


def _match_loose_files(files: list[ListedFile], project: Project) -> _Copy | None:
    """Place files that were submitted without their directories, by their unique names."""
    paths_by_name, files_by_name = defaultdict(list), defaultdict(list)
    for path in map(PurePosixPath, list_anchor_paths(project)):
        paths_by_name[path.name].append(path)
    for file in files:
        files_by_name[file.path.name].append(file)
    members: dict[str, ListedFile] = {}
    targets_by_directory = defaultdict(set)
    for name, paths in paths_by_name.items():
        if len(paths) == 1 and name in files_by_name and name not in _GENERIC_NAMES:
            file = min(files_by_name[name], key=lambda file: len(file.path.parts))
            members[str(paths[0])] = file
            targets_by_directory[file.path.parent].add(paths[0].parent)
    if not members:
        return None
    matched_files = set(members.values())
    for directory, targets in targets_by_directory.items():
        for file in files:
            if file not in matched_files and file.path.is_relative_to(directory):
                for target in targets:
                    members.setdefault(str(target / file.path.relative_to(directory)), file)
    members = {path: file for path, file in members.items() if project.is_editable(path)}
    return _create_copy("", members, project)


def _list_missing_paths(copy: _Copy, project: Project) -> list[PurePosixPath]:
    paths = [PurePosixPath(path) for path in list_anchor_paths(project) if path not in copy.files]
    return [path for path in paths if path.name not in _GENERIC_NAMES]


def _list_other_files(copy: _Copy, files: list[ListedFile], project: Project) -> list[ListedFile]:
    """Return the `files` that `copy` does not have at a path of the handout."""
    matched_files = {copy.files.get(path) for path in project.handout_digests}
    return [file for file in files if file not in matched_files]


def _add_misplaced_files(copy: _Copy, files: list[ListedFile], project: Project) -> _Copy:
    """Complete `copy` with files that lack their directories, such as `nn.py` for `lib/nn.py`."""
    if not (paths_by_name := {path.name: path for path in _list_missing_paths(copy, project)}):
        return copy

    def is_candidate(file: ListedFile) -> bool:
        if file.path.name not in paths_by_name:
            return file.path.name not in anchor_names
        directory = file.path.parent
        is_top_level = str(directory) in (".", copy.location) or is_archive_name(directory.name)
        return is_top_level or directory.name == paths_by_name[file.path.name].parent.name

    anchor_names = {PurePosixPath(path).name for path in list_anchor_paths(project)}
    anchor_names -= {*_GENERIC_NAMES}
    candidates = list(filter(is_candidate, _list_other_files(copy, files, project)))
    loose_copy = _match_loose_files(candidates, project)
    if not (loose_copy and loose_copy.is_edited):
        return copy
    return _create_copy(copy.location, loose_copy.files | copy.files, project)


def _list_unused_answers(copy: _Copy, files: list[ListedFile], project: Project) -> list[str]:
    """Return the edited files that are named like one which `copy` lacks or has unedited."""
    names = {
        _normalize_name(PurePosixPath(path))
        for path in list_anchor_paths(project)
        if copy.digests.get(path) in (None, project.handout_digests[path])
    }.difference(_GENERIC_NAMES)
    namesakes = [
        file
        for file in _list_other_files(copy, files, project)
        if file.size <= MAX_FILE_BYTES and _normalize_name(file.path) in names
    ]
    return [
        str(file.path)
        for file in namesakes[:_MAX_COPIES]
        if compute_file_digest(file.read()) not in project.handout_digests.values()
    ]


def _normalize_name(path: PurePosixPath) -> str:
    """`lib/NN (1).py` gives `nn.py`."""
    return _COPY_SUFFIX.sub("", path.stem.casefold()) + path.suffix.casefold()


def _create_copy(location: str, files: dict[str, ListedFile], project: Project) -> _Copy:
    digests = {
        path: compute_file_digest(file.read())
        for path, file in sorted(files.items(), key=lambda item: item[1].order)
        if path in project.handout_digests and project.is_editable(path)
        if file.size <= MAX_FILE_BYTES
    }
    is_edited = any(digest != project.handout_digests[path] for path, digest in digests.items())
    return _Copy(location, files, digests, is_edited)


def _read_copy(copy: _Copy, project: Project) -> Submission:
    """Over a limit, editable files come before others, code before data, and small before large."""

    def rank_path(path: str) -> tuple[bool, bool, int]:
        return not project.is_editable(path), not path.endswith(".py"), copy.files[path].size

    paths = [path for path in copy.files if path.endswith(".py") or project.is_editable(path)]
    submission, total_size = Submission([]), 0
    selected_paths: list[str] = []
    for path in sorted(paths, key=rank_path):
        size = copy.files[path].size
        is_full = total_size + size > MAX_TOTAL_BYTES or len(selected_paths) == MAX_FILES // 2
        if size <= MAX_FILE_BYTES and not is_full:
            selected_paths.append(path)
            total_size += size
        elif project.is_editable(path):
            submission.omitted_paths.append(path)
    for path in sorted(selected_paths, key=lambda path: copy.files[path].order):
        content = copy.files[path].read()
        is_changed = compute_file_digest(content) != project.handout_digests.get(path)
        if is_changed or project.is_editable(path):
            submission.files[path] = content
    if submission.omitted_paths:
        names = _format_names(submission.omitted_paths)
        submission.notes.append(f"These files exceed a size limit, and were left out: {names}.")
    other_paths = copy.files.keys() - {*paths, *project.handout_digests}
    by_depth = sorted(other_paths, key=lambda path: (path.count("/"), path))
    submission.omitted_paths += by_depth[:MAX_OMITTED_PATHS]
    if missing_paths := [path for path in list_anchor_paths(project) if path not in copy.files]:
        names = _format_names(missing_paths)
        submission.notes.append(f"These files are missing, so the handout's were used: {names}.")
    return submission


def _format_names(names: Iterable[str]) -> str:
    quoted = [f"`{escape_surrogates(name)}`" for name in names]
    if len(quoted) > _MAX_LISTED_NAMES:
        quoted[_MAX_LISTED_NAMES:] = [f"and {len(quoted) - _MAX_LISTED_NAMES} more"]
    return ", ".join(quoted)
