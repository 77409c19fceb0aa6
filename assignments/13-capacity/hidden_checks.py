"""Only the judge sees these. They carry the points."""

import itertools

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
)

from .public_checks import (
    arrays,
    assert_approximates,
    assert_bumps,
    assert_draws_from_rng,
    assert_history,
    assert_interpolates,
    assert_logits,
    assert_pieces,
    assert_sawtooth,
    assert_split,
    assert_start,
    assert_steps,
    on_pairs,
    problem,
    with_new_model,
)

# Networks with weights written down


@check("bumps", hint="Try one bump, uneven edges, equal heights, and gentle and sharp steps.")
@pytest.mark.parametrize(
    ("edges", "heights", "steepness"),
    [
        ([-0.7, 0.4], [-1.3], 2.5),
        ([2.0, 2.1, 3.7, 4.0, 6.5, 7.0], [0.5, 0.5, -4.0, 0.0, 2.2], 0.6),
        ([-3.0, -1.2, 0.0], [7.0, 1.5], 1000.0),
    ],
)
def test_bumps(student, edges, heights, steepness):
    """Computes the sum of bumps everywhere, with few enough units."""
    assert_bumps(student, edges, heights, steepness)


TARGETS = {
    "wave": (lambda x: np.sin(5 * (x + 1)), -1.0, 0.4 * np.pi - 1, 5.0),
    "zigzag": (lambda x: np.arcsin(np.sin(np.pi * x)) / 50, 3.0, 8.0, np.pi / 50),
    "roof": (lambda x: 2 - 400 * np.abs(x - 0.015), 0.01, 0.02, 400.0),
    "high line": (lambda x: 1000 - 2 * x, -4.0, -1.0, 2.0),
    "long line": (lambda x: 500 + x / 100, 0.0, 300.0, 0.01),
    "low curve": (lambda x: np.cos(x) - 60, 0.5, 3.0, 1.0),
}


@check("approximator", hint="Try steep and gentle functions, on short and long intervals.")
@pytest.mark.parametrize(
    ("target", "tolerance"), [("wave", 0.09), ("zigzag", 0.004), ("roof", 0.13)]
)
def test_approximates(student, target, tolerance):
    """Stays within the tolerance of functions that are zero at both ends."""
    assert_approximates(student, *TARGETS[target], tolerance)


@check("approximator", hint="Try values near 1000, and a tolerance so loose that one cell will do.")
@pytest.mark.parametrize(
    ("target", "tolerance"),
    [("high line", 0.11), ("high line", 6.5), ("long line", 0.45), ("low curve", 0.07)],
)
def test_approximates_ends(student, target, tolerance):
    """Stays within the tolerance of functions that are far from zero, up to both ends."""
    assert_approximates(student, *TARGETS[target], tolerance)


@check("interpolant", hint="Try a flat stretch, and three points in a line.")
@pytest.mark.parametrize("values", [[0.0, 2.0, 2.0, -1.0, -4.0, 0.5], np.sin(np.arange(30.0))])
def test_even_knots(student, values):
    """Joins points at evenly spaced knots, from the origin."""
    assert_interpolates(student, np.linspace(0, 3, len(values)), values)


@check("interpolant", hint="Try two knots, negative knots, and gaps of very different lengths.")
@pytest.mark.parametrize(
    ("knots", "values"),
    [
        ([-5.0, -4.5], [3.0, 7.0]),
        ([2.0, 2.01, 3.0, 9.0, 9.5], [-1.0, 0.3, 0.2, 6.0, -2.0]),
        ([-8.0, -1.0, 0.0, 2.5], [4.0, 4.0, 4.0, 4.0]),
    ],
)
def test_uneven_knots(student, knots, values):
    """Joins points at any knots, with any first value."""
    assert_interpolates(student, knots, values)


@check("sawtooth")
def test_tent(student):
    """One hidden layer computes the tent map."""
    assert_sawtooth(student, 1)


@check("sawtooth", weight=3, hint="Each hidden layer reads the two units of the one before.")
@pytest.mark.parametrize("depth", [4, 7, 12])
def test_sawtooth(student, depth):
    """Deep networks of two units a layer fold the interval many times."""
    assert_sawtooth(student, depth)


def random_layers(seed, sizes):
    draw = np.random.default_rng(seed).normal
    return [(draw(size=pair), draw(size=pair[1])) for pair in itertools.pairwise(sizes)]


@check("pieces", weight=2, hint="Try three hidden layers, and an interval with no kink.")
@pytest.mark.parametrize(
    ("sizes", "a", "b"),
    [
        ([1, 7, 1], -2.0, 3.0),
        ([1, 5, 6, 1], -3.0, 1.5),
        ([1, 6, 4, 5, 1], -4.0, 5.0),
        ([1, 3, 2, 1], 90.0, 91.0),
        ([1, 1], -1.0, 2.0),
    ],
)
def test_pieces(student, reference, sizes, a, b):
    """Finds the kinks of random networks of any depth."""
    layers = random_layers(20, sizes)
    assert_pieces(student, layers, a, b, reference.linear_pieces(layers, a, b))


@check("pieces", hint="Find each kink exactly, not on a grid.")
def test_short_pieces(student, reference):
    """Finds every piece of a sawtooth, and kinks that are close together or slight."""
    assert_pieces(student, reference.sawtooth(7), 0.0, 1.0, np.linspace(0, 1, 129))
    layers = [([[1, 1, 1]], [-0.3137, -0.3138, -0.77]), ([[1], [-1], [1e-3]], [0])]
    assert_pieces(student, layers, -1.0, 2.0, [-1, 0.3137, 0.3138, 0.77, 2])


@check(
    "pieces", weight=2, hint="Merge points that coincide, then keep those where the output bends."
)
@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ([([[1, 3, -7]], [-0.1, -0.3, 0.7]), ([[1], [2], [1]], [0.4])], [-1, 0.1, 2]),  # one kink
        ([([[3, -1, 1]], [-0.9, 0.3, -1]), ([[1], [-3], [0]], [2])], [-1, 2]),  # none shows
        ([([[1, -1, 2]], [1, 2, -1]), ([[3], [1], [-1]], [0])], [-1, 0.5, 2]),  # at a and b
        ([([[1]], [-1]), ([[2, -1]], [0, 0.5]), ([[1], [1]], [0])], [-1, 1, 1.5, 2]),  # stays at 0
        ([([[1, -1]], [0, 0]), ([[1], [4]], [-1]), ([[1]], [3])], [-1, -0.25, 1, 2]),  # one hidden
    ],
)
def test_awkward_pieces(student, layers, expected):
    """Handles kinks that coincide, cancel, are hidden by a later layer, or lie at a or b."""
    assert_pieces(student, layers, -1.0, 2.0, expected)


# Double descent


@check("minimum_norm", hint="Try a single row, a single feature, and more features than rows.")
@pytest.mark.parametrize(("n", "d", "p"), [(12, 5, 4), (6, 4, 25), (1, 3, 7), (9, 2, 1)])
def test_fit(student, reference, n, d, p):
    """Finds the shortest best fit for problems of any shape."""
    data = arrays(21, (n, d), (n,), (d, p))
    assert_close(assert_unchanged(student.fit_features, *data), reference.fit_features(*data))


@check("minimum_norm", hint="Leave out the singular values below the cutoff.")
def test_deficient_rank(student, reference):
    """Handles a repeated feature, a repeated row and a feature that is always zero."""
    X, y, W = arrays(22, (7, 4), (7,), (4, 9))
    X[1], W[:, 2], W[:, 3] = X[0], W[:, 4], 0
    for columns in (W[:, :5], W):
        assert_close(student.fit_features(X, y, columns), reference.fit_features(X, y, columns))


@check("minimum_norm", hint="Even a tiny penalty flattens the peak. Use the stated cutoff.")
@pytest.mark.parametrize("scale", [1.0, 1e-4])
def test_nearly_singular(student, reference, scale):
    """Fits exactly when the features are nearly singular."""
    X, y, W = (np.abs(array) for array in arrays(23, (3, 5), (3,), (5, 3)))
    X[2] = X[0] + 1e-6 * X[2]
    expected = reference.fit_features(X, y, scale * W)
    assert_close(student.fit_features(X, y, scale * W), expected, rtol=1e-4)


@check("error_curves", weight=3, hint="Try one width, and widths that are out of order.")
@pytest.mark.parametrize("widths", [[1, 5, 10, 11, 30], [14, 3, 7], [6]])
def test_error_curve(student, reference, widths):
    """Gives the training and test error at each width."""
    arguments = *problem(24, 10, 13, 6), *arrays(25, (6, 32)), widths
    found = assert_unchanged(student.error_curve, *arguments)
    assert_close(found, reference.error_curve(*arguments))


@check("error_curves", weight=2, hint="Take the median over trials, each with a new normal `W`.")
def test_median_curve(student, rng):
    """The medians lie in the middle of the errors, before, at and after the peak."""
    train, test = problem(26, 9, 20, 7)
    widths = [9, 24, 3]
    assert_draws_from_rng(lambda rng: student.median_curve(train, test, widths, 2, rng), rng)
    found = assert_unchanged(student.median_curve, train, test, widths, 301, rng)
    assert np.shape(found) == (3, 2), "There should be a row for each width, and two columns."
    # A median of 301 leaves the 33rd to 67th percentiles of 2,000 with probability below 1e-7.
    for medians, p in zip(found, widths, strict=True):
        W = np.random.default_rng(p).normal(size=(2000, 7, p))
        v = np.linalg.pinv((train[0] @ W).clip(0), 1e-12) @ train[1][:, None]
        for median, (X, y) in zip(medians, (train, test), strict=True):
            errors = np.mean(((X @ W).clip(0) @ v - y[:, None]) ** 2, axis=(1, 2))
            low, high = np.quantile(errors, [0.33, 0.67])
            assert low - 1e-6 <= median <= high + 1e-6, f"The median at width {p} is not typical."


# Grokking


@check("split", weight=2, hint="Try a single training pair, and a single test pair.")
@pytest.mark.parametrize(("p", "n_train"), [(11, 80), (6, 1), (5, 24), (2, 2)])
def test_split(student, rng, p, n_train):
    """Every pair is in exactly one part, with the right label."""
    assert_split(student, p, n_train, rng)


@check("split", hint="Shuffle all the pairs together, with `rng`.")
def test_split_is_random(student, rng):
    """The training pairs are scattered over the whole table, as `rng` decides."""
    assert_draws_from_rng(lambda rng: assert_split(student, 9, 40, rng), rng)
    chosen = assert_split(student, 60, 1080, rng)
    # Drawing without replacement only narrows the spread that this test allows for.
    upper = np.triu_indices(60, 1)
    for mine, other in [
        (chosen[::2], chosen[1::2]),
        (chosen[:, ::2], chosen[:, 1::2]),
        (chosen[upper], chosen.T[upper]),
    ]:
        assert_distribution(mine == other, size=mine.size, probabilities={True: 0.58, False: 0.42})


@check("square_net", weight=2, hint="The two symbols have different tables.")
@pytest.mark.parametrize(
    ("p", "width", "pairs"), [(4, 3, [[3, 0], [0, 3], [1, 1], [2, 1], [3, 0]]), (5, 7, [[4, 2]])]
)
def test_logits(student, reference, p, width, pairs):
    """Gives the right logits, and gradients, for given weights."""
    model = assert_logits(student, reference, p, width, pairs, 27)
    if len(pairs) > 1:
        assert_module_gradient(run_inside(on_pairs, model, pairs))


@check("square_net", hint="The standard deviations are 0.3, 0.3 and 0.1, whatever the sizes.")
def test_start(student, rng):  # `rng` has the audit try many seeds
    """The weights start with the right spread."""
    assert_start(student, 37, 150)


@check("grokking", weight=2, hint="Give AdamW the rate, the betas and the decay; use only `train`.")
@pytest.mark.parametrize(("steps", "every", "decay"), [(7, 3, 0.8), (4, 4, 0.0), (1, 1, 1.5)])
def test_steps(student, reference, steps, every, decay):
    """Several steps end at the right weights."""
    assert_steps(
        student, reference, 28, 14, steps=steps, every=every, rate=0.15, weight_decay=decay
    )


@check("grokking", hint="Take every step, even when the training set is already fitted.")
def test_keeps_going(student, reference):
    """Keeps training after the training set is fitted."""
    assert_steps(student, reference, 29, 3, steps=12, every=2, rate=0.25, weight_decay=0.3)


@check(
    "grokking", weight=2, hint="Count steps from 1, and measure after the optimiser has stepped."
)
@pytest.mark.parametrize(("steps", "every"), [(5, 1), (8, 3), (2, 2)])
def test_history(student, reference, steps, every):
    """Records both accuracies after the right steps."""
    assert_history(student, reference, 30, 37, steps=steps, every=every, rate=0.3, weight_decay=0.2)


def own_square_net(_):
    """A right model, so that a slip in the student's costs nothing here."""

    class Squares(nn.Module):
        def __init__(self, p, width):
            super().__init__()
            self.rows = nn.Parameter(torch.randn(2 * p, width) * 0.3)
            self.out = nn.Parameter(torch.randn(width, p) * 0.1)

        def forward(self, pairs):
            rows = pairs + pairs.new_tensor([0, len(self.rows) // 2])
            return nn.functional.embedding(rows, self.rows).sum(1).square() @ self.out

    return Squares


@check("grokking", weight=2)
def test_groks(student, rng, device):
    """Reaches 70% on unseen entries of another table, within 150 steps."""
    pairs = rng.permutation(np.argwhere(np.ones((23, 23))))
    # Every symbol is renamed, so that only the training data reveal the table.
    first, second, result = (rng.permutation(23) for _ in range(3))
    labels = result[(first[pairs[:, 0]] + second[pairs[:, 1]]) % 23]
    assert_learns(
        run_inside(with_new_model, student.grok, run_inside(own_square_net, student.grok)),
        *[(pairs[part], labels[part]) for part in (slice(400), slice(400, 420))],
        held_out=(pairs[420:], labels[420:]),
        at_least=0.7,
        steps=150,
        device=device,
    )


SMALL, LARGE = (5, 8, 4), (97, 128, 300)  # modulus, width and steps


def train_transformer(grok, p, width, steps, table, device):
    """Builds its own model, since the handout defines one only after the question."""
    block = nn.TransformerEncoderLayer(width, 4, 4 * width, 0.0, batch_first=True)
    model = nn.Sequential(nn.Embedding(p, width), block, nn.Flatten(), nn.Linear(2 * width, p))
    history = grok(model, *table, steps=steps, every=2, rate=1e-3, weight_decay=1.0, device=device)
    facts = {(w.device.type, str(w.dtype), bool(w.isfinite().all())) for w in model.parameters()}
    return history, sorted(facts)


@check("grokking", gpu_only=True, hint="Move the model and all four arrays to `device`.")
def test_transformer_on_gpu(student, reference, device):
    """Trains a transformer on the GPU."""
    p, width, steps = LARGE if device == "cuda" else SMALL
    table = reference.addition_split(p, p * p // 2, np.random.default_rng(31))
    history, facts = run_inside(train_transformer, student.grok, p, width, steps, table, device)
    assert_close(facts, [(device, "torch.float32", True)], name="the device, dtype and finiteness")
    assert np.shape(history) == (steps // 2, 2), "The history has the wrong shape."
    assert np.isfinite(history).all(), "The history should be finite."
