import os
import subprocess
import sys

import pytest

import grader
from tests.support.files import write_tree
from tests.support.projects import OPERATIONS, SECRET, edit_file, read_tree

SMALL_SOURCE = {
    "assignment.toml": 'editable = ["lib.py"]\nhidden = ["test_hidden.py"]',
    "lib.py": "def f():\n    # BEGIN SOLUTION\n    return 1\n    # END SOLUTION\n",
    "test_lib.py": "import lib\ndef test_f(): assert lib.f() == 1\n",
    "test_hidden.py": "import lib\ndef test_f(): assert lib.f() > 0\n",
}


def test_handout_has_stubs_and_nothing_private(project_homework):
    files = read_tree(project_homework.student)
    assert files[OPERATIONS].count(b"raise NotImplementedError") == 4
    assert not {"assignment.toml", "hidden_checks.py"} & files.keys()
    text = repr(files)
    assert [s for s in (SECRET, "test_report", "a + b", "carries") if s in text] == []


def test_points_follow_weights_and_omit_skipped_tests(project_homework):
    points = {q.name: [c.points for c in q.checks] for q in project_homework.manifest.questions}
    expected = {"add": [1, 1, 2], "stack": [1, 2], "report": [2], "root": [1], "double": [1]}
    assert points == expected | {"why": []}
    assert project_homework.manifest.possible == 16


def test_only_the_test_with_a_patch_runs_in_process(project_homework):
    checks = [check for q in project_homework.manifest.questions for check in q.checks]
    reasons = {check.name: check.in_process_reason for check in checks if check.in_process_reason}
    assert reasons == {"tests/test_operations.py::test_root_avoids_sqrt": "uses monkeypatch"}
    assert any("test_root_avoids_sqrt" in warning for warning in project_homework.warnings)


def test_plain_pytest_shows_each_question(project_homework, tmp_path):
    files = read_tree(project_homework.solution) | {"src/calc/__init__.py": b""}
    write_tree(tmp_path, edit_file(files, "src/calc/stack.py", "class Stack:", "class Stack"))
    environment = os.environ | {"PYTHONPATH": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "--maxfail=0"]
    process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    lines = [" ".join(line.split()) for line in process.stdout.splitlines()]
    assert "add passed 4 points; 3 of 3 tests pass" in lines
    assert "stack failed 3 points; 0 of 2 tests pass" in lines
    assert "report not run 2 points; 1 more at grading" in lines


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"test_lib.py": "import lib\ndef test_f(): assert lib.f() == 2"}, "The solution fails test_lib.py::test_f"),
        ({"lib.py": "def f(): return 1"}, "The handout earns every point of test_hidden.py::test_f"),
        ({"test_hidden.py": "import lib\ndef test_f(): assert 'return' in open('lib.py').read()"}, "hidden test .* fails in isolation"),
    ],
)  # fmt: skip
def test_build_refuses(changes, message, tmp_path):
    with pytest.raises(grader.GraderError, match=message):
        grader.build(write_tree(tmp_path / "hw", SMALL_SOURCE | changes), tmp_path / "dist")
    assert not (tmp_path / "dist").exists()


def test_new_project_builds_without_warnings(tmp_path):
    built = grader.build(grader.new(tmp_path / "hw", project=True), tmp_path / "dist")
    assert (built.manifest.possible, built.warnings) == (10, [])


def test_audit_finds_a_weak_test(tmp_path):
    source = SMALL_SOURCE | {
        "lib.py": "def f(x=0):\n    # BEGIN SOLUTION\n    return 1 + x\n    # END SOLUTION\n"
    }
    report = grader.audit(write_tree(tmp_path / "hw", source), jobs=1)
    assert (report.killed, report.survivors) == (1, [("lib.py", "- return 1 + x\n+ return 1 - x")])
