import numpy as np
import pytest

from grader.checks import observe, run_inside
from tests.support.checks import create_student, run_check

COUNTER_SOURCE = """
    class Counter:
        n = 0
        def add(self, k):
            self.n += k
            return self
"""


def test_namespace_reports_undefined_and_unanswered_names():
    assert "`f` is not defined" in run_check(lambda student: student.f(), "").message
    assert "still `...`" in run_check(lambda student: student.x, "x = ...").message
    assert not hasattr(create_student(""), "f")


def test_observe_returns_modified_arguments_and_leaves_the_originals():
    student = create_student("def center(x):\n    x -= x.mean()\n    return x")
    x = np.array([1.0, 3])
    _, (final_x,) = observe(student.center, x)
    assert final_x.tolist() == [-1, 1]
    assert x.tolist() == [1, 3]


def test_run_inside_can_use_handles_and_imported_modules():
    def add_twice(counter, k):
        return counter.add(k).add(k).n * np.ones(1)

    assert run_inside(add_twice, create_student(COUNTER_SOURCE).Counter(), 4) == [8]


def test_run_inside_finds_handles_in_containers():
    def increment_all(counters):
        return [counter.add(1).n for counter in counters["all"]]

    student = create_student(COUNTER_SOURCE)
    counters = [student.Counter(), student.Counter().add(15)]
    assert run_inside(increment_all, {"all": counters}) == [1, 16]


def test_run_inside_requires_a_handle_argument():
    with pytest.raises(TypeError, match=r"needs an argument such as `student\.f`"):
        run_inside(create_student)
