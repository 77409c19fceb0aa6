"""12: symmetric units, XOR, vanishing gradients, and the cost of a gradient."""

from collections.abc import Callable, Iterator

import numpy as np

from solutions import activations as act
from solutions import backprop
from solutions.autodiff import Node, count_operations

from . import Figure

CORNERS, XOR = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[0.0], [1], [1], [0]])
ACTIVATIONS = {
    "sigmoid": (act.sigmoid, act.sigmoid_backward),
    "relu": (act.relu, act.relu_backward),
}

Initialiser = Callable[[int, int, np.random.Generator], np.ndarray]


def all_equal(n_in: int, n_out: int, rng: np.random.Generator) -> np.ndarray:
    return np.full((n_in, n_out), 0.5)


def learn_xor(start: Initialiser) -> tuple[backprop.Pairs, float, float]:
    """After 800 steps: the layers, the loss, and the most that the four hidden units differ."""
    rng = np.random.default_rng(0)
    layers = [(start(2, 4, rng), np.zeros(4)), (start(4, 1, rng), np.zeros(1))]
    for _ in range(800):
        layers, loss = backprop.descent_step(layers, CORNERS, XOR, 0.2, act.tanh, act.tanh_backward)
    (W, b), (V, _) = layers
    return layers, loss, np.ptp(np.vstack([W, b, V.T]), axis=1).max()


def gradient_norms(start: Initialiser, activation: str) -> np.ndarray:
    """The norm of the gradient for each of 20 fresh layers, from the input on."""
    rng, (forward, backward) = np.random.default_rng(0), ACTIVATIONS[activation]
    X, upstream = rng.normal(size=(2, 100, 64))
    layers = [(start(64, 64, rng), np.zeros(64)) for _ in range(20)]
    cache = backprop.mlp_forward(layers, X, forward)[1]
    gradients = backprop.mlp_backward(upstream, layers, cache, backward)
    return np.array([np.linalg.norm(dW) for dW, _ in gradients])


def chain_operations(weights: int) -> tuple[int, int]:
    """The operations in the forward and the backward pass of a chain with this many weights."""
    state = Node(0.5)
    for weight in np.linspace(-1, 1, weights):
        state = (state * Node(weight)).tanh()
    return count_operations(state)


def figures() -> Iterator[Figure]:
    sources = "Why Machines Learn, The Computer Science Book"
    _, loss, spread = learn_xor(all_equal)
    yield Figure(
        "Units that start alike never separate (Why Machines Learn)",
        "qualitative",
        f"they differ by {spread:.1g} after 800 steps, with XOR's loss at {loss:.3f}",
    )
    yield Figure(
        f"Learned features solve XOR ({sources})",
        "qualitative",
        f"loss {learn_xor(backprop.xavier)[1]:.0e} from Xavier weights",
    )
    norms = gradient_norms(backprop.xavier, "sigmoid")
    yield Figure(
        f"Deep sigmoid stacks lose their gradient ({sources})",
        "qualitative",
        f"the first of 20 layers gets {norms[0] / norms[-1]:.0e} of the last's",
    )
    few, many = (1 + back / forth for forth, back in map(chain_operations, (2, 64)))
    yield Figure(
        "Cost of a gradient, in forward passes (Hjorth-Jensen)",
        "a fixed multiple",
        f"{few} with 2 weights, {many} with 64",
    )
