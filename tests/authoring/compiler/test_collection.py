import shutil

import grader
from grader.model.bundle_file import read_bundle
from tests.support.files import write_tree
from tests.support.submissions import NotebookEditor, write_submissions


def test_hidden_check_has_its_own_cases_and_carries_the_points(example):
    public, hidden = read_bundle(example.bundle)[0].manifest.questions[1].checks
    assert (public.points, hidden.points) == (0, 3)
    assert len(hidden.cases) > 10
    assert not set(public.cases) & set(hidden.cases)


def test_hidden_function_check_replaces_the_imported_tests_of_its_question(
    master_homework, tmp_path
):
    checks = """
        from hypothesis import given, strategies as st
        from grader.checks import assert_close, check

        @check("mse")
        @given(st.lists(st.integers(0, 9), min_size=3, max_size=5))
        def test_longer_lists(student, reference, y):
            assert_close(student.mse(y, y[::-1]), reference.mse(y, y[::-1]))
    """
    directory = write_tree(tmp_path / "hw", {"hidden_checks.py": checks})
    built = grader.build(
        shutil.copy(master_homework.bundle.parents[2] / "hw.ipynb", directory), tmp_path / "dist"
    )
    assert [[c.module or c.kind.value for c in q.checks] for q in built.manifest.questions][1:] == [
        ["imported_test"] * 2,
        ["imported_test", "hidden_checks"],
    ]
    halves = NotebookEditor(built.solution).write(
        "def mse", "mse = lambda y, p: sum((a - b) ** 2 for a, b in zip(y, p)) / 2"
    )
    write_submissions(
        tmp_path / "class", {"halves": halves, "right": NotebookEditor(built.solution)}
    )
    assert [
        g.total for g in grader.grade(built.bundle, tmp_path / "class", tmp_path / "out").grades
    ] == [2, 3]
