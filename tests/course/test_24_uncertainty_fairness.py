"""24-uncertainty-fairness against scikit-learn, scipy, the Beta law and exhaustive search."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, WhiteKernel
from sklearn.metrics import confusion_matrix

from benchmarks.published import a24_uncertainty_fairness as published
from solutions import fairness, uncertainty


def test_ensemble_against_quadrature():
    means, variances = np.array([[0.0], [1], [4]]), np.array([[1.0], [0.25], [2]])
    x = np.linspace(-15, 20, 2001)
    density = stats.norm.pdf(x, means, np.sqrt(variances)).mean(axis=0)
    first, second = (integrate.trapezoid(x**power * density, x) for power in (1, 2))
    assert_allclose(uncertainty.combine(means, variances), [[first], [second - first**2]])


@pytest.mark.parametrize("n", [2, 12])
def test_predictive_against_a_gaussian_process(n):
    rng = np.random.default_rng(0)
    X, y, X_new = rng.normal(size=(n, 4)), rng.normal(size=n), rng.normal(size=(5, 4))
    kernel = 2.5 * DotProduct(0, "fixed") + WhiteKernel(0.3)
    process = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(X, y)
    mean, deviation = process.predict(X_new, return_std=True)
    actual = uncertainty.predictive(X_new, *uncertainty.posterior(X, y, 2.5, 0.3), 0.3)
    assert_allclose(actual, [mean, deviation**2])


@pytest.mark.parametrize("alpha", [0.03, 0.125, 0.25, 0.41, 0.97])
@pytest.mark.parametrize("n", [1, 7, 20])
def test_conformal_radius_has_minimal_leave_one_out_coverage(n, alpha):
    errors = np.random.default_rng(n).random(n + 1)
    radii = [
        uncertainty.conformal_radius(np.delete(errors, index), alpha) for index in range(n + 1)
    ]
    covered = np.sum(errors <= radii)
    assert (covered - 1) / (n + 1) < 1 - alpha <= covered / (n + 1)


def test_fixed_answers():
    radii = [uncertainty.conformal_radius(np.ones(n), 0.004) for n in (248, 249)]
    assert radii == [np.inf, 1]
    first, second = (0.8 * base / (0.8 * base + 0.2 * (1 - base)) for base in (0.6, 0.3))
    assert round(first - second, 4) == 0.2256


def test_coverage_follows_the_beta_distribution():
    rng, exact = np.random.default_rng(1), []
    for _ in range(500):
        X, y = np.zeros((25, 1)), np.sort(rng.normal(size=25))
        lower, upper = uncertainty.split_conformal(
            lambda _, y, Q: np.full(len(Q), y.mean()), X, y, X[:1], 12, 0.2, rng
        )
        exact.append((lower[0], upper[0]))
    coverage = np.diff(stats.norm.cdf(exact))[:, 0]
    assert stats.kstest(coverage, stats.beta(11, 2).cdf).pvalue > 0.001


def test_coverage_holds_until_the_inputs_shift():
    assert published.coverages(0.0, 300).mean() == pytest.approx(0.9, abs=0.007)
    assert published.coverages(1.0, 50).mean() < 0.8


@pytest.mark.parametrize("decimals", [0, 8])
def test_drift_test_against_scipy(decimals):
    rng = np.random.default_rng(2)
    a, b = rng.normal(size=6).round(decimals), rng.normal(0.8, 1, 4).round(decimals)
    assert uncertainty.ks_statistic(a, b) == pytest.approx(stats.ks_2samp(a, b).statistic)
    exact = stats.permutation_test((a, b), uncertainty.ks_statistic, alternative="greater").pvalue
    actual = uncertainty.permutation_test(uncertainty.ks_statistic, a, b, 3000, rng)
    assert actual == pytest.approx(exact, abs=0.035)


def test_gaps_against_confusion_matrices_and_binned_means():
    y, scores, group = fairness.applicants(300, np.random.default_rng(3))
    decisions, masks = (scores >= 0.5).astype(int), [group == 0, group == 1]
    rates = [confusion_matrix(y[m], decisions[m], normalize="true")[:, 1] for m in masks]
    accepted = [confusion_matrix(y[m], decisions[m], normalize="all")[:, 1].sum() for m in masks]
    errors = [
        stats.binned_statistic(scores[m], (y - scores)[m], bins=8, range=(0, 1))[0] for m in masks
    ]
    assert_allclose(fairness.parity_gap(decisions, group), np.ptp(accepted))
    assert_allclose(fairness.equalised_odds_gap(y, decisions, group), np.ptp(rates, axis=0).max())
    assert_allclose(
        fairness.calibration_gap(y, scores, group, 8), np.nanmax(np.ptp(errors, axis=0))
    )


@pytest.mark.parametrize("max_gap", [0, 0.0731, 0.2113, 1])
def test_thresholds_against_exhaustive_search(max_gap):
    y, scores, group = fairness.applicants(50, np.random.default_rng(4))
    cells = [[scores[(group == g) & (y == label)].tolist() for label in (0, 1)] for g in (0, 1)]

    def compute_cost(pair):
        total, rates = 0, []
        for threshold, (negatives, positives) in zip(pair, cells, strict=True):
            false, true = (sum(s >= threshold for s in cell) for cell in (negatives, positives))
            total += 2 * false + 3 * (len(positives) - true)
            rates.append((Fraction(false, len(negatives)), Fraction(true, len(positives))))
        return total if all(abs(a - b) <= max_gap for a, b in zip(*rates, strict=True)) else np.inf

    min_cost = min(map(compute_cost, itertools.product(np.arange(22) / 20 - 0.025, repeat=2)))
    assert compute_cost(fairness.fair_thresholds(y, scores, group, 2, 3, max_gap)) == min_cost


def test_attributions_are_exact_for_a_linear_model_and_complete_for_a_network():
    rng = np.random.default_rng(5)
    x, baseline, w, W = *rng.normal(size=(3, 4)), rng.normal(size=(4, 6))
    linear = fairness.integrated_gradients(lambda P: np.tile(w, (len(P), 1)), x, baseline, 1)
    assert_allclose(linear, w * (x - baseline))
    attributions = fairness.integrated_gradients(
        lambda P: np.cosh(P @ W) ** -2 @ W.T, x, baseline, 2000
    )
    assert_allclose(attributions.sum(), np.sum(np.tanh(x @ W) - np.tanh(baseline @ W)), atol=1e-5)


def test_proxies_preserve_the_fraction_of_the_gap_that_they_explain():
    # The two proxies explain 0.25 / (0.25 + 0.25 / 2) = 2/3 of the variance of the group.
    assert_allclose([published.salary_gap(d) for d in (5, 4, 2)], [8, 8 * 2 / 3, 0], atol=0.2)
