"""Files written by commit ea605b7 open whole, and give the grades that they gave then."""

import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

import grader
from grader.model.bundle_file import read_bundle
from grader.model.bundle_schema import encode_manifest
from grader.storage.database import open_database
from grader.storage.grade_schema import StoredGrade
from tests.support.causes import read_verdicts
from tests.support.files import make_zip, read_grade_rows
from tests.support.submissions import NotebookEditor

GOLDEN = Path(__file__).parent / "v1"
EDITS = json.loads((GOLDEN / "edits.json").read_text())
SCORE_FIELDS = ("question", "possible", "earned", "pending", "answer", "code", "manual_points")
RESULT_FIELDS = ("title", "hidden", "points", "outcome", "credit", "hints", "named", "leaderboard")


def read_stored_grades(directory):
    with open_database(directory) as database:
        stored = [StoredGrade.from_model(grade) for grade in database.list_grades()]
    return json.loads(msgspec.json.encode(stored))


def select_fields(actual, expected):
    """Return `actual` without the fields that later format versions added to `expected`."""
    if isinstance(expected, dict):
        return {name: select_fields(actual[name], value) for name, value in expected.items()}
    if isinstance(expected, list):
        return [select_fields(a, e) for a, e in zip(actual, expected, strict=True)]
    return actual


def summarize_scores(grades):
    return {
        (grade["student"], grade["status"], score["question"]): (
            [score[name] for name in SCORE_FIELDS],
            [[result[name] for name in RESULT_FIELDS] for result in score["results"]],
        )
        for grade in grades
        for score in grade["marks"]
    }


def write_edited_class(name, directory):
    for student, replacements in EDITS[name].items():
        work = NotebookEditor(GOLDEN / name / "solved.ipynb")
        for cell in work.cells[1:]:
            for old, new in replacements.items():
                cell["source"] = cell["source"].replace(old, new)
        work.save(directory / f"{student}.ipynb")
    return directory


@pytest.fixture
def results_directory(tmp_path):
    (tmp_path / "results").mkdir()
    shutil.copy(GOLDEN / "native/results.db", tmp_path / "results")
    return tmp_path / "results"


@pytest.mark.parametrize("name", EDITS)
def test_read_bundle_keeps_every_field(name):
    bundle, _ = read_bundle(GOLDEN / name / "bundle.zip")
    with zipfile.ZipFile(GOLDEN / name / "bundle.zip") as archive:
        expected = json.loads(archive.read("manifest.json"))
    del expected["format"]
    assert select_fields(json.loads(encode_manifest(bundle.manifest)), expected) == expected


@pytest.mark.parametrize("name", EDITS)
def test_grade_gives_the_original_scores_and_hints(name, tmp_path):
    submissions = write_edited_class(name, tmp_path / "class")
    grader.grade(GOLDEN / name / "bundle.zip", submissions, tmp_path / "out", device="cpu")
    expected = json.loads((GOLDEN / name / "automatic_grades.json").read_text())
    assert summarize_scores(read_stored_grades(tmp_path / "out")) == summarize_scores(expected)


def test_grade_holds_an_answer_that_needs_an_addition_to_a_read_only_cell(tmp_path):
    editor = NotebookEditor(GOLDEN / "nbgrader/solved.ipynb").above("FACTOR = 2", "TWO = 2")
    submission = editor.replace("2 * x", "TWO * x").save(tmp_path / "a.ipynb")
    grader.grade(GOLDEN / "nbgrader/bundle.zip", submission, tmp_path / "out")
    assert read_verdicts(tmp_path / "out")["a"]["test"] == "restored-cell"


def test_stored_call_labels_still_match(tmp_path):
    bundle, _ = read_bundle(GOLDEN / "native/bundle.zip")
    source = tmp_path / "source"
    (source / "solutions").mkdir(parents=True)
    for name, content in bundle.check_files.items():
        (source / name).write_bytes(content)
    for directory, files in (("files", bundle.files), ("judge_files", bundle.judge_files)):
        (source / directory).mkdir()
        for name, content in files.items():
            (source / directory / name).write_bytes(content)
    (source / "solutions/model.py").write_text(bundle.manifest.reference)
    (source / "assignment.md").write_text(
        "```python\nimport numpy as np\nimport torch\n```\n"
        + "".join(
            f"```question\nname: {question.name}\nwrite: model.{question.functions[0]}\n```\n"
            for question in bundle.manifest.questions[:3]
        )
    )
    rebuilt = grader.build(source, tmp_path / "dist").manifest
    actual, expected = (
        [check.must_be_data for question in manifest.questions[:3] for check in question.checks]
        for manifest in (rebuilt, bundle.manifest)
    )
    assert actual == expected
    assert ["_predict(_watch(train))"] in expected


@pytest.mark.parametrize("name", ["otter", "nbgrader"])
def test_check_runs_an_old_handout(name):
    report = grader.check(GOLDEN / name / "solved.ipynb")
    assert report
    assert len(report.verdicts) == 2


def test_open_database_keeps_every_field(results_directory):
    expected = json.loads((GOLDEN / "native/final_grades.json").read_text())
    actual = read_stored_grades(results_directory)
    for actual_grade, expected_grade in zip(actual, expected, strict=True):
        # Notes about manual scores are generated on reading, and their wording may change.
        for grade in (actual_grade, expected_grade):
            grade["private_notes"] = len(grade["private_notes"])
            for score in grade["marks"]:
                score["notes"] = [note for note in score["notes"] if "Checked with" in note]
    assert select_fields(actual, expected) == expected


def test_regrade_keeps_manual_scores(results_directory, tmp_path):
    submissions = write_edited_class("native", tmp_path / "class")
    grader.grade(GOLDEN / "native/bundle.zip", submissions, results_directory, device="cpu")
    actual, expected = read_grade_rows(results_directory), read_grade_rows(GOLDEN / "native")
    assert "earlier bundle" not in actual["s0"]["notes"]
    for row in (*actual.values(), *expected.values()):
        del row["notes"]
    assert actual == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format":1', '"format":99', "format 99, from a newer grader"),
        ('"praise"', '"success"', "unknown field `success`"),
        ('"must_be_data":[],', "", "missing required field `must_be_data`"),
        ('"inline_test"', '"other_test"', "Unknown built-in check 'other_test'"),
    ],
)
def test_read_bundle_rejects_what_it_does_not_understand(old, new, message, tmp_path):
    with zipfile.ZipFile(GOLDEN / "otter/bundle.zip") as archive:
        manifest = archive.read("manifest.json").decode()
    (tmp_path / "bundle.zip").write_bytes(make_zip({"manifest.json": manifest.replace(old, new)}))
    with pytest.raises(grader.GraderError, match=message):
        grader.grade(tmp_path / "bundle.zip", GOLDEN / "otter/solved.ipynb", tmp_path / "out")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 99", "format 99, from a newer grader"),
        ("""UPDATE results SET grade = replace(grade, '"marks"', '"scores"')""", "field `scores`"),
        ("UPDATE results SET grade = replace(grade, 'passed', 'fine')", "'fine'"),
        ("UPDATE manual_marks SET decision = '{}'", "missing required field"),
    ],
)
def test_open_database_rejects_what_it_does_not_understand(statement, message, results_directory):
    with closing(sqlite3.connect(results_directory / "results.db")) as connection, connection:
        connection.execute(statement)
    with pytest.raises(grader.GraderError, match=message):
        read_stored_grades(results_directory)
