import pytest

from grader.model.bundle import Cell, Manifest
from grader.submissions.preparation import build_program

ORIGINAL = "for i in r:\n    n += len('a b')\nn *= 2"


@pytest.mark.parametrize(
    ("source", "is_restored"),
    [
        ("for i in r:\n    n += len('a b')\n    n *= 2", True),
        ("for i in r:\n    n += len('a  b')\nn *= 2", True),
        ("for i in r:\n\tn  += len('a b')  \n\nn *= 2\n", False),
    ],
)
def test_build_program_undoes_only_significant_whitespace_in_a_locked_cell(source, is_restored):
    manifest = Manifest("hw", handout=[Cell("code", ORIGINAL, "x", locked=True)])
    program = build_program([Cell("code", source, "x", locked=True)], manifest)
    assert program.steps[0].cell_source == (ORIGINAL if is_restored else source)
    assert bool(program.notes) == is_restored
