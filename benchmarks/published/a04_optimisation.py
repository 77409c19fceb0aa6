"""04: conditioning sets the number of steps, and LMS identifies a filter."""

from collections.abc import Iterator

import numpy as np
import scipy.signal

from solutions import optimisation as opt

from . import Figure

ROOM = [0.0, 0.8, 0.0, -0.5, 0.3, 0.1, 0.0, 0.0]


def steps_taken(path: np.ndarray) -> int:
    distances = np.linalg.norm(path, axis=1)
    return int(np.flatnonzero(distances <= 1e-6 * distances[0])[0])


def step_counts(kappa: int) -> tuple[int, int]:
    """The steps that cut the error a millionfold at this condition number: plain, then momentum."""
    H, root, start = opt.bowl(list(np.geomspace(1, kappa, 5))), kappa**0.5, np.ones(5)
    step, beta = 4 / (root + 1) ** 2, ((root - 1) / (root + 1)) ** 2
    plain = opt.gradient_descent(H.dot, start, opt.best_step(H), 7 * kappa)
    return steps_taken(plain), steps_taken(opt.momentum(H.dot, start, step, 1000, beta))


def steps_by_preparation() -> list[float]:
    """The steps needed with raw columns, with standardised ones, and with a ridge penalty too."""
    X = np.random.default_rng(1).normal(size=(100, 4))
    X[:, 3] = X[:, 2] + 0.2 * X[:, 3]
    X = (X - X.mean(axis=0)) * [1.0, 20.0, 0.5, 3.0]
    Z = X / X.std(axis=0)
    hessians = X.T @ X, Z.T @ Z, Z.T @ Z + 20 * np.eye(4)
    return [opt.steps_needed(H, opt.best_step(H), 1e-6) for H in hessians]


def identify_room() -> tuple[np.ndarray, np.ndarray]:
    """The weights and errors of LMS on 3,000 samples of a noisy echo."""
    rng = np.random.default_rng(0)
    signal = rng.normal(size=3000)
    echo = scipy.signal.lfilter(ROOM, [1], signal) + rng.normal(0, 0.1, 3000)
    return opt.lms_filter(signal, echo, len(ROOM), 0.003)


def figures() -> Iterator[Figure]:
    few, some, many = (step_counts(kappa)[0] for kappa in (10, 100, 1000))
    yield Figure(
        "Steps of descent at condition numbers 10, 100 and 1,000 (Hjorth-Jensen)",
        "in proportion",
        f"{few}, {some} and {many:,}",
    )
    raw, standardised, penalised = steps_by_preparation()
    yield Figure(
        "Standardising and ridge cut the steps (Hjorth-Jensen)",
        "qualitative",
        f"{raw:,} raw, {standardised:,} standardised, {penalised:,} with ridge too",
    )
    yield Figure(
        "LMS identifies an unknown filter (Why Machines Learn)",
        "qualitative",
        f"all 8 taps within {np.abs(identify_room()[0] - ROOM).max():.3f}",
    )
