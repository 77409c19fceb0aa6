"""Recurrent networks in numpy: the plain RNN, the LSTM cell, and their gradients through time."""

import numpy as np

from solutions.activations import sigmoid

Named = dict[str, np.ndarray]  # weights, gradients or gates, by name


def rnn_forward(weights: Named, X: np.ndarray, h0: np.ndarray) -> np.ndarray:
    """The states after each input, with shape `(n, T, m)`. The initial state is not among them."""
    h, states = h0, []
    for x in X.swapaxes(0, 1):
        h = np.tanh(x @ weights["U"] + h @ weights["W"] + weights["b"])
        states.append(h)
    return np.stack(states, axis=1)


def rnn_backward(
    upstream: np.ndarray, weights: Named, X: np.ndarray, h0: np.ndarray, H: np.ndarray
) -> tuple[Named, np.ndarray, np.ndarray]:
    """The gradients for `weights`, `X` and `h0`, given `upstream` for the states `H`."""
    dZ, dh = np.empty_like(H), np.zeros_like(h0)
    for t in reversed(range(H.shape[1])):
        dZ[:, t] = (upstream[:, t] + dh) * (1 - H[:, t] ** 2)
        dh = dZ[:, t] @ weights["W"].T
    previous = np.concatenate([h0[:, None], H[:, :-1]], axis=1)
    gradients = {  # every step of every sequence uses the same weights
        "U": np.einsum("ntd,ntm->dm", X, dZ),
        "W": np.einsum("ntk,ntm->km", previous, dZ),
        "b": dZ.sum(axis=(0, 1)),
    }
    return gradients, dZ @ weights["U"].T, dh


def jacobian_norms(W: np.ndarray, states: np.ndarray) -> np.ndarray:
    """The spectral norms of the last state's Jacobians at lags 0, 1, ..., T.

    `states` has shape `(T, m)`, and holds one sequence's states after each input.
    """
    jacobians = [np.eye(len(W))]
    for h in states[::-1]:
        jacobians.append((jacobians[-1] * (1 - h**2)) @ W.T)
    return np.array([np.linalg.norm(jacobian, ord=2) for jacobian in jacobians])


def clip_global_norm(gradients: Named, max_norm: float) -> tuple[Named, float]:
    """The clipped gradients, under the same names, and their global norm before clipping."""
    norm = float(np.sqrt(sum(np.sum(gradient**2) for gradient in gradients.values())))
    factor = max_norm / max(norm, max_norm)
    return {name: factor * gradient for name, gradient in gradients.items()}, norm


def lstm_cell(
    weights: Named, x: np.ndarray, h: np.ndarray, c: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Named]:
    """One step: the new `h`, the new `c`, and a dict of the values of "i", "f", "g" and "o"."""
    z = {k: x @ weights["U" + k] + h @ weights["W" + k] + weights["b" + k] for k in "ifgo"}
    i, f, g, o = sigmoid(z["i"]), sigmoid(z["f"]), np.tanh(z["g"]), sigmoid(z["o"])
    c_new = f * c + i * g
    return o * np.tanh(c_new), c_new, {"i": i, "f": f, "g": g, "o": o}


def lstm_cell_backward(
    dh_new: np.ndarray,
    dc_new: np.ndarray,
    weights: Named,
    x: np.ndarray,
    h: np.ndarray,
    c: np.ndarray,
    gates: Named,
) -> tuple[Named, np.ndarray, np.ndarray, np.ndarray]:
    """The gradients for `weights`, `x`, `h` and `c`, given those for the new `h` and `c`."""
    i, f, g, o = (gates[k] for k in "ifgo")
    squashed = np.tanh(f * c + i * g)
    total = dc_new + dh_new * o * (1 - squashed**2)  # the new c is an output, and feeds the new h
    dz = {
        "i": total * g * i * (1 - i),
        "f": total * c * f * (1 - f),
        "g": total * i * (1 - g**2),
        "o": dh_new * squashed * o * (1 - o),
    }
    gradients: Named = {}
    dx, dh = np.zeros_like(x), np.zeros_like(h)
    for k in "ifgo":
        gradients |= {"U" + k: x.T @ dz[k], "W" + k: h.T @ dz[k], "b" + k: dz[k].sum(axis=0)}
        dx += dz[k] @ weights["U" + k].T
        dh += dz[k] @ weights["W" + k].T
    return gradients, dx, dh, total * f


def cell_gradient_norms(weights: Named, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The norms of the direct and of the full gradient for the cell state, at lags 0, 1, ..., T.

    `inputs` has shape `(T, d)`, and is one sequence.
    """
    h = c = np.zeros((1, len(weights["bf"])))
    steps = []
    for x in inputs[:, None]:
        h_new, c_new, gates = lstm_cell(weights, x, h, c)
        steps.append((x, h, c, gates))
        h, c = h_new, c_new

    dh, direct, full = np.zeros_like(h), [np.ones_like(c)], [np.ones_like(c)]
    for x, h, c, gates in reversed(steps):
        _, _, dh, dc = lstm_cell_backward(dh, full[-1], weights, x, h, c, gates)
        direct.append(direct[-1] * gates["f"])
        full.append(dc)
    return np.linalg.norm(np.vstack(direct), axis=1), np.linalg.norm(np.vstack(full), axis=1)


def random_rnn(d: int, m: int, radius: float, rng: np.random.Generator) -> Named:
    """Normal weights for a plain RNN, with no bias, and `W` scaled to this spectral radius."""
    W = rng.normal(size=(m, m))
    W *= radius / np.abs(np.linalg.eigvals(W)).max()
    return {"U": rng.normal(0, d**-0.5, (d, m)), "W": W, "b": np.zeros(m)}


def random_lstm(d: int, m: int, forget_bias: float, rng: np.random.Generator) -> Named:
    """Normal weights for an LSTM. Every bias is zero, except for those of the forget gate."""
    weights = {}
    for k in "ifgo":
        weights["U" + k] = rng.normal(0, d**-0.5, (d, m))
        weights["W" + k] = rng.normal(0, m**-0.5, (m, m))
        weights["b" + k] = np.full(m, forget_bias if k == "f" else 0, dtype=float)
    return weights
