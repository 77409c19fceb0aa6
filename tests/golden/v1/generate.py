"""Write the golden files of format version 1. This script runs only against commit ea605b7:

    git worktree add ../ea605b7 ea605b7
    PYTHONPATH=../ea605b7 python -P tests/golden/v1/generate.py WORK_DIRECTORY tests/golden/v1

`results.db` stores the path of WORK_DIRECTORY, so choose a neutral one such as /srv/course.
"""

import dataclasses
import json
import shutil
import sys
import textwrap
import zipfile
from pathlib import Path

import msgspec
import nbformat
from grader.results.manual import WRITTEN, Decision, work
from grader.results.outputs import write_outputs
from grader.results.store import open_store
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_raw_cell

import grader

NATIVE_SOURCE = {
    "assignment.md": """
        ```python
        import numpy as np
        import torch
        ```

        ```question
        name: scale
        points: 2
        write: model.scale
        forbid: numpy.std
        ```

        ```question
        name: layer
        points: 2
        write: model.Layer
        ```

        ```question
        name: train
        points: 4
        write: model.train
        ```

        ```question
        name: rate
        answer: 0.25
        tolerance: 0.01
        ```

        ```question
        name: cause
        choices: {a: bias, b: variance}
        answer: b
        ```

        Why hold data out?

        ```question
        name: essay
        points: 3
        manual: true
        answer: To estimate the error on new data.
        ```
    """,
    "files/spread.txt": "2.0",
    "judge_files/bar.txt": "0.01",
    "solutions/model.py": """
        import numpy as np
        import torch


        def scale(x):
            return x / float(open("spread.txt").read())


        class Layer(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.linear = torch.nn.Linear(2, 1)

            def forward(self, x):
                return self.linear(x)[:, 0]


        def train(X, y, device="cpu"):
            X, y = torch.tensor(X).float().to(device), torch.tensor(scale(y) * 2).float().to(device)
            model = Layer().to(device)
            optimizer = torch.optim.SGD(model.parameters(), lr=0.2)
            for _ in range(40):
                optimizer.zero_grad()
                ((model(X) - y) ** 2).mean().backward()
                optimizer.step()
            return model
    """,
    "public_checks.py": """
        import numpy as np

        from grader.checks import assert_close, check


        @check("scale")
        def test_example(student, reference):
            assert_close(student.scale(np.array([2.0, 6.0])), reference.scale(np.array([2.0, 6.0])))
    """,
    "hidden_checks.py": """
        import numpy as np
        import pytest
        import torch

        from grader.checks import (
            assert_close, assert_learns, assert_module_gradient, assert_same_on_device, check,
            leaderboard, with_spares, with_weights,
        )


        def make_spares():
            class Layer(torch.nn.Linear):
                def __init__(self):
                    super().__init__(2, 1)

                def forward(self, x):
                    return super().forward(x)[:, 0]

            return {"Layer": Layer}


        @check("scale", hint="Read the divisor from spread.txt.")
        @pytest.mark.parametrize("x", [np.arange(3.0), torch.ones(2, 2), 1 + 2j, 10**30])
        def test_values(student, reference, x):
            assert_close(student.scale(x), reference.scale(x))


        @check("layer")
        def test_layer(student, reference, rng):
            weights, x = [rng.normal(size=(1, 2)), rng.normal(size=1)], torch.ones(3, 2).double()
            actual, expected = (with_weights(s.Layer(), weights) for s in (student, reference))
            assert_close(actual(x), expected(x))
            assert_module_gradient(actual, x)


        @check("train", weight=3)
        @with_spares(make_spares)
        def test_learns(student, rng, device):
            X = rng.normal(size=(60, 2))
            y, bar = X @ rng.normal(size=2), float(open("bar.txt").read())
            held_out = X[40:], y[40:]
            assert_learns(student.train, X[:40], y[:40], device=device, held_out=held_out, at_most=bar)
            leaderboard("rows", 40)


        @check("train", weight=1, gpu_only=True)
        def test_on_the_gpu(student, rng, device):
            X = rng.normal(size=(60, 2))
            assert_same_on_device(student.train, X, X[:, 0], inputs=X, device=device)
    """,
    "mistakes.py": """
        from grader.variants import mistake

        mistake("scale", "x / float", "x * float", hint="Divide, do not multiply.")
        mistake("scale", '"spread.txt"', '"Spread.txt"', hint="The file name is in lower case.")
    """,
}
PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def make_otter_question(name, config, solution, *tests):
    return [
        new_raw_cell(f"# BEGIN QUESTION\nname: {name}\n{config}"),
        new_raw_cell("# BEGIN SOLUTION"),
        new_code_cell(solution),
        new_raw_cell("# END SOLUTION"),
        new_raw_cell("# BEGIN TESTS"),
        *map(new_code_cell, tests),
        new_raw_cell("# END TESTS"),
        new_raw_cell("# END QUESTION"),
    ]


def make_nbgrader_cell(source, grade_id, **flags):
    metadata = {"grade": False, "solution": False, "locked": False, "schema_version": 3}
    return new_code_cell(source, metadata={"nbgrader": metadata | flags | {"grade_id": grade_id}})


def write_sources(directory):
    for name, text in NATIVE_SOURCE.items():
        path = directory / "native" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
    double = "def double(x):\n    return 2 * x  # SOLUTION"
    test_config = '""" # BEGIN TEST CONFIG\nsuccess_message: Good.\n""" # END TEST CONFIG\n'
    notebooks = {
        "otter": [
            new_raw_cell("# ASSIGNMENT CONFIG\ngenerate: {seed: 7, points_possible: 10}"),
            new_code_cell("import numpy as np"),
            *make_otter_question(
                "q1",
                "points: 2",
                double,
                test_config + "double(2)",
                "# HIDDEN\nassert np.allclose(double(np.ones(2)), 2)",
            ),
            *make_otter_question(
                "q2", "all_or_nothing: true", "total = 3 + 4  # SOLUTION", "# HIDDEN\ntotal"
            ),
        ],
        "otter_functions": [
            new_raw_cell("# ASSIGNMENT CONFIG\ntests: {ok_format: false}"),
            *make_otter_question(
                "q1", "points: 2", double, "def test_q1(double):\n    assert double(4) == 8"
            ),
        ],
        "nbgrader": [
            make_nbgrader_cell("FACTOR = 2", "given", locked=True),
            make_nbgrader_cell(
                "def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION",
                "answer",
                solution=True,
            ),
            make_nbgrader_cell(
                "assert double(0) == 0\n### BEGIN HIDDEN TESTS\n"
                "assert double(5) == 5 * FACTOR\n### END HIDDEN TESTS",
                "test",
                grade=True,
                points=2,
            ),
            make_nbgrader_cell("2 if double(1) == 2 else 1", "partial", grade=True, points=2),
        ],
    }
    for name, cells in notebooks.items():
        nbformat.write(new_notebook(cells=cells), directory / f"{name}.ipynb")
    return [directory / "native", *(directory / f"{name}.ipynb" for name in notebooks)]


def apply_edits(solution, edits):
    notebook = nbformat.read(solution, 4)
    for cell in notebook.cells[1:]:
        for old, new in edits.items():
            cell.source = cell.source.replace(old, new)
    return notebook


def main(work_directory, output_directory):
    edits = json.loads((output_directory / "edits.json").read_text())
    for source in write_sources(work_directory / "sources"):
        built = grader.build(source, work_directory / "dist")
        target = output_directory / built.name
        target.mkdir(exist_ok=True)
        shutil.copy(built.bundle, target)
        shutil.copy(built.solution, target / "solved.ipynb")
        submissions = work_directory / built.name / "class"
        submissions.mkdir(parents=True)
        for student, replacements in edits[built.name].items():
            nbformat.write(
                apply_edits(built.solution, replacements), submissions / f"{student}.ipynb"
            )
        results = work_directory / built.name / "results"
        grader.grade(built.bundle, submissions, results, device="cpu")
        write_grades(results, target / "automatic_grades.json")
        if built.name == "native":
            add_manual_scores(built, results)
            shutil.copy(results / "results.db", target)
            shutil.copy(results / "grades.csv", target)
            write_grades(results, target / "final_grades.json")


def add_manual_scores(built, results):
    """Add an LMS download, a rubric, written scores, an override and a stale score."""
    illustrated = apply_edits(built.solution, {})
    illustrated.cells[-1] = new_markdown_cell(
        "See the plot.", id=illustrated.cells[-1].id, attachments={"p.png": {"image/png": PNG}}
    )
    download = results.with_name("gradebook.zip")
    with zipfile.ZipFile(download, "w") as archive:
        prefix = "Set 1_s{}_attempt_2027-03-01-10-00-00"
        for number, content in enumerate([nbformat.writes(illustrated), "{"]):
            archive.writestr(f"{prefix.format(number)}.txt", f"Name: Student {number} (s{number})")
            archive.writestr(f"{prefix.format(number)}_native.ipynb", content)
    grader.grade(built.bundle, download, results, device="cpu")
    grader.mark(results, "right", "essay", 2.5, "Clear.")
    grader.mark(results, "multiplies", "scale", 1, "Right idea.")
    grader.mark(results, "wrong_class", "essay", 1)
    with open_store(results) as store:
        store.set_item(None, "essay", "Mentions new data", 2)
        store.set_item(None, "essay", "Too short", -0.5)
        essay = next(store.judged("s0")).marks[-1]
        store.decide(
            "s0", "essay", WRITTEN, Decision(0.25, "Add words.", [1, 2], work(essay, WRITTEN))
        )
        store.decide("wrong_key", "essay", WRITTEN, Decision(3, "", [], "of an earlier answer"))
        write_outputs(store, results)


def write_grades(results, path):
    with open_store(results) as store:
        grades = [dataclasses.asdict(grade) for grade in store.grades()]
    path.write_bytes(msgspec.json.encode(grades) + b"\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
