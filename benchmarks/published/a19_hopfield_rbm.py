"""The bias of contrastive divergence, learning bars and stripes, and Hopfield recall."""

import functools
from collections.abc import Callable, Iterator

import numpy as np

from solutions import hopfield, rbm
from solutions.rbm import RBM

from . import Figure


def published_instance() -> tuple[RBM, np.ndarray]:
    """8 visible and 4 hidden units, and 200 rows from four patterns, from the source's seeds."""
    patterns = (np.random.default_rng(2).random((4, 8)) < 0.5).astype(float)
    data = patterns[np.random.default_rng(3).integers(4, size=200)]
    return rbm.new_rbm(8, 4, 1.0, np.random.default_rng(1)), data


def cd_bias(k: int) -> tuple[float, float]:
    """The cosine and the relative error between CD-k's exact mean and the true gradient."""
    machine, data = published_instance()
    mean, true = (
        np.concatenate(gradient, axis=None)
        for gradient in (
            rbm.expected_cd_gradient(machine, data, k),
            rbm.likelihood_gradient(machine, data),
        )
    )
    length = np.linalg.norm
    return mean @ true / (length(mean) * length(true)), float(length(mean - true) / length(true))


def bars_likelihood(exact: bool, seed: int) -> float:
    """The log-likelihood of 400 images after 3000 steps on batches of 32, at rate 0.05."""
    images = rbm.bars_and_stripes(3)
    data = images[np.random.default_rng(0).integers(len(images), size=400)]
    rng = np.random.default_rng(seed)
    gradient: Callable[[RBM, np.ndarray], RBM] = (
        rbm.likelihood_gradient if exact else functools.partial(rbm.cd_gradient, k=1, rng=rng)
    )
    trained = rbm.train_rbm(rbm.new_rbm(9, 8, 0.1, rng), data, gradient, 0.05, 3000, 32, rng)
    return rbm.log_likelihood(trained, data)


def recall_rate(flipped: int, trials: int) -> float:
    """How often one of 10 random patterns of 128 spins is recalled to 95%, from a damaged cue."""
    rng, successes = np.random.default_rng(0), 0
    for _ in range(trials):
        patterns = rng.choice([-1.0, 1.0], (10, 128))
        cue = patterns[0] * np.where(rng.permutation(128) < flipped, -1, 1)
        end = hopfield.recall(hopfield.hebbian_weights(patterns), cue)[-1]
        successes += np.mean(end == patterns[0]) >= 0.95
    return successes / trials


def figures() -> Iterator[Figure]:
    cosine, error = cd_bias(1)
    yield Figure("CD-1: cosine with the true gradient (Hjorth-Jensen)", "0.986", f"{cosine:.3f}")
    yield Figure(
        "CD-1: relative error (Hjorth-Jensen)", "0.328", f"{error:.3f}, without sampling noise"
    )
    for name, exact, published in [("CD-1", False, "-4.39"), ("exact gradient", True, "-4.25")]:
        runs = [bars_likelihood(exact, seed) for seed in range(3)]
        yield Figure(
            f"Bars and stripes: log-likelihood by {name} (Hjorth-Jensen)",
            published,
            f"{np.mean(runs):.2f} ({min(runs):.2f} to {max(runs):.2f} in 3 runs)",
        )
    yield Figure(
        "Hopfield recall survives small corruption only (Why Machines Learn)",
        "qualitative",
        f"{recall_rate(13, 500):.0%} recalled with 10% of spins flipped, "
        f"{recall_rate(51, 500):.0%} with 40%",
    )
