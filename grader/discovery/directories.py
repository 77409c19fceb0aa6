"""Identify students from the names of files and directories that are not an LMS download."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..model.bundle import Artifact
from ..model.submission import CLASS_LAYOUT, SINGLE_LAYOUT, SubmissionSource
from ..model.text import escape_surrogates
from ..submissions.files import is_ignored_name
from .names import (
    SUBMISSION_SUFFIXES,
    expand_batches,
    get_student_name,
    is_batch,
    is_generic_name,
    is_handout_name,
    strip_extensions,
)
from .projects import ProjectFinder


def find_students(
    paths: Iterable[Path],
    assignment: str,
    exclude: Iterable[Path],
    layout: str | None,
    artifacts: Sequence[Artifact] = (),
    finder: ProjectFinder | None = None,
) -> list[SubmissionSource]:
    """Return one source for each student in `paths`, ordered by student.

    `layout` applies to each directory in `paths`, and is detected if it is None. Files that may
    belong to different students get separate sources, because merging them could lose a submission.
    """
    input_paths = list(dict.fromkeys(path.absolute() for path in paths))
    excluded_paths = {path.resolve() for path in exclude}
    children_by_directory = {
        path: [
            child
            for child in sorted(path.iterdir())
            if not is_ignored_name(child.name) and child.resolve() not in excluded_paths
        ]
        for path in input_paths
        if path.is_dir()
    }
    if layout is None and finder:
        classes = {
            directory
            for directory, children in children_by_directory.items()
            if finder.is_class(children, 1 if len(input_paths) == 1 else 2)
            or (is_batch(directory.name, [*children], assignment) and finder.is_class(children, 1))
        }
    elif layout is None:
        classes = _find_class_directories(children_by_directory, assignment, len(input_paths))
        names = {artifact.name for artifact in artifacts}
        classes -= {d for d in classes if _holds_own_artifacts(children_by_directory[d], names)}
    else:
        classes = {*children_by_directory} if layout == CLASS_LAYOUT else set()

    # The key is the parent directory and the student's name.
    paths_by_student: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    class_members = set()
    for path in input_paths:
        if path in classes:
            for _, entry in expand_batches([*children_by_directory[path]], assignment):
                assert isinstance(entry, Path)
                if (
                    name := get_student_name(entry, artifacts)
                ) and entry.resolve() not in excluded_paths:
                    paths_by_student[entry.parent, name].append(entry)
                    class_members.add((entry.parent, name))
        elif path.is_dir():
            paths_by_student[path.parent, path.resolve().name].append(path.resolve())
        elif is_handout_name(path.stem, assignment) or path.name in (a.name for a in artifacts):
            paths_by_student[path.parent.parent, path.parent.name].append(path.resolve())
        else:
            name = get_student_name(path, artifacts) or strip_extensions(path.name)
            paths_by_student[path.parent, name].append(path.resolve())

    sources: dict[str, SubmissionSource] = {}
    name_counts = Counter(name for _, name in paths_by_student)
    for (directory, name), student_paths in paths_by_student.items():
        student = name if name_counts[name] == 1 else f"{directory.name}/{name}"
        student = escape_surrogates(f"{directory}/{name}" if student in sources else student)
        sources[student] = SubmissionSource(
            student,
            list(dict.fromkeys(student_paths)),
            layout=CLASS_LAYOUT if (directory, name) in class_members else SINGLE_LAYOUT,
        )
    return sorted(sources.values(), key=lambda source: source.student)


def _holds_own_artifacts(children: list[Path], names: set[str]) -> bool:
    """Return whether a directory has one student's artifacts, and no sign of other students."""
    has_artifact = any(child.name in names for child in children)
    main_files = [child for child in children if child.suffix.lower() in (".ipynb", ".zip")]
    others = [
        c for c in children if c.name not in names and c not in main_files and c.suffix != ".py"
    ]
    return has_artifact and len(main_files) <= 1 and not others


def _find_class_directories(
    children_by_directory: dict[Path, list[Path]], assignment: str, input_count: int
) -> set[Path]:
    """Return the input directories whose children are students."""
    classes = {
        directory
        for directory, children in children_by_directory.items()
        if is_batch(directory.resolve().name, [*children], assignment)
        or not _is_single_submission(children, assignment, has_other_inputs=input_count > 1)
    }

    def names_students(directory: Path) -> bool:
        notebooks = [p for p in children_by_directory[directory] if p.suffix.lower() == ".ipynb"]
        return bool(notebooks) and not any(is_generic_name(p.stem, assignment) for p in notebooks)

    if 2 * sum(map(names_students, classes)) < len(children_by_directory):
        return classes
    # Most inputs have a file for each student, so another with one such file is a class of one.
    return classes | {*filter(names_students, children_by_directory)}


def _is_single_submission(children: list[Path], assignment: str, has_other_inputs: bool) -> bool:
    """Return whether a directory with these `children` belongs to one student, not to a class."""
    files = [p for p in children if p.suffix.lower() in SUBMISSION_SUFFIXES and p.is_file()]
    main_files = [file for file in files if file.suffix.lower() == ".ipynb"] or files
    has_nested_notebook = any(child.is_dir() and any(child.glob("*.ipynb")) for child in children)
    if has_nested_notebook or not main_files:
        return False
    has_handout_names = all(is_handout_name(file.stem, assignment) for file in main_files)
    indicators = [has_handout_names, has_other_inputs, len(main_files) == 1]
    if indicators.count(True) < 2:
        return False
    if len(main_files) == len(files):
        return True
    # Every other file must have the stem of a main file, or be imported by one.
    content = b"".join(file.read_bytes() for file in main_files)
    main_stems = {file.stem for file in main_files}
    return all(
        file.stem in main_stems
        or re.search(rb"(import|from) %b\b" % re.escape(file.stem).encode(), content)
        for file in files
    )
