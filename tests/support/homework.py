"""Small assignments shared by the tests."""

from nbformat.v4 import new_code_cell

import grader
from grader.model.bundle_file import encode_bundle, read_bundle
from tests.support.files import write_tree
from tests.support.masters import make_question, write_master
from tests.support.submissions import NotebookEditor

ANSWERS = {
    "hits": "def hits(y, p):\n    return int(np.sum(np.array(y) == np.array(p)))",
    "rescale": (
        "def rescale(x):\n    x = np.array(x, dtype=float)\n"
        "    return (x - x.min()) / (x.max() - x.min())"
    ),
    "mse": "def mse(y, p):\n    return float(np.mean((np.array(y) - np.array(p)) ** 2))",
}


ASSERTIONS = {
    "hits": ("hits([1, 0, 1], [1, 1, 1]) == 2", "hits([60417, 2], [60417, 3]) == 1"),
    "rescale": (
        "np.allclose(rescale([0, 5, 10]), [0, 0.5, 1])",
        "np.allclose(list(rescale([60417, 60418, 60421])), [0, 0.25, 1])",
    ),
    "mse": ("abs(mse([1, 2], [1, 4]) - 2) < 1e-9", "abs(mse([60417, 0], [60416, 3]) - 5) < 1e-9"),
}


def write_master_homework(directory):
    """Write an Otter master with one question of 1 point for each of `ANSWERS`."""
    questions = []
    for name, answer in ANSWERS.items():
        solution = answer.replace(":\n", ":\n    # BEGIN SOLUTION\n", 1) + "\n    # END SOLUTION"
        public, hidden = ASSERTIONS[name]
        config = "points: 1\nall_or_nothing: true"
        questions += make_question(
            name, solution, f"assert {public}", f"# HIDDEN\nassert {hidden}", config=config
        )
    return write_master(directory / "hw.ipynb", new_code_cell("import numpy as np"), questions)


def write_markdown_homework(directory):
    """Write the questions of `write_master_homework` as an assignment.md directory."""
    files = {
        "assignment.md": "```python\nimport numpy as np\n```\n",
        "solutions/hw.py": "import numpy as np\n\n\n" + "\n\n\n".join(ANSWERS.values()),
        "public_checks.py": "import numpy as np\nfrom grader.checks import check\n",
        "hidden_checks.py": "import numpy as np\nfrom grader.checks import check\n",
    }
    for name, assertions in ASSERTIONS.items():
        files["assignment.md"] += (
            f"\nNow for {name}.\n\n```question\nname: {name}\nwrite: hw.{name}\n```\n"
        )
        for file, assertion in zip(
            ("public_checks.py", "hidden_checks.py"), assertions, strict=True
        ):
            assertion = assertion.replace(f"{name}(", f"student.{name}(")
            files[file] += (
                f'\n@check("{name}")\ndef test_{name}(student):\n    assert {assertion}\n'
            )
    return write_tree(directory / "hw", files)


HITS, RESCALE, MSE = "def hits", "def rescale", "def mse"


WRONG_HITS = "def hits(y, p):\n    return len(y)"


TRAINING_SOURCE = {
    "assignment.md": "```python\nimport torch\n```\n"
    "```question\nname: train\npoints: 3\nwrite: fit.train\n```\n",
    "solutions/fit.py": """
        import torch


        def train(X, y, device="cpu"):
            X, y = torch.tensor(X).float().to(device), torch.tensor(y).float().to(device)
            model = torch.nn.Linear(2, 1).to(device)
            optimiser = torch.optim.SGD(model.parameters(), lr=0.2)
            for _ in range(40):
                optimiser.zero_grad()
                ((model(X)[:, 0] - y) ** 2).mean().backward()
                optimiser.step()
            return model
    """,
    "hidden_checks.py": """
        from grader.checks import assert_learns, assert_same_on_device, check

        @check("train", weight=2)
        def test_learns(student, rng, device):
            X = rng.normal(size=(60, 2))
            y = X @ rng.normal(size=2)
            options = {"device": device, "held_out": (X[40:], y[40:]), "at_most": 1e-3}
            assert_learns(student.train, X[:40], y[:40], **options)

        @check("train", weight=1, gpu_only=True)
        def test_on_the_gpu(student, rng, device):
            X = rng.normal(size=(60, 2))
            assert_same_on_device(student.train, X, X[:, 0], inputs=X, device=device)
    """,
}


SOLUTION, PUBLIC, HIDDEN = "solutions/smoothing.py", "public_checks.py", "hidden_checks.py"


def write_edited_example(parent_directory, edits):
    """Write the example assignment with `edits`: `(file, old, new)`. An empty `old` appends."""
    directory = grader.new(parent_directory / "smoothing")
    for file, old, new in edits:
        content = (directory / file).read_text() if (directory / file).exists() else ""
        assert old in content
        write_tree(
            directory, {file: (content.replace(old, new, 1) if old else content + new).encode()}
        )
    return directory


def write_modified_bundle(built, path, modify):
    """Write the bundle of `built` to `path`, after `modify(bundle)` has changed it in place."""
    bundle, _ = read_bundle(built.bundle)
    modify(bundle)
    path.write_bytes(encode_bundle(bundle))
    return path


def write_random_class(built, directory, student_count):
    """Write submissions whose scores depend on every source of randomness in the sandbox."""
    sampling_code = (
        "import random\nsamples = [random.random(), random.Random().random(), np.random.rand(), "
        "np.random.default_rng().random(), np.random.RandomState().rand(), hash('a') % 97 / 97]"
    )
    for index in range(student_count):
        editor = NotebookEditor(built.solution).add(sampling_code, before=HITS)
        editor.inside("hits", f"assert (samples[{index % 6}] * {index + 1}) % 1 < 0.5")
        editor.inside("mse", f"assert (np.random.default_rng().random() * {index + 1}) % 1 < 0.5")
        editor.save(directory / f"s{index:03}.ipynb")
    return directory


def write_crashing_bundle(built, path):
    """Write a bundle whose last check kills the judge if the student defines `crash`."""

    def add_crash(bundle):
        statement = b"    if hasattr(student, 'crash'): __import__('os')._exit(9)\n"
        bundle.check_files["hidden_checks.py"] += statement

    return write_modified_bundle(built, path, add_crash)
