"""Search everything that students receive for solutions, hidden tests and private files."""

import ast
import contextlib
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from ...errors import GraderError, UnreadableSubmission
from ...notebooks.parsing import read_cells
from ...notebooks.statements import normalize_source
from ..excerpts import ExcerptSearch
from ..model import AssignmentSource, Master, SourceCell, SplitNotebooks, Warn
from ..otter_adapter import SOLUTION_CELL_TAG
from ..private_lines import find_private_line_ranges
from ..source_files import PUBLIC_CHECKS

_SEARCH = ExcerptSearch(min_secret_length=24, min_excerpt_length=80, line_count=3)
_BUNDLE_OR_DATABASE = re.compile(rb"(?s)PK.*run_autograder|SQLite.*CREATE TABLE manual_marks")
_SOLUTION_MARKER = re.compile(r"# (BEGIN )?SOLUTION")
_REGION_MARKER = re.compile(r"BEGIN (SOLUTION|HIDDEN TESTS)|# SOLUTION")
_NOTEBOOK_JSON = re.compile(rb'\s*\{\s*"cells"\s*:')
_IMPORT_LINE = re.compile(r"\s*(import|from) ")
_PUBLIC_CHECKS_FILE = f"{PUBLIC_CHECKS}.py"


class _PublicText(NamedTuple):
    location: str
    normalized: str
    cell: SourceCell | None = None  # None for a file
    has_marker: bool = False  # as a file that was exported from the source has


class _Secret(NamedTuple):
    description: str
    lines: list[str]
    cell_source: str = ""  # of the answer cell that holds a solution region


def reject_leaks(master: Master, notebooks: SplitNotebooks, public_checks: str, warn: Warn) -> None:
    """Raise `GraderError` if the handout, its files or the source `public_checks` hold a secret.

    An imported source gets a warning instead, unless the leak is certain.
    """
    file_texts = {name: _extract_text(name, content) for name, content in master.files.items()}
    _reject_private_files(master, file_texts)
    for cell in find_unmarked_solution_cells(notebooks):
        warn(f"{cell.location}: nothing here is marked as the solution, so students get all of it.")

    checks_location = str(master.source.directory / _PUBLIC_CHECKS_FILE)
    texts = [_PublicText(checks_location, normalize_source(public_checks))]
    texts += [
        _PublicText(cell.location, normalize_source(cell.source), cell)
        for cell in notebooks.handout
    ]
    texts += [
        _PublicText(
            f"the students' file {name}",
            normalize_source(text),
            has_marker=bool(_REGION_MARKER.search(text)),
        )
        for name, text in file_texts.items()
    ]
    for description, lines, source in _list_secrets(master, notebooks):
        excerpts = list(_SEARCH.list_excerpts(map(normalize_source, lines)))
        for text in texts:
            if not any(excerpt in text.normalized for excerpt in excerpts):
                continue
            if master.source.is_strict or _is_certain_leak(excerpts[0], source, text):
                raise GraderError(
                    f"{text.location}: this reveals {description}. Remove or rewrite it there."
                )
            warn(f"{text.location}: this repeats part of {description}, and students get it.")


def reject_published_answers(
    source: AssignmentSource, public_checks: str, reference: Mapping[str, object]
) -> None:
    """Raise `GraderError` if `public_checks` has the value of an answer variable as a literal."""
    literals = [n.value for n in ast.walk(ast.parse(public_checks)) if isinstance(n, ast.Constant)]
    definitions = [d for spec in source.question_specs.values() for d in spec.student_definitions]
    for name in [name for d in definitions if not d.is_callable for name in d.binds]:
        value = reference.get(name)
        is_scalar = isinstance(value, (int, float, str)) and value is not True
        if is_scalar and len(str(value)) > 2 and value in literals:
            raise GraderError(
                f"{source.directory / _PUBLIC_CHECKS_FILE}: {value!r} is the value of `{name}`. "
                "Check only its form there, and its value in hidden_checks.py."
            )


def find_unmarked_solution_cells(notebooks: SplitNotebooks) -> list[SourceCell]:
    """Return the cells of solution blocks that the handout contains unchanged."""
    handout_cells = {(cell.id, cell.source) for cell in notebooks.handout}
    return [
        cell
        for cell in notebooks.solution
        if SOLUTION_CELL_TAG in cell.tags and (cell.id, cell.source) in handout_cells
    ]


def _is_certain_leak(secret: str, source: str, text: _PublicText) -> bool:
    """Return whether `text` is a stray copy of the normalized `secret`, or a file that has it all.

    `source` is the cell that holds `secret`. Authors repeat parts of an answer on purpose, as a
    hint or as the start of a later question.
    """
    if text.cell:
        is_copy = text.normalized in (secret, normalize_source(source))
        return text.cell.is_code and not text.cell.question and is_copy
    return secret in text.normalized and (
        text.has_marker
        or len(secret) >= _SEARCH.min_excerpt_length
        or 2 * len(secret) > len(text.normalized)
    )


def _reject_private_files(master: Master, file_texts: Mapping[str, str]) -> None:
    """Reject a students' file that is a judge file, a build output or a private source file."""
    source = master.source
    private_paths = {
        path.read_bytes().strip(): path
        for path in source.list_private_paths()
        if path.name != _PUBLIC_CHECKS_FILE
    }
    for name, content in master.files.items():
        if (content and content in master.judge_files.values()) or name in master.judge_files:
            raise GraderError(f"{source.path}: {name} is both a students' file and a judge file.")
        is_master = _is_notebook(name, content) and _SOLUTION_MARKER.search(file_texts[name])
        if is_master or _BUNDLE_OR_DATABASE.match(content):
            raise GraderError(
                f"{source.path}: {name} holds solutions, and would go to students. "
                "Remove it from the list of files, or move it out of the directory."
            )
        if content.strip() and (original := private_paths.get(content.strip())):
            raise GraderError(f"{source.path}: the students' file {name} is a copy of {original}.")


def _is_notebook(name: str, content: bytes) -> bool:
    """Also recognize a backup, such as `hw.ipynb.bak` or `hw.ipynb~`."""
    return name.endswith(".ipynb") or bool(_NOTEBOOK_JSON.match(content))


def _extract_text(name: str, content: bytes) -> str:
    """Return the cell sources of a notebook, or the decodable text of any other file."""
    if _is_notebook(name, content):
        with contextlib.suppress(UnreadableSubmission):
            cells = read_cells(PurePosixPath(f"{name}.ipynb"), content)
            return "\n".join(cell.source for cell in cells)
    return content.decode(errors="ignore")


def _list_secrets(master: Master, notebooks: SplitNotebooks) -> Iterator[_Secret]:
    """Yield each removed solution region and each hidden test."""
    stubs = {cell.id: cell.source for cell in notebooks.handout}
    for cell in [cell for cell in notebooks.solution if cell.role == "answer"]:
        lines = cell.source.split("\n")
        for indices in find_private_line_ranges(cell.source, stubs.get(cell.id, "")):
            secret = [lines[index] for index in indices if not _IMPORT_LINE.match(lines[index])]
            yield _Secret(f"the solution of {cell.question}", secret, cell.source)
    for cell in master.cells:
        description = f"the hidden test at {cell.location}"
        if cell.otter_test and cell.otter_test.hidden:
            yield _Secret(description, [cell.otter_test.code])
        for region in cell.hidden_regions:
            yield _Secret(description, region.split("\n"))
