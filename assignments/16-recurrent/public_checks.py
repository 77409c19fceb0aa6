"""These travel in the handout, so students can read them."""

import numpy as np
import pytest
import torch
from torch import nn

from grader.checks import assert_close, assert_learns, assert_unchanged, check, run_inside


def arrays(seed, *shapes):
    """Fixed arrays of short numbers, none of them zero."""
    rng = np.random.default_rng(seed)
    return [rng.choice([-0.1, 0.1], shape) * rng.integers(1, 10, shape) for shape in shapes]


def named(seed, d, m, parts=("",)):
    """The weights of a plain RNN, or of an LSTM if `parts` is "ifgo"."""
    shapes = {"U": (d, m), "W": (m, m), "b": (m,)}
    shapes = {name + part: shape for part in parts for name, shape in shapes.items()}
    return dict(zip(shapes, arrays(seed, *shapes.values()), strict=True))


def assert_norms(norms, expected, name="the norms"):
    """Compares logarithms, in effect: with any absolute tolerance, zero would pass as tiny."""
    assert_close(norms, expected, rtol=1e-5, atol=0, name=name)


# The plain RNN


def assert_states(student, reference, seed, n, T, d, m):
    arguments = named(seed, d, m), *arrays(seed + 1, (n, T, d), (n, m))
    states = assert_unchanged(student.rnn_forward, *arguments)
    assert_close(states, reference.rnn_forward(*arguments))


# n, T, d and m
SIZES = [(1, 2, 1, 1), (1, 1, 3, 2), (2, 3, 1, 4)]


@check("rnn_forward")
@pytest.mark.parametrize("sizes", SIZES)
def test_states(student, reference, sizes):
    """Gives the state after each input, for one unit, for one step, and for a batch."""
    assert_states(student, reference, 0, *sizes)


def assert_rnn_gradients(student, reference, seed, n, T, d, m):
    weights, (upstream, X, h0) = named(seed, d, m), arrays(seed + 1, (n, T, m), (n, T, d), (n, m))
    arguments = upstream, weights, X, h0, reference.rnn_forward(weights, X, h0)
    gradients = assert_unchanged(student.rnn_backward, *arguments)
    assert_close(gradients, reference.rnn_backward(*arguments))


@check("rnn_backward", hint="With one step, the gradient for W uses h0.")
def test_one_step_back(student, reference):
    """The gradients are right for a single step."""
    assert_rnn_gradients(student, reference, 2, 2, 1, 4, 3)


@check(
    "rnn_backward", hint="Each step adds to the weights' gradients, and to the previous state's."
)
@pytest.mark.parametrize("sizes", [(1, 2, 1, 1), (2, 3, 1, 4)])
def test_through_time(student, reference, sizes):
    """The gradients are right for several steps."""
    assert_rnn_gradients(student, reference, 4, *sizes)


@check("jacobians")
def test_powers(student):
    """With states of zero and a diagonal W, the norms are powers of its largest entry."""
    norms = assert_unchanged(student.jacobian_norms, np.diag([0.5, 0.25]), np.zeros((3, 2)))
    assert_norms(norms, np.array([1, 0.5, 0.25, 0.125]))


@check("jacobians", hint="Lag 1 uses the slope at the last state, and lag 2 the one before it too.")
def test_slopes(student):
    """One unit's norms include the slope of tanh at each state."""
    norms = student.jacobian_norms(np.array([[2.0]]), np.array([[0.9], [0.5]]))
    assert_norms(norms, np.array([1, 1.5, 0.57]))


@check("jacobians", hint="Matrices do not commute. Each earlier step's factor goes on the right.")
def test_products(student, reference):
    """Multiplies the matrices in the right order."""
    arguments = arrays(6, (3, 3), (4, 3))
    assert_norms(student.jacobian_norms(*arguments), reference.jacobian_norms(*arguments))


def assert_clips(student, gradients, max_norm, factor, norm):
    expected = {name: factor * gradient for name, gradient in gradients.items()}, norm
    clipped = assert_unchanged(student.clip_global_norm, gradients, max_norm)
    assert_close(clipped, expected, rtol=1e-4)  # room for a small number added to the norm


@check("clipping")
@pytest.mark.parametrize(("max_norm", "factor"), [(2.6, 0.2), (26.0, 1.0)])
def test_clipping(student, max_norm, factor):
    """Shrinks gradients of global norm 13 to a smaller limit, and leaves them under a larger."""
    gradients = {"W": np.array([[3.0, 0], [0, -4]]), "b": np.array([12.0])}
    assert_clips(student, gradients, max_norm, factor, 13.0)


@check("clipping", hint="Do not divide by a norm of zero.")
def test_zero_gradient(student):
    """A gradient of zero stays zero."""
    assert_clips(student, {"b": np.zeros(2)}, 1.0, 1.0, 0.0)


# The LSTM


def cell_inputs(seed, n, d, m):
    return named(seed, d, m, "ifgo"), *arrays(seed + 1, (n, d), (n, m), (n, m))


def assert_cell(student, reference, *arguments):
    assert_close(assert_unchanged(student.lstm_cell, *arguments), reference.lstm_cell(*arguments))


@check("lstm_cell")
@pytest.mark.parametrize("sizes", [(1, 1, 1), (2, 4, 3)])
def test_cell(student, reference, sizes):
    """Gives the new states and the gates, for one unit and for a batch."""
    assert_cell(student, reference, *cell_inputs(7, *sizes))


@check("lstm_cell", hint="`np.exp(1000)` is `inf`, and `inf / inf` is `nan`.")
def test_saturated_gates(student, reference):
    """Stays finite when the gates are wide open or shut."""
    weights, *inputs = cell_inputs(9, 1, 1, 2)
    assert_cell(student, reference, weights | {"bf": np.array([1000.0, -1000])}, *inputs)


def assert_cell_gradients(student, reference, inputs, dh_new, dc_new):
    arguments = dh_new, dc_new, *inputs, reference.lstm_cell(*inputs)[2]
    gradients = assert_unchanged(student.lstm_cell_backward, *arguments)
    assert_close(gradients, reference.lstm_cell_backward(*arguments))


@check("lstm_backward", hint="`dc_new` must reach i, f and g, and the old c through f.")
def test_from_the_cell(student, reference):
    """One unit's gradients are right when only the new c affects the loss."""
    upstream = np.zeros((1, 1)), np.ones((1, 1))
    assert_cell_gradients(student, reference, cell_inputs(11, 1, 1, 1), *upstream)


@check("lstm_backward", hint="`dh_new` reaches o, and through tanh it reaches the new c as well.")
def test_from_the_output(student, reference):
    """One unit's gradients are right when only the new h affects the loss."""
    upstream = np.ones((1, 1)), np.zeros((1, 1))
    assert_cell_gradients(student, reference, cell_inputs(11, 1, 1, 1), *upstream)


@check("lstm_backward")
def test_cell_gradients(student, reference):
    """The gradients are right for a batch, with both upstream gradients."""
    assert_cell_gradients(student, reference, cell_inputs(13, 2, 4, 3), *arrays(15, (2, 3), (2, 3)))


@check("forget_bias")
def test_halving(student):
    """With all weights zero, both gradients of four units start at 2 and halve at each lag."""
    weights = {name: 0 * weight for name, weight in named(16, 1, 4, "ifgo").items()}
    norms = assert_unchanged(student.cell_gradient_norms, weights, np.ones((3, 1)))
    assert_norms(norms, [np.array([2, 1, 0.5, 0.25])] * 2)


@check("forget_bias", hint="Start from the last step, and hand on `dh` as well as `dc`.")
def test_two_gradients(student, reference):
    """Follows the direct and the full gradient back through changing gates."""
    arguments = named(17, 1, 2, "ifgo"), *arrays(18, (3, 1))
    assert_norms(student.cell_gradient_norms(*arguments), reference.cell_gradient_norms(*arguments))


# Forecasting


@check("baseline", hint="Fit within each row. The last reading of a history is the newest.")
def test_fibonacci(student):
    """Learns that each reading is the sum of the two before it."""
    training = np.array([[1.0, 1, 2, 3, 5], [2, 1, 3, 4, 7]])
    histories = np.array([[9.0, 10, 20], [0, 3, -1], [5, 0, 4]])
    forecast = assert_unchanged(student.ar_forecast, training, histories, 2)
    assert_close(forecast, np.array([30.0, 2, 4]))


@check("baseline", hint="Use every run of k + 1 readings in every row, and no intercept.")
def test_noisy_recordings(student, reference):
    """Fits recordings that no AR model matches exactly."""
    arguments = *arrays(19, (3, 6), (4, 5)), 2
    assert_close(student.ar_forecast(*arguments), reference.ar_forecast(*arguments))


def total_bias(model, m):
    """The sum of the LSTM's one or two bias vectors, with a row for each of i, f, g and o."""
    biases = [p.detach().double().numpy() for p in model.parameters() if p.shape == (4 * m,)]
    assert len(biases) in (1, 2), f"Expected one or two bias vectors of length {4 * m}."
    return sum(biases).reshape(4, m)


def assert_biases(student, d, m, outputs, forget_bias):
    biases = run_inside(total_bias, student.SequenceModel(d, m, outputs, forget_bias), m)
    expected = np.outer([0, forget_bias, 0, 0], np.ones(m))
    assert_close(biases, expected, atol=1e-5, name="the total biases of i, f, g and o")


def run_with(model, weights, X):
    """Load `weights`, whose shapes all differ, into the parameters of those shapes, and run."""
    model.double()
    shapes = [tuple(parameter.shape) for parameter in model.parameters()]
    by_shape = {weight.shape: torch.tensor(weight) for weight in weights}
    assert set(shapes) == set(by_shape), f"Expected shapes {list(by_shape)}, but found {shapes}."
    for parameter, shape in zip(model.parameters(), shapes, strict=True):
        parameter.data = by_shape[shape] / shapes.count(shape)  # two bias vectors get half each
    model(torch.tensor(X))  # this call must leave no state behind
    output = model(torch.tensor(X))
    assert isinstance(output, torch.Tensor), "`forward` should return one tensor."
    if output.requires_grad:
        output.square().sum().backward()
    gradients = {tuple(p.shape): p.grad for p in model.parameters()}
    return output.detach(), [gradients[shape] for shape in by_shape]


def assert_outputs(student, reference, seed, n, T, d, m, outputs):
    X, *weights = arrays(
        seed, (n, T, d), (4 * m, d), (4 * m, m), (4 * m,), (outputs, m), (outputs,)
    )
    got = run_inside(run_with, student.SequenceModel(d, m, outputs, 1.0), weights, X)
    expected = run_inside(run_with, reference.SequenceModel(d, m, outputs, 1.0), weights, X)
    assert_close(got[0], expected[0], name="the outputs")
    assert all(part is not None for part in got[1]), "Some parameter gets no gradient."
    assert_close(got[1], expected[1], name="the gradients through time, which `.detach()` cuts,")


@check("model")
def test_outputs(student, reference):
    """Gives the right output at every step, for given weights."""
    assert_outputs(student, reference, 20, 2, 4, 1, 3, 5)


@check("model")
def test_biases(student):
    """Starts with the forget bias on the forget gate, and no bias on the other three parts."""
    assert_biases(student, 1, 2, 3, 1.0)


def trained_weights(fit, weights, X, Y, options):
    """Train a linear layer, applied at every step, from these weights."""
    model = nn.Linear(X.shape[2], Y.shape[2])
    model.weight.data, model.bias.data = map(torch.tensor, weights)
    model = fit(model, torch.tensor(X), torch.tensor(Y), **options, device="cpu")
    assert isinstance(model, nn.Module), "`fit_sequences` should return the model."
    return [parameter.detach().numpy() for parameter in model.parameters()]


def assert_same_steps(student, reference, seed, **options):
    X, Y, *weights = arrays(seed, (5, 4, 3), (5, 4, 2), (2, 3), (2,))
    got = run_inside(trained_weights, student.fit_sequences, weights, X, Y, options)
    expected = run_inside(trained_weights, reference.fit_sequences, weights, X, Y, options)
    assert_close(got, expected, atol=1e-4, name="the trained parameters")


def on_new_model(fit, SequenceModel, m, steps):
    """`fit`, for this many steps, with a new model as its first argument on each call."""

    def fit_new_model(X, Y, **options):
        model = SequenceModel(X.shape[2], m, Y.shape[2], 1.0).to(X.dtype)
        return fit(model, X, Y, steps=steps, **options)

    return fit_new_model


def mean_squared_error_at_the_last_step(outputs, targets):
    """Earlier targets are also later inputs, so only the last is hidden from the model."""
    return float(np.mean((outputs[:, -1, 0] - targets) ** 2))


def assert_forecasts(train, X, Y, device):
    """Trains on the first 64 recordings, and tests on the others."""
    assert_learns(
        train,
        X[:64],
        Y[:64],
        rate=0.03,
        max_norm=1.0,
        device=device,
        held_out=(X[64:], Y[64:, -1, 0]),
        metric=mean_squared_error_at_the_last_step,
        at_most=0.09,
        steps=60,
    )


@check("fit")
def test_steps(student, reference):
    """Three steps that need no clipping end at the right weights."""
    assert_same_steps(student, reference, 21, steps=3, rate=0.1, max_norm=1000.0)


@check("fit", hint="Clip after `backward` and before `step`, and take the mean for the loss.")
def test_clipped_steps(student, reference):
    """Six steps, of which some are clipped, end at the right weights."""
    assert_same_steps(student, reference, 21, steps=6, rate=0.15, max_norm=0.3)


@check("fit")
def test_learns(student, device):
    """Your model forecasts new recordings with an error of at most 0.09, within 60 steps."""
    recordings = student.oscillations(1064, 21, 0.5, 0)
    train = run_inside(on_new_model, student.fit_sequences, student.SequenceModel, 16, 60)
    assert_forecasts(train, *student.next_step_pairs(recordings), device)
