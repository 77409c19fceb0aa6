"""Compute the cells of an assignment's gradebook column. Nothing here reads or writes a file."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from ..discovery.display_times import parse_display_time
from ..errors import GraderError
from ..model.grades import Grade, GradeStatus
from ..model.submission import BRIGHTSPACE, MOODLE
from ..reports.formatting import format_points
from .csv_editor import CellValues, Row
from .gradebook import Gradebook, GradeColumn
from .late_policy import WAIVED, LatePolicy, Penalty, SubmissionTime, UnknownLateness
from .matching import Match, Matching, match_grades

_EXCUSED_VALUES = {"ex", "excused", "exempt", "n/a"}
# Moodle 5.3 skips a grade of 0. It stores five decimals, so this value is imported as 0.
_MOODLE_ZERO = "0.000001"


class SkipReason(StrEnum):
    """Why a gradebook cell was not changed. docs/lms.md describes each value."""

    UNMATCHED = "unmatched"
    MISSING = "missing"
    UNREADABLE = "unreadable"
    PENDING = "pending"
    DRAFT = "draft"
    LOCKED = "locked"
    UNDECIDED = "undecided"
    TOO_HIGH = "too high"


@dataclass
class SkippedStudent:
    student: str
    reason: SkipReason
    detail: str


@dataclass
class AssignmentGrades:
    """The grades of one assignment, and the rules by which they enter a gradebook."""

    name: str
    grades: Sequence[Grade]
    policy: LatePolicy = field(default_factory=LatePolicy)
    column: str | None = None  # a header, title or id; by default, selected by `name`
    scale: bool | None = None  # whether to convert the points if the maxima differ
    include_drafts: bool = False
    identifiers: Mapping[str, str] = field(default_factory=dict)  # see `match_grades`


@dataclass
class FilledColumn:
    """The result for one assignment. The keys and `SkippedStudent.student` are `Match.name`s."""

    assignment: str
    column: GradeColumn
    matches: list[Match]
    points: dict[str, float] = field(default_factory=dict)
    late: dict[str, str] = field(default_factory=dict)  # the lateness and its penalty
    skipped: list[SkippedStudent] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def fill_columns(
    gradebook: Gradebook, assignments: Sequence[AssignmentGrades]
) -> list[FilledColumn]:
    """Return the points of each student in the column of each of `assignments`."""
    if gradebook.system == MOODLE and len(assignments) > 1:
        raise GraderError(
            "A Moodle worksheet belongs to one assignment, and Moodle's gradebook collects the "
            "imported grades. Export each results directory to its own worksheet."
        )
    filled_by_index: dict[int, FilledColumn] = {}
    for assignment in assignments:
        try:
            filled = _fill_column(gradebook, assignment)
        except GraderError as error:
            if len(assignments) == 1:
                raise
            raise GraderError(f"{assignment.name}: {error}") from None
        if (other := filled_by_index.setdefault(filled.column.index, filled)) is not filled:
            raise GraderError(
                f"{other.assignment} and {assignment.name} both select the column "
                f"{filled.column.header}. Give --column NAME=TITLE for one of them."
            )
    return list(filled_by_index.values())


def format_cells(
    gradebook: Gradebook, columns: list[FilledColumn], decimal_separator: str
) -> CellValues:
    """Return the cells that change, and add a warning to its column for each replaced grade."""
    values: dict[Row, dict[int, str]] = {}
    for filled in columns:
        has_moodle_zero = False
        for match in filled.matches:
            if (points := filled.points.get(match.name)) is None:
                continue
            row, new_text = match.student.row, format_points(points)
            old_text = row[filled.column.index]
            if old_text.replace(",", "").replace(".", "").isdigit():
                if old_text.replace(",", ".") in (new_text, f"{points:.2f}", f"{points:.5f}"):
                    continue
                filled.warnings.append(f"{match.name}: {new_text} replaces {old_text}.")
            if gradebook.system == MOODLE and points == 0:
                new_text, has_moodle_zero = _MOODLE_ZERO, True
            row_values = values.setdefault(row, {**gradebook.import_fixes.get(row, {})})
            row_values[filled.column.index] = new_text.replace(".", decimal_separator)
        if has_moodle_zero:
            filled.warnings.append(
                f"Moodle 5.3 skips a grade of 0 on import, so each 0 is written as {_MOODLE_ZERO}. "
                "Moodle stores that as 0."
            )
    return values


def _fill_column(gradebook: Gradebook, assignment: AssignmentGrades) -> FilledColumn:
    matching = match_grades(assignment.grades, gradebook, assignment.identifiers)
    if not matching.matches:
        example = "".join(f" {s}: {cause}." for s, cause in [*matching.unmatched.items()][:1])
        raise GraderError(
            f"No result matches a unique row of the gradebook.{example} Outside Brightspace, "
            "rows are matched by identifier, never by name. Give the gradebook of the course (for "
            "Moodle, the assignment) that the download came from, or use --match."
        )
    titles = {g.metadata.title for g in assignment.grades if g.metadata and g.metadata.title}
    column = gradebook.select_column(assignment.column, assignment.name, titles)
    filled = FilledColumn(assignment.name, column, matching.matches, warnings=matching.warnings)
    policy = assignment.policy
    times = {match: _get_submission_time(match) for match in matching.matches}
    policy.validate_times(list(times.values()))
    extensions = _resolve_extensions(policy.extensions, matching)
    if policy.due and not (policy.due.tzinfo or policy.timezone):
        filled.warnings.append(
            "Neither the times nor the deadline state a zone, so both were read in the same zone."
        )
    if (max_points := gradebook.parse_max_points(column)) is None:
        filled.warnings.append(
            f"{column.title} states no maximum, so it was not compared with the assignment's."
        )

    for match in matching.matches:
        if skipped := _check_exportable(match, column, assignment.include_drafts):
            filled.skipped.append(skipped)
            continue
        scale_factor = _compute_scale_factor(
            match.grade.possible, max_points, assignment.scale, column
        )
        try:
            if match in extensions and extensions[match] is None:
                penalty = Penalty()
            else:
                penalty = policy.compute_penalty(times[match], extensions.get(match))
        except UnknownLateness as error:
            detail = f"{error}; to give it no penalty, add --extension '{match.name}={WAIVED}'"
            filled.skipped.append(SkippedStudent(match.name, SkipReason.UNDECIDED, detail))
        else:
            _add_points(filled, match, penalty, scale_factor)
    if max_points is not None:
        _handle_excess_points(filled, gradebook.system, max_points)
    filled.skipped += [
        SkippedStudent(student, SkipReason.UNMATCHED, detail)
        for student, detail in matching.unmatched.items()
    ]
    filled.skipped += [
        SkippedStudent(student.label, SkipReason.MISSING, "no submission")
        for student in matching.missing
    ]
    return filled


def _get_submission_time(match: Match) -> SubmissionTime:
    metadata, student = match.grade.metadata, match.student
    if not metadata:
        return SubmissionTime(None)
    if metadata.system != MOODLE:
        return SubmissionTime(metadata.time, metadata.late, due_text=student.due_text)
    time = parse_display_time(student.time_text) if student.time_text else None
    return SubmissionTime(time, gradebook_text=student.time_text, due_text=student.due_text)


def _resolve_extensions(
    extensions: Mapping[str, datetime | None], matching: Matching
) -> dict[Match, datetime | None]:
    """Return `extensions` by match. A group's name gives its extension to each member."""
    matches_by_identifier: dict[str, list[Match]] = {
        identifier: [] for student in matching.missing for identifier in student.identifiers
    }
    for match in matching.matches:
        names = {match.name.casefold(), match.grade.student.casefold()}
        for identifier in names | match.student.identifiers:
            matches_by_identifier.setdefault(identifier, []).append(match)
    resolved: dict[Match, datetime | None] = {}
    for identifier, deadline in extensions.items():
        matches = matches_by_identifier.get(identifier.casefold())
        student_count = len({match.grade.student for match in matches or ()})
        if matches is None or student_count > 1:
            raise GraderError(
                f"The extension for {identifier!r} matches {student_count} of the students in this "
                "gradebook. Use a name from the `student` column of grades.csv."
            )
        for match in matches:
            if match in resolved:
                raise GraderError(f"{match.name} has two extensions. Keep one.")
            resolved[match] = deadline
    return resolved


def _check_exportable(
    match: Match, column: GradeColumn, include_drafts: bool
) -> SkippedStudent | None:
    """Return why the grade of `match` must not be written to its row, or None if it can be."""
    grade, name = match.grade, match.name
    if (cell := match.student.row[column.index]).casefold() in _EXCUSED_VALUES:
        return SkippedStudent(name, SkipReason.LOCKED, f"the gradebook says {cell}")
    if match.student.is_locked:
        detail = "the worksheet says that the grade cannot be changed"
        return SkippedStudent(name, SkipReason.LOCKED, detail)
    if match.student.is_draft and not include_drafts:
        detail = "it was not submitted for grading; to export its grade, add --include-drafts"
        return SkippedStudent(name, SkipReason.DRAFT, detail)
    if grade.status in (GradeStatus.UNREADABLE, GradeStatus.WRONG_ASSIGNMENT):
        return SkippedStudent(name, SkipReason.UNREADABLE, " ".join(grade.notes))
    if grade.pending or grade.status != GradeStatus.GRADED or grade.total is None:
        questions = ", ".join(score.question for score in grade.question_scores if score.pending)
        detail = f"{format_points(grade.pending)} points are pending ({questions or grade.status})"
        if grade.cause_notes:
            detail += "; see `grader settle`"
        return SkippedStudent(name, SkipReason.PENDING, detail)
    return None


def _compute_scale_factor(
    possible: float, max_points: float | None, scale: bool | None, column: GradeColumn
) -> float:
    """Return the factor from the assignment's `possible` points to the column's `max_points`."""
    if max_points is not None and math.isclose(max_points, possible, abs_tol=0.005):
        return 1
    if scale and max_points and possible:
        return max_points / possible
    if scale:
        raise GraderError(
            f"There is no maximum to scale to: {column.title} has "
            f"{column.max_points_text or 'none'}, and the assignment {format_points(possible)}. "
            "Give --no-scale to write the points unchanged."
        )
    if scale is None and max_points is not None:
        raise GraderError(
            f"{column.title} is out of {format_points(max_points)}, and the assignment out of "
            f"{format_points(possible)}. Give --scale to convert the points, or --no-scale to keep "
            "them."
        )
    return 1


def _add_points(filled: FilledColumn, match: Match, penalty: Penalty, scale_factor: float) -> None:
    total = match.grade.total or 0
    deduction = min(match.grade.possible * penalty.percent / 100, total)
    filled.points[match.name] = round((total - deduction) * scale_factor, 2)
    if penalty.description:
        effect = f"{format_points(deduction)} of {format_points(total)} points deducted"
        filled.late[match.name] = (
            f"{penalty.description}: {effect if penalty.percent else 'no penalty'}"
        )
    filled.warnings += [f"{match.name}: {note}" for note in match.grade.staff_notes]


def _handle_excess_points(filled: FilledColumn, system: str, max_points: float) -> None:
    """Report the points above `max_points`, which Moodle skips and Brightspace may reduce."""
    for name, points in [*filled.points.items()]:
        if points <= max_points:
            continue
        excess = f"{format_points(points)} is above the maximum of {format_points(max_points)}"
        if system == MOODLE:
            del filled.points[name]
            filled.late.pop(name, None)
            detail = f"{excess}, so Moodle would skip it; raise the maximum, or give --scale"
            filled.skipped.append(SkippedStudent(name, SkipReason.TOO_HIGH, detail))
        elif system == BRIGHTSPACE:
            filled.warnings.append(
                f"{name}: {excess}, and is capped unless the item has Can Exceed."
            )
