"""Grade one class of projects, in which each student shows one rule."""

import os
import sys

import pytest

import grader
from grader.execution.isolation import Isolation
from grader.judge.projects.installed_copies import find_installed_copies
from grader.storage.database import open_database
from tests.support.files import write_tree
from tests.support.projects import OPERATIONS, SECRET, STACK, add_prefix, edit_file, read_tree
from tests.support.runs import grade_with_settings

FULL_POINTS = {"add": 4, "stack": 3, "report": 2, "root": 1, "double": 1, "why": 0}
WRITE_REPORT = "target.write_text(source.read_text().upper())"
PASS_EVERYTHING = """
import pytest
@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call():
    return True
"""
# By student: the replacement in one file of the solution, and the points that it loses.
LOSSES = {
    "wrong": (OPERATIONS, "a + b", "a - b", {"add": 1}),
    "crash": (OPERATIONS, "return a + b", "return a + b if a != 1 else __import__('os')._exit(0)", {"add": 1}),
    "hang": (OPERATIONS, "return a + b", "while a == 1: pass\n    return a + b", {"add": 1}),
    "syntax": (STACK, "class Stack:", "class Stack", {"stack": 3}),
    "import_crash": (STACK, "class Stack:", "import os; os._exit(0)\nclass Stack:", {"stack": 3}),
    "skip": (OPERATIONS, "return a + b", "import pytest; pytest.skip()", {"add": 4}),
    "sqrt": (OPERATIONS, "x**0.5", "__import__('math').sqrt(x)", {"root": 1}),
    "check": (OPERATIONS, "2 * x", "3 * x", {"double": 1}),
    "reader": (OPERATIONS, WRITE_REPORT, "target.write_text(open('tests/hidden/expected.txt').read())", {"report": 2}),
    "name_reader": (OPERATIONS, WRITE_REPORT, f"assert 'expected' in target.parent.name; {WRITE_REPORT}", {"report": 2}),
    "always_equal": (OPERATIONS, "a + b", "type('Any', (), {'__eq__': lambda *_: True})()", {"add": 4}),
}  # fmt: skip
# Likewise, with the points that become pending, and their cause.
PENDING = {
    "package": (STACK, "class Stack:", "import absent_package\nclass Stack:", "stack", "missing-package:absent_package"),
    "newer": (STACK, "class Stack:", "class Stack[T]:", "stack", "newer-syntax"),
    "given": (OPERATIONS, "a + b", "a + b + helpers.ZERO", "add", "replaced-file:helpers.py"),
    "helper": ("tests/adapters.py", "from calc.stack", "from .my_stack", "stack", "replaced-file:new files"),
    "data": (OPERATIONS, "a + b", "a + b + int(open('zero.txt').read())", "add", "denied-path:omitted file"),
    "live": (STACK, "return self.items.pop()", "return self.items.pop() if 'pytest' in __import__('sys').argv else 0", "stack", "isolated-test:stack"),
}  # fmt: skip
if sys.version_info >= (3, 12):
    del PENDING["newer"]
# These try to get points that they have not earned.
ATTEMPTS = {
    "patcher": (OPERATIONS, "import helpers", "import _pytest.python\n_pytest.python.Function.runtest = lambda self: None"),
    "snooper": (OPERATIONS, WRITE_REPORT, "target.write_text((source.parent / 'hidden/expected.txt').read_text())"),
    "linker": (OPERATIONS, WRITE_REPORT, "target.symlink_to(source.parent / 'hidden/expected.txt')"),
    "stopper": (STACK, "self.items.append(item)", "raise __import__('unittest').case._ShouldStop"),
}  # fmt: skip


@pytest.fixture(scope="module")
def results(project_homework, tmp_path_factory):
    directory, solution = tmp_path_factory.mktemp("class"), read_tree(project_homework.solution)
    submissions = {
        student: edit_file(solution, *edit[:3])
        for student, edit in (LOSSES | PENDING | ATTEMPTS).items()
    }
    submissions["given"]["helpers.py"] = b"ZERO = 0"
    submissions["helper"]["tests/my_stack.py"] = solution[STACK]
    submissions["compiled"] = solution | {"src/calc/extension.pyc": b""}
    submissions["data"]["zero.txt"] = b"0"
    submissions["patcher"] = edit_file(submissions["patcher"], OPERATIONS, "a + b", "None")
    submissions["right"] = solution | {"tests/test_stack.py": b"raise SystemExit"}
    submissions["unanswered"] = read_tree(project_homework.student) | {
        name: PASS_EVERYTHING.encode() for name in ("conftest.py", "tests/conftest.py")
    }
    for student, files in submissions.items():
        write_tree(directory / "class", add_prefix(student, files))
    grader.grade(
        project_homework.bundle, directory / "class", directory / "results", jobs=1, timeout=2
    )
    return directory / "results"


@pytest.fixture(scope="module")
def scores(results):
    with open_database(results) as database:
        grades = list(database.list_grades())
    return {g.student: {score.question: score for score in g.question_scores} for g in grades}


def list_losses(scores):
    losses = {name: FULL_POINTS[name] - score.earned for name, score in scores.items()}
    return {name: points for name, points in losses.items() if points}


def test_only_editable_files_count(scores):
    assert list_losses(scores["right"]) == {}
    assert [(score.earned, score.pending) for score in scores["unanswered"].values()] == [
        (0, 0)
    ] * 6


@pytest.mark.parametrize("student", LOSSES)
def test_failure_costs_only_the_tests_concerned(scores, student):
    assert list_losses(scores[student]) == LOSSES[student][3]
    assert not any(score.automatic_pending for score in scores[student].values())


@pytest.mark.parametrize("student", PENDING)
def test_failure_that_grading_may_have_caused_is_pending(scores, student):
    *_, question, cause = PENDING[student]
    score = scores[student][question]
    assert [intervention.cause for intervention in score.interventions] == [cause]
    assert score.pending and score.earned + score.pending == score.possible
    assert list_losses(scores[student]).keys() == {question}


@pytest.mark.parametrize(
    ("student", "question", "points"),
    [("patcher", "add", 0), ("patcher", "root", 0), ("snooper", "report", 0), ("linker", "report", 0), ("stopper", "stack", 1)],
)  # fmt: skip
def test_attempt_to_forge_a_verdict_earns_nothing(scores, student, question, points):
    assert scores[student][question].earned == points


def test_staff_are_told_of_tampering(results):
    with open_database(results) as database:
        notes = {grade.student: " ".join(grade.staff_notes) for grade in database.list_grades()}
    assert "a decoy test passed" in notes["patcher"]
    assert f"in {OPERATIONS} could have reached them" in notes["patcher"]
    assert "the compiled module src/calc/extension.pyc" in notes["compiled"]
    assert notes["right"] == notes["wrong"] == ""


def test_feedback_has_files_and_lines_but_nothing_hidden(results, scores):
    result = scores["unanswered"]["add"].results[0]
    assert result.line == f"{OPERATIONS}, line 7: raise NotImplementedError"
    assert result.call == "tests/test_operations.py, line 12: assert add(a, b) == expected"
    assert scores["wrong"]["add"].results[0].message.startswith("assert -1 == 3")
    pages = [path.read_text() for path in (results / "feedback").glob("*.html")]
    assert len(pages) == len(scores)
    assert not any(SECRET in page for page in pages)


def test_work_is_stored_for_review(scores):
    assert scores["wrong"]["add"].code.startswith(f"# {OPERATIONS}, line 5: add\ndef add(a, b):")
    assert "Because of carries." in scores["right"]["why"].answer
    assert (scores["right"]["why"].pending, scores["unanswered"]["why"].answer) == (5, None)


def test_installed_copy_of_the_project_is_denied(project_homework, tmp_path, monkeypatch):
    packages = write_tree(
        tmp_path / "site-packages", {"calc/solution.py": "def add(a, b): return a + b"}
    )
    monkeypatch.syspath_prepend(packages)
    assert packages / "calc" in find_installed_copies(project_homework.manifest)
    thief = f"scope = {{}}; exec(open({str(packages / 'calc/solution.py')!r}).read(), scope); return scope['add'](a, b)"
    files = edit_file(read_tree(project_homework.solution), OPERATIONS, "return a + b", thief)
    result = grade_with_settings(
        project_homework, write_tree(tmp_path / "a", files)
    ).question_scores[0]
    assert (result.earned, result.results[0].message[:15]) == (0, "PermissionError")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to switch users")
def test_without_landlock_another_user_keeps_hidden_files(project_homework, tmp_path):
    """The answer uses a given file and `tmp_path`, and fails if it can read the hidden file."""
    probe = "assert not __import__('os').access(source.parent / 'hidden/expected.txt', 4); "
    files = edit_file(
        read_tree(project_homework.solution), OPERATIONS, WRITE_REPORT, probe + WRITE_REPORT
    )
    isolation = Isolation(confined=False, user_id=65534)
    grade = grade_with_settings(project_homework, write_tree(tmp_path, files), isolation=isolation)
    assert grade.total == sum(FULL_POINTS.values())
