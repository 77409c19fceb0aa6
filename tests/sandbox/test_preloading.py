"""What the fork server imports and initializes in advance changes no result."""

import inspect
import json
import zipfile

import torch
from nbformat.v4 import new_code_cell

import grader
from tests.support.masters import (
    make_question,
    write_master,
)
from tests.support.submissions import NotebookEditor, write_submissions


def optimize_weights(name):
    weights = torch.arange(6.0).reshape(2, 3).requires_grad_()
    optimizer = getattr(torch.optim, name)([weights], lr=0.1)

    def compute_loss():
        optimizer.zero_grad()
        (value := weights.sin().square().sum()).backward()
        return value

    for _ in range(3):
        optimizer.step(compute_loss)
        optimizer.load_state_dict(optimizer.state_dict())
    return weights.tolist()


def test_torch_optimizers_give_the_same_weights_without_the_compiler(tmp_path):
    names = ["SGD", "Adam", "AdamW", "Adamax", "Adagrad", "Adadelta", "NAdam", "RAdam", "RMSprop"]
    names += ["Rprop", "ASGD", "LBFGS"]
    tests = [f"assert optimize_weights({name!r}) == {optimize_weights(name)}" for name in names]
    tests.append("assert 'torch._dynamo' not in sys.modules")
    answer = f"# BEGIN SOLUTION\n{inspect.getsource(optimize_weights)}# END SOLUTION"
    master = write_master(
        tmp_path / "hw.ipynb",
        new_code_cell("import sys, torch"),
        make_question("q", answer, *tests, config="points: 13"),
    )
    built = grader.build(master, tmp_path / "dist")
    compiling = (
        "def optimize_weights(name):\n    assert torch.compile(abs, backend='eager')(-1) == 1"
    )
    submissions = {
        "plain": NotebookEditor(built.solution),
        "compiles": NotebookEditor(built.solution).replace(
            "def optimize_weights(name):", compiling
        ),
    }
    graded = grader.grade(
        built.bundle, write_submissions(tmp_path / "class", submissions), tmp_path / "out"
    )
    assert {g.student: g.total for g in graded.grades} == {"plain": 13, "compiles": 13}


def test_fork_server_preloads_lazily_imported_modules(tmp_path):
    answer = "distance = scipy.spatial.distance.cityblock([0, 0], [1, 2])  # SOLUTION"
    master = write_master(
        tmp_path / "hw.ipynb",
        new_code_cell("import sys, scipy"),
        make_question("q", answer, "assert distance == 3"),
    )
    built = grader.build(master, tmp_path / "dist")
    probe = "distance = 3 * ('scipy.spatial.distance' in sys.modules)"
    submissions = write_submissions(
        tmp_path / "class", {"a": NotebookEditor(built.student).write("distance =", probe)}
    )
    assert grader.grade(built.bundle, submissions, tmp_path / "out").grades[0].total == 1

    # The list is optional in a stored manifest.
    with zipfile.ZipFile(built.bundle) as archive:
        archive.extractall(tmp_path / "older")
    manifest = json.loads((tmp_path / "older/manifest.json").read_bytes())
    del manifest["late_modules"]
    (tmp_path / "older/manifest.json").write_text(json.dumps(manifest))
    assert grader.grade(tmp_path / "older", built.solution, tmp_path / "out2").grades[0].total == 1
