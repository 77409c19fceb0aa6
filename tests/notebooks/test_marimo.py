"""marimo notebooks, converted to cells and graded."""

import textwrap
from pathlib import PurePosixPath

import pytest

import grader
from grader.errors import UnreadableSubmission
from grader.notebooks.parsing import read_cells
from tests.support.files import write_tree
from tests.support.homework import ANSWERS, WRONG_HITS

HEADER = "import marimo\n\napp = marimo.App(width='medium')\n\n"
FOOTER = "\n\nif __name__ == '__main__':\n    app.run()\n"


def make_cell(source, parameters=""):
    return f"@app.cell\ndef _({parameters}):\n{textwrap.indent(source, '    ')}\n    return\n\n"


def read_sources(body):
    cells = read_cells(PurePosixPath("hw.py"), f"{HEADER}{body}{FOOTER}".encode())
    return [(cell.cell_type, cell.source) for cell in cells]


def test_read_cells_converts_each_kind_of_cell():
    body = "with app.setup:\n    import math\n\n" + make_cell("import marimo as mo")
    body += make_cell('mo.md(r"""\n# Title\n\n$\\pi$\n""")', "mo")
    body += make_cell("# A comment\n@staticmethod\ndef f():\n    return 1")
    body += "@app.function(hide_code=True)\ndef g():\n    return 2\n\n"
    body += "@app.class_definition\nclass K:\n    pass\n\n"
    body += "@app.cell(disabled=True)\ndef _():\n    y = 0\n\n@app.cell\ndef _(): x = 1\n\n"
    body += 'app._unparsable_cell(r"""\n    def h(:\n    """, name="_")\n'
    assert read_sources(body) == [
        ("code", "import math"),
        ("markdown", "# Title\n\n$\\pi$"),
        ("code", "# A comment\n@staticmethod\ndef f():\n    return 1"),
        ("code", "def g():\n    return 2"),
        ("code", "class K:\n    pass"),
        ("code", "x = 1"),
        ("code", "def h(:"),
    ]


def test_read_cells_moves_a_definition_above_its_first_use():
    body = "".join(map(make_cell, ["a = 0", "c = b", "d = 1", "b = e", "e = 2"]))
    expected = ["a = 0", "e = 2", "b = e", "c = b", "d = 1"]
    assert [source for _, source in read_sources(body)] == expected


def test_read_cells_names_marimo_if_the_file_is_invalid():
    with pytest.raises(UnreadableSubmission, match=r"hw\.py is a marimo notebook .*line 7"):
        read_sources(make_cell("x = = 1"))


def test_a_marimo_notebook_is_graded(markdown_homework, tmp_path):
    def make_notebook(hits):
        sources = [
            f"{hits.replace('def hits', 'def _helper')}\ndef hits(y, p):\n    return _helper(y, p)",
            f"{ANSWERS['mse'].replace('def mse', 'def _helper')}\nmse = lambda y, p: _helper(y, p)",
            ANSWERS["rescale"],
            "import marimo as mo\nslider = mo.ui.slider(1, 2)",
            "import numpy as np",
        ]
        return (HEADER + "".join(map(make_cell, sources)) + FOOTER).encode()

    files = {"correct.py": make_notebook(ANSWERS["hits"]), "wrong.py": make_notebook(WRONG_HITS)}
    graded = grader.grade(
        markdown_homework.bundle, write_tree(tmp_path / "c", files), tmp_path / "out", jobs=1
    )
    assert [(grade.total, grade.pending) for grade in graded.grades] == [(3, 0), (2, 0)]
    assert graded.layouts == {"class": 2}
