"""The course's GPU tiers at full size. The build verifies smaller versions on the CPU."""

import nbclient
import nbformat
import pytest

import grader
from grader.storage.database import open_database
from tests.support.files import ROOT

pytestmark = pytest.mark.cuda

GPU_ASSIGNMENTS = [
    path.parent
    for path in sorted(ROOT.glob("assignments/*/hidden_checks.py"))
    if "gpu_only" in path.read_text()
]


@pytest.mark.parametrize("source", GPU_ASSIGNMENTS, ids=lambda source: source.name)
def test_solution_passes_its_checks_and_runs_on_the_gpu(source, tmp_path):
    built = grader.build(source, tmp_path / "dist")
    grader.grade(built.bundle, built.solution, tmp_path / "out", device="cuda", jobs=1)
    with open_database(tmp_path / "out") as database:
        results = [
            result
            for score in next(database.list_grades()).question_scores
            for result in score.results
        ]
    checks = [check for question in built.manifest.questions for check in question.checks]
    actual = {c.name: (r.outcome, r.device) for c, r in zip(checks, results, strict=True)}
    assert actual == {c.name: ("passed", "cuda" if c.takes_device else "cpu") for c in checks}

    notebook = nbclient.execute(nbformat.read(built.solution, 4), cwd=tmp_path, timeout=900)
    nbformat.write(notebook, tmp_path / "executed.ipynb")  # to inspect the plots manually
    check_cells = [cell for cell in notebook.cells if cell.source.startswith('grader.check("')]
    self_check_outputs = [cell.outputs[-1].data["text/plain"] for cell in check_cells]
    assert self_check_outputs and [text for text in self_check_outputs if "✗" in text] == []
