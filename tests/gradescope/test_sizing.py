import pytest

from grader.gradescope.sizing import SolutionCost, describe_needs


@pytest.mark.parametrize(
    ("cpu_seconds", "megabytes", "timeout_minutes", "expected"),
    [
        (1, 200, 10, "needs about 300 MB and 1 min; the default settings suffice"),
        (1, 700, 10, "; select 1 CPU with 1.5 GB"),
        (100, 200, 10, "8 min; select 1 CPU with 1.5 GB"),
        (100, 200, 20, "16 min; select a timeout of 20 min"),
        (200, 2000, 10, "2 CPU with 3 GB and a timeout of 20 min, and build with --gradescope-timeout 20"),
        (1, 7000, 10, "more than Gradescope offers"),
        (900, 200, 40, "more than Gradescope offers"),
    ],
)  # fmt: skip
def test_describe_needs_selects_the_smallest_sufficient_settings(
    cpu_seconds, megabytes, timeout_minutes, expected
):
    cost = SolutionCost(cpu_seconds, megabytes << 20)
    assert describe_needs(cost, timeout_minutes).endswith(expected)
