import pytest

import grader
from tests.support.files import read_grade_rows, write_tree
from tests.support.submissions import NotebookEditor, write_submissions

SOURCE = {
    "assignment.md": "".join(
        f"```question\nname: {name.lower()}\nwrite: boxes.{name}\n```\n"
        for name in ("Box", "double", "triple")
    ),
    "solutions/boxes.py": """
        class Box:
            def __init__(self, x):
                self.x = x + 0


        def double(x):
            return 2 * Box(x).x


        def triple(x):
            return 3 * Box(x).x
    """,
}
CHECKS = """
    import types
    from grader.checks import check, with_spares

    def make_replacements():
        return {"Box": lambda x: types.SimpleNamespace(x=x)}

    @check("box")
    def test_box(student):
        assert student.Box(4).x == 4

    @check("double")
    @with_spares(make_replacements)
    def test_double(student):
        assert student.double(4) == 8

    @check("triple")
    def test_triple(student):
        assert student.triple(4) == 12
"""


def test_with_spares_replaces_a_wrong_class_only_in_the_decorated_check(tmp_path):
    source = write_tree(tmp_path / "hw", SOURCE | {"hidden_checks.py": CHECKS})
    built = grader.build(source, tmp_path / "dist")
    notebooks = {
        "box": NotebookEditor(built.solution).replace("x + 0", "x + 1"),
        "double": NotebookEditor(built.solution).replace("2 * Box", "5 * Box"),
        "other_design": NotebookEditor(built.solution)
        .replace("self.x =", "self.y = self.x =")
        .replace("2 * Box(x).x", "2 * Box(x).y"),
    }
    grader.grade(built.bundle, write_submissions(tmp_path / "class", notebooks), tmp_path / "out")
    scores = {
        student: row["box"] + row["double"] + row["triple"]
        for student, row in read_grade_rows(tmp_path / "out").items()
    }
    assert scores == {"box": "010", "double": "101", "other_design": "111"}


def test_with_spares_is_rejected_in_a_public_check(tmp_path):
    source = write_tree(tmp_path / "hw", SOURCE | {"public_checks.py": CHECKS})
    with pytest.raises(grader.GraderError, match="would reveal its replacements to students"):
        grader.build(source, tmp_path / "dist")
