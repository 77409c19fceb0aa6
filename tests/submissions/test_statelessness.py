from pathlib import PurePosixPath

import pytest

from grader.notebooks.parsing import read_cells
from grader.submissions.preparation import build_program
from grader.submissions.statelessness import is_stateless
from tests.support.submissions import NotebookEditor


@pytest.mark.parametrize(
    ("top_level", "statement", "expected"),
    [
        ("", "pass", True),
        ("SCALE = 2 * np.pi", "y = np.linalg.norm(x) * SCALE", True),
        ("losses = [1, 2]\nlosses.append(3)", "pass", True),
        ("class Mean:\n    def __init__(self):\n        self.n = 0", "Mean()", True),
        ("seen = []", "seen.append(x)", False),
        ("", "global seen; seen = x", False),
        ("", "np.seen = x", False),
        ("", "module = np; module.seen = x", False),
        ("", "moving_average.seen = x", False),
        ("", "vars(np).update(seen=x)", False),
        ("", "np.set_printoptions(nanstr=str(x))", False),
        ("", "np.typecodes['seen'] = x", False),
        ("def keep(x, seen=[]):\n    seen.append(x)", "keep(x)", False),
        ("import functools\n@functools.cache\ndef keep(x):\n    return x", "keep(1)", False),
        ("class Store:\n    seen = []", "Store().seen.append(x)", False),
        ("class Store:\n    def keep(self, x):\n        self.x = x", "Store.keep(np, x)", False),
        ("import helper", "helper.keep(x)", False),
    ],
)
def test_is_stateless_only_if_no_call_can_affect_a_later_one(
    example, top_level, statement, expected
):
    notebook = NotebookEditor(example.solution).inside("moving_average", statement)
    notebook.above("def moving_average(", top_level)
    manifest = example.manifest
    cells = read_cells(PurePosixPath("hw.ipynb"), notebook.json())
    program = build_program(cells, manifest, manifest.questions)
    assert is_stateless(program, manifest.questions, ["helper.py"]) == expected
