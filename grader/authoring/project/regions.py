"""Find the solution regions of a file, and replace each with a stub."""

import ast
import re
from dataclasses import dataclass

from ...errors import GraderError

_COMMENT = r"[ \t]*(?:#+|//+|/\*+|%+|<!--)[ \t*#=-]*"
_MARKER = re.compile(
    rf"{_COMMENT}(?P<edge>BEGIN|START|END)[ _]+(?:OF +)?(?:YOUR +)?"
    r"(?:SOLUTION|(?<=YOUR )CODE)\b(?: NO PROMPT| HERE)?(?: *\(.*\))?[\s*#=/>.:-]*",
    re.IGNORECASE,
)
# Comments that are meant to hide something, but that are not markers.
_UNKNOWN_MARKER = re.compile(
    r"(?:^|\s)#+ *(?:SOLUTION(?: NO PROMPT)? *$|(?i:(?:BEGIN|END)[ _-]*(?:SOL[UT]|HIDDEN)))"
)
_MALFORMED_MARKER = re.compile(rf"{_COMMENT}(?:BEGIN|END)[ _-]+(?:OF +)?(?:YOUR +)?SOLUTION")
_STUB = re.compile(r"(?:raise NotImplementedError(?:\(.*\))?|pass|\.\.\.|(?:#|//).*)?(?:\s*#.*)?")


@dataclass(frozen=True)
class Region:
    start: int  # the index of the line after the opening marker
    end: int  # the index of the closing marker


def find_regions(lines: list[str], location: str) -> list[Region]:
    """Raise `GraderError` for a marker that is unknown, nested or unpaired."""
    regions, start = [], None
    for index, line in enumerate(lines):
        if match := _MARKER.fullmatch(line):
            is_end = match["edge"].upper() == "END"
            if is_end != (start is not None):
                problem = "has no opening marker" if is_end else "is inside another region"
                raise GraderError(f"{location}, line {index + 1}: `{line.strip()}` {problem}.")
            if start is not None:
                regions.append(Region(start, index))
            start = None if is_end else index + 1
        elif _MALFORMED_MARKER.match(line) or (
            location.endswith(".py") and _UNKNOWN_MARKER.search(line)
        ):
            raise GraderError(
                f"{location}, line {index + 1}: `{line.strip()}` hides nothing in a project. Put a "
                "solution between the lines `# BEGIN SOLUTION` and `# END SOLUTION`, and a hidden "
                "test in a file that `hidden` lists."
            )
    if start is not None:
        raise GraderError(f"{location}, line {start}: this region has no closing marker.")
    return regions


def is_stub(lines: list[str]) -> bool:
    return all(_STUB.fullmatch(line.strip()) for line in lines)


def remove_solutions(content: bytes, location: str) -> bytes:
    """Return `content` with a stub in each region. A function's stub raises an exception."""
    lines = content.decode(errors="surrogateescape").split("\n")
    regions = find_regions(lines, location)
    tree = _parse_python(content, location) if regions and location.endswith(".py") else None
    for region in reversed(regions):
        stub = [_create_stub(tree, region, lines)] if tree else []
        lines[region.start : region.end] = stub
    handout = "\n".join(lines).encode(errors="surrogateescape")
    if tree:
        advice = " A region must hold whole statements."
        _parse_python(handout, f"the handout's version of {location}", advice)
    return handout


def _parse_python(content: bytes, location: str, advice: str = "") -> ast.Module:
    try:
        return ast.parse(content)
    except SyntaxError as error:
        raise GraderError(f"{location}, line {error.lineno}: {error.msg}.{advice}") from None


def _create_stub(tree: ast.Module, region: Region, lines: list[str]) -> str:
    statements = [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
    line_numbers = [s.lineno for s in statements if region.start < s.lineno <= region.end]
    first_line = lines[min(line_numbers, default=region.start) - 1]
    indentation = first_line[: len(first_line) - len(first_line.lstrip())]
    is_in_function = any(
        isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
        and node.lineno <= region.start < (node.end_lineno or 0)
        for node in statements
    )
    line_ending = "\r" if first_line.endswith("\r") else ""
    return f"{indentation}{'raise NotImplementedError' if is_in_function else '...'}{line_ending}"
