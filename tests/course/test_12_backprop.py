"""The reference of 12-backprop against torch, and the results that its handout reproduces."""

import itertools
from functools import partial

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.neural_network import MLPClassifier
from torch import nn
from torch.nn import functional as F

from benchmarks.published import a12_backprop as published
from benchmarks.published.a12_backprop import CORNERS, XOR
from solutions import activations as act
from solutions import backprop
from solutions.autodiff import Node, unbroadcast
from solutions.torch_mlp import MLP, spirals, train


@pytest.fixture
def rng():
    torch.manual_seed(0)
    return np.random.default_rng(0)


def make_leaf_tensors(*arrays):
    return [torch.tensor(array, dtype=torch.float64, requires_grad=True) for array in arrays]


def assert_same(arrays, tensors):
    for array, tensor in zip(arrays, tensors, strict=True):
        assert np.shape(array) == tensor.shape
        assert_allclose(array, tensor.detach(), rtol=1e-9, atol=1e-12)


def make_random_layers(rng, sizes):
    return [(rng.normal(size=pair), rng.normal(size=pair[1])) for pair in itertools.pairwise(sizes)]


def make_torch_sequential(layers, activation):
    modules = []
    for W, b in layers:
        linear = nn.Linear(*W.shape)
        linear.weight.data, linear.bias.data = torch.tensor(W.T), torch.tensor(b)
        modules += [linear, activation()]
    return nn.Sequential(*modules[:-1])


def convert_to_torch_layout(layers):
    return [array for W, b in layers for array in (W.T, b)]


@pytest.mark.parametrize(
    ("name", "extra", "oracle"),
    [
        ("sigmoid", [], torch.sigmoid),
        ("tanh", [], torch.tanh),
        ("relu", [], F.relu),
        ("leaky_relu", [0.2], F.leaky_relu),
        ("elu", [1.5], F.elu),
        ("gelu", [], partial(F.gelu, approximate="tanh")),
    ],
)
def test_activations(rng, name, extra, oracle):
    z = np.append(rng.normal(0, 3, 50), [-1000, 0, 1000])
    upstream = rng.normal(size=z.shape)
    with np.errstate(over="raise", invalid="raise"):
        value = getattr(act, name)(z, *extra)
        gradient = getattr(act, f"{name}_backward")(upstream, z, *extra)
    (leaf,) = make_leaf_tensors(z)
    output = oracle(leaf, *extra)
    output.backward(torch.tensor(upstream))
    assert_same([value, gradient], [output, leaf.grad])


def test_both_forms_of_gelu_are_within_the_check_tolerance():
    z = np.linspace(-8, 8, 4001)
    assert_allclose(act.gelu(z), z * stats.norm.cdf(z), atol=2e-3, rtol=0)
    exact_slope = stats.norm.cdf(z) + z * stats.norm.pdf(z)
    largest_upstream = np.full_like(z, 1.5)
    assert_allclose(act.gelu_backward(largest_upstream, z), 1.5 * exact_slope, atol=2e-3, rtol=0)


def test_neuron(rng):
    X, w, upstream = rng.normal(size=(5, 3)), rng.normal(size=3), rng.normal(size=5)
    inputs = make_leaf_tensors(X, w, 0.3)
    output = torch.sigmoid(F.linear(inputs[0], inputs[1]) + inputs[2])
    output.backward(torch.tensor(upstream))
    assert_same([backprop.neuron(X, w, 0.3)], [output])
    assert_same(backprop.neuron_backward(upstream, X, w, 0.3), [x.grad for x in inputs])


@pytest.mark.parametrize("sizes", [[3, 2], [3, 5, 4, 2]])
def test_collapse_of_linear_layers(rng, sizes):
    layers, X = make_random_layers(rng, sizes), rng.normal(size=(7, 3))
    W, b = backprop.collapse(layers)
    assert_same([X @ W + b], [make_torch_sequential(layers, nn.Identity)(torch.tensor(X))])


def test_fixed_weights_solve_xor():
    assert_same([XOR], [make_torch_sequential(backprop.xor_layers, nn.ReLU)(torch.tensor(CORNERS))])


@pytest.mark.parametrize("sizes", [[3, 2], [3, 5, 4, 2]])
def test_mlp_passes(rng, sizes):
    layers = make_random_layers(rng, sizes)
    X, upstream = rng.normal(size=(7, 3)), rng.normal(size=(7, 2))
    output, cache = backprop.mlp_forward(layers, X, act.tanh)
    gradients = backprop.mlp_backward(upstream, layers, cache, act.tanh_backward)
    model = make_torch_sequential(layers, nn.Tanh)
    expected = model(torch.tensor(X))
    expected.backward(torch.tensor(upstream))
    assert_same([output], [expected])
    assert_same(convert_to_torch_layout(gradients), [p.grad for p in model.parameters()])


def test_descent_step(rng):
    layers = make_random_layers(rng, [3, 5, 4, 2])
    X, Y = rng.normal(size=(7, 3)), rng.normal(size=(7, 2))
    stepped, loss = backprop.descent_step(layers, X, Y, 0.1, act.tanh, act.tanh_backward)
    model = make_torch_sequential(layers, nn.Tanh)
    expected = F.mse_loss(model(torch.tensor(X)), torch.tensor(Y), reduction="sum") / 14
    expected.backward()
    torch.optim.SGD(model.parameters(), 0.1).step()
    assert_same([loss, *convert_to_torch_layout(stepped)], [expected, *model.parameters()])


@pytest.mark.parametrize(
    ("initialiser", "oracle"),
    [(backprop.xavier, nn.init.xavier_normal_), (backprop.he, nn.init.kaiming_normal_)],
)
def test_initialisers(rng, initialiser, oracle):
    W = initialiser(400, 100, rng)
    assert W.shape == (400, 100)
    assert stats.ks_2samp(W.ravel(), oracle(torch.empty(100, 400)).ravel()).pvalue > 1e-3


def test_dropout(rng):
    ones = np.ones((200, 100))
    output, mask = backprop.dropout(ones, 0.3, rng, True)
    (leaf,) = make_leaf_tensors(ones)
    expected = F.dropout(leaf, 0.3)
    assert_same([np.unique(output)], [expected.detach().unique()])
    assert mask.mean() == pytest.approx((expected > 0).numpy().mean(), abs=0.02)
    upstream = rng.normal(size=ones.shape)
    expected.backward(torch.tensor(upstream))
    assert_same([backprop.dropout_backward(upstream, (expected > 0).numpy(), 0.3)], [leaf.grad])
    assert_same([backprop.dropout(upstream, 0.3, rng, False)[0]], make_leaf_tensors(upstream))


@pytest.mark.parametrize("shape", [(), (4,), (3, 1), (2, 1, 1), (2, 3, 4)])
def test_unbroadcast(rng, shape):
    gradient = rng.normal(size=(2, 3, 4))
    assert_same([unbroadcast(gradient, shape)], [torch.tensor(gradient).sum_to_size(shape)])


def test_autodiff(rng):
    def evaluate_expression(X, W, b, scale):
        hidden = (X @ W + b).tanh()
        return (hidden * hidden + hidden.sin() * scale).sum() * b

    values = [rng.normal(size=shape) for shape in [(5, 3), (3, 4), (4,), (5, 1)]]
    nodes, tensors, upstream = [*map(Node, values)], make_leaf_tensors(*values), rng.normal(size=4)
    output, expected = evaluate_expression(*nodes), evaluate_expression(*tensors)
    output.backward(rng.normal(size=4))  # must not affect the next backward pass
    output.backward(upstream)
    expected.backward(torch.tensor(upstream))
    assert_same([output.value, *(n.grad for n in nodes)], [expected, *(t.grad for t in tensors)])


def test_module(rng):
    layers, X = make_random_layers(rng, [3, 5, 4, 2]), torch.tensor(rng.normal(size=(7, 3)))
    model, oracle = MLP([3, 5, 4, 2], 0.5).double().eval(), make_torch_sequential(layers, nn.ReLU)
    model.load_state_dict(dict(zip(model.state_dict(), oracle.parameters(), strict=True)))
    assert_same([model(X).detach()], [oracle(X)])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_train_follows_scikit_learns_adam(rng):
    X, y = spirals(30, 0.1, 0)
    X = X.double()
    oracle = MLPClassifier([5], "tanh", alpha=0, learning_rate_init=0.01, random_state=0)
    oracle.partial_fit(X.numpy(), y.numpy(), classes=[0, 1, 2])
    model = make_torch_sequential(zip(oracle.coefs_, oracle.intercepts_, strict=True), nn.Tanh)
    oracle.set_params(warm_start=True, max_iter=8).fit(X.numpy(), y.numpy())  # resets Adam's state
    options = {"batch_size": 30, "max_epochs": 8, "patience": 8, "device": "cpu"}
    train(model, X, y, X, y, rate=0.01, weight_decay=0, **options)
    expected = convert_to_torch_layout(zip(oracle.coefs_, oracle.intercepts_, strict=True))
    for parameter, weights in zip(model.parameters(), expected, strict=True):
        assert_allclose(parameter.detach(), weights, atol=1e-4)


def test_early_stopping_lowers_the_test_loss():
    sample, validation, test = spirals(120, 0.25, 0), spirals(120, 0.25, 1), spirals(3000, 0.25, 2)
    options = {"rate": 0.01, "weight_decay": 0, "batch_size": 60, "max_epochs": 400, "patience": 60}
    losses = []
    for monitored_set in (sample, validation):
        torch.manual_seed(0)
        model = train(MLP([2, 64, 64, 3], 0), *sample, *monitored_set, **options, device="cpu")
        losses.append(F.cross_entropy(model(test[0]), test[1]).item())
    assert losses[1] < losses[0] / 2


def test_symmetric_initialisation_keeps_units_identical():
    _, loss, spread = published.learn_xor(published.all_equal)
    assert spread < 1e-9
    assert loss > 1 / 12  # the best that one monotone unit can do


def test_learned_features_solve_xor():
    layers, loss, _ = published.learn_xor(backprop.xavier)
    assert loss < 1e-6
    assert_allclose(backprop.mlp_forward(layers, CORNERS, act.tanh)[0], XOR, atol=1e-2)


def test_gradient_vanishes_in_deep_sigmoid_networks():
    sigmoid = published.gradient_norms(backprop.xavier, "sigmoid")
    assert 4 < (sigmoid[-1] / sigmoid[0]) ** (1 / 19) < 5
    he, xavier = (published.gradient_norms(i, "relu") for i in (backprop.he, backprop.xavier))
    assert he.max() / he.min() < 10 and xavier.max() / xavier.min() < 10
    assert 100 < np.median(he / xavier) < 5000


@pytest.mark.parametrize("count", [2, 16, 64])
def test_gradient_costs_a_fixed_multiple_of_a_forward_pass(count):
    assert published.chain_operations(count) == (2 * count, 3 * count)
