"""The soft-margin support vector machine: its primal, its dual, and SMO."""

from collections.abc import Callable

import numpy as np

from solutions.linear_classifiers import make_clouds


def two_clouds(n: int, separation: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """n points in two Gaussian clouds whose centres are `separation` apart, with ±1 labels."""
    centres = 1 + separation * np.array([[-0.4, -0.3], [0.4, 0.3]])
    X, classes = make_clouds(centres.tolist(), [n // 2, n - n // 2], np.random.default_rng(seed))
    return X, 2.0 * classes - 1


def two_rings(n: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """n points on two noisy rings: the inner is labelled +1 and the outer -1."""
    rng, y = np.random.default_rng(seed), np.resize([1.0, -1.0], n)
    angle, radius = rng.uniform(0, 2 * np.pi, n), rng.normal(1.5 - y / 2, 0.12)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]), y


def random_search(objective: Callable[[np.ndarray], float], size: int) -> np.ndarray:
    """Roughly minimise a convex function of a few numbers, by keeping the nudges that help."""
    rng, best = np.random.default_rng(0), np.zeros(size)
    lowest = objective(best)
    for scale in np.geomspace(1, 1e-4, 3000):
        trial = best + rng.normal(0, scale, size)
        if (value := objective(trial)) < lowest:
            best, lowest = trial, value
    return best


def hinge_objective(w: np.ndarray, b: float, X: np.ndarray, y: np.ndarray, C: float) -> float:
    """The primal objective P(w, b) of the soft-margin SVM."""
    slack = np.maximum(0, 1 - y * (X @ w + b))
    return float(w @ w / 2 + C * slack.sum())


def hinge_subgradient(
    w: np.ndarray, b: float, X: np.ndarray, y: np.ndarray, C: float
) -> tuple[np.ndarray, float]:
    """A subgradient of P(w, b), as the pair (part for w, part for b)."""
    pull = np.where(y * (X @ w + b) < 1, C * y, 0)
    return w - pull @ X, float(-pull.sum())


def dual_objective(alpha: np.ndarray, K: np.ndarray, y: np.ndarray) -> float:
    """The dual objective D(alpha), for the Gram matrix K."""
    signed = alpha * y
    return float(alpha.sum() - signed @ K @ signed / 2)


def _residuals(alpha: np.ndarray, K: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each point, the bias that would put it exactly on its margin."""
    return y - K @ (alpha * y)


def _room(alpha: np.ndarray, y: np.ndarray, C: float) -> tuple[np.ndarray, np.ndarray]:
    """How far each alpha * y can rise, and how far it can fall, inside the box."""
    rise = np.where(y == 1, C - alpha, alpha)
    return rise, C - rise


def smo_step(
    alpha: np.ndarray, K: np.ndarray, y: np.ndarray, C: float, i: int, j: int
) -> np.ndarray:
    """A new array: the best feasible multipliers that differ from `alpha` only at i and j."""
    r, (rise, fall) = _residuals(alpha, K, y), _room(alpha, y, C)
    # With no curvature the floor makes the step huge, and the box then cuts it short.
    curvature = max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
    t = np.clip((r[i] - r[j]) / curvature, -min(fall[i], rise[j]), min(rise[i], fall[j]))
    updated = alpha.copy()
    updated[i] += y[i] * t
    updated[j] -= y[j] * t
    return updated


def _bias_limits(
    alpha: np.ndarray, K: np.ndarray, y: np.ndarray, C: float
) -> tuple[np.ndarray, np.ndarray]:
    """The lower and the upper limit that each point puts on the bias; infinite if it puts none."""
    r, (rise, fall) = _residuals(alpha, K, y), _room(alpha, y, C)
    return np.where(rise > 1e-8, r, -np.inf), np.where(fall > 1e-8, r, np.inf)


def smo(
    K: np.ndarray, y: np.ndarray, C: float, tol: float = 1e-4, max_steps: int = 20_000
) -> np.ndarray:
    """Feasible multipliers, of shape (n,), whose KKT violation is at most `tol`.

    `max_steps` is only a guard against a loop that never ends.
    """
    alpha = np.zeros(len(y))
    for _ in range(max_steps):
        lower, upper = _bias_limits(alpha, K, y, C)
        i, j = int(lower.argmax()), int(upper.argmin())  # the pair that disagrees most
        if lower[i] - upper[j] <= tol:
            break
        alpha = smo_step(alpha, K, y, C, i, j)
    return alpha


def svm_bias(alpha: np.ndarray, K: np.ndarray, y: np.ndarray, C: float) -> float:
    """A bias that satisfies the KKT conditions, given optimal multipliers."""
    lower, upper = _bias_limits(alpha, K, y, C)
    # A free support vector closes this interval to a point. Without one, all of it is valid.
    return float((lower.max() + upper.min()) / 2)


def decision_function(alpha: np.ndarray, b: float, K_new: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The (m,) scores of m new points. K_new is (m, n): new points against training points."""
    return K_new @ (alpha * y) + b


def svm_margin(alpha: np.ndarray, K: np.ndarray, y: np.ndarray) -> float:
    """The distance, in feature space, from the boundary to where the score is 1."""
    signed = alpha * y
    return float(1 / np.sqrt(signed @ K @ signed))


def margin_loss(z: np.ndarray, loss: str) -> np.ndarray:
    """The "squared", "logistic" or "hinge" loss of each signed score in z."""
    if loss == "squared":
        return (1 - z) ** 2
    if loss == "logistic":
        return np.logaddexp(0, -z)
    return np.maximum(0, 1 - z)


def penalised_risk(
    w: np.ndarray, b: float, X: np.ndarray, y: np.ndarray, penalty: float, loss: str
) -> float:
    """R(w, b) for the named loss, with lambda equal to `penalty`."""
    return float(margin_loss(y * (X @ w + b), loss).mean() + penalty * (w @ w))
