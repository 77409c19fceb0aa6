"""Format the lines of grades.csv."""

import csv
import io
import re
from collections.abc import Iterable

from ..model.grades import LEADING_CSV_COLUMNS, TRAILING_CSV_COLUMNS, Grade
from .formatting import format_points, replace_control_characters


def format_header(questions: Iterable[str]) -> str:
    """A question that is named like a fixed column gets a suffix, so that each name is unique."""
    fixed_columns = {*LEADING_CSV_COLUMNS, *TRAILING_CSV_COLUMNS}
    names = [f"{name} [question]" if name in fixed_columns else name for name in questions]
    question_columns = map(escape_formulas, names)
    return format_line([*LEADING_CSV_COLUMNS, *question_columns, *TRAILING_CSV_COLUMNS])


def format_row(grade: Grade, questions: Iterable[str]) -> str:
    """Return the line of `grade`. The cell of a question that `grade` lacks is empty."""
    earned = {score.question: score.earned for score in grade.question_scores}
    points = [*map(earned.get, questions), grade.total, grade.possible, grade.pending]
    return format_line(
        [
            escape_formulas(grade.student),
            escape_formulas(grade.file),
            *map(format_points, points),
            grade.status,
            escape_formulas(" | ".join(grade.all_notes)),
        ]
    )


def format_line(cells: list[str]) -> str:
    csv.writer(buffer := io.StringIO()).writerow(cells)
    return buffer.getvalue()


def escape_formulas(text: str) -> str:
    """Insert `'` wherever a spreadsheet could start a formula in `text`.

    That includes the position after a semicolon, which is the separator in some locales.
    """
    return re.sub(r"(^|;)(?=[\s\"]*[=+@-])", r"\1'", replace_control_characters(text))
