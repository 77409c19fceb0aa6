import grader
from tests.support.files import write_tree
from tests.support.masters import extract_handout_text
from tests.support.submissions import NotebookEditor, write_submissions


def test_markdown_source_supports_classes_variables_helpers_and_files(tmp_path):
    directory = write_tree(
        tmp_path / "course",
        {
            "solutions/base.py": "import math\n\n\ndef helper(x):\n    return math.floor(x) + 60417\n",
            "solutions/main.py": '''
                from solutions.base import helper

                GUESS = [60417, 2]


                class Scaler:
                    """Scales."""

                    def __init__(self, k):
                        # Solution by the 60417 trick
                        self.k = k
                        # as is 60417

                    def apply(self, x):
                        """The scaled value."""
                        return self._apply_helper(x) * self.k

                    class Inner:
                        def f(self):
                            return 60417

                    def _apply_helper(self, x):
                        return 2 * helper(x)
            ''',
            "hw/assignment.md": """
                ```question
                name: scaler
                write: main.Scaler
                ```
                ```question
                name: guess
                write: main.GUESS
                ```
                ```question
                name: several
                choices: {yes: One, no: Two, 3: Three}
                answer: [no, 3]
                ```
                ```question
                name: small
                answer: 1e-12  # a comment
                ```
            """,
            "hw/files/data/given.txt": "5",
            "hw/judge_files/inputs.txt": "1.5",
            "hw/hidden_checks.py": """
                from pathlib import Path
                from grader.checks import assert_close, check

                @check("scaler")
                def test_scaler(student, reference):
                    x = float(Path("inputs.txt").read_text())
                    assert_close(student.Scaler(3).apply(x), reference.Scaler(3).apply(x))

                @check("guess")
                def test_guess(student, reference):
                    assert_close(student.GUESS, reference.GUESS)
            """,
        },
    )
    built = grader.build(directory / "hw", tmp_path / "dist")
    assert "60417" not in extract_handout_text(built.student)
    assert "_apply_helper" not in extract_handout_text(built.student)
    assert (built.student.parent / "data/given.txt").read_text() == "5"
    assert not list(built.student.parent.rglob("inputs.txt"))
    submissions = {
        "right": NotebookEditor(built.solution)
        .replace("self.k = k", "self.k = k; open('data/given.txt')")
        .replace("['no', '3']", "{3, 'No'}"),
        "wrong": NotebookEditor(built.solution)
        .replace("self.k = k", "self.k = k; open('inputs.txt')")
        .replace("1e-12", "0")
        .replace(", '3']", "]"),
    }
    graded = grader.grade(
        built.bundle, write_submissions(tmp_path / "class", submissions), tmp_path / "out"
    )
    assert [grade.total for grade in graded.grades] == [4, 1]
