"""Recover a differential equation from a trajectory, by sparse regression."""

import numpy as np


def sparse_fit(library: np.ndarray, targets: np.ndarray, threshold: float) -> np.ndarray:
    """The (p,) coefficients of a few columns of the (n, p) `library` that explain `targets`.

    Each is exactly 0, or at least `threshold` in magnitude.
    """
    kept = np.ones(library.shape[1], dtype=bool)
    while True:  # every round but the last removes a column
        coefficients = np.zeros(len(kept))
        coefficients[kept] = np.linalg.lstsq(library[:, kept], targets, rcond=None)[0]
        large = np.abs(coefficients) >= threshold
        if np.array_equal(large, kept):
            return coefficients
        kept = large


def record_swing(amplitude: float, noise: float, seed: int) -> np.ndarray:
    """500 noisy readings, 0.02 s apart, of a pendulum with θ'' = -9.81 sin θ - 0.3 θ'."""
    h, angles = 0.002, [amplitude, amplitude]
    for _ in range(4998):  # the equation in central differences, solved for the next angle
        before, now = angles[-2:]
        pull = 9.81 * h**2 * np.sin(now)
        angles.append((2 * now - (1 - 0.15 * h) * before - pull) / (1 + 0.15 * h))
    return np.random.default_rng(seed).normal(angles[::10], noise)


def candidate_terms(angles: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The names of eight terms, their values along a recording, and the accelerations."""
    x, v = angles[1:-1], (angles[2:] - angles[:-2]) / (2 * 0.02)
    terms = {"1": x**0, "θ": x, "θ'": v, "θ²": x**2, "θθ'": x * v, "θ³": x**3}
    terms |= {"sin θ": np.sin(x), "θ'³": v**3}
    return list(terms), np.column_stack(list(terms.values())), np.diff(angles, 2) / 0.02**2
