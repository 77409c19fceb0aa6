"""Only the judge sees these. They carry the points."""

import math

import numpy as np
import pytest

from grader.checks import assert_close, assert_distribution, assert_unchanged, check, run_inside

from .public_checks import (
    AT_RANDOM,
    HELD_OUT,
    assert_agrees,
    assert_explains,
    assert_p_value,
    assert_shuffles_are_random,
    assert_split_is_random,
    assert_splits,
    assert_trials,
    decide,
    digits,
    floats,
    watch_trials,
)


def normals(seed, *shapes):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=shape) for shape in shapes]


# Error bars from a model


@check("ensemble", weight=3, hint="Try one member, and one input.")
@pytest.mark.parametrize("shape", [(5, 3), (1, 4), (6, 1)])
def test_combine(student, reference, shape):
    """Combines ensembles of any size."""
    means, roots = normals(0, shape, shape)
    assert_agrees(student, reference, "combine", means, roots**2)


@check("ensemble", hint="Subtract the mean before you square.")
def test_large_means(student, reference):
    """Stays accurate when the means are large."""
    means, roots = normals(1, (4, 3), (4, 3))
    assert_agrees(student, reference, "combine", means - 1e8, roots**2)


@check("bayesian", hint="Try fewer rows than columns, and a repeated column.")
@pytest.mark.parametrize(
    ("n", "columns", "prior", "noise"),
    [
        (9, [0, 1, 2], 2.5, 0.4),
        (2, [0, 1, 2, 3], 0.3, 1.7),
        (6, [0, 1, 1], 9.0, 0.1),
        (5, [2], 2, 3),
    ],
)
def test_posterior(student, reference, n, columns, prior, noise):
    """Finds the posterior for data of any shape."""
    X, y = normals(2, (n, 4), n)
    assert_agrees(student, reference, "posterior", X[:, columns], y, prior, noise)


@check("bayesian", hint="Return one variance for each row, and include the noise.")
@pytest.mark.parametrize(("m", "d", "noise"), [(6, 4, 0.7), (1, 3, 2.2), (5, 1, 0.05)])
def test_predictive(student, reference, m, d, noise):
    """Gives the mean and variance of new targets."""
    X_new, mean, root = normals(3, (m, d), d, (d, d))
    assert_agrees(student, reference, "predictive", X_new, mean, root @ root.T, noise)


# Conformal prediction


@check("conformal_radius", weight=2)
@pytest.mark.parametrize(("n", "alpha"), [(20, 0.1), (50, 0.13), (12, 0.45), (15, 0.25), (6, 0.95)])
def test_radius(student, reference, n, alpha):
    """Chooses the error of the right rank."""
    assert_agrees(student, reference, "conformal_radius", abs(normals(4, n)[0]), alpha)


@check("conformal_radius", hint="Try k = n, k = n + 1, a single error and repeated errors.")
@pytest.mark.parametrize(
    ("errors", "alpha"),
    [([2, 9, 4], 0.25), ([2, 9, 4], 0.24), ([3], 0.5), ([3], 0.4), ([1, 0, 5, 1, 1, 8, 0], 0.45)],
)
def test_radius_edges(student, reference, errors, alpha):
    """Handles ties, and too few errors."""
    assert_agrees(student, reference, "conformal_radius", *floats(errors), alpha)


@check("split_conformal", weight=2, hint=HELD_OUT)
@pytest.mark.parametrize(
    ("n", "n_calibration", "alpha", "rank"),
    [(31, 20, 0.2, 17), (14, 13, 0.45, 8), (9, 1, 0.6, 1), (10, 4, 0.1, 5)],
)
def test_split(student, rng, n, n_calibration, alpha, rank):
    """Calibrates on the rows that it did not train on."""
    assert_splits(student, normals(5, n)[0] - 0.5, n_calibration, alpha, rank, rng)


def repeat_split(split_conformal, n, n_calibration, alpha, rng):
    """The radii from 300 samples whose errors are uniform on [0, 1] and arrive sorted."""

    def learner(X_train, y_train, X_query):
        return np.zeros(len(X_query))

    X, radii = np.zeros((n, 1)), []
    for y in np.sort(rng.random((300, n))):
        radii.append(split_conformal(learner, X, y, X[:1], n_calibration, alpha, rng)[1][0])
    return np.array(radii)


def assert_beta_law(student, n, n_calibration, alpha, rank, rng):
    """With uniform errors the radius is the coverage, which follows a Beta distribution."""

    def cdf(r):
        counts = range(rank, n_calibration + 1)
        return sum(
            math.comb(n_calibration, j) * r**j * (1 - r) ** (n_calibration - j) for j in counts
        )

    radii = run_inside(repeat_split, student.split_conformal, n, n_calibration, alpha, rng)
    assert_distribution(radii, size=300, cdf=cdf)


@check("split_conformal", hint=AT_RANDOM)
def test_coverage_law(student, rng):
    """Over many random splits of sorted rows, the coverage has the right distribution."""
    assert_split_is_random(student, rng)
    assert_beta_law(student, 16, 6, 0.35, 5, rng)


# When the world moves


@check("coverage", hint="Draw anew in each trial. A target on an end of its interval is covered.")
@pytest.mark.parametrize(("shift", "expected", "trials"), [(0.5, 0.7, 4), (-0.5, 1.0, 1)])
def test_trials(student, rng, shift, expected, trials):
    """Draws the right data in each trial, and counts the targets inside their intervals."""
    options = {"n": 15, "n_calibration": 9, "n_test": 10, "alpha": 0.25, "trials": trials}
    assert_trials(student, shift, expected, rng, **options)


@check("coverage", hint="Only the test rows are shifted. Pass `alpha` and `rng` on.")
@pytest.mark.parametrize(("shift", "alpha", "rank"), [(0.0, 0.45, 3), (1.0, 0.3, 4)])
def test_coverage_under_shift(student, rng, shift, alpha, rank):
    """Coverage has the right distribution, without a shift and with one."""
    options = {"n": 7, "n_calibration": 4, "n_test": 2, "alpha": alpha, "trials": 200}
    found = run_inside(watch_trials, student.coverage_trials, True, shift, options, rng)[0]
    # Each test row is covered with probability r / (1 + shift), where r is Beta(rank, 5 - rank).
    one, both = rank / 5 / (1 + shift), rank * (rank + 1) / 30 / (1 + shift) ** 2
    chances = {0.0: 1 - 2 * one + both, 0.5: 2 * (one - both), 1.0: both}
    assert_distribution(found, size=200, probabilities=chances)


@check("drift", weight=2)
@pytest.mark.parametrize(("n", "m", "shift"), [(13, 8, 0.7), (6, 17, -0.9), (1, 5, 0.1), (4, 3, 9)])
def test_ks(student, reference, n, m, shift):
    """The statistic is right for samples of different sizes."""
    a, b = normals(6, n, m)
    assert_agrees(student, reference, "ks_statistic", a, b + shift)


@check("drift", hint="Compare the two functions only after counting every copy of a value.")
@pytest.mark.parametrize(
    "samples",
    [
        ([2, 0, 2, 1, 2], [2, 3, 2, 0, 2, 2, 1]),
        ([4, 4, 4], [4, 4]),
        ([7, 5, 6], [5, 6, 7, 7, 6, 5]),
    ],
)
def test_ks_with_ties(student, reference, samples):
    """The statistic is right when values repeat."""
    assert_agrees(student, reference, "ks_statistic", *floats(*samples))


@check("drift", weight=2, hint="Count the observed arrangement, and count ties.")
def test_p_value(student, rng):
    """The p-value is right when the data are extreme, and when every shuffle ties."""
    high, low = 50 + np.arange(32.0), -np.arange(23.0)
    assert_p_value(student, high, low, 14, 1 / 15, rng)
    assert_p_value(student, low, high, 6, 1.0, rng)
    assert_p_value(student, np.full(4, 2.0), np.full(1, 2.0), 5, 1.0, rng)


def repeat_test(permutation_test, rng):
    """Of the ten ways to deal these values, four give a first sample that sums to 7 or more."""
    a, b = np.array([5.0, 2]), np.array([1.0, 4, 3])
    return [permutation_test(lambda first, _: sum(first), a, b, 3, rng) for _ in range(300)]


@check("drift", hint="Shuffle the pooled values with `rng`, once for each of the `shuffles`.")
def test_p_value_law(student, rng):
    """Over many tests, the p-value has the right distribution."""
    assert_shuffles_are_random(student, rng)
    binomial = {0.25: 0.216, 0.5: 0.432, 0.75: 0.288, 1.0: 0.064}
    found = run_inside(repeat_test, student.permutation_test, rng)
    assert_distribution(found, size=300, probabilities=binomial)


# Fairness


def people(seed, n, levels):
    """Labels, tied scores and uneven groups. Each group has both labels."""
    rng = np.random.default_rng(seed)
    group = (rng.random(n) < 0.35).astype(int)
    scores = np.round(levels * rng.beta(2 - 0.7 * group, 1.5)) / levels
    y = (rng.random(n) < scores).astype(int)
    y[:4], group[:4] = digits("0101", "0011")
    return y, scores, group


@check("gaps")
@pytest.mark.parametrize(("seed", "n"), [(0, 40), (1, 23), (2, 4)])
def test_parity(student, reference, seed, n):
    """The parity gap is right, whichever group is favoured."""
    _, scores, group = people(seed, n, 16)
    for groups in (group, 1 - group):
        assert_agrees(student, reference, "parity_gap", (scores > 0.5).astype(int), groups)


@check("gaps", hint="Each rate is a fraction of one group's members with one label.")
@pytest.mark.parametrize(("seed", "n"), [(3, 50), (4, 31), (5, 4)])
def test_odds(student, reference, seed, n):
    """The equalised-odds gap is right, whichever rate differs more."""
    y, scores, group = people(seed, n, 16)
    decisions = (scores > 0.5).astype(int)
    assert_agrees(student, reference, "equalised_odds_gap", y, decisions, group)
    assert_agrees(student, reference, "equalised_odds_gap", 1 - y, decisions, 1 - group)


@check("gaps", hint="Try one bin, scores of 0 and 1, scores on edges, and bins that lack a group.")
@pytest.mark.parametrize(
    "case",
    [
        (*people(6, 60, 16), 4),
        (*people(7, 45, 17), 3),
        (*people(8, 14, 16), 8),
        (*people(9, 20, 16), 1),
        (*digits("0110"), *floats([1, 0.8, 0, 0.1]), *digits("0101"), 4),
        (*digits("1010"), *floats([0, 0.2, 0.3, 0.6]), *digits("1001"), 4),
        (*digits("101"), *floats([0.1, 0.5, 0.4]), *digits("101"), 2),
    ],
)
def test_calibration(student, reference, case):
    """The calibration gap is right for any number of bins."""
    assert_agrees(student, reference, "calibration_gap", *case)


def assert_cheapest(student, reference, y, scores, group, fp_cost, fn_cost, max_gap):
    """Any thresholds pass that keep to the limit and cost no more than the reference's."""
    arguments = y, scores, group, fp_cost, fn_cost, max_gap
    got = decide(assert_unchanged(student.fair_thresholds, *arguments), scores, group)
    best = decide(reference.fair_thresholds(*arguments), scores, group)
    gap = reference.equalised_odds_gap(y, got, group)
    assert gap <= max_gap + 1e-9, f"The gap is {gap:.3f}, which is above the limit of {max_gap}."
    cost, least = (fp_cost * np.sum(d > y) + fn_cost * np.sum(d < y) for d in (got, best))
    assert_close(cost, least, name="the total cost")


# No gap is within round-off of its limit, so the order of the arithmetic cannot matter.
@check("thresholds", weight=3, hint="Limit both rates, and count the cost over people.")
@pytest.mark.parametrize(
    ("seed", "n", "settings"),
    [
        (10, 60, (1.0, 1.0, 0.1371)),
        (11, 45, (2.0, 1.0, 0.2113)),
        (12, 70, (1.0, 2.5, 0.0917)),
        (13, 50, (3.0, 2.0, 0.1709)),
        (14, 80, (1.5, 1.0, 0.1193)),
    ],
)
def test_thresholds(student, reference, seed, n, settings):
    """The thresholds keep to the limit, at the least cost."""
    assert_cheapest(student, reference, *people(seed, n, 10), *settings)


@check("thresholds", hint="Try no limit, a limit of 0, and costs that favour refusing everyone.")
@pytest.mark.parametrize(
    "case",
    [
        (*people(15, 40, 8), 1.0, 1.3, 1.0),
        (*people(16, 30, 8), 1.0, 4.0, 0.0),
        (*digits("10010"), *floats([0.3, 1, 0.6, 0.5, 1]), *digits("00111"), 5.0, 1.0, 0.3),
        (*digits("010101"), *floats([0.5, 0.7, 0.1, 0.3, 0.6, 0.9]), *digits("001100"), 1, 2, 0.0),
    ],
)
def test_thresholds_edges(student, reference, case):
    """Handles limits of 0 and 1, and refuses or accepts everyone when that is best."""
    assert_cheapest(student, reference, *case)


# Explanations


@check("integrated_gradients", hint="Try a baseline that is not zero, and one that equals `x`.")
@pytest.mark.parametrize(
    ("formula", "x", "baseline", "expected"),
    [
        ("0 * P + [1.5, -2, 0, 3]", [1, 2, 3, 4], [-1, 3, 0, 4], [3, 2, 0, 0]),
        ("np.cos(P)", [2.5, -1, 0.3], [0.5, 1, -2], np.sin([2.5, -1, 0.3]) - np.sin([0.5, 1, -2])),
        ("np.exp(P)", [1], [-1], [2 * np.sinh(1)]),
        ("2 * P", [1, -3], [1, -3], [0, 0]),
    ],
)
def test_separate_features(student, formula, x, baseline, expected):
    """Explains sums in which each feature acts alone."""
    assert_explains(student, formula, x, baseline, expected)


@check("integrated_gradients", hint="Move all the features together, along one straight line.")
def test_interactions(student):
    """Explains a product and a saturated unit, with attributions that sum to the change in f."""
    assert_explains(student, "P.prod(-1, keepdims=True) / P", [3, 2, 4], [1, 1, 1], [8, 5.5, 9.5])
    w, x, baseline = floats([2, -1, 0.5], [2, -1.5, 1], [0.2, 0.5, -1])
    rise = np.tanh(w @ x) - np.tanh(w @ baseline)  # f = tanh(w·x) shares it out as w (x - b) does
    expected = rise * w * (x - baseline) / (w @ (x - baseline))
    formula = "np.cosh(P @ [2, -1, 0.5])[..., None] ** -2 * [2, -1, 0.5]"
    assert_explains(student, formula, x, baseline, expected)
