"""Read a gradebook file: detect its container, its header row and its LMS."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import GraderError
from .course_gradebooks import (
    parse_blackboard,
    parse_brightspace,
    parse_canvas,
    parse_translated_canvas,
)
from .csv_editor import CellValues, CsvDocument, Row
from .gradebook import Gradebook
from .moodle_worksheet import parse_moodle, parse_translated_moodle
from .table import Table
from .workbook import WorkbookSheet, read_sheets

logger = logging.getLogger(__name__)

Document = CsvDocument | WorkbookSheet

_MAX_BYTES = 50 << 20
_MAX_TITLE_ROWS = 30  # above the header, not counting empty rows
# Each returns None for another LMS's table. Brightspace's headers include Blackboard's.
_PARSERS = parse_brightspace, parse_canvas, parse_moodle, parse_blackboard
_TRANSLATED_PARSERS = parse_translated_canvas, parse_translated_moodle


@dataclass
class GradebookFile:
    gradebook: Gradebook
    document: Document
    header_row: Row

    def encode(self, values: CellValues, as_workbook: bool) -> bytes:
        """Return the file with `values`. A workbook becomes a CSV file unless `as_workbook`."""
        if isinstance(self.document, WorkbookSheet) and not as_workbook:
            return self.document.encode_csv(self.header_row, values)
        return self.document.replace_cells(values)


def read_file(path: Path) -> bytes:
    if not path.is_file():
        raise GraderError(f"There is no file at {path}. Give the file that the LMS exported.")
    if path.stat().st_size > _MAX_BYTES:
        raise GraderError(
            f"{path} is over {_MAX_BYTES >> 20} MB. Export one column or one section."
        )
    return path.read_bytes()


def list_tables(content: bytes, name: str) -> Iterator[tuple[Document, Table]]:
    """Yield each way to read the file `name`: with each separator or sheet, and header row."""
    try:
        if content.startswith(b"PK\3\4"):
            documents: Iterator[Document] = iter(read_sheets(content))
        else:
            documents = (CsvDocument(content, separator) for separator in ",;\t")
        for document in documents:
            rows = [row for row in document.rows if any(row.cells)]
            for index, header_row in enumerate(rows[: _MAX_TITLE_ROWS + 1]):
                yield document, Table(header_row, rows[index + 1 :])
    except UnicodeDecodeError:
        raise GraderError(f"{name} is damaged or truncated. Export it again.") from None


def parse_gradebook_file(content: bytes, name: str) -> GradebookFile:
    """Parse the `content` of a CSV, tab-separated or .xlsx file. `name` is used in messages."""
    for parsers in (_PARSERS, _TRANSLATED_PARSERS):
        files: dict[int, GradebookFile] = {}  # the first in each document
        for document, table in list_tables(content, name):
            if files and isinstance(document, CsvDocument):
                break
            gradebooks = (parser(table) for parser in parsers)
            if id(document) not in files and (gradebook := next(filter(None, gradebooks), None)):
                table.validate_rows(name)
                files[id(document)] = GradebookFile(gradebook, document, table.header_row)
        if len(files) > 1:
            raise GraderError(f"{name} has a gradebook in {len(files)} sheets. Keep one of them.")
        for file in files.values():
            gradebook = file.gradebook
            counts = len(gradebook.students), len(gradebook.columns)
            logger.info("Read a %s gradebook: %d students, %d columns", gradebook.system, *counts)
            return file
    raise GraderError(
        f"{name} is not a supported gradebook. Give the gradebook export of Canvas or Brightspace, "
        "Blackboard's Grade Center download, or the grading worksheet of a Moodle assignment that "
        "is graded in points, with all its columns. From a spreadsheet, save it as CSV or .xlsx."
    )
