"""Parse the gradebooks that have a column for each assignment: Canvas, Blackboard, Brightspace.

Each parser returns None if the table is not of its LMS.
"""

import itertools
import re

from ..model.submission import BLACKBOARD, BRIGHTSPACE, CANVAS
from .csv_editor import Row
from .gradebook import Gradebook, GradebookStudent, GradeColumn, normalize_text
from .table import Table

_CANVAS_COLUMN = re.compile(r"(?P<title>.+?) *\((?P<id>\d+)\)", re.DOTALL)
_BLACKBOARD_COLUMN = re.compile(
    r"(?P<title>.+?) *\[Total Pts: (?P<max_points>[\d.,]+) ?(?P<display>[^]]*)\] *\|(?P<id>\d+)",
    re.IGNORECASE,
)
_BRIGHTSPACE_COLUMN = re.compile(
    r"(?P<title>.+?) +Points +Grade(?: *<Numeric(?: +MaxPoints:(?P<max_points>[\d.,]+))?.*>)?",
    re.IGNORECASE,
)


def parse_canvas_id(text: str) -> str:
    """Return the id in `text`, or "". pandas saves 11 as `11.0` if the column has an empty cell."""
    return match[1] if (match := re.fullmatch(r"\D*(\d+)(\.0+)?", text)) else ""


def parse_canvas(table: Table) -> Gradebook | None:
    for name_headers in (["student"], ["lastname", "firstname"]):
        if table.has_headers("id", *name_headers):
            name_indices = [table.indices[header] for header in name_headers]
            return _read_canvas(table, name_indices, table.indices["id"])
    return None


def parse_translated_canvas(table: Table) -> Gradebook | None:
    """Detect the table by its shape: names, ids, `Title (id)` columns, and a row of maxima."""
    for id_index in (1, 2):
        ids = [row[id_index] for row in table.rows if row[id_index]]
        if ids and all(text[0].isdigit() and parse_canvas_id(text) for text in ids):
            gradebook = _read_canvas(table, [*range(id_index)], id_index)
            if any(column.max_points_text[:1].isdigit() for column in gradebook.columns):
                gradebook.warnings.append(
                    "Canvas imports only its English headers. Before you import, rename the "
                    "translated ones to Student, ID, SIS User ID, SIS Login ID and Section, and "
                    "the row of maxima to Points Possible."
                )
                return gradebook
    return None


def _read_canvas(table: Table, name_indices: list[int], id_index: int) -> Gradebook:
    def read_student(row: Row) -> GradebookStudent | None:
        if not (canvas_id := parse_canvas_id(row[id_index])):
            return None
        ids = {row[index].casefold() for index in external_id_indices} - {""}
        name = ", ".join(filter(None, (row[index] for index in name_indices)))
        return GradebookStudent(row, canvas_id, ids, name)

    external_id_indices = [
        index
        for header, index in table.indices.items()
        if re.search(r"\bsis\b", header) and not _CANVAS_COLUMN.fullmatch(header)
    ]
    # The row of maxima has a label and no id. A row above it may say `Manual Posting`.
    points_rows = [r for r in table.rows if normalize_text(r[name_indices[0]]) == "points possible"]
    leading_rows = itertools.takewhile(lambda row: not row[id_index], table.rows)
    points_rows += [row for row in leading_rows if row[name_indices[0]]]
    columns = [
        GradeColumn(index, header, match["title"], match["id"])
        for index, header in enumerate(table.header_row.cells)
        if (match := _CANVAS_COLUMN.fullmatch(header))
    ]
    for column in columns if points_rows else ():
        column.max_points_text = points_rows[0][column.index]
    return Gradebook(CANVAS, [*filter(None, map(read_student, table.rows))], columns)


def parse_blackboard(table: Table) -> Gradebook | None:
    if not table.has_headers("username", "last name"):
        return None
    students = [
        GradebookStudent(
            row,
            username,
            {cell.casefold() for cell in table.get_cells(row, "username", "student id")},
            " ".join(table.get_cells(row, "first name", "last name")),
        )
        for row in table.rows
        if (username := table.get_cell(row, "username"))
    ]
    columns = [
        GradeColumn(index, header, m["title"], m["id"], m["max_points"], m["display"])
        for index, header in enumerate(table.header_row.cells)
        if (m := _BLACKBOARD_COLUMN.fullmatch(header))
    ]
    return Gradebook(BLACKBOARD, students, columns)


def parse_brightspace(table: Table) -> Gradebook | None:
    key_headers = "username", "orgdefinedid", "org defined id"
    columns = [
        GradeColumn(index, header, match["title"], max_points_text=match["max_points"] or "")
        for index, header in enumerate(table.header_row.cells)
        if (match := _BRIGHTSPACE_COLUMN.fullmatch(header))
    ]
    has_key = any(map(table.has_headers, key_headers))
    if not (has_key and (columns or table.has_headers("end-of-line indicator"))):
        return None
    students = []
    for row in table.rows:
        keys = [cell.removeprefix("#") for cell in table.get_cells(row, *key_headers)]
        if keys := [key for key in keys if key]:
            ids = {cell.casefold() for cell in (*keys, *table.get_cells(row, "email"))}
            name = " ".join(table.get_cells(row, "first name", "last name"))
            students.append(GradebookStudent(row, keys[0], ids, name))
    return Gradebook(BRIGHTSPACE, students, columns)
