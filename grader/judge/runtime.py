"""The interface through which the judge runs a submission, whatever its kind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from ..execution.gpus import GpuSlot
from ..execution.launcher import Launcher
from ..execution.limits import Limits, ResourceUsage
from ..execution.session import Action, SnapshotKey
from ..model.bundle import Bundle, Question
from ..model.grades import QuestionScore
from ..model.interventions import Intervention
from ..notebooks.statements import Statement

T = TypeVar("T")


@dataclass(frozen=True)
class RuntimeContext:
    """What a runtime is created from, besides the submission."""

    bundle: Bundle
    questions: Sequence[Question]  # those whose checks will run
    launcher: Launcher
    limits: Limits
    seed: int


@dataclass(frozen=True)
class StudentWork:
    """What the student wrote for one question, for staff to read."""

    code: str = ""
    answer: str | None = None  # Markdown; None if there is no written answer
    images: list[str] = field(default_factory=list)
    interventions: list[Intervention] = field(default_factory=list)  # on the written answer


@dataclass(frozen=True)
class Counterfactual:
    """Another way to run the submission, without something that the grader did or decided."""

    interventions: dict[str, Intervention]  # by question: the cause, if it scores better this way
    create_runtime: Callable[[Sequence[Question]], "Runtime"]  # which checks these questions
    can_earn: bool = False  # a better score counts, instead of making the points pending


class Diagnostics(Protocol):
    """Explains how a submission ran."""

    def get_errors(self, question: Question) -> list[str]:
        """Return the errors in code on which the answer to `question` depends."""

    def get_notes(self) -> list[str]:
        """Return notes for the student."""

    def get_review_flags(self) -> list[str]:
        """Return the reasons why staff should review the submission."""

    def find_interventions(self, question: Question, score: QuestionScore) -> list[Intervention]:
        """Return the interventions on which the failed checks of `score` may depend."""


class SnapshotRunner(Protocol):
    def run(self, key: SnapshotKey, action: Action[T], use_temporary_snapshot: bool = False) -> T:
        """Apply `action` to a snapshot, or to a copy of it. Raise `CheckAborted` after a fault."""

    def close(self) -> None:
        """Stop every sandbox."""


class Runtime(SnapshotRunner, Protocol):
    """One submission in its sandboxes."""

    @property
    def usage(self) -> ResourceUsage: ...

    @property
    def is_stateless(self) -> bool:
        """Whether the submission is unable to keep a value in memory from one check to the next."""

    def start(self) -> None:
        """Execute the submission's top-level code."""

    def select_snapshots(self, question: Question) -> list[SnapshotKey]:
        """Return the snapshots on which to try `question`, in order. The best score counts."""

    def can_share_snapshot(self, question: Question) -> bool:
        """Return whether a pass on `SHARED_SNAPSHOT` implies a pass on the question's own."""

    def open_on_gpu(self, launcher: Launcher, gpu: GpuSlot) -> SnapshotRunner:
        """Return a separate runner of this submission that has access to `gpu`."""

    def get_dependencies(self, question: Question) -> set[str]:
        """Return the global names on which the answer to `question` depends."""

    def list_counterfactuals(self, failed_questions: Sequence[Question]) -> list[Counterfactual]:
        """Return the other runs that are worth trying. They share this run's budget."""

    def list_statements(self) -> list[Statement]:
        """Return the top-level statements of all the submitted code."""

    def get_student_work(self, question: Question) -> StudentWork: ...

    def capture_diagnostics(self) -> Diagnostics:
        """Record the errors so far. After a hidden check, an error could contain its inputs."""
