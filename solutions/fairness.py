"""Gaps between two groups, thresholds that limit them, and integrated gradients.

Labels, decisions and groups are integer vectors of zeros and ones.
"""

from collections.abc import Callable

import numpy as np


def applicants(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Whether each of `n` borrowers repays, their true chance of doing so, and their group."""
    group = rng.integers(2, size=n)
    scores = np.round(20 * rng.beta(3 - group, 2 + group)) / 20
    return rng.binomial(1, scores), scores, group


def salaries(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Columns for experience, skill, district, school and group; and pay, in thousands.

    Both groups have the same experience and skill, but group 1 is paid 8 less. District and school
    have no effect on pay, and differ between the groups.
    """
    group = rng.integers(2, size=n)
    merit, proxies = rng.normal(size=(n, 2)), rng.normal(group[:, None], 0.5, (n, 2))
    pay = 50 + merit @ [5, 3] - 8 * group + rng.normal(0, 2, n)
    return np.column_stack([merit, proxies, group]), pay


def parity_gap(decisions: np.ndarray, group: np.ndarray) -> float:
    """How far apart the two groups' rates of acceptance are."""
    return float(abs(decisions[group == 0].mean() - decisions[group == 1].mean()))


def equalised_odds_gap(y: np.ndarray, decisions: np.ndarray, group: np.ndarray) -> float:
    """The larger of the gaps in the true-positive rate and in the false-positive rate."""
    # Each is a rate of acceptance, among the people who share one label.
    return max(parity_gap(decisions[y == label], group[y == label]) for label in (0, 1))


def calibration_gap(y: np.ndarray, scores: np.ndarray, group: np.ndarray, bins: int) -> float:
    """The largest difference between the groups' calibration errors, over the bins they share."""
    where = np.minimum(np.floor(scores * bins), bins - 1)
    errors, largest = y - scores, 0.0
    for shared in np.intersect1d(where[group == 0], where[group == 1]):
        first, second = (errors[(where == shared) & (group == g)].mean() for g in (0, 1))
        largest = max(largest, float(abs(first - second)))
    return largest


def fair_thresholds(
    y: np.ndarray,
    scores: np.ndarray,
    group: np.ndarray,
    fp_cost: float,
    fn_cost: float,
    max_gap: float,
) -> tuple[float, float]:
    """The cheapest thresholds for groups 0 and 1 whose equalised-odds gap is at most `max_gap`."""
    candidates = np.append(np.unique(scores), np.inf)  # infinity accepts nobody

    def outcomes(members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each candidate, one group's cost, and its false- and true-positive rates."""
        accepted = scores[members] >= candidates[:, None]
        negatives, positives = (accepted[:, y[members] == label] for label in (0, 1))
        cost = fp_cost * negatives.sum(axis=1) + fn_cost * (~positives).sum(axis=1)
        return cost, np.column_stack([negatives.mean(axis=1), positives.mean(axis=1)])

    # In these tables, rows are group 0's candidates and columns are group 1's.
    (cost_0, rates_0), (cost_1, rates_1) = outcomes(group == 0), outcomes(group == 1)
    gaps = np.abs(rates_0[:, None] - rates_1).max(axis=2)
    costs = np.where(gaps <= max_gap, cost_0[:, None] + cost_1, np.inf)
    row, column = np.unravel_index(costs.argmin(), costs.shape)
    return float(candidates[row]), float(candidates[column])


def integrated_gradients(
    gradient: Callable, x: np.ndarray, baseline: np.ndarray, steps: int
) -> np.ndarray:
    """Each feature's share of f(x) - f(baseline), with shape `(d,)`, from about `steps` points."""
    midpoints = (np.arange(steps) + 0.5) / steps
    path = baseline + midpoints[:, None] * (x - baseline)
    return (x - baseline) * gradient(path).mean(axis=0)
