"""`grader check`: run a notebook and the self-checks that it carries, as a kernel would."""

import contextlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from .core.errors import REQUEST_ERRORS
from .core.outcomes import Outcome
from .errors import GraderError, UnreadableSubmission
from .execution.isolation import Isolation
from .execution.launcher import Launcher, create_launcher
from .execution.limits import Limits
from .execution.session import SHARED_SNAPSHOT, Session, SnapshotKey
from .model.bundle import Cell
from .notebooks.parsing import read_cells
from .notebooks.statements import list_statements
from .rpc.client import RpcClient
from .rpc.proxies import Namespace
from .submissions.files import MAX_BYTES, walk_files
from .submissions.preparation import build_unmodified_program


@dataclass
class SelfCheckResult:
    question: str
    passed: bool
    text: str
    is_recording_incomplete: bool = False  # a check needed a reference reply that is missing


@dataclass
class LocalCheckReport:
    """True if every public check passed."""

    verdicts: list[SelfCheckResult]
    errors: dict[int, str]  # the first error of each cell, by cell number

    def __bool__(self) -> bool:
        return all(verdict.passed for verdict in self.verdicts)


def check(notebook: str | Path, timeout: float = 120) -> LocalCheckReport:
    """Run a student's `notebook` and the public checks that it carries.

    It runs unconfined, on a copy of the files beside it. `timeout` (seconds) limits each statement.
    """
    path = Path(notebook)
    try:
        cells = read_cells(PurePosixPath(path.name), path.read_bytes())
    except OSError as error:
        raise GraderError(f"Cannot read {path}: {error.strerror}.") from None
    except UnreadableSubmission as error:
        raise GraderError(str(error)) from None
    if not _find_setup_cells(cells):
        raise GraderError(
            f"{path} has no self-checks. Copy the first cell of the handout back into it."
        )
    with contextlib.closing(create_launcher(Isolation(confined=False))) as launcher:
        return run_self_checks(launcher, cells, _read_nearby_files(path), Limits(timeout, 1 << 40))


def run_self_checks(
    launcher: Launcher,
    cells: list[Cell],
    files: dict[str, bytes],
    limits: Limits,
    links: Mapping[str, Path] | None = None,
) -> LocalCheckReport:
    """Handouts of every release must keep the attributes of `grader` that this function uses."""
    setup = build_unmodified_program(_find_setup_cells(cells)[:1], [])
    with contextlib.closing(Session(launcher, setup, files, limits, seed=0)) as session:
        try:
            names = session.run(SHARED_SNAPSHOT, lambda client: Namespace(client).grader.questions)
        except REQUEST_ERRORS:
            names = None
    if not isinstance(names, list):
        raise GraderError("The set-up cell is damaged. Copy it again from the handout.")
    program = build_unmodified_program(cells, names)
    with contextlib.closing(Session(launcher, program, files, limits, 0, links=links)) as session:
        results = [_run_self_check(session, name) for name in names]
    errors: dict[int, str] = {}
    for index, error in session.step_errors.items():
        step = program.steps[index]
        errors.setdefault(step.cell_number or 0, f"`{step.statement.first_line}`: {error.message}")
    return LocalCheckReport(results, errors)


def _find_setup_cells(cells: list[Cell]) -> list[Cell]:
    return [cell for cell in cells if any(s.is_setup for s in list_statements([cell]))]


def _run_self_check(session: Session, question: str) -> SelfCheckResult:
    def call_self_check(client: RpcClient) -> SelfCheckResult:
        report = Namespace(client).grader.check(question)
        is_incomplete = getattr(report, "is_recording_incomplete", False) is True
        return SelfCheckResult(question, report.passed is True, str(report.text()), is_incomplete)

    try:
        return session.run(SnapshotKey(question), call_self_check)
    except REQUEST_ERRORS as error:
        outcome = getattr(error, "outcome", Outcome.NOT_RUN)
        return SelfCheckResult(question, False, f"{question}: {outcome}. {error}")


def _read_nearby_files(notebook: Path) -> dict[str, bytes]:
    """Read the smallest files that fit in `MAX_BYTES`: the directory may be a whole home."""
    entries = []
    with contextlib.suppress(UnreadableSubmission):
        for name, file in walk_files(notebook.parent.resolve()):
            entries.append((file.stat().st_size, str(name), file))
    files, total_size = {}, 0
    for size, relative_name, file in sorted(entries):
        total_size += size
        if total_size <= MAX_BYTES and os.access(file, os.R_OK):
            files[relative_name] = file.read_bytes()
    return files
