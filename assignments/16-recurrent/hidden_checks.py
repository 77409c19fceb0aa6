"""Only the judge sees these. They carry the points."""

import numpy as np
import pytest
from torch import nn

from grader.checks import (
    assert_close,
    assert_gradient,
    assert_same_on_device,
    assert_unchanged,
    check,
    run_inside,
)

from .public_checks import (
    arrays,
    assert_biases,
    assert_cell,
    assert_cell_gradients,
    assert_clips,
    assert_forecasts,
    assert_norms,
    assert_outputs,
    assert_rnn_gradients,
    assert_same_steps,
    assert_states,
    cell_inputs,
    named,
    on_new_model,
)

# The plain RNN: n, T, d and m

ONE_STEP = [(3, 1, 2, 5), (1, 1, 4, 2)]
SEVERAL_STEPS = [(3, 6, 2, 4), (1, 9, 3, 5), (4, 2, 3, 1)]
SHAPES = "Try one sequence, one step and one unit, and an initial state that is not zero."


@check("rnn_forward", hint=SHAPES)
@pytest.mark.parametrize("sizes", SEVERAL_STEPS + ONE_STEP)
def test_states(student, reference, sizes):
    """Gives the state after each input, for batches of any shape."""
    assert_states(student, reference, 30, *sizes)


@check("rnn_backward", weight=2, hint=SHAPES)
@pytest.mark.parametrize("sizes", ONE_STEP)
def test_one_step_back(student, reference, sizes):
    """The gradients are right for a single step."""
    assert_rnn_gradients(student, reference, 32, *sizes)


@check("rnn_backward", weight=4, hint=SHAPES)
@pytest.mark.parametrize("sizes", SEVERAL_STEPS)
def test_through_time(student, reference, sizes):
    """The gradients are right for many steps."""
    assert_rnn_gradients(student, reference, 34, *sizes)


@check("rnn_backward")
def test_rnn_numerically(student, reference):
    """The gradients agree with finite differences."""

    def backward(upstream, *inputs):
        return student.rnn_backward(upstream, *inputs, reference.rnn_forward(*inputs))

    assert_gradient(
        reference.rnn_forward, backward, named(36, 1, 3), *arrays(37, (2, 4, 1), (2, 3))
    )


@check("jacobians", hint="Use the spectral norm, and keep all the digits of tiny values.")
@pytest.mark.parametrize(("scale", "T"), [(0.2, 45), (3.0, 20), (1.0, 1)])
def test_linear_regime(student, scale, T):
    """With states of zero, gives the norms of the powers of W, however tiny or huge."""
    W = scale * arrays(38, (4, 4))[0]
    expected = [np.linalg.norm(np.linalg.matrix_power(W, k), 2) for k in range(T + 1)]
    assert_norms(student.jacobian_norms(W, np.zeros((T, 4))), np.array(expected))


@check("jacobians", hint="Mind the order of the factors, and the transpose in each.")
@pytest.mark.parametrize(("T", "m"), [(7, 5), (50, 3), (4, 1)])
def test_products(student, reference, T, m):
    """Is right when the states change from step to step."""
    arguments = arrays(39, (m, m), (T, m))
    norms = assert_unchanged(student.jacobian_norms, *arguments)
    assert_norms(norms, reference.jacobian_norms(*arguments))


def gradients_of_norm(norm):
    parts = arrays(40, (3, 4), (5,), (2, 1, 3))
    length = np.linalg.norm(np.concatenate(parts, axis=None))
    return {name: part * norm / length for name, part in zip("pqr", parts, strict=True)}


@check("clipping", hint="Use one factor for every array, from the norm of all of them together.")
@pytest.mark.parametrize(("norm", "max_norm"), [(7.0, 2.0), (0.55, 0.5), (3e8, 5.0)])
def test_large_gradients(student, norm, max_norm):
    """Shrinks large gradients to the limit, and keeps their direction."""
    assert_clips(student, gradients_of_norm(norm), max_norm, max_norm / norm, norm)


@check("clipping", hint="Try a norm below the limit, one equal to it, and a norm of zero.")
@pytest.mark.parametrize("norm", [2.5, 4.0, 0.0])
def test_small_gradients(student, norm):
    """Leaves gradients within the limit alone, and reports their norm."""
    assert_clips(student, gradients_of_norm(norm), 4.0, 1.0, norm)


# The LSTM: n, d and m

CELLS = [(4, 2, 5), (1, 3, 2), (3, 2, 1)]
BATCHES = "Try one sequence, and one unit."


def saturated(seed):
    weights, *inputs = cell_inputs(seed, 2, 3, 4)
    biases = {"b" + k: np.roll([1000.0, -1000, 30, 0.5], at) for at, k in enumerate("ifgo")}
    return weights | biases, *inputs


@check("lstm_cell", weight=3, hint=BATCHES)
@pytest.mark.parametrize("sizes", CELLS)
def test_cell(student, reference, sizes):
    """Gives the new states and the gates, for batches of any shape."""
    assert_cell(student, reference, *cell_inputs(41, *sizes))


@check("lstm_cell", hint="Try biases of ±1000 on each of the four parts.")
def test_saturated_gates(student, reference):
    """Is right when the gates are wide open or shut."""
    assert_cell(student, reference, *saturated(43))


@check("lstm_backward", weight=2, hint=BATCHES)
@pytest.mark.parametrize("sizes", CELLS)
def test_from_the_cell(student, reference, sizes):
    """The gradients are right when only the new c affects the loss."""
    (dc_new,) = arrays(45, sizes[::2])
    assert_cell_gradients(student, reference, cell_inputs(46, *sizes), 0 * dc_new, dc_new)


@check("lstm_backward", weight=2, hint=BATCHES)
@pytest.mark.parametrize("sizes", CELLS)
def test_from_the_output(student, reference, sizes):
    """The gradients are right when only the new h affects the loss."""
    (dh_new,) = arrays(48, sizes[::2])
    assert_cell_gradients(student, reference, cell_inputs(49, *sizes), dh_new, 0 * dh_new)


@check(
    "lstm_backward", weight=3, hint="Add the two routes into the new c. Try saturated gates too."
)
def test_cell_numerically(student, reference):
    """With both upstream gradients, the results agree with finite differences."""

    def backward(upstream, *inputs):
        return student.lstm_cell_backward(*upstream, *inputs, reference.lstm_cell(*inputs)[2])

    assert_cell_gradients(student, reference, saturated(51), *arrays(53, (2, 4), (2, 4)))
    assert_gradient(
        lambda *inputs: np.stack(reference.lstm_cell(*inputs)[:2]),
        backward,
        *cell_inputs(54, 3, 1, 2),
    )


def assert_path(student, reference, which, T, d, m, bias):
    arguments = named(56, d, m, "ifgo") | {"bf": np.full(m, bias)}, *arrays(57, (T, d))
    norms = assert_unchanged(student.cell_gradient_norms, *arguments)
    assert_norms(norms[which], reference.cell_gradient_norms(*arguments)[which])


# T, d, m and the forget bias
PATHS = [(6, 2, 5, 1.5), (40, 1, 3, -2.0), (1, 3, 2, 0.0)]
LAGS = "Try a single step, and enough steps to make the norms tiny."


@check("forget_bias", hint=LAGS)
@pytest.mark.parametrize("case", PATHS)
def test_direct_gradient(student, reference, case):
    """The direct gradient has the right norm at every lag."""
    assert_path(student, reference, 0, *case)


@check("forget_bias", hint=LAGS)
@pytest.mark.parametrize("case", PATHS)
def test_full_gradient(student, reference, case):
    """The full gradient has the right norm at every lag."""
    assert_path(student, reference, 1, *case)


# Forecasting


@check("baseline", hint="Try k = 1, one row, and rows that are only just long enough.")
@pytest.mark.parametrize(
    ("training", "histories", "k"),
    [((4, 12), (5, 7), 3), ((1, 9), (2, 6), 1), ((9, 5), (3, 4), 4), ((3, 7), (1, 11), 2)],
)
def test_baseline(student, reference, training, histories, k):
    """Forecasts with the least-squares coefficients, for any order."""
    arguments = *arrays(58, training, histories), k
    forecast = assert_unchanged(student.ar_forecast, *arguments)
    assert_close(forecast, reference.ar_forecast(*arguments))


@check("model", hint="Try one sequence, one step and one output.")
@pytest.mark.parametrize("sizes", [(3, 6, 2, 5, 4), (1, 5, 4, 3, 2), (4, 1, 3, 2, 1)])
def test_outputs(student, reference, sizes):
    """Gives the right outputs and gradients, for given weights."""
    assert_outputs(student, reference, 59, *sizes)


@check("model", hint="If there are two bias vectors, it is their sum that counts.")
@pytest.mark.parametrize("arguments", [(2, 5, 3, 2.5), (4, 3, 1, -0.5), (3, 6, 2, 0.0)])
def test_biases(student, arguments):
    """Starts with the forget bias on the forget gate, and no bias on the other three parts."""
    assert_biases(student, *arguments)


@check("fit")
def test_steps(student, reference):
    """Steps that need no clipping end at the right weights."""
    assert_same_steps(student, reference, 60, steps=5, rate=0.07, max_norm=500.0)


@check("fit", weight=2, hint="Clip after `backward` and before `step`. The loss is a mean.")
def test_clipped_steps(student, reference):
    """Steps of which some are clipped end at the right weights."""
    assert_same_steps(student, reference, 61, steps=9, rate=0.12, max_norm=0.35)


def on_our_model(fit):
    """`fit` on a model of our own, so that a slip in the student's costs points only once."""

    class Forecaster(nn.Module):
        def __init__(self):
            super().__init__()
            self.memory, self.last = nn.LSTM(1, 16, batch_first=True), nn.Linear(16, 1)

        def forward(self, X):
            return self.last(self.memory(X)[0])

    return lambda X, Y, **options: fit(Forecaster(), X, Y, steps=60, **options)


@check("fit", weight=2)
def test_learns(student, reference, rng, device):
    """An LSTM forecasts another oscillator with an error of at most 0.09, within 60 steps."""
    # In half the runs every other reading changes sign, which makes a much faster oscillator that
    # is just as hard to forecast. Only the training data tell which this is.
    frequency = rng.uniform(0.4, 0.6)
    frequency = rng.choice([frequency, np.pi - frequency])
    recordings = reference.oscillations(1064, 21, float(frequency), int(rng.integers(2**32)))
    train = run_inside(on_our_model, student.fit_sequences)
    assert_forecasts(train, *reference.next_step_pairs(recordings), device)


# The number of sequences, the lag and the number of units
LARGE, SMALL = (64, 100, 128), (8, 6, 5)


@check("fit", gpu_only=True, hint="Move the model and the data to `device`, and any new states.")
def test_long_lag_on_gpu(student, reference, device):
    """Trains your model to copy over a long lag on the GPU, and gets what the CPU gets."""
    n, lag, m = LARGE if device == "cuda" else SMALL
    X, Y = reference.copying_task(n, 3, lag, 62)
    assert_same_on_device(
        run_inside(on_new_model, student.fit_sequences, student.SequenceModel, m, 3),
        X.double(),  # so that the devices have no excuse to differ
        Y.double(),
        rate=1e-3,
        max_norm=1.0,
        device=device,
        inputs=X[:8].double(),
    )
