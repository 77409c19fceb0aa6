from grader.checks import partial_credit
from tests.support.checks import run_check


def give_partial_credit(student, fraction):
    partial_credit(fraction, "Half way." if fraction == 0.5 else f"Got {student.x}.")


def test_partial_credit_uses_the_lowest_case_and_its_literal_message():
    result = run_check(give_partial_credit, "x = 1", cases=[{"fraction": 0.75}, {"fraction": 0.5}])
    assert (result.outcome, result.credit) == ("partly right", 0.5)
    assert result.redact().hints == ["Half way."]


def test_partial_credit_hides_a_computed_message():
    assert run_check(give_partial_credit, "x = 1", cases=[{"fraction": 0.75}]).redact().hints == []
