"""Build nbgrader sources, and compare our scores with those of the installed nbgrader."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

import grader
from grader.storage.database import open_database
from tests.support.files import read_grade_rows, write_tree
from tests.support.masters import extract_handout_text, write_master
from tests.support.nbgrader import add_metadata, format_hidden_tests
from tests.support.peers import read_question_scores, run_python
from tests.support.submissions import NotebookEditor

AUTOTESTS = """
python3:
    setup: "from hashlib import sha1"
    hash: 'sha1({{snippet}}.encode("utf-8")+b"{{salt}}").hexdigest()'
    dispatch: "type({{snippet}})"
    normalize: "str({{snippet}})"
    check: 'assert {{snippet}} == \"\"\"{{value}}\"\"\", \"\"\"{{message}}\"\"\"'
    success: "print('Done')"
    templates:
        default:
            - {test: "{{snippet}}", fail: "wrong {{snippet}}"}
        float:
            - {test: "round({{snippet}}, 1)", fail: "wrong {{snippet}}"}
"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = write_tree(
        tmp_path_factory.mktemp("course"), {"autotests.yml": AUTOTESTS, "source/ps/data.txt": "3"}
    )
    dependency_test = "old = double\ndel double\ntry:\n    quad(1)\nexcept NameError:\n    pass\nelse:\n    assert False\nfinally:\n    double = old"
    notebooks = {
        "one": [
            add_metadata(new_code_cell("LIMIT = int(open('data.txt').read())"), "limit", locked=True),
            add_metadata(new_code_cell("def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION"), "a", solution=True),
            add_metadata(new_code_cell("from math import isclose\nassert double(1) == 2" + format_hidden_tests("assert double(60417) == 120834")), "qdouble", 2),
            add_metadata(new_code_cell("def quad(x):\n    ### BEGIN SOLUTION\n    return double(double(x))\n    ### END SOLUTION"), "b", solution=True),
            add_metadata(new_markdown_cell("Because of 60417."), "essay", 2, solution=True),
            add_metadata(new_code_cell(dependency_test), "quses", 1),
            add_metadata(new_code_cell("sum(isclose(quad(x), 4 * x) for x in range(LIMIT))"), "qpartial", 3),
            add_metadata(new_markdown_cell("Tidy up.\n=== BEGIN MARK SCHEME ===\n60417\n=== END MARK SCHEME ==="), "task", 1, task=True, locked=True),
        ],
        "two": [
            add_metadata(new_code_cell("log = [1 / 3]"), "a", solution=True),
            add_metadata(new_code_cell("log.append(0)\nassert len(log) == 2" + format_hidden_tests("assert log[0] < 1")), "qappends", 1),
            add_metadata(new_code_cell("### AUTOTEST log[0]; len(log[:1])\n### HASHED AUTOTEST log[0] > 0"), "qauto", 1.5),
        ],
    }  # fmt: skip
    for name, cells in notebooks.items():
        write_master(root / f"source/ps/{name}.ipynb", cells)
    return root, grader.build(root / "source/ps", root / "dist")


def test_nbgrader_handout_contains_no_secret(course):
    _, built = course
    assert "60417" not in extract_handout_text(built.student)
    assert "double(double" not in extract_handout_text(built.student)
    assert (built.student.parent / "data.txt").exists()
    assert (built.manifest.possible, built.warnings) == (11.5, [])


def test_build_output_inside_an_nbgrader_source_is_not_published(tmp_path):
    answer = "def f(x):\n    ### BEGIN SOLUTION\n    y = 60417 * x + 60418\n    return y * y - 60419\n    ### END SOLUTION"  # fmt: skip
    cells = (
        add_metadata(new_code_cell(answer), "a", solution=True),
        add_metadata(new_code_cell("assert f(0) > 0"), "q", 1),
    )
    (source := tmp_path / "ps").mkdir()
    write_master(source / "ps.ipynb", *cells)
    outputs = grader.build(source, tmp_path / "dist").bundle.parent
    for secret in ("bundle.zip", "results.db"):
        with open_database(outputs):
            write_tree(source / "old", {secret: (outputs / secret).read_bytes()})
        with pytest.raises(grader.GraderError, match=f"old/{secret} holds solutions"):
            grader.build(source, tmp_path / "again")
        (source / "old" / secret).unlink()
    shutil.copytree(outputs / "solution", source / "old/solution")
    handout = grader.build(source, tmp_path / "again").student
    assert list(handout.parent.iterdir()) == [handout]


def test_scores_equal_nbgraders(course):
    root, _ = course
    run_python("-m", "nbgrader", "generate_assignment", "ps", cwd=root)
    students = {
        "right": ("2 * x", "double(double(x))", "3", "[0.3]"),
        "partly": ("2 * x if x < 9 else 0", "4 * x if x else 1", "9", "[0.5]"),
    }
    for student, (double, quad, limit, log) in students.items():
        directory = shutil.copytree(root / "release/ps", root / f"submitted/{student}/ps")
        notebook = NotebookEditor(directory / "one.ipynb").write(
            "def double", f"def double(x):\n    return {double}"
        )
        notebook.write("def quad", f"def quad(x):\n    return {quad}").write(
            "LIMIT =", f"LIMIT = {limit}"
        ).save(directory / "one.ipynb")
        NotebookEditor(directory / "two.ipynb").write("YOUR CODE", f"log = {log}").save(
            directory / "two.ipynb"
        )
    run_python("-m", "nbgrader", "autograde", "ps", cwd=root)
    query = """SELECT student_id, base_cell.name, auto_score FROM grade JOIN base_cell ON cell_id = base_cell.id
        JOIN submitted_notebook n ON grade.notebook_id = n.id JOIN submitted_assignment a ON n.assignment_id = a.id"""
    with closing(sqlite3.connect(root / "gradebook.db")) as db:
        scores = db.execute(query).fetchall()
    expected_scores = [
        {q: score for student_id, q, score in scores if student_id == s and q[0] == "q"}
        for s in sorted(students)
    ]
    assert [sum(row.values()) for row in expected_scores] == [3, 8.5]

    grader.grade(root / "dist/ps/bundle.zip", root / "submitted", root / "out")
    assert read_question_scores(root / "out") == expected_scores
    assert [row["pending"] for row in read_grade_rows(root / "out").values()] == ["1", "1"]
    assert "60417" not in (root / "out/feedback/partly.html").read_text()


def test_reader_accepts_the_oldest_schema_and_rejects_an_unclosed_region(tmp_path):
    answer, test = new_code_cell("x = 1"), new_code_cell("assert x == 1")
    answer.metadata["nbgrader"] = {"solution": True, "grade_id": "a"}
    test.metadata["nbgrader"] = {"grade": True, "grade_id": "t", "points": "2"}
    assert (
        grader.build(
            write_master(tmp_path / "old.ipynb", answer, test), tmp_path / "dist"
        ).manifest.possible
        == 2
    )
    for malformed_source in (
        "### BEGIN HIDDEN TESTS\nassert x",
        "### begin hidden tests\nassert x",
        "### BEGIN HIDEN TESTS\nassert x",
    ):
        test.source = malformed_source
        with pytest.raises(grader.GraderError, match=r"cell 2: .*does not open or close"):
            grader.build(write_master(tmp_path / "old.ipynb", answer, test), tmp_path / "dist")


def test_later_cells_get_a_tests_mutations_but_not_its_assertions(tmp_path):
    first_test = "data = [1]\ndata.append(2)\nassert_equal(data, [1, first()])"
    cells = [
        new_code_cell("from numpy.testing import assert_equal"),
        add_metadata(new_code_cell("def first():\n    return 2"), "a", solution=True),
        add_metadata(new_code_cell(first_test), "q1", 1),
        add_metadata(new_code_cell("total = sum(data)"), "b", solution=True),
        add_metadata(new_code_cell("assert_equal(total, 3)\nassert_equal(len(data), 2)"), "q2", 1),
        new_code_cell("print(data)"),
    ]
    built = grader.build(write_master(tmp_path / "hw.ipynb", cells), tmp_path / "dist")
    given_sources = [cell.source for cell in built.manifest.handout if cell.role == "given"]
    assert given_sources[1:] == ["data = [1]\ndata.append(2)", "print(data)"]
    submission = (
        NotebookEditor(built.solution).replace("return 2", "return 0").save(tmp_path / "a.ipynb")
    )
    (grade,) = grader.grade(built.bundle, submission, tmp_path / "out").grades
    assert [score.earned for score in grade.question_scores] == [0, 1]
