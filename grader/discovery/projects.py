"""Tell a student's repository from a class of them, and extract only what grading can use."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from ..errors import UnreadableSubmission
from ..model.project import Project
from ..submissions.project_files import (
    check_archive_size,
    check_entry_count,
    is_archive_name,
    is_safe_name,
    list_files,
)
from ..submissions.project_selection import MAX_OMITTED_PATHS, list_anchor_paths
from .archives import Entry, ZipEntry, list_children
from .names import is_generic_name, strip_extensions

_MAX_SEARCH_DEPTH = 6
_MAX_OTHER_BYTES = 1 << 20


class ProjectFinder:
    def __init__(self, project: Project, assignment: str) -> None:
        self._project, self._assignment = project, assignment
        self._anchors = [PurePosixPath(path).parts for path in list_anchor_paths(project)]
        self._anchor_names = {parts[-1] for parts in self._anchors}

    def is_root(self, children: Sequence[Entry]) -> bool:
        """Return whether a directory with these `children` is the root of a project."""
        return any(_has_path(children, parts) for parts in self._anchors)

    def is_class(self, children: Sequence[Entry], min_student_count: int) -> bool:
        """Return whether enough `children` hold a project, and are named after someone."""
        if self.is_root(children):
            return False
        names = {
            strip_extensions(child.name)
            for child in children
            if is_archive_name(child.name) or self._contains_project(child, _MAX_SEARCH_DEPTH)
        }
        names -= {part for parts in self._anchors for part in parts}
        student_count = sum(not is_generic_name(name, self._assignment) for name in names)
        return student_count >= min_student_count

    def plan_extraction(
        self, entries: Mapping[str, Entry]
    ) -> tuple[dict[PurePosixPath, Entry], int]:
        """Like `archives.plan_extraction`, but omit the files that cannot affect a grade."""
        candidates: list[tuple[PurePosixPath, Entry, int]] = []
        for name, entry in entries.items():
            if isinstance(entry, ZipEntry):
                candidates += [
                    (
                        PurePosixPath(name, *parts),
                        ZipEntry(name, entry.archive, [([], m)]),
                        m.file_size,
                    )
                    for parts, m in entry.members
                ]
            elif entry.is_dir():
                candidates += [(name / f.path, entry / f.path, f.size) for f in list_files(entry)]
            else:
                candidates += [(PurePosixPath(name), entry, f.size) for f in list_files(entry)]
        check_entry_count(len(candidates))
        needed = [candidate for candidate in candidates if self._may_be_needed(candidate[0])]
        # The names of other files can explain why a test misses one.
        others = [c for c in candidates if c[2] <= _MAX_OTHER_BYTES and is_safe_name(c[0])]
        others = sorted(others, key=lambda c: len(c[0].parts))[:MAX_OMITTED_PATHS]
        needed += [candidate for candidate in others if not self._may_be_needed(candidate[0])]
        if unsafe_paths := [path for path, _, _ in needed if not is_safe_name(path)]:
            raise UnreadableSubmission(f"The path {str(unsafe_paths[0])[:200]!r} is unsafe.")
        check_archive_size(total_size := sum(size for _, _, size in needed))
        return {path: entry for path, entry, _ in needed}, total_size

    def _contains_project(self, entry: Entry, depth: int) -> bool:
        children = list_children(entry) if depth else []
        return any(
            child.name in self._anchor_names or is_archive_name(child.name) for child in children
        ) or any(self._contains_project(child, depth - 1) for child in children)

    def _may_be_needed(self, path: PurePosixPath) -> bool:
        if path.suffix == ".py" or path.name in self._anchor_names or is_archive_name(path.name):
            return True
        suffixes = ("/".join(path.parts[index:]) for index in range(len(path.parts)))
        return any(map(self._project.is_editable, suffixes))


def _has_path(children: Sequence[Entry], parts: Sequence[str]) -> bool:
    return any(
        len(parts) == 1 or _has_path(list_children(child), parts[1:])
        for child in children
        if child.name == parts[0]
    )
