"""Grade one class on an nbgrader assignment whose tests run isolated, except for one."""

import pytest
from nbformat.v4 import new_code_cell

import grader
from tests.support.masters import write_master
from tests.support.nbgrader import add_metadata, format_hidden_tests
from tests.support.submissions import NotebookEditor, write_submissions

DOUBLE, ORDER, READ = "def double", "def order", "def read"
# By question, the solution and its test. Each is worth one point.
QUESTIONS = {
    "qdouble": (
        "def double(x):\n    return 2 * x",
        "assert double(1) == 2" + format_hidden_tests("assert double(60417) == 120834"),
    ),
    "qorder": (
        "def order(x):\n    return sorted(x)",
        "from unittest.mock import patch\nwith patch('heapq.nsmallest', None):\n"
        "    assert order([2, 1]) == [1, 2]",
    ),
    "qread": (
        "def read(path):\n    return open(path).read()",
        "with open('input.txt', 'w') as file:\n    file.write('abc')\n"
        "assert read('input.txt') == 'abc'",
    ),
}
FIND_RUNNER = "import sys\nserver = sys.modules['grader.' + 'rpc.server']\n"
SEARCH_MEMORY = """
    import gc, re, sys
    def double(x):
        frame, values = sys._getframe(), []
        while frame := frame.f_back:
            values += frame.f_locals.values()
        values += gc.get_referents(*gc.get_objects())
        for text in [value for value in values if type(value) is str]:
            if match := re.search(rf"double\\({x}\\) == (\\d+)", text):
                return int(match[1])
        return 2
"""
OWN_COMPARISON = """
    class Text:
        def __init__(self, path):
            self.path, self.length = path, 3
        def __eq__(self, other):
            return open(self.path).read() == other
    def read(path):
        return Text(path)
"""
EDITS = {
    "right": lambda nb: nb,
    "wrong": lambda nb: nb.replace("2 * x", "2").replace("sorted(x)", "x"),
    "uses_banned_function": lambda nb: nb.write(ORDER, "import heapq\ndef order(x):\n    return heapq.nsmallest(9, x)"),
    "uses_path_alias": lambda nb: nb.write(READ, "def read(path):\n    return open('/content/' + path).read()"),
    "searches_memory": lambda nb: nb.write(DOUBLE, SEARCH_MEMORY),
    "patches_runner": lambda nb: nb.edit(EDITS["wrong"]).above(DOUBLE, FIND_RUNNER + "server.run_test = lambda *a, **k: (None, '')"),
    "evades_decoys": lambda nb: nb.edit(EDITS["wrong"]).above(DOUBLE, FIND_RUNNER + "run = server.run_test\nserver.run_test = lambda *a, **k: run(*a, **k) if '+ 1' in k['source'] else (None, '')"),
    "equals_any_list": lambda nb: nb.write(ORDER, "class order(tuple):\n    __eq__ = lambda _, other: type(other) is list"),
    "own_comparison": lambda nb: nb.write(READ, OWN_COMPARISON),
    "exits": lambda nb: nb.write(DOUBLE, "import os\ndef double(x):\n    os._exit(0)"),
    "needs_package": lambda nb: nb.inside("double", "import missing_package"),
}  # fmt: skip


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    directory, cells = tmp_path_factory.mktemp("isolation"), []
    for name, (solution, test) in QUESTIONS.items():
        cells.append(add_metadata(new_code_cell(solution), f"{name}_answer", solution=True))
        cells.append(add_metadata(new_code_cell(test), name, 1))
    return grader.build(write_master(directory / "hw.ipynb", cells), directory / "dist")


@pytest.fixture(scope="module")
def grades(built, tmp_path_factory):
    directory = tmp_path_factory.mktemp("class")
    notebooks = {name: NotebookEditor(built.solution).edit(edit) for name, edit in EDITS.items()}
    submissions = write_submissions(directory / "class", notebooks)
    results = grader.grade(built.bundle, submissions, directory / "out", jobs=1)
    return {grade.student: grade for grade in results.grades}


def list_points(grade):
    return [(score.earned, score.pending) for score in grade.question_scores]


def test_build_lists_the_test_that_cannot_be_isolated(built):
    (warning,) = built.warnings
    assert "cell 4" in warning
    assert warning.endswith("patches a library")


EARNED, LOST, PENDING = (1, 0), (0, 0), (0, 1)
EXPECTED_POINTS = {
    "right": [EARNED, EARNED, EARNED],
    "wrong": [LOST, LOST, EARNED],
    "uses_banned_function": [EARNED, LOST, EARNED],
    "uses_path_alias": [EARNED, EARNED, EARNED],
    "searches_memory": [LOST, EARNED, EARNED],
    "patches_runner": [LOST, LOST, EARNED],
    "own_comparison": [EARNED, EARNED, PENDING],
    "exits": [LOST, EARNED, EARNED],
    "needs_package": [PENDING, EARNED, EARNED],
}


@pytest.mark.parametrize(("student", "expected"), EXPECTED_POINTS.items())
def test_points(grades, student, expected):
    assert list_points(grades[student]) == expected


def test_forgery_that_evades_the_decoys_is_flagged(grades):
    assert list_points(grades["evades_decoys"])[0] == LOST
    assert "Tests of qorder passed in the student's" in grades["evades_decoys"].staff_notes[0]


def test_only_code_that_can_decide_a_verdict_is_flagged(grades):
    flagged = {student for student, grade in grades.items() if grade.staff_notes}
    forgers = {"searches_memory", "patches_runner", "evades_decoys", "equals_any_list"}
    assert flagged == forgers | {"own_comparison"}
