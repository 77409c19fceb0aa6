import re

import grader
from tests.support.causes import read_verdicts
from tests.support.files import write_tree
from tests.support.submissions import NotebookEditor, write_submissions

ASSERTIONS = "double(2) == 4", "Box().size() == 3", "volume() == 27", "ten == 10"
SOURCE = {
    "solutions/shapes.py": """
        def double(x):
            return 2 * x


        class Box:
            def size(self):
                return 3


        def volume():
            return Box().size() ** 3


        ten = double(5)
    """,
    "assignment.md": "".join(
        f"```question\nname: {name}\nwrite: shapes.{name}\n```\n"
        for name in ("double", "Box", "volume", "ten")
    )
    + "```question\nname: pick\nanswer: 7\n```\n",
    "hidden_checks.py": "from grader.checks import check\n"
    + "".join(
        f"@check({re.match('[A-Za-z]+', assertion)[0]!r})\n"
        f"def test_{index}(student):\n    assert student.{assertion}\n"
        for index, assertion in enumerate(ASSERTIONS)
    ),
}


def test_review_flags_name_only_failures_that_may_be_unfair(tmp_path):
    built = grader.build(write_tree(tmp_path / "hw", SOURCE), tmp_path / "dist")

    def open_solution():
        return NotebookEditor(built.solution)

    notebooks = {
        "correct": open_solution(),
        "unanswered": NotebookEditor(built.student),
        "wrong": open_solution().replace("** 3", "** 2"),
        "wrong_class": open_solution().replace("return 3", "return 4"),
        "wrong_value": open_solution().replace("2 * x", "3 * x"),
        "reassigned": open_solution().replace("pick = 7", "pick = 6").add("pick = 7"),
        "star_import": open_solution()
        .above("def volume", "from no_such import *")
        .replace("** 3", "** cube()"),
        "timeout": open_solution().inside("volume", "while True: pass"),
    }
    submissions = write_submissions(tmp_path / "class", notebooks)
    grades = grader.grade(built.bundle, submissions, tmp_path / "out", timeout=1).grades
    assert {grade.student: grade.staff_notes for grade in grades if grade.staff_notes} == {
        "wrong_class": ["volume failed, perhaps only because `Box` is wrong."],
        "wrong_value": ["ten failed, perhaps only because `double` is wrong."],
    }
    verdicts = read_verdicts(tmp_path / "out")
    assert verdicts["reassigned"] == {"pick": "later-answer"}
    assert verdicts["star_import"] == {"volume": "missing-package:no_such"}
    assert "volume: It ran for more than 1 s" in (tmp_path / "out/report.html").read_text()
