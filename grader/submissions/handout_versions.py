"""Compare a submission with the current handout, which the author may have corrected since.

A setup cell lists digests of its handout's code. They show which given statements the student left
unchanged, although they differ from the current ones. Handouts of release 1 have no such list.
"""

import ast
import difflib
import functools
import re
from collections.abc import Iterator

from ..core.seeding import derive_seed
from ..model.bundle import Cell, Manifest, Question
from ..notebooks.statements import (
    SETUP_MARKER,
    Statement,
    list_statements,
    normalize_source,
    parse_cell,
)
from .alignment import Alignment
from .program import GivenChange, Step

_DIGEST_PREFIX = "# Version: "
_DIGEST_LINE = re.compile(rf"^{_DIGEST_PREFIX}([0-9a-f ]*)$", re.MULTILINE)
_SIMILAR_NAME, _NEARLY_EQUAL_NAME = 0.5, 0.8


def format_version_comment(handout: list[Cell]) -> str:
    """Return the line of the setup cell that identifies the code of `handout`."""
    return _DIGEST_PREFIX + " ".join(sorted(_compute_handout_digests(handout)))


class HandoutVersion:
    """The version of the handout from which the cells in `alignment` were made."""

    def __init__(self, alignment: Alignment, manifest: Manifest) -> None:
        self._alignment, self._manifest = alignment, manifest
        lines = (
            _DIGEST_LINE.search(c.source) for c in alignment.cells if _DIGEST_PREFIX in c.source
        )
        match = next(filter(None, lines), None)
        self._digests = set(match[1].split()) if match else None

    @functools.cached_property
    def is_current(self) -> bool:
        """False if the version is another one, or unknown."""
        return self._digests == _compute_handout_digests(self._manifest.handout)

    @property
    def is_outdated(self) -> bool:
        return self._digests is not None and not self.is_current

    @functools.cached_property
    def predates_versions(self) -> bool:
        """Whether the submission has a setup cell without digests, as release 1 built it."""
        cells = self._alignment.cells
        return self._digests is None and any(SETUP_MARKER in cell.source for cell in cells)

    def has_other_signature(self, question: Question) -> bool:
        """Return whether the author changed the parameters of a function of `question`."""
        stubs = self._list_stubs(question) if self.is_outdated else []
        digests = {_compute_signature_digest(stub.source) for stub in stubs if stub.is_definition}
        return not digests <= (self._digests or set())

    def find_given_changes(self, steps: list[Step]) -> list[GivenChange]:
        """Pair each given statement that `steps` lack with the step that has the same purpose."""
        submitted = {normalize_source(step.statement.source) for step in steps}
        current = {normalize_source(s.source) for s in list_statements(self._manifest.handout)}
        unmatched = [s for s in steps if normalize_source(s.statement.source) not in current]
        matches, changes = self._alignment.handout_index_by_cell, []
        for index, statement in self._list_given_statements():
            if normalize_source(statement.source) in submitted:
                continue
            candidates = [
                s for s in unmatched if _get_purpose(s.statement) == _get_purpose(statement)
            ]
            unedited = [
                s
                for s in candidates
                if _compute_digest(s.statement.source) in (self._digests or ())
            ]
            if index in matches.values():
                candidates = [s for s in candidates if matches.get(s.cell_number or 0) == index]
            for step in (unedited or candidates)[:1]:
                python = parse_cell(self._manifest.handout[index].source).python
                replacement = Step(statement, step.cell_number, f"<handout cell {index}>", python)
                is_correction = bool(unedited) or self._is_presumed_correction(index, step)
                changes.append(GivenChange(step, replacement, is_correction))
                unmatched.remove(step)
        return changes

    def find_old_names(self, steps: list[Step]) -> dict[str, str]:
        """Return, for each answer that `steps` do not define, the name under which they do."""
        bound = {name for step in steps for name in step.statement.names.binds}
        missing = [(q, n) for q in self._manifest.questions for n in q.names if n not in bound]
        if not missing or self.is_current or any(step.statement.is_opaque for step in steps):
            return {}
        cells = [*self._manifest.handout, *self._manifest.solution]
        taken = {n for s in list_statements(cells) if s.is_definition for n in s.names.binds}
        taken |= {n for s in list_statements(self._manifest.handout) for n in s.names.binds}
        ranked = [
            (rank, index, name, old_name)
            for question, name in missing
            if not any(re.search(rf"\bglobal .*\b{name}\b", s.statement.source) for s in steps)
            for stub in self._list_stubs(question)
            if name in stub.names.binds
            for index, step in enumerate(steps)
            for old_name in step.statement.names.binds - taken
            if (rank := self._rank_old_name(question, name, stub, old_name, step))
        ]
        old_names: dict[str, str] = {}
        for *_, name, old_name in sorted(ranked, reverse=True):
            if old_name not in old_names.values():
                old_names.setdefault(name, old_name)
        return old_names

    def _is_presumed_correction(self, handout_index: int, step: Step) -> bool:
        """Without digests, a constant that differs in a given cell counts as the author's change.

        The corrected constant then applies in the first run, which is an answer's one attempt.
        """
        statement, cell = step.statement, self._manifest.handout[handout_index]
        is_constant = statement.is_inert and not (statement.is_definition or statement.names.uses)
        is_in_cell = self._alignment.get_original(step.cell_number or 0) is cell
        return self.predates_versions and is_constant and is_in_cell and cell.role == "given"

    def _rank_old_name(
        self, question: Question, name: str, stub: Statement, old_name: str, step: Step
    ) -> tuple[bool, bool, bool, float] | None:
        """Return how well `step`, which binds `old_name`, fits `stub`; None if it does not."""
        statement = step.statement
        similarity = difflib.SequenceMatcher(None, name.lower(), old_name.lower()).ratio()
        is_same_kind = statement.is_definition == stub.is_definition and not statement.is_import
        is_in_position = is_same_kind and step.cell_number in self._find_answer_cells(question)
        has_signature = has_docstring = False
        if is_same_kind and stub.is_definition:
            sources = statement.source, stub.source
            has_signature = len(set(map(_compute_signature_digest, sources))) == 1
            has_docstring = _get_docstring(statement.source) == _get_docstring(stub.source) != ""
        is_similar = similarity >= (_SIMILAR_NAME if has_signature else _NEARLY_EQUAL_NAME)
        if is_in_position or has_docstring or is_similar:
            return has_docstring, is_in_position, has_signature, similarity
        return None

    def _find_answer_cells(self, question: Question) -> range:
        alignment = self._alignment
        indices = alignment.get_answer_indices(question.name)
        has_position = indices and len(alignment.handout_index_by_cell) > 1
        return alignment.find_cells_around(indices) if has_position else range(0)

    def _list_stubs(self, question: Question) -> list[Statement]:
        statements = list_statements(c for c in self._manifest.handout if c.role == "answer")
        return [s for s in statements if s.names.binds.intersection(question.names)]

    def _list_given_statements(self) -> Iterator[tuple[int, Statement]]:
        """Yield the statements that are not the student's to write, with their handout indices."""
        answer_names = {name for question in self._manifest.questions for name in question.names}
        solution = {s.source for s in list_statements(self._manifest.solution)}
        for index, cell in enumerate(self._manifest.handout):
            for statement in list_statements([cell]) if cell.role in ("given", "answer") else ():
                is_answer = cell.role == "answer" and statement.names.binds & answer_names
                if statement.source in solution and not is_answer:
                    yield index, statement


def _get_purpose(statement: Statement) -> object:
    """Return the names that `statement` sets or, if there are none, the function that it calls."""
    return (statement.names.binds | statement.names.alters) or statement.source.partition("(")[0]


def _compute_handout_digests(handout: list[Cell]) -> frozenset[str]:
    cells = [cell for cell in handout if cell.is_code and cell.role in ("given", "answer")]
    return _compute_cell_digests(tuple((cell.role, cell.source) for cell in cells))


@functools.lru_cache(maxsize=4)
def _compute_cell_digests(cells: tuple[tuple[str, str], ...]) -> frozenset[str]:
    digests = set()
    for role, source in cells:
        for statement in parse_cell(source).statements:
            digests.add(_compute_digest(statement.source))
            if role == "answer" and statement.is_definition:
                digests.add(_compute_signature_digest(statement.source))
    return frozenset(digests)


def _compute_digest(source: str) -> str:
    return f"{derive_seed(normalize_source(source)):08x}"


def _compute_signature_digest(source: str) -> str:
    """Identify the parameters and defaults of a function, or of the methods of a class."""
    node = ast.parse(source).body[0]
    functions = node.body if isinstance(node, ast.ClassDef) else [node]
    signatures = [function.args for function in functions if isinstance(function, ast.FunctionDef)]
    parts = [
        part.arg if isinstance(part, ast.arg) else ast.get_source_segment(source, part) or ""
        for signature in signatures
        for part in ast.iter_child_nodes(signature)
    ]
    return _compute_digest(",".join(parts))


def _get_docstring(source: str) -> str:
    node = ast.parse(source).body[0]
    return (isinstance(node, (ast.FunctionDef, ast.ClassDef)) and ast.get_docstring(node)) or ""
