import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import model_selection as selection
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.published import a08_evaluation as published
from solutions import evaluation as ev

SCORING = "neg_mean_squared_error"


def make_learner(model):
    return lambda A, b, B: model.fit(A, b).predict(B)


def compute_oracle_errors(model, X, y, splits):
    return -selection.cross_validate(model, X, y, cv=splits, scoring=SCORING)["test_score"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def problem(rng):
    X = rng.normal(size=(37, 9)) * rng.uniform(0.2, 5, 9) + 3
    return X, X[:, 0] - X[:, 4] + rng.normal(size=37), ev.kfold_splits(37, 4, rng)


def test_kfold_splits_match_sklearn_in_size(rng):
    splits = ev.kfold_splits(23, 5, rng)
    expected = [len(test) for _, test in selection.KFold(5).split(np.zeros(23))]
    assert sorted(len(test) for _, test in splits) == sorted(expected)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(23))
    assert all(sorted([*train, *test]) == list(range(23)) for train, test in splits)


def test_one_fold_per_group_is_leave_one_group_out(rng):
    groups = rng.choice(list("vwxyz"), 30)
    expected = selection.LeaveOneGroupOut().split(groups, groups=groups)
    np.testing.assert_equal(ev.group_splits(groups, 5), list(expected))


@pytest.mark.parametrize("gap", [0, 3])
def test_temporal_splits_match_sklearn_in_any_row_order(rng, gap):
    times = rng.permutation(30)
    actual = [(np.sort(times[a]), times[b]) for a, b in ev.temporal_splits(times, 4, 5, gap)]
    expected = selection.TimeSeriesSplit(4, test_size=5, gap=gap).split(times)
    np.testing.assert_equal(actual, list(expected))


def test_cross_validation_matches_sklearn(problem):
    expected = compute_oracle_errors(LinearRegression(), *problem)
    assert_allclose(ev.cross_validate(ev.linear_learner, *problem), expected)


def test_bootstrap_matches_scipy_on_a_skewed_statistic(rng):
    data = rng.exponential(size=40)
    expected = stats.bootstrap(
        [data], np.mean, confidence_level=0.9, method="percentile", random_state=rng
    )
    actual = ev.bootstrap_interval(data, np.mean, 0.9, 8000, rng)
    assert_allclose(actual, expected.confidence_interval, atol=0.15 * expected.standard_error)


def test_bootstrap_covers_at_about_its_level(rng):
    intervals = [
        ev.bootstrap_interval(rng.normal(size=50), np.sum, 0.8, 150, rng) for _ in range(200)
    ]
    assert 0.7 < np.mean([low < 0 < high for low, high in intervals]) < 0.88


def test_compare_runs_gives_the_paired_t_statistic(rng):
    errors, baseline = rng.integers(5, size=(2, 25)) / 4
    gain, standard_error, win_rate = ev.compare_runs(errors, baseline)
    assert_allclose(gain / standard_error, stats.ttest_rel(baseline, errors).statistic)
    assert_allclose(win_rate, np.mean(stats.rankdata([errors, baseline], axis=0)[1] - 1))


def test_decomposition_matches_the_closed_form_for_ridge(rng):
    X, grid, w = rng.normal(size=(12, 3)), rng.normal(size=(7, 3)), rng.normal(size=3)
    # These 24 noise vectors have a mean of exactly 0 and a covariance of exactly 0.25 I.
    noise = 0.5 * np.sqrt(12) * np.hstack([np.eye(12), -np.eye(12)])
    predictions = Ridge(4.0, fit_intercept=False).fit(X, (X @ w)[:, None] + noise).predict(grid).T
    inverse = np.linalg.inv(X.T @ X + 4 * np.eye(3))
    squared_bias = np.mean((4 * grid @ inverse @ w) ** 2)
    variance = 0.25 * np.sum((grid @ inverse @ X.T) ** 2) / 7
    assert_allclose(ev.bias_variance(predictions, grid @ w, 0.5), (squared_bias, variance, 0.25))


def test_nested_cross_validation_matches_a_grid_search(problem):
    X, y, splits = problem
    penalties, inner = [0.01, 3.0, 10.0, 300.0], selection.KFold(3)
    search = selection.GridSearchCV(Ridge(), {"alpha": penalties}, cv=inner, scoring=SCORING)
    expected = selection.cross_validate(
        search, X, y, cv=splits, scoring=SCORING, return_estimator=True
    )
    learners = [make_learner(Ridge(penalty)) for penalty in penalties]
    errors, selected_indices = ev.nested_cross_validate(
        learners, X, y, splits, lambda n: list(inner.split(np.zeros(n)))
    )
    assert_allclose(errors, -expected["test_score"])
    assert_array_equal(selected_indices, [fitted.best_index_ for fitted in expected["estimator"]])


def test_scaling_matches_a_pipeline(problem):
    X, _, splits = problem
    X[splits[0][0], 2] = 0.1
    expected = compute_oracle_errors(make_pipeline(StandardScaler(), Ridge(9.0)), *problem)
    assert_allclose(ev.scaled_errors(make_learner(Ridge(9.0)), *problem), expected)


def test_selection_matches_a_pipeline(problem):
    model = make_pipeline(SelectKBest(f_regression, k=4), LinearRegression())
    expected = compute_oracle_errors(model, *problem)
    assert_allclose(ev.selected_errors(ev.linear_learner, *problem, 4), expected)


def test_duplicate_rows_understate_the_error_unless_merged(problem, rng):
    X, y, _ = problem
    nearest = KNeighborsRegressor(1)
    copied = make_learner(nearest), np.tile(X, (3, 1)), np.tile(y, 3), len(X), rng
    expected = compute_oracle_errors(nearest, X, y, selection.LeaveOneOut())
    assert_allclose(np.sort(ev.merged_errors(*copied)), np.sort(expected))
    assert ev.leaky_merged_errors(*copied).mean() < 0.1 * expected.mean()


def test_forecasts_match_a_time_series_split(problem):
    X, y, _ = problem
    expected = compute_oracle_errors(
        LinearRegression(), X, y, selection.TimeSeriesSplit(3, test_size=4, gap=2)
    )
    assert_allclose(ev.forecast_errors(ev.linear_learner, X, y, np.arange(37.0), 2, 3, 4), expected)


def test_shuffled_splits_understate_the_forecast_error(rng):
    times, walk = np.arange(200.0), rng.normal(size=200).cumsum()
    arguments = make_learner(KNeighborsRegressor(1)), times[:, None], walk, times, 3, 4, 20
    assert ev.leaky_forecast_errors(*arguments).mean() < ev.forecast_errors(*arguments).mean() / 3


def test_error_is_u_shaped_in_the_degree():
    low, middle, high = published.errors_by_degree()
    assert 1.3 * middle < min(low, high)


def test_leaky_selection_finds_signal_in_pure_noise():
    leaky, repaired = published.errors_on_noise()
    assert leaky < 0.2
    assert abs(repaired - 0.5) < 0.06


def test_accuracy_over_all_targets_is_binomial():
    accuracies = published.accuracies_on_every_target()
    # Whatever the learner says, each unseen label is right for half of the targets.
    counts = np.bincount((4 * accuracies).astype(int))
    assert_allclose(counts / 256, stats.binom(4, 0.5).pmf(range(5)))
    assert accuracies.mean() == 0.5
    assert accuracies[0] == accuracies[255] == 1
