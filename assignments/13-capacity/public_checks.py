"""These travel in the handout, so students can read them."""

import math

import numpy as np
import pytest
import torch
from torch import nn

from grader.checks import (
    assert_close,
    assert_distribution,
    assert_learns,
    assert_module_gradient,
    assert_unchanged,
    check,
    run_inside,
    with_weights,
)


def arrays(seed, *shapes):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=shape).round(2) for shape in shapes]


# Networks with weights written down


def logistic(z):
    return torch.tensor(z).sigmoid().numpy()


def rectify(z):
    return z.clip(min=0)


def outputs(layers, x, activation, depth, units):
    """The network's values at `x`, once its shapes and its size have been checked."""
    assert isinstance(layers, (list, tuple)), "Return a list of layers, each a pair (W, b)."
    assert len(layers) == depth + 1, f"Expected {depth + 1} layers, counting the output layer."
    signal = x[:, None]
    for number, layer in enumerate(layers, 1):
        assert len(layer) == 2, f"Layer {number} should be a pair (W, b)."
        W, b = (np.asarray(part, dtype=float) for part in layer)
        width = b.size if number <= depth else 1
        found, wanted = (W.shape, b.shape), ((signal.shape[1], width), (width,))
        assert found == wanted, f"Layer {number} has shapes {found}, which should be {wanted}."
        assert width <= units, f"Layer {number} has {width} units; the limit is {units}."
        signal = activation(signal @ W + b) if number <= depth else signal @ W + b
    return signal[:, 0]


def assert_values(found, expected, x, tolerance):
    worst = np.argmax(np.abs(found - expected))
    assert abs(found[worst] - expected[worst]) <= tolerance, (
        f"At x = {x[worst]:.6g} the network gives {found[worst]:.7g}, "
        f"but should be within {tolerance:g} of {expected[worst]:.7g}."
    )


def assert_bumps(student, edges, heights, steepness):
    edges, heights = np.array(edges), np.array(heights)
    layers = assert_unchanged(student.bump_network, edges, heights, steepness)
    x = np.append(np.linspace(edges[0] - 2, edges[-1] + 2, 201), edges + 0.5 / steepness)
    steps = logistic(steepness * (x[:, None] - edges))
    found = outputs(layers, x, logistic, 1, 2 * len(heights))
    assert_values(found, (steps[:, :-1] - steps[:, 1:]) @ heights, x, 1e-7)


@check("bumps", hint="Write s (x - e) as w x + b, and collect what multiplies each sigmoid.")
@pytest.mark.parametrize(
    ("edges", "heights", "steepness"),
    [([1.0, 3.0], [2.0], 10.0), ([-1.0, 0.0, 0.5, 2.0], [1.0, 3.0, -2.0], 4.0)],
)
def test_bumps(student, edges, heights, steepness):
    """Computes one bump, and a sum of three."""
    assert_bumps(student, edges, heights, steepness)


def assert_approximates(student, f, a, b, lipschitz, tolerance):
    def only_inside(x):
        x = np.asarray(x, dtype=float)
        return np.where((a - 1e-9 <= x) & (x <= b + 1e-9), f(x), np.nan)[()]

    layers = student.approximate(only_inside, a, b, lipschitz, tolerance)
    x, units = np.linspace(a, b, 1201), 2 * math.ceil(lipschitz * (b - a) / tolerance) + 2
    found = outputs(layers, x, logistic, 1, units)
    assert not np.isnan(found).any(), "The network gives NaN, as `f` does outside [a, b]."
    assert_values(found, f(x), x, tolerance)


@check("approximator", hint="Share the tolerance between the width of the cells and the steepness.")
def test_approximates_sine(student):
    """Stays within the tolerance of a sine that is zero at both ends."""
    assert_approximates(student, np.sin, 0.0, 2 * math.pi, 1.0, 0.25)


@check("approximator", hint="Does the network have the right height at a and at b themselves?")
def test_approximates_ends(student):
    """Stays within the tolerance of a steep line that is far from zero at both ends."""
    assert_approximates(student, lambda x: 100 + 30 * x, 2.0, 2.5, 30.0, 0.7)


def assert_interpolates(student, knots, values):
    knots, values = np.array(knots), np.array(values)
    layers = assert_unchanged(student.relu_interpolant, knots, values)
    x = np.linspace(knots[:-1], knots[1:], 7).ravel()
    found = outputs(layers, x, rectify, 1, len(knots) - 1)
    assert_values(found, np.interp(x, knots, values), x, 1e-6)


@check("interpolant", hint="On each stretch, the slope is the sum of all the units that are on.")
@pytest.mark.parametrize(
    ("knots", "values"),
    [
        ([0.0, 1.0, 2.0], [0.0, 1.0, 3.0]),
        ([1.0, 3.0], [5.0, 4.0]),
        ([-2.0, -1.5, 0.5, 1.0, 4.0], [1.0, 2.0, -1.0, -1.0, 5.0]),
    ],
)
def test_interpolant(student, knots, values):
    """Passes through the points, and is straight between them."""
    assert_interpolates(student, knots, values)


def assert_sawtooth(student, depth):
    x = np.append(np.linspace(0, 1, 65), np.random.default_rng(0).random(200))
    distance_to_even = np.abs((2**depth * x + 1) % 2 - 1)
    found = outputs(student.sawtooth(depth), x, rectify, depth, 2)
    assert_values(found, distance_to_even, x, 1e-6)


@check("sawtooth", hint="The tent is an interpolant, with knots at 0, 1/2 and 1.")
@pytest.mark.parametrize("depth", [1, 2, 3])
def test_sawtooth(student, depth):
    """Folds the interval once, twice and three times."""
    assert_sawtooth(student, depth)


def assert_pieces(student, layers, a, b, expected):
    layers = [(np.array(W, dtype=float), np.array(bias, dtype=float)) for W, bias in layers]
    found = assert_unchanged(student.linear_pieces, layers, a, b)
    assert_close(found, np.array(expected, dtype=float), rtol=0, atol=1e-7, like_types=False)


@check("pieces")
@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ([([[2]], [1])], [0, 4]),
        ([([[1, -2, 1]], [-3, 2, -5]), ([[1], [1], [1]], [0])], [0, 1, 3, 4]),
        ([([[1, -1]], [-2, 2]), ([[2], [1]], [-1]), ([[1]], [0])], [0, 1, 2.5, 4]),
    ],
)
def test_pieces(student, layers, expected):
    """Finds the kinks of networks with no hidden layer, one and two."""
    assert_pieces(student, layers, 0.0, 4.0, expected)


@check("pieces", hint="Merge points that coincide, then keep those at which the output bends.")
@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ([([[1, 2]], [-1, -2]), ([[1], [1]], [0])], [0, 1, 4]),
        ([([[1, -1]], [-1, 1]), ([[1], [-1]], [0])], [0, 4]),
        ([([[-1, 1, 1]], [0, -4, -2]), ([[1], [1], [-1]], [0])], [0, 2, 4]),
    ],
)
def test_awkward_pieces(student, layers, expected):
    """Handles kinks that coincide, that cancel, and that lie at a or b."""
    assert_pieces(student, layers, 0.0, 4.0, expected)


# Double descent


@check("minimum_norm")
@pytest.mark.parametrize(("n", "d", "p"), [(5, 3, 2), (3, 2, 6)])
def test_fit(student, reference, n, d, p):
    """Finds the best fit with few features, and the shortest exact fit with many."""
    problem = arrays(1, (n, d), (n,), (d, p))
    assert_close(assert_unchanged(student.fit_features, *problem), reference.fit_features(*problem))


@check("minimum_norm", hint="Divide by every singular value above the cutoff, and by no other.")
@pytest.mark.parametrize(("small", "expected"), [(1e-5, [2.0, 3e5]), (0.0, [2.0, 0.0])])
def test_small_singular_value(student, small, expected):
    """Uses a feature that is tiny, and ignores one that is zero."""
    v = student.fit_features(np.eye(2), np.array([2.0, 3.0]), np.diag([1.0, small]))
    assert_close(v, np.array(expected))


def problem(seed, n, n_test, d):
    X, noise = arrays(seed, (n + n_test, d), (n + n_test,))
    y = X[:, 0] + 0.5 * noise
    return (X[:n], y[:n]), (X[n:], y[n:])


@check("error_curves")
def test_error_curve(student, reference):
    """Gives the training and test error at each width."""
    arguments = *problem(2, 5, 4, 3), *arrays(3, (3, 9)), [2, 8, 4]
    found = assert_unchanged(student.error_curve, *arguments)
    assert_close(found, reference.error_curve(*arguments))


def assert_draws_from_rng(draw, rng):
    """`draw(generator)` depends on the generator, and on nothing else."""
    seed = int(rng.integers(2**32))
    first, again, other = (draw(np.random.default_rng(s)) for s in (seed, seed, seed + 1))
    assert np.array_equal(first, again), "The same `rng` gave two results. Draw only from `rng`."
    assert not np.array_equal(first, other), "Two different generators gave the same result."


@check("error_curves", hint="Draw each `W` from the generator that you are given.")
def test_median_uses_rng(student, rng):
    """The random weights come from `rng`."""
    assert_draws_from_rng(lambda rng: student.median_curve(*problem(4, 9, 7, 5), [3], 3, rng), rng)


@check("error_curves", hint="Take the median over trials, each with a new standard normal `W`.")
def test_median_near_peak(student, rng):
    """The error at the peak is typical of the trials, not swamped by the worst."""
    found = student.median_curve(*problem(5, 8, 30, 6), [8], 121, rng)
    assert np.shape(found) == (1, 2), f"The shape should be (1, 2), not {np.shape(found)}."
    assert found[0][0] < 1e-6, f"The training error should be nearly 0, not {found[0][0]:.3g}."
    assert 5 < found[0][1] < 1600, (
        f"The median test error should be between 5 and 1600, not {found[0][1]:.3g}."
    )


# Grokking


def assert_split(student, p, n_train, rng):
    """Checks one split, and returns whether each of the p² pairs is in its training set."""
    train, test = student.addition_split(p, n_train, rng)
    seen = []
    for name, (pairs, labels), n in [("training", train, n_train), ("test", test, p * p - n_train)]:
        for array, shape in [(pairs, (n, 2)), (labels, (n,))]:
            assert isinstance(array, np.ndarray), f"The {name} set should be two numpy arrays."
            assert array.shape == shape, f"A {name} array has shape {array.shape}, not {shape}."
            assert array.dtype.kind in "iu", f"The {name} set should hold integers."
        assert 0 <= pairs.min() <= pairs.max() < p, f"The symbols should run from 0 to {p - 1}."
        assert_close(labels, (pairs[:, 0] + pairs[:, 1]) % p, name=f"the {name} labels")
        seen.append(set(map(tuple, pairs.tolist())))
        assert len(seen[-1]) == n, f"The {name} set holds some pair twice."
    assert not seen[0] & seen[1], f"The test pair {min(seen[0] & seen[1])} is a training pair too."
    return np.array([[(a, b) in seen[0] for b in range(p)] for a in range(p)])


@check("split", hint="List all the pairs once, shuffle them, and cut the list in two.")
@pytest.mark.parametrize(("p", "n_train"), [(3, 6), (7, 30)])
def test_split(student, rng, p, n_train):
    """Every pair is in exactly one part, with the right label."""
    assert_split(student, p, n_train, rng)


@check("split", hint="Shuffle the pairs with the generator that you are given.")
def test_split_uses_rng(student, rng):
    """The choice of training pairs comes from `rng`."""
    assert_draws_from_rng(lambda rng: assert_split(student, 8, 30, rng), rng)


def assert_logits(student, reference, p, width, pairs, seed):
    weights, pairs = arrays(seed, (p, width), (p, width), (width, p)), torch.tensor(pairs)
    model = with_weights(student.SquareNet(p, width), weights)
    expected = with_weights(reference.SquareNet(p, width), weights)(pairs)
    assert_close(model(pairs), expected, name="the logits")
    return model


def on_pairs(model, pairs):
    """The model as a module without inputs, so that only its parameters are differentiated."""

    class OnPairs(nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self):
            return self.model(torch.tensor(pairs))

    return OnPairs()


def starting_weights(SquareNet, p, width):
    return [(w.detach().numpy(), w.requires_grad) for w in SquareNet(p, width).parameters()]


def assert_start(student, p, width):
    found = run_inside(starting_weights, student.SquareNet, p, width)
    assert len(found) == 3, f"The model should have 3 parameters, not {len(found)}."
    for (weights, is_trained), deviation in zip(found, [0.3, 0.3, 0.1], strict=True):
        assert is_trained, "Every parameter should require a gradient."
        assert_distribution(weights, size=p * width, mean=0.0, variance=deviation**2)
    assert not np.array_equal(found[0][0], found[1][0]), "A and B should start independent."


@check("square_net")
def test_logits(student, reference):
    """Gives the right logits for given weights."""
    assert_logits(student, reference, 3, 5, [[0, 1], [1, 0], [2, 2], [0, 2]], 6)


@check("square_net", hint="`.detach()`, `.data` and `torch.tensor(...)` all cut the graph.")
def test_gradients(student, reference):
    """Gradients reach all three parameters."""
    model = assert_logits(student, reference, 2, 1, [[0, 1]], 7)
    assert_module_gradient(run_inside(on_pairs, model, [[0, 1], [1, 1]]))


@check("square_net", hint="`torch.randn` has standard deviation 1. Scale it by 0.3, 0.3 and 0.1.")
def test_start(student, rng):  # `rng` has the audit try many seeds
    """The weights start with the right spread."""
    assert_start(student, 20, 60)


def after_steps(grok, weights, train, test, options):
    """The history, and the weights, after training a small model from these weights."""
    (p, width), classes = weights[0].shape, len(weights[2])
    model = nn.Sequential(nn.Embedding(p, width), nn.Flatten(), nn.Linear(2 * width, classes))
    for parameter, weight in zip(model.parameters(), weights, strict=True):
        parameter.data = torch.tensor(weight)
    history = grok(model, train, test, device="cpu", **options)
    return history, [parameter.detach().numpy() for parameter in model.parameters()]


def run_both(student, reference, seed, n_train, **options):
    rng = np.random.default_rng(seed)
    pairs, labels = rng.integers(7, size=(n_train + 11, 2)), rng.integers(3, size=n_train + 11)
    data = (pairs[:n_train], labels[:n_train]), (pairs[n_train:], labels[n_train:])
    arguments = arrays(seed, (7, 4), (3, 8), (3,)), *data, options
    return [run_inside(after_steps, owner.grok, *arguments) for owner in (student, reference)]


def assert_steps(student, reference, seed, n_train, **options):
    (_, found), (_, expected) = run_both(student, reference, seed, n_train, **options)
    assert_close(found, expected, atol=1e-5, name="the trained parameters")


def assert_history(student, reference, seed, n_train, **options):
    (found, _), (expected, _) = run_both(student, reference, seed, n_train, **options)
    assert_close(found, expected, atol=1e-6, like_types=False, name="the history")


@check("grokking", hint="Give AdamW the rate, the betas and the decay, and use only `train`.")
def test_steps(student, reference):
    """Five steps end at the right weights."""
    assert_steps(student, reference, 8, 9, steps=5, every=2, rate=0.1, weight_decay=0.5)


@check("grokking", hint="Take every step, even when the training set is already fitted.")
def test_keeps_going(student, reference):
    """Keeps training after the training set is fitted."""
    assert_steps(student, reference, 9, 2, steps=8, every=1, rate=0.3, weight_decay=0.2)


@check("grokking", hint="Count steps from 1, and measure after the optimiser has stepped.")
def test_history(student, reference):
    """Records both accuracies after the right steps."""
    assert_history(student, reference, 10, 25, steps=7, every=2, rate=0.2, weight_decay=0.1)


def with_new_model(grok, SquareNet):
    def trained_model(train, test, device):
        model = SquareNet(23, 96)
        grok(model, train, test, steps=150, every=25, rate=0.02, weight_decay=2.0, device=device)
        return model

    return trained_model


@check("grokking", hint="This check uses your `SquareNet`, so get that right first.")
def test_groks(student, device):
    """Reaches 70% on unseen sums modulo 23, within 150 steps."""
    pairs = np.random.default_rng(11).permutation(np.argwhere(np.ones((23, 23))))
    sums = (pairs[:, 0] + pairs[:, 1]) % 23
    assert_learns(
        run_inside(with_new_model, student.grok, student.SquareNet),
        *[(pairs[part], sums[part]) for part in (slice(400), slice(400, 420))],
        held_out=(pairs[420:], sums[420:]),
        at_least=0.7,
        steps=150,
        device=device,
    )
