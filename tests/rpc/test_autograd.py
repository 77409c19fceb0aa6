import numpy as np
import pytest
import torch

from grader.checks import assert_close
from grader.judge.substitution import make_reference_proxy
from grader.rpc.local import LocalRpcClient
from grader.rpc.proxies import Namespace

LOSS_FUNCTIONS = {
    "tensors": lambda model, x, rng: (x.sin() * x).sum(),
    "model": lambda model, x, rng: model(x.cos()).square().mean(),
    "submodule": lambda model, x, rng: model.first(x).sum() + model.first.bias.square().sum(),
    "parameters": lambda model, x, rng: sum(w.square().sum() for w in model.parameters()),
    "noise": lambda model, x, rng: model(x + rng.normal()).sum(),
    "second_derivative": lambda model, x, rng: (
        differentiate(differentiate(model(x), x), x).square().sum()
    ),
}


def differentiate(y, x):
    return torch.autograd.grad(y.sum(), x, create_graph=True)[0]


def compute_loss_and_gradients(loss_function, has_gradient_penalty):
    """Call `loss_function` twice, as a student's code might, and backpropagate."""
    torch.manual_seed(0)
    layers = [torch.nn.Linear(2, 3), torch.nn.Tanh(), torch.nn.Linear(3, 1)]
    x, rng = torch.randn(5, 2, dtype=float, requires_grad=True), np.random.default_rng(0)
    model = torch.nn.Sequential(*layers).double()
    vars(model)["first"] = layers[0]
    loss = 3 * loss_function(model, 2 * x, rng) + loss_function(model, x, rng).tanh() + x.sum()
    if has_gradient_penalty:
        loss = loss + differentiate(loss, x).square().sum()
    loss.backward()
    return loss, [torch.zeros(()) if t.grad is None else t.grad for t in (x, *model.parameters())]


@pytest.mark.parametrize("has_gradient_penalty", [False, True])
@pytest.mark.parametrize("name", LOSS_FUNCTIONS)
def test_call_with_gradients_matches_a_local_call(name, has_gradient_penalty):
    namespace = {"run": lambda: compute_loss_and_gradients(namespace["loss"], has_gradient_penalty)}
    client = LocalRpcClient(namespace)
    client.begin_check(None, [], {"loss": make_reference_proxy(LOSS_FUNCTIONS[name], client)})
    expected = compute_loss_and_gradients(LOSS_FUNCTIONS[name], has_gradient_penalty)
    assert_close(Namespace(client).run(), expected)
