"""Only the judge sees these. They carry the points."""

import numpy as np
import pytest
import torch

from grader.checks import assert_close, assert_gradient, assert_learns, check, run_inside

from .public_checks import (
    RECIPE,
    STABLE,
    ZEROS,
    arrays,
    assert_agrees,
    assert_alternates,
    assert_fits,
    assert_loss,
    assert_moves,
    assert_plays,
    floats,
    generate,
    gradients,
    on_new_players,
)

# Losses

EXTREMES = [-1000, -750, -45, -0.3, 38, 720, 1000]


@check("discriminator_loss", weight=2, hint="Try batches of different sizes, and of one logit.")
@pytest.mark.parametrize(("n", "m"), [(5, 3), (1, 4), (6, 1)])
def test_discriminator_loss(student, reference, n, m):
    """Has the right value, and gradients that agree with finite differences."""
    real, fake = (3 * logits for logits in arrays(20, (n,), (m,)))
    assert_loss(student, reference, "discriminator_loss", real, fake)
    assert_gradient(
        lambda *logits: float(reference.discriminator_loss(*map(torch.tensor, logits))),
        lambda upstream, *logits: [
            upstream * part for part in run_inside(gradients, student.discriminator_loss, *logits)
        ],
        real,
        fake,
    )


@check("discriminator_loss", hint=STABLE)
@pytest.mark.parametrize(("real", "fake"), [(EXTREMES, [0.7, -1.2]), ([0.4], EXTREMES)])
def test_confident_discriminator(student, reference, real, fake):
    """Has the right value and gradients for very large logits."""
    assert_loss(student, reference, "discriminator_loss", real, fake)


@check("generator_losses", weight=2)
@pytest.mark.parametrize("fake", [[-2.3, 0.4, 1.9, -0.1, 3.5], [-1.4]])
def test_saturating(student, reference, fake):
    """The saturating loss has the right value and gradient."""
    assert_loss(student, reference, "saturating_loss", fake)


@check("generator_losses", weight=2)
@pytest.mark.parametrize("fake", [[1.3, -0.6, -4.2, 2.8], [0.9]])
def test_non_saturating(student, reference, fake):
    """The non-saturating loss has the right value and gradient."""
    assert_loss(student, reference, "non_saturating_loss", fake)


@check("generator_losses", weight=2, hint=STABLE)
@pytest.mark.parametrize("name", ["saturating_loss", "non_saturating_loss"])
def test_extreme_fakes(student, reference, name):
    """Both losses have the right value and gradient for very large logits."""
    assert_loss(student, reference, name, EXTREMES)


# The game on a finite set of outcomes

POSITIVE = [
    ([0.1, 0.25, 0.05, 0.4, 0.2], [0.3, 0.25, 0.35, 0.02, 0.08]),
    ([0.2, 0.7, 0.1], [0.2, 0.7, 0.1]),
    ([1], [1]),
]
WITH_ZEROS = [
    ([0.3, 0, 0, 0.45, 0.25], [0, 0.6, 0, 0.1, 0.3]),
    ([0.4, 0.6, 0, 0], [0, 0, 0.1, 0.9]),
    ([0.7, 0.3, 1e-40, 0], [0.2, 0.8, 4e-40, 1e-35]),
]


@check("optimal_discriminator")
@pytest.mark.parametrize("case", POSITIVE)
def test_optimal(student, reference, case):
    """Gives the best verdict on each outcome."""
    assert_agrees(student, reference, "optimal_discriminator", *floats(*case))


@check("optimal_discriminator", hint=ZEROS)
@pytest.mark.parametrize("case", WITH_ZEROS)
def test_optimal_with_zeros(student, reference, case):
    """Handles outcomes that are impossible, or nearly so."""
    assert_agrees(student, reference, "optimal_discriminator", *floats(*case))


@check("game_value")
@pytest.mark.parametrize("case", POSITIVE)
def test_value(student, reference, case):
    """The value is right for any discriminator."""
    p, q = floats(*case)
    assert_agrees(student, reference, "game_value", p, q, np.linspace(0.85, 0.1, len(p)))


@check("game_value", hint=ZEROS)
@pytest.mark.parametrize(
    "case",
    [
        (*WITH_ZEROS[0], [1, 0, 1, 0.3, 0.8]),
        (*WITH_ZEROS[0], [0.7, 0.2, 0, 1e-25, 0.4]),
        (*WITH_ZEROS[1], [1, 1, 0, 0]),
    ],
)
def test_value_with_zeros(student, reference, case):
    """The value is right when outcomes are impossible or the discriminator is certain."""
    assert_agrees(student, reference, "game_value", *floats(*case), atol=1e-9)


@check("game_value")
@pytest.mark.parametrize("case", POSITIVE)
def test_divergence(student, reference, case):
    """The divergence is right for distributions without zeros."""
    assert_agrees(student, reference, "js_divergence", *floats(*case), atol=1e-9)


@check("game_value", hint=ZEROS)
@pytest.mark.parametrize("case", WITH_ZEROS)
def test_divergence_with_zeros(student, reference, case):
    """The divergence is right when outcomes are impossible."""
    assert_agrees(student, reference, "js_divergence", *floats(*case))


# One move each


@check("steps", weight=2, hint="Try different numbers of real points and fakes.")
@pytest.mark.parametrize(("n", "m"), [(8, 6), (1, 9)])
def test_discriminator_step(student, reference, n, m):
    """The discriminator's step moves the discriminator, and nothing else."""
    assert_moves(student, reference, ["discriminator"], 21, False, n, m)


@check("steps", weight=2)
@pytest.mark.parametrize("m", [9, 1])
def test_generator_step(student, reference, m):
    """The generator's step moves the generator, and nothing else."""
    assert_moves(student, reference, ["generator"], 23, False, m=m)


@check("steps", weight=2, hint="Clear the moving player's gradients before you call `backward`.")
@pytest.mark.parametrize("player", ["discriminator", "generator"])
def test_leftover_gradients(student, reference, player):
    """Gradients left over from earlier do not affect a step."""
    assert_moves(student, reference, [player], 25, stale=True)


@check("steps", hint="If you freeze a network for one step, unfreeze it afterwards.")
def test_several_rounds(student, reference):
    """The players can take turns, in any order."""
    order = ["generator", "discriminator", "discriminator"] * 2
    assert_moves(student, reference, order, 27, stale=False)


# Judging samples


@check("energy_distance", weight=2)
@pytest.mark.parametrize(("n", "m", "d"), [(9, 5, 3), (4, 11, 1), (30, 20, 6)])
def test_energy(student, reference, n, m, d):
    """Is right for samples of different sizes and dimensions."""
    X, Y = arrays(40, (n, d), (m, d))
    assert_agrees(student, reference, "energy_distance", X, 2 * Y + 0.5, atol=1e-6)


@check("energy_distance", hint="Try one point, repeated points, and two copies of a sample.")
def test_energy_edges(student, reference):
    """Handles single points, repeated points and identical samples."""
    X, Y = arrays(41, (25, 5), (1, 5))
    for pair in [(X, Y), (Y, X), (X[[0, 0, 1]], X[:4]), (X, X[::-1].copy())]:
        assert_agrees(student, reference, "energy_distance", *pair, atol=1e-6)


@check("mode_coverage", weight=2)
@pytest.mark.parametrize(
    ("d", "radius", "share"), [(2, 0.6, 0.05), (3, 0.8, 0.11), (1, 0.3, 0.09), (3, 2.5, 0.16)]
)
def test_coverage(student, reference, d, radius, share):
    """Counts the modes and the good samples in uneven mixtures."""
    fixed = np.random.default_rng(42)
    centres = fixed.normal(0, 1.5, (6, d))
    samples = fixed.normal(np.repeat(centres, [25, 2, 14, 0, 9, 17], axis=0), 0.45)
    assert_agrees(student, reference, "mode_coverage", samples, centres, radius, share)


@check("mode_coverage", hint="Try no good samples, one mode, and a mode with exactly `share`.")
@pytest.mark.parametrize(
    ("samples", "centres", "share", "expected"),
    [
        ([[5, 5], [-4, 3], [2, 2]], [[0, 0], [1, -3], [9, 9], [7, 0]], 0.1, (0, 0.0)),
        ([[1.2], [0.9], [3], [1.1]], [[1]], 0.5, (1, 0.75)),
        ([[0.1], [5.1], [4.8], [2]], [[0], [5], [9]], 0.25, (2, 0.75)),
        ([[0.1], [5.1], [4.8], [2], [7]], [[0], [5], [9]], 0.3, (1, 0.6)),
        ([[0.1], [0.2], [0.15]], [[0], [0.5]], 0.5, (1, 1.0)),  # the two discs overlap
        ([[3, 3.1]], [[0, 0], [3, 3], [6, 6]], 1.0, (1, 1.0)),
    ],
)
def test_coverage_edges(student, samples, centres, share, expected):
    """Handles empty modes, overlapping modes and a mode that is only just covered."""
    assert_close(student.mode_coverage(*floats(samples, centres), 0.45, share), expected)


# The bilinear game

GAMES = [(3, 5, 0.2), (4, 1, 0.05), (1, 2, 0.7), (3, 3, 0.4)]  # a square A hides a missing .T
SHAPES = "Try a matrix that is not square, and a square one that is not symmetric."


@check("bilinear", hint=SHAPES)
@pytest.mark.parametrize(("m", "n", "rate"), GAMES)
def test_simultaneous(student, reference, m, n, rate):
    """In a simultaneous step, both players see the old point."""
    assert_agrees(student, reference, "simultaneous_step", *arrays(43, (m,), (n,), (m, n)), rate)


@check("bilinear", hint=SHAPES)
@pytest.mark.parametrize(("m", "n", "rate"), GAMES)
def test_alternating(student, reference, m, n, rate):
    """In an alternating step, the second player sees the first one's move."""
    assert_alternates(student, reference, *arrays(44, (m,), (n,), (m, n)), rate)


# Training


@check("train_gan")
def test_rounds(student):
    """Both players learn, from fresh noise and from all of the data."""
    assert_plays(student, 5, 3, 7)


@check("train_gan", weight=2, hint=RECIPE)
def test_fits(student, reference, rng, device):
    """Finds all three modes of another mixture, in one of four tries."""
    angle = rng.uniform(0.5, 1.6)  # far from the public mixture, so its weights are of no use here
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    assert_fits(student, reference.ring_centres(3) @ turn, rng, device)


LARGE = 256, {"steps": 1000, "batch_size": 1024}
SMALL = 16, {"steps": 5, "batch_size": 32}


def share_not_finite(samples, noise):
    assert samples.shape == noise.shape, "The generator's samples have the wrong shape."
    return np.mean(~np.isfinite(samples))


@check("train_gan", gpu_only=True, hint="Move both networks and the data, and draw on `device`.")
def test_grid_on_gpu(student, reference, rng, device):
    """Trains wide networks on 25 modes on the GPU, and ends with finite samples."""
    width, size = LARGE if device == "cuda" else SMALL
    data = reference.mixture(reference.grid_centres(5), 0.05, 320, rng)
    noise = rng.normal(size=(500, 2))
    weights = assert_learns(
        run_inside(on_new_players, student.train_gan, width),
        *(torch.tensor(data, dtype=torch.float32), {"noise_size": 2, "rate": 0.002, **size}),
        device=device,
        held_out=(noise, noise),
        predict=generate,
        metric=share_not_finite,
        at_most=0,
    )
    assert all(part.dtype == np.float32 for part in weights), "The weights should stay float32."
