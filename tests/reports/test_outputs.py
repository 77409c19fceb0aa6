"""Writing and updating grades.csv, the feedback pages and report.html."""

import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

import grader
from grader.model.grades import Component, Grade, ManualScore, QuestionScore
from grader.reports import outputs
from grader.reports.outputs import update_outputs, write_outputs
from grader.storage.database import open_database
from grader.storage.work_digest import compute_work_digest
from tests.support.files import read_grade_rows


def test_write_outputs_rewrites_missing_damaged_and_outdated_pages(report_results, tmp_path):
    directory = shutil.copytree(report_results, tmp_path / "out")
    before = {path.name: path.read_text() for path in (directory / "feedback").iterdir()}
    (directory / "feedback/s00.html").unlink()
    (directory / "feedback/s01.html").write_text("")
    with open_database(directory) as database:
        (grade,) = database.list_grades("s07")
        scores = [
            replace(grade.question_scores[0], code="pass", earned=0),
            *grade.question_scores[1:],
        ]
        database.add_grade(replace(grade, question_scores=scores), None, "")
        write_outputs(database, directory)
    after = {path.name: path.read_text() for path in (directory / "feedback").iterdir()}
    assert [name for name in before if before[name] != after[name]] == ["s07.html"]
    assert "No answers are unusually similar" in (directory / "report.html").read_text()


def test_outputs_module_defers_slow_imports():
    script = "import sys, grader.reports.outputs; print({'flask', 'rapidfuzz', 'latex2mathml', 'markdown_it'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.fixture
def database(tmp_path):
    """A database in `tmp_path`, in which the students a and b have 1 of 2 points."""
    with open_database(tmp_path) as database:
        for student in "ab":
            database.add_grade(
                Grade(student, "", "graded", 2, [QuestionScore("q", 2, 1)]), None, ""
            )
        yield database


def override_score(database, student):
    work_digest = compute_work_digest(QuestionScore("q", 2), Component.AUTOMATIC)
    database.set_manual_score(
        student, "q", Component.AUTOMATIC, ManualScore(2, "A reason.", work_digest=work_digest)
    )


def read_totals(directory):
    return [row["total"] for row in read_grade_rows(directory).values()]


def test_update_outputs_formats_only_the_given_rows(database, tmp_path):
    write_outputs(database, tmp_path)
    for student in "ab":
        override_score(database, student)
    update_outputs(database, tmp_path, ["a"])
    assert read_totals(tmp_path) == ["2", "1"]


@pytest.mark.parametrize(
    "cause", ["package changed", "regraded", "version 1", "truncated", "other schema"]
)
def test_update_outputs_ignores_an_invalid_cached_table(cause, database, tmp_path, monkeypatch):
    write_outputs(database, tmp_path)
    entry = database.get_cache_entry("table")
    if cause == "package changed":
        monkeypatch.setattr(outputs, "get_package_digest", lambda: "another digest")
    elif cause == "regraded":
        database.add_grade(*database.list_automatic_grades("b"), None, "")
    else:
        invalid_entries = {
            "version 1": '{"results":{"a":1,"b":2},"questions":["q"],"rows":{}}',
            "truncated": entry[:-1],
            "other schema": entry.replace('"rows"', '"lines"'),
        }
        database.set_cache_entries({"table": invalid_entries[cause]})
    for student in "ab":
        override_score(database, student)
    update_outputs(database, tmp_path, ["a"])
    assert read_totals(tmp_path) == ["2", "2"]


def test_write_outputs_ignores_undecodable_cached_similarity(database, tmp_path):
    write_outputs(database, tmp_path)
    entry = database.get_cache_entry("leads")
    database.set_cache_entries({"leads": entry[:-1]})
    write_outputs(database, tmp_path)
    assert database.get_cache_entry("leads") == entry


@pytest.mark.parametrize("name", ["grades.csv", "report.html", "feedback/a.html", "feedback"])
def test_write_outputs_reports_a_write_error(name, database, tmp_path):
    if name == "feedback":
        (tmp_path / name).touch()
    else:
        (tmp_path / name).mkdir(parents=True)
    with pytest.raises(
        grader.GraderError, match=f"Cannot write to {tmp_path}: (File exists|Is a directory)"
    ):
        write_outputs(database, tmp_path)


def test_update_outputs_reports_a_write_error(database, tmp_path):
    write_outputs(database, tmp_path)
    (tmp_path / "grades.csv").unlink()
    (tmp_path / "grades.csv").mkdir()
    with pytest.raises(grader.GraderError, match=f"Cannot write to {tmp_path}: Is a directory"):
        update_outputs(database, tmp_path, ["a"])
