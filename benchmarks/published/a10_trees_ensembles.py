"""10: the variance of an ensemble, and boosting against a linear baseline."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LinearRegression

from solutions import ensembles, trees

from . import Figure


class Forests(NamedTuple):
    variance: float
    correlation: float
    error: float
    ratios: np.ndarray  # the variance of 1, 2, 5 and 10 trees, over the formula's


def forests_by_features() -> Iterator[Forests]:
    """Forests on 20 training sets, with 6, 3 and 1 of the six features offered to each split."""
    rng = np.random.default_rng(5)
    training_sets = [ensembles.make_table(80, rng) for _ in range(20)]
    probes, targets = (part[:200] for part in ensembles.make_table(2000, np.random.default_rng(3)))
    for offered in (6, 3, 1):
        forests = [
            ensembles.random_forest(*data, "variance", 10, 6, offered, rng)[0]
            for data in training_sets
        ]
        outputs = np.array([[trees.predict_tree(t, probes) for t in forest] for forest in forests])
        variance, correlation = ensembles.variance_and_correlation(outputs)
        ratios = [
            outputs[:, :size].mean(axis=1).var(axis=0, ddof=1).mean()
            / ensembles.ensemble_variance(variance, correlation, size)
            for size in (1, 2, 5, 10)
        ]
        error = np.mean((outputs.mean(axis=1) - targets) ** 2)
        yield Forests(variance, correlation, error, np.array(ratios))


def errors_on_interactions() -> list[float]:
    """The test error of least squares, of boosted stumps and of boosted trees of depth 3."""
    X, y = ensembles.make_table(300, np.random.default_rng(2))
    new, targets = ensembles.make_table(2000, np.random.default_rng(3))
    models = [ensembles.fit_boosted(X, y, "squared", 150, 0.1, depth) for depth in (1, 3)]
    boosted = [ensembles.predict_boosted(model, new) for model in models]
    line = LinearRegression().fit(X, y).predict(new)
    return [np.mean((predicted - targets) ** 2) for predicted in (line, *boosted)]


def figures() -> Iterator[Figure]:
    six, three, one = runs = list(forests_by_features())
    yield Figure(
        "Variance of the mean of B trees, for B from 1 to 10 (Hjorth-Jensen)",
        "ρσ² + (1 - ρ)σ²/B",
        f"within {max(np.abs(run.ratios - 1).max() for run in runs):.0%}",
    )
    yield Figure(
        "Feature sampling lowers ρ (Hjorth-Jensen)",
        "qualitative",
        f"{six.correlation:.2f}, {three.correlation:.2f} and {one.correlation:.2f} "
        "with 6, 3 and 1 features",
    )
    linear, _, boosted = errors_on_interactions()
    yield Figure(
        "Boosted trees beat a linear model on a table (Hjorth-Jensen, The Computer Science Book)",
        "qualitative",
        f"test error {boosted:.2f} against {linear:.2f}",
    )
