"""Combine manual scores with the automatic scores of the judge."""

import math
from collections.abc import Mapping

from ..model.grades import Component, Grade, GradeStatus, ManualScore, QuestionScore, RubricItem
from ..model.interventions import Intervention
from .work_digest import compute_work_digest

ScoresByQuestion = dict[str, dict[Component, ManualScore]]


def split_points(score: QuestionScore, points: float, comment: str) -> dict[Component, ManualScore]:
    """Divide `points` for a whole question among its components.

    The automatic score is not overridden if the written component can hold the difference.
    """
    written = round(min(max(points - score.earned, 0.0), score.manual_points), 9)
    shares = {Component.WRITTEN: written, Component.AUTOMATIC: round(points - written, 9)}
    manual_scores = {
        component: ManualScore(
            points=shares[component],
            comment=comment,
            work_digest=compute_work_digest(score, component),
            automatic_points=score.earned,
        )
        for component in score.components
    }
    has_pending_check = score.automatic_pending or any(item.is_pending for item in score.results)
    is_unchanged = shares[Component.AUTOMATIC] == score.earned and not has_pending_check
    if len(manual_scores) == 2 and is_unchanged:
        manual_scores[Component.AUTOMATIC] = ManualScore()
    return manual_scores


def apply_manual_scores(
    grade: Grade, manual_scores: ScoresByQuestion, rubric: Mapping[int, RubricItem]
) -> None:
    """Update the automatic `grade` in place."""
    pending_before = sum(score.pending for score in grade.question_scores)
    if grade.question_scores:
        grade.staff_notes += _describe_orphaned_scores(grade, manual_scores, rubric)
    for score in grade.question_scores:
        if score.question in manual_scores:
            grade.staff_notes += _apply_to_question(score, manual_scores[score.question], rubric)
    pending = sum(score.pending for score in grade.question_scores)
    if grade.status != GradeStatus.GRADED and pending < pending_before - 1e-6:
        grade.status = GradeStatus.INCOMPLETE if pending > 1e-6 else GradeStatus.GRADED
    elif not grade.status.has_score:
        grade.question_scores = []  # placeholders that staff have not scored


def _describe_orphaned_scores(
    grade: Grade, manual_scores: ScoresByQuestion, rubric: Mapping[int, RubricItem]
) -> list[str]:
    names = {score.question for score in grade.question_scores}
    return [
        f"{question} was scored {total:g}, but is no longer a question, so that does not count."
        for question, scores in manual_scores.items()
        for score in scores.values()
        if question not in names and (total := score.compute_total(rubric, math.inf)) is not None
    ]


def _apply_to_question(
    score: QuestionScore,
    manual_scores: Mapping[Component, ManualScore],
    rubric: Mapping[int, RubricItem],
) -> list[str]:
    """Update `score` in place, and return notes for staff."""
    staff_notes, comments = [], []
    earned = {Component.AUTOMATIC: score.earned, Component.WRITTEN: 0.0}
    pending = {
        Component.AUTOMATIC: score.automatic_pending,
        Component.WRITTEN: score.unscored_written_points,
    }
    for component, manual_score in sorted(manual_scores.items()):
        total = manual_score.compute_total(rubric, score.components.get(component, 0.0))
        if total is None and not manual_score.is_settlement:
            continue
        is_current = manual_score.work_digest == compute_work_digest(score, component)
        if is_current and manual_score.is_settlement and component == Component.AUTOMATIC:
            if (points := _apply_settlement(score, manual_score)) is not None:
                earned[component], pending[component] = points
                comments.append(manual_score.comment)
            continue
        if total is None:
            continue
        if not is_current:
            previous = manual_score.compute_total(rubric, math.inf)
            staff_notes.append(
                f"{score.question} changed after it was scored {previous:g}: review it."
            )
            continue
        if component == Component.AUTOMATIC:
            score.notes.append(f"Staff replaced the automatic score of {score.earned:g}.")
            if score.earned not in (manual_score.automatic_points, total):
                staff_notes.append(
                    f"{score.question} was overridden to {total:g} when its checks gave "
                    f"{manual_score.automatic_points:g}. They now give {score.earned:g}: "
                    "review it."
                )
        else:
            score.has_written_score = True
        earned[component], pending[component] = total, 0.0
        _remove_interventions(score, score.get_interventions(component))
        comments += [f"{item.text} ({item.points:+g})" for item in manual_score.get_items(rubric)]
        comments.append(manual_score.comment)
    score.earned, score.pending = round(sum(earned.values()), 9), round(sum(pending.values()), 9)
    score.comment = "\n".join(dict.fromkeys(filter(None, comments)))
    return staff_notes


def _apply_settlement(score: QuestionScore, settlement: ManualScore) -> tuple[float, float] | None:
    """Remove the settled interventions. Return the automatic points earned and pending.

    Return None if the settlement changes neither. It never lowers what the checks give, and it
    leaves the points of a check that did not run pending.
    """
    interventions = score.get_interventions(Component.AUTOMATIC)
    held_points, pending = score.held_points, score.automatic_pending - score.held_points
    if settlement.awarded_causes:
        _remove_interventions(score, interventions)
        earned = max(score.earned + held_points, settlement.points or 0.0)
        if earned > score.earned:
            score.notes.append(f"Staff raised the automatic score of {score.earned:g}.")
        return earned, min(pending, score.components[Component.AUTOMATIC] - earned)
    rejected = [item for item in interventions if item.cause in settlement.rejected_causes]
    _remove_interventions(score, rejected)
    if held_points and not score.held_points:
        score.notes.append("Staff reviewed the failed checks, and confirmed the automatic score.")
        return score.earned, pending
    return None


def _remove_interventions(score: QuestionScore, settled: list[Intervention]) -> None:
    score.interventions = [item for item in score.interventions if item not in settled]
    if not score.get_interventions(Component.AUTOMATIC):
        score.held_points = 0.0
