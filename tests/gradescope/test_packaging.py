import zipfile
from importlib.metadata import version

import numpy as np
import pytest

import grader
from grader.gradescope.packaging import build_gradescope_files
from grader.model.bundle_file import read_bundle
from tests.support.files import write_tree


def test_requirements_pin_numpy_if_only_the_rng_fixture_uses_it(tmp_path):
    files = {
        "assignment.md": "```question\nname: double\nwrite: hw.double\n```\n",
        "solutions/hw.py": "def double(x):\n    return 2 * x\n",
        "hidden_checks.py": """
            from grader.checks import check

            @check("double")
            def test_double(student, rng):
                x = rng.random()
                assert student.double(x) == 2 * x
        """,
    }
    built = grader.build(write_tree(tmp_path / "hw", files), tmp_path / "dist")
    with zipfile.ZipFile(built.bundle) as archive:
        requirements = archive.read("requirements.txt").decode().splitlines()
    assert built.manifest.modules == []
    assert f"numpy=={np.__version__}" in requirements


def test_bundle_pins_indirect_dependencies_and_torch_without_its_build_tag(training_homework):
    with zipfile.ZipFile(training_homework.bundle) as archive:
        requirements = archive.read("requirements.txt").decode().splitlines()
        constraints = archive.read("environment/constraints.txt").decode().splitlines()
    assert f"torch=={version('torch').partition('+')[0]}" in requirements
    assert f"sympy=={version('sympy')}" in constraints
    assert training_homework.gradescope_needs.startswith("needs about ")


def test_run_autograder_has_the_timeout_of_the_build(example):
    bundle, _ = read_bundle(example.bundle)
    assert b"GRADER_TIMEOUT:-1200}" in build_gradescope_files(bundle, 20)["run_autograder"]


@pytest.mark.parametrize("minutes", [0, 41, 2.5, "10"])
def test_build_rejects_a_timeout_that_gradescope_does_not_offer(tmp_path, minutes):
    with pytest.raises(grader.GraderError, match="from 1 to 40"):
        grader.build(tmp_path, tmp_path / "dist", gradescope_timeout=minutes)
