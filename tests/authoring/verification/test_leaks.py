import nbformat
import pytest
from nbformat.v4 import new_code_cell

import grader
from grader.authoring.master.splitting import split_master
from grader.authoring.master.validation import validate_master
from grader.authoring.readers.detect import read_source
from grader.authoring.verification.leaks import reject_leaks
from tests.support.homework import write_edited_example
from tests.support.masters import (
    MARKED_SOLUTION,
    TEST,
    extract_handout_text,
    make_question,
    write_master,
)
from tests.support.nbgrader import format_hidden_tests, make_answer_cell, make_test_cell


def test_markdown_handout_contains_no_secret(example):
    content = extract_handout_text(example.student)
    assert "Averages pairs of four readings" in content
    assert "Divide by its length" in content
    for secret in (
        "cumsum(x)",
        "test_extreme_windows",
        "smallest and the largest",
        "Leave each",
        "hypothesis",
    ):
        assert secret not in content


def test_handout_is_independent_of_the_answer_keys(example, tmp_path):
    keys = [
        ("assignment.md", "answer: b", "answer: c"),
        ("assignment.md", "answer: 0.2", "answer: 7"),
    ]
    other = grader.build(write_edited_example(tmp_path, keys), tmp_path / "dist")
    assert other.student.read_bytes() == example.student.read_bytes()
    assert other.bundle.read_bytes() != example.bundle.read_bytes()


def test_master_handout_contains_no_secret(master_homework):
    content = extract_handout_text(master_homework.student)
    assert "hits([1, 0, 1], [1, 1, 1])" in content
    assert "60417" not in content
    assert "x.max() - x.min()" not in content
    nbformat.validate(nbformat.read(master_homework.student, 4))


def test_reject_leaks_warns_of_an_unmarked_solution(build_statically):
    _, _, warnings = build_statically(make_question("q", "plot = 1", config="manual: true"))
    assert "cell 4: nothing here is marked" in warnings[0]


def test_reject_leaks_warns_of_an_unmarked_cell_beside_a_marked_one(build_statically):
    cells = make_question("q", MARKED_SOLUTION, TEST)
    _, _, warnings = build_statically(*cells[:4], new_code_cell("g = f"), *cells[4:])
    assert "cell 5: nothing here is marked" in warnings[0]


def test_reject_leaks_only_warns_of_a_line_that_a_later_question_shows(build_statically):
    line = "area = 3.14159 * radius * radius / 2"
    later = make_question("later", MARKED_SOLUTION, TEST)
    later[1].source = f"Start from `{line}`."
    _, _, warnings = build_statically(make_question("q", f"{line}  # SOLUTION", TEST), later)
    assert "this repeats part of the solution of q" in warnings[0]


@pytest.mark.parametrize("name", ["ps.ipynb.bak", "ps.py"])
def test_reject_leaks_rejects_a_copy_of_an_nbgrader_source(tmp_path, name):
    test = "assert f(1) == 1" + format_hidden_tests("assert f(60417) == 60417\nassert f(-7) == 7")
    cells = [make_answer_cell("a", "f = abs"), make_test_cell("q", test)]
    notebook = write_master(tmp_path / "ps.ipynb", new_code_cell("x = 1\n" * 50), cells)
    script = "x = 1\n" * 50 + test
    (tmp_path / name).write_text(script if name.endswith(".py") else notebook.read_text())
    master = validate_master(read_source(tmp_path, pytest.fail), pytest.fail)
    with pytest.raises(grader.GraderError, match=f"{name}: this reveals the hidden test"):
        reject_leaks(master, split_master(master), "", pytest.fail)


def test_nbgrader_source_without_graded_cells_hides_its_answers(tmp_path):
    source = write_master(tmp_path / "ps.ipynb", make_answer_cell("a", "x = 60417"))
    built = grader.build(source, tmp_path / "dist")
    assert "60417" not in extract_handout_text(built.student)
    assert ["has no questions" in warning for warning in built.warnings] == [True]
    (grade,) = grader.grade(built.bundle, built.solution.parent, tmp_path / "out", jobs=1).grades
    assert (grade.status, grade.possible) == ("graded", 0)
