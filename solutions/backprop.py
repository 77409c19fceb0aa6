"""Multilayer perceptrons in numpy, with every gradient derived by hand.

Examples are rows. A layer is a pair `(W, b)`, of shapes `(n_in, n_out)` and `(n_out,)`.
"""

from collections.abc import Callable

import numpy as np

from solutions.activations import sigmoid, sigmoid_backward

Pairs = list[tuple[np.ndarray, np.ndarray]]


def neuron(X: np.ndarray, w: np.ndarray, b: float) -> np.ndarray:
    """The output of one sigmoid neuron for each row of `X`, with shape `(n,)`."""
    return sigmoid(X @ w + b)


def neuron_backward(
    upstream: np.ndarray, X: np.ndarray, w: np.ndarray, b: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """The gradients for `X`, `w` and `b`, given the gradient `upstream` for the outputs."""
    dz = sigmoid_backward(upstream, X @ w + b)
    return np.outer(dz, w), X.T @ dz, float(dz.sum())


def collapse(layers: Pairs) -> tuple[np.ndarray, np.ndarray]:
    """The one layer `(W, b)` that does the work of `layers` with no activations between them."""
    W, b = layers[0]
    for W_next, b_next in layers[1:]:
        W, b = W @ W_next, b @ W_next + b_next
    return W, b


# With s = x1 + x2, XOR is relu(s) - 2 relu(s - 1).
xor_layers = [
    (np.array([[1.0, 1.0], [1.0, 1.0]]), np.array([0.0, -1.0])),
    (np.array([[1.0], [-2.0]]), np.array([0.0])),
]


def mlp_forward(layers: Pairs, X: np.ndarray, activation: Callable) -> tuple[np.ndarray, Pairs]:
    """The network's output, and a cache with one pair (input, pre-activation) for each layer.

    `activation(Z)` follows every layer but the last.
    """
    cache: Pairs = []
    for W, b in layers:
        A = activation(cache[-1][1]) if cache else X
        cache.append((A, A @ W + b))
    return cache[-1][1], cache


def mlp_backward(
    upstream: np.ndarray, layers: Pairs, cache: Pairs, activation_backward: Callable
) -> Pairs:
    """The gradients `(dW, db)` in the order of `layers`, given the gradient for the output.

    `cache` comes from `mlp_forward`. Call `activation_backward(gradient, Z)` as you would
    `tanh_backward`.
    """
    gradients = []
    dZ = upstream
    for at in reversed(range(len(layers))):
        (W, _), (A, _) = layers[at], cache[at]
        gradients.append((A.T @ dZ, dZ.sum(axis=0)))
        if at > 0:
            _, Z_below = cache[at - 1]
            dZ = activation_backward(dZ @ W.T, Z_below)
    return gradients[::-1]


def descent_step(
    layers: Pairs,
    X: np.ndarray,
    Y: np.ndarray,
    rate: float,
    activation: Callable,
    activation_backward: Callable,
) -> tuple[Pairs, float]:
    """New layers after one step of gradient descent, and the loss before that step."""
    output, cache = mlp_forward(layers, X, activation)
    errors = output - Y
    gradients = mlp_backward(errors / len(X), layers, cache, activation_backward)
    stepped = []
    for at, (W, b) in enumerate(layers):
        dW, db = gradients[at]
        stepped.append((W - rate * dW, b - rate * db))
    return stepped, float(np.sum(errors**2) / (2 * len(X)))


def xavier(n_in: int, n_out: int, rng: np.random.Generator) -> np.ndarray:
    """An `(n_in, n_out)` matrix of weights with Xavier's variance, drawn from `rng`."""
    return rng.normal(0, np.sqrt(2 / (n_in + n_out)), (n_in, n_out))


def he(n_in: int, n_out: int, rng: np.random.Generator) -> np.ndarray:
    """An `(n_in, n_out)` matrix of weights with He's variance, drawn from `rng`."""
    return rng.normal(0, np.sqrt(2 / n_in), (n_in, n_out))


def dropout(
    A: np.ndarray, p: float, rng: np.random.Generator, training: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The activations after dropout with drop probability `p`, and which entries were kept."""
    if not training:
        return A, np.ones(A.shape, dtype=bool)
    kept = rng.random(A.shape) >= p
    return A * kept / (1 - p), kept


def dropout_backward(upstream: np.ndarray, kept: np.ndarray, p: float) -> np.ndarray:
    """The gradient for `A`, given the gradient for the output of a training call of `dropout`."""
    return upstream * kept / (1 - p)
