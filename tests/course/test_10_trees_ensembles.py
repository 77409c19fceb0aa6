"""The trees and ensembles of assignment 10, against scikit-learn and exhaustive search."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn import ensemble, inspection, linear_model, metrics
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.published import a10_trees_ensembles as published
from solutions import ensembles, trees


def make_table(seed, n=120):
    """The features are exact in float32, to which scikit-learn's trees round them."""
    X, y = ensembles.make_table(n, np.random.default_rng(seed))
    return X.astype(np.float32).astype(float), y


def compute_impurity(y, criterion):
    fractions = np.unique(y, return_counts=True)[1] / len(y)
    if criterion == "gini":
        return np.mean(y[:, None] != y)
    return stats.entropy(fractions, base=2) if criterion == "entropy" else y.var()


def compute_gain(left, y, criterion):
    sides = (rows.mean() * compute_impurity(y[rows], criterion) for rows in (left, ~left))
    return compute_impurity(y, criterion) - sum(sides)


def test_impurities():
    counts = np.array([[3, 0, 5], [0, 0, 2], [1, 4, 2]])
    labels = [np.repeat(range(3), row) for row in counts]
    assert trees.gini(counts) == pytest.approx([compute_impurity(y, "gini") for y in labels])
    assert trees.entropy(counts) == pytest.approx(stats.entropy(counts, base=2, axis=1))


@pytest.mark.parametrize("criterion", ["gini", "entropy", "variance"])
@pytest.mark.parametrize("min_leaf", [1, 9])
def test_best_split_matches_exhaustive_search(criterion, min_leaf):
    X, y = make_table(min_leaf, 25)
    X, y = X.round(1), y if criterion == "variance" else 1.0 * (y > 0.5)
    thresholds = [column <= t for column in X.T for t in np.unique(column)]
    best_gain = max(
        compute_gain(candidate, y, criterion)
        for candidate in thresholds
        if min_leaf <= candidate.sum() <= 25 - min_leaf
    )
    feature, threshold, actual_gain = trees.best_split(X, y, criterion, min_leaf)
    assert actual_gain == pytest.approx(best_gain)
    assert compute_gain(X[:, feature] <= threshold, y, criterion) == pytest.approx(best_gain)


def test_best_split_separates_neighbouring_floats():
    low = np.nextafter(1.0, 2)
    X = np.array([[low], [np.nextafter(low, 2)]])
    assert trees.best_split(X, np.array([0.0, 1]), "gini")[1] == low


def test_best_split_is_stable_under_a_large_offset():
    X, y = make_table(0)
    expected = trees.best_split(X, y, "variance")
    assert trees.best_split(X, y + 1e8, "variance") == pytest.approx(expected)


def test_regression_tree_matches_sklearn():
    (X, y), (held_out, _) = make_table(0), make_table(1)
    oracle = DecisionTreeRegressor(max_depth=4, min_samples_leaf=8, random_state=0).fit(X, y)
    tree = trees.grow_tree(X, y, "variance", 4, 8)
    assert trees.predict_tree(tree, held_out) == pytest.approx(oracle.predict(held_out))


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_classification_tree_matches_sklearn(criterion):
    (X, y), (held_out, _) = make_table(2, 400), make_table(3)
    y = 1.0 * (y > 0.5)
    oracle = DecisionTreeClassifier(criterion=criterion, max_depth=2, random_state=0).fit(X, y)
    tree = trees.grow_tree(X, y, criterion, 2)
    assert trees.predict_tree(tree, held_out) == pytest.approx(oracle.predict_proba(held_out)[:, 1])


def test_bootstrap_omits_a_fraction_1_over_e_of_rows():
    samples = ensembles.bootstrap_samples(500, 100, np.random.default_rng(0))
    assert stats.chisquare(np.bincount(samples.ravel(), minlength=500)).pvalue > 1e-3
    left_out = np.mean([1 - len(set(rows)) / 500 for rows in samples])
    assert left_out == pytest.approx(0.368, abs=0.005)


def test_bagging_and_out_of_bag_error_match_sklearn():
    X, y = make_table(4, 200)
    shallow_tree = DecisionTreeRegressor(max_depth=2)
    oracle = ensemble.BaggingRegressor(shallow_tree, 50, oob_score=True, random_state=0).fit(X, y)
    samples = np.array(oracle.estimators_samples_)
    bagged = ensembles.bag_trees(X, y, samples, "variance", 2)
    assert ensembles.predict_average(bagged, X) == pytest.approx(oracle.predict(X))
    expected = metrics.mean_squared_error(y, oracle.oob_prediction_)
    assert ensembles.out_of_bag_error(bagged, samples, X, y) == pytest.approx(expected)


def test_random_forest_matches_sklearn_in_error():
    (X, y), (held_out, targets) = make_table(5, 200), make_table(6, 1000)
    oracle = ensemble.RandomForestRegressor(60, max_depth=5, max_features=2, random_state=0)
    expected = metrics.mean_squared_error(targets, oracle.fit(X, y).predict(held_out))
    forest, _ = ensembles.random_forest(X, y, "variance", 60, 5, 2, np.random.default_rng(0))
    error = metrics.mean_squared_error(targets, ensembles.predict_average(forest, held_out))
    assert error == pytest.approx(expected, rel=0.15)


def test_variance_of_an_average_matches_the_covariance_matrix():
    predictions = np.random.default_rng(0).normal(size=(7, 4, 3)).cumsum(axis=1)
    covariance = np.mean([np.cov(point) for point in predictions.T], axis=0)
    variance, correlation = ensembles.variance_and_correlation(predictions)
    assert variance == pytest.approx(np.trace(covariance) / 4)
    assert ensembles.ensemble_variance(variance, correlation, 4) == pytest.approx(covariance.mean())


def test_adaboost_matches_sklearn():
    X, y = make_table(7)
    y = np.where(y > 0.5, 1.0, -1.0)
    oracle = ensemble.AdaBoostClassifier(n_estimators=8, random_state=0).fit(X, y)
    weights = np.full(len(y), 1 / len(y))
    for stump, vote in zip(oracle.estimators_, oracle.estimator_weights_, strict=True):
        alpha, weights = ensembles.adaboost_round(weights, y, stump.predict(X))
        assert 2 * alpha == pytest.approx(vote)  # SAMME's votes are twice the classical ones


def test_losses_match_scipy():
    y, scores = np.array([0.0, 1, 1, 0, 1]), np.array([0.3, -2, 1000, 1000, -1000])
    logistic = -special.log_expit((2 * y - 1) * scores)
    squared = stats.norm.logpdf(0) - stats.norm.logpdf(y, scores)
    for loss, expected in (("logistic", logistic), ("squared", squared)):
        assert ensembles.row_losses(y, scores, loss) == pytest.approx(expected)
        below, above = (ensembles.row_losses(y, scores + h, loss) for h in (-1e-4, 1e-4))
        assert ensembles.negative_gradient(y, scores, loss) == pytest.approx((below - above) / 2e-4)


def test_squared_boosting_matches_sklearn():
    X, y = make_table(8)
    oracle = ensemble.GradientBoostingRegressor(n_estimators=20, max_depth=2, random_state=0)
    model = ensembles.fit_boosted(X, y, "squared", 20, 0.1, 2)
    assert ensembles.predict_boosted(model, X) == pytest.approx(oracle.fit(X, y).predict(X))


def test_logistic_boosting_matches_a_loop_over_sklearn_trees():
    # GradientBoostingClassifier takes a Newton step in each leaf, so it is another algorithm.
    X, y = make_table(9)
    y = 1.0 * (y > 0.5)
    scores = np.full(len(y), special.logit(y.mean()))
    for _ in range(10):
        tree = DecisionTreeRegressor(max_depth=2, random_state=0).fit(X, y - special.expit(scores))
        scores += 0.8 * tree.predict(X)
    model = ensembles.fit_boosted(X, y, "logistic", 10, 0.8, 2)
    assert ensembles.predict_boosted(model, X) == pytest.approx(scores)


def test_permutation_importance_matches_sklearn():
    X, y = make_table(10)
    model, rng = linear_model.LinearRegression().fit(X, y), np.random.default_rng(0)
    oracle = inspection.permutation_importance(
        model, X, y, scoring="neg_mean_squared_error", n_repeats=60, random_state=0
    )
    orders = np.array([rng.permutation(len(y)) for _ in range(60)])
    actual = ensembles.permutation_importance(model.predict, X, y, orders)
    assert actual == pytest.approx(oracle.importances_mean, rel=0.1, abs=0.01)


def test_feature_sampling_lowers_the_correlation():
    """The handout's first experiment."""
    variances, correlations, errors, ratios = zip(*published.forests_by_features(), strict=True)
    assert np.array(ratios) == pytest.approx(1, rel=0.15)
    assert correlations[0] > correlations[1] > correlations[2]
    assert np.argmin(np.multiply(correlations, variances)) == np.argmax(errors) == 2


def test_boosted_trees_beat_least_squares_on_interactions():
    """The handout's second experiment."""
    linear, stumps, deeper = published.errors_on_interactions()
    assert deeper < 0.45 * linear
    assert stumps > 0.8 * linear
