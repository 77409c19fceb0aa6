"""Remove nbgrader's regions from a cell: solutions, hidden tests and mark schemes."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

from ..master.markers import get_code_indent, resembles_marker, split_words
from ..model import SourceCell, Warn


@dataclass(frozen=True)
class Delimiters:
    """A line that contains `begin` or `end` is a marker. So is a default marker in any case."""

    region: str
    begin: str
    end: str

    def is_begin(self, line: str) -> bool:
        return self.begin in line or _split_comment(line) == ["BEGIN", *self.region.split()]

    def is_end(self, line: str) -> bool:
        return self.end in line or _split_comment(line) == ["END", *self.region.split()]

    def resembles_begin(self, line: str) -> bool:
        markers = self.begin, f"BEGIN {self.region}", f"START {self.region}"
        return self.is_begin(line) or (_resembles_any(line, markers) and not self.is_end(line))

    def resembles_end(self, line: str) -> bool:
        return self.is_end(line) or _resembles_any(line, [self.end, f"END {self.region}"])


SOLUTION, HIDDEN_TESTS, MARK_SCHEME = (
    Delimiters(region, f"BEGIN {region}", f"END {region}")
    for region in ("SOLUTION", "HIDDEN TESTS", "MARK SCHEME")
)


def remove_regions(
    text: str, delimiters: Delimiters, cell: SourceCell, warn: Warn, stub: str | None = None
) -> str:
    """Return `text`, from `cell`, with `stub` or nothing in place of each region.

    A region whose first marker is misspelled starts there. One that lacks it starts at the
    previous region, or at the top. A region without an end is an error.
    """
    lines = text.split("\n")
    kept: list[str] = []
    index = previous_end = 0  # the latter is an index into `kept`
    while index < len(lines):
        line, start = lines[index], index
        index += 1
        is_begin = delimiters.resembles_begin(line)
        if not (is_begin or delimiters.resembles_end(line)):
            kept.append(line)
            continue
        message = f"`{line.strip()}` does not open or close a region."
        if not is_begin:
            removed, kept = kept[previous_end:], kept[:previous_end]
            warn(f"{cell.location}: {message} Students do not get the lines above it.")
        elif (end := _find_end(lines, index, delimiters)) is not None:
            removed, index = lines[start + 1 : end], end + 1
            if not delimiters.is_begin(line):
                warn(f"{cell.location}: `{line.strip()}` is read as `{delimiters.begin}`.")
        elif delimiters.begin in line or delimiters.region != SOLUTION.region:
            raise cell.make_error(
                f"{message} Write `{delimiters.begin}` and `{delimiters.end}`, in pairs."
            )
        else:
            removed, index = lines[index:], len(lines)
            warn(f"{cell.location}: {message} Students do not get the lines below it.")
        if stub is not None:
            indent = get_code_indent([*removed, line] if cell.is_code else [line])
            kept += textwrap.indent(stub, indent).split("\n")
        previous_end = len(kept)
    return "\n".join(kept)


def remove_markers(text: str, delimiters: Delimiters) -> str:
    """Return `text` without the lines that open or close a region."""
    lines = text.split("\n")
    return "\n".join(x for x in lines if not (delimiters.is_begin(x) or delimiters.is_end(x)))


def _find_end(lines: list[str], start: int, delimiters: Delimiters) -> int | None:
    """Return the index of the next end marker, or else of the last line that resembles one."""
    indices = range(start, len(lines))
    exact = (index for index in indices if delimiters.is_end(lines[index]))
    similar = (index for index in reversed(indices) if delimiters.resembles_end(lines[index]))
    return next(exact, next(similar, None))


def _split_comment(line: str) -> list[str]:
    """Return the words of `line`, unless it may be code such as `end = solution`."""
    return [] if line.lstrip()[:1].islower() else split_words(line)


def _resembles_any(line: str, markers: Iterable[str]) -> bool:
    """A marker of one word is too short to recognize in another spelling."""
    all_words = [words for words in map(split_words, markers) if len(words) > 1]
    return any(resembles_marker(_split_comment(line), " ".join(words)) for words in all_words)
