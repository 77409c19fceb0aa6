"""The checks that carry the points for neighbours, k-means and PCA."""

from collections import Counter
from itertools import combinations, permutations

import numpy as np
import pytest

from grader.checks import assert_close, assert_distribution, assert_unchanged, check, run_inside

from .public_checks import (
    assert_assigned,
    assert_balanced,
    assert_each_among,
    assert_fixed_point,
    assert_orthonormal,
    assert_shape,
    assert_uses_generator,
    pair,
    points,
    repeated,
)

PAIRS = [
    (points(10 + m, m, d), points(20 + n, n, d))
    for m, n, d in [(5, 8, 3), (9, 2, 6), (1, 4, 2), (3, 1, 5), (4, 7, 1)]
]


@check("distances")
@pytest.mark.parametrize(("A", "B"), PAIRS)
def test_squared(student, reference, A, B):
    """Squared distances are right for arrays of many shapes."""
    result = assert_unchanged(student.squared_distances, A, B)
    assert_close(result, reference.squared_distances(A, B))


@check("distances")
@pytest.mark.parametrize(("A", "B"), PAIRS)
def test_euclidean(student, reference, A, B):
    """Euclidean distances are right for arrays of many shapes."""
    result = assert_unchanged(student.euclidean_distances, A, B)
    assert_close(result, reference.euclidean_distances(A, B), atol=1e-5)


@check("distances")
@pytest.mark.parametrize(("A", "B"), PAIRS)
def test_manhattan(student, reference, A, B):
    """Manhattan distances are right for arrays of many shapes."""
    result = assert_unchanged(student.manhattan_distances, A, B)
    assert_close(result, reference.manhattan_distances(A, B))


@check("distances")
@pytest.mark.parametrize("A", [points(30, 60, 9)])
def test_shared_rows(student, reference, A):
    """Rows that A and B share give neither a negative squared distance nor NaN."""
    B = A[:45]
    squared = student.squared_distances(A, B)
    assert_close(squared, reference.squared_distances(A, B))
    assert squared.min() >= 0, "A squared distance is negative."
    assert_close(student.euclidean_distances(A, B), np.sqrt(squared), atol=1e-5)


def neighbour_problem(seed, m, n, k, tied=False):
    """Distances that include zeros, labels with gaps, targets, and k."""
    rng = np.random.default_rng(seed)
    D = rng.integers(3, size=(m, n)) if tied else rng.random((m, n)).argsort(axis=1)
    return D * 0.37, rng.choice([0, 3, 4, 11], n), rng.normal(size=n), k


def neighbourhoods(row, k):
    """Every set of k nearest points that ties allow."""
    edge = np.sort(row)[k - 1]
    inside, tied = np.flatnonzero(row < edge), np.flatnonzero(row == edge)
    return [[*inside, *extra] for extra in combinations(tied, k - len(inside))]


def assert_votes(student, D, labels, k):
    allowed = []
    for row in D:
        tallies = [Counter(labels[near].tolist()) for near in neighbourhoods(row, k)]
        allowed.append(sorted({c for t in tallies for c in t if t[c] == max(t.values())}))
    assert_each_among(assert_unchanged(student.knn_classify, D, labels, k), allowed)


DISTINCT = [
    neighbour_problem(seed, *sizes)
    for seed, sizes in enumerate([(30, 17, 5), (12, 9, 1), (25, 14, 4), (1, 6, 3), (4, 7, 7)])
]
TIED = [neighbour_problem(7, 30, 9, 4, tied=True), neighbour_problem(8, 20, 8, 3, tied=True)]


@check("knn_classify", weight=2)
@pytest.mark.parametrize(("D", "labels", "targets", "k"), DISTINCT)
def test_votes(student, D, labels, targets, k):
    """Returns a commonest label, for several classes and k from 1 to n."""
    assert_votes(student, D, labels, k)


@check("knn_classify")
@pytest.mark.parametrize(("D", "labels", "targets", "k"), TIED)
def test_votes_with_ties(student, D, labels, targets, k):
    """Counts exactly k votes when distances tie."""
    assert_votes(student, D, labels, k)


@check("knn_regress", weight=3)
@pytest.mark.parametrize(("D", "labels", "targets", "k"), DISTINCT)
def test_means(student, reference, D, labels, targets, k):
    """Returns the neighbours' mean target, for k from 1 to n."""
    result = assert_unchanged(student.knn_regress, D, targets, k)
    assert_close(result, reference.knn_regress(D, targets, k))


@check("knn_regress")
@pytest.mark.parametrize(("D", "labels", "targets", "k"), TIED)
def test_means_with_ties(student, D, labels, targets, k):
    """Averages exactly k targets when distances tie."""
    allowed = [[targets[near].mean() for near in neighbourhoods(row, k)] for row in D]
    assert_each_among(student.knn_regress(D, targets, k), allowed)


# Quantiles of the ratio for each (n, d), from 200,000 trials.
LEVELS = [0, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1]
QUANTILES = {  # in thousandths
    (3, 1): [0, 3.5, 19, 38, 80, 127, 180, 239, 309, 391, 493, 632, 736, 878, 1000],
    (4, 2): [0, 39, 90, 132, 195, 251, 304, 356, 412, 473, 543, 640, 713, 830, 1000],
    (30, 40): [500, 580, 618, 637.5, 660, 675, 688, 700, 711, 722, 735, 753, 767, 791, 850],
}


def assert_ratios(student, rng, n, d):
    ratios = student.distance_ratios(n, d, 1500, rng)
    assert_shape(ratios, (1500,))
    # The table is within 0.012 of the true distribution; the stricter rate leaves room for that.
    assert_distribution(
        ratios,
        size=1500,
        cdf=lambda r: np.interp(1000 * r, QUANTILES[n, d], LEVELS),
        false_failure=1e-9,
    )


@check("distance_ratios", hint="Each trial has n points as well as the query.")
@pytest.mark.parametrize(("n", "d"), [(3, 1), (4, 2)])
def test_few_dimensions(student, rng, n, d):
    """Ratios have the right distribution for a few points in low dimension."""
    assert_ratios(student, rng, n, d)


@check("distance_ratios", weight=2, hint="Use Euclidean distance, and draw the query at random.")
def test_many_dimensions(student, rng):
    """Ratios have the right distribution in high dimension, and are drawn from `rng`."""
    assert_ratios(student, rng, 30, 40)
    assert_uses_generator(student.distance_ratios, 6, 2, 9)


STEPS = [
    (points(40 + n, n, d), points(40 + n, n, d)[:k] + 0.0137)
    for n, k, d in [(25, 4, 3), (14, 2, 5), (9, 3, 1), (6, 1, 2)]
]


def assert_step(student, X, old):
    centres, labels = pair(assert_unchanged(student.lloyd_step, X, old), "new_centres, labels")
    assert_shape(centres, old.shape, "the new centres")
    assert_assigned(X, old, labels)
    empty = ~np.isin(np.arange(len(old)), labels)
    assert_close(centres[empty], old[empty], name="the centres with no points")
    assert_balanced(X, centres, labels)


@check("lloyd")
@pytest.mark.parametrize(("X", "centres"), STEPS)
def test_inertia(student, reference, X, centres):
    """The inertia is the sum of squared distances to the nearest centres."""
    assert_close(assert_unchanged(student.inertia, X, centres), reference.inertia(X, centres))


@check("lloyd", weight=2)
@pytest.mark.parametrize(("X", "centres"), STEPS)
def test_step(student, X, centres):
    """Labels points by the old centres, and moves the centres to their means."""
    assert_step(student, X, centres)


@check("lloyd")
@pytest.mark.parametrize(
    ("X", "centres"),
    [
        (points(50, 12, 3), points(51, 5, 3) + np.array([[80], [0], [0], [0], [-90]])),
        (points(52, 1, 2), points(53, 3, 2)),
        (np.array([[0.0], [1], [2], [3], [4]]), np.array([[1.0], [3], [3]])),
    ],
)
def test_awkward_steps(student, X, centres):
    """Copes with empty clusters and with tied centres."""
    assert_step(student, X, centres)


def chances_of_sets(X, k):
    """The exact probability of each set of rows under k-means++, whatever order it is drawn in."""
    squared = np.sum((X[:, None] - X) ** 2, axis=2)
    chances = Counter()
    for order in permutations(range(len(X)), k):
        chance = 1 / len(X)
        for step in range(1, k):
            weights = squared[list(order[:step])].min(axis=0)
            chance *= weights[order[step]] / weights.sum()
        chances[f"rows {sorted(order)}"] += chance
    return chances


def assert_starts(student, rng, k, size):
    X = np.array([[0.0, 0], [1, 0.5], [0, 2], [3, 2], [5, 3.5]])
    draws = np.array(run_inside(repeated, student.kmeans_plus_plus, size, X, k, rng))
    assert_shape(draws[0], (k, 2))
    matches = np.isclose(draws[:, :, None], X).all(axis=3)
    assert matches.any(axis=2).all(), "Each centre should be a row of X."
    sets = [f"rows {sorted(rows)}" for rows in matches.argmax(axis=2).tolist()]
    assert_distribution(sets, size=size, probabilities=chances_of_sets(X, k))


@check("kmeans_plus_plus", hint="Every row is equally likely to be the first centre.")
@pytest.mark.parametrize("X", [points(60, 40, 3)])
def test_first_centre(student, rng, X):
    """Draws the first centre uniformly, from `rng`, and leaves X alone."""
    assert_starts(student, rng, 1, 600)
    assert_unchanged(student.kmeans_plus_plus, X, 5, rng)
    assert_uses_generator(student.kmeans_plus_plus, X, 5)


@check("kmeans_plus_plus", weight=2, hint="Probabilities are proportional to squared distance.")
def test_second_centre(student, rng):
    """Draws pairs of centres with the right probabilities."""
    assert_starts(student, rng, 2, 2500)


@check("kmeans_plus_plus", hint="Measure to the nearest of all the centres chosen so far.")
def test_later_centres(student, rng):
    """Draws later centres with the right probabilities, and never the same point twice."""
    rows = points(61, 6, 3)
    centres = student.kmeans_plus_plus(np.repeat(rows, 4, axis=0), 6, rng)
    assert_close(centres, rows, up_to="permutation", name="the centres")
    assert_starts(student, rng, 3, 1000)


@check("kmeans", weight=2)
@pytest.mark.parametrize(
    ("X", "k", "restarts"),
    [(points(70, 400, 3), 7, 1), (points(71, 90, 2), 4, 3), (points(72, 8, 5), 1, 2)],
)
def test_fixed_points(student, rng, X, k, restarts):
    """Returns a fixed point of Lloyd's algorithm, with labels that belong to its centres."""
    assert_fixed_point(X, k, assert_unchanged(student.kmeans, X, k, restarts, rng))


@check("kmeans", hint="Start each run from k-means++.")
def test_small_distant_groups(student, rng):
    """Finds small, distant groups beside a large one in a single run."""
    sizes = [90, 2, 3, 2, 4, 2, 3, 2]
    groups = np.repeat(np.arange(8), sizes)
    X = 300 * points(73, 8, 3)[groups] + rng.normal(0, 0.002, (len(groups), 3))
    centres, _ = pair(student.kmeans(X, 8, 1, rng), "centres, labels")
    means = np.array([X[groups == group].mean(axis=0) for group in range(8)])
    assert_close(centres, means, up_to="permutation", name="the centres")


@check("kmeans", hint="Give each run a new start, and keep the run with the lowest inertia.")
@pytest.mark.parametrize("X", [points(75, 10, 2)])
def test_restarts(student, reference, rng, X):
    """The best of 36 runs is the best of all groupings of ten points."""
    for result in run_inside(repeated, student.kmeans, 8, X, 3, 36, rng):
        assert_fixed_point(X, 3, result)
        assert_close(
            reference.inertia(X, result[0]), 29.9240333, name="the inertia of your centres"
        )


@check("covariance", weight=3)
@pytest.mark.parametrize("X", [points(80, 9, 4), points(81, 2, 5), points(82, 7, 3) * [1, 0, 1]])
def test_covariances(student, reference, X):
    """Is right for tall data, wide data and a constant column."""
    assert_close(assert_unchanged(student.covariance, X), reference.covariance(X))


@check("covariance")
@pytest.mark.parametrize("X", [points(83, 6, 1), points(84, 12, 3) + 1e8])
def test_awkward_covariances(student, reference, X):
    """Is right for a single column, and for data far from the origin."""
    assert_close(student.covariance(X), reference.covariance(X), atol=1e-5)


DATA = [
    (points(90, 20, 6), 3),
    (points(91, 9, 4), 4),
    (points(92, 5, 8), 2),
    (points(93, 12, 5) * [1, 1, 0, 1, 1] + 7, 4),
    (points(94, 6, 1), 1),
]


@check("pca", weight=3)
@pytest.mark.parametrize(("X", "k"), DATA)
def test_components(student, reference, X, k):
    """The rows are the leading components, in order, with either sign."""
    components, _ = pair(assert_unchanged(student.pca, X, k), "components, variances")
    assert_close(components, reference.pca(X, k)[0], up_to="sign", name="the components")


@check("pca")
@pytest.mark.parametrize(("X", "k"), DATA)
def test_variances(student, reference, X, k):
    """The variances are the largest eigenvalues of the covariance, largest first."""
    _, variances = pair(student.pca(X, k), "components, variances")
    assert_close(variances, reference.pca(X, k)[1], name="the variances")


def rotation(seed, d):
    return np.linalg.qr(np.random.default_rng(seed).normal(size=(d, d)))[0]


@check("pca")
@pytest.mark.parametrize("axes", [rotation(95, 6)])
def test_equal_variances(student, axes):
    """Gives orthonormal components that span the right subspaces when variances are equal."""
    arms = np.array([[5.0], [3], [3], [3], [1], [0.5]]) * axes
    components, _ = pair(student.pca(np.vstack([arms, -arms]) - 4, 4), "components, variances")
    assert_shape(components, (4, 6), "the components")
    assert_close(components[0], axes[0], up_to="sign", name="the first component")
    assert_close(components[1:], axes[1:4], up_to="subspace", name="the other components")
    assert_orthonormal(components)


FRAMES = [
    (points(100 + n, n, d), points(n, n, k), points(110, d), rotation(d, d)[:k])
    for n, d, k in [(7, 5, 3), (1, 4, 2), (6, 3, 1)]
]


@check("projection")
@pytest.mark.parametrize(("X", "scores", "mean", "components"), FRAMES)
def test_scores(student, reference, X, scores, mean, components):
    """Scores new points, measured from the given mean."""
    result = assert_unchanged(student.project, X, mean, components)
    assert_close(result, reference.project(X, mean, components))


@check("projection")
@pytest.mark.parametrize(("X", "scores", "mean", "components"), FRAMES)
def test_rebuilt(student, reference, X, scores, mean, components):
    """Rebuilds points in the original coordinates."""
    result = assert_unchanged(student.reconstruct, scores, mean, components)
    assert_close(result, reference.reconstruct(scores, mean, components))


@check("best_rank_k", weight=2)
@pytest.mark.parametrize(
    ("A", "k"), [(points(120, 9, 5), 3), (points(121, 4, 7), 2), (points(122, 6, 3), 1)]
)
def test_approximations(student, reference, A, k):
    """Finds the best approximation of tall and wide matrices."""
    assert_close(assert_unchanged(student.best_rank_k, A, k), reference.best_rank_k(A, k))


@check("best_rank_k")
@pytest.mark.parametrize("k", [2, 0, 5])
def test_extreme_ranks(student, k):
    """Has the least error at rank zero, at full rank, and between equal singular values."""
    singular = np.array([6.0, 2, 2, 1, 0])
    A = (rotation(123, 7)[:, :5] * singular) @ rotation(124, 5)
    result = student.best_rank_k(A, k)
    assert_shape(result, A.shape)
    assert np.linalg.matrix_rank(result, tol=1e-6) <= k, f"The rank should be at most {k}."
    error, least = np.sum((A - result) ** 2), np.sum(singular[k:] ** 2)
    assert_close(error, least, name="the sum of squared errors")
