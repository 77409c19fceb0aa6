"""Write the benchmarks' homework, in Otter's and nbgrader's formats, and submissions to it."""

import json
import random
import textwrap
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_raw_cell

# Each question maps a signature to its body, its public test and its hidden test.
_SHARED_QUESTIONS = {
    "standardise(X)": (
        "return (X - X.mean(0)) / X.std(0)",
        "assert np.allclose(standardise(np.array([[1.0], [3.0]])), [[-1], [1]])",
        "assert np.allclose(standardise(np.random.default_rng(0).random((50, 4))).std(0), 1)",
    ),
    "softmax(z)": (
        "e = np.exp(z - z.max(-1, keepdims=True))\nreturn e / e.sum(-1, keepdims=True)",
        "assert np.allclose(softmax(np.zeros(4)), 0.25)",
        "assert np.allclose(softmax(np.array([[1000.0, 0], [0, 0]])), [[1, 0], [0.5, 0.5]])",
    ),
    "ridge(X, y, penalty)": (
        "return np.linalg.solve(X.T @ X + penalty * np.eye(X.shape[1]), X.T @ y)",
        "assert np.allclose(ridge(np.eye(2), np.array([2.0, 4]), 1), [1, 2])",
        "X = np.random.default_rng(1).random((40, 5))\n"
        "assert np.allclose(ridge(X, X @ np.arange(5), 0), np.arange(5))",
    ),
}
_NUMPY_QUESTIONS = {
    "distances(A, B)": (
        "return np.linalg.norm(A[:, None] - B, axis=-1)",
        "assert np.allclose(distances(np.zeros((1, 2)), np.array([[3.0, 4]])), 5)",
        "assert distances(np.ones((30, 4)), np.ones((20, 4))).shape == (30, 20)",
    ),
    "accuracy(y, scores)": (
        "return float(np.mean(scores.argmax(1) == y))",
        "assert accuracy(np.array([0, 0]), np.eye(2)) == 0.5",
        "assert accuracy(np.arange(9), np.eye(9)) == 1",
    ),
}
_TORCH_QUESTIONS = {
    "make_model(width)": (
        "return nn.Sequential(nn.Linear(2, width), nn.ReLU(), nn.Linear(width, 2))",
        "assert make_model(8)(torch.zeros(5, 2)).shape == (5, 2)",
        "assert sum(p.numel() for p in make_model(16).parameters()) == 82",
    ),
    "train(model, X, y, steps)": (
        "optimiser = torch.optim.Adam(model.parameters(), lr=0.03)\n"
        "for _ in range(steps):\n"
        "    optimiser.zero_grad()\n"
        "    nn.functional.cross_entropy(model(X), y).backward()\n"
        "    optimiser.step()\n"
        "return model",
        "assert isinstance(train(nn.Linear(2, 2), torch.eye(2), torch.arange(2), 1), nn.Module)",
        "torch.manual_seed(0)\nX = torch.randn(256, 2)\ny = (X.prod(1) > 0).long()\n"
        "model = train(nn.Sequential(nn.Linear(2, 16), nn.ReLU(), nn.Linear(16, 2)), X, y, 100)\n"
        "assert (model(X).argmax(1) == y).float().mean() > 0.9",
    ),
}
# The imports and the questions of each homework, by library.
HOMEWORKS = {
    "numpy": ("import numpy as np", _SHARED_QUESTIONS | _NUMPY_QUESTIONS),
    "torch": (
        "import numpy as np\nimport torch\nfrom torch import nn",
        _SHARED_QUESTIONS | _TORCH_QUESTIONS,
    ),
}


def write_otter_master(library: str, path: Path) -> Path:
    imports, questions = HOMEWORKS[library]
    cells = [new_raw_cell("# ASSIGNMENT CONFIG\nexport_cell: false"), new_code_cell(imports)]
    for number, (signature, (body, public, hidden)) in enumerate(questions.items(), 1):
        cells += [
            new_raw_cell(f"# BEGIN QUESTION\nname: q{number}\npoints: 1\nall_or_nothing: true"),
            new_markdown_cell(f"Write `{signature}`."),
            new_raw_cell("# BEGIN SOLUTION"),
            new_code_cell(_format_function(signature, f"# BEGIN SOLUTION\n{body}\n# END SOLUTION")),
            new_raw_cell("# END SOLUTION"),
            new_raw_cell("# BEGIN TESTS"),
            new_code_cell(public),
            new_code_cell(f"# HIDDEN\n{hidden.replace('torch.manual', '_ = torch.manual')}"),
            new_raw_cell("# END TESTS"),
            new_raw_cell("# END QUESTION"),
        ]
    return _write_notebook(cells, path)


def write_nbgrader_source(library: str, path: Path) -> Path:
    imports, questions = HOMEWORKS[library]
    cells = [new_code_cell(imports)]
    for number, (signature, (body, public, hidden)) in enumerate(questions.items(), 1):
        flags = {"schema_version": 3, "grade": False, "solution": False, "locked": False}
        answer_metadata = flags | {"solution": True, "grade_id": f"a{number}"}
        test_metadata = flags | {"grade": True, "grade_id": f"q{number}", "points": 1}
        solution = _format_function(signature, f"### BEGIN SOLUTION\n{body}\n### END SOLUTION")
        tests = f"{public}\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS"
        cells.append(new_code_cell(solution, metadata={"nbgrader": answer_metadata}))
        cells.append(new_code_cell(tests, metadata={"nbgrader": test_metadata}))
    return _write_notebook(cells, path)


def write_submission(library: str, handout: Path, student_index: int, path: Path) -> int:
    """Write a unique submission to `path`, and return its expected total.

    Each answer is wrong with probability 0.2. `student_index` is the random seed.
    """
    notebook, rng, total = json.loads(handout.read_bytes()), random.Random(student_index), 0
    for signature, (body, _, _) in HOMEWORKS[library][1].items():
        is_correct = rng.random() < 0.8
        total += is_correct
        student_body = (
            f"attempt_{student_index} = {rng.random()}\n{body if is_correct else 'return 0'}"
        )
        for cell in notebook["cells"]:
            if "".join(cell["source"]).startswith(f"def {signature}"):
                cell["source"] = _format_function(signature, student_body)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(notebook), encoding="utf-8")
    return total


def write_solution_copies(solution: Path, directory: Path, count: int) -> list[Path]:
    """Write `count` correct submissions, each with unique definition cells. Return their paths."""
    directory.mkdir(parents=True)
    for index in range(count):
        notebook = json.loads(solution.read_bytes())
        for cell in notebook["cells"]:
            text = "".join(cell["source"])
            if cell["cell_type"] == "code" and ("def " in text or "class " in text):
                cell["source"] = f"{text}\n# {index}"
        (directory / f"s{index:04}.ipynb").write_text(json.dumps(notebook), encoding="utf-8")
    return sorted(directory.iterdir())


def _format_function(signature: str, body: str) -> str:
    return f"def {signature}:\n{textwrap.indent(body, '    ')}"


def _write_notebook(cells: list[nbformat.NotebookNode], path: Path) -> Path:
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
    return path
