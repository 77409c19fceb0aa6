"""Cells that grading never runs, such as one that trains for an hour."""

from ..model.bundle import Cell

NEVER_RUN_TAG = "never-run"  # in an assignment's source
# A comment survives editors that drop tags and cell ids. Distributed handouts contain this text.
_MARKER = "# This cell is not run at grading."


def add_marker(source: str) -> str:
    """Return `source` with the marker as its first line, or as its second after a cell magic."""
    if source.startswith("%%"):
        magic, _, body = source.partition("\n")
        return f"{magic}\n{_MARKER}\n{body}"
    return f"{_MARKER}\n{source}"


def is_never_run(cell: Cell | None) -> bool:
    if cell is None or not cell.is_code or _MARKER not in cell.source:
        return False
    return _MARKER in map(str.strip, cell.source.split("\n"))
