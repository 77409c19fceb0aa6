import pytest

from grader.checks.builtin import check_answer_key
from tests.support.checks import run_check


@pytest.mark.parametrize(
    ("answer", "key", "form", "is_correct"),
    [
        (0.1 * 3 * 10, 3, "number", True),
        (3.001, 3, "number", False),
        (0, 1e-15, "number", False),
        ([0, 0], [0, 1e-15], "list", False),
        ([1e-17, 2.5], [0, 2.5], "list", True),
        ("o(NlogN)", "O(n log n)", "text", True),
    ],
)
def test_check_answer_key_allows_only_round_off_and_formatting(answer, key, form, is_correct):
    def check(student):
        check_answer_key(student, "x", form, choices=[], key=key, tolerance=None)

    assert run_check(check, f"x = {answer!r}").passed == is_correct
