"""Self-checks for neighbours, k-means and PCA. They travel in the handout."""

import numpy as np
import pytest

from grader.checks import assert_close, assert_unchanged, check, run_inside


def points(seed, *shape):
    """Rounded points with unequal spreads, away from the origin."""
    rng = np.random.default_rng(seed)
    return (rng.normal(size=shape) * rng.uniform(0.5, 3, shape[-1]) + 2).round(2)


def pair(result, names):
    assert isinstance(result, (tuple, list)) and len(result) == 2, f"Return the pair ({names})."
    return result


def assert_shape(array, shape, name="the result"):
    assert isinstance(array, np.ndarray), f"Expected {name} to be a numpy array."
    assert array.shape == shape, f"Expected {name} to have shape {shape}, not {array.shape}."


def assert_each_among(predictions, allowed):
    assert_shape(predictions, (len(allowed),))
    for query, (value, options) in enumerate(zip(predictions, allowed, strict=True)):
        assert np.isclose(value, options).any(), f"Query {query} got {value}, not one of {options}."


def assert_assigned(X, centres, labels):
    """Every label names a centre, and no other centre is nearer."""
    assert_shape(labels, (len(X),), "the labels")
    assert np.isin(labels, range(len(centres))).all(), "Labels run from 0 to k - 1."
    own = np.linalg.norm(X - centres[labels.astype(int)], axis=1)
    for centre in centres:
        nearer = np.linalg.norm(X - centre, axis=1) < own - 1e-6
        assert not nearer.any(), f"Point {nearer.argmax()} is not labelled with its nearest centre."


def assert_balanced(X, centres, labels):
    """The offsets of a centre's points cancel."""
    for at, centre in enumerate(centres):
        pull = (labels == at) @ (X - centre)
        assert np.abs(pull).max() < 1e-6, f"Centre {at} is not the mean of its points."


def assert_fixed_point(X, k, result):
    centres, labels = pair(result, "centres, labels")
    assert_shape(centres, (k, X.shape[1]), "the centres")
    assert_assigned(X, centres, labels)
    assert_balanced(X, centres, labels)


def repeated(function, times, *args):
    """Calls that share one generator, so that each gets fresh draws."""
    return [function(*args) for _ in range(times)]


def assert_uses_generator(function, *args):
    first, again, other = (function(*args, np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert np.array_equal(first, again), "One seed gave two results. Draw only from `rng`."
    assert not np.array_equal(first, other), "Two seeds gave one result. Draw from `rng`."


def assert_orthonormal(components):
    identity = np.eye(len(components))
    assert_close(components @ components.T, identity, atol=1e-7, name="components @ components.T")


@check("distances")
@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("squared_distances", [[25.0, 4, 1], [0, 13, 32]]),
        ("euclidean_distances", [[5, 2, 1], [0, 13**0.5, 32**0.5]]),
        ("manhattan_distances", [[7.0, 2, 1], [0, 5, 8]]),
    ],
)
def test_small_distances(student, function, expected):
    """Measures from two points to three."""
    A = np.array([[1.0, 1, 0, 2], [4, -3, 0, 2]])
    B = np.array([[4.0, -3, 0, 2], [1, -1, 0, 2], [0, 1, 0, 2]])
    assert_close(assert_unchanged(getattr(student, function), A, B), np.array(expected), atol=1e-6)


@check("distances")
@pytest.mark.parametrize("A", [points(0, 40, 7)])
def test_own_distance(student, A):
    """Gives zero, never less, from a point to itself."""
    squared = student.squared_distances(A, A)
    assert_close(np.diag(squared), np.zeros(len(A)), atol=1e-9, name="the diagonal")
    assert squared.min() >= 0, f"A squared distance is {squared.min():.1e}, which is negative."
    roots = student.euclidean_distances(A, A)
    assert_close(np.diag(roots), np.zeros(len(A)), atol=1e-5, name="the diagonal")


@check("knn_classify")
@pytest.mark.parametrize(("k", "expected"), [(3, [7, 2, 0]), (1, [0, 2, 7]), (7, [7, 7, 7])])
def test_small_votes(student, k, expected):
    """Returns the commonest label among the k nearest."""
    D = np.array([[0.0, 5, 1, 2, 6, 4, 7], [5, 3, 2, 7, 1, 6, 8], [2, 6, 9, 1, 7, 3, 8]])
    result = assert_unchanged(student.knn_classify, D, np.array([0, 2, 7, 7, 2, 0, 7]), k)
    assert_close(result, np.array(expected), like_types=False)


@check("knn_classify")
def test_tied_vote(student):
    """Returns one of the winners of a tied vote."""
    D = np.array([[1.0, 2, 3, 4, 9], [9, 1, 1, 1, 1]])
    assert_each_among(student.knn_classify(D, np.array([5, 1, 1, 5, 3]), 4), [[1, 5], [1]])


@check("knn_regress")
@pytest.mark.parametrize(("k", "expected"), [(3, [4.5, 7.0]), (1, [1.5, 16.0]), (5, [6.3, 6.3])])
def test_small_means(student, k, expected):
    """Returns the mean target of the k nearest."""
    D = np.array([[0.0, 5, 1, 2, 6], [5, 3, 2, 7, 1]])
    result = assert_unchanged(student.knn_regress, D, np.array([1.5, 2, 3, 9, 16]), k)
    assert_close(result, np.array(expected))


@check("knn_regress")
def test_tied_neighbours(student):
    """Averages exactly k targets when distances tie."""
    result = student.knn_regress(np.array([[2.0, 1, 2, 5]]), np.array([10.0, 2, 30, 50]), 2)
    assert_each_among(result, [[6, 16]])


@check("distance_ratios")
def test_ratios_form(student):
    """Gives one ratio between 0 and 1 for each trial, drawn from `rng`."""
    ratios = student.distance_ratios(4, 3, 5, np.random.default_rng(0))
    assert_shape(ratios, (5,))
    assert ((ratios > 0) & (ratios < 1)).all(), "Nearest over farthest lies between 0 and 1."
    assert len(set(ratios)) == 5, "Each trial needs new points."
    assert_uses_generator(student.distance_ratios, 4, 3, 5)


@check("distance_ratios", hint="Use Euclidean distance, and draw the query as well as n points.")
@pytest.mark.parametrize(
    ("n", "d", "mean", "spread"), [(25, 30, 0.668, 0.052), (2, 3, 0.674, 0.215)]
)
def test_mean_ratio(student, rng, n, d, mean, spread):
    """The ratios have the right mean."""
    found = np.mean(student.distance_ratios(n, d, 500, rng))
    assert abs(found - mean) < 5.5 * spread / 500**0.5, (
        f"With n = {n} and d = {d}, the mean ratio should be near {mean}, not {found:.3f}."
    )


@check("lloyd")
def test_small_inertia(student):
    """Sums the squared distances to the nearest centres."""
    X = np.array([[0.0, 0], [0, 2], [7, 0], [4, 1], [10, 9]])
    assert_close(student.inertia(X, np.array([[0.0, 0], [4, 0], [10, 7]])), 18.0)


@check("lloyd")
def test_small_step(student):
    """Labels five points by the old centres, then moves the centres."""
    X = np.array([[0.0, 0], [1, 2], [3, 0], [12, 1], [10, 9]])
    result = assert_unchanged(student.lloyd_step, X, np.array([[0.0, 0], [5, 0], [10, 11]]))
    centres, labels = pair(result, "new_centres, labels")
    assert_close(centres, np.array([[0.5, 1], [7.5, 0.5], [10, 9]]), name="the new centres")
    assert_close(labels, np.array([0, 0, 1, 1, 2]), name="the labels", like_types=False)


@check("lloyd")
def test_empty_cluster(student):
    """Leaves a centre with no points where it is."""
    X = np.array([[0.0, 0], [2, 0], [8, 1], [8, 3]])
    result = student.lloyd_step(X, np.array([[0.0, 1], [50, 60], [9, 2]]))
    centres, _ = pair(result, "new_centres, labels")
    assert_close(centres, np.array([[1.0, 0], [50, 60], [8, 2]]), name="the new centres")


@check("kmeans_plus_plus")
def test_no_repeats(student, rng):
    """Picks each different row once, when k is the number of them."""
    rows = np.array([[0.0, 0], [1, 0], [0, 2], [30, 30]])
    X = np.repeat(rows, [5, 1, 2, 3], axis=0)
    for centres in run_inside(repeated, student.kmeans_plus_plus, 5, X, 4, rng):
        assert_close(centres, rows, up_to="permutation", name="the centres")


@check("kmeans_plus_plus")
@pytest.mark.parametrize("X", [points(1, 30, 2)])
def test_start_uses_generator(student, X):
    """Draws from `rng`, and leaves X alone."""
    assert_unchanged(student.kmeans_plus_plus, X, 6, np.random.default_rng(0))
    assert_uses_generator(student.kmeans_plus_plus, X, 6)


@check("kmeans_plus_plus", hint="Draw the first uniformly, and the next by squared distance.")
def test_outlier_chance(student, rng):
    """Includes an outlying point as often as the rule says."""
    X = np.array([[0.0]] * 8 + [[1.0]] * 8 + [[4.0]])
    draws = np.array(run_inside(repeated, student.kmeans_plus_plus, 500, X, 2, rng))
    assert_shape(draws[0], (2, 1))
    share = np.mean((draws == 4).any(axis=(1, 2)))
    assert abs(share - 0.622) < 0.115, f"The point 4 is a centre in {share:.0%} of starts, not 62%."


@check("kmeans")
def test_three_groups(student, rng):
    """Finds the centres of three distant groups, in any order."""
    middles = np.array([[0.0, 0], [900, 0], [0, 700]])
    X = np.concatenate([middles + 0.25, middles - 0.25])
    result = assert_unchanged(student.kmeans, X, 3, 2, rng)
    assert_fixed_point(X, 3, result)
    assert_close(result[0], middles, up_to="permutation", name="the centres")


@check("kmeans", hint="Start each run from k-means++.")
def test_lone_points(student, rng):
    """Gives four distant, lone points their own centres in a single run."""
    lone = np.array([[500.0, 0], [600, 0], [700, 0], [800, 0]])
    X = np.vstack([np.linspace([0, -0.001], [0, 0.001], 50), lone])
    centres, _ = pair(student.kmeans(X, 5, 1, rng), "centres, labels")
    assert_close(centres, np.vstack([[0, 0], lone]), up_to="permutation", name="the centres")


@check("kmeans")
@pytest.mark.parametrize("X", [points(2, 120, 2)])
def test_settles(student, rng, X):
    """Runs until it reaches a fixed point."""
    assert_fixed_point(X, 5, student.kmeans(X, 5, 2, rng))


@check("kmeans", hint="Give each run a new start, and keep the run with the lowest inertia.")
@pytest.mark.parametrize("X", [points(83, 10, 2)])
def test_best_run(student, reference, rng, X):
    """Returns the best of 30 runs."""
    best, _ = reference.kmeans(X, 3, 60, np.random.default_rng(0))
    for result in run_inside(repeated, student.kmeans, 3, X, 3, 30, rng):
        assert_fixed_point(X, 3, result)
        assert_close(result[0], best, up_to="permutation", name="the centres")


@check("covariance")
def test_small_covariance(student):
    """Gives the covariance of three points in the plane."""
    result = assert_unchanged(student.covariance, np.array([[1.0, 8], [2, 2], [3, 2]]))
    assert_close(result, np.array([[1.0, -3], [-3, 12]]))


@check("covariance")
def test_distant_column(student):
    """Stays accurate on one column far from the origin."""
    assert_close(student.covariance(1e9 + np.array([[1.0], [3], [5]])), np.array([[4.0]]))


@check("pca")
def test_line(student):
    """Finds the direction of four points on a line that misses the origin."""
    X = np.array([[10.0, 0, 5], [12, 3, 11], [14, 6, 17], [16, 9, 23]])
    components, variances = pair(assert_unchanged(student.pca, X, 1), "components, variances")
    assert_close(components, np.array([[2, 3, 6]]) / 7, up_to="sign", name="the components")
    assert_close(variances, np.array([245 / 3]), name="the variances")


@check("pca")
@pytest.mark.parametrize(("X", "k"), [(points(3, 6, 4), 2), (points(4, 4, 5), 3)])
def test_leading_components(student, reference, X, k):
    """Returns the leading components, with either sign, and their variances."""
    components, variances = pair(student.pca(X, k), "components, variances")
    expected = reference.pca(X, k)
    assert_close(components, expected[0], up_to="sign", name="the components")
    assert_close(variances, expected[1], name="the variances")


@check("pca", hint="`np.cov` gives one number for one column. Your `covariance` gives a matrix.")
def test_one_column(student):
    """Handles data with a single column."""
    components, variances = pair(
        student.pca(np.array([[1.0], [3], [5]]), 1), "components, variances"
    )
    assert_close(components, np.array([[1.0]]), up_to="sign", name="the components")
    assert_close(variances, np.array([4.0]), name="the variances")


@check("pca")
def test_square(student):
    """Spans the plane of a square, whose two variances are equal."""
    plane = np.array([[1.0, 2, 2], [2, 1, -2]])
    components, _ = pair(student.pca(np.vstack([plane, -plane]) + 5, 2), "components, variances")
    assert_close(components, plane, up_to="subspace", name="the components")
    assert_orthonormal(components)


@check("projection")
def test_small_scores(student):
    """Scores three points on one component."""
    X, mean = np.array([[4.0, 6], [1, 2], [1, -3]]), np.array([1.0, 2])
    scores = assert_unchanged(student.project, X, mean, np.array([[0.6, 0.8]]))
    assert_close(scores, np.array([[5.0], [0], [-4]]))


@check("projection")
def test_small_rebuild(student):
    """Rebuilds three points from one score each."""
    scores, mean = np.array([[5.0], [0], [-4]]), np.array([1.0, 2])
    rebuilt = assert_unchanged(student.reconstruct, scores, mean, np.array([[0.6, 0.8]]))
    assert_close(rebuilt, np.array([[4, 6], [1, 2], [-1.4, -1.2]]))


@check("best_rank_k")
@pytest.mark.parametrize(("k", "kept"), [(2, [0.0, -5, 3]), (1, [0.0, -5, 0]), (0, [0.0, 0, 0])])
def test_diagonal(student, k, kept):
    """Keeps the k largest entries, by size, of a diagonal matrix."""
    result = assert_unchanged(student.best_rank_k, np.eye(4, 3) * [2, -5, 3], k)
    assert_close(result, np.eye(4, 3) * kept, atol=1e-9)


@check("best_rank_k")
@pytest.mark.parametrize(("A", "k"), [(points(5, 5, 3), 2), (points(6, 3, 4), 1)])
def test_tall_and_wide(student, reference, A, k):
    """Approximates a tall matrix and a wide one."""
    assert_close(student.best_rank_k(A, k), reference.best_rank_k(A, k))
