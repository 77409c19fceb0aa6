"""The reference. Students get each signature and docstring, and the whole of what is `given`."""

import numpy as np


def noisy_wave(n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Times, true values and noisy readings of a sine wave."""
    t = np.linspace(0, 4 * np.pi, n)
    return t, np.sin(t), np.sin(t) + np.random.default_rng(0).normal(0, 0.6, n)


def moving_average(x: np.ndarray, window: int) -> np.ndarray:
    """The mean of each run of `window` consecutive readings."""
    totals = np.concatenate([[0.0], np.cumsum(x)])
    return (totals[window:] - totals[:-window]) / window


def smoothing_error(readings: np.ndarray, truth: np.ndarray, window: int) -> float:
    """The root mean squared error of the moving average, for an odd `window`."""
    smooth = moving_average(readings, window)
    errors = smooth - truth[window // 2 :][: len(smooth)]
    return float(np.sqrt(np.mean(errors**2)))
