import pytest

from tests.support.masters import MARKED_SOLUTION, TEST, add_test_config, make_question


@pytest.mark.parametrize(
    ("test", "hidden", "has_warning"),
    [
        (TEST, False, False),
        (f"# HIDDEN\n{TEST}", True, False),
        (f"\n## hidden test ##\n{TEST}", True, False),
        (f"\n# a remark\n{add_test_config('hidden: true')}", True, False),
        (f"# the hidden layer\n{TEST}", True, True),
        (f"# HIDEN\n{TEST}", True, True),
        (f"####\n# HIDDEN TEST 2\n####\n{TEST}", True, True),
        (f"# points: 1\n# hidden: true\n{TEST}", True, True),
        (f"{TEST}  # hidden test for big input", True, True),
        (f'"""HIDDEN"""\n{TEST}', True, True),
        (f"# BEGIN SOLUTION\n{TEST}\n# END SOLUTION", True, True),
        (f"# test confusion matrix\n{TEST}", False, False),
        (f"# a remark\n# HIDDEN\n{TEST}", True, True),
        (f"{TEST}  # HIDDEN", True, True),
        (f"assert f\n### BEGIN HIDDEN TESTS\n{TEST}\n### END HIDDEN TESTS", True, True),
        (add_test_config("hidden: false", f"### BEGIN HIDDEN TESTS\n{TEST}"), True, True),
        (add_test_config("hidden: false", f"# the hidden layer\n{TEST}"), False, False),
        (f"# ignore warnings\n{TEST}", False, True),
    ],
)
def test_read_test_cell_hides_an_ambiguous_test_with_a_warning(
    build_statically, test, hidden, has_warning
):
    _, (question,), warnings = build_statically(make_question("q", MARKED_SOLUTION, test))
    assert [check.hidden for check in question.checks] == [hidden]
    assert ["cell 7" in warning for warning in warnings] == [True] * has_warning
