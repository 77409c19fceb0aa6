"""`grader export`: write the totals into a copy of a gradebook, and zip the feedback pages."""

import contextlib
import logging
import os
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import GraderError
from ..model.grades import Grade
from ..reports.file_names import make_page_name
from ..reports.formatting import format_points
from ..reports.rendering import render_feedback
from ..storage.database import (
    DATABASE_NAME,
    ResultsDatabase,
    open_database,
    report_write_errors,
    require_results_directory,
)
from .csv_editor import CsvDocument
from .filling import (
    AssignmentGrades,
    FilledColumn,
    SkippedStudent,
    SkipReason,
    fill_columns,
    format_cells,
)
from .gradebook_file import GradebookFile, parse_gradebook_file, read_file
from .groups import assign_groups
from .late_policy import parse_late_policy

logger = logging.getLogger(__name__)


@dataclass
class Exported:
    """The files that `export` wrote for one assignment, and its result for each student."""

    assignment: str
    gradebook: Path
    feedback: Path  # a zip of the feedback pages
    system: str  # the name of the LMS
    column: str  # the header of the assignment's column
    filled: dict[str, float]  # the exported points, by student
    late: dict[str, str]  # the lateness and its penalty, by student
    untouched: list[SkippedStudent]
    warnings: list[str]


def export(
    results: str | Path | Sequence[str | Path],
    gradebook: str | Path,
    output: str | Path,
    *,
    column: str | Mapping[str, str] | None = None,
    scale: bool | None = None,
    due: str | Mapping[str, str] | None = None,
    timezone: str | None = None,
    late_penalty: float = 0,
    daily_penalty: float = 0,
    extensions: Mapping[str, str] | None = None,
    matches: Mapping[str, str] | None = None,
    groups: str | Path | None = None,
    include_drafts: bool = False,
) -> Exported | list[Exported]:
    """Copy an LMS's `gradebook` to `output`, with the totals in the results directories.

    `results` is one directory, or a list of them, for which a list is returned. With several,
    `column` and `due` are mappings by assignment name, and a key of `extensions` has the form
    `ASSIGNMENT/STUDENT`. The feedback pages of each assignment go to a zip beside `output`.

    If a column's maximum differs from its assignment's, `scale` says whether to convert the points.
    `late_penalty` is deducted once, and `daily_penalty` for each started day after `due`; both are
    percentages of the possible points. `extensions` maps a student to another deadline, or to
    "waived". `timezone` applies to times that state no zone. `matches` maps a student to the
    identifier of their row. `groups` is the roster of a Canvas group set. Moodle's drafts are
    exported only with `include_drafts`.
    """
    paths = [results] if isinstance(results, (str, os.PathLike)) else results
    directories = [require_results_directory(path) for path in paths]
    output_path = Path(output)
    file = parse_gradebook_file(read_file(Path(gradebook)), str(gradebook))
    if groups is not None:
        assign_groups(file.gradebook, read_file(Path(groups)), str(groups))
    with contextlib.ExitStack() as stack:
        databases = _open_databases(directories, stack)
        column_names = _index_by_assignment("column", column, databases)
        deadlines = _index_by_assignment("due", due, databases)
        student_deadlines = _split_extensions(extensions or {}, databases)
        assignments = [
            AssignmentGrades(
                name=name,
                grades=[grade.without_details() for grade in database.list_grades()],
                policy=parse_late_policy(
                    deadlines.get(name),
                    late_penalty,
                    daily_penalty,
                    timezone,
                    student_deadlines[name],
                ),
                column=column_names.get(name),
                scale=scale,
                include_drafts=include_drafts,
                identifiers=matches or {},
            )
            for name, database in databases.items()
        ]
        _validate_matches(matches or {}, assignments)
        columns = fill_columns(file.gradebook, assignments)
        content = _encode_gradebook(file, columns, output_path)
        exports = [_summarize(filled, file, output_path, len(columns) > 1) for filled in columns]
        input_paths = [d / name for d in directories for name in (DATABASE_NAME, "grades.csv")]
        input_paths += [Path(path) for path in (gradebook, groups) if path]
        _validate_output_paths([output_path, *(e.feedback for e in exports)], input_paths)
        with report_write_errors(output_path.parent):
            output_path.parent.mkdir(parents=True, exist_ok=True)
            for filled, exported in zip(columns, exports, strict=True):
                grades = databases[filled.assignment].list_grades()
                _write_feedback_zip(exported.feedback, filled, grades)
                logger.info("Exporting %d totals to %r", len(filled.points), exported.column)
            output_path.write_bytes(content)
    return exports if paths is results else exports[0]


def _open_databases(
    directories: list[Path], stack: contextlib.ExitStack
) -> dict[str, ResultsDatabase]:
    """Return the database of each of `directories` by assignment name, in the same order."""
    if not directories:
        raise GraderError("`results` is empty. Give at least one results directory.")
    paths = list(dict.fromkeys(directory.resolve() for directory in directories))
    # Two exports cannot deadlock if both take the locks in sorted order.
    databases = {path: stack.enter_context(open_database(path)) for path in sorted(paths)}
    paths_by_name: dict[str, Path] = {}
    for path in paths:
        name = databases[path].assignment or ""
        if paths_by_name.setdefault(name, path) != path:
            raise GraderError(
                f"{paths_by_name[name]} and {path} both hold results of {name}. Grade both classes "
                "into one directory, or export one directory and then the other."
            )
    return {name: databases[path] for name, path in paths_by_name.items()}


def _index_by_assignment(
    option: str, value: str | Mapping[str, str] | None, names: Collection[str]
) -> Mapping[str, str]:
    """Return the `value` of `option` by assignment name. A string suits only one assignment."""
    if isinstance(value, str) and len(names) == 1:
        return dict.fromkeys(names, value)
    values = {value: ""} if isinstance(value, str) else value or {}
    if unknown := [name for name in values if name not in names or not values[name]]:
        raise GraderError(
            f"--{option} has {unknown[0]!r} in place of NAME=VALUE, where NAME is one of the "
            f"assignments {', '.join(names)}."
        )
    return values


def _split_extensions(
    extensions: Mapping[str, str], names: Collection[str]
) -> dict[str, dict[str, str]]:
    """Return `extensions` by assignment name and student."""
    if len(names) == 1:
        return {name: dict(extensions) for name in names}
    split: dict[str, dict[str, str]] = {name: {} for name in names}
    for key, deadline in extensions.items():
        name, _, student = key.partition("/")
        if name not in names:
            raise GraderError(
                f"The extension for {key!r} names no assignment. Write NAME/STUDENT, where NAME is "
                f"one of {', '.join(names)}."
            )
        split[name][student] = deadline
    return split


def _validate_matches(matches: Mapping[str, str], assignments: list[AssignmentGrades]) -> None:
    students = {grade.student for assignment in assignments for grade in assignment.grades}
    if unknown := [student for student in matches if student not in students]:
        raise GraderError(
            f"--match names {unknown[0]!r}, who has no result. Use a name from the `student` "
            "column of grades.csv."
        )


def _validate_output_paths(output_paths: list[Path], input_paths: list[Path]) -> None:
    for path in filter(Path.exists, output_paths):
        if path.is_dir() or any(map(path.samefile, filter(Path.exists, input_paths))):
            raise GraderError(f"{path} is a directory or an input. Choose another output path.")


def _encode_gradebook(file: GradebookFile, columns: list[FilledColumn], output_path: Path) -> bytes:
    """Return the content of `output_path`. Warnings about the file go to the last of `columns`."""
    gradebook, document, warnings = file.gradebook, file.document, columns[-1].warnings
    warnings += gradebook.warnings
    as_workbook = output_path.suffix.lower() == ".xlsx"
    if as_workbook and isinstance(document, CsvDocument):
        raise GraderError(f"The gradebook is not a workbook, so {output_path} cannot end in .xlsx.")
    if as_workbook:
        warnings.append(
            f"{gradebook.system} cannot import .xlsx. Give an output that ends in .csv."
        )
    decimal_separator = gradebook.detect_decimal_separator()
    if not decimal_separator and isinstance(document, CsvDocument) and document.separator == ";":
        decimal_separator = ","
        if any(points % 1 for filled in columns for points in filled.points.values()):
            warnings.append("The gradebook has semicolons, so decimal commas were written.")
    return file.encode(format_cells(gradebook, columns, decimal_separator or "."), as_workbook)


def _summarize(
    filled: FilledColumn, file: GradebookFile, output_path: Path, is_one_of_several: bool
) -> Exported:
    stem = f"{output_path.stem}-{filled.assignment}" if is_one_of_several else output_path.stem
    return Exported(
        assignment=filled.assignment,
        gradebook=output_path,
        feedback=output_path.parent / f"{stem}-feedback.zip",
        system=file.gradebook.system,
        column=filled.column.header,
        filled=filled.points,
        late=filled.late,
        untouched=filled.skipped,
        warnings=filled.warnings,
    )


def _write_feedback_zip(path: Path, filled: FilledColumn, grades: Iterable[Grade]) -> None:
    """Write a page for each student whose total was exported or whose submission is unreadable."""
    unreadable = {s.student for s in filled.skipped if s.reason == SkipReason.UNREADABLE}
    names_by_student = defaultdict(list)
    for match in filled.matches:
        if match.name in filled.points or match.name in unreadable:
            names_by_student[match.grade.student].append(match.name)
    used_stems: set[str] = set()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for grade in grades:
            if not (names := names_by_student.get(grade.student)):
                continue
            # A group shares one page, so it states a penalty only if all members have that one.
            if len({*map(filled.late.get, names)}) == 1 and names[0] in filled.late:
                grade.notes += [
                    f"This work was {filled.late[names[0]]}.",
                    f"The gradebook has {format_points(filled.points[names[0]])}.",
                ]
            if grade.metadata and grade.metadata.prefix:
                name = f"{grade.metadata.prefix}feedback.html"
            else:
                name = make_page_name(grade.student, used_stems)
            page = render_feedback(filled.assignment, grade)
            archive.writestr(name, page.encode(errors="replace"))
