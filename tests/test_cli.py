"""Run the commands as a user does."""

import os
import subprocess
import sys
import zipfile

import pytest
from click.testing import CliRunner

from grader.cli import main
from tests.support.files import ROOT, read_grade_rows


@pytest.fixture
def run_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_commands_turn_a_new_assignment_into_grades(run_command, tmp_path):
    assert run_command("new hw1").exit_code == 0
    assert "5 questions, 10 points" in run_command("build hw1 -o dist").output
    assert run_command("check dist/hw1/solution/hw1.ipynb").exit_code == 0
    unanswered = run_command("check dist/hw1/student/hw1.ipynb")
    assert (unanswered.exit_code, "0 of 1 public checks passed" in unanswered.output) == (1, True)
    assert (
        run_command(
            "grade dist/hw1/bundle.zip dist/hw1/solution dist/hw1/student -o out --memory 2G"
        ).exit_code
        == 0
    )
    assert {name: row["total"] for name, row in read_grade_rows(tmp_path / "out").items()} == {
        "solution": "8",
        "student": "0",
    }
    assert run_command("audit hw1").exit_code == 0

    checks = tmp_path / "hw1/hidden_checks.py"
    checks.write_text(
        checks.read_text().replace(
            "assert_close(student.smoothing_error(*signal), reference.smoothing_error(*signal))",
            "float(student.smoothing_error(*signal))",
        )
    )
    assert run_command("audit hw1").exit_code == 1


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("new .", 1, "already exists"),
        ("build gone -o dist", 1, "There is no"),
        ("build notes.txt -o dist", 1, "is not a notebook"),
        ("build . -o dist", 1, "has no assignment.md or notebook"),
        ("build a/hw b/hw.ipynb -o dist", 1, "Two sources are named hw"),
        ("build a/hw/assignment.md b/hw/assignment.md -o dist", 1, "Two sources are named hw"),
        ("build a/hw/assignment.md b/hw.json -o dist", 1, "Two sources are named hw"),
        ("audit gone", 2, "There is no"),
        ("check gone.ipynb", 2, "Cannot read"),
        ("check notes.txt", 2, "has no self-checks"),
        ("grade notes.txt . -o out", 1, "is not a grader bundle"),
        ("grade BUNDLE gone -o out", 1, "There is no submission"),
        ("grade BUNDLE . -o .", 1, "a directory of their own"),
        ("grade BUNDLE BUNDLE -o notes.txt/out", 1, "Cannot write"),
        ("grade BUNDLE . -o out --timeout 0", 1, "above 0"),
        ("grade BUNDLE . -o out --memory lots", 2, "such as 512M"),
    ],
)
def test_command_errors_name_their_cause(run_command, tmp_path, example, line, status, message):
    (tmp_path / "notes.txt").write_text("hello")
    for parent in "ab":
        (tmp_path / parent / "hw").mkdir(parents=True)
    result = run_command(line.replace("BUNDLE", str(example.bundle)))
    assert (result.exit_code, message in result.output) == (status, True), result.output


def test_wheel_runs_the_demo_and_excludes_the_course(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT],
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {"grader"}
        wheel.extractall(tmp_path / "site-packages")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site-packages")}
    script = "import grader; print(grader.__file__); grader.demo()"
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True
    )
    assert output.startswith(str(tmp_path))
    totals = {
        name: row["total"]
        for name, row in read_grade_rows(tmp_path / "grader-demo/results").items()
    }
    assert totals == {
        "all-right": "8",
        "blank": "0",
        "crashes": "5",
        "cut-off": "",
        "messy-but-right": "8",
        "off-centre": "4",
        "sums-not-means": "5",
    }


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("file", ["assignment.md", "solutions/smoothing.py"])
def test_build_names_a_file_that_is_not_utf_8(run_command, tmp_path, file, encoding):
    run_command("new hw1")
    path = tmp_path / "hw1" / file
    path.write_text(f"# Café\n{path.read_text()}", encoding=encoding, errors="replace")
    result = run_command("build hw1 -o dist")
    assert result.exit_code == 1
    assert f"{file}, line 1: this file is not UTF-8" in result.output


def test_build_continues_after_a_source_fails(run_command, tmp_path):
    run_command("new hw2")
    result = run_command("build hw1 hw2 hw3 -o dist")
    assert result.exit_code == 1
    assert "2 of 3 sources failed: hw1, hw3." in result.output
    assert (tmp_path / "dist/hw2/bundle.zip").is_file()
