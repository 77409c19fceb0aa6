"""13-capacity: the ReLU interpolant against its bound and Adam, double descent and grokking."""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from solutions.approximation import Layers, evaluate, fit_by_descent, relu_interpolant
from solutions.double_descent import median_curve, noisy_plane
from solutions.grokking import SquareNet, addition_split, grok

from . import Figure

EVERY = 10  # steps between the records of a grokking run


def wave(x: np.ndarray) -> np.ndarray:
    return np.sin(2 * np.pi * x)


def worst_error(layers: Layers, f: Callable) -> float:
    x = np.linspace(0, 1, 2**15 + 1)
    return float(np.abs(evaluate(layers, x) - f(x)).max())


def interpolation_error(f: Callable, width: int) -> float:
    knots = np.linspace(0, 1, width + 1)
    return worst_error(relu_interpolant(knots, f(knots)), f)


def shares_of_bound(width: int) -> tuple[float, float]:
    """The error over L / 2N, for the sine and for a zigzag that is zero at every knot."""
    zigzag = interpolation_error(lambda x: np.abs(width * x - np.round(width * x)) / width, width)
    return interpolation_error(wave, width) * width / np.pi, zigzag * 2 * width


def trained_error(n_points: int, steps: int, starts: int) -> float:
    fits = (fit_by_descent(wave, 64, n_points, steps, seed) for seed in range(starts))
    return min(worst_error(fit, wave) for fit in fits)


def double_descent(widths: list[int], trials: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    train, test = noisy_plane(40, 10, 0.2, rng), noisy_plane(500, 10, 0.2, rng)
    return median_curve(train, test, widths, trials, rng)


def grokking(decay: float, steps: int) -> np.ndarray:
    torch.manual_seed(0)
    table = addition_split(23, 370, np.random.default_rng(0))
    model = SquareNet(23, 128)
    return grok(
        model, *table, steps=steps, every=EVERY, rate=3e-3, weight_decay=decay, device="cpu"
    )


def figures() -> Iterator[Figure]:
    smooth, worst = np.max([shares_of_bound(2**k) for k in range(1, 10)], axis=0)
    yield Figure(
        "ReLU interpolant's error over L(b − a)/2N, N = 2 to 512 (Hjorth-Jensen)",
        "at most 1",
        f"at most {smooth:.2f} for sin 2πx; {worst:.2f} for a zigzag",
    )
    built, trained = interpolation_error(wave, 64), trained_error(2001, 6000, 5)
    yield Figure("sin 2πx, 64 units, constructed (Hjorth-Jensen)", "1.203e-3", f"{built:.3e}")
    yield Figure(
        "The same, best of five runs of 6,000 Adam steps (Hjorth-Jensen)",
        "6.359e-3, 5.3 times as much",
        f"{trained:.3e}, {trained / built:.1f} times as much",
    )
    errors = ", ".join(f"{error:.2f}" for error in double_descent([20, 40, 1000], 201)[:, 1])
    yield Figure(
        "Double descent on 40 points (Why Machines Learn)",
        "qualitative",
        f"median test errors {errors} at 20, 40, 1,000 features",
    )
    history, without = grokking(1.0, 1200), grokking(0.0, 1200)
    fitted, grokked = np.argmax(history >= [1, 0.95], axis=0)
    yield Figure(
        "Grokking of addition modulo 23 (Why Machines Learn)",
        "qualitative",
        f"fits at step {EVERY * (fitted + 1)} with test accuracy {history[fitted, 1]:.0%}; 95% at "
        f"step {EVERY * (grokked + 1)}; at most {without[:, 1].max():.0%} without decay",
    )
