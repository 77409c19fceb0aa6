"""Find the lines of a solution cell that its handout cell omits."""

import difflib


def find_private_line_ranges(solution: str, stub: str) -> list[range]:
    """Return the 0-based ranges of the consecutive lines of `solution` that `stub` lacks."""
    matcher = difflib.SequenceMatcher(None, solution.split("\n"), stub.split("\n"), autojunk=False)
    return [
        range(start, end)
        for operation, start, end, *_ in matcher.get_opcodes()
        if operation in ("delete", "replace")
    ]
