"""Known wrong answers. `grader audit` requires each to lose points and to get its hint."""

import numpy as np

from grader.variants import equivalent, mistake

# Error bars from a model

mistake(
    "combine",
    "variances.mean(axis=0) + ",
    "",
    hint="The noise variance is missing. Members that agree can still expect a noisy target.",
)
mistake(
    "combine",
    "means.var(axis=0)",
    "means.var(axis=0, ddof=1)",
    hint="Divide by k, not k - 1: this is the exact variance of a mixture, not an estimate.",
)
mistake(
    "combine",
    "means.var(axis=0)",
    "((means**2).mean(axis=0) - means.mean(axis=0) ** 2)",
    hint="The mean square minus the squared mean loses every digit when the means are large.",
)
mistake(
    "posterior",
    "/ prior_variance",
    "* prior_variance",
    hint="Precisions add, and the prior's precision is one over its variance.",
)
mistake(
    "posterior",
    "np.linalg.inv(precision)",
    "np.linalg.inv(precision * noise_variance)",
    hint="The mean is right, but this is the inverse from ridge regression. S is σ² times it.",
)
mistake(
    "predictive",
    "from_weights + noise_variance",
    "from_weights",
    hint="The noise variance is missing. This is the variance of the line, not of a new target.",
)
mistake(
    "predictive",
    "X_new @ covariance * X_new",
    "X_new**2 * np.diag(covariance)",
    hint="The weights are correlated, so the entries of S off its diagonal matter too.",
)

# Conformal prediction


@mistake("conformal_radius", hint="A plain quantile covers too little. Use the error of rank k.")
def plain_quantile(errors, alpha):
    return np.quantile(errors, 1 - alpha)


mistake(
    "conformal_radius",
    "(len(errors) + 1)",
    "len(errors)",
    hint="The new error is ranked too, so there are n + 1 ranks, not n.",
)
mistake(
    "conformal_radius",
    "[rank - 1]",
    "[min(rank, len(errors) - 1)]",
    hint="This is one rank too high. k counts from 1, and numpy's indices count from 0.",
)
mistake(
    "conformal_radius",
    "else math.inf",
    "else errors.max()",
    hint="When k > n, even the largest error is exceeded too often. Return infinity.",
)
mistake(
    "conformal_radius",
    "np.sort(errors)[rank - 1]",
    "np.unique(errors)[:rank][-1]",
    hint="Repeated errors each take a rank of their own.",
)
mistake(
    "split_conformal",
    "np.abs(y[held] - on_held)",
    "np.abs(y[train] - learner(X[train], y[train], X[train]))",
    hint="These are errors on the training rows, which are too small. Use the calibration rows.",
)
mistake(
    "split_conformal",
    "learner(X[train], y[train],",
    "learner(X, y,",
    hint="The learner has trained on the calibration rows, so its errors there are too small.",
)
mistake(
    "split_conformal",
    "np.abs(y[held] - on_held)",
    "y[held] - on_held",
    hint="The errors have kept their signs. The interval must allow for misses on both sides.",
)
mistake(
    "split_conformal",
    "rng.permutation(len(X))",
    "np.arange(len(X))",
    hint="The first rows of sorted data are not exchangeable with a new one. Split at random.",
)

# When the world moves

mistake(
    "coverage_trials",
    "draw(n, 0.0, rng)",
    "draw(n, shift, rng)",
    hint="The training data are shifted too, so nothing has drifted. Draw them with shift 0.",
)
mistake(
    "coverage_trials",
    "for _ in range(trials):\n        X, y = draw(n, 0.0, rng)",
    "X, y = draw(n, 0.0, rng)\n    for _ in range(trials):",
    hint="The guarantee is an average over samples. Draw new training data in every trial.",
)
mistake(
    "coverage_trials",
    "(lower <= y_test) & (y_test <= upper)",
    "(lower < y_test) & (y_test < upper)",
    hint="The ends belong to the interval. With tied errors, the guarantee needs them.",
)
mistake(
    "ks_statistic",
    "np.concatenate([a, b])",
    "a",
    hint="The largest distance may be at a value of either sample.",
)


@mistake("ks_statistic", hint="Tied values are stepped over one by one. Count them all at once.")
def one_value_at_a_time(a, b):
    jumps = np.r_[np.full(len(a), 1 / len(a)), np.full(len(b), -1 / len(b))]
    return np.abs(np.cumsum(jumps[np.argsort(np.r_[a, b], kind="stable")])).max()


mistake(
    "permutation_test",
    "(1 + as_large) / (1 + shuffles)",
    "as_large / shuffles",
    hint="Count the observed arrangement too. A few shuffles cannot justify a p-value of 0.",
)
mistake(
    "permutation_test",
    ">= observed",
    "> observed",
    hint="A shuffle that ties with the observed statistic counts. Without it, alarms are too many.",
)
mistake(
    "permutation_test",
    "rng.permutation(pooled)",
    "rng.choice(pooled, len(pooled))",
    hint="This draws with replacement. A shuffle uses each pooled value exactly once.",
)

# Fairness


@mistake("parity_gap", hint="Divide by the size of each group, not by the number of people.")
def over_everyone(decisions, group):
    return abs(np.mean(decisions * (group == 0)) - np.mean(decisions * (group == 1)))


mistake("parity_gap", "float(abs(", "float((", hint="A gap is an absolute difference.")


@mistake("equalised_odds_gap", hint="Divide by a group's members with that label, not by all.")
def over_the_whole_group(y, decisions, group):
    hits = [decisions * (y == label) for label in (0, 1)]
    return max(abs(hit[group == 0].mean() - hit[group == 1].mean()) for hit in hits)


@mistake("equalised_odds_gap", hint="These rates are among the accepted. Condition on the label.")
def over_the_accepted(y, decisions, group):
    first, second = (y[(decisions == 1) & (group == g)] for g in (0, 1))
    return abs(first.sum() / max(1, len(first)) - second.sum() / max(1, len(second)))


mistake(
    "equalised_odds_gap",
    "in (0, 1)",
    "in (1,)",
    hint="This compares only the true-positive rates. The false-positive rates count too.",
)
mistake(
    "calibration_gap",
    "np.minimum(np.floor(scores * bins), bins - 1)",
    "np.floor(scores * bins)",
    hint="A score of exactly 1 belongs to the last bin.",
)
mistake(
    "calibration_gap",
    "abs(first - second)",
    "abs(abs(first) - abs(second))",
    hint="Keep the errors' signs: overrating one group and underrating the other is a large gap.",
)
mistake(
    "calibration_gap",
    "y - scores, 0.0",
    "y, 0.0",
    hint="Subtract the scores. Within one bin, the groups' mean scores can differ.",
)
mistake(
    "fair_thresholds",
    "np.append(np.unique(scores), np.inf)",
    "np.unique(scores)",
    hint="Refusing a whole group needs a threshold above all of its scores.",
)
mistake(
    "fair_thresholds",
    ">= candidates",
    "> candidates",
    hint="A score that equals the threshold is accepted.",
)
mistake(
    "fair_thresholds",
    ".max(axis=2)",
    "[:, :, 1]",
    hint="Only the true-positive rates are held together. The limit applies to both rates.",
)
mistake(
    "fair_thresholds",
    "gaps <= max_gap",
    "(gaps <= max_gap) & np.eye(len(gaps), dtype=bool)",
    hint="The groups share one threshold here. Try every pair.",
)
mistake(
    "fair_thresholds",
    "negatives.sum(axis=1) + fn_cost * (~positives).sum(axis=1)",
    "negatives.mean(axis=1) + fn_cost * (~positives).mean(axis=1)",
    hint="The cost counts people. Rates give a small group as much weight as a large one.",
)

# Explanations

mistake(
    "integrated_gradients",
    "return (x - baseline) *",
    "return",
    hint="This is the mean gradient. Multiply it by how far each feature has moved.",
)
mistake(
    "integrated_gradients",
    "return (x - baseline) *",
    "return x *",
    hint="Multiply by x - baseline. The baseline need not be zero.",
)
mistake(
    "integrated_gradients",
    "path = baseline + ",
    "path = ",
    hint="The path starts at the origin. It should start at the baseline.",
)
mistake(
    "integrated_gradients",
    "gradient(path)",
    "gradient(x[None])",
    hint="This uses the gradient at x alone. Average it along the whole path.",
)

CONVERGES = "Moving every point by one step gives another rule that converges to the integral."
equivalent("integrated_gradients", "+ 0.5", "- 0.5", reason=CONVERGES)
equivalent("integrated_gradients", "+ 0.5", "+ 1.5", reason=CONVERGES)

SKIPPED = "The extra bins lack a group, so their difference is nan, which `max` passes over."
equivalent("calibration_gap", "where[group == 0]", "where[group != 0]", reason=SKIPPED)
equivalent("calibration_gap", "where[group == 0]", "where[group == 1]", reason=SKIPPED)
equivalent("calibration_gap", "where[group == 1]", "where[group != 1]", reason=SKIPPED)
equivalent(
    "calibration_gap",
    "(group == g)",
    "(group != g)",
    reason="This swaps the two groups, and the gap is symmetric.",
)
