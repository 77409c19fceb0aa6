"""Validate a master notebook, and contain the authoring errors with which Otter leaks a secret."""

import copy
import re
from collections.abc import Iterator

import yaml
from nbformat.v4 import new_raw_cell

from ...errors import GraderError
from ...notebooks.dependencies import find_free_names
from ...notebooks.statements import parse_cell
from ..model import AssignmentSource, Master, SourceCell, Warn
from ..otter_adapter import strip_marked_lines
from .blocks import (
    BOUNDARIES_BY_MARKER,
    CONFIG_MARKER,
    BlockBoundary,
    BlockStack,
    BlockType,
    convert_marker_cell,
    find_block_marker,
)
from .configuration import apply_assignment_config, read_question_config
from .markers import (
    IGNORE_ESCAPE,
    Marker,
    MarkerError,
    find_marker,
    normalize_markers,
    split_words,
    stub_marked_statements,
)
from .test_cells import HIDDEN_MARKER, read_test_cell

_TEST_CODE = re.compile(r"(?im)\A.*test|^\s*assert|^(?!(?:if|elif|while) )[^\s#][^=\n]*==")
_OTTER_SETUP = re.compile(  # the handout defines its own `grader`, and has no plugins
    r"^(import otter|grader *= *otter\.Notebook\(.*\)"
    r"|[%!]pip install (-q )?otter-grader\S*)[ \t]*$\n?"
    r"|^[ \t]*# BEGIN PLUGIN(?s:.*?)# END PLUGIN.*\n?",
    re.MULTILINE,
)
_IGNORE_MARKER = re.compile(r"##\s*ignore\s*##.*|#+\s*ignore\W*", re.IGNORECASE)
_AMBIGUOUS_IGNORE = re.compile(r"#+\s*(IGNORE\b|(?i:ignore\W+(this|the|me|cell)\b( cell|$)))")
_IGNORED_BY_OTTER = re.compile(r"#+\s*ignore", re.IGNORECASE)
_TEST_MARKER = re.compile(r"#\s*(BEGIN|END)\s+(HIDDEN\s+TESTS?|TEST\s+CONFIG)\W*$", re.IGNORECASE)
_MARKDOWN_SOLUTION_MARKER = re.compile(
    r"\W*(?i:(begin|end)\s+(solution|mark\s+scheme))\W*$|\W*SOLUTION\W*(:|$)"
)


def validate_master(source: AssignmentSource, warn: Warn) -> Master:
    """Return the master of `source`, with normalized markers and each cell's question and test."""
    master = Master(
        source=source,
        settings=dict(source.settings),
        files=dict(source.files),
        judge_files=dict(source.judge_files),
    )
    blocks = BlockStack()
    has_prompt = False  # whether the current question has an explicit or a generated prompt
    for cell in copy.deepcopy(source.cells):
        if cell.stub is None and _apply_ignore_marker(cell, warn):
            continue
        if cell.stub is None and cell.is_code:
            cell.source = _OTTER_SETUP.sub("", cell.source)
        if cell.stub is None and not source.is_strict:
            convert_marker_cell(cell, warn)
        if cell.stub is None and (marker := find_block_marker(cell)):
            cell.source = f"# {marker}\n" + cell.source.strip().partition("\n")[2]
            if marker == CONFIG_MARKER:
                apply_assignment_config(master, cell, warn)
                continue
            boundary = BOUNDARIES_BY_MARKER[marker]
            blocks.apply_boundary(boundary, cell)
            if boundary.is_start and boundary.block_type is BlockType.QUESTION:
                master.questions.append(read_question_config(master, cell, warn))
                cell.source = f"# {marker}\n{yaml.safe_dump(master.questions[-1].config)}"
                has_prompt = False
            elif boundary.is_start and boundary.block_type is BlockType.PROMPT:
                if has_prompt:
                    raise cell.make_error("a question has one prompt block, before its solution.")
                has_prompt = True
        elif blocks.innermost is BlockType.TESTS:
            if not cell.source.removeprefix(IGNORE_ESCAPE).strip():
                continue
            cell.otter_test = read_test_cell(cell, warn)
        else:
            is_solution = blocks.innermost is BlockType.SOLUTION
            if cell.stub is None:
                _validate_content(cell, is_solution, bool(blocks.innermost), master, warn)
            if is_solution and cell.cell_type == "markdown":
                has_prompt |= bool(master.questions[-1].config.get("manual"))
        cell.question = master.questions[-1].name if blocks.innermost else ""
        master.cells.append(cell)
    master.cells += _close_blocks(blocks, warn)
    if not master.questions:
        message = f"{source.path} has no questions. Each begins with {source.question_syntax}."
        if source.is_strict:
            raise GraderError(message)
        warn(f"{message} Students get all unmarked text, and nothing is graded.")
    return master


def _close_blocks(blocks: BlockStack, warn: Warn) -> Iterator[SourceCell]:
    """Yield an end marker for each block that is open at the end of the notebook."""
    while block_type := blocks.innermost:
        location = blocks.get_opening_cell(block_type).location
        warn(f"{location}: nothing closes this block, so it extends to the end of the notebook.")
        cell = SourceCell(new_raw_cell(f"# END {block_type}"), location)
        blocks.apply_boundary(BlockBoundary(block_type, is_start=False), cell)
        yield cell


def _apply_ignore_marker(cell: SourceCell, warn: Warn) -> bool:
    """Return whether to drop `cell`. Escape a first line for which Otter would wrongly drop it."""
    first_line = cell.source.strip().partition("\n")[0].strip()
    if _IGNORE_MARKER.fullmatch(first_line):
        return True
    is_about_warnings = first_line.upper().startswith("# IGNORE WARNING")
    if _AMBIGUOUS_IGNORE.match(first_line) and not is_about_warnings:
        warn(f"{cell.location}: dropped because of `{first_line}`, as in Otter.")
        return True
    if _IGNORED_BY_OTTER.match(first_line):
        warn(f"{cell.location}: kept, although Otter would drop it for `{first_line}`.")
        cell.source = IGNORE_ESCAPE + cell.source
    return False


def _validate_content(
    cell: SourceCell, is_solution: bool, is_in_question: bool, master: Master, warn: Warn
) -> None:
    """Normalize the solution markers of `cell`, and apply those that Otter would publish."""
    lines = cell.source.split("\n")
    if cell.is_code:
        _reject_test_markers(cell, is_in_question, master, warn)
    strips_all_code = bool(master.settings.get("strip_solutions_from_all_cells"))
    if is_solution or (cell.is_code and strips_all_code):
        if cell.is_code:
            cell.source = _normalize_markers(cell, master.source.is_strict, warn)
        return
    marked = [i for i, line in enumerate(lines) if _has_solution_marker(line, cell.is_code)]
    if not marked:
        return
    message = f"`{lines[marked[0]].strip()}` is in no solution block"
    advice = "Put its cell between raw cells `# BEGIN SOLUTION` and `# END SOLUTION`."
    if master.source.is_strict:
        raise cell.make_error(f"{message}, so it would be published. {advice}")
    if not cell.is_code:
        cell.stub = _remove_written_solution(lines, marked)
    elif any(_is_strong_marker(lines[index]) for index in marked):
        cell.source = _normalize_markers(cell, False, warn)
        cell.stub = strip_marked_lines(stub_marked_statements(cell.source))
    effect = "the whole cell" if cell.stub is None else "the cell without what it marks"
    warn(f"{cell.location}: {message}. Students get {effect}.")


def _normalize_markers(cell: SourceCell, is_strict: bool, warn: Warn) -> str:
    def report_doubt(message: str) -> None:
        if is_strict:
            raise GraderError(f"{cell.location}, {message} Correct or reword it.")
        warn(f"{cell.location}, {message} Students do not get the code that it marks.")

    try:
        return normalize_markers(cell.source, report_doubt)
    except MarkerError as error:
        raise GraderError(f"{cell.location}, {error}") from None


def _reject_test_markers(
    cell: SourceCell, is_in_question: bool, master: Master, warn: Warn
) -> None:
    """Reject a hidden test outside a tests block. `# HIDDEN` may also label a cell of setup."""
    for index, line in enumerate(cell.source.strip().split("\n")):
        message = f"`{line.strip()}` is outside a tests block, so students would get this cell."
        is_label = index == 0 and HIDDEN_MARKER.fullmatch(line)
        is_test = is_in_question or _TEST_CODE.search(cell.source.strip())
        if _TEST_MARKER.search(line) or (is_label and (is_test or _reads_answer(cell, master))):
            raise cell.make_error(message)
        if is_label:
            warn(f"{cell.location}: {message}")


def _reads_answer(cell: SourceCell, master: Master) -> bool:
    """Return whether `cell` reads a name that an earlier question of `master` defines."""
    sources = [other.source for other in master.cells if other.question and other.is_code]
    statements = [s for source in sources for s in parse_cell(source).statements]
    names = find_free_names(s.names for s in parse_cell(cell.source).statements)
    return any(names & s.names.binds for s in statements if not s.is_import)


def _remove_written_solution(lines: list[str], marked: list[int]) -> str:
    """Remove the lines from the first marker, to the last if it is an end marker, or to the end."""
    has_end = split_words(lines[marked[-1]])[:1] == ["END"]
    start = 0 if has_end and len(marked) == 1 else marked[0]
    return "\n".join([*lines[:start], *(lines[marked[-1] + 1 :] if has_end else [])])


def _is_strong_marker(line: str) -> bool:
    """Return whether `line` marks code. `# Solution` may only head a worked example."""
    match = find_marker(line)
    if match and match.code.strip():
        return match.marker is not Marker.BEGIN  # that works only at the start of a line
    return line.isupper() or len(split_words(line)) > 1


def _has_solution_marker(line: str, is_code: bool) -> bool:
    match = find_marker(line)
    if is_code:
        return match is not None
    # In Markdown, a line that starts with `#` is a heading, which may mention a solution.
    return bool(_MARKDOWN_SOLUTION_MARKER.match(line) or (match and match.code.strip()))
