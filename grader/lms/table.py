"""Rows under a header row, with cells addressed by header."""

from ..errors import GraderError
from .csv_editor import Row
from .gradebook import normalize_text


class Table:
    def __init__(self, header_row: Row, rows: list[Row]) -> None:
        self.header_row = header_row
        self.rows = [row for row in rows if row.cells != header_row.cells]
        self.indices: dict[str, int] = {}  # by normalized header
        for index, header in enumerate(header_row.cells):
            self.indices.setdefault(normalize_text(header), index)

    def has_headers(self, *headers: str) -> bool:
        return all(header in self.indices for header in headers)

    def get_cell(self, row: Row, header: str) -> str:
        """Return the cell of `row` under the lowercase `header`, or "" if there is none."""
        return row[self.indices.get(header)]

    def get_cells(self, row: Row, *headers: str) -> list[str]:
        """Return the cells of `row` under `headers` that are not empty."""
        return [cell for header in headers if (cell := self.get_cell(row, header))]

    def validate_rows(self, file_name: str) -> None:
        for row in self.rows:
            if row.has_unclosed_quote or any(row.cells[len(self.header_row.cells) :]):
                raise GraderError(
                    f"Line {row.line_number} of {file_name} has an unclosed quote, or more cells "
                    "than the header. Export the file again."
                )
