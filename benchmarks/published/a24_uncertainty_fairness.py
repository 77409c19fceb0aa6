"""24-uncertainty-fairness: conformal coverage under shift, and bias that survives in proxies."""

from collections.abc import Iterator

import numpy as np

from solutions import fairness, uncertainty

from . import Figure


def coverages(shift: float, trials: int) -> np.ndarray:
    """The coverage of 90% intervals in each trial, with 101 training and 99 calibration rows."""
    return uncertainty.coverage_trials(
        uncertainty.draw_curve,
        uncertainty.quintic,
        shift,
        np.random.default_rng(0),
        n=200,
        n_calibration=99,
        n_test=500,
        alpha=0.1,
        trials=trials,
    )


def salary_gap(columns: int) -> float:
    """The gap between the groups in the pay suggested by a model of the first `columns` columns."""
    rng = np.random.default_rng(0)
    (records, pay), (people, _) = fairness.salaries(20_000, rng), fairness.salaries(100_000, rng)
    X = records[:, :columns]
    weights, _ = uncertainty.posterior(X - X.mean(axis=0), pay - pay.mean(), 100.0, 4.0)
    suggested, group = people[:, :columns] @ weights, people[:, -1]
    return float(suggested[group == 0].mean() - suggested[group == 1].mean())


def figures() -> Iterator[Figure]:
    still, moved = (coverages(shift, 2000).mean() for shift in (0.0, 1.0))
    sources = "(Hjorth-Jensen; Why Machines Learn)"
    yield Figure(
        f"Conformal coverage holds for exchangeable rows {sources}",
        "qualitative",
        f"{still:.3f} for a target of 0.9, over 2000 trials",
    )
    yield Figure(
        f"Coverage can fail under shift {sources}",
        "qualitative",
        f"{moved:.3f} when the inputs move by a quarter of their range",
    )
    full, blind, merit = (salary_gap(columns) for columns in (5, 4, 2))
    yield Figure(
        "A salary gap survives in proxies (extends Pirim)",
        "qualitative",
        f"{full:.1f} with the group, {blind:.1f} without it, {abs(merit):.1f} without proxies too",
    )
