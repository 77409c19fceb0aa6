"""Wrong answers that students give, each with the hint that it earns."""

import numpy as np

from grader.variants import equivalent, mistake

mistake(
    "squared_distances",
    "np.maximum(expanded, 0.0)",
    "expanded",
    hint="Round-off in the expanded square has left a value just below zero, and its root would "
    "be NaN. Raise negative entries to zero.",
)
mistake(
    "euclidean_distances",
    "np.sqrt(squared_distances(A, B))",
    "squared_distances(A, B)",
    hint="These distances are still squared.",
)
mistake(
    "manhattan_distances",
    "np.abs(A[:, None] - B).sum(axis=2)",
    "np.abs((A[:, None] - B).sum(axis=2))",
    hint="Take absolute values before summing, or differences of opposite sign cancel.",
)
mistake(
    "knn_classify",
    "_nearest(D, k)",
    "_nearest(-D, k)",
    hint="These are the k farthest points. `argsort` puts the smallest distances first.",
)
mistake(
    "knn_classify",
    "np.bincount(row).argmax()",
    "round(row.mean())",
    hint="Labels are names, so their average means nothing. Count the votes for each.",
)
mistake(
    "knn_classify",
    "np.bincount(row).argmax()",
    "np.unique(row, return_counts=True)[1].argmax()",
    hint="That is the winner's position among the labels that got votes. Return the label itself.",
)
mistake(
    "knn_regress",
    "targets[_nearest(D, k)].mean(axis=1)",
    "np.median(targets[_nearest(D, k)], axis=1)",
    hint="That is the median of the neighbours' targets. Return their mean.",
)


@mistake("knn_regress", hint="Points tied at the k-th distance all got in. Take exactly k.")
def all_within_radius(D, targets, k):
    return np.array([targets[row <= np.sort(row)[k - 1]].mean() for row in D])


mistake(
    "distance_ratios",
    "distances.min() / distances.max()",
    "(distances.min() / distances.max()) ** 2",
    hint="These are ratios of squared distances. Take the square root.",
)
mistake(
    "distance_ratios",
    "rng.random(d), ",
    "np.zeros(d), ",
    hint="You measure from a corner of the cube. The query is random, like the other points.",
)
mistake(
    "distance_ratios",
    "rng.random(d), rng.random((n, d))",
    "rng.normal(size=d), rng.normal(size=(n, d))",
    hint="These points are Gaussian. Draw them uniformly from the unit cube.",
)
mistake(
    "inertia",
    ".sum()",
    ".mean()",
    hint="The inertia is a sum over the points, not a mean.",
)
mistake(
    "lloyd_step",
    "np.unique(labels)",
    "range(len(centres))",
    hint="The mean of no points is NaN. A centre whose cluster is empty must stay where it is.",
)
mistake(
    "lloyd_step",
    "centres.copy()",
    "np.zeros_like(centres)",
    hint="A centre with no points has jumped to the origin. Leave it where it was.",
)
mistake(
    "kmeans_plus_plus",
    "squared_distances(X, X[chosen]).min(axis=1)",
    "np.sqrt(squared_distances(X, X[chosen]).min(axis=1))",
    hint="Your weights are distances. k-means++ uses their squares.",
)
mistake(
    "kmeans_plus_plus",
    "X[chosen]).min",
    "X[chosen[-1:]]).min",
    hint="You measure to the latest centre only, so an earlier one can be drawn again. Use the "
    "nearest of all the centres so far.",
)
mistake(
    "kmeans_plus_plus",
    "rng.choice(len(X), p=weights / weights.sum())",
    "weights.argmax()",
    hint="Always taking the farthest point chases outliers. Draw at random, by the weights.",
)
mistake(
    "kmeans",
    "return min(runs",
    "return max(runs",
    hint="This is the worst run. Lower inertia is better.",
)
mistake(
    "kmeans",
    "np.array_equal(centres, previous)",
    "np.any(centres == previous)",
    hint="The run ends as soon as one centre stays put. Go on until all of them do.",
)
mistake(
    "kmeans",
    "kmeans_plus_plus(X, k, rng)",
    "rng.permutation(X)[:k]",
    hint="Uniform starts miss small groups. Start each run from k-means++.",
)
mistake(
    "covariance",
    "(len(X) - 1)",
    "len(X)",
    hint="You divide by n. The sample covariance here divides by n - 1.",
)
mistake(
    "covariance",
    "X - X.mean(axis=0)",
    "X - X.mean()",
    hint="You subtract one overall mean. Each column has its own.",
)
mistake(
    "pca",
    "covariance(X)",
    "X.T @ X / (len(X) - 1)",
    hint="The data are not centred, so the first component leans towards the mean instead of "
    "following the spread. Subtract each column's mean first.",
)
mistake(
    "pca",
    "vectors[:, largest].T",
    "vectors[largest]",
    hint="`eigh` returns eigenvectors as columns, and you have taken its rows.",
)
mistake(
    "pca",
    "np.argsort(-values)",
    "np.argsort(values)",
    hint="`eigh` sorts in ascending order, so these are the directions of least variance.",
)
mistake(
    "pca",
    "np.argsort(-values)[:k]",
    "np.argsort(values)[-k:]",
    hint="These are the right components in ascending order. Put the largest variance first.",
)
mistake(
    "project",
    "X - mean",
    "X - X.mean(axis=0)",
    hint="New points are measured from the `mean` that you are given, not from their own.",
)
mistake(
    "reconstruct",
    "mean + ",
    "",
    hint="These points are still centred. Add the mean back.",
)
mistake(
    "best_rank_k",
    "np.linalg.svd(A,",
    "np.linalg.svd(A - A.mean(axis=0),",
    hint="You have centred the matrix. Approximate A itself.",
)
mistake(
    "best_rank_k",
    "Vt[:k]",
    "Vt[:, :k].T",
    hint="`svd` returns V already transposed: the right singular vectors are its rows.",
)

equivalent(
    "best_rank_k",
    "full_matrices=False",
    "full_matrices=True",
    reason="The extra singular vectors come after the first k, so they are never used.",
)
