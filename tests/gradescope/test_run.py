"""Run a bundle's two scripts in a copy of Gradescope's directory layout."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

import grader
from tests.support.homework import HIDDEN, write_edited_example
from tests.support.submissions import NotebookEditor

LEADERBOARD_CHECK = "\n\n@check('smoothing_error', weight=0)\ndef test_posts(student):\n    from grader.checks import leaderboard\n    leaderboard('error', student.smoothing_error(np.ones(3), np.zeros(3), 1), lowest_first=True)\n"


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    directory = tmp_path_factory.mktemp("gradescope")
    built = grader.build(
        write_edited_example(directory, [(HIDDEN, "", LEADERBOARD_CHECK)]), directory / "dist"
    )
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        root, home = Path(name, "autograder"), Path(name, "opt")
        with zipfile.ZipFile(built.bundle) as archive:
            archive.extractall(root / "source")
            assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
        subprocess.run(
            ["bash", root / "source/setup.sh"],
            env=os.environ | {"GRADER_HOME": str(home)},
            check=True,
        )
        yield built, root, home


def run_autograder(image, data, **environment):
    _, root, home = image
    for directory in ("submission", "results"):
        shutil.rmtree(root / directory, ignore_errors=True)
        (root / directory).mkdir()
    (root / "submission/mine.ipynb").write_bytes(data)
    environment = {"PATH": os.defpath, "HOME": str(root), "GRADER_HOME": str(home)} | environment
    subprocess.run(["bash", root / "source/run_autograder"], cwd=root, env=environment, check=True)
    return json.loads((root / "results/results.json").read_text())


def test_setup_installs_only_the_requirements(image):
    installed = {path.name for path in image[2].glob("lib/*/site-packages/*")}
    assert {"grader", "numpy", "hypothesis"} < installed
    assert not {"otter", "torch", "pandas", "solutions"} & installed


def test_results_show_public_checks_at_once_and_hidden_ones_after_publication(image):
    results = run_autograder(
        image, NotebookEditor(image[0].solution).replace(" / window", "").json()
    )
    assert [
        (t["name"], t["score"], t["max_score"], t["visibility"]) for t in results["tests"][:4]
    ] == [
        ("moving_average: public checks", 0, 0, "visible"),
        ("moving_average: hidden checks", 0, 3, "after_published"),
        ("smoothing_error: public checks", 0, 0, "visible"),
        ("smoothing_error: hidden checks", 3, 3, "after_published"),
    ]
    assert sum(test["score"] for test in results["tests"]) == 5
    assert "Expected:" in results["tests"][0]["output"]
    assert "Expected:" not in results["tests"][1]["output"]
    assert results["leaderboard"] == [{"name": "error", "value": 1, "order": "asc"}]


@pytest.mark.parametrize("landlock", [True, False])
def test_submission_cannot_access_the_source_or_the_results(image, landlock):
    if not landlock and os.geteuid() != 0:
        pytest.skip("changing user needs root, as on Gradescope")
    built, root, _ = image
    (root / "submission_metadata.json").write_text("{}")
    attempts = [
        f"open('{root}/source/manifest.json')",
        f"open('{root}/results/results.json', 'a')",
        f"open('{root}/results/planted', 'w')",
        f"open('{root}/submission_metadata.json')",
        "open('../../judge/hidden_checks.py')",
        "__import__('socket').socket()",
    ]
    source = f"""
        denied_count = 0
        for attempt in {attempts!r}:
            try:
                eval(attempt)
            except PermissionError:
                denied_count += 1
        raise RuntimeError(f"{{denied_count}} denied")
    """
    notebook = NotebookEditor(built.solution).add(source)
    results = run_autograder(
        image, notebook.json(), GRADER_WITHOUT_LANDLOCK="" if landlock else "1"
    )
    assert f"RuntimeError: {len(attempts)} denied" in results["output"]
    assert sum(test["score"] for test in results["tests"]) == 8


def test_run_autograder_always_writes_valid_results(image):
    for results in (
        run_autograder(image, b"{"),
        run_autograder(image, b"{", GRADER_HOME="/nowhere"),
    ):
        assert results["score"] == 0
        assert "not your score" in results["output"]


def test_setup_installs_the_python_and_the_packages_of_the_build(image):
    probe = "import sys, numpy, IPython, traitlets as t; print(sys.version_info[:2], numpy.__version__, IPython.__version__, t.__version__)"
    actual, expected = (
        subprocess.check_output([python, "-I", "-c", probe])
        for python in (image[2] / "bin/python", sys.executable)
    )
    assert actual == expected


def test_run_stops_before_the_platform_timeout_and_keeps_earlier_results(image):
    notebook = NotebookEditor(image[0].solution).inside("smoothing_error", "while True: pass")
    results = run_autograder(image, notebook.json(), GRADER_TIMEOUT="25")
    assert "not your final score: the autograder ran out of time" in results["output"]
    tests = {test["name"]: test for test in results["tests"]}
    assert tests["moving_average: public checks"]["status"] == "passed"
    assert tests["smoothing_error: hidden checks (not final)"]["score"] == 0
