"""Automatic grades and manual scores. docs/formats.md describes each field."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from ..checks.model import CheckResult
from ..core.outcomes import Outcome
from ..errors import WrongAssignment
from .bundle import Manifest
from .interventions import Intervention, InterventionKind
from .submission import SubmissionMetadata, SubmissionSource
from .text import escape_surrogates

# The columns of grades.csv before and after the questions. No question may have these names.
LEADING_CSV_COLUMNS = ("student", "file")
TRAILING_CSV_COLUMNS = ("total", "possible", "pending", "status", "notes")


class GradeStatus(StrEnum):
    """The values are stored in results.db and written to grades.csv."""

    GRADED = "graded"
    INCOMPLETE = "incomplete"  # points are pending because of a grader fault or an exhausted budget
    UNREADABLE = "unreadable"
    WRONG_ASSIGNMENT = "wrong assignment"
    GRADER_FAULT = "grader fault"

    @property
    def has_score(self) -> bool:
        return self in (GradeStatus.GRADED, GradeStatus.INCOMPLETE)


class Component(StrEnum):
    """A separately scored part of a question. The values are stored in results.db."""

    AUTOMATIC = "automatic"
    WRITTEN = "written"


@dataclass
class QuestionScore:
    """The score of one question of one submission."""

    question: str
    possible: float
    earned: float = 0.0
    pending: float = 0.0
    results: list[CheckResult] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # in statements that the answer depends on
    answer: str | None = None  # the written answer in Markdown; None if there is none
    images: list[str] = field(default_factory=list)  # of the written answer, as data URLs
    code: str = ""  # the student's code for an automatic question
    manual_points: float = 0.0  # the maximum of the written component
    comment: str = ""  # from manual scores
    has_written_score: bool = False  # a manual score of the written component applies; not stored
    interventions: list[Intervention] = field(default_factory=list)  # that staff must settle
    held_points: float = 0.0  # of failed checks, and part of `pending` because of `interventions`

    @property
    def failed(self) -> bool:
        return any(result.failed for result in self.results)

    @property
    def unscored_written_points(self) -> float:
        """The points that the written answer adds to `pending` until it has a manual score."""
        return 0.0 if self.answer is None or self.has_written_score else self.manual_points

    @property
    def automatic_pending(self) -> float:
        """The part of `pending` that comes from checks."""
        difference = self.pending - self.unscored_written_points
        return round(difference, 9) if difference > 1e-6 else 0.0  # `pending` is rounded

    @property
    def visible_results(self) -> list[CheckResult]:
        """The results as the student may see them: those of hidden checks are redacted."""
        return [result.redact() if result.hidden else result for result in self.results]

    @property
    def components(self) -> dict[Component, float]:
        """The maximum points of each component that this question has."""
        components = {}
        if automatic_points := round(self.possible - self.manual_points, 9):
            components[Component.AUTOMATIC] = automatic_points
        if self.manual_points or self.answer is not None:
            components[Component.WRITTEN] = self.manual_points
        return components

    def get_interventions(self, component: Component) -> list[Intervention]:
        return [item for item in self.interventions if _get_component(item) == component]

    def get_held_points(self, component: Component) -> float:
        """Return the points that settling the interventions of `component` can award."""
        return self.unscored_written_points if component == Component.WRITTEN else self.held_points

    def list_pending_causes(self) -> list[tuple[Intervention, float]]:
        """Return each intervention on which points depend, with those points."""
        pairs = [(item, self.get_held_points(_get_component(item))) for item in self.interventions]
        return [(intervention, points) for intervention, points in pairs if points]


def _get_component(intervention: Intervention) -> Component:
    is_written = intervention.kind is InterventionKind.MISPLACED_ANSWER
    return Component.WRITTEN if is_written else Component.AUTOMATIC


@dataclass
class Grade:
    student: str
    file: str
    status: GradeStatus
    possible: float
    question_scores: list[QuestionScore] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # visible to the student
    staff_notes: list[str] = field(default_factory=list)
    metadata: SubmissionMetadata | None = None  # if the submission came from an LMS download
    directory: str = ""  # otherwise, the directory that contained it

    @property
    def total(self) -> float | None:
        """The points earned; None, never 0, if the submission could not be graded."""
        if not (self.status.has_score and self.question_scores):
            return None
        return round(sum(score.earned for score in self.question_scores), 6)

    @property
    def pending(self) -> float:
        if self.status == GradeStatus.GRADER_FAULT:
            return self.possible
        return round(sum(score.pending for score in self.question_scores), 6)

    @property
    def all_notes(self) -> list[str]:
        """The notes on the grade and on each question, including those for staff only."""
        question_notes = [f"{s.question}: {note}" for s in self.question_scores for note in s.notes]
        return [*self.cause_notes, *self.notes, *question_notes, *self.staff_notes]

    @property
    def cause_notes(self) -> list[str]:
        """For staff, the interventions because of which points are pending."""
        return [
            f"{score.question} is pending: {intervention.staff_text}"
            for score in self.question_scores
            for intervention, _ in score.list_pending_causes()
        ]

    @property
    def has_grader_fault(self) -> bool:
        """Whether the judge failed, on the whole submission or on one check."""
        outcomes = [result.outcome for score in self.question_scores for result in score.results]
        return self.status == GradeStatus.GRADER_FAULT or Outcome.GRADER_FAULT in outcomes

    def without_details(self) -> "Grade":
        """Return a copy without check results and images, which would fill memory in a class."""
        scores = [replace(score, results=[], images=[]) for score in self.question_scores]
        return replace(self, question_scores=scores)


@dataclass(frozen=True)
class QuestionSummary:
    """The automatic score of one question, with digests in place of the student's work."""

    question: str
    earned: float
    automatic_pending: float
    components: dict[Component, float]  # maximum points
    work_digests: dict[Component, str]  # empty text for a missing written answer


@dataclass(frozen=True)
class GradeSummary:
    """The part of an automatic grade that is fast to load for a whole class."""

    student: str
    metadata: SubmissionMetadata | None
    questions: list[QuestionSummary]


@dataclass(frozen=True)
class RubricItem:
    id: int
    question: str
    text: str
    points: float


@dataclass
class ManualScore:
    """A score that staff gave to one component.

    The total is not stored, so that editing a rubric item updates every score that uses it.
    """

    points: float | None = None  # added to the points of the rubric items
    comment: str = ""  # for an automatic component, the reason for the override
    item_ids: list[int] = field(default_factory=list)
    work_digest: str = ""  # identifies the work that was scored
    automatic_points: float = 0.0  # what the checks gave when it was scored
    # In a settlement, the `Intervention.cause` values that earn the held points, and that do not.
    awarded_causes: list[str] = field(default_factory=list)
    rejected_causes: list[str] = field(default_factory=list)

    @property
    def is_settlement(self) -> bool:
        return bool(self.awarded_causes or self.rejected_causes)

    def get_items(self, rubric: Mapping[int, RubricItem]) -> list[RubricItem]:
        return [item for item in rubric.values() if item.id in self.item_ids]

    def compute_total(self, rubric: Mapping[int, RubricItem], max_points: float) -> float | None:
        """Return the points within 0 and `max_points`, or None if there is only a comment."""
        items = self.get_items(rubric)
        if self.points is None and not items:
            return None
        total = sum(item.points for item in items) + (self.points or 0.0)
        return round(min(max(total, 0.0), max_points), 9)


def make_unreadable_grade(
    source: SubmissionSource, manifest: Manifest, cause: Exception | str
) -> Grade:
    is_wrong_assignment = isinstance(cause, WrongAssignment)
    status = GradeStatus.WRONG_ASSIGNMENT if is_wrong_assignment else GradeStatus.UNREADABLE
    notes = [escape_surrogates(cause)]
    return Grade(source.student, source.file, status, manifest.possible, notes=notes)


def make_placeholder_scores(manifest: Manifest, work: str) -> list[QuestionScore]:
    """Return wholly pending scores, so that staff can score a submission that was not graded.

    The text `work` identifies the submission, in place of each answer.
    """
    return [
        QuestionScore(
            question.name,
            possible=question.points + question.manual_points,
            pending=question.points + question.manual_points,
            manual_points=question.manual_points,
            code=work if question.points else "",
            answer=work if question.manual_points else None,
        )
        for question in manifest.questions
    ]
