"""Bayes' rule, point estimates, negative log-likelihoods and Metropolis sampling."""

import math
from collections.abc import Callable

import numpy as np


def bayes_update(prior: np.ndarray, likelihood: np.ndarray) -> np.ndarray:
    """The posterior over k hypotheses. Both arguments and the result have shape (k,).

    Raises ValueError if the observation is impossible under every hypothesis that the prior allows.
    """
    joint = prior * likelihood
    evidence = joint.sum()
    if evidence == 0:
        raise ValueError("the observation has probability zero")
    return joint / evidence


def monty_hall(games: int, switch: bool, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Play independent games, and return the doors `(prize, first, opened, final)`.

    Each is an integer array of shape (games,), holding 0, 1 or 2.
    """
    prize, first = rng.integers(3, size=(2, games))
    either_other = (first + rng.integers(1, 3, size=games)) % 3
    # The doors' numbers add up to 3, so any two different doors determine the third.
    opened = np.where(first == prize, either_other, 3 - first - prize)
    final = 3 - first - opened if switch else first
    return prize, first, opened, final


def bernoulli_mle(flips: np.ndarray) -> float:
    """The maximum-likelihood probability of a 1, from one or more zeros and ones."""
    return float(flips.mean())


def gaussian_mle(x: np.ndarray) -> tuple[float, float]:
    """The maximum-likelihood `(mean, variance)`, from one or more measurements."""
    mean = x.mean()
    return float(mean), float(np.mean((x - mean) ** 2))


def beta_map(flips: np.ndarray, a: float, b: float) -> float:
    """The MAP probability of a 1 under a Beta(a, b) prior. `flips` may be empty."""
    return float((flips.sum() + a - 1) / (flips.size + a + b - 2))


def gaussian_map(
    x: np.ndarray, noise_variance: float, prior_mean: float, prior_variance: float
) -> float:
    """The MAP mean of Gaussian measurements, under a Gaussian prior. `x` may be empty."""
    precision = x.size / noise_variance + 1 / prior_variance
    return float((x.sum() / noise_variance + prior_mean / prior_variance) / precision)


def gaussian_nll(
    y: np.ndarray, means: np.ndarray, variance: float
) -> tuple[float, np.ndarray, float]:
    """The summed loss, and its gradients for `means` (shape (n,)) and `variance` (a number)."""
    residuals = means - y
    squares = residuals @ residuals / variance
    loss = (squares + y.size * np.log(2 * np.pi * variance)) / 2
    return float(loss), residuals / variance, float((y.size - squares) / (2 * variance))


def bernoulli_nll(y: np.ndarray, p: np.ndarray) -> tuple[float, np.ndarray]:
    """The summed loss, and its gradient for `p` with shape (n,)."""
    # Selecting before taking logarithms avoids 0 * log(0).
    observed = np.where(y == 1, p, 1 - p)
    return float(-np.log(observed).sum()), (1 - 2 * y) / observed


def categorical_nll(labels: np.ndarray, probabilities: np.ndarray) -> tuple[float, np.ndarray]:
    """The summed loss, and its gradient for `probabilities` with shape (n, k)."""
    rows = np.arange(labels.size)
    observed = probabilities[rows, labels]
    gradient = np.zeros_like(probabilities)
    gradient[rows, labels] = -1 / observed
    return float(-np.log(observed).sum()), gradient


def poisson_nll(counts: np.ndarray, rates: np.ndarray) -> tuple[float, np.ndarray]:
    """The summed loss, and its gradient for `rates` with shape (n,)."""
    log_factorials = np.array([math.lgamma(count + 1) for count in counts])
    loss = np.sum(rates - counts * np.log(rates) + log_factorials)
    return float(loss), 1 - counts / rates


def metropolis(
    log_density: Callable[[np.ndarray], np.ndarray],
    start: np.ndarray,
    step_size: float,
    steps: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Run an independent chain from each entry of `start`, which has shape (chains,).

    Returns their states, with shape (steps + 1, chains). Row 0 is `start`.
    """
    states = np.empty((steps + 1, start.size))
    states[0] = start
    current = log_density(start)
    for t in range(steps):
        proposals = rng.normal(states[t], step_size)
        proposed = log_density(proposals)
        # Compare logarithms, since the densities themselves can underflow.
        accepted = np.log(rng.random(start.size)) < proposed - current
        states[t + 1] = np.where(accepted, proposals, states[t])
        current = np.where(accepted, proposed, current)
    return states
