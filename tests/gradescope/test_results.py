import pytest

from grader.core.outcomes import Outcome
from grader.gradescope.results import build_results
from grader.model.grades import Grade, GradeStatus, QuestionScore


@pytest.mark.parametrize(
    ("max_score", "threshold", "score"), [(30, None, 20), (None, 0.5, 3), (30, 0.9, 0)]
)
def test_build_results_applies_otters_rescaling_and_threshold(
    master_homework, monkeypatch, max_score, threshold, score
):
    monkeypatch.setattr(master_homework.manifest, "points_possible", max_score)
    monkeypatch.setattr(master_homework.manifest, "score_threshold", threshold)
    question_scores = [
        QuestionScore(q.name, 1, earned)
        for q, earned in zip(master_homework.manifest.questions, (1, 1, 0), strict=True)
    ]
    assert (
        build_results(
            Grade("a", "", GradeStatus.GRADED, 3, question_scores), master_homework.manifest
        )["score"]
        == score
    )


def test_build_results_reports_points_that_await_a_gpu(master_homework):
    manifest = master_homework.manifest
    scores = [
        QuestionScore(q.name, 1, 0, 1, [check.make_result(Outcome.NOT_RUN) for check in q.checks])
        for q in manifest.questions
    ]
    results = build_results(Grade("a", "", GradeStatus.GRADED, 3, scores), manifest)
    assert "3 more points await a GPU" in results["output"]
