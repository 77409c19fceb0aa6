"""Read a CSV file in any encoding and with any separator that common tools write."""

from __future__ import annotations

import codecs
import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from ..core.errors import CheckFailure

_SEPARATORS = ("\t", ";", ",", "|")  # in order of precedence, as `,` can be a decimal separator
_SAMPLE_LINE_COUNT = 50
_MAX_LINE_LENGTH = 1 << 20  # characters
_QUOTED_TEXT = re.compile(r'"[^"]*"')
_SEPARATOR_DECLARATION = re.compile(r'"?sep=(.)"?\s*')  # Excel's optional first line
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")


def read_rows(path: Path) -> Iterator[list[str]]:
    """Yield the stripped cells of each row that is not blank, without holding the whole file."""
    lines = _read_lines(path)
    sample = list(itertools.islice(lines, _SAMPLE_LINE_COUNT))
    if sample and (declaration := _SEPARATOR_DECLARATION.fullmatch(sample[0])):
        separator, sample = declaration[1], sample[1:]
    else:
        separator = _detect_separator(sample)
    rows = csv.reader(itertools.chain(sample, lines), delimiter=separator, skipinitialspace=True)
    try:
        for row in rows:
            cells = [cell.strip() for cell in row]
            if separator != ",":
                cells = [c.replace(",", ".") if _DECIMAL_COMMA.fullmatch(c) else c for c in cells]
            if any(cells):
                yield cells
    except csv.Error as error:
        raise CheckFailure(f"`{path.name}` is not valid CSV: {error}.") from None


def _read_lines(path: Path) -> Iterator[str]:
    """Yield the lines that are not blank."""
    with path.open("rb") as binary_stream:
        head = binary_stream.read(4096)
    is_utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not is_utf16 and b"\0" in head:
        raise CheckFailure(f"`{path.name}` is a workbook or another binary file. Save it as CSV.")
    encoding, errors = ("utf-16", "replace") if is_utf16 else ("utf-8-sig", "surrogateescape")
    with path.open(encoding=encoding, errors=errors) as stream:
        while line := stream.readline(_MAX_LINE_LENGTH):
            if len(line) == _MAX_LINE_LENGTH:
                raise CheckFailure(
                    f"`{path.name}` has a line of more than {_MAX_LINE_LENGTH:,} characters."
                )
            if not line.isascii() and re.search("[\udc80-\udcff]", line):  # Excel's encoding
                line = line.encode(errors="surrogateescape").decode("cp1252", errors="replace")
            if line.strip():
                yield line


def _detect_separator(lines: list[str]) -> str:
    """Return the separator that most `lines` contain, or a space if most contain none."""
    unquoted = [_QUOTED_TEXT.sub("", line).strip() for line in lines]
    counts = {separator: sum(separator in line for line in unquoted) for separator in _SEPARATORS}
    best = max(counts, key=counts.__getitem__)
    return best if 2 * counts[best] > len(lines) else " "
