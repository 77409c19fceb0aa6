"""Find and format the line of the student's code that is shown with a failure."""

from __future__ import annotations

import dis
import linecache
import traceback
from types import CodeType
from typing import Any


def format_line(code: CodeType, line_number: int) -> str:
    """Return a line of `code` as "line 4, in f: return y", or "" if its source is unavailable."""
    text = linecache.getline(code.co_filename, line_number).strip()
    if not text:
        return ""
    if code.co_name == "<module>":
        return f"line {line_number}: {text}"
    return f"line {line_number}, in {code.co_name}: {text}"


def find_raising_line(error: BaseException, namespace: dict[str, Any]) -> str:
    """Return the innermost line in the traceback of `error` whose globals are `namespace`."""
    locations = [
        (frame.f_code, line_number)
        for frame, line_number in traceback.walk_tb(error.__traceback__)
        if frame.f_globals is namespace
    ]
    return format_line(*locations[-1]) if locations else ""


def find_return_line(function: Any) -> str:
    """Return the only line on which `function` returns, or its first line if it has several."""
    code = getattr(function, "__code__", None)
    if not isinstance(code, CodeType):
        return ""
    line_by_offset = dict(dis.findlinestarts(code))
    line_number, return_lines = code.co_firstlineno, set()
    for instruction in dis.get_instructions(code):
        line_number = line_by_offset.get(instruction.offset) or line_number
        if instruction.opname in ("RETURN_VALUE", "RETURN_CONST"):
            return_lines.add(line_number)
    return format_line(code, return_lines.pop() if len(return_lines) == 1 else code.co_firstlineno)
