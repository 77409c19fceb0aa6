"""A gradebook of any LMS: its students, its grade columns, and the choice of a column."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field

from ..errors import GraderError
from ..model.submission import MOODLE
from .csv_editor import Row


@dataclass
class GradeColumn:
    index: int
    header: str
    title: str
    id: str = ""
    max_points_text: str = ""
    display: str = ""  # Blackboard's primary display, such as Score, Percentage or Letter


@dataclass(eq=False)
class GradebookStudent:
    """One row. Only Moodle's worksheet states the attributes after `group`."""

    row: Row
    lms_id: str
    external_ids: set[str]  # case-folded logins, email addresses and student numbers
    name: str
    group: str = ""
    anonymous_name: str = ""  # what a download calls every student in blind marking
    is_draft: bool = False
    is_locked: bool = False
    time_text: str = ""  # of the submission
    due_text: str = ""  # the student's extension, or else their due date

    @property
    def label(self) -> str:
        return f"{self.name} ({self.lms_id})".strip()

    @property
    def identifiers(self) -> set[str]:
        return {self.lms_id.casefold(), *self.external_ids}


@dataclass
class Gradebook:
    system: str  # the name of the LMS
    students: list[GradebookStudent]
    columns: list[GradeColumn]
    warnings: list[str] = field(default_factory=list)
    # Other cells that must change in a row that gets a grade, or the LMS would skip that row.
    import_fixes: dict[Row, dict[int, str]] = field(default_factory=dict)

    def select_column(
        self, name: str | None, assignment: str, titles: Collection[str]
    ) -> GradeColumn:
        """Return the column with this header, title or id as `name`, or else `assignment`'s column.

        `titles` are the assignment's titles in the LMS download, if that states any.
        """
        if name is None:
            candidates = self._find_assignment_columns(assignment, titles)
        else:
            candidates = [
                column
                for column in self.columns
                if normalize_text(name)
                in map(normalize_text, (column.header, column.title, column.id))
            ]
        if len(candidates) != 1:
            cause = f"{len(candidates)} columns could be" if candidates else "no column is clearly"
            description = f"{assignment}'s" if name is None else f"named {name!r}"
            if self.columns:
                choices = "".join(f"\n  {column.header}" for column in candidates or self.columns)
                remedy = f"Give --column with the title or the number of one of these:{choices}"
            else:
                remedy = f"Create the assignment in {self.system}, and export the gradebook again."
            raise GraderError(f"In the gradebook, {cause} {description}. {remedy}")
        (column,) = candidates
        if column.display.lower() not in ("", "score"):
            raise GraderError(
                f"{column.title} is displayed as {column.display}, so it does not accept points. "
                "Set its primary display to Score, and download the Grade Center again."
            )
        return column

    def parse_max_points(self, column: GradeColumn) -> float | None:
        """Return the maximum points of `column`, or None if the gradebook does not state them."""
        if not (text := re.sub(r"[\s']", "", column.max_points_text)):
            return None
        if re.fullmatch(r"\d{1,3}(,\d{3})+\.\d+|\d{1,3}(\.\d{3})+,\d+", text):
            thousands_separator = text.lstrip("0123456789")[0]
            text = text.replace(thousands_separator, "")
        if not re.fullmatch(r"\d+([.,](\d\d?|\d{4,}))?", text):  # "1,000" is either 1 or 1000
            raise GraderError(
                f"The maximum of {column.title} in the gradebook, {column.max_points_text!r}, is "
                "not a plain number. Write it as 1000 or 12.5."
            )
        return float(text.replace(",", "."))

    def detect_decimal_separator(self) -> str | None:
        """Return the separator of the first unambiguous decimal number, if there is one."""
        cells = [student.row[column.index] for student in self.students for column in self.columns]
        for text in (*(column.max_points_text for column in self.columns), *cells):
            if match := re.fullmatch(r"\d+([.,])(\d\d?|\d{4,})", text):
                return match[1]
        return None

    def _find_assignment_columns(
        self, assignment: str, titles: Collection[str]
    ) -> list[GradeColumn]:
        if self.system == MOODLE:  # a worksheet has one assignment
            return self.columns
        expected_titles = {*map(_normalize_title, titles or [assignment])}
        candidates = [c for c in self.columns if _normalize_title(c.title) in expected_titles]
        if candidates or titles:
            return candidates
        words = _normalize_title(assignment)
        candidates = [c for c in self.columns if words in _normalize_title(c.title)] or self.columns
        # An inexact match must not overwrite grades.
        return [] if any(map(self._has_grades, candidates)) else candidates

    def _has_grades(self, column: GradeColumn) -> bool:
        return any(student.row[column.index][:1].isdigit() for student in self.students)


def normalize_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _normalize_title(title: str) -> str:
    """Return the words and numbers of `title`, padded so that `in` matches only whole words.

    For example, `HW02: Least-squares` gives ` hw 2 least squares `.
    """
    words = re.findall(r"[^\W\d_]+|[1-9]\d*|0(?!\d)", title.casefold())
    return f" {' '.join(words)} "
