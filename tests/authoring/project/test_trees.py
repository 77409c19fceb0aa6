"""Reading a project, its regions and the search for leaks. Nothing here runs pytest."""

import subprocess

import nbformat
import pytest

from grader import GraderError
from grader.authoring.assignment_config import read_assignment_config
from grader.authoring.project.leaks import reject_leaks
from grader.authoring.project.regions import remove_solutions
from grader.authoring.project.trees import find_starter, read_trees
from tests.support.files import make_zip, write_tree

BODY = "    shifted = values - values.max(axis=-1, keepdims=True)\n    return exp(shifted) / exp(shifted).sum()\n"
UNMARKED = f"def softmax(values):\n{BODY}"
MARKED = f"def softmax(values):\n    # BEGIN SOLUTION\n{BODY}    # END SOLUTION\n"
STUB = "def softmax(values):\n    raise NotImplementedError\n"
HIDDEN_TEST = (
    "def test_softmax():\n    assert softmax(array([1000.0, 1000.0])).tolist() == [0.5, 0.5]\n"
)
SOURCE = {
    "hw/assignment.toml": 'editable = ["lib/**"]\nhidden = ["private"]\n',
    "hw/lib/nn.py": MARKED,
    "hw/private/test_nn.py": HIDDEN_TEST,
}
WITH_STARTER = {
    "hw/assignment.toml": 'editable = ["lib/**"]\nstarter = "../starter"\n',
    "hw/lib/nn.py": UNMARKED,
    "hw/notes.txt": "for staff",
    "starter/lib/nn.py": STUB,
}


def read_checked_trees(directory):
    config = read_assignment_config(directory / "hw")
    trees = read_trees(directory / "hw", config, print)
    reject_leaks(trees, directory / "hw", find_starter(directory / "hw", config))
    return trees


def commit_all(directory):
    identity = "-c", "user.name=a", "-c", "user.email=a@example.com"
    for arguments in (["init"], ["add", "-A"], [*identity, "commit", "-m", "change"]):
        subprocess.run(["git", *arguments], cwd=directory, check=True, capture_output=True)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def f():\r\n\t### BEGIN YOUR SOLUTION\r\n\treturn 1\r\n\t### END YOUR SOLUTION\r\n", "\traise NotImplementedError\r"),
        ("def f():\n# begin solution\n    return 1\n# end solution\n", "    raise NotImplementedError"),
        ("x = 0\n# *****START OF YOUR CODE (DO NOT DELETE)*****\nx = 1\n# *****END OF YOUR CODE*****\n", "..."),
    ],
)  # fmt: skip
def test_region_is_replaced_by_a_stub(source, expected):
    lines = source.split("\n")
    actual = remove_solutions(source.encode(), "a.py").decode().split("\n")
    assert actual == [*lines[:2], expected, *lines[3:]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("# BEGIN SOLUTION\nx = 1\n", "line 1: this region has no closing marker"),
        ("# BEGN SOLUTION\nx = 1\n# END SOLUTION\n", "line 3: .* has no opening marker"),
        ("x = 1  # SOLUTION\n", "hides nothing"),
        ("# BEGIN HIDDEN TESTS\nx = 1\n# END HIDDEN TESTS\n", "hides nothing"),
        ("# BEGIN SOLUTION\nif x:\n# END SOLUTION\n    y = 1\n", "whole statements"),
    ],
)
def test_malformed_region_is_refused(source, message):
    with pytest.raises(GraderError, match=message):
        remove_solutions(source.encode(), "a.py")


@pytest.mark.parametrize(
    ("name", "marker"),
    [
        ("answers.md", "<!-- {} SOLUTION 1b -->"),
        ("kernel.cc", "  // {} SOLUTION: matmul"),
        ("a.py", "### {} YOUR SOLUTION part 2"),
    ],
)
def test_marker_with_a_label_is_refused_in_any_file(name, marker):
    source = "\n".join([marker.format("BEGIN"), "x = 1", marker.format("END")])
    with pytest.raises(GraderError, match=r"line 1: .* hides nothing"):
        remove_solutions(source.encode(), name)


def test_handout_omits_history_generated_files_and_earlier_builds(tmp_path):
    clutter = ".env lib/nn.py~ lib/__pycache__/nn.pyc venv/pyvenv.cfg dist/hw/bundle.zip dist/hw/solution/nn.py ignored/nn.py"
    write_tree(tmp_path, SOURCE | {f"hw/{name}": UNMARKED for name in clutter.split()})
    write_tree(
        tmp_path, {"hw/.gitignore": "ignored/", "hw/lib/test_own.py": "", "hw/lib/conftest.py": ""}
    )
    commit_all(tmp_path / "hw")
    trees = read_checked_trees(tmp_path)
    assert set(trees.given) == {".gitignore", "lib/test_own.py", "lib/conftest.py"}
    assert (set(trees.starter), set(trees.hidden)) == ({"lib/nn.py"}, {"private/test_nn.py"})


def test_starter_is_the_handout_and_other_files_are_hidden(tmp_path):
    trees = read_checked_trees(write_tree(tmp_path, WITH_STARTER))
    assert (trees.handout, set(trees.hidden)) == ({"lib/nn.py": STUB.encode()}, {"notes.txt"})


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (SOURCE | {"hw/old/nn.py": MARKED}, "would get this solution region"),
        (SOURCE | {"hw/README.md": f"```\n{BODY}```"}, "reveals the solution at lib/nn.py, line 3"),
        (SOURCE | {"hw/README.md": "# BEGIN SOLUTION\nIt is 4.\n# END SOLUTION"}, "would get this solution region"),
        (SOURCE | {"hw/old.zip": make_zip({"nn.py": UNMARKED})}, "old.zip/nn.py: this reveals"),
        (SOURCE | {"hw/test_copy.py": HIDDEN_TEST}, "reveals the hidden file"),
        (SOURCE | {"hw/assignment.toml": 'editable = ["lib"]\nhidden = ["privat/*"]'}, "matches no file"),
        (WITH_STARTER | {"starter/draft.py": f"def old(values):\n{BODY}"}, "solution of `softmax`"),
    ],
)  # fmt: skip
def test_leak_is_refused(files, message, tmp_path):
    with pytest.raises(GraderError, match=message):
        read_checked_trees(write_tree(tmp_path, files))


def test_region_in_an_editable_notebook_is_refused(tmp_path):
    cell = nbformat.v4.new_code_cell("# BEGIN SOLUTION\nx = 4\n# END SOLUTION")
    notebook = nbformat.writes(nbformat.v4.new_notebook(cells=[cell]))
    with pytest.raises(GraderError, match="would get this solution region"):
        read_checked_trees(write_tree(tmp_path, SOURCE | {"hw/lib/a.ipynb": notebook}))


def test_solution_in_the_starter_history_is_refused(tmp_path):
    commit_all(write_tree(tmp_path, WITH_STARTER) / "starter")
    read_checked_trees(tmp_path)
    for content in (UNMARKED, STUB):
        commit_all(write_tree(tmp_path / "starter", {"lib/nn.py": content}))
    with pytest.raises(GraderError, match=r"git history .* in lib/nn\.py"):
        read_checked_trees(tmp_path)
