"""Load a notebook submission: select its main file by content, and keep the files beside it."""

import functools
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..errors import UnreadableSubmission, WrongAssignment
from ..model.bundle import Cell, Manifest
from ..model.submission import Submission
from ..model.text import escape_surrogates
from ..notebooks.inclusion import find_included_notebooks
from ..notebooks.parsing import NBGRADER_ID_PREFIX, is_notebook, is_script, read_cells
from ..notebooks.statements import SETUP_MARKER, list_statements, normalize_source
from ..sandbox.paths import HOME_DIRECTORY, WORK_DIRECTORY
from .files import Files, collect_files, flatten_versions

MAX_CANDIDATES = 200

_ASSIGNMENT_NAME = re.compile(re.escape(SETUP_MARKER) + r" for ([^\"'\n]+)")

Candidates = dict[PurePosixPath, list[Cell]]


@dataclass(order=True)
class _Rank:
    """The candidate with the greatest rank is graded."""

    matches_assignment: bool
    answer_count: int
    is_notebook: bool
    recency: tuple[bool, bool, int, int, bool]
    code_length: int
    assignment_name: str  # from its setup cell; empty if it has none


def load_notebook_submission(paths: list[Path], manifest: Manifest) -> Submission:
    """Raise `UnreadableSubmission` if `paths` hold no readable work on this assignment."""
    files = collect_files(paths)
    candidates, errors = _read_candidates(files)
    notes = _merge_nbgrader_notebooks(candidates, files, manifest)
    scripts = {name.stem: cells for name, cells in candidates.items() if is_script(name)}
    included = _absorb_included_notebooks(candidates, files, manifest)
    ranks = {
        name: _rank(name, cells + included.get(name, []), scripts, manifest)
        for name, cells in candidates.items()
    }
    if not ranks:
        raise next(iter(errors.values()))
    main = max(ranks, key=ranks.__getitem__)
    if not ranks[main].answer_count:  # the student's work may be in an unreadable file
        has_code_questions = any(question.names for question in manifest.questions)
        for name, error in errors.items():
            if has_code_questions or not is_script(name):
                raise error
    if not ranks[main].matches_assignment:
        other = ranks[main].assignment_name
        cause = f"it is the handout of {other}" if other else "it answers none of the questions"
        raise WrongAssignment(f"{main} is not {manifest.name}: {cause}.")

    notes += [f"Ignored: {error}" for error in errors.values()]
    others = [name for name in candidates if name != main]
    if rivals := [str(name) for name in others if ranks[name].answer_count or not is_script(name)]:
        notes.append(f"Graded {main}, which answers at least as much as {', '.join(rivals[:5])}.")
    ties = [
        str(name)
        for name in others
        if ranks[name].answer_count == ranks[main].answer_count > 0 and not is_script(name)
        if _normalize_code(candidates[name]) != _normalize_code(candidates[main])
    ]
    review_flags = []
    if ties:
        review_flags.append(
            f"{', '.join(ties[:5])} answers as much as {main}, differently. Which is meant?"
        )
    return Submission(
        cells=candidates[main],
        file=escape_surrogates(main),
        files=_select_support_files(main, files),
        notes=[escape_surrogates(note) for note in notes],
        review_flags=[escape_surrogates(flag) for flag in review_flags],
    )


def _read_candidates(files: Files) -> tuple[Candidates, dict[PurePosixPath, UnreadableSubmission]]:
    """Parse the notebooks and scripts. Return those that are readable, and the others' errors."""
    names = [name for name, data in files.items() if is_notebook(name, data) or is_script(name)]
    if not names:
        listing = ", ".join(map(str, list(files)[:5])) or "nothing"
        raise UnreadableSubmission(
            f"It has no notebook (.ipynb) or script (.py). Found: {listing}."
        )
    # An empty module, such as `__init__.py`, is valid beside other work.
    names = [name for name in names if files[name].strip() or not is_script(name)] or names
    names.sort(key=lambda name: (is_script(name), len(name.parts)))
    candidates, errors = {}, {}
    for name in names[:MAX_CANDIDATES]:
        try:
            candidates[name] = read_cells(name, files[name])
        except UnreadableSubmission as error:
            errors[name] = error
    return candidates, errors


def _merge_nbgrader_notebooks(
    candidates: Candidates, files: Files, manifest: Manifest
) -> list[str]:
    """Replace the notebooks of a multi-notebook nbgrader assignment by one candidate.

    Each file is identified by its cell ids. Return a note for each notebook that is missing.
    """
    handout_ids = {cell.id for cell in manifest.handout if cell.id.startswith(NBGRADER_ID_PREFIX)}
    unassigned = [
        name
        for name, cells in candidates.items()
        if any(cell.id.startswith(NBGRADER_ID_PREFIX) for cell in cells)
        if b'"grade_id"' in files[name]  # our handout has all the notebooks, and only the ids
    ]
    merged: Candidates = {}
    notes = []
    for notebook_name in manifest.notebook_names:
        cells = {name: read_cells(name, files[name], notebook_name) for name in unassigned}
        ranks = {
            name: (sum(cell.id in handout_ids for cell in cells[name]), name.stem == notebook_name)
            for name in unassigned
        }
        best = max(ranks, key=ranks.__getitem__, default=None)
        if best is not None and ranks[best][0]:
            merged[best] = cells[best]
            unassigned.remove(best)
        else:
            notes.append(f"{notebook_name}.ipynb is missing or unreadable.")
    if not merged:
        return []
    for name in merged:
        del candidates[name]
    candidates[min(merged)] = [cell for cells in merged.values() for cell in cells]
    return notes


def _absorb_included_notebooks(
    candidates: Candidates, files: Files, manifest: Manifest
) -> Candidates:
    """Remove the notebooks that a candidate runs with `%run`. Return their cells, by candidate.

    A notebook that has more of the handout than the one that runs it remains a candidate.
    """

    def count_handout_cells(cells: list[Cell]) -> int:
        return len({cell.source for cell in cells} & {cell.source for cell in manifest.handout})

    def resolve_path(name: PurePosixPath, relative_name: str) -> PurePosixPath:
        return PurePosixPath(posixpath.normpath(name.parent / relative_name))

    def read_file(name: PurePosixPath, relative_name: str) -> bytes | None:
        return files.get(resolve_path(name, relative_name))

    absorbed: Candidates = {}
    for name in list(candidates):
        cells = candidates.get(name, [])
        included = find_included_notebooks(cells, functools.partial(read_file, name))
        for relative_name, notebook in included.items():
            path = resolve_path(name, relative_name)
            if path != name and count_handout_cells(notebook) <= count_handout_cells(cells):
                absorbed.setdefault(name, []).extend(notebook)
                candidates.pop(path, None)
    return absorbed


def _rank(
    name: PurePosixPath, cells: list[Cell], scripts: dict[str, list[Cell]], manifest: Manifest
) -> _Rank:
    code = "\n".join(cell.source for cell in cells if cell.is_code)
    star_imported_cells = [
        cell
        for stem, script in scripts.items()
        if re.search(rf"from {re.escape(stem)} import \*", code)
        for cell in script
    ]
    definitions = _list_definitions([*cells, *star_imported_cells])
    new_definitions = definitions - _list_definitions(manifest.handout)
    expected_names = {name for question in manifest.questions for name in question.names}
    defined_names = expected_names & {name for name, _ in definitions}
    answered_names = expected_names & {name for name, _ in new_definitions}

    assignment_name = match[1] if (match := _ASSIGNMENT_NAME.search(code)) else ""
    if assignment_name and assignment_name != manifest.name:
        matches_assignment = 2 * len(defined_names) > len(expected_names)
    else:
        sources = {cell.source.strip() for cell in cells}
        kept = [cell.source.strip() in sources for cell in manifest.handout if cell.role == "given"]
        has_most_given_cells = 2 * sum(kept) > len(kept) + 1
        matches_assignment = bool(
            assignment_name or defined_names or not expected_names or has_most_given_cells
        )
    return _Rank(
        matches_assignment=matches_assignment,
        answer_count=len(answered_names),
        is_notebook=not is_script(name),
        recency=_estimate_recency(name, manifest.name),
        code_length=len(code),
        assignment_name=assignment_name,
    )


def _estimate_recency(name: PurePosixPath, assignment: str) -> tuple[bool, bool, int, int, bool]:
    """Return a sort key that is greater for a path that suggests a later version."""
    words = set(re.findall(r"[a-z]+", str(name).lower()))
    copy_number = max(map(int, re.findall(r"(?:\(|v)(\d{1,3})\b", name.stem)), default=0)
    return (
        not words & {"old", "draft", "backup"},
        "final" in words,
        -len(name.parts),
        copy_number,
        name.stem.lower() == assignment.lower(),
    )


def _list_definitions(cells: list[Cell]) -> set[tuple[str, str]]:
    """Return each name that `cells` bind, with the source of the statement that binds it."""
    return {(name, s.source) for s in list_statements(cells) for name in s.names.binds}


def _normalize_code(cells: list[Cell]) -> list[str]:
    return [normalize_source(cell.source) for cell in cells if cell.is_code]


def _select_support_files(main: PurePosixPath, files: Files) -> dict[str, bytes]:
    """Return the files up to one directory above `main`, by path relative to its directory."""
    files, main = flatten_versions(files, main)
    selected = {}
    for name, content in files.items():
        if name == main:
            continue
        if name.is_relative_to(main.parent):
            selected[str(name.relative_to(main.parent))] = content
        elif name.is_relative_to(main.parent.parent):
            relative = name.relative_to(main.parent.parent)
            if relative.parts[0] not in (WORK_DIRECTORY, HOME_DIRECTORY):
                selected[f"../{relative}"] = content
    directories = {str(parent) for name in selected for parent in PurePosixPath(name).parents}
    return {name: content for name, content in selected.items() if name not in directories}
