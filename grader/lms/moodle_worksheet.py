"""Parse the grading worksheet of a Moodle assignment.

Moodle translates the headers, and the translations change between releases. The order of the
columns does not, so a column without its English header is found by position and content:

    id, [name, identity fields], status, [opens, due, cut-off], [group], [markers], grade, maximum,
    [workflow state], can be changed, submitted at, [online text], graded at, [feedback]
"""

import re
from dataclasses import dataclass

from ..discovery.display_times import contains_time, parse_display_time
from ..errors import GraderError
from ..model.submission import MOODLE
from .csv_editor import Row
from .gradebook import Gradebook, GradebookStudent, GradeColumn, normalize_text
from .table import Table

_IDENTIFIER = re.compile(r"(?P<label>\D*?) *(?P<id>\d+)")
_NUMBER = re.compile(r"\d[\d\s.,']*")
_STATUS_HEADER = re.compile(
    r"sta(tu[sty]\w*|to|n|v)|esta(do|t)|egoera|durum|būsena|tila|állapot|статус|состояние"
    r"|κατάσταση|الحالة|حالت|מצב|状态|狀態|ステータス|状態|상태"
)
# Every known translation of `Draft (not submitted)` has the parentheses, and no other status does.
_DRAFT_STATUS = re.compile(r"draft\b.*|.*[(（].+[)）]\.?", re.IGNORECASE)
_WORDS_FOR_NO = {
    *("no", "non", "nein", "nee", "nej", "nei", "ne", "nie", "não", "nu", "nem", "ei", "ez"),
    *("hayır", "нет", "ні", "όχι", "لا", "לא", "نہیں", "否", "いいえ", "아니오"),
}
_STALE_ROW_WARNING = (
    "Moodle skips a row whose grade or feedback changed after this worksheet was downloaded. "
    "Import it before the feedback zip, and download a new worksheet for a regrade."
)


@dataclass
class _Indices:
    """The index of each column, or None if the worksheet has no such column."""

    id: int
    grade: int
    name: int | None
    external_ids: list[int]
    status: int | None
    due: int | None
    group: int | None
    max_points: int | None
    can_change: int | None
    submitted_at: int | None
    graded_at: int | None


def parse_moodle(table: Table) -> Gradebook | None:
    if not table.has_headers("identifier", "grade"):
        return None
    if table.has_headers("scale"):
        raise GraderError("The worksheet grades on a scale. Set the grade type to Point.")
    get_index = table.indices.get
    id_headers = "username", "email address", "id number"
    indices = _Indices(
        id=table.indices["identifier"],
        grade=table.indices["grade"],
        name=get_index("full name"),
        external_ids=[table.indices[header] for header in id_headers if header in table.indices],
        status=get_index("status"),
        due=get_index("due date"),
        group=get_index("group"),
        max_points=get_index("maximum grade"),
        can_change=get_index("grade can be changed"),
        submitted_at=get_index("last modified (submission)"),
        graded_at=None,  # Moodle can parse its English times
    )
    return _read_worksheet(table, indices)


def parse_translated_moodle(table: Table) -> Gradebook | None:
    rows = [row for row in table.rows if _IDENTIFIER.fullmatch(row[0])]
    labels = {row[0].rstrip("0123456789") for row in rows}
    if len(labels) != 1 or labels == {""} or _IDENTIFIER.fullmatch(table.header_row[0]):
        return None
    headers = table.header_row.cells
    columns = [{row[index] for row in rows} for index in range(len(headers))]
    time_indices = [
        index
        for index, cells in enumerate(columns)
        if all(cell in ("", "-") or (contains_time(cell) and " - " not in cell) for cell in cells)
    ]
    # The maximum is one number for all. A workflow state may separate it from the next two columns.
    anchors = [
        (index, time_index)
        for index, cells in enumerate(columns)
        for time_index in (index + 3, index + 2)
        if index > 1 and len(cells) == 1 and all(map(_NUMBER.fullmatch, cells))
        if all(not cell or _NUMBER.fullmatch(cell) for cell in columns[index - 1])
        if time_index in time_indices and any(columns[time_index])
    ]
    if not anchors:
        return None
    max_points, submitted_at = anchors[-1]
    grade = max_points - 1
    status = _find_status_index(headers[:grade], columns)
    identity_indices = range(1, grade if status is None else status)
    middle_indices = range(grade if status is None else status + 1, grade)
    date_indices = [index for index in middle_indices[:3] if index in time_indices]
    if len(date_indices) == 3:
        del date_indices[0]  # the time at which submissions open
    indices = _Indices(
        id=0,
        grade=grade,
        name=next(iter(identity_indices), None),
        external_ids=[i for i in identity_indices if any("@" in cell for cell in columns[i])],
        status=status,
        due=next(iter(date_indices), None),
        group=next((index for index in middle_indices if index not in time_indices), None),
        max_points=max_points,
        can_change=submitted_at - 1,
        submitted_at=submitted_at,
        graded_at=next((i for i in time_indices if i > submitted_at and any(columns[i])), None),
    )
    gradebook = _read_worksheet(table, indices)
    if status is None:
        gradebook.warnings.append(
            "The worksheet has no recognized status column, so drafts, due dates and groups are "
            "unknown. To use them, export it in English."
        )
    return gradebook


def _find_status_index(headers: list[str], columns: list[set[str]]) -> int | None:
    """Since Moodle 4.5, every status ends in a dash."""
    indices = range(1, len(headers))
    by_content = (i for i in indices if all(cell.endswith(" -") for cell in columns[i]))
    by_header = (i for i in indices if _STATUS_HEADER.fullmatch(normalize_text(headers[i])))
    return next(by_content, None) or next(by_header, None)


def _read_worksheet(table: Table, indices: _Indices) -> Gradebook:
    students = [student for row in table.rows if (student := _read_student(row, indices))]
    maxima = (student.row[indices.max_points] for student in students)
    header = table.header_row[indices.grade]
    column = GradeColumn(indices.grade, header, header)
    column.max_points_text = next(filter(None, maxima), "")
    gradebook = Gradebook(MOODLE, students, [column], warnings=[_STALE_ROW_WARNING])
    # Moodle skips a row that was graded after this time, and cannot parse its own translations.
    for row in (student.row for student in students):
        if indices.graded_at and contains_time(text := row[indices.graded_at]):
            if time := parse_display_time(text):
                gradebook.import_fixes[row] = {indices.graded_at: f"{time:%Y-%m-%d %H:%M}"}
            else:
                gradebook.warnings.append(
                    f"Moodle cannot parse {text!r} in line {row.line_number}, and skips that row "
                    "unless you allow updating records that were modified more recently."
                )
    return gradebook


def _read_student(row: Row, indices: _Indices) -> GradebookStudent | None:
    if not (match := _IDENTIFIER.fullmatch(row[indices.id])):
        return None
    # The status is the first part of its cell. An extension is the only part with a time.
    status, *remarks = (part.strip() for part in re.split(r" -(?: |$)", row[indices.status]))
    extension = next(filter(contains_time, remarks), "")
    return GradebookStudent(
        row=row,
        lms_id=match["id"],
        external_ids={row[index].casefold() for index in indices.external_ids} - {""},
        name=row[indices.name],
        group=row[indices.group],
        anonymous_name=match["label"],
        is_draft=bool(_DRAFT_STATUS.fullmatch(status)),
        is_locked=row[indices.can_change].casefold() in _WORDS_FOR_NO,
        time_text=row[indices.submitted_at].strip("-"),
        due_text=extension or row[indices.due].strip("-"),
    )
