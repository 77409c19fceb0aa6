"""Combining manual scores with automatic scores."""

from dataclasses import replace

from grader.checks.model import CheckResult
from grader.core.outcomes import Outcome
from grader.model.grades import Component, Grade, ManualScore, QuestionScore
from grader.storage.database import open_database
from grader.storage.manual_scores import split_points
from grader.storage.work_digest import compute_work_digest


def test_apply_manual_scores_treats_each_component_separately(tmp_path):
    score = QuestionScore("q", 5, earned=1, pending=2, answer="Because.", code="x", manual_points=2)

    def store_and_summarize(score, status="graded"):
        database.add_grade(Grade("a", "", status, 5, [score]), None, "")
        (grade,) = database.list_grades()
        return grade.total, grade.pending, grade.status, len(grade.staff_notes)

    with open_database(tmp_path) as database:
        store_and_summarize(score)
        for component, manual_score in split_points(score, 2.5, "").items():
            database.set_manual_score("a", "q", component, manual_score)
        assert store_and_summarize(score) == (2.5, 0, "graded", 0)
        assert store_and_summarize(replace(score, earned=3, code="y")) == (4.5, 0, "graded", 0)
        reweighted_score = replace(score, possible=7, manual_points=4, pending=4)
        assert store_and_summarize(reweighted_score) == (1, 4, "graded", 1)

        database.set_manual_score(
            "a",
            "q",
            Component.AUTOMATIC,
            ManualScore(2, "Why.", [], compute_work_digest(score, Component.AUTOMATIC), 0),
        )
        pending_score = replace(
            score, earned=0, pending=5, results=[CheckResult("", True, 3, Outcome.NOT_RUN)]
        )
        assert store_and_summarize(pending_score, "incomplete") == (3.5, 0, "graded", 0)
        regraded_score = replace(score, earned=3)  # the checks now give more than the override
        assert store_and_summarize(regraded_score) == (3.5, 0, "graded", 1)
        database.set_manual_score(
            "a",
            "q",
            Component.WRITTEN,
            ManualScore(None, "A draft.", [], compute_work_digest(score, Component.WRITTEN)),
        )
        assert store_and_summarize(replace(score, earned=0)) == (2, 2, "graded", 0)
