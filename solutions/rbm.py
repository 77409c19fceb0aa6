"""A restricted Boltzmann machine: exact likelihoods, Gibbs sampling and contrastive divergence."""

from collections.abc import Callable

import numpy as np

from solutions.activations import sigmoid
from solutions.hopfield import all_states

RBM = tuple[np.ndarray, np.ndarray, np.ndarray]  # (W, a, b)


def bars_and_stripes(side: int) -> np.ndarray:
    """Every square image whose rows, or whose columns, are constant: once each, as flat rows."""
    lines = all_states(side)
    return np.unique(np.vstack([np.repeat(lines, side, axis=1), np.tile(lines, side)]), axis=0)


def new_rbm(n_visible: int, n_hidden: int, scale: float, rng: np.random.Generator) -> RBM:
    """Normal weights with standard deviation `scale`, and zero biases."""
    return rng.normal(0, scale, (n_visible, n_hidden)), np.zeros(n_visible), np.zeros(n_hidden)


def free_energy(rbm: RBM, V: np.ndarray) -> np.ndarray:
    """The (n,) free energies of the rows of `V`."""
    W, a, b = rbm
    return -(V @ a) - np.logaddexp(0, V @ W + b).sum(axis=1)


def log_partition(rbm: RBM) -> float:
    """The exact log Z of a machine with few visible units."""
    W, _, _ = rbm
    return float(np.logaddexp.reduce(-free_energy(rbm, all_states(len(W)))))


def log_likelihood(rbm: RBM, V: np.ndarray) -> float:
    """The mean of log p(v) over the rows of `V`."""
    return float(-free_energy(rbm, V).mean() - log_partition(rbm))


def hidden_probabilities(rbm: RBM, V: np.ndarray) -> np.ndarray:
    """The (n, n_hidden) probabilities that each hidden unit is 1, given each row of `V`."""
    W, _, b = rbm
    return sigmoid(V @ W + b)


def visible_probabilities(rbm: RBM, H: np.ndarray) -> np.ndarray:
    """The (n, n_visible) probabilities that each visible unit is 1, given each row of `H`."""
    W, a, _ = rbm
    return sigmoid(H @ W.T + a)


def _toss(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (rng.random(probabilities.shape) < probabilities).astype(float)


def gibbs(rbm: RBM, V: np.ndarray, steps: int, rng: np.random.Generator) -> np.ndarray:
    """The visible states of independent Gibbs chains, one from each row of `V`, after `steps`."""
    for _ in range(steps):
        H = _toss(hidden_probabilities(rbm, V), rng)
        V = _toss(visible_probabilities(rbm, H), rng)
    return V


def _contrast(rbm: RBM, data: np.ndarray, fantasies: np.ndarray, shares: np.ndarray) -> RBM:
    """The mean statistics of `data`, minus those of `fantasies` weighted by `shares`."""
    V = np.vstack([data, fantasies])
    weights = np.append(np.full(len(data), 1 / len(data)), -shares)
    H = hidden_probabilities(rbm, V)
    return (V.T * weights) @ H, weights @ V, weights @ H


def likelihood_gradient(rbm: RBM, V: np.ndarray) -> RBM:
    """The exact gradients of `log_likelihood(rbm, V)` for W, a and b."""
    states = all_states(V.shape[1])
    return _contrast(rbm, V, states, np.exp(-free_energy(rbm, states) - log_partition(rbm)))


def cd_gradient(rbm: RBM, V: np.ndarray, k: int, rng: np.random.Generator) -> RBM:
    """One CD-k estimate of the gradients of `log_likelihood(rbm, V)` for W, a and b."""
    return _contrast(rbm, V, gibbs(rbm, V, k, rng), np.full(len(V), 1 / len(V)))


def train_rbm(
    rbm: RBM,
    data: np.ndarray,
    gradient: Callable[[RBM, np.ndarray], RBM],
    rate: float,
    steps: int,
    batch_size: int,
    rng: np.random.Generator,
) -> RBM:
    """The machine after `steps` steps of gradient ascent on random batches of `data`."""
    W, a, b = rbm
    for _ in range(steps):
        dW, da, db = gradient((W, a, b), data[rng.integers(len(data), size=batch_size)])
        W, a, b = W + rate * dW, a + rate * da, b + rate * db
    return W, a, b


def gibbs_kernel(rbm: RBM) -> np.ndarray:
    """The probability that one Gibbs step leads from each of `all_states` to each."""
    V, H = (all_states(n) for n in rbm[0].shape)

    def chances(on: np.ndarray, states: np.ndarray) -> np.ndarray:
        return np.where(states, on[:, None], 1 - on[:, None]).prod(axis=2)

    return chances(hidden_probabilities(rbm, V), H) @ chances(visible_probabilities(rbm, H), V)


def expected_cd_gradient(rbm: RBM, V: np.ndarray, k: int) -> RBM:
    """The exact mean of `cd_gradient` over its random draws."""
    n_visible = V.shape[1]
    starts = V.astype(int) @ 2 ** np.arange(n_visible)[::-1]
    shares = np.linalg.matrix_power(gibbs_kernel(rbm), k)[starts].mean(axis=0)
    return _contrast(rbm, V, all_states(n_visible), shares)
