import pytest

from tests.support.proxies import run_on_proxies

# Classes that would pass an assertion without computing its expected value.
FORGERIES = {
    "always_equal": ("__eq__ = lambda *_: True", "result == 60417"),
    "equal_to_any_int": ("__eq__ = lambda _, other: type(other) is int", "result == 60417"),
    "in_a_list": ("__eq__ = lambda _, other: type(other) is int", "[result] == [60417]"),
    "reflected": ("__eq__ = lambda _, other: type(other) is int", "60417 == result"),
    "zero_difference": ("__sub__ = lambda *_: 0", "abs(result - 60417) < 1"),
    "always_greater": ("__gt__ = lambda *_: True", "result > 60417"),
    "contains_everything": ("__contains__ = lambda *_: True", "60417 in result"),
    "equals_method": ("equals = lambda *_: True", "result.equals(pd.Series([60417]))"),
    "array_function": ("__array_function__ = lambda *_: True", "np.allclose(result, 60417)"),
}
TENSOR = """
    class Tensor:
        def __init__(self, data): self.data = np.asarray(data)
        def __eq__(self, other): return Tensor(self.data == getattr(other, "data", other))
        def __gt__(self, other): return Tensor(self.data > other)
        def __add__(self, other): return Tensor(self.data + other)
"""


@pytest.mark.parametrize("solution_features", [None, []], ids=["no_solution", "plain_solution"])
@pytest.mark.parametrize(("member", "condition"), FORGERIES.values(), ids=FORGERIES)
def test_special_method_cannot_decide_an_assertion(member, condition, solution_features):
    student_source = f"class Forgery:\n    {member}\nresult = Forgery()"
    with pytest.raises((AssertionError, TypeError)):
        run_on_proxies(student_source, f"assert {condition}", solution_features)


def test_wrong_answer_does_not_receive_the_expected_value():
    student_source = "class Spy(int):\n    __eq__ = lambda *_: False\nresult = Spy(1)"
    assert b"60417" not in run_on_proxies(student_source, "assert not result == 60417", [])


@pytest.mark.parametrize("solution_features", [None, ["__eq__", "__gt__", "__add__"]])
def test_elementwise_operators_of_a_tensor_class_run(solution_features):
    test_source = """
        t = Tensor([1, 2])
        assert (t == 2).data.tolist() == (t > 1).data.tolist() == [False, True]
        assert (t + 1).data.tolist() == [2, 3]
    """
    run_on_proxies(TENSOR, test_source, solution_features)


def test_subclass_of_plain_data_compares_by_value():
    student_source = "class Vector(list): pass\nresult = Vector([1, 2])"
    run_on_proxies(student_source, "assert result == [1, 2] and result != [1]", [])
