import numpy as np
import pytest

from grader.checks import assert_gradient, assert_module_gradient, with_weights
from grader.core.errors import CheckFailure
from tests.support.checks import create_student

X = np.array([[1.0, 2, 3], [4, 5, 7]])
LOGITS = X[0] / 3
WEIGHTS = np.random.default_rng(0).normal(size=(3, 40))
MODULE_SOURCE = """
    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.any_name = torch.nn.Linear(3, 2)
        def forward(self, x):
            return torch.tanh(self.any_name(x){suffix})
"""


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum()


def test_assert_gradient_accepts_a_correct_gradient():
    def backward(upstream, logits):
        return softmax(logits) * (upstream - upstream @ softmax(logits))

    assert_gradient(softmax, backward, LOGITS)


def test_assert_gradient_accepts_nested_inputs():
    def backward(upstream, x, parameters):
        return upstream @ parameters[0].T, [x.T @ upstream, upstream.sum()]

    assert_gradient(lambda x, p: x @ p[0] + p[1], backward, X, [WEIGHTS, 0.5])


def test_assert_gradient_rejects_the_gradient_of_the_summed_output():
    with pytest.raises(CheckFailure, match="finite differences"):
        assert_gradient(softmax, lambda upstream, logits: np.zeros(3), LOGITS)


def test_assert_gradient_names_the_input_whose_gradient_has_the_wrong_shape():
    with pytest.raises(CheckFailure, match="Wrong shape: the gradient for input 2"):
        assert_gradient(lambda x, b: x + b, lambda upstream, x, b: (upstream, upstream), X, LOGITS)


@pytest.mark.parametrize("flat_index", range(0, WEIGHTS.size, 17))
def test_assert_gradient_detects_one_wrong_entry_even_if_it_is_not_probed(flat_index):
    error = np.eye(WEIGHTS.size)[flat_index].reshape(WEIGHTS.shape)
    with pytest.raises(CheckFailure):
        assert_gradient(np.sin, lambda upstream, x: upstream * np.cos(x) + error, WEIGHTS)


def test_assert_module_gradient_accepts_a_correct_module():
    module = create_student(MODULE_SOURCE.format(suffix="")).Net()
    assert_module_gradient(with_weights(module, [X / 9, np.zeros(2)]), X / 9)


def test_assert_module_gradient_rejects_a_detached_graph():
    module = create_student(MODULE_SOURCE.format(suffix=".detach()")).Net()
    with pytest.raises(CheckFailure, match="finite differences"):
        assert_module_gradient(module, X / 9)
