"""Recognize solution markers in any spelling, and comments that only resemble one."""

import ast
import difflib
import re
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import NamedTuple

from ...notebooks.statements import is_valid_python, parse_cell


class Marker(StrEnum):
    """Each value is Otter's spelling of the marker's comment."""

    LINE = "SOLUTION"
    LINE_NO_PROMPT = "SOLUTION NO PROMPT"
    BEGIN = "BEGIN SOLUTION"
    BEGIN_NO_PROMPT = "BEGIN SOLUTION NO PROMPT"
    END = "END SOLUTION"


class MarkerMatch(NamedTuple):
    code: str  # the part of the line before the comment
    marker: Marker | None  # None if the comment only resembles a marker


class MarkerError(Exception):
    def __init__(self, line_index: int, line: str, message: str) -> None:
        super().__init__(f"line {line_index + 1}, `{line.strip()}`: {message}")


# Inserted before a first line that Otter would interpret as `# ignore`, and removed afterwards.
IGNORE_ESCAPE = "# kept by grader\n"

_LINE_MARKERS = (Marker.LINE, Marker.LINE_NO_PROMPT)
_BEGIN_MARKERS = (Marker.BEGIN, Marker.BEGIN_NO_PROMPT)
_COMMENT = re.compile(r"#+([^#]*)")
_OTTER_MARKER_PREFIX = re.compile(r"#+ ?((?:BEGIN )?SOLUTION)\b")  # any text may follow
_BOUNDARY_WORDS = {"BEGIN", "BEGINS", "START", "STARTS", "END", "ENDS", "STOP", "STOPS"}
_NORMALIZED_MARKER = re.compile(rf"[ \t]*# (?:{'|'.join(Marker)})$")


def split_words(text: str) -> list[str]:
    """Return the alphanumeric words of `text` in upper case."""
    return re.findall(r"[A-Z0-9]+", text.upper())


def resembles_marker(words: list[str], marker: str) -> bool:
    """Return whether `words` spell `marker`, allowing typos but not words like `RESOLUTION`."""
    expected_words = marker.split()
    if len(words) == 1:
        expected_words = ["".join(expected_words)]
    return len(words) == len(expected_words) and all(map(_is_similar, words, expected_words))


def find_marker(line: str, is_solution_cell: bool = False) -> MarkerMatch | None:
    """Return the first comment of `line` that is or resembles a marker.

    If `is_solution_cell`, any trailing comment that calls its line the solution is a marker.
    """
    for match in _COMMENT.finditer(line):
        code, comment = line[: match.start()], match[1]
        words = split_words(comment)
        for marker in Marker:
            if "".join(words) == marker.replace(" ", ""):
                return MarkerMatch(code, marker)
        if prefix_match := _OTTER_MARKER_PREFIX.match(match[0]):
            return MarkerMatch(code, Marker(prefix_match[1]))
        names_solution = words[:1] == [Marker.LINE] or re.search(r"\bSOLUTION\W*$", comment)
        if is_solution_cell and code.strip() and names_solution:
            return MarkerMatch(code, Marker.LINE)
        if _is_misspelled_marker(comment, is_solution_cell):
            return MarkerMatch(code, None)
    return None


def normalize_markers(source: str, warn: Callable[[str], None]) -> str:
    """Return a solution cell's `source` with Otter's spelling of markers, or raise MarkerError.

    A doubtful comment hides the code to which it may refer, and is reported to `warn`.
    """
    lines = source.split("\n")
    matches = [find_marker(line, is_solution_cell=True) for line in lines]
    result: list[str] = []
    index = 0
    while index < len(lines):
        line, match = lines[index], matches[index]
        if not match:
            result.append(line)
        elif match.marker is Marker.END:
            if _is_exact(line, Marker.END):
                raise MarkerError(index, line, "no `# BEGIN SOLUTION` opens this region.")
            warn(f"line {index + 1}, `{line.strip()}`: this looks like `# END SOLUTION`.")
            start = max((i + 1 for i in range(index) if matches[i]), default=0)
            body = [*lines[start:index], match.code.rstrip()]
            if any(map(_has_code, body)):
                del result[len(result) - (index - start) :]
                indent = get_code_indent(body)
                result += [f"{indent}# {Marker.BEGIN}", *body, f"{indent}# {Marker.END}"]
        elif match.code.strip():
            if match.marker in _BEGIN_MARKERS:
                raise MarkerError(index, line, "put this marker on its own line.")
            if match.marker is None:
                warn(f"line {index + 1}, `{line.strip()}`: this looks like `# SOLUTION`.")
            result.append(f"{match.code}# {match.marker or Marker.LINE}")
        elif _is_heading(lines, matches, index):
            if not _OTTER_MARKER_PREFIX.search(line):  # Otter would replace that by `...`
                result.append(line)
        else:
            end, next_index = _find_region_end(lines, matches, index)
            marker = match.marker if match.marker in _BEGIN_MARKERS else Marker.BEGIN
            is_unclosed = end == next_index
            if match.marker not in _BEGIN_MARKERS or is_unclosed:
                warn(f"line {index + 1}, `{line.strip()}`: this looks like `# BEGIN SOLUTION`.")
            body = lines[index + 1 : end]
            if end < next_index and (end_match := matches[end]) and end_match.code.strip():
                body.append(end_match.code.rstrip())
            indent = get_code_indent([*body, line])
            result += [f"{indent}# {marker}", *body, f"{indent}# {Marker.END}"]
            index = next_index - 1
        index += 1
    return "\n".join(result)


def get_code_indent(lines: list[str]) -> str:
    """Return the indent of the first of `lines` that has code, or else of the last."""
    line = next((line for line in lines if _has_code(line)), lines[-1])
    return line.removesuffix(line.lstrip())


def _is_exact(line: str, marker: Marker) -> bool:
    """Return whether `line` has Otter's spelling of `marker`, so that Otter needs its pair."""
    return f"# {marker}" in line


def _has_code(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")


def _is_heading(lines: list[str], matches: list[MarkerMatch | None], index: int) -> bool:
    """Return whether the comment at `index`, such as `# Solution`, leaves the hiding to others."""
    match, words = matches[index], split_words(lines[index])
    if (match and match.marker in _BEGIN_MARKERS) or _BOUNDARY_WORDS & set(words):
        return False
    marked = [
        other
        for other, found in enumerate(matches)
        if found and (found.marker in _BEGIN_MARKERS or found.code.strip())
    ]
    next_code = next((i for i in range(index, len(lines)) if _has_code(lines[i])), len(lines))
    if next_code == len(lines) or any(index < other <= next_code for other in marked):
        return True
    return bool(marked) and len(words) == 1 and not lines[index].isupper()


def _find_region_end(
    lines: list[str], matches: list[MarkerMatch | None], start: int
) -> tuple[int, int]:
    """Return the index after the code of the region at `start`, and the index after its marker.

    A region that only a doubtful comment opens may end with its block instead.
    """
    is_explicit = _is_exact(lines[start], Marker.BEGIN)
    for index in range(start + 1, len(lines)):
        match = matches[index]
        if match and match.marker is Marker.END:
            return index, index + 1
        if match and match.marker in _BEGIN_MARKERS:
            if is_explicit or match.code.strip():
                message = "put this marker on its own line, outside any other region."
                raise MarkerError(index, lines[index], message)
            return index, index
    if is_explicit:
        raise MarkerError(
            start, lines[start], "no `# END SOLUTION` closes this region in its cell."
        )
    indent = get_code_indent(lines[start:])
    for index in range(start + 1, len(lines)):
        is_dedented = _has_code(lines[index]) and not lines[index].startswith(indent)
        if is_dedented and is_valid_python("\n".join(lines[:index])):
            return index, index
    return len(lines), len(lines)


def stub_marked_statements(source: str) -> str:
    """Replace each statement that has a line marker. Otter would replace only the marked line."""
    lines = source.split("\n")
    has_prompt = _find_marked_statements(source)
    outermost: list[ast.stmt] = []
    for node in sorted(has_prompt, key=get_first_line_number):
        if not outermost or get_first_line_number(node) > (outermost[-1].end_lineno or 0):
            outermost.append(node)
    for node in reversed(outermost):
        start = get_first_line_number(node) - 1
        indent = lines[start].removesuffix(lines[start].lstrip())
        stub = f"{indent}{_format_targets(node)}..."
        lines[start : node.end_lineno] = [stub] if has_prompt[node] else []
    return "\n".join(lines)


def remove_markers(source: str) -> str:
    """Return `source` without its normalized markers, or the lines that hold only a marker."""
    lines = [(line, _NORMALIZED_MARKER.sub("", line)) for line in source.split("\n")]
    return "\n".join(stripped for line, stripped in lines if stripped or not line)


def get_first_line_number(node: ast.stmt) -> int:
    """Return the line number at which `node` starts, including its decorators."""
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def _is_similar(word: str, expected: str) -> bool:
    ratio = difflib.SequenceMatcher(None, word, expected).ratio()
    min_ratio = 0.75 if word[0] == expected[0] else 0.87
    is_close = ratio >= min_ratio and abs(len(word) - len(expected)) < 2
    return is_close or sorted(word) == sorted(expected)


def _is_misspelled_marker(comment: str, is_solution_cell: bool) -> bool:
    words = split_words(comment)
    is_plain_plural = comment.strip() == "solutions" and not is_solution_cell
    if not is_plain_plural and any(resembles_marker(words, marker) for marker in Marker):
        return True
    mentions_solution = any(
        resembles_marker([word], Marker.LINE) or word in ("SOLN", "SOL") for word in words
    )
    is_upper_case_label = comment.isupper() and len(words) <= 4
    is_prompt = bool({"YOUR", "HERE"} & set(words))
    is_boundary = len(words) == 2 and bool(_BOUNDARY_WORDS & set(words))
    return mentions_solution and ((is_upper_case_label and not is_prompt) or is_boundary)


def _find_marked_statements(source: str) -> dict[ast.stmt, bool]:
    """Map each statement with a line marker outside a region to whether it leaves a prompt."""
    lines = source.split("\n")
    tree = ast.parse(parse_cell(source).python)
    statements = [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
    has_prompt: dict[ast.stmt, bool] = {}
    is_in_region = False
    for line_number, line in enumerate(lines, 1):
        if _ends_with_marker(line, _BEGIN_MARKERS):
            is_in_region = True
        elif _ends_with_marker(line, [Marker.END]):
            is_in_region = False
        if is_in_region or not _ends_with_marker(line, _LINE_MARKERS):
            continue
        enclosing = [
            node
            for node in statements
            if get_first_line_number(node) <= line_number <= (node.end_lineno or 0)
        ]
        line_starters = [n for n in enclosing if not lines[n.lineno - 1][: n.col_offset].strip()]
        if enclosing:
            innermost = (line_starters or enclosing)[-1]
            has_prompt[innermost] = _ends_with_marker(line, [Marker.LINE])
    return has_prompt


def _ends_with_marker(line: str, markers: Iterable[Marker]) -> bool:
    return any(line.endswith(f"# {marker}") for marker in markers)


def _format_targets(node: ast.stmt) -> str:
    """Return the left side of an assignment, such as `x, y = `; empty for another statement."""
    match node:
        case ast.Assign(targets):
            pass
        case ast.AnnAssign(target):
            targets = [target]
        case _:
            return ""
    texts = [ast.unparse(t)[1:-1] if isinstance(t, ast.Tuple) else ast.unparse(t) for t in targets]
    return "".join(f"{text} = " for text in texts)
