import subprocess
import sys

from tests.support.homework import HIDDEN, write_edited_example


def test_plugin_runs_the_checks_on_the_reference(tmp_path):
    command = [sys.executable, "-m", "pytest", "-q", write_edited_example(tmp_path, [])]
    assert (
        "6 passed" in subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stdout
    )


RNG_CHECKS = """
from hypothesis import strategies as st
from grader.checks.runner import create_rng
from grader.judge.check_suite import get_check_seed

examples = []

def draw_as_judge(name, case_index):
    return create_rng(get_check_seed("smoothing", f"hidden_checks.{name}"), case_index).random()

@check("moving_average")
@pytest.mark.parametrize("index", [0, pytest.param(9, marks=pytest.mark.skip), 1, 2])
def test_rng_parametrized(rng, index):
    assert rng.random() == draw_as_judge("test_rng_parametrized", index)

@check("moving_average")
@given(st.integers())
def test_rng_generated(rng, value):
    assert rng.random() == draw_as_judge("test_rng_generated", len(examples))
    examples.append(value)
"""


def test_plugin_gives_each_case_the_judges_rng(tmp_path):
    source = write_edited_example(tmp_path, [(HIDDEN, "", RNG_CHECKS)])
    command = [sys.executable, "-m", "pytest", "-q", source, "-k", "rng_ and not parametrized[0]"]
    output = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stdout
    assert "3 passed, 1 skipped" in output
