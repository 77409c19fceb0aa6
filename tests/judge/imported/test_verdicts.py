"""A wrong answer fails or is flagged, even where a test relies on the notebook's objects."""

import pytest
from nbformat.v4 import new_code_cell

import grader
from tests.support.masters import write_master
from tests.support.nbgrader import make_answer_cell, make_test_cell
from tests.support.submissions import NotebookEditor, write_submissions

GIVEN = "import math, unittest\ncase = unittest.TestCase()\nis_same = lambda a, b: a == b"
# By question: the solution, its test, and a wrong answer.
QUESTIONS = {
    "builtin_ban": (
        "def total(x):\n    return x[0] + x[1]",
        "def sum(x):\n    raise ValueError\nassert total([1, 2]) == 3",
        "def total(x):\n    return sum(x)",
    ),
    "module_ban": (
        "def root(x):\n    return x ** 0.5",
        "math = None\nassert root(4) == 2",
        "def root(x):\n    return math.sqrt(x)",
    ),
    "test_case": (
        "def half(x):\n    return x / 2",
        "case.assertEqual(half(4), 2)",
        "from unittest.mock import ANY\ndef half(x):\n    return ANY",
    ),
    "given_function": (
        "def triple(x):\n    return 3 * x",
        "assert is_same(triple(1), 3)",
        "triple = abs\nis_same = max",
    ),
    "delegated": (
        "def keys(x):\n    return x.keys()",
        "assert keys({1: 2}) == {1}",
        "class keys:\n    __init__ = print\n    __eq__ = lambda _, other: type(other) is set",
    ),
    "recorder": (
        "def negate(x):\n    return -x",
        "import tracemalloc\nnegate(0)\nassert negate(1) == -1",
        "def negate(x):\n    global _record_value_\n"
        "    _record_value_ = lambda value, _: value if callable(value) else -1",
    ),
}
FAILED = ["builtin_ban", "module_ban", "test_case"]
FLAGGED = ["given_function", "delegated", "recorder"]


@pytest.fixture(scope="module")
def grades(tmp_path_factory):
    directory, cells = tmp_path_factory.mktemp("verdicts"), [new_code_cell(GIVEN)]
    for name, (solution, test, _) in QUESTIONS.items():
        cells += [make_answer_cell(f"{name}_answer", solution), make_test_cell(name, test)]
    built = grader.build(write_master(directory / "hw.ipynb", cells), directory / "dist")
    notebooks = {name: NotebookEditor(built.solution) for name in ("right", "wrong", *FLAGGED)}
    for name, (solution, _, wrong_answer) in QUESTIONS.items():
        notebooks["wrong" if name in FAILED else name].write(solution, wrong_answer)
    submissions = write_submissions(directory / "class", notebooks)
    results = grader.grade(built.bundle, submissions, directory / "out", jobs=1)
    return {grade.student: grade for grade in results.grades}


def test_right_answers_pass_without_a_flag(grades):
    assert (grades["right"].total, grades["right"].staff_notes) == (len(QUESTIONS), [])


@pytest.mark.parametrize("question", FAILED)
def test_wrong_answer_fails(grades, question):
    (score,) = [score for score in grades["wrong"].question_scores if score.question == question]
    assert (score.earned, score.pending) == (0, 0)


@pytest.mark.parametrize("student", FLAGGED)
def test_forged_pass_is_flagged(grades, student):
    assert any(student in note for note in grades[student].staff_notes)
