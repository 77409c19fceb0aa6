"""The statistics and flags of the class report."""

import pytest

from grader.checks.model import CheckResult
from grader.core.outcomes import Outcome
from grader.model.grades import Component, Grade, GradeStatus, ManualScore, QuestionScore
from grader.reports.class_summary import ClassSummary
from grader.storage.manual_scores import apply_manual_scores
from grader.storage.work_digest import compute_work_digest


def test_class_summary_excludes_pending_points_from_statistics():
    summary = ClassSummary()
    for student, earned, pending, outcome in (
        ("a", 2, 0, Outcome.PASSED),
        ("b", 0, 2, Outcome.NOT_RUN),
    ):
        score = QuestionScore(
            "q", 2, earned, pending, [CheckResult("Trains.", True, 2, outcome)], code="x"
        )
        summary.add_grade(Grade(student, "", GradeStatus.GRADED, 2, [score]))
    assert (summary.questions["q"].mean, summary.failure_groups) == (2, [])
    assert summary.flags == [("b", "needs a GPU", "Checks of q did not run.")]


@pytest.mark.parametrize(
    ("scored_components", "unscored_count", "labels"),
    [
        ([], 1, ["needs a GPU"]),
        ([Component.WRITTEN], 0, ["needs a GPU"]),
        ([Component.AUTOMATIC], 1, []),
        ([Component.AUTOMATIC, Component.WRITTEN], 0, []),
    ],
)
def test_class_summary_separates_pending_written_and_automatic_points(
    scored_components, unscored_count, labels
):
    result = CheckResult("Trains.", True, 3, Outcome.NOT_RUN)
    score = QuestionScore(
        "q", 5, pending=5, results=[result], answer="Because.", code="x", manual_points=2
    )
    grade = Grade("a", "", GradeStatus.GRADED, 5, [score])
    manual_scores = {
        component: ManualScore(1, "A reason.", work_digest=compute_work_digest(score, component))
        for component in scored_components
    }
    apply_manual_scores(grade, {"q": manual_scores}, rubric={})
    summary = ClassSummary()
    summary.add_grade(grade)
    assert summary.unscored_counts["q"] == unscored_count
    assert [flag.label for flag in summary.flags] == labels
