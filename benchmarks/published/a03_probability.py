"""03: Monty Hall, MAP against MLE, and the loss that each noise model implies."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import optimize, stats

from solutions import probability as p

from . import Figure


def argmin(function: Callable[[float], float], low: float, high: float) -> float:
    return optimize.minimize_scalar(function, bounds=(low, high), options={"xatol": 1e-10}).x


def win_rate(switch: bool, rng: np.random.Generator) -> float:
    prize, _, _, final = p.monty_hall(100_000, switch, rng)
    return float(np.mean(final == prize))


def mle_minus_map(rng: np.random.Generator) -> tuple[list[float], list[float]]:
    """For a coin and for a Gaussian mean, with poor priors, from 100 to 100,000 observations."""
    flips, x = 1.0 * (rng.random(100_000) < 0.7), rng.normal(3, 1, 100_000)
    sizes = [100, 1000, 10_000, 100_000]
    coin = [p.bernoulli_mle(flips[:n]) - p.beta_map(flips[:n], 20, 80) for n in sizes]
    mean = [p.gaussian_mle(x[:n])[0] - p.gaussian_map(x[:n], 1, -2, 0.1) for n in sizes]
    return coin, mean


def likelihood_gaps(rng: np.random.Generator) -> list[float]:
    """For four noise models, the most likely value minus the minimiser of the matching loss."""
    x = np.linspace(1, 2, 21)
    y = 2 * x + rng.standard_t(2, 21)
    flips, counts = 1.0 * (y > 3), 1.0 * rng.poisson(3, 21)
    return [
        argmin(lambda b: p.gaussian_nll(y, b * x, 0.3)[0], -9, 9) - float(x @ y / (x @ x)),
        argmin(lambda m: -stats.laplace.logpdf(y, m).sum(), -9, 9) - np.median(y),
        argmin(lambda at: p.bernoulli_nll(flips, np.full(21, at))[0], 0, 1) - flips.mean(),
        argmin(lambda at: p.poisson_nll(counts, np.full(21, at))[0], 0, 9) - counts.mean(),
    ]


def figures() -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    yield Figure(
        "Share of Monty Hall games won by switching (Why Machines Learn)",
        "2/3",
        f"{win_rate(True, rng):.3f} of 100,000",
    )
    coin, _ = mle_minus_map(rng)
    yield Figure(
        "MAP tends to MLE as data grow (Why Machines Learn)",
        "qualitative",
        f"gap {coin[0]:.2f} after 100 flips, {coin[-1]:.4f} after 100,000",
    )
    yield Figure(
        "Each noise model determines its loss (Hjorth-Jensen)",
        "qualitative",
        f"the optima agree within {np.abs(likelihood_gaps(rng)).max():.0e}, for four models",
    )
