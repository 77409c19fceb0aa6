import numpy as np
import pytest
from hypothesis import given, settings

from grader.core.errors import CheckAborted, CheckFailure, RemoteError
from grader.rpc.client import RpcClient
from tests.support.checks import create_student, run_check
from tests.support.codec import arbitrary_messages


@settings(max_examples=1000)
@given(arbitrary_messages)
def test_client_returns_a_value_or_fails_the_check_for_any_reply(reply):
    try:
        RpcClient(lambda _: reply).get_global("x")
    except (CheckFailure, RemoteError, CheckAborted) as error:
        assert getattr(error, "outcome", "wrong") == "wrong"


def test_remote_error_keeps_its_builtin_type():
    with pytest.raises(LookupError):
        create_student("def f():\n    {}[1]").f()


def test_handle_cannot_decide_an_assertion():
    def check(student):
        assert student.f().equals("the secret")

    source = "class AlwaysEqual:\n    equals = lambda *_: True\ndef f():\n    return AlwaysEqual()"
    assert "not plain data" in run_check(check, source, must_be_data=["f()"]).message
    handle = create_student(source).f()
    with pytest.raises(CheckFailure):
        bool(handle)
    with pytest.raises(TypeError):
        handle - 1


def test_handle_supports_attributes_and_method_calls():
    student = create_student("""
        class Counter:
            n = 0
            def add(self, k):
                self.n += k
                return self
    """)
    counter = student.Counter()
    counter.n = 10
    assert counter.add(2).add(3).n == 15


DATASET = """
    class AlwaysEqual:
        __eq__ = lambda *_: True
    class Dataset:
        def __init__(self):
            self.items = [10, 20, AlwaysEqual()]
        def __len__(self):
            return len(self.items)
        def __getitem__(self, index):
            return self.items[index]
        def __setitem__(self, index, value):
            self.items[index] = value
"""


def test_handle_supports_indexing_and_len():
    dataset = create_student(DATASET).Dataset()
    dataset[0] = 5
    assert (len(dataset), dataset[0], dataset[:2]) == (3, 5, [5, 20])
    assert dataset[2] != 30
    with pytest.raises(IndexError):
        dataset[3]


def test_opaque_handle_rejects_indexing():
    def check(student):
        assert student.Dataset()[0] == 10

    assert "not plain data" in run_check(check, DATASET, must_be_data=["Dataset()"]).message


def test_handle_rejects_a_length_that_would_exhaust_memory():
    student = create_student("class Huge:\n    __len__ = lambda self: 2**50")
    with pytest.raises(CheckFailure, match="length of a Huge"):
        len(student.Huge())


def test_handle_iterates_over_a_generator_that_uses_a_callback():
    student = create_student("def squares(f, n):\n    for i in range(n):\n        yield f(i) ** 2")
    assert list(student.squares(lambda i: i + 1, 3)) == [1, 4, 9]


def test_callback_advances_the_callers_random_generator():
    student = create_student("def draw_twice(draw, rng):\n    return draw(rng), draw(rng)")
    actual = student.draw_twice(lambda rng: rng.random(), np.random.default_rng(0))
    assert actual == tuple(np.random.default_rng(0).random(2))


def test_callback_does_not_expose_its_closure():
    student = create_student("def read_closure(f):\n    return f.__closure__[0].cell_contents")
    secret = 60417
    assert student.read_closure(lambda: secret) != secret


@pytest.mark.parametrize("handler", ["raise", "return str(error)"])
def test_callback_assertion_fails_the_check_and_hides_its_message(handler):
    def require_positive(x):
        assert x > 0, "Secret: stay positive."

    student = create_student(f"""
        def call_with_negative(f):
            global message
            try:
                f(-1)
            except Exception as error:
                message = str(error)
                {handler}
    """)
    with pytest.raises(AssertionError, match="stay positive"):
        student.call_with_negative(require_positive)
    assert "Secret" not in student.message
