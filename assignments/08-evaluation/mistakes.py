"""Wrong answers that we expect. A student whose output matches one gets its hint."""

import numpy as np

from grader.variants import equivalent, mistake
from solutions.evaluation import cross_validate, kfold_splits, strongest_columns, temporal_splits
from solutions.least_squares import standardise


def _complements(n, tests):
    return [(np.setdiff1d(np.arange(n), test), test) for test in tests]


@mistake("kfold_splits", hint="The folds follow the order of the table. Shuffle the rows first.")
def unshuffled(n, k, rng):
    return _complements(n, np.array_split(np.arange(n), k))


@mistake("kfold_splits", hint="Folds of n // k rows leave the last n % k rows untested.")
def remainder_lost(n, k, rng):
    return _complements(n, rng.permutation(n)[: n // k * k].reshape(k, -1))


mistake(
    "cross_validate",
    "np.mean(miss**2)",
    "np.sum(miss**2)",
    hint="That is each split's sum of squared errors. Take the mean.",
)
mistake(
    "cross_validate",
    "learner(X[train], y[train], X[test])",
    "learner(X, y, X[test])",
    hint="The learner has seen the test rows. Give it only the rows in `train`.",
)


@mistake(
    "group_splits", hint="This divides rows, so a group can land on both sides. Divide groups."
)
def groups_on_both_sides(groups, k):
    return _complements(len(groups), np.array_split(np.arange(len(groups)), k))


mistake(
    "group_splits",
    "np.unique(groups, return_inverse=True)[1] % k",
    "groups % k",
    hint="Labels need not be 0, 1, 2, ... Number the different labels first, then deal them out.",
)
mistake(
    "temporal_splits",
    "np.argsort(times)",
    "np.arange(len(times))",
    hint="The last rows of the table need not be the latest. Order the rows by `times`.",
)
mistake(
    "temporal_splits",
    "times < times[test].min() - gap",
    "(times < times[test].min() - gap) | (times > times[test].max() + gap)",
    hint="A training set holds rows from after its test block. Train on the past alone.",
)
mistake(
    "temporal_splits",
    " - gap",
    "",
    hint="Rows in the `gap` just before a test block should be left out of its training set.",
)
mistake(
    "bootstrap_interval",
    "rng.integers(n, size=n)",
    "rng.permutation(n)",
    hint="Without replacement every resample holds the same rows, so the statistic never varies.",
)
mistake(
    "bootstrap_interval",
    "[(1 - level) / 2, (1 + level) / 2]",
    "[1 - level, level]",
    hint="The two tails share 1 - level: a 90% interval leaves 5% on each side.",
)
mistake(
    "compare_runs",
    "ddof=1",
    "ddof=0",
    hint="The standard deviation here divides by R - 1, which is not numpy's default.",
)
mistake(
    "compare_runs",
    "gains.std(ddof=1)",
    "np.sqrt(errors.var(ddof=1) + baseline.var(ddof=1))",
    hint="The runs are paired. Subtract within each run, then find the spread of the differences.",
)
mistake(
    "compare_runs",
    " + np.mean(gains == 0) / 2",
    "",
    hint="A tied run counts as half a win.",
)
mistake(
    "bias_variance",
    "predictions.mean(axis=0) - truth",
    "predictions - truth",
    hint="That is bias and variance together. Average the models first, and then square the miss.",
)
mistake(
    "bias_variance",
    "predictions.var(axis=0)",
    "predictions.var(axis=1)",
    hint="The variance is across training sets, at one point: down a column of `predictions`.",
)
mistake(
    "bias_variance",
    "noise_sd**2",
    "noise_sd",
    hint="The noise term is a variance, and `noise_sd` is a standard deviation.",
)
mistake(
    "nested_cross_validate",
    "X[train], y[train], inner",
    "X, y, [(train, test)]",
    hint="The learner is being chosen on the outer test rows. Choose it on the inner splits.",
)
mistake(
    "nested_cross_validate",
    "X[train], y[train], inner",
    "X, y, inner",
    hint="Inner indices are positions in X[train]. Used on X itself, they reach outer test rows.",
)
mistake(
    "nested_cross_validate",
    "cross_validate(learners[best], X, y, [(train, test)])",
    "[scores[best]]",
    hint="The winning inner score is optimistic. Refit the winner and test it on the outer rows.",
)


@mistake(
    "scaled_errors", hint="The mean and spread still come from the whole table, test rows too."
)
def scaled_before_the_split(learner, X, y, splits):
    return cross_validate(learner, standardise(X, X), y, splits)


mistake(
    "scaled_errors",
    "standardise(X_test, X_train)",
    "standardise(X_test, X_test)",
    hint="The test rows are scaled by their own statistics. Use those of the training rows.",
)


@mistake("selected_errors", hint="The test rows help to choose the columns. Choose in each split.")
def selected_before_the_split(learner, X, y, splits, n_keep):
    return cross_validate(learner, X[:, strongest_columns(X, y, n_keep)], y, splits)


@mistake("merged_errors", hint="Copies of a record fall on both sides. Split records, not rows.")
def copies_on_both_sides(learner, X, y, k, rng):
    return cross_validate(learner, X, y, kfold_splits(len(X), k, rng))


mistake(
    "merged_errors",
    "np.unique(X, axis=0,",
    "np.unique(X[:, 0], axis=0,",
    hint="Different records can agree in their first column. Compare whole rows.",
)


@mistake("forecast_errors", hint="Shuffled times let the model train on the future. Keep them.")
def shuffled_time(learner, X, y, times, delay, k, test_size):
    shuffled = np.random.default_rng(0).permutation(times)
    return cross_validate(learner, X, y, temporal_splits(shuffled, k, test_size, delay))


mistake(
    "forecast_errors",
    "gap=delay",
    "gap=0",
    hint="The rows just before a block are in the past, but their targets are not yet known.",
)
mistake(
    "off_sample_accuracies",
    "np.setdiff1d(rows, train)",
    "rows",
    hint="Score only the rows outside `train`: any learner can memorise the rest.",
)
mistake(
    "off_sample_accuracies",
    ">> rows)",
    ">> rows[::-1])",
    hint="Row 0 takes the lowest bit of the target's number, not the highest.",
)

equivalent(
    "nested_cross_validate",
    "inner).mean()",
    "inner).sum()",
    reason="Every learner has the same number of inner splits, so sums and means rank alike.",
)
