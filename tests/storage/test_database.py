import pytest

import grader
from grader.checks.model import CheckResult
from grader.core.outcomes import Outcome
from grader.model.grades import Grade, GradeStatus, QuestionScore
from grader.storage.database import open_database


def test_open_database_does_not_convert_an_error_of_the_caller(tmp_path):
    with pytest.raises(FileNotFoundError), open_database(tmp_path):
        (tmp_path / "absent.csv").read_text()


def test_open_database_reports_a_directory_that_cannot_be_created(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(grader.GraderError, match="Cannot write to"):
        open_database(tmp_path / "file/results").__enter__()


def test_list_grades_reads_a_grade_with_a_non_finite_leaderboard_value(tmp_path):
    entries = [("loss", float("nan"), "asc"), ("accuracy", 0.5, "desc")]
    result = CheckResult("Title", True, 1, Outcome.PASSED, 1, leaderboard=entries)
    grade = Grade("a", "", GradeStatus.GRADED, 1, [QuestionScore("q", 1, 1, results=[result])])
    with open_database(tmp_path) as database:
        database.add_grade(grade, None, "")
        (stored,) = database.list_grades()
    assert stored.question_scores[0].results[0].leaderboard == entries[1:]
