"""Edit cells of a CSV file while preserving every other byte."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

_ENCODINGS_BY_BOM = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_QUOTED_CELL = re.compile(r' *"((?:[^"]|"")*+)" *')


@dataclass(eq=False)
class Row:
    """A row of a CSV file or of a worksheet."""

    line_number: int
    cells: list[str] = field(default_factory=list)  # unquoted and stripped
    spans: list[tuple[int, int]] = field(default_factory=list)  # of each cell in a CSV file's text
    has_unclosed_quote: bool = False

    def __getitem__(self, column_index: int | None) -> str:
        """Return a cell, or "" if `column_index` is None or past the end of the row."""
        if column_index is None or column_index >= len(self.cells):
            return ""
        return self.cells[column_index]


CellValues = Mapping[Row, Mapping[int, str]]  # new text, by row and column index


class CsvDocument:
    def __init__(self, content: bytes, separator: str) -> None:
        self.separator = separator
        # Bytes of any other encoding round-trip as surrogates. New values are always ASCII.
        self._encoding = _ENCODINGS_BY_BOM.get(content[:2], "utf-8")
        self._text = content.decode(self._encoding, "surrogateescape")
        self.rows = _parse_rows(self._text, separator)

    def replace_cells(self, values: CellValues) -> bytes:
        """Return the file's content with `values` in place of the old cells."""
        fragments, offset = [], 0
        for row in self.rows:
            cell_count = len(row.cells)
            for column_index, value in sorted(values.get(row, {}).items()):
                # Some programs omit the empty cells at the end of a row.
                missing_count = max(column_index + 1 - cell_count, 0)
                cell_count += missing_count
                if missing_count:
                    start = end = row.spans[-1][1]
                else:
                    start, end = row.spans[column_index]
                if self.separator in value or _QUOTED_CELL.fullmatch(self._text, start, end):
                    value = f'"{value}"'
                fragments += [self._text[offset:start], self.separator * missing_count, value]
                offset = end
        return "".join([*fragments, self._text[offset:]]).encode(self._encoding, "surrogateescape")


def _parse_rows(text: str, separator: str) -> list[Row]:
    pattern = re.compile(
        rf"({_QUOTED_CELL.pattern}|[^{separator}\r\n]*)({separator}|\r\n|\r|\n|\Z)"
    )
    line_number = 1
    rows = [Row(line_number)]
    for match in pattern.finditer(text, 1 if text.startswith("\ufeff") else 0):
        raw_text, quoted_text, terminator = match.groups()
        row = rows[-1]
        row.cells.append(
            (raw_text if quoted_text is None else quoted_text.replace('""', '"')).strip()
        )
        row.spans.append(match.span(1))
        row.has_unclosed_quote |= quoted_text is None and raw_text.lstrip().startswith('"')
        line_number += raw_text.count("\n")
        if not terminator:
            break
        if terminator != separator:
            line_number += 1
            rows.append(Row(line_number))
    return rows
