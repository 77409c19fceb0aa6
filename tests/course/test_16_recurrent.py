"""The reference of 16-recurrent against torch, and the results that its handout reproduces."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.special import logit
from torch import nn

from benchmarks.published.a16_recurrent import lstm_norms, rnn_norms
from solutions import recurrent
from solutions import sequence_model as sequences

N, T, D, M = 2, 6, 3, 4


@pytest.fixture
def rng():
    torch.manual_seed(0)
    return np.random.default_rng(0)


def make_leaf_tensors(*arrays):
    return [torch.tensor(array, requires_grad=True) for array in arrays]


def get_named_parameters(layer, suffixes, gradients=False):
    """A torch layer's weights, or their gradients, in our layout."""
    U, W, b, hidden_b = ((p.grad if gradients else p.detach()).numpy() for p in layer.parameters())
    fused = {"U": U.T, "W": W.T, "b": b if gradients else b + hidden_b}
    return {
        name + suffix: block
        for name, blocks in fused.items()
        for suffix, block in zip(suffixes, np.split(blocks, len(suffixes), axis=-1), strict=True)
    }


def assert_gradients(actual, layer, suffixes, inputs):
    expected = get_named_parameters(layer, suffixes, gradients=True)
    assert actual[0].keys() == expected.keys()
    for name, gradient in expected.items():
        assert_allclose(actual[0][name], gradient)
    for gradient, tensor in zip(actual[1:], inputs, strict=True):
        assert_allclose(gradient, tensor.grad)


def test_rnn_matches_torch(rng):
    layer = nn.RNN(D, M, batch_first=True).double()
    X, h0, upstream = (rng.normal(size=shape) for shape in [(N, T, D), (N, M), (N, T, M)])
    inputs, weights = make_leaf_tensors(X, h0), get_named_parameters(layer, [""])
    states, _ = layer(inputs[0], inputs[1][None])
    states.backward(torch.tensor(upstream))
    H = recurrent.rnn_forward(weights, X, h0)
    assert_allclose(H, states.detach())
    assert_gradients(recurrent.rnn_backward(upstream, weights, X, h0, H), layer, [""], inputs)


def test_jacobians_match_autograd(rng):
    layer, X = nn.RNN(D, M).double(), torch.tensor(rng.normal(size=(T, D)))
    states = layer(X)[0].detach()
    norms = recurrent.jacobian_norms(get_named_parameters(layer, [""])["W"], states.numpy())
    for t, h in enumerate([torch.zeros_like(states[0]), *states[:-1]]):
        jacobian = torch.autograd.functional.jacobian(lambda h, t=t: layer(X[t:], h)[1], h[None])
        assert norms[T - t] == pytest.approx(np.linalg.norm(jacobian.reshape(M, M), 2))


def test_jacobians_are_matrix_powers_in_the_linear_regime(rng):
    W = recurrent.random_rnn(D, M, 0.3, rng)["W"]
    powers = [np.linalg.norm(np.linalg.matrix_power(W, k), 2) for k in range(61)]
    assert_allclose(recurrent.jacobian_norms(W, np.zeros((60, M))), powers)


@pytest.mark.parametrize("max_norm", [0.5, 100.0])
def test_clipping_matches_torch(rng, max_norm):
    gradients = {"W": rng.normal(size=(3, 4)), "b": rng.normal(size=5)}
    tensors = make_leaf_tensors(*gradients.values())
    for tensor in tensors:
        tensor.grad = tensor.detach().clone()
    clipped, norm = recurrent.clip_global_norm(gradients, max_norm)
    assert norm == pytest.approx(nn.utils.clip_grad_norm_(tensors, max_norm).item())
    for actual, tensor in zip(clipped.values(), tensors, strict=True):
        assert_allclose(actual, tensor.grad, rtol=1e-5)


def test_lstm_cell_matches_torch(rng):
    cell, x = nn.LSTMCell(D, M).double(), rng.normal(size=(N, D))
    h, c, *upstream = rng.normal(size=(4, N, M))
    inputs, weights = make_leaf_tensors(x, h, c), get_named_parameters(cell, "ifgo")
    expected = torch.stack(cell(inputs[0], inputs[1:]))
    expected.backward(torch.tensor(np.array(upstream)))
    *states, gates = recurrent.lstm_cell(weights, x, h, c)
    assert_allclose(states, expected.detach())
    gradients = recurrent.lstm_cell_backward(*upstream, weights, x, h, c, gates)
    assert_gradients(gradients, cell, "ifgo", inputs)


def test_cell_gradients_match_autograd(rng):
    cell, X = nn.LSTMCell(D, M).double(), rng.normal(size=(T, D))
    norms = recurrent.cell_gradient_norms(get_named_parameters(cell, "ifgo"), X)
    for actual, through_h in zip(norms, [False, True], strict=True):
        (h, c), cell_states = make_leaf_tensors(np.zeros(M), np.zeros(M)), []
        for x in torch.tensor(X):
            cell_states.append(c)
            h, c = cell(x, (h if through_h else h.detach(), c))
            c = c.clone()  # so that its gradient leaves out this step's h
        gradients = torch.autograd.grad(c.sum(), [c, *cell_states[::-1]])
        assert_allclose(actual, [gradient.norm() for gradient in gradients])


def test_published_norms_at_lag_60():
    assert f"{rnn_norms(0.5)[60]:.1e}" == "1.7e-18"
    direct, full = np.array([lstm_norms(bias) for bias in range(3)])[:, :, 60].T
    assert [f"{norm:.1e}" for norm in direct] == ["3.9e-18", "3.1e-08", "2.2e-03"]
    assert direct[0] / (np.sqrt(20) * 2.0**-60) == pytest.approx(1, rel=0.01)
    assert full[2] > np.sqrt(20)


def test_forget_bias_for_a_half_life_of_100():
    assert logit(0.5**0.01) == pytest.approx(4.968, abs=1e-3)


def test_ar2_is_exact_without_noise(rng):
    t = np.arange(12)
    clean = np.exp(-0.1 * t) * np.cos(0.7 * t + rng.uniform(0, 6, (5, 1)))
    assert_allclose(sequences.ar_forecast(clean[:2], clean[2:, :-1], 2), clean[2:, -1])


def test_model_matches_the_numpy_cell(rng):
    model, X = sequences.SequenceModel(D, M, 5, 1.5).double(), rng.normal(size=(N, T, D))
    weights, outputs = get_named_parameters(model.lstm, "ifgo"), model(torch.tensor(X)).detach()
    assert_allclose([weights["b" + k] for k in "ifgo"], np.outer([0, 1.5, 0, 0], np.ones(M)))
    h = c = np.zeros((N, M))
    for t in range(T):
        h, c, _ = recurrent.lstm_cell(weights, X[:, t], h, c)
        assert_allclose(outputs[:, t], model.readout(torch.tensor(h)).detach())


def test_lstm_beats_ar2_and_is_close_to_ar10(rng):
    train, test = np.split(sequences.oscillations(2064, 21, 0.5, 0), [64])
    model, pairs = sequences.SequenceModel(1, 16, 1, 1.0), sequences.next_step_pairs(train)
    sequences.fit_sequences(model, *pairs, steps=80, rate=0.03, max_norm=1.0, device="cpu")
    forecasts = [sequences.ar_forecast(train, test[:, :-1], k) for k in (2, 10)]
    forecasts.append(model(sequences.next_step_pairs(test)[0])[:, -1, 0].detach().numpy())
    ar2, ar10, lstm = np.mean((np.array(forecasts) - test[:, -1]) ** 2, axis=1)
    assert lstm < ar2 / 2
    assert lstm == pytest.approx(ar10, rel=0.15)


def test_copying_targets_repeat_the_inputs_on_the_signal():
    X, Y = sequences.copying_task(5, 3, 7, 0)
    assert torch.equal(Y[:, :, 0], X[:, :, 0].roll(7, dims=1))
    assert torch.equal(Y[:, :, 0].abs(), X[:, :, 1])
