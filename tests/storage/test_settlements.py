"""Settling causes, through `grader.settle` and its command, and what each output then shows."""

import shutil

import pytest
from click.testing import CliRunner

import grader
from grader.checks.model import CheckResult
from grader.cli import main
from grader.core.outcomes import Outcome
from grader.gradescope.results import build_results
from grader.model.grades import Grade, GradeStatus, QuestionScore
from grader.model.interventions import Intervention, InterventionKind
from grader.storage.database import open_database
from grader.storage.settlements import settle_cause
from tests.support.files import read_grade_rows
from tests.support.homework import HITS, WRONG_HITS
from tests.support.submissions import NotebookEditor, write_submissions

CAUSE = "missing-package:no_such"


@pytest.fixture(scope="module")
def graded_class(markdown_homework, tmp_path_factory):
    def open_solution():
        return NotebookEditor(markdown_homework.solution)

    directory = tmp_path_factory.mktemp("settlements")
    notebooks = {
        "ada": open_solution().inside("hits", "import no_such"),
        "bo": open_solution().inside("mse", "import no_such"),
        "cy": open_solution().inside("hits", "import other"),
        "di": open_solution().write(HITS, WRONG_HITS),
        "ed": open_solution().inside("hits", "if y[0] > 1: __import__(f'm{y[0]}')"),
    }
    submissions = write_submissions(directory / "class", notebooks)
    grader.grade(markdown_homework.bundle, submissions, directory / "out")
    return directory


@pytest.fixture
def directory(graded_class, tmp_path):
    return shutil.copytree(graded_class, tmp_path / "copy")


def read_points(directory):
    rows = read_grade_rows(directory / "out")
    return {name: (float(row["total"]), float(row["pending"])) for name, row in rows.items()}


def test_outputs_name_the_cause_of_pending_points(directory):
    assert read_points(directory) == {
        **dict.fromkeys(["ada", "bo", "cy", "ed"], (2, 1)),
        "di": (2, 0),
    }
    assert "`no_such`" in read_grade_rows(directory / "out")["ada"]["notes"]
    assert "neither installed nor submitted" in (directory / "out/feedback/ada.html").read_text()
    attention = (directory / "out/report.html").read_text().partition("</section>")[0]
    assert f"grader settle DIR {CAUSE} --award" in attention
    assert "2 students" in attention
    assert "Nothing." not in attention
    assert "needs a GPU" not in attention


def test_feedback_hides_a_subject_from_a_hidden_check(directory):
    page = (directory / "out/feedback/ed.html").read_text()
    assert "neither installed nor submitted" in page
    assert "60417" not in page
    assert "missing-package:m60417" in grader.list_causes(directory / "out")


def test_gradescope_shows_a_cause_at_once_only_for_a_public_failure(directory, markdown_homework):
    with open_database(directory / "out") as database:
        results = {
            grade.student: build_results(grade, markdown_homework.manifest)
            for grade in database.list_grades()
        }

    def list_pending_tests(student):
        return [t["visibility"] for t in results[student]["tests"] if "pending" in t["output"]]

    assert "not your final score" in results["ada"]["output"]
    assert list_pending_tests("ada") == ["visible", "after_published"]
    assert (results["ed"]["output"], list_pending_tests("ed")) == ("", ["after_published"])
    assert "60417" not in str(results["ed"])
    assert list_pending_tests("di") == []


@pytest.mark.parametrize(("option", "expected_total"), [("--award", 3), ("--confirm", 2)])
def test_settle_decides_everyone_with_the_cause(directory, option, expected_total):
    arguments = ["settle", str(directory / "out"), CAUSE, option, "--comment", "As announced."]
    result = CliRunner().invoke(main, arguments)
    assert f"{CAUSE}: 2 answers" in result.output
    assert "Pending for missing-package:other: 1 answer" in result.output
    points = read_points(directory)
    assert points["ada"] == points["bo"] == (expected_total, 0)
    assert (points["cy"], points["di"]) == ((2, 1), (2, 0))
    page = (directory / "out/feedback/ada.html").read_text()
    assert "As announced." in page
    assert "Pending until" not in page
    assert CAUSE not in (directory / "out/report.html").read_text()


def test_settle_accepts_a_kind_and_keeps_a_typed_score(directory):
    grader.mark(directory / "out", "ada", "hits", 0.5, "Half.")
    settled = grader.settle(
        directory / "out", "missing-package", award=True, comment="Fine.", questions=["hits"]
    )
    assert [answer.student for answer in settled] == ["cy", "ed"]
    assert (read_points(directory)["ada"], read_points(directory)["bo"]) == ((2.5, 0), (2, 1))


def test_settle_replaces_an_earlier_settlement(directory):
    grader.settle(directory / "out", CAUSE, award=True, comment="Allowed.")
    grader.settle(directory / "out", CAUSE, award=False, comment="Not allowed after all.")
    assert read_points(directory)["ada"] == (2, 0)


def test_settlement_survives_a_regrade_of_unchanged_work(directory, markdown_homework):
    grader.settle(directory / "out", CAUSE, award=True, comment="Allowed.")
    path = directory / "class/bo/hw.ipynb"
    NotebookEditor(path).inside("mse", "changed = True").save(path)
    grader.grade(markdown_homework.bundle, directory / "class", directory / "out", timeout=19)
    assert (read_points(directory)["ada"], read_points(directory)["bo"]) == ((3, 0), (2, 1))


def test_confirmed_loss_yields_to_checks_that_pass_later(directory, markdown_homework):
    grader.settle(directory / "out", CAUSE, award=False, comment="Not submitted.")
    (directory / "class/ada/no_such.py").write_text("")
    grader.grade(markdown_homework.bundle, directory / "class", directory / "out")
    assert (read_points(directory)["ada"], read_points(directory)["bo"]) == ((3, 0), (2, 0))


@pytest.mark.parametrize(
    ("cause", "comment", "message"),
    [("denied-path", "Fine.", f"Pending causes: .*{CAUSE}"), (CAUSE, " ", "Give the reason")],
)
def test_settle_rejects_bad_input(directory, cause, comment, message):
    with pytest.raises(grader.GraderError, match=message):
        grader.settle(directory / "out", cause, award=True, comment=comment)


@pytest.mark.parametrize(
    ("decisions", "expected_points"),
    [
        ({"a": False}, (0, 3)),
        ({"a": False, "b": False}, (0, 1)),
        ({"a": True, "b": False}, (2, 1)),
    ],
)
def test_settle_cause_needs_every_rejection_and_leaves_unrun_checks(
    tmp_path, decisions, expected_points
):
    results = [CheckResult("", True, 2, Outcome.RAISED), CheckResult("", True, 1, Outcome.NOT_RUN)]
    interventions = [Intervention(InterventionKind.MISSING_PACKAGE, name) for name in "ab"]
    score = QuestionScore("q", 3, 0, 3, results, interventions=interventions, held_points=2)
    with open_database(tmp_path) as database:
        database.add_grade(Grade("ada", "", GradeStatus.GRADED, 3, [score]), None, "")
        for name, is_award in decisions.items():
            settle_cause(database, f"missing-package:{name}", is_award, "Reason.")
        (grade,) = database.list_grades()
    assert (grade.total, grade.pending) == expected_points
