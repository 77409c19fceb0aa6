"""Read and edit a gradebook that a spreadsheet program saved as .xlsx."""

import csv
import io
import re
import warnings
import zipfile
from dataclasses import dataclass
from typing import Any

from ..errors import GraderError
from .csv_editor import CellValues, Row

_MAX_UNPACKED_BYTES = 200 << 20
_MAX_CELLS = 5_000_000
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")


@dataclass
class WorkbookSheet:
    content: bytes  # of the whole workbook
    title: str
    rows: list[Row]

    def replace_cells(self, values: CellValues) -> bytes:
        """Return the workbook with `values` in this sheet. Other cells keep their formulas."""
        workbook = _load_workbook(self.content)
        for row, row_values in values.items():
            for index, text in row_values.items():
                value = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else text
                workbook[self.title].cell(row.line_number, index + 1, value)
        workbook.save(buffer := io.BytesIO())
        return buffer.getvalue()

    def encode_csv(self, header_row: Row, values: CellValues) -> bytes:
        """Return this sheet from `header_row` on, with `values`, as the CSV that an LMS imports."""
        writer = csv.writer(buffer := io.StringIO())
        for row in self.rows[self.rows.index(header_row) :]:
            new_cells = values.get(row, {})
            writer.writerow(
                new_cells.get(index) or _escape_cell(row[index])
                for index in range(len(header_row.cells))
            )
        return buffer.getvalue().encode()


def read_sheets(content: bytes) -> list[WorkbookSheet]:
    """Return each sheet of the workbook `content`, without its empty rows."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            unpacked_size = sum(member.file_size for member in archive.infolist())
        if unpacked_size > _MAX_UNPACKED_BYTES:
            raise GraderError(f"The workbook unpacks to over {_MAX_UNPACKED_BYTES >> 20} MB.")
        workbook = _load_workbook(content, read_only=True, data_only=True)
        return [WorkbookSheet(content, s.title, _read_rows(s)) for s in workbook.worksheets]
    except GraderError:
        raise
    except Exception as error:  # openpyxl lets the errors of its zip and XML parsers through
        raise GraderError(
            f"The gradebook is damaged or is not an .xlsx workbook ({error}). From a spreadsheet, "
            "save it as CSV or .xlsx."
        ) from None


def _load_workbook(content: bytes, **options: bool) -> Any:
    import openpyxl  # on use: most gradebooks are CSV files

    with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it drops
        return openpyxl.load_workbook(io.BytesIO(content), **options)


def _read_rows(sheet: Any) -> list[Row]:
    sheet.reset_dimensions()  # the stated dimensions can be wrong
    rows, cell_count = [], 0
    for line_number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if (cell_count := cell_count + max(len(values), 1)) > _MAX_CELLS:
            raise GraderError(f"The sheet {sheet.title} has over {_MAX_CELLS:,} cells.")
        cells = [_format_value(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(Row(line_number, cells))
    return rows


def _format_value(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else str(value).strip()


def _escape_cell(text: str) -> str:
    """Keep text from becoming a formula. Moodle's `-` for no time and numbers are harmless."""
    is_formula = text.startswith(("=", "+", "-", "@")) and text != "-"
    return f"'{text}" if is_formula and not _NUMBER.fullmatch(text) else text
