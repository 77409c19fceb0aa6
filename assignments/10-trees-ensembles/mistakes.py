"""Wrong answers that we expect. A student whose output matches one gets its hint."""

import numpy as np

from grader.variants import equivalent, mistake
from solutions.trees import entropy, gini, grow_tree, predict_tree

mistake("predict_tree", "<=", "<", hint="A value equal to the threshold goes to the left.")

mistake(
    "gini",
    "counts.sum(axis=-1, keepdims=True)",
    "counts.sum()",
    hint="Each node's counts are divided by that node's own total. Sum over the last axis only.",
)
mistake("entropy", "np.log2", "np.log", hint="The entropy is in bits: use `np.log2`.")
mistake(
    "entropy",
    "np.where(shares > 0, shares, 1)",
    "shares",
    hint="An empty class gives 0 × log 0, which numpy makes NaN. It should add nothing.",
)


def search(X, y, criterion, min_leaf, combine):
    """The best split, where `combine(impurities)` is the impurity after splitting."""

    def impurity(part):
        counts = np.array([len(part) - part.sum(), part.sum()])
        if criterion == "variance":
            return part.var()
        return gini(counts) if criterion == "gini" else entropy(counts)

    found = []
    for j, column in enumerate(X.T):
        values = np.unique(column)
        for t in (values[:-1] + values[1:]) / 2:
            sides = y[column <= t], y[column > t]
            if min(map(len, sides)) >= min_leaf:
                after = combine([impurity(side) for side in sides])
                found.append((j, t, impurity(y) - after))
    return max(found, key=lambda candidate: candidate[2], default=None)


@mistake(
    "best_split",
    hint="Weight each side's impurity by its share of the rows. With a plain average, cutting off "
    "one row looks as good as purifying half of the data.",
)
def sides_averaged(X, y, criterion, min_leaf=1):
    return search(X, y, criterion, min_leaf, np.mean)


@mistake(
    "best_split",
    hint="The two sides' impurities are simply added. Weight each by its share of the rows.",
)
def sides_added(X, y, criterion, min_leaf=1):
    return search(X, y, criterion, min_leaf, sum)


mistake(
    "best_split",
    "values[:-1] < values[1:]",
    "values[:-1] <= values[1:]",
    hint="You cut between two rows with the same value, which no threshold can do.",
)
mistake(
    "best_split",
    ">= min_leaf",
    "> min_leaf",
    hint="A side with exactly `min_leaf` rows is allowed.",
)
mistake(
    "best_split",
    "if not allowed.any():",
    "if not (allowed & (_gains(y[order], criterion) > 1e-12)).any():",
    hint="Return the best allowed split even if it gains nothing: start the search below zero.",
)
mistake(
    "best_split",
    "middle if middle < high else low",
    "high",
    hint="A row equal to the threshold goes left, so the threshold must be below the upper value.",
)

mistake(
    "grow_tree",
    "max_depth > 0",
    "max_depth >= 0",
    hint="The tree is one level too deep. With `max_depth` at 0 it is a single leaf.",
)
mistake(
    "grow_tree",
    " and y.min() < y.max()",
    "",
    hint="A node whose targets are all equal is a leaf, although `best_split` would split it.",
)
mistake(
    "grow_tree",
    "if split is None:",
    "if split is None or split[2] < 1e-12:",
    hint="Do not stop at a gain of zero: the splits below it may gain a lot.",
)
mistake(
    "grow_tree",
    "best_split(X, y, criterion, min_leaf)",
    "best_split(X, y, criterion)",
    hint="Pass `min_leaf` on to `best_split`.",
)

mistake(
    "bootstrap_samples",
    "rng.integers(n, size=(n_samples, n))",
    "np.array([rng.permutation(n) for _ in range(n_samples)])",
    hint="Draw with replacement. Without it every sample holds the same rows, so all the trees "
    "agree and nothing is out of bag.",
)
mistake(
    "bootstrap_samples",
    "rng.integers(n,",
    "rng.integers(max(n - 1, 1),",
    hint="The last row is never drawn: `rng.integers` already excludes its upper end.",
)

mistake(
    "bag_trees",
    "in samples]",
    "in map(np.unique, samples)]",
    hint="Keep the repeats: a row that was drawn twice counts twice.",
)
mistake(
    "bag_trees",
    "X[rows], y[rows]",
    "X, y",
    hint="Every tree was grown on all the rows. Index `X` and `y` by the tree's own sample.",
)
mistake(
    "predict_average",
    "predict_tree(tree, X)",
    "predict_tree(tree, X) > 0.5",
    hint="Average the trees' predictions themselves, not their votes.",
)

mistake(
    "out_of_bag_error",
    "== 0",
    "> 0",
    hint="Those are the trees that saw each row. Use the ones whose samples do not contain it.",
)
mistake(
    "out_of_bag_error",
    "np.mean((averages - y[scored]) ** 2)",
    "np.sum((averages - y[scored]) ** 2) / len(y)",
    hint="Divide by the number of rows that have an out-of-bag prediction, not by all the rows.",
)


@mistake(
    "out_of_bag_error",
    hint="That is the error of single trees. Average the predictions for a row, and then square.",
)
def errors_of_single_trees(trees, samples, X, y):
    errors = [
        np.delete(predict_tree(tree, X) - y, rows) ** 2
        for tree, rows in zip(trees, samples, strict=True)
    ]
    return np.mean([part.mean() for part in errors])


mistake(
    "ensemble_variance",
    "correlation * variance + (1 - correlation) * variance / n_members",
    "variance / n_members",
    hint="That holds only for uncorrelated members. What they share does not average away.",
)
mistake(
    "variance_and_correlation",
    "(n_sets - 1)",
    "n_sets",
    hint="Divide by R - 1: the means were estimated from the same training sets.",
)
mistake(
    "variance_and_correlation",
    "predictions.mean(axis=0)",
    "predictions.mean(axis=(0, 2), keepdims=True)",
    hint="Centre each test point separately. Differences between points are signal, not variance.",
)
mistake(
    "variance_and_correlation",
    "covariance[~diagonal]",
    "covariance",
    hint="Leave the diagonal out of the correlation: it pairs each member with itself.",
)


@mistake(
    "grow_random_tree",
    hint="The features are drawn once for the whole tree, which then never sees the others. Draw "
    "them again at every node.",
)
def features_per_tree(X, y, criterion, max_depth, max_features, rng):
    visible = np.isin(range(X.shape[1]), rng.choice(X.shape[1], max_features, replace=False))
    return grow_tree(X * visible, y, criterion, max_depth)


mistake(
    "grow_random_tree",
    "replace=False",
    "replace=True",
    hint="A feature can be drawn twice, so too few are offered. Pass `replace=False`.",
)
mistake(
    "grow_random_tree",
    "int(features[column])",
    "column",
    hint="`best_split` counts the columns that it was given. Translate back to a column of `X`.",
)
mistake(
    "random_forest",
    "X[rows], y[rows]",
    "X, y",
    hint="Grow each tree on its own bootstrap sample, or its out-of-bag rows are not unseen.",
)
mistake(
    "random_forest",
    "max_features, rng)",
    "max_features, np.random.default_rng(0))",
    hint="Every tree starts from the same seed and draws the same features. Pass `rng` on.",
)

mistake(
    "adaboost_round",
    "weights[predictions != y].sum()",
    "np.mean(predictions != y)",
    hint="The error is the total weight of the misclassified rows, not their share of the rows.",
)
mistake("adaboost_round", "0.5 * ", "", hint="The vote is half of the logarithm.")
mistake(
    "adaboost_round",
    "updated / updated.sum()",
    "updated",
    hint="Normalise the new weights so that they sum to 1.",
)
mistake(
    "adaboost_round",
    "-alpha",
    "alpha",
    hint="The sign is reversed: a good learner's mistakes should gain weight.",
)

mistake("row_losses", " / 2", "", hint="The squared loss has a factor of one half.")
mistake(
    "row_losses",
    "np.logaddexp(0, scores)",
    "np.log(1 + np.exp(scores))",
    hint="`np.exp` overflows for large scores. `np.logaddexp` adds in the logarithms instead.",
)
mistake(
    "negative_gradient",
    "return y - ",
    "return -y + ",
    hint="That is the gradient. Boosting steps along its negative.",
)
mistake(
    "negative_gradient",
    "sigmoid(scores)",
    "scores",
    hint="The logistic gradient compares the label with a probability, not with the raw score.",
)

mistake(
    "fit_boosted",
    "negative_gradient(y, scores, loss)",
    "y",
    hint="Every tree is fitted to the targets, so all are the same. Fit each to the negative "
    "gradients at the current scores: what the model still gets wrong.",
)
mistake(
    "fit_boosted",
    "negative_gradient(y, scores, loss)",
    "y - scores",
    hint="`y - scores` is the negative gradient of the squared loss only.",
)
mistake(
    "fit_boosted",
    "scores += rate * ",
    "scores += ",
    hint="Apply `rate` during fitting too, or later trees correct a model that you never use.",
)
mistake(
    "fit_boosted",
    "np.log(mean / (1 - mean))",
    "mean",
    hint="A logistic score is a log-odds, so the start is the log-odds of the mean label.",
)
mistake(
    "predict_boosted",
    'model["rate"] * steps',
    "steps",
    hint="The leaves do not include the rate. Multiply the trees' predictions by it.",
)

mistake(
    "permutation_importance",
    " - error(X)",
    "",
    hint="Subtract the error on the unshuffled table, so that an unused feature scores 0.",
)
mistake(
    "permutation_importance",
    "X.copy()",
    "X",
    hint="You shuffle `X` itself, so each shuffle spoils the next. Use a fresh copy each time.",
)
mistake(
    "permutation_importance",
    "table[:, feature] = X[order, feature]",
    "table[order, feature] = X[:, feature]",
    hint="That applies the inverse permutation. Row `i` receives the value from row `order[i]`.",
)

for name, call in {
    "grow_tree": "best_split(X, y, criterion",
    "bag_trees": "y[rows], criterion",
    "grow_random_tree": "features], y, criterion",
    "random_forest": "y[rows], criterion",
}.items():
    mistake(name, call, call.replace("criterion", '"variance"'), hint="Pass `criterion` on.")

equivalent("entropy", "shares, 1)", "shares, 2)", reason="That logarithm is multiplied by zero.")
equivalent(
    "best_split",
    "middle < high",
    "middle >= high",
    reason="It returns the lower value, and the handout accepts any threshold in the gap.",
)
equivalent("adaboost_round", "y * predictions", "y / predictions", reason="Predictions are ±1.")
equivalent("adaboost_round", "alpha * y", "alpha / y", reason="Labels are ±1.")
