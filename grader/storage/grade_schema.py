"""The stored schema of the JSON columns of results.db, and its conversion to and from the model.

The field names here are the file format (docs/formats.md) and never follow a rename in the model.
Decoding rejects unknown and missing fields. A new field needs a new version in `migrations`, and a
default here that gives older rows their meaning.
"""

from datetime import datetime

from msgspec import field
from msgspec.structs import replace

from ..checks.model import CheckResult
from ..core.outcomes import Outcome
from ..model.bundle_schema import StoredRecord
from ..model.grades import (
    Component,
    Grade,
    GradeStatus,
    GradeSummary,
    ManualScore,
    QuestionScore,
    QuestionSummary,
)
from ..model.interventions import Intervention, InterventionKind
from ..model.submission import SubmissionMetadata
from .work_digest import compute_work_digest


class StoredResult(StoredRecord):
    title: str
    hidden: bool
    points: float
    outcome: Outcome
    credit: float
    hints: list[str]
    message: str
    call: str
    expected: str
    actual: str
    line: str
    curves: dict[str, list[tuple[float, float]]]
    margin: float | None
    device: str
    leaderboard: list[tuple[str, float | None, str]]  # JSON stores a non-finite value as null
    named: bool
    behaviour: str
    figures: dict[str, str] = field(default_factory=dict)  # since version 2
    private_leaderboard: list[tuple[str, float | None, str]] = field(default_factory=list)

    @classmethod
    def from_model(cls, result: CheckResult) -> "StoredResult":
        return cls(
            title=result.title,
            hidden=result.hidden,
            points=result.points,
            outcome=result.outcome,
            credit=result.credit,
            hints=result.hints,
            message=result.message,
            call=result.call,
            expected=result.expected,
            actual=result.actual,
            line=result.line,
            curves=result.curves,
            margin=result.margin,
            device=result.device,
            leaderboard=list(result.leaderboard),
            private_leaderboard=list(result.private_leaderboard),
            named=result.matched_mistake,
            behaviour=result.output_hash,
            figures=result.figures,
        )

    def to_model(self) -> CheckResult:
        return CheckResult(
            title=self.title,
            hidden=self.hidden,
            points=self.points,
            outcome=self.outcome,
            credit=self.credit,
            hints=self.hints,
            message=self.message,
            call=self.call,
            expected=self.expected,
            actual=self.actual,
            line=self.line,
            curves=self.curves,
            margin=self.margin,
            device=self.device,
            leaderboard=[
                (name, value, order) for name, value, order in self.leaderboard if value is not None
            ],
            private_leaderboard=[
                (n, value, order)
                for n, value, order in self.private_leaderboard
                if value is not None
            ],
            matched_mistake=self.named,
            output_hash=self.behaviour,
            figures=self.figures,
        )


class StoredIntervention(StoredRecord):
    kind: InterventionKind
    subject: str
    detail: str
    hidden: bool

    @classmethod
    def from_model(cls, item: Intervention) -> "StoredIntervention":
        return cls(kind=item.kind, subject=item.subject, detail=item.detail, hidden=item.is_hidden)

    def to_model(self) -> Intervention:
        return Intervention(self.kind, self.subject, self.detail, self.hidden)


class StoredQuestionScore(StoredRecord):
    question: str
    possible: float
    earned: float
    pending: float
    results: list[StoredResult]
    notes: list[str]
    errors: list[str]
    answer: str | None
    pictures: list[str]
    code: str
    manual_points: float
    comment: str
    interventions: list[StoredIntervention] = field(default_factory=list)  # since version 2
    held_points: float = 0.0  # since version 2

    @classmethod
    def from_model(cls, score: QuestionScore) -> "StoredQuestionScore":
        return cls(
            question=score.question,
            possible=score.possible,
            earned=score.earned,
            pending=score.pending,
            results=[StoredResult.from_model(result) for result in score.results],
            notes=score.notes,
            errors=score.errors,
            answer=score.answer,
            pictures=score.images,
            code=score.code,
            manual_points=score.manual_points,
            comment=score.comment,
            interventions=list(map(StoredIntervention.from_model, score.interventions)),
            held_points=score.held_points,
        )

    def to_model(self) -> QuestionScore:
        return QuestionScore(
            question=self.question,
            possible=self.possible,
            earned=self.earned,
            pending=self.pending,
            results=[result.to_model() for result in self.results],
            notes=self.notes,
            errors=self.errors,
            answer=self.answer,
            images=self.pictures,
            code=self.code,
            manual_points=self.manual_points,
            comment=self.comment,
            interventions=[item.to_model() for item in self.interventions],
            held_points=self.held_points,
        )


class StoredMetadata(StoredRecord):
    system: str
    ids: list[str]
    time: datetime | None
    late: bool | None
    title: str
    prefix: str

    @classmethod
    def from_model(cls, metadata: SubmissionMetadata) -> "StoredMetadata":
        return cls(
            system=metadata.system,
            ids=metadata.ids,
            time=metadata.time,
            late=metadata.late,
            title=metadata.title,
            prefix=metadata.prefix,
        )

    def to_model(self) -> SubmissionMetadata:
        return SubmissionMetadata(
            system=self.system,
            ids=self.ids,
            time=self.time,
            late=self.late,
            title=self.title,
            prefix=self.prefix,
        )


class StoredGrade(StoredRecord):
    student: str
    file: str
    status: GradeStatus
    possible: float
    marks: list[StoredQuestionScore]
    notes: list[str]
    private_notes: list[str]
    receipt: StoredMetadata | None
    folder: str = ""  # optional in version 1

    @classmethod
    def from_model(cls, grade: Grade) -> "StoredGrade":
        return cls(
            student=grade.student,
            file=grade.file,
            status=grade.status,
            possible=grade.possible,
            marks=[StoredQuestionScore.from_model(score) for score in grade.question_scores],
            notes=grade.notes,
            private_notes=grade.staff_notes,
            receipt=StoredMetadata.from_model(grade.metadata) if grade.metadata else None,
            folder=grade.directory,
        )

    def to_model(self) -> Grade:
        return Grade(
            student=self.student,
            file=self.file,
            status=self.status,
            possible=self.possible,
            question_scores=[score.to_model() for score in self.marks],
            notes=self.notes,
            staff_notes=self.private_notes,
            metadata=self.receipt.to_model() if self.receipt else None,
            directory=self.folder,
        )


class StoredManualScore(StoredRecord):
    points: float | None
    comment: str
    items: list[int]
    work: str
    replaced: float
    awarded_causes: list[str] = field(default_factory=list)  # since version 2
    rejected_causes: list[str] = field(default_factory=list)  # since version 2

    @classmethod
    def from_model(cls, score: ManualScore) -> "StoredManualScore":
        return cls(
            points=score.points,
            comment=score.comment,
            items=score.item_ids,
            work=score.work_digest,
            replaced=score.automatic_points,
            awarded_causes=score.awarded_causes,
            rejected_causes=score.rejected_causes,
        )

    def to_model(self) -> ManualScore:
        return ManualScore(
            points=self.points,
            comment=self.comment,
            item_ids=self.items,
            work_digest=self.work,
            automatic_points=self.replaced,
            awarded_causes=self.awarded_causes,
            rejected_causes=self.rejected_causes,
        )


def make_stored_summary(grade: Grade) -> StoredGrade:
    """Return the `brief` column: the grade without details, with digests as `code` and `answer`."""
    scores = [
        replace(
            StoredQuestionScore.from_model(score),
            results=[],
            errors=[],
            pictures=[],
            code=compute_work_digest(score, Component.AUTOMATIC),
            answer=compute_work_digest(score, Component.WRITTEN) or None,
        )
        for score in grade.question_scores
    ]
    return replace(StoredGrade.from_model(grade.without_details()), marks=scores)


def read_stored_summary(stored: StoredGrade) -> GradeSummary:
    """Convert a value of the `brief` column."""
    grade = stored.to_model()
    questions = [
        QuestionSummary(
            question=score.question,
            earned=score.earned,
            automatic_pending=score.automatic_pending,
            components=score.components,
            work_digests={Component.AUTOMATIC: score.code, Component.WRITTEN: score.answer or ""},
        )
        for score in grade.question_scores
    ]
    return GradeSummary(grade.student, grade.metadata, questions)
