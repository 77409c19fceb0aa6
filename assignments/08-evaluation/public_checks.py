"""These travel in the handout, so students can read them."""

import numpy as np
import pytest

from grader.checks import assert_close, assert_unchanged, check, run_inside


def table(n, d, seed):
    """Features of unlike scales, all rows different, and targets that depend on them."""
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n, d)) * rng.uniform(1, 3, d) + rng.uniform(-2, 2, d)).round(3)
    return X, (X @ rng.normal(size=d) / d + rng.normal(size=n)).round(3)


def splits_of(*pairs):
    return [(np.array(train), np.array(test)) for train, test in pairs]


def predict(X_train, y_train, X_test):
    """A crude learner that reacts to a shift or a scaling, but not to the order of columns."""
    return y_train.mean() + np.tanh((X_test + 0.5) @ (y_train @ (X_train + 0.3)) / 50)


def recorder():
    """A learner, and the list in which it notes its arguments."""
    seen = []

    def learner(X_train, y_train, X_test):
        seen.append((np.asarray(X_train), np.asarray(y_train), np.asarray(X_test)))
        return predict(*seen[-1])

    return learner, seen


def as_sets(splits, n, k):
    """Check the form of k splits of n rows, and return them as sets."""
    assert isinstance(splits, (list, tuple)), "Return a list of (train, test) pairs."
    assert len(splits) == k, f"There should be {k} splits, not {len(splits)}."
    sets = []
    for split in splits:
        assert len(split) == 2, "Each split should be a pair (train, test)."
        for part in map(np.asarray, split):
            assert part.size, "A training set or a test set is empty."
            assert part.ndim == 1 and part.dtype.kind in "iu", "Use 1-D arrays of integer indices."
            assert part.min() >= 0 and part.max() < n, f"Indices should run from 0 to {n - 1}."
            assert len(set(part.tolist())) == part.size, "An index is repeated within a set."
        train, test = (set(np.asarray(part).tolist()) for part in split)
        assert not train & test, f"Rows {sorted(train & test)} are on both sides of a split."
        sets.append((train, test))
    return sets


def as_partition(splits, n, k):
    sets = as_sets(splits, n, k)
    tested = sorted(row for _, test in sets for row in test)
    assert tested == list(range(n)), "Every row should be in exactly one test set."
    for train, test in sets:
        assert len(train) + len(test) == n, "Every row that is not tested should be trained on."
    return sets


def assert_even_folds(student, n, k):
    sets = as_partition(student.kfold_splits(n, k, np.random.default_rng(n)), n, k)
    sizes = [len(test) for _, test in sets]
    assert max(sizes) - min(sizes) <= 1, f"The test sets have sizes {sizes}."


def assert_shuffled(student, n, k):
    def folds(seed):
        splits = student.kfold_splits(n, k, np.random.default_rng(seed))
        return {frozenset(test) for _, test in as_sets(splits, n, k)}

    first = folds(1)
    assert first != folds(2), "Two different generators gave the same folds."
    assert first == folds(1), "The same seed gave different folds. Draw from `rng` alone."


@check("kfold_splits")
@pytest.mark.parametrize(("n", "k"), [(6, 3), (8, 3), (11, 4)])
def test_even_folds(student, n, k):
    """Tests every row once, in folds of nearly equal size."""
    assert_even_folds(student, n, k)


@check("kfold_splits")
def test_shuffles(student):
    """Shuffles the rows, using the generator that it is given."""
    assert_shuffled(student, 30, 3)


@check("cross_validate")
def test_errors_of_the_mean(student):
    """Scores a learner that predicts the mean of its training targets."""
    X, y = np.arange(10.0).reshape(5, 2), np.array([1.0, 3, 2, 6, 10])
    splits = splits_of(([0, 1], [2, 3]), ([3, 1, 2, 0], [4]))
    errors = student.cross_validate(lambda A, b, B: np.full(len(B), np.mean(b)), X, y, splits)
    assert_close(errors, np.array([8.0, 49]))


@check("cross_validate")
def test_errors_with_features(student, reference):
    """Scores a learner that uses the features."""
    arguments = predict, *table(7, 2, 0), splits_of(([5, 0, 3], [6, 1]), ([1, 2], [4, 0, 5]))
    errors = assert_unchanged(student.cross_validate, *arguments)
    assert_close(errors, reference.cross_validate(*arguments))


def assert_whole_groups(student, groups, k):
    groups = np.array(groups)
    splits = assert_unchanged(student.group_splits, groups, k)
    for train, test in as_partition(splits, len(groups), k):
        shared = np.intersect1d(groups[list(train)], groups[list(test)]).tolist()
        assert not shared, f"Groups {shared} have rows on both sides of a split."


@check("group_splits")
@pytest.mark.parametrize(
    ("groups", "k"),
    [([0, 0, 0, 1, 2, 2, 3], 2), ([9, 3, 6, 3, 9, 12, 6, 3], 3), (list("bacabd"), 4)],
)
def test_whole_groups(student, groups, k):
    """Tests every row once, and keeps each group on one side."""
    assert_whole_groups(student, groups, k)


def assert_temporal(student, reference, times, k, test_size, gap):
    arguments = np.array(times, float), k, test_size, gap
    found = as_sets(assert_unchanged(student.temporal_splits, *arguments), len(times), k)
    for number, wanted in enumerate(reference.temporal_splits(*arguments)):
        for side, name in ((1, "test"), (0, "training")):
            rows = f"the sorted {name} rows of split {number}"
            assert_close(sorted(found[number][side]), sorted(wanted[side].tolist()), name=rows)


@check("temporal_splits")
@pytest.mark.parametrize(
    ("times", "k", "test_size", "gap"),
    [
        ([0, 1, 2, 3, 4, 5, 6], 2, 2, 0.0),
        ([0, 1, 2, 3, 4, 5, 6], 2, 1, 2.0),
        ([40, 5, 31, 0, 28, 55, 12, 47, 30], 2, 2, 2.5),
    ],
)
def test_past_and_future(student, reference, times, k, test_size, gap):
    """Tests on the latest blocks, and trains on what lies before the gap."""
    assert_temporal(student, reference, times, k, test_size, gap)


def interval_of_a_mean(bootstrap_interval, data, level, n_resamples, rng):
    """The interval for the mean of one column, or of the difference of two."""

    def statistic(rows):
        rows = np.asarray(rows)
        return float((rows if rows.ndim == 1 else rows[:, 0] - rows[:, 1]).sum() / len(rows))

    return bootstrap_interval(data, statistic, level, n_resamples, rng)


def assert_interval(student, data, level, z, n_resamples, slack, rng):
    """For symmetric data, each end of every usual interval is z standard errors from the mean."""
    ends = run_inside(interval_of_a_mean, student.bootstrap_interval, data, level, n_resamples, rng)
    values = data if data.ndim == 1 else data[:, 0] - data[:, 1]
    error = values.std() / len(values) ** 0.5
    wanted = values.mean() - z * error, values.mean() + z * error
    assert_close(ends, wanted, rtol=0, atol=slack * error, name=f"the {level:.0%} interval")


@check("bootstrap_interval")
def test_interval_for_a_mean(student, rng):
    """Gives a 70% interval of the right width for the mean of 0, 1, ..., 59."""
    assert_interval(student, np.arange(60.0), 0.7, 1.036, 1000, 0.35, rng)


@check("bootstrap_interval")
def test_resamples_rows(student, rng):
    """Passes the statistic whole rows, as many as the data have."""
    data, seen = np.arange(24.0).reshape(12, 2), []

    def statistic(rows):
        seen.append(np.asarray(rows))
        return float(np.mean(rows))

    assert_unchanged(student.bootstrap_interval, data, statistic, 0.8, 30, rng)
    whole = [rows for rows in seen if rows.shape == data.shape]
    assert len(whole) >= 30, "The statistic should get 30 resamples, each shaped like the data."
    assert all((rows[:, 1] == rows[:, 0] + 1).all() for rows in whole), "Keep each row together."


@check("compare_runs")
def test_four_runs(student):
    """Summarises four runs: two wins, a tie and a loss."""
    summary = student.compare_runs(np.array([1.0, 5, 7, 4]), np.array([5.0, 7, 7, 2]))
    assert_close(summary, (1.0, 1.2909944, 0.625))


@check("bias_variance")
def test_two_models(student):
    """Decomposes the error of two models at three points."""
    predictions, truth = np.array([[1.0, 2, 0], [3, 2, 8]]), np.array([0.0, 3, 4])
    assert_close(student.bias_variance(predictions, truth, 0.5), (5 / 3, 17 / 3, 0.25))


def uneven_splits(n):
    """Three inner splits, with test sets of unlike sizes."""
    rows = np.arange(n)
    return [(np.delete(rows, test), test) for test in np.split(rows, [1, n // 3 + 1])]


def column_learner(j):
    """A learner that predicts column j, moved by an amount that depends on the training set."""
    return lambda A, b, B: B[:, j] + np.mean(b - A[:, j])


def nested_problem(n, n_learners, k, seed):
    """Learners so evenly matched that the choice depends on which rows are used."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n, n_learners)).round(2), rng.normal(size=n).round(2)
    folds = np.array_split(rng.permutation(n), k)
    splits = [(rng.permutation(np.delete(np.arange(n), test)), test) for test in folds]
    return [column_learner(j) for j in range(n_learners)], X, y, splits, uneven_splits


def assert_nested(student, reference, *problem):
    *arguments, inner_splits = problem
    calls = []

    def counted(n):
        calls.append(n)
        return inner_splits(n)

    result = student.nested_cross_validate(*arguments, counted)
    assert_close(result, reference.nested_cross_validate(*problem))
    assert len(calls) == len(arguments[-1]), (
        "Call `inner_splits` once for each outer split. It may be random, and the learners "
        "should all meet the same inner splits."
    )


@check("nested_cross_validate")
@pytest.mark.parametrize("seed", [0, 1])
def test_nested_choices(student, reference, seed):
    """Chooses on the inner splits and scores on the outer ones."""
    assert_nested(student, reference, *nested_problem(11, 4, 3, seed))


@check("nested_cross_validate")
def test_nested_tie(student):
    """Chooses the earlier of two equal learners."""
    _, *problem = nested_problem(8, 3, 2, 2)
    _, chosen = student.nested_cross_validate([column_learner(1)] * 2, *problem)
    assert_close(chosen, np.array([0, 0]), name="the chosen positions")


def assert_sealed(pipeline, X, y, train, *more):
    """Change the rows outside `train`: what the learner trains on must stay the same."""
    test = np.setdiff1d(np.arange(len(X)), train)
    X_other, y_other = X.copy(), y.copy()
    y_other[test] = 50.0 * (-1) ** np.arange(len(test))
    X_other[test] = 7 + X[test] / 100
    X_other[test, -1] = y_other[test]
    learner, seen = recorder()
    for features, targets in ((X, y), (X_other, y_other)):
        pipeline(learner, features, targets, splits_of((train, test)), *more)
    assert len(seen) == 2, "Call the learner once for each split."
    (A, b, _), (A_other, b_other, _) = seen
    same = A.shape == A_other.shape and np.allclose(A, A_other) and np.allclose(b, b_other)
    assert same, "Changing the held-out rows changed what the learner was trained on: a leak."


def two_splits():
    return splits_of(([0, 2, 3, 5, 7], [1, 4, 6]), ([6, 1, 4, 2], [0, 7]))


@check("scaled_errors")
def test_scaling_is_sealed(student):
    """The held-out rows do not affect the training rows."""
    assert_sealed(student.scaled_errors, *table(6, 2, 1), [0, 1, 3, 4])


@check("scaled_errors")
@pytest.mark.parametrize("constant", [False, True])
def test_scaled_values(student, reference, constant):
    """Gives the right errors, also when a column is constant in the training rows."""
    X, y = table(8, 3, 2)
    if constant:
        X[[0, 2, 3, 5, 7], 1] = 2.0
    errors = assert_unchanged(student.scaled_errors, predict, X, y, two_splits())
    assert_close(errors, reference.scaled_errors(predict, X, y, two_splits()))


@check("selected_errors")
def test_selection_is_sealed(student):
    """The held-out rows do not affect which columns are kept."""
    X, y = table(7, 4, 3)
    X[:, 0] = y
    assert_sealed(student.selected_errors, X + table(7, 4, 4)[0] / 10, y, [0, 1, 3, 4, 6], 1)


@check("selected_errors")
def test_selected_values(student, reference):
    """Gives the right errors with two columns out of six."""
    arguments = predict, *table(8, 6, 5), two_splits(), 2
    errors = assert_unchanged(student.selected_errors, *arguments)
    assert_close(errors, reference.selected_errors(*arguments))


def assert_records_apart(student, X, y, k, rng):
    learner, seen = recorder()
    errors = assert_unchanged(student.merged_errors, learner, X, y, k, rng)
    assert len(seen) == k, f"The learner should be called {k} times, not {len(seen)}."
    target = dict(zip(map(tuple, X.tolist()), y.tolist(), strict=True))
    tested, wanted = [], []
    for A, b, B in seen:
        train, test = ([tuple(row) for row in part.tolist()] for part in (A, B))
        assert train and test, "A training set or a test set is empty."
        assert not set(train) & set(test), "A record is on both sides of a split: a leak."
        assert set(train + test) == set(target), "Each split should use every record, unaltered."
        assert b.tolist() == [target[row] for row in train], "Rows and targets no longer match."
        tested += set(test)
        wanted.append(np.mean(np.square(predict(A, b, B) - [target[row] for row in test])))
    assert sorted(tested) == sorted(target), "Each record should be tested in exactly one split."
    assert_close(errors, np.array(wanted), up_to="permutation", name="the errors of your splits")


@check("merged_errors")
def test_repeated_records(student):
    """Keeps the copies of a record on one side of each split."""
    X = np.array([[3.0, 1], [1, 2], [1, 3], [2, 1], [0, 5]])
    copies = [0, 1, 0, 2, 3, 1, 0, 4, 2, 0, 0]
    y = np.array([2.0, 0, 2, 1, 7])
    assert_records_apart(student, X[copies], y[copies], 3, np.random.default_rng(0))


def assert_forecast(student, reference, times, delay, k, test_size):
    times = np.array(times, float)
    X, y = table(len(times), 3, len(times))
    X[:, 0] = times
    learner, seen = recorder()
    errors = assert_unchanged(student.forecast_errors, learner, X, y, times, delay, k, test_size)
    for A, _, B in seen:
        latest, start = A[:, 0].max(), B[:, 0].min()
        assert latest + delay < start, (
            f"A model that forecasts at time {start:g} was trained on the row of time {latest:g}, "
            "whose target is not known before then: a leak."
        )
    assert_close(errors, reference.forecast_errors(predict, X, y, times, delay, k, test_size))


@check("forecast_errors")
@pytest.mark.parametrize(
    ("times", "delay"), [([0, 1, 2, 3, 4, 5, 6, 7], 0.0), ([7, 0, 9, 2, 4, 8, 1, 6, 3], 2.0)]
)
def test_known_targets(student, reference, times, delay):
    """Trains on all the targets that are known in time, and on no others."""
    assert_forecast(student, reference, times, delay, 2, 2)


def first_label(X_train, y_train, X_test):
    return np.full(len(X_test), y_train[0])


@check("off_sample_accuracies")
def test_three_inputs(student):
    """Scores a learner that repeats its one training label, on all eight targets."""
    accuracies = student.off_sample_accuracies(first_label, np.eye(3, 2), np.array([0]))
    assert_close(accuracies, np.array([1, 0, 0.5, 0.5, 0.5, 0.5, 0, 1]))


def lopsided(X_train, y_train, X_test):
    """A classifier that treats the two labels, and the rows, differently."""
    return 1 * (X_test @ (np.asarray(y_train, float) @ X_train) > 0.5)


@check("off_sample_accuracies")
def test_four_inputs(student, reference):
    """Scores a learner that uses the features, on all sixteen targets."""
    arguments = lopsided, np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([2, 0])
    accuracies = student.off_sample_accuracies(*arguments)
    assert_close(accuracies, reference.off_sample_accuracies(*arguments))
