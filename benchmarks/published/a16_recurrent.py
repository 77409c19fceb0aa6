"""How much of a gradient survives 60 steps of a plain RNN and of an LSTM."""

from collections.abc import Iterator

import numpy as np

from solutions import recurrent

from . import Figure

STEPS, UNITS, SEED = 60, 20, 3


def small_inputs(rng: np.random.Generator) -> np.ndarray:
    return rng.normal(0, 1e-3, (STEPS, 1))


def rnn_norms(radius: float) -> np.ndarray:
    """The spectral norm of the Jacobian at each lag."""
    rng = np.random.default_rng(SEED)
    weights = recurrent.random_rnn(1, UNITS, radius, rng)
    states = recurrent.rnn_forward(weights, small_inputs(rng)[None], np.zeros((1, UNITS)))
    return recurrent.jacobian_norms(weights["W"], states[0])


def lstm_norms(forget_bias: float) -> tuple[np.ndarray, np.ndarray]:
    """The norms of the direct and of the full gradient for the cell state, at each lag."""
    weights = recurrent.random_lstm(1, UNITS, forget_bias, np.random.default_rng(SEED))
    return recurrent.cell_gradient_norms(weights, small_inputs(np.random.default_rng(SEED)))


def figures() -> Iterator[Figure]:
    norms = rnn_norms(0.5)
    yield Figure(
        "RNN at spectral radius 0.5: Jacobian norm (Hjorth-Jensen)",
        "1.7e-18",
        f"{norms[60]:.1e} at lag 60; {norms[59]:.1e} at the stated lag of 59",
    )
    for bias, published in enumerate([3.9e-18, 3.1e-8, 2.2e-3]):
        direct, full = lstm_norms(bias)
        yield Figure(
            f"LSTM at forget bias {bias}: cell path through 60 gates (Hjorth-Jensen)",
            f"{published:.1e}",
            f"{direct[60]:.1e}; {full[60]:.1e} by every route",
        )
