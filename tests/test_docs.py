"""Run the manual's commands and examples, and compare its reference tables with the code."""

import inspect
import os
import pkgutil
import re
import shlex
import subprocess
import sys
import tomllib
import typing
from pathlib import Path

import pytest

import grader
import grader.checks
from grader.cli import main
from grader.judge.scoring import PASSES
from grader.model.bundle_schema import StoredRecord
from grader.rpc.protocol import Operation
from grader.storage.database import open_database
from tests.support.files import (
    ROOT,
    list_code_blocks,
    make_zip,
    read_grade_rows,
    write_page_files,
    write_tree,
)
from tests.support.homework import write_master_homework

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SEARCH_PATH = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
INTERPRETERS = {"sh": ["bash", "-e"], "python": ["python"]}


def list_blocks(page, language):
    return [text for info, text in list_code_blocks(page) if info == language]


def list_grader_commands(page):
    """Return the arguments of each `grader` command in the shell blocks of `page`."""
    script = "".join(list_blocks(page, "sh")).replace("\\\n", "")
    commands = [shlex.split(line.partition("||")[0], comments=True) for line in script.split("\n")]
    return [command for command in commands if command[:1] == ["grader"]]


def read_section(page, heading):
    """Return the text of `page` from `heading` to the next heading."""
    return re.split(r"(?m)^#+ ", (ROOT / page).read_text().split(f"# {heading}\n")[1])[0]


def list_table_names(page, heading, column_index=0):
    """Return the code spans in one column of each table row that has any, under `heading`."""
    rows = [line.split("|")[1:] for line in read_section(page, heading).split("\n")]
    cells = [row[column_index] for row in rows if row]
    return [names for cell in cells if (names := re.findall("`(.*?)`", cell))]


def run_command(command, directory):
    process = subprocess.run(
        command,
        cwd=directory,
        env=os.environ | {"PATH": SEARCH_PATH},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, f"{command}\n{process.stdout}{process.stderr}"
    return process.stdout


def test_tutorial_prints_the_documented_output(tmp_path):
    output = ""
    for info, text in list_code_blocks("docs/tutorial.md"):
        if file_name := info.partition(" file=")[2]:
            write_tree(tmp_path, {file_name: text})
        elif info == "text":
            assert [line for line in text.splitlines() if line not in output] == [], output
        else:
            output = run_command([*INTERPRETERS[info], "-c", text], tmp_path)


@pytest.mark.parametrize("page", ["README.md", "docs/grading.md", "docs/lms.md"])
def test_grading_commands_succeed(page, example, tmp_path):
    """`grader review` is omitted because it runs until Ctrl-C."""
    notebook = example.solution.read_bytes()
    download = {}
    for student in ("student_a", "student_b"):
        prefix = f"hw1_{student}_attempt_2027-03-02-10-00-00"
        download[f"{prefix}_hw1.ipynb"] = notebook
        download[f"{prefix}.txt"] = f"Name: Student ({student})\n"
    files = {
        "submissions.zip": make_zip(download),
        "submissions/a.ipynb": notebook,
        "gradebook.csv": "Last Name,Username,hw1 [Total Pts: 10 Score] |7\nA,student_a,\nB,student_b,\n",
    }
    if page != "README.md":
        files["dist/hw1/bundle.zip"] = example.bundle.read_bytes()
    write_tree(tmp_path, files)
    for command in list_grader_commands(page):
        if command[1] != "review":
            run_command(command, tmp_path)
    assert (tmp_path / "results/grades.csv").exists()


@pytest.mark.parametrize("page", ["docs/resources.md"])
def test_worked_example_earns_every_point(page, tmp_path):
    write_page_files(page, tmp_path)
    run_command(["bash", "-ec", "".join(list_blocks(page, "sh"))], tmp_path)
    (row,) = read_grade_rows(tmp_path / "results").values()
    assert row["total"] == row["possible"]


def test_python_api_example_grades_and_logs(tmp_path):
    (logging_setup,) = list_blocks("docs/grading.md", "python")
    (api_example,) = list_blocks("docs/api.md", "python")
    script = f"import sys\nsys.stderr = sys.stdout\n{logging_setup}{api_example}"
    output = run_command(["python", "-c", script], tmp_path)
    assert "\nsolution graded " in output
    assert "INFO:grader.grading.service:" in output


def test_otter_migration_commands_succeed(tmp_path):
    lines = (ROOT / "docs/migrating.md").read_text().split("\n")
    table_row = next(line for line in lines if "An Otter master" in line)
    write_master_homework(tmp_path)
    write_tree(tmp_path, {"submissions/a.py": "def hits(y, p): return sum(map(int.__eq__, y, p))"})
    commands = re.findall("`(.*?)`", table_row)
    outputs = [run_command(command.split(), tmp_path) for command in commands]
    assert "1 / 3" in outputs[-1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses(page):
    for command in list_grader_commands(page):
        name, *arguments = [word for word in command[1:] if word != "--verbose"]
        assert main.commands[name].make_context(name, arguments).params


REFERENCE_SOURCE = """
import numpy as np
import torch


def make_data(n):
    return np.eye(n), np.arange(n)


def ridge(X, y, penalty):
    u, s, vt = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    cutoff = 1e-12
    return vt.T @ np.where(s > cutoff, s / (s**2 + penalty) * (u.T @ y), 0)


def elu(x):
    return np.where(x > 0, x, np.expm1(x))


def elu_backward(x, upstream):
    return upstream * np.where(x > 0, 1, np.exp(x))


def train(X, y, device):
    return fit(torch.nn.Linear(2, 2).double(), X, y, device)


def fit(model, X, y, device):
    optimiser = torch.optim.Adam(model.to(device).parameters(), lr=0.1)
    for _ in range(60):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(torch.tensor(X)), torch.tensor(y)).backward()
        optimiser.step()
    return model


class Gate(torch.nn.Linear):
    def __init__(self, width):
        super().__init__(width, width)

    def forward(self, x):
        return x * super().forward(x).sigmoid()


class Value:
    def __init__(self, data, factors=()):
        self.data, self.factors, self.grad = data, factors, 0.0

    def __mul__(self, other):
        return Value(self.data * other.data, (self, other))

    def backward(self):
        first, second = self.factors
        first.grad, second.grad = second.data, first.data
"""
PUBLIC_CHECKS_SOURCE = """
import numpy as np
from hypothesis import strategies as st

def regression_problems():
    rngs = st.integers(0, 999).map(np.random.default_rng)
    return rngs.map(lambda rng: (rng.normal(size=(6, 3)), rng.normal(size=6), 0.1))
"""
# The questions that docs/checks.md tests, with the names that students write.
NAMES_BY_QUESTION = {
    "elu": ["elu", "elu_backward"],
    "fit": ["fit"],
    "train": ["train"],
    "autodiff": ["Value"],
    "gate": ["Gate"],
}


def test_authoring_and_check_examples_build(tmp_path):
    (handout,) = list_blocks("docs/authoring.md", "markdown")
    handout += "\n```python\nimport torch\n```\n"
    for question, names in NAMES_BY_QUESTION.items():
        targets = ", ".join(f"least_squares.{name}" for name in names)
        handout += f"\n```question\nname: {question}\nwrite: [{targets}]\n```\n"
    check, mistakes, alternatives = list_blocks("docs/authoring.md", "python")
    files = {
        "assignment.md": handout,
        "solutions/least_squares.py": REFERENCE_SOURCE,
        "public_checks.py": PUBLIC_CHECKS_SOURCE,
        "hidden_checks.py": "\n".join([check, *list_blocks("docs/checks.md", "python")]),
        "mistakes.py": mistakes,
        "alternatives.py": alternatives,
    }
    built = grader.build(write_tree(tmp_path / "hw", files), tmp_path / "dist")
    assert [len(question.checks) for question in built.manifest.questions] == [1] * 6


def test_every_option_and_helper_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    parameters = [parameter for command in main.commands.values() for parameter in command.params]
    options = [parameter.opts[0] for parameter in parameters if parameter.opts[0].startswith("-")]
    names = [*options, *grader.checks.__all__, *(f"grader {name}" for name in main.commands)]
    assert [name for name in names if name not in manual] == []


def test_api_page_has_every_function_signature():
    actual = {}
    for signature, *_ in list_table_names("docs/api.md", "Functions"):
        name, *parameters = re.findall(r"\w+", signature)
        actual[name] = parameters
    expected = {
        name: list(inspect.signature(getattr(grader, name)).parameters)
        for name in grader.__all__
        if name != "GraderError"
    }
    assert actual == expected


@pytest.mark.parametrize("function_name", ["audit", "build", "check", "export", "grade"])
def test_api_page_has_every_result_attribute(function_name):
    result_class = inspect.signature(getattr(grader, function_name)).return_annotation
    result_class, *_ = typing.get_args(result_class) or [result_class]  # `export` may return a list
    rows = list_table_names("docs/api.md", f"Result of `{function_name}`")
    assert set(result_class.__dataclass_fields__) <= {name for row in rows for name in row}


def test_architecture_page_lists_the_layers_in_order():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    layers = settings["tool"]["importlinter"]["contracts"][0]["layers"]
    expected = [layer.split(" | ") for layer in layers]
    assert list_table_names("docs/architecture.md", "Packages") == expected


def test_architecture_page_lists_the_scoring_passes_in_order():
    actual = list_table_names("docs/architecture.md", "Scoring passes", column_index=1)
    assert actual == [[scoring_pass.__name__] for scoring_pass in PASSES]


def test_architecture_page_lists_every_rpc_operation():
    rows = list_table_names("docs/architecture.md", "RPC operations")
    assert [operation for operation in Operation if [operation.value] not in rows] == []


def test_formats_page_has_every_stored_field():
    headings_by_class = {
        "StoredManifest": "Manifest",
        "StoredProject": "Project",
        "StoredCell": "Cell",
        "StoredResource": "Resource",
        "StoredQuestion": "Question",
        "StoredCheck": "Check",
        "StoredGrade": "Grade",
        "StoredQuestionScore": "Question score",
        "StoredIntervention": "Intervention",
        "StoredResult": "Check result",
        "StoredMetadata": "Submission metadata",
        "StoredManualScore": "Manual score",
    }
    for record_class in StoredRecord.__subclasses__():
        rows = list_table_names("docs/formats.md", headings_by_class[record_class.__name__])
        assert set(record_class.__struct_fields__) <= {name for row in rows for name in row}


def test_formats_page_has_every_database_column(tmp_path):
    with open_database(tmp_path) as database:
        columns = database.connection.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
            "WHERE t.type = 'table' AND t.name != 'sqlite_sequence'"
        ).fetchall()
    section = read_section("docs/formats.md", "results.db")
    assert columns
    assert [name for column in columns for name in column if f"`{name}`" not in section] == []


@pytest.mark.parametrize("page", ["architecture.md", "contributing.md", "formats.md"])
def test_module_names_and_paths_exist(page):
    text = (ROOT / "docs" / page).read_text()
    packages = "|".join(path.parent.name for path in ROOT.glob("grader/*/__init__.py"))
    for name in re.findall(rf"`((?:{packages})\.[\w.]+)`", text):
        assert pkgutil.resolve_name(f"grader.{name}")
    paths = re.findall(rf"`((?:{packages})/[\w/.]*)`", text)
    paths = [f"grader/{path}" for path in paths] + re.findall(r"`(tests/[\w/.]*)`", text)
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    for path, anchor in re.findall(r"\]\((?!https:)([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
