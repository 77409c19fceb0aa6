"""The loader and the runtime of each kind of submission. Register a new kind here."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..model.bundle import Manifest, SubmissionKind
from ..model.submission import Submission
from ..submissions.project_selection import load_project_submission
from ..submissions.selection import load_notebook_submission
from .check_executor import CheckExecutor
from .notebook_runtime import NotebookRuntime
from .projects.runtime import ProjectCheckExecutor, ProjectRuntime
from .runtime import Runtime, RuntimeContext


@dataclass(frozen=True)
class SubmissionHandler:
    # Reads a student's paths without executing anything. Raises `UnreadableSubmission`.
    load_submission: Callable[[list[Path], Manifest], Submission]
    create_runtime: Callable[[Submission, RuntimeContext], Runtime]
    # Extends the executor of check functions to the checks that the runtime runs by itself.
    wrap_executor: Callable[[Runtime, CheckExecutor], CheckExecutor] = lambda _, executor: executor
    # The loader reads only some of the files. Cache keys and payloads then hold its result.
    is_selective: bool = False


SUBMISSION_HANDLERS = {
    SubmissionKind.NOTEBOOK: SubmissionHandler(load_notebook_submission, NotebookRuntime),
    SubmissionKind.PROJECT: SubmissionHandler(
        load_project_submission, ProjectRuntime, ProjectCheckExecutor, is_selective=True
    ),
}


def load_selected_files(paths: list[Path], manifest: Manifest) -> Submission | None:
    """Return the submission if its loader `is_selective`. None means that every file counts."""
    handler = SUBMISSION_HANDLERS[manifest.submission_kind]
    return handler.load_submission(paths, manifest) if handler.is_selective else None
