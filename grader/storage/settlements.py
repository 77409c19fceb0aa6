"""Settle the pending points of every student who shares a cause."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from ..model.grades import Component, Grade, ManualScore, QuestionScore
from .database import ResultsDatabase
from .work_digest import compute_work_digest


@dataclass(frozen=True)
class HeldAnswer:
    """One student's answer to one question, whose `points` depend on a cause."""

    student: str
    question: str
    points: float


def group_by_cause(grades: Iterable[Grade]) -> dict[str, list[HeldAnswer]]:
    """Return the answers of `grades` whose points are pending, by `Intervention.cause`."""
    groups = defaultdict(list)
    for grade in grades:
        for score in grade.question_scores:
            for intervention, points in score.list_pending_causes():
                groups[intervention.cause].append(HeldAnswer(grade.student, score.question, points))
    return dict(sorted(groups.items()))


def settle_cause(
    database: ResultsDatabase,
    cause: str,
    is_award: bool,
    comment: str,
    questions: Collection[str] = (),
) -> list[HeldAnswer]:
    """Award the points that depend on `cause`, or confirm their loss. Return those answers.

    `cause` is an `Intervention.cause`, or a kind for all its subjects. `questions` defaults to
    all. An earlier settlement of the cause is replaced, but a score that staff typed is kept.
    """
    settled, stored_scores = [], database.get_manual_scores()
    for grade in list(database.list_automatic_grades()):
        for score in grade.question_scores:
            if questions and score.question not in questions:
                continue
            manual_scores = stored_scores.get(grade.student, {}).get(score.question, {})
            for component in score.components:
                causes = {
                    intervention.cause
                    for intervention in score.get_interventions(component)
                    if cause in (intervention.cause, intervention.kind)
                }
                points = score.get_held_points(component)
                previous = manual_scores.get(component, ManualScore())
                if not (causes and points):
                    continue
                if previous.work_digest != compute_work_digest(score, component):
                    previous = ManualScore()
                if decision := _decide(score, component, previous, causes, is_award, comment):
                    database.set_manual_score(grade.student, score.question, component, decision)
                    settled.append(HeldAnswer(grade.student, score.question, points))
    return settled


def _decide(
    score: QuestionScore,
    component: Component,
    previous: ManualScore,
    causes: set[str],
    is_award: bool,
    comment: str,
) -> ManualScore | None:
    """Return the manual score that replaces `previous`, or None to keep it.

    One accepted cause earns the points. They are lost once every cause has been rejected.
    """
    is_scored = previous.points is not None or previous.item_ids
    if is_scored and not previous.is_settlement:
        return None
    awarded = set(previous.awarded_causes) - causes | (causes if is_award else set())
    rejected = set(previous.rejected_causes).union(causes) - awarded
    if awarded and not is_award:
        comment = previous.comment
    earned = score.earned if component == Component.AUTOMATIC else 0.0
    points = None
    if awarded:
        points = round(earned + score.get_held_points(component), 9)
    elif all(item.cause in rejected for item in score.get_interventions(component)):
        points = earned
    return ManualScore(
        points=points,
        comment=comment,
        work_digest=compute_work_digest(score, component),
        automatic_points=score.earned,
        awarded_causes=sorted(awarded),
        rejected_causes=sorted(rejected),
    )
