"""The statistics of the class report, accumulated one grade at a time."""

import shlex
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from ..checks.model import CheckResult
from ..model.grades import Grade, GradeStatus, QuestionScore
from ..model.interventions import Intervention

_BIN_COUNT = 10
# A check is suspect if at least this fraction of at least this many attempts fails it.
_SUSPECT_FAILURE_RATE, _SUSPECT_MIN_ATTEMPTS = 0.8, 5


class StudentFlag(NamedTuple):
    """A reason for staff to review one student's grade."""

    student: str
    label: str
    detail: str


class SuspectCheck(NamedTuple):
    """A check that nearly every student fails."""

    question: str
    title: str
    failure_count: int
    attempt_count: int


@dataclass
class FailureGroup:
    """Students whose answers fail in the same way. The details are those of the first student."""

    question: str
    result: CheckResult
    code: str
    errors: list[str]
    students: list[str] = field(default_factory=list)


@dataclass
class CauseGroup:
    """Students whose points are pending for the same cause."""

    intervention: Intervention  # of the first student
    points: float = 0.0
    notes: dict[str, list[str]] = field(default_factory=dict)  # by student, one for each question

    @property
    def shell_argument(self) -> str:
        return shlex.quote(self.intervention.cause)


@dataclass
class QuestionStatistics:
    possible: float
    final_scores: list[float] = field(default_factory=list)  # of answers with no pending points
    counts: Counter[str] = field(default_factory=Counter)  # keys: full, partial, none, pending
    unanswered_count: int = 0

    @property
    def mean(self) -> float | None:
        """The mean of `final_scores`; None while all of them are zeros for missing answers."""
        if self.counts["pending"] and len(self.final_scores) <= self.unanswered_count:
            return None
        return statistics.fmean(self.final_scores)


class ClassSummary:
    def __init__(self) -> None:
        self.totals: list[float] = []
        self.possible = 0.0
        self.histogram = [0] * _BIN_COUNT
        self.flags: list[StudentFlag] = []
        self.unscored_counts: Counter[str] = Counter()  # of written answers, by question
        self.questions: dict[str, QuestionStatistics] = {}
        self._failure_groups: dict[tuple[object, ...], FailureGroup] = {}
        self._cause_groups: dict[str, CauseGroup] = {}
        # Whether each attempt failed, by question, check index and check title.
        self._failures_by_check: dict[tuple[str, int, str], list[bool]] = defaultdict(list)

    def add_grade(self, grade: Grade) -> None:
        if (total := grade.total) is not None:
            self.totals.append(total)
            self.possible = grade.possible
            bin_index = int(_BIN_COUNT * total / (grade.possible or 1) + 1e-9)
            self.histogram[min(bin_index, _BIN_COUNT - 1)] += 1
        if flag := _make_flag(grade):
            self.flags.append(flag)
        for score in grade.question_scores:
            self._count_score(score)
            self._add_to_cause_groups(grade.student, score)
            if not _is_unanswered(score):
                self._count_failures(score)
                self._add_to_failure_group(grade.student, score)

    @property
    def median(self) -> float | None:
        return statistics.median(self.totals) if self.totals else None

    @property
    def failure_groups(self) -> list[FailureGroup]:
        """The groups in descending order of size."""
        return sorted(self._failure_groups.values(), key=lambda group: -len(group.students))

    @property
    def cause_groups(self) -> list[CauseGroup]:
        """The groups in descending order of size."""
        return sorted(self._cause_groups.values(), key=lambda group: -len(group.notes))

    @property
    def suspect_checks(self) -> list[SuspectCheck]:
        return [
            SuspectCheck(question, title, sum(failures), len(failures))
            for (question, _, title), failures in self._failures_by_check.items()
            if len(failures) >= _SUSPECT_MIN_ATTEMPTS
            and sum(failures) >= _SUSPECT_FAILURE_RATE * len(failures)
        ]

    def _count_score(self, score: QuestionScore) -> None:
        question = self.questions.setdefault(score.question, QuestionStatistics(score.possible))
        if _is_unanswered(score):
            question.unanswered_count += 1
        if score.unscored_written_points:
            self.unscored_counts[score.question] += 1
        if score.pending:
            question.counts["pending"] += 1
            return
        question.final_scores.append(score.earned)
        if score.earned >= score.possible - 1e-6:
            question.counts["full"] += 1
        else:
            question.counts["partial" if score.earned else "none"] += 1

    def _count_failures(self, score: QuestionScore) -> None:
        for index, result in enumerate(score.results):
            if not result.is_pending:
                self._failures_by_check[score.question, index, result.title].append(result.failed)

    def _add_to_cause_groups(self, student: str, score: QuestionScore) -> None:
        for intervention, points in score.list_pending_causes():
            group = self._cause_groups.setdefault(intervention.cause, CauseGroup(intervention))
            group.points += points
            note = ": ".join(filter(None, [score.question, intervention.detail]))
            group.notes.setdefault(student, []).append(note)

    def _add_to_failure_group(self, student: str, score: QuestionScore) -> None:
        """Add `student` to the group of one failed check of `score`, if there is any.

        That check is the first that matches a declared mistake, else the first that has an output
        hash, else the first.
        """
        failures = [(index, result) for index, result in enumerate(score.results) if result.failed]
        if not failures:
            return
        index, result = min(
            failures,
            key=lambda failure: (not failure[1].matched_mistake, not failure[1].output_hash),
        )
        if result.matched_mistake:
            signature: tuple[object, ...] = tuple(result.hints)
        else:
            signature = index, result.outcome, result.output_hash
        group = FailureGroup(score.question, result, score.code, score.errors)
        self._failure_groups.setdefault((score.question, signature), group).students.append(student)


def _is_unanswered(score: QuestionScore) -> bool:
    return not score.code and score.answer is None and not score.earned


def _make_flag(grade: Grade) -> StudentFlag | None:
    """Return the most important reason to review `grade`, or None if there is no reason."""
    student, scores = grade.student, grade.question_scores
    if grade.status != GradeStatus.GRADED:
        return StudentFlag(student, grade.status, " ".join(grade.all_notes))
    if grade.staff_notes:
        return StudentFlag(student, "needs review", " ".join(grade.staff_notes))
    if questions := [s.question for s in scores if s.automatic_pending > s.held_points + 1e-6]:
        return StudentFlag(student, "needs a GPU", f"Checks of {', '.join(questions)} did not run.")
    fatal_messages = {  # such an answer may be correct, and only exceed a limit
        score.question: f"{score.question}: {result.message}"
        for score in scores
        for result in score.results
        if result.outcome.is_fatal and not score.held_points
    }
    if fatal_messages:
        return StudentFlag(student, "stopped", " ".join(fatal_messages.values()))
    has_failure = any(score.failed and not score.held_points for score in scores)
    if grade.possible and not grade.total and (has_failure or not grade.pending):
        if all(map(_is_unanswered, scores)):
            detail = "Nothing was answered. Is this the unmodified handout?"
        else:
            detail = " ".join(grade.all_notes) or "No answer earned a point."
        return StudentFlag(student, "no points", detail)
    return None
