"""Convert a submission's cells to a `Program`: undo, skip and restore handout code."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto

from ..model.bundle import Cell, Manifest, Question
from ..notebooks.dependencies import find_free_names
from ..notebooks.inclusion import read_included_notebook
from ..notebooks.never_run import is_never_run
from ..notebooks.parsing import MAX_STATEMENTS
from ..notebooks.statements import (
    ParsedCell,
    Statement,
    list_statements,
    normalize_source,
    parse_cell,
)
from ..sandbox.config import Feature
from .alignment import Alignment
from .check_positions import find_check_position, find_first_step, find_last_check_call
from .handout_versions import HandoutVersion
from .program import GivenChange, Program, Step

# A false match only costs time.
_FEATURE_PATTERNS = {
    Feature.CUDA: re.compile(r"cuda|[\"']mps[\"']"),
    Feature.COLAB: re.compile(r"^(from|import) google\.colab", re.MULTILINE),
    Feature.CONCURRENCY: re.compile(
        r"thread|(?<!pre)(?<!post)process|concurrent|fork|spawn|popen|system\(", re.IGNORECASE
    ),
    Feature.PATH_ALIASES: re.compile(r"[/\"'](?:content|kaggle|tmp)\b"),
    Feature.AUTORELOAD: re.compile(r"%autoreload|_magic\(.autoreload"),
}
_CONFIGURATION_SUFFIXES = (".py", ".sh", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".json")
_MAX_CONFIGURATION_BYTES = 1 << 20

CellsByNumber = dict[int, ParsedCell]


class GivenCode(Enum):
    """Which version of a given statement runs, where the submission and the handout differ."""

    CORRECTED = auto()  # the handout's if the author changed it, and otherwise the student's
    HANDOUT = auto()
    SUBMITTED = auto()


@dataclass(frozen=True)
class Variation:
    """How to read a submission. `judge.variations` proposes others than the default."""

    given_code: GivenCode = GivenCode.CORRECTED
    keeps_locked_additions: bool = False  # what the student added to read-only cells
    keeps_submitted_files: bool = False  # in place of the given files with the same names
    skipped_steps: frozenset[tuple[str, int]] = frozenset()  # values of `Step.key`
    checked_after_cell: int | None = None  # replaces every check position


def build_program(
    cells: list[Cell],
    manifest: Manifest,
    questions: Iterable[Question] = (),
    files: Mapping[str, bytes] | None = None,
    given_files: Mapping[str, bytes] | None = None,
    variation: Variation | None = None,
) -> Program:
    """Return the program to grade, with a check position for each of `questions`.

    `files` are the student's other files, and `given_files` those that replace them.
    """
    variation, given_files = variation or Variation(), given_files or {}
    files = {name: data for name, data in (files or {}).items() if name not in given_files}
    alignment, parsed_cells = Alignment(cells, manifest.handout), _parse_code_cells(cells)
    locked = _restore_locked_cells(parsed_cells, alignment, variation.keeps_locked_additions)
    notes = [f"Cell {number} is read-only, so its changes were undone." for number in locked]
    _remove_never_run_cells(parsed_cells, alignment, manifest)
    _remove_demonstrations(parsed_cells, alignment)
    steps = _inline_notebooks(_list_steps(parsed_cells), {**files, **given_files})
    steps = _remove_setup_and_stubs(steps, alignment)

    version = HandoutVersion(alignment, manifest)
    changes = _select_given_changes(version, steps, variation.given_code)
    replacements = {change.step: change.replacement for change in changes}
    steps = [replacements.get(s, s) for s in steps if s.key not in variation.skipped_steps]
    if numbers := ", ".join(map(str, sorted({c.step.cell_number or 0 for c in changes}))):
        notes.append(f"The given code in cell {numbers} was updated to the current handout's.")
    old_names = version.find_old_names(steps)
    steps = _add_aliases(steps, old_names)
    notes += [f"Your `{old}` was checked as `{new}`." for new, old in old_names.items()]

    restored_steps = _find_deleted_handout_steps(steps, manifest)
    if restored_names := sorted(_get_bound_names(restored_steps) - _get_bound_names(steps)):
        notes.append(f"Deleted handout code was put back: {', '.join(restored_names)}.")
    if any(c.has_magics and not alignment.is_unchanged(n) for n, c in parsed_cells.items()):
        notes.append("Magics and shell lines that only configure the kernel were skipped.")
    steps = restored_steps + steps
    program = Program(
        steps=steps,
        alignment=alignment,
        required_features=_detect_features(steps, files, given_files),
        function_names=[name for question in manifest.questions for name in question.functions],
        cell_seed=manifest.cell_seed,
        notes=notes,
        solution=manifest.solution,
        data_files=[name for name in files if not name.endswith((".py", ".ipynb"))],
        old_names=old_names,
        corrections=changes,
        restored_cells=[number for number in locked if not alignment.is_nbgrader_test(number)],
    )
    for question in questions:
        program.check_positions[question.name] = (
            find_check_position(program, question, manifest.questions)
            if variation.checked_after_cell is None
            else find_first_step(program, variation.checked_after_cell + 1)
        )
    if manifest.needs_history:
        program.required_features.append(Feature.HISTORY)
    if any(question.shares_namespace for question in manifest.questions):
        program.required_features.append(Feature.NBGRADER)
    return program


def build_unmodified_program(cells: list[Cell], question_names: Iterable[str]) -> Program:
    """Return a program that runs as a kernel would, with the setup cell but no never-run cell."""
    parsed_cells, alignment = _parse_code_cells(cells), Alignment(cells, [])
    _remove_never_run_cells(parsed_cells, alignment, Manifest(""))
    steps = _list_steps(parsed_cells)
    program = Program(steps, alignment, _detect_features(steps, {}, {}))
    for name in question_names:
        program.check_positions[name] = find_last_check_call(program, name)
    return program


def _parse_code_cells(cells: list[Cell]) -> CellsByNumber:
    return {number: parse_cell(cell.source) for number, cell in enumerate(cells, 1) if cell.is_code}


def _list_steps(parsed_cells: CellsByNumber) -> list[Step]:
    return [
        Step(statement, number, f"<cell {number}>", cell.python)
        for number, cell in parsed_cells.items()
        for statement in cell.statements
    ]


def _get_bound_names(steps: Iterable[Step]) -> set[str]:
    return {name for step in steps for name in step.statement.names.binds}


def _restore_locked_cells(
    parsed_cells: CellsByNumber, alignment: Alignment, keeps_additions: bool
) -> list[int]:
    """Replace each edited read-only cell by the handout's. Return the numbers of those cells.

    With `keeps_additions`, the edited cell runs first, so only changes to given values are undone.
    """
    numbers = []
    for number, index in alignment.handout_index_by_cell.items():
        if alignment.handout[index].locked and not alignment.is_unchanged(number):
            source = alignment.handout[index].source
            if keeps_additions:
                source = f"{alignment.get_cell(number).source}\n{source}"
            parsed_cells[number] = parse_cell(source)
            numbers.append(number)
    return numbers


def _inline_notebooks(steps: list[Step], files: Mapping[str, bytes]) -> list[Step]:
    """Replace each `%run NAME.ipynb` by that notebook's steps, so that they are analyzed too."""
    inlined: list[Step] = []
    stack = [(step, frozenset[str]()) for step in reversed(steps)]  # with the including notebooks
    while stack:
        step, ancestors = stack.pop()
        has_room = len(inlined) + len(stack) < MAX_STATEMENTS
        name, cells = read_included_notebook(step.statement, files.get) if has_room else ("", [])
        if not cells:
            inlined.append(step)
        elif name not in ancestors:
            for inner in reversed(_list_steps(_parse_code_cells(cells))):
                cell_name = f"<{name}, cell {inner.cell_number}, run {len(inlined)}>"
                inner = replace(inner, cell_number=step.cell_number, cell_name=cell_name)
                stack.append((replace(inner, included_file=name), ancestors | {name}))
    return inlined


def _select_given_changes(
    version: HandoutVersion, steps: list[Step], given_code: GivenCode
) -> list[GivenChange]:
    if given_code is GivenCode.HANDOUT:
        return version.find_given_changes(steps)
    if given_code is GivenCode.CORRECTED and (version.is_outdated or version.predates_versions):
        return [change for change in version.find_given_changes(steps) if change.is_correction]
    return []


def _add_aliases(steps: list[Step], old_names: Mapping[str, str]) -> list[Step]:
    """Follow each step that binds an old name by one that binds the current name to its value."""
    extended = []
    for step in steps:
        extended.append(step)
        for name, old_name in old_names.items():
            if old_name in step.statement.names.binds:
                source = f"{name} = {old_name}"
                (statement,) = parse_cell(source).statements
                extended.append(Step(statement, None, f"<alias {len(extended)}>", source))
    return extended


def _remove_never_run_cells(
    parsed_cells: CellsByNumber, alignment: Alignment, manifest: Manifest
) -> None:
    """Keep of them only the imports, definitions and constants that other code needs.

    A script is one cell, in which the marked code cannot be told from the rest.
    """
    numbers = {
        number
        for number in parsed_cells
        if is_never_run(alignment.get_cell(number)) or is_never_run(alignment.get_original(number))
    }
    if not numbers or len(alignment.cells) == 1:
        return
    others = [s for n, cell in parsed_cells.items() if n not in numbers for s in cell.statements]
    answer_names = {name for question in manifest.questions for name in question.names}
    required_names = answer_names | {name for s in others for name in s.names.uses}
    for number in sorted(numbers, reverse=True):
        kept: list[Statement] = []
        for statement in reversed(parsed_cells[number].statements):
            is_declaration = statement.is_definition or statement.is_import or statement.is_inert
            if is_declaration and statement.names.binds & required_names:
                kept.insert(0, statement)
                required_names |= statement.names.uses
        parsed_cells[number] = replace(parsed_cells[number], statements=tuple(kept))


def _remove_demonstrations(parsed_cells: CellsByNumber, alignment: Alignment) -> None:
    """Remove unchanged demo cells and nbgrader test cells, unless the student uses their names."""
    demo_numbers = [
        number
        for number in parsed_cells
        if _is_unchanged_demo(number, alignment) or alignment.is_nbgrader_test(number)
    ]
    if not demo_numbers:
        return
    kept = {number: cell for number, cell in parsed_cells.items() if number not in demo_numbers}
    required_names: set[str] = set()
    for number, cell in kept.items():
        if not alignment.is_unchanged(number):
            required_names |= _find_free_names(cell)
    for statement in (statement for cell in kept.values() for statement in cell.statements):
        if statement.is_definition or statement.is_import:
            required_names -= statement.names.binds
    for number in sorted(demo_numbers, reverse=True):
        cell = parsed_cells[number]
        if any(statement.names.binds & required_names for statement in cell.statements):
            required_names |= _find_free_names(cell)
        elif required_names and (imports := [s for s in cell.statements if s.is_star_import]):
            parsed_cells[number] = replace(cell, statements=tuple(imports))
        else:
            del parsed_cells[number]


def _is_unchanged_demo(cell_number: int, alignment: Alignment) -> bool:
    """Changes to comments do not count."""
    original, cell = alignment.get_original(cell_number), alignment.get_cell(cell_number)
    if original is None or original.role != "demo":
        return False
    return normalize_source(original.source) == normalize_source(cell.source)


def _find_free_names(cell: ParsedCell) -> set[str]:
    return find_free_names((s.names for s in cell.statements), include_possible=True)


def _remove_setup_and_stubs(steps: list[Step], alignment: Alignment) -> list[Step]:
    """Remove the setup cell, and each unanswered stub whose name the student defines elsewhere."""
    answer_cells = [cell for cell in alignment.handout if cell.role == "answer"]
    stub_sources = {
        normalize_source(s.source) for s in list_statements(answer_cells) if "..." in s.source
    }
    stubs = {
        step
        for step in steps
        if "..." in step.statement.source
        and normalize_source(step.statement.source) in stub_sources
    }
    answered_names = _get_bound_names(
        step
        for step in steps
        if step not in stubs and not alignment.is_unchanged(step.cell_number or 0)
    )
    superseded = {step for step in stubs if step.statement.names.binds & answered_names}
    return [step for step in steps if not (step.statement.is_setup or step in superseded)]


def _find_deleted_handout_steps(steps: list[Step], manifest: Manifest) -> list[Step]:
    """Return the handout's given statements and imports whose names are used but not defined.

    An import of several names does not count as defining them, because one of them may fail.
    """
    statements = [step.statement for step in steps]
    bound = _get_bound_names(steps)
    bound_alone = {name for s in statements if len(s.names.binds) == 1 for name in s.names.binds}
    sources = {statement.source for statement in statements}
    used = {name for statement in statements for name in statement.names.uses}
    used |= {name for question in manifest.questions for name in question.test_globals}
    restored: list[Step] = []
    for index, cell in reversed(list(enumerate(manifest.handout))):
        if not cell.is_code or cell.role not in ("given", "answer") or is_never_run(cell):
            continue
        parsed = parse_cell(cell.source)
        for statement in reversed(parsed.statements):
            defined = bound_alone if statement.is_import else bound
            is_missing = (statement.names.binds & used) - defined
            is_given = cell.role == "given" or statement.is_import
            if is_missing and is_given and statement.source not in sources:
                restored.insert(0, Step(statement, None, f"<handout cell {index}>", parsed.python))
                used |= statement.names.uses
    return restored


def _detect_features(
    steps: list[Step], files: Mapping[str, bytes], given_files: Mapping[str, bytes]
) -> list[Feature]:
    statements = [step.statement for step in steps if not step.statement.is_setup]
    sources = [s.first_line if s.source == "pass" else s.source for s in statements]
    sources += [
        data.decode(errors="replace") for name, data in files.items() if name.endswith(".py")
    ]
    text = "\n".join(sources)
    texts = dict.fromkeys(Feature, text)
    texts[Feature.PATH_ALIASES] += "".join(  # a path may also come from a script or a setting
        data.decode(errors="replace")
        for name, data in (*files.items(), *given_files.items())
        if name.endswith(_CONFIGURATION_SUFFIXES) and len(data) < _MAX_CONFIGURATION_BYTES
    )
    return [feature for feature, regex in _FEATURE_PATTERNS.items() if regex.search(texts[feature])]
