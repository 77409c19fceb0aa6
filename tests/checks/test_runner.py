from grader.checks import assert_close
from tests.support.checks import run_check


def test_check_run_reports_the_failed_call_both_values_and_the_return_line():
    def check(student):
        first, _ = student.double(2), student.double(0)
        assert_close(first, 4)

    result = run_check(check, "def double(x):\n    y = x + 1\n    return y")
    assert (result.outcome, result.call) == ("wrong", "double(2)")
    assert (result.expected, result.actual) == ("4", "3")
    assert result.line == "line 4, in double: return y"


def test_check_run_reports_the_students_innermost_raising_line():
    source = "def g():\n    return np.ones(2) @ np.ones(3)\ndef f():\n    g()"
    result = run_check(lambda student: student.f(), source)
    assert result.outcome == "raised"
    assert result.line == "line 3, in g: return np.ones(2) @ np.ones(3)"
    assert result.message.startswith("ValueError")
