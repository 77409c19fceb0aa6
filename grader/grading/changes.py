"""Compare the grades before and after a run."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..model.grades import Grade


@dataclass(frozen=True)
class GradeChange:
    student: str
    before: Grade
    after: Grade
    questions: list[str]  # whose earned or pending points differ, or that are new


def list_changes(before: Iterable[Grade], after: Iterable[Grade]) -> list[GradeChange]:
    """Return a change for each student in both classes whose points differ."""
    changes, previous_grades = [], {grade.student: grade for grade in before}
    for grade in after:
        previous = previous_grades.get(grade.student, grade)
        previous_points, points = _get_points(previous), _get_points(grade)
        is_renamed_only = list(previous_points.values()) == list(points.values())
        if previous_points != points and not is_renamed_only:
            questions = [name for name in points if points[name] != previous_points.get(name)]
            changes.append(GradeChange(grade.student, previous, grade, questions))
    return changes


def _get_points(grade: Grade) -> dict[str, tuple[float, float]]:
    return {score.question: (score.earned, score.pending) for score in grade.question_scores}
