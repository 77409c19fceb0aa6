"""The reference for neighbours, k-means and PCA, against independent oracles."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from benchmarks.published import a07_neighbours_clusters_pca as published
from solutions import clustering, neighbours, pca


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.mark.parametrize(
    ("function", "metric"),
    [
        (neighbours.squared_distances, "sqeuclidean"),
        (neighbours.euclidean_distances, "euclidean"),
        (neighbours.manhattan_distances, "cityblock"),
    ],
)
def test_distances_match_scipy(rng, function, metric):
    A = rng.normal(3, 2, (40, 6))
    B = np.vstack([A[:20], rng.normal(size=(9, 6))])
    assert_allclose(function(A, B), cdist(A, B, metric), atol=1e-6)
    assert function(A, B).min() >= 0


@pytest.mark.parametrize("k", [1, 4, 9, 50])
def test_knn_matches_sklearn(rng, k):
    X, queries = rng.normal(size=(50, 3)), rng.normal(size=(30, 3))
    labels, targets, D = rng.choice([0, 2, 5], 50), rng.normal(size=50), cdist(queries, X)
    classes = KNeighborsClassifier(k).fit(X, labels).predict(queries)
    assert_array_equal(neighbours.knn_classify(D, labels, k), classes)
    values = KNeighborsRegressor(k).fit(X, targets).predict(queries)
    assert_allclose(neighbours.knn_regress(D, targets, k), values)


def test_knn_overfits_label_noise_only_for_small_k():
    train, test = published.noisy_label_errors(1)
    assert train == 0 and 0.15 < test < 0.27
    train, test = published.noisy_label_errors(21)
    assert test < 0.05 < 0.15 < train
    assert published.noisy_label_errors(299)[1] > 0.3


def test_distance_ratios_match_a_simulation_with_scipy(rng):
    trials = [cdist(rng.random((1, 4)), rng.random((6, 4))) for _ in range(3000)]
    expected = [D.min() / D.max() for D in trials]
    assert stats.ks_2samp(neighbours.distance_ratios(6, 4, 3000, rng), expected).pvalue > 1e-3


def test_distance_ratios_grow_with_the_dimension():
    medians = published.median_ratios()
    assert medians == sorted(medians)
    assert medians[0] < 0.1 and medians[2] > 0.5 and medians[3] > 0.85


def test_lloyd_step_and_inertia_match_sklearn(rng):
    X = rng.normal(size=(60, 3))
    oracle = cluster.KMeans(4, init=X[:4], n_init=1, max_iter=1).fit(X)
    centres, labels = clustering.lloyd_step(X, X[:4])
    assert_allclose(centres, oracle.cluster_centers_)
    assert_array_equal(labels, cdist(X, X[:4]).argmin(axis=1))
    assert clustering.inertia(X, centres) == pytest.approx(oracle.inertia_)


def test_lloyd_step_keeps_the_centre_of_an_empty_cluster():
    centres, _ = clustering.lloyd_step(np.array([[0.0], [2]]), np.array([[0.5], [9]]))
    assert_array_equal(centres, [[1], [9]])


def test_kmeans_plus_plus_is_distributed_as_in_sklearn(rng):
    X, state = np.array([[0.0], [1], [3], [7]]), np.random.RandomState(0)
    actual = [clustering.kmeans_plus_plus(X, 3, rng).sum() for _ in range(800)]
    expected = [
        cluster.kmeans_plusplus(X, 3, n_local_trials=1, random_state=state)[0].sum()
        for _ in range(800)
    ]
    table = [[sums.count(total) for total in (4, 8, 10, 11)] for sums in (actual, expected)]
    assert stats.chi2_contingency(table).pvalue > 1e-3


def test_kmeans_finds_the_best_of_all_partitions(rng):
    X = rng.normal(size=(10, 2))
    members = np.eye(3)[list(product(range(3), repeat=10))]
    sums, sizes = np.einsum("pnk,nd->pkd", members, X), members.sum(axis=1)
    min_inertia = np.sum(X**2) - ((sums**2).sum(axis=2) / np.maximum(sizes, 1)).sum(axis=1).max()
    centres, _ = clustering.kmeans(X, 3, 100, rng)
    assert clustering.inertia(X, centres) == pytest.approx(min_inertia)


def test_kmeans_result_is_a_fixed_point_of_sklearn(rng):
    X = clustering.nine_blobs(rng)
    centres, labels = clustering.kmeans(X, 6, 1, rng)
    oracle = cluster.KMeans(6, init=centres, n_init=1, tol=0).fit(X)
    assert_allclose(centres, oracle.cluster_centers_, atol=1e-12)
    assert_array_equal(labels, oracle.labels_)


@pytest.mark.parametrize("shape", [(30, 5), (6, 9)])
def test_pca_matches_sklearn(rng, shape):
    X, held_out = rng.normal(4, 2, shape), rng.normal(size=(7, shape[1]))
    oracle = PCA(3, svd_solver="full").fit(X)
    components, variances = pca.pca(X, 3)
    assert_allclose(pca.covariance(X), np.cov(X.T))
    assert_allclose(np.abs(components @ oracle.components_.T), np.eye(3), atol=1e-10)
    assert_allclose(variances, oracle.explained_variance_)
    scores = pca.project(held_out, oracle.mean_, oracle.components_)
    assert_allclose(scores, oracle.transform(held_out))
    reconstructed = pca.reconstruct(scores, oracle.mean_, oracle.components_)
    assert_allclose(reconstructed, oracle.inverse_transform(scores))


@pytest.mark.parametrize("shape", [(12, 5), (6, 9)])
def test_best_rank_k_matches_sklearn(rng, shape):
    A, oracle = rng.normal(1, 1, shape), TruncatedSVD(3, algorithm="arpack", random_state=0)
    assert_allclose(pca.best_rank_k(A, 3), oracle.inverse_transform(oracle.fit_transform(A)))


@pytest.mark.parametrize("k", [1, 16, 40])
def test_pca_error_is_the_sum_of_discarded_eigenvalues(k):
    X, (reconstructed, error, variances) = load_digits().data, published.compress_digits(k)
    assert error == pytest.approx(variances[k:].sum())
    assert_allclose(
        reconstructed, X.mean(axis=0) + pca.best_rank_k(X - X.mean(axis=0), k), atol=1e-8
    )
    assert variances[:16].sum() / variances.sum() == pytest.approx(0.85, abs=0.005)
