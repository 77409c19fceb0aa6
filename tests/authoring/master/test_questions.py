import pytest

from tests.support.masters import MARKED_SOLUTION, TEST, add_test_config, make_question


@pytest.mark.parametrize(
    ("config", "test_points", "expected_points"),
    [
        ("points: 3", [None, None], [1.5, 1.5]),
        ("points: 3", [2, None], [2, 1]),
        ("points: [1, 4]", [None, None], [1, 4]),
        ("points: {each: 2}", [None, None], [2, 2]),
        ("", [None, None], [0.5, 0.5]),
        ("", [2, None], [2, 0]),
    ],
)
def test_assemble_questions_follows_otters_point_rules(
    build_statically, config, test_points, expected_points
):
    tests = [
        TEST if points is None else add_test_config(f"points: {points}") for points in test_points
    ]
    _, (question,), _ = build_statically(make_question("q", MARKED_SOLUTION, *tests, config=config))
    assert [check.points for check in question.checks] == expected_points
