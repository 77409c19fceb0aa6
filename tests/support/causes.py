"""An assignment with given code, given files, variables and a written answer, and its verdicts."""

import textwrap

from nbformat.v4 import new_output

from grader.storage.database import open_database
from tests.support.files import write_tree

SOURCE = {
    "assignment.md": """
        ```python
        import numpy as np
        from toolbox import clip
        ```

        ```given
        physics.GRAVITY
        ```

        Write the weight of a mass.

        ```question
        name: weight
        write: physics.weight
        ```

        Write the total weight of some masses, each clipped at 0.

        ```question
        name: cargo
        write: physics.total
        ```

        Compute the weight of the masses in the file.

        ```question
        name: load
        write: physics.load
        ```

        Which is heavier?

        ```question
        name: pick
        choices: {a: A feather, b: A hammer, c: Neither}
        answer: b
        ```

        Explain why a feather and a hammer fall together in a vacuum.

        ```question
        name: essay
        manual: true
        answer: Acceleration is force divided by mass, and gravity is proportional to mass.
        ```

        That is all.
    """,
    "files/toolbox.py": "def clip(x):\n    return max(x, 0)\n",
    "files/masses.txt": "1\n2\n",
    "solutions/physics.py": """
        import numpy as np
        from toolbox import clip

        GRAVITY = 9.81


        def weight(mass):
            return mass * GRAVITY


        def total(masses):
            return sum(weight(clip(mass)) for mass in masses)


        load = float(np.loadtxt("masses.txt").sum() * GRAVITY)
    """,
    "public_checks.py": """
        from grader.checks import assert_close, check

        @check("weight")
        def test_weight(student, reference):
            assert_close(student.weight(2.0), reference.weight(2.0))

        @check("cargo")
        def test_total(student, reference):
            assert_close(student.total([1.0, -2.0]), reference.total([1.0, -2.0]))

        @check("load")
        def test_load(student):
            assert 20 < student.load < 40
    """,
    "hidden_checks.py": """
        from grader.checks import assert_close, check

        @check("weight")
        def test_weight(student, reference):
            assert_close(student.weight(60417.0), reference.weight(60417.0))

        @check("cargo")
        def test_total(student, reference):
            assert_close(student.total([60417.0, -300.0]), reference.total([60417.0, -300.0]))

        @check("load")
        def test_load(student, reference):
            assert_close(student.load, reference.load)
    """,
}
WEIGHT, TOTAL, LOAD, PICK = "def weight", "def total", "load =", "pick ="


def write_physics_homework(directory, **replacements):
    """Write the assignment, with each key of `replacements` replaced by its value in every file."""
    files = {}
    for name, text in SOURCE.items():
        for old, new in replacements.items():
            text = text.replace(old, new)
        files[name] = textwrap.dedent(text)
    return write_tree(directory / "physics", files)


def open_blank_essay(editor):
    """Put the handout's placeholder in place of the solution's written answer."""
    placeholder = "_Type your answer here, replacing this text._"
    return editor.write("Acceleration is force", placeholder)


def add_saved_output(editor, substring, text):
    cell = editor.cells[editor.index(substring)]
    cell["outputs"] = [new_output("execute_result", {"text/plain": text}, execution_count=1)]
    return editor


def read_verdicts(output_directory):
    """Return by student the causes, or "lost", of each question that did not earn every point.

    A written answer that is pending for no cause is left out.
    """
    verdicts = {}
    with open_database(output_directory) as database:
        for grade in database.list_grades():
            assert grade.status == "graded", grade.all_notes
            verdicts[grade.student] = {
                score.question: ", ".join(item.cause for item, _ in causes) or "lost"
                for score in grade.question_scores
                if (causes := score.list_pending_causes())
                or score.earned + score.pending < score.possible
            }
    return verdicts
