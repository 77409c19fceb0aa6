"""Only the judge sees these. They carry the points."""

from collections import Counter
from statistics import NormalDist

import numpy as np
import pytest

from grader.checks import assert_close, assert_distribution, assert_unchanged, check, run_inside

from .public_checks import (
    as_partition,
    assert_even_folds,
    assert_forecast,
    assert_interval,
    assert_nested,
    assert_records_apart,
    assert_sealed,
    assert_shuffled,
    assert_temporal,
    assert_whole_groups,
    column_learner,
    lopsided,
    nested_problem,
    predict,
    table,
)


def scattered_splits(n, k, seed):
    """Unsorted splits of unlike sizes, each of which leaves some rows out."""
    rng = np.random.default_rng(seed)
    orders = [rng.permutation(n) for _ in range(k)]
    return [(rows[: n // 2 + j], rows[n - 1 - j :]) for j, rows in enumerate(orders)]


@check("kfold_splits", weight=2, hint="Try an n that k does not divide, and k = n.")
@pytest.mark.parametrize(("n", "k"), [(20, 5), (23, 6), (19, 10), (7, 7), (2, 2), (101, 2)])
def test_fold_sizes(student, n, k):
    """Tests every row once, in folds whose sizes differ by at most one."""
    assert_even_folds(student, n, k)


def many_splits(kfold_splits, rng):
    return [kfold_splits(6, 2, rng) for _ in range(300)]


@check("kfold_splits", hint="Shuffle all the rows with `rng` before you deal them into folds.")
def test_uniform_shuffle(student, rng):
    """Deals the rows at random, using the generator that it is given."""
    assert_shuffled(student, 41, 4)
    companions = []
    for splits in run_inside(many_splits, student.kfold_splits, rng):
        (fold,) = [test for _, test in as_partition(splits, 6, 2) if 0 in test]
        companions.append(sum(10**row for row in fold))
    ways = {1 + 10**a + 10**b: 0.1 for a in range(1, 6) for b in range(1, a)}
    assert_distribution(companions, size=300, probabilities=ways)


@check("cross_validate")
@pytest.mark.parametrize(("n", "d", "k"), [(17, 3, 4), (12, 1, 3), (9, 5, 1), (30, 2, 6)])
def test_split_errors(student, reference, n, d, k):
    """Gives each split's mean squared error, training on just the rows named."""
    arguments = predict, *table(n, d, n), scattered_splits(n, k, n)
    errors = assert_unchanged(student.cross_validate, *arguments)
    assert_close(errors, reference.cross_validate(*arguments))


@check("group_splits", weight=2)
@pytest.mark.parametrize(("n_groups", "k"), [(9, 4), (6, 2), (13, 5)])
def test_scattered_groups(student, n_groups, k):
    """Keeps together groups whose rows are scattered through the table."""
    rng = np.random.default_rng(n_groups)
    groups = np.repeat(np.arange(n_groups), rng.integers(1, 7, n_groups))
    assert_whole_groups(student, rng.permutation(groups), k)


@check(
    "group_splits", hint="Try strings, labels with gaps, and one group far larger than the rest."
)
@pytest.mark.parametrize(
    ("groups", "k"),
    [
        (["oak", "ash", "elm", "ash", "yew", "oak", "oak"], 3),
        ([-8, 400, 16, 16, 0, -8, 400, 24], 4),
        ([5] * 20 + [2, 7], 3),
        ([4, 1, 3, 2, 0], 5),
    ],
)
def test_awkward_groups(student, groups, k):
    """Handles any labels and very uneven groups."""
    assert_whole_groups(student, groups, k)


@check("temporal_splits")
@pytest.mark.parametrize(("n", "k", "test_size"), [(20, 3, 4), (9, 1, 5), (7, 6, 1)])
def test_ordered_times(student, reference, n, k, test_size):
    """Splits rows that are in order of time, with no gap."""
    assert_temporal(student, reference, np.arange(n) / 2 - 3, k, test_size, 0.0)


@check("temporal_splits")
@pytest.mark.parametrize(("n", "k", "test_size", "gap"), [(25, 3, 4, 0.0), (31, 4, 2, 7.3)])
def test_unordered_times(student, reference, n, k, test_size, gap):
    """Splits rows whose times are uneven and out of order."""
    times = np.random.default_rng(n).uniform(-20, 50, n)
    assert_temporal(student, reference, times, k, test_size, gap)


@check("temporal_splits", hint="The gap is a length of time, and a row on its edge is left out.")
@pytest.mark.parametrize("gap", [0.25, 1.0, 1.125])
def test_gap(student, reference, gap):
    """Leaves out exactly the rows that fall in the gap."""
    assert_temporal(student, reference, np.arange(22) / 4, 2, 3, gap)


def symmetric(n, rng):
    half = rng.normal(size=n // 2)
    return np.sort(np.concatenate([half, -half]))


@check("bootstrap_interval", weight=2, hint="Each tail holds half of 1 - level.")
@pytest.mark.parametrize(("level", "slack"), [(0.5, 0.22), (0.9, 0.28)])
def test_interval_ends(student, rng, level, slack):
    """Puts both ends in the right place, at different levels."""
    z = NormalDist().inv_cdf((1 + level) / 2)
    assert_interval(student, 5 + 3 * symmetric(120, rng), level, z, 3000, slack, rng)


@check("bootstrap_interval", hint="Draw row indices, so that the columns of a row stay together.")
def test_paired_rows(student, rng):
    """Resamples whole rows of a table."""
    shared = 10 * rng.normal(size=90)
    data = np.column_stack([shared + symmetric(90, rng), shared - 2])
    assert_interval(student, data, 0.8, NormalDist().inv_cdf(0.9), 2000, 0.3, rng)


@check("bootstrap_interval", hint="A resample is n rows, drawn uniformly and with replacement.")
def test_resamples(student, rng):
    """Draws as many resamples as asked, in which every row is equally likely."""
    data, seen = np.array([2.0, 3, 5, 7, 11, 13, 17]), []

    def statistic(rows):
        seen.append(np.asarray(rows))
        return float(np.mean(rows))

    low, high = assert_unchanged(student.bootstrap_interval, data, statistic, 0.6, 150, rng)
    assert low < high, "The interval should be (low, high), with low < high."
    # The basic and BCa intervals also evaluate the data themselves, and the data less one row.
    resamples = [rows for rows in seen if rows.shape == (7,) and not np.array_equal(rows, data)]
    assert 145 <= len(resamples) <= 300, "The statistic should get 150 resamples of 7 rows."
    assert max(Counter(map(tuple, resamples)).values()) < 30, "Draw each resample afresh."
    drawn = np.concatenate(resamples)
    assert_distribution(drawn, size=len(drawn), probabilities=dict.fromkeys(data.tolist(), 1 / 7))


@check("compare_runs")
@pytest.mark.parametrize("runs", [2, 7, 40])
def test_paired_runs(student, reference, runs):
    """Gives the mean improvement, its paired standard error and the share won."""
    rng = np.random.default_rng(runs)
    errors, baseline = rng.uniform(1, 5, runs) + rng.normal([[0], [0.1]], 0.2, (2, runs))
    summary = assert_unchanged(student.compare_runs, errors, baseline)
    assert_close(summary, reference.compare_runs(errors, baseline))


@check("compare_runs", hint="A tie counts as half a win.")
@pytest.mark.parametrize("baseline", [[0.5, 0.25, 1, 2, 0.75], [0.5, 0.25, 3, 1, 0.5]])
def test_tied_runs(student, reference, baseline):
    """Handles runs that are tied."""
    arguments = np.array([0.5, 0.25, 1, 2, 0.75]), np.array(baseline)
    assert_close(student.compare_runs(*arguments), reference.compare_runs(*arguments))


@check("bias_variance")
@pytest.mark.parametrize(
    ("runs", "points", "noise_sd"), [(6, 11, 0.3), (25, 4, 1.7), (1, 5, 3.0), (8, 1, 0.0)]
)
def test_decomposition(student, reference, runs, points, noise_sd):
    """Gives the squared bias, the variance and the noise."""
    arguments = table(runs, points, runs)[0], np.linspace(-1, 2, points), noise_sd
    parts = assert_unchanged(student.bias_variance, *arguments)
    assert_close(parts, reference.bias_variance(*arguments))


@check("nested_cross_validate", weight=4)
@pytest.mark.parametrize(("n", "n_learners", "k"), [(23, 6, 4), (14, 3, 5), (31, 7, 2)])
def test_nested_problems(student, reference, n, n_learners, k):
    """Chooses on each outer training set alone, refits, and scores on the outer test set."""
    learners, X, y, splits, inner = nested_problem(n, n_learners, k, n)
    splits[0] = splits[0][0][:-2], splits[0][1]
    problem = learners, X, y, splits, inner
    assert_close(student.nested_cross_validate(*problem), reference.nested_cross_validate(*problem))


@check("nested_cross_validate", hint="Try a single learner, and a list that repeats its learners.")
@pytest.mark.parametrize("columns", [[2], [0, 1, 2, 2, 1, 0]])
def test_nested_ties(student, reference, columns):
    """Handles a single learner, and chooses the earliest of tied ones."""
    problem = [column_learner(j) for j in columns], *nested_problem(19, 3, 4, 7)[1:]
    assert_nested(student, reference, *problem)


@check("scaled_errors", weight=2, hint="Take the mean and the spread from the training rows alone.")
@pytest.mark.parametrize(("n", "d", "k"), [(18, 4, 3), (13, 1, 2)])
def test_scaling(student, reference, n, d, k):
    """Standardises both sides of each split, with no leak."""
    X, y = table(n, d, n)
    splits = scattered_splits(n, k, n)
    errors = assert_unchanged(student.scaled_errors, predict, X, y, splits)
    assert_close(errors, reference.scaled_errors(predict, X, y, splits))
    assert_sealed(student.scaled_errors, X, y, splits[0][0])


@check("scaled_errors", hint="A column that is constant in the training rows is divided by 1.")
def test_constant_columns(student, reference):
    """Handles a constant column, and one that varies only in the test rows."""
    X, y = table(16, 4, 8)
    splits = scattered_splits(16, 3, 8)
    X[:, 0], X[splits[1][0], 2] = -3.0, 0.5
    arguments = predict, X, y, splits
    assert_close(student.scaled_errors(*arguments), reference.scaled_errors(*arguments))


@check("selected_errors", hint="Choose the columns again in each split, from its training rows.")
@pytest.mark.parametrize(("n", "d", "n_keep"), [(20, 35, 4), (15, 9, 1), (22, 5, 5)])
def test_selection(student, reference, n, d, n_keep):
    """Selects columns for each split, with no leak."""
    X, y = table(n, d, n)
    splits = scattered_splits(n, 3, n)
    errors = assert_unchanged(student.selected_errors, predict, X, y, splits, n_keep)
    assert_close(errors, reference.selected_errors(predict, X, y, splits, n_keep))
    assert_sealed(student.selected_errors, X, y, splits[0][0], n_keep)


@check("merged_errors", weight=2)
@pytest.mark.parametrize(("records", "k"), [(14, 4), (9, 2), (5, 5)])
def test_scattered_copies(student, rng, records, k):
    """Never trains on a copy of a record that it tests."""
    X, y = table(records, 3, records)
    copies = rng.permutation(np.repeat(np.arange(records), 2 + np.arange(records) % 4))
    assert_records_apart(student, X[copies], y[copies], k, rng)


@check("merged_errors", hint="Rows are the same record only when they agree in every column.")
def test_similar_records(student, rng):
    """Tells apart records that share a target, a sum or some of their columns."""
    X = np.array(list(np.ndindex(2, 3, 2)), float)
    copies = rng.permutation(np.repeat(np.arange(12), [1, 6, 2] * 4))
    assert_records_apart(student, X[copies], X[copies].sum(axis=1) % 2, 4, rng)


@check("forecast_errors", hint="Split by the true times, and allow for the targets' delay.")
@pytest.mark.parametrize(
    ("n", "delay", "k", "test_size"), [(26, 1.5, 3, 4), (17, 0.75, 4, 1), (12, 0.0, 1, 5)]
)
def test_forecasts(student, reference, n, delay, k, test_size):
    """Trains on exactly the rows whose targets are known before each block."""
    times = np.random.default_rng(n).permutation(n) / 2 - 4
    assert_forecast(student, reference, times, delay, k, test_size)


@check("off_sample_accuracies")
@pytest.mark.parametrize(("m", "train"), [(6, [4, 0, 3]), (5, [1, 2, 3, 4]), (7, [5, 2])])
def test_all_targets(student, reference, m, train):
    """Gives the accuracy on the unseen rows for every target, in order."""
    arguments = lopsided, table(m, 3, m)[0], np.array(train)
    accuracies = assert_unchanged(student.off_sample_accuracies, *arguments)
    assert_close(accuracies, reference.off_sample_accuracies(*arguments))
