"""Right answers written another way. `grader audit` requires each to pass."""

import itertools

import numpy as np

from grader.variants import alternative
from solutions.fairness import equalised_odds_gap
from solutions.uncertainty import conformal_radius, split_conformal

# Error bars


@alternative("combine")
def by_pairs(means, variances):
    disagreement = np.mean((means[:, None] - means) ** 2, axis=(0, 1)) / 2
    return [sum(means) / len(means), sum(variances) / len(means) + disagreement]


@alternative("posterior")
def one_row_at_a_time(X, y, prior_variance, noise_variance):
    mean, covariance = np.zeros(X.shape[1]), prior_variance * np.eye(X.shape[1])
    for x, target in zip(X, y, strict=True):
        gain = covariance @ x / (x @ covariance @ x + noise_variance)
        mean = mean + gain * (target - x @ mean)
        covariance = covariance - np.outer(gain, x @ covariance)
    return mean, covariance


@alternative("predictive")
def by_the_diagonal(X_new, mean, covariance, noise_variance):
    return X_new @ mean, np.diag(X_new @ covariance @ X_new.T) + noise_variance


@alternative("conformal_radius")
def from_the_top(errors, alpha):
    return [np.inf, *sorted(errors, reverse=True)][int(alpha * (len(errors) + 1))]


@alternative("split_conformal")
def with_a_mask_and_two_fits(learner, X, y, X_new, n_calibration, alpha, rng):
    held = np.zeros(len(X), dtype=bool)
    held[rng.choice(len(X), n_calibration, replace=False)] = True
    radius = conformal_radius(abs(learner(X[~held], y[~held], X[held]) - y[held]), alpha)
    return learner(X[~held], y[~held], X_new) + np.array([[-radius], [radius]])


# When the world moves


@alternative("coverage_trials")
def shifted_rows_first(draw, learner, shift, rng, *, n, n_calibration, n_test, alpha, trials):
    missed = np.zeros(trials)
    for trial, (X_test, y_test) in enumerate([draw(n_test, shift, rng) for _ in range(trials)]):
        ends = split_conformal(learner, *draw(n, 0, rng), X_test, n_calibration, alpha, rng)
        missed[trial] = np.sum(y_test < ends[0]) + np.sum(y_test > ends[1])
    return 1 - missed / n_test


@alternative("ks_statistic")
def by_definition(a, b):
    return max(abs(np.mean(a <= t) - np.mean(b <= t)) for t in [*a, *b])


@alternative("permutation_test")
def by_shuffling_labels(statistic, a, b, shuffles, rng):
    pooled, old = np.r_[a, b], np.arange(len(a) + len(b)) < len(a)
    values = []
    for _ in range(shuffles + 1):
        values.append(statistic(pooled[old], pooled[~old]))
        rng.shuffle(old)
    return np.mean(np.array(values) >= statistic(a, b))


# Fairness


@alternative("equalised_odds_gap")
def by_counting(y, decisions, group):
    counts = np.zeros((2, 2, 2))
    np.add.at(counts, (group, y, decisions), 1)
    return np.ptp(counts[..., 0] / counts.sum(axis=2), axis=0).max()


@alternative("calibration_gap")
def by_edges(y, scores, group, bins):
    where, gaps = np.digitize(scores, np.linspace(0, 1, bins + 1)[1:-1]), [0]
    for at in range(bins):
        masks = [(where == at) & (group == g) for g in (0, 1)]
        if all(mask.any() for mask in masks):
            gaps.append(np.ptp([y[mask].mean() - scores[mask].mean() for mask in masks]))
    return max(gaps)


@alternative("fair_thresholds")
def between_scores_and_last_tie(y, scores, group, fp_cost, fn_cost, max_gap):
    def cuts(values):
        return [-np.inf, *(values[1:] + values[:-1]) / 2, 2.0]

    best, least = None, np.inf
    for pair in itertools.product(*(cuts(np.unique(scores[group == g])) for g in (0, 1))):
        decisions = (scores >= np.array(pair)[group]).astype(int)
        cost = fp_cost * np.sum(decisions > y) + fn_cost * np.sum(decisions < y)
        if cost <= least and equalised_odds_gap(y, decisions, group) <= max_gap + 1e-12:
            best, least = np.array(pair), cost
    return best


# Explanations: any rule that converges

alternative("integrated_gradients", " + 0.5", "")
alternative("integrated_gradients", "+ 0.5", "+ 1")
alternative("integrated_gradients", "(np.arange(steps) + 0.5) / steps", "np.linspace(0, 1, steps)")


@alternative("integrated_gradients")
def by_trapezia_point_by_point(gradient, x, baseline, steps):
    slopes = np.array([gradient(point[None])[0] for point in np.linspace(baseline, x, steps + 1)])
    return (slopes[1:] + slopes[:-1]).sum(axis=0) * (x - baseline) / (2 * steps)


@alternative("integrated_gradients")
def by_gauss_legendre(gradient, x, baseline, steps):
    nodes, weights = np.polynomial.legendre.leggauss(min(steps, 40))
    return weights @ gradient(baseline + np.outer(nodes + 1, x - baseline) / 2) * (x - baseline) / 2
