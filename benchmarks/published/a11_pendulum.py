"""11: forecasting a pendulum. The source gives no settings, so ours are chosen for its period."""

from collections.abc import Callable, Iterator

import numpy as np

from solutions import pendulum as pn

from . import Figure

OMEGA, START = np.sqrt(9.81), np.array([2.09, 0.0])
PERIOD = pn.exact_period(START[0], OMEGA)
CLOCK = 0.2 * np.arange(51)
SEEN = CLOCK[:26]
TRUTH, BETWEEN = pn.simulate(START, OMEGA, 0.1, 102)[:, 0].reshape(51, 2).T
RECORDINGS = TRUTH[:26] + np.random.default_rng(0).normal(0, 0.1, (200, 26))


def rms(misses: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(np.square(misses), axis=-1))


def two_neighbours(t: np.ndarray, y: np.ndarray, t_new: np.ndarray) -> np.ndarray:
    return pn.time_neighbours(t, y, t_new, 2)


def inside_and_ahead(method: Callable[..., np.ndarray]) -> tuple[float, float]:
    """A learner's median error between the readings, and over the five seconds after them."""
    inside = np.array([method(SEEN, y, SEEN[:-1] + 0.1) for y in RECORDINGS])
    ahead = np.array([method(SEEN, y, CLOCK[26:]) for y in RECORDINGS])
    return np.median(rms(inside - BETWEEN[:25])), np.median(rms(ahead - TRUTH[26:]))


def cosine_errors(count: int) -> tuple[np.ndarray, float]:
    """The error of `count` cosines on each recording, and the median error of their forecasts."""
    fits = np.array([pn.cosine_forecast(SEEN, y, CLOCK, PERIOD, count) for y in RECORDINGS])
    return rms(fits[:, :26] - RECORDINGS), np.median(rms((fits - TRUTH)[:, 26:]))


def ar2_radii() -> tuple[float, float]:
    """The spectral radius of AR(2) without noise, and its median with noise."""
    return pn.median_radius(TRUTH[None, :26], 2), pn.median_radius(RECORDINGS, 2)


def figures() -> Iterator[Figure]:
    source = "Maclaren and Nicholson"
    yield Figure(
        f"The period, and the phase of t = 7; our amplitude is chosen to match ({source})",
        "about 2.75 s; 1.5",
        f"{PERIOD:.3f} s; {7 % PERIOD:.3f}",
    )
    near, network = inside_and_ahead(two_neighbours), inside_and_ahead(pn.small_network)
    yield Figure(
        f"Neighbours and a small network interpolate but cannot extrapolate ({source})",
        "qualitative",
        f"errors {near[0]:.2f} and {network[0]:.2f} inside, "
        f"{near[1]:.2f} and {network[1]:.2f} ahead",
    )
    yield Figure(
        f"Ten cosines overfit where four work ({source})",
        "qualitative",
        f"forecast error {cosine_errors(10)[1]:.3f} against {cosine_errors(4)[1]:.3f}",
    )
    clean, noisy = ar2_radii()
    yield Figure(
        f"AR(2) comes out too damped ({source})",
        "qualitative",
        f"median spectral radius {noisy:.3f}; {clean:.3f} without noise",
    )
