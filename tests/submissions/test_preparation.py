import pytest

from grader.model.bundle import Cell, Manifest
from grader.submissions.preparation import build_program


@pytest.mark.parametrize(
    ("source", "is_kept"),
    [
        ("for _ in range(3):\n    weight -= 1\nanswer = weight", True),
        ("if True:\n    weight = weight / 2\nanswer = weight", True),
        ("weight = 1\nanswer = weight", False),
    ],
)
def test_build_program_keeps_a_demo_whose_variable_the_student_may_read(source, is_kept):
    demo = Cell("code", "weight = 8", "demo", role="demo")
    program = build_program([demo, Cell("code", source)], Manifest("hw", handout=[demo]))
    assert (program.steps[0].cell_number == 1) == is_kept
