"""Run a bundle's two scripts in real containers, with Gradescope's default limits."""

import json
import os
import shutil
import sys

import numpy as np
import pytest

from grader.executors.container.engine import find_engine
from tests.support.containers import get_image_names, write_profile_without_landlock
from tests.support.files import write_tree
from tests.support.submissions import NotebookEditor

pytestmark = pytest.mark.container

LIMIT_OPTIONS = "--cpus=0.5", "--memory=768m", "--memory-swap=768m", "--network=none"


@pytest.fixture(scope="module", params=os.environ.get("GRADESCOPE_IMAGES", "").split() or [None])
def image(request, markdown_homework, tmp_path_factory):
    get_image_names("GRADESCOPE_IMAGES")
    directory = tmp_path_factory.mktemp("image")
    shutil.unpack_archive(markdown_homework.bundle, directory / "source")
    instructions = f"""
        FROM {request.param}
        COPY source /autograder/source
        RUN bash /autograder/source/setup.sh
    """
    write_tree(directory, {"Dockerfile": instructions})
    engine, tag = find_engine(), f"grader-test:{directory.name}"
    engine.run_command("build", "--force-rm", "--tag", tag, str(directory))
    yield tag
    engine.run_command("rmi", tag)


def run_autograder(image, notebook, directory, *options):
    notebook.save(directory / "submission/hw.ipynb")
    script = "cd /autograder && bash source/run_autograder >&2 && cat results/results.json"
    volume = f"--volume={directory}/submission:/autograder/submission:ro"
    arguments = "run", "--rm", *LIMIT_OPTIONS, *options, volume, image, "bash", "-c", script
    return json.loads(find_engine().run_command(*arguments))


def test_solution_passes_with_the_versions_of_the_build(image, markdown_homework, tmp_path):
    assertions = f"""
        import sys
        assert (sys.version_info[:2], sys.version_info.releaselevel) == ({sys.version_info[:2]}, "final")
        assert np.__version__ == {np.__version__!r}
    """
    notebook = NotebookEditor(markdown_homework.solution).inside("hits", assertions)
    results = run_autograder(image, notebook, tmp_path)
    assert (sum(test["score"] for test in results["tests"]), results["output"]) == (3, "")


@pytest.mark.parametrize("has_landlock", [True, False])
def test_answer_that_exhausts_the_memory_loses_no_other_points(
    image, markdown_homework, tmp_path, has_landlock
):
    options = [] if has_landlock else [write_profile_without_landlock(tmp_path)]
    notebook = NotebookEditor(markdown_homework.solution).inside("hits", "np.ones(2**28)")
    results = run_autograder(image, notebook, tmp_path, *options)
    assert sum(test["score"] for test in results["tests"]) == 2
    assert "not your final score: the autograder ran out of memory" in results["output"]
