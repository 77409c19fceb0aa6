"""Right answers written another way. `grader audit` requires each to pass."""

from statistics import NormalDist

import numpy as np

from grader.variants import alternative
from solutions.evaluation import cross_validate, group_splits, strongest_columns


@alternative("kfold_splits")
def slices_of_a_shuffle(n, k, rng):
    folds = np.array_split(np.argsort(rng.random(n)), k)[::-1]
    return [(np.concatenate(folds[:j] + folds[j + 1 :]), folds[j]) for j in range(k)]


@alternative("group_splits")
def largest_group_to_smallest_fold(groups, k):
    labels, sizes = np.unique(groups, return_counts=True)
    folds = [[] for _ in range(k)]
    for label in labels[np.argsort(-sizes)]:
        min(folds, key=len).extend(np.flatnonzero(groups == label))
    return [(np.setdiff1d(np.arange(len(groups)), fold), np.array(fold)) for fold in folds]


@alternative("temporal_splits")
def by_binary_search(times, k, test_size, gap):
    order, splits = np.argsort(times), []
    for start in range(len(times) - k * test_size, len(times), test_size):
        end = np.searchsorted(times[order], times[order[start]] - gap)
        splits.append([order[:end][::-1], np.sort(order[start : start + test_size])])
    return splits


@alternative("bootstrap_interval")
def basic_interval(data, statistic, level, n_resamples, rng):
    rows = rng.choice(len(data), (len(data), n_resamples)).T
    values = [statistic(resample) for resample in data[rows]]
    return 2 * statistic(data) - np.percentile(values, [50 + 50 * level, 50 - 50 * level])


@alternative("bootstrap_interval")
def bca_interval(data, statistic, level, n_resamples, rng):
    normal, n = NormalDist(), len(data)
    values = np.array([statistic(rng.choice(data, n)) for _ in range(n_resamples)])
    bias = normal.inv_cdf(np.mean(values < statistic(data)))
    jackknife = np.array([statistic(np.delete(data, i, axis=0)) for i in range(n)])
    influence = jackknife.mean() - jackknife
    acceleration = np.sum(influence**3) / (6 * np.sum(influence**2) ** 1.5)
    shifted = [bias + normal.inv_cdf(tail) for tail in ((1 - level) / 2, (1 + level) / 2)]
    levels = [normal.cdf(bias + z / (1 - acceleration * z)) for z in shifted]
    return tuple(np.quantile(values, levels))


@alternative("bias_variance")
def variance_by_subtraction(predictions, truth, noise_sd):
    misses = predictions - truth
    squared_bias = np.mean(misses.mean(axis=0) ** 2)
    return np.array([squared_bias, np.mean(misses**2) - squared_bias, noise_sd * noise_sd])


@alternative("nested_cross_validate")
def with_composed_indices(learners, X, y, splits, inner_splits):
    chosen = []
    for train, _ in splits:
        inner = [(train[a], train[b]) for a, b in inner_splits(len(train))]
        scores = [sum(cross_validate(learner, X, y, inner)) for learner in learners]
        chosen.append(scores.index(min(scores)))
    errors = [cross_validate(learners[c], X, y, splits)[j] for j, c in enumerate(chosen)]
    return np.array(errors), np.array(chosen)


@alternative("scaled_errors")
def whole_table_by_training_statistics(learner, X, y, splits):
    errors = []
    for train, test in splits:
        spread = X[train].std(axis=0)
        spread[spread == 0] = 1
        errors += [*cross_validate(learner, (X - X[train].mean(0)) / spread, y, [(train, test)])]
    return np.array(errors)


@alternative("selected_errors")
def columns_in_table_order(learner, X, y, splits, n_keep):
    errors = []
    for train, test in splits:
        kept = X[:, np.sort(strongest_columns(X[train], y[train], n_keep))]
        errors.append(np.mean((y[test] - learner(kept[train], y[train], kept[test])) ** 2))
    return np.array(errors)


@alternative("merged_errors")
def copies_kept_as_groups(learner, X, y, k, rng):
    numbers = {}
    records = np.array([numbers.setdefault(tuple(row), len(numbers)) for row in X])
    return cross_validate(learner, X, y, group_splits(records, k))


@alternative("off_sample_accuracies")
def with_float_labels(learner, X, train):
    test, accuracies = [i for i in range(len(X)) if i not in train], []
    for t in range(2 ** len(X)):
        y = np.array([float(t // 2**i % 2) for i in range(len(X))])
        accuracies.append(1 - np.abs(learner(X[train], y[train], X[test]) - y[test]).mean())
    return np.array(accuracies)
