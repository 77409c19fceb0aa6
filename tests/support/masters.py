"""Build Otter master notebooks cell by cell, and inspect their handouts."""

import base64
import re
import zlib

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_raw_cell

from grader.core import codec


def make_question(name, solution, *tests, config="points: 1"):
    """Return the cells of one question. `solution` and `tests` are cells or source code."""
    return [
        new_raw_cell(f"# BEGIN QUESTION\nname: {name}\n{config}"),
        new_markdown_cell(f"Now for {name}."),
        new_raw_cell("# BEGIN SOLUTION"),
        _convert_to_cell(solution),
        new_raw_cell("# END SOLUTION"),
        *(
            [
                new_raw_cell("# BEGIN TESTS"),
                *map(_convert_to_cell, tests),
                new_raw_cell("# END TESTS"),
            ]
            if tests
            else []
        ),
        new_raw_cell("# END QUESTION"),
    ]


def _convert_to_cell(value):
    return new_code_cell(value) if isinstance(value, str) else value


def write_master(path, *items):
    """Write a notebook of `items`, each of which is a cell or a list of cells."""
    cells = [cell for item in items for cell in (item if isinstance(item, list) else [item])]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
    return path


MARKED_SOLUTION = "def f():\n    return 60417  # SOLUTION"
TEST = "assert f() == 60417"


def add_test_config(config, test=TEST):
    return f'""" # BEGIN TEST CONFIG\n{config}\n""" # END TEST CONFIG\n{test}'


def make_executed_cell(source, output):
    result = nbformat.v4.new_output("execute_result", {"text/plain": output}, execution_count=1)
    return new_code_cell(source, outputs=[result])


def extract_handout_text(handout):
    """Return all the text that a student can extract from `handout`, with its payload decoded."""
    notebook_text = handout.read_text()
    program = zlib.decompress(
        base64.b64decode(re.search(r'b64decode\(\\"(.*?)\\"', notebook_text)[1])
    ).decode()
    payload = codec.decode(base64.b64decode(program.rpartition(", '")[2].rstrip("')\n")))
    return (
        re.sub(r'b64decode\(\\".*?\\"', "", notebook_text)
        + program.rpartition(", '")[0]
        + repr(payload)
    )
