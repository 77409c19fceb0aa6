"""Networks of one variable whose weights are written down instead of learnt."""

import math
from collections.abc import Callable

import numpy as np
import torch

Layers = list[tuple[np.ndarray, np.ndarray]]


def network(layers: list, X: torch.Tensor, activation: Callable) -> torch.Tensor:
    """The `(n,)` outputs, for `(n, d)` inputs, of a network of tensors that ends in one unit."""
    for at, (weights, biases) in enumerate(layers):
        X = torch.addmm(biases, activation(X) if at else X, weights)
    return X[:, 0]


def evaluate(layers: Layers, x: np.ndarray, activation: Callable = torch.relu) -> np.ndarray:
    """The outputs at the points `x` of a network of numpy arrays, with one input and one output."""
    tensors = [[torch.tensor(np.array(part, dtype=float)) for part in layer] for layer in layers]
    return network(tensors, torch.tensor(np.array(x, dtype=float))[:, None], activation).numpy()


def bump_network(edges: np.ndarray, heights: np.ndarray, steepness: float) -> Layers:
    """One hidden layer of at most 2N sigmoid units that adds up N bumps.

    Bump k runs from `edges[k]` to `edges[k + 1]` and has height `heights[k]`.
    """
    # Neighbouring bumps share an edge, so one unit for each edge is enough.
    jumps = np.diff(heights, prepend=0, append=0)
    hidden = np.full((1, len(edges)), steepness), -steepness * edges
    return [hidden, (jumps[:, None], np.zeros(1))]


def approximate(f: Callable, a: float, b: float, lipschitz: float, tolerance: float) -> Layers:
    """One hidden layer of sigmoid units that is within `tolerance` of `f` on all of [a, b].

    It has at most 2 ceil(lipschitz (b - a) / tolerance) + 2 units.
    """
    # The staircase uses up half of the tolerance, and its rounded corners less than the rest.
    cells = math.ceil(lipschitz * (b - a) / tolerance)
    edges = np.linspace(a, b, cells + 1)
    heights = f((edges[:-1] + edges[1:]) / 2)
    steepness = 3 * lipschitz / tolerance
    # A bump has only half its height at its edge, so move the outer edges well clear.
    edges[0] -= 40 / steepness
    edges[-1] += 40 / steepness
    return bump_network(edges, heights, steepness)


def relu_interpolant(knots: np.ndarray, values: np.ndarray) -> Layers:
    """One hidden layer of at most N ReLU units that joins N + 1 points by straight lines."""
    slopes = np.diff(values) / np.diff(knots)
    # A unit stays on once x has passed its knot, so the next one adds only the change of slope.
    changes = np.diff(slopes, prepend=0)
    return [(np.ones((1, len(slopes))), -knots[:-1]), (changes[:, None], np.array([values[0]]))]


def sawtooth(depth: int) -> Layers:
    """`depth` hidden layers of two ReLU units that apply the tent map `depth` times on [0, 1]."""
    spread, shifts = np.ones((1, 2)), np.array([0.0, -0.5])
    combine = np.array([[2.0], [-4.0]])
    # Nothing acts between one tent's output and the next one's input, so they make one layer.
    middle = [(combine @ spread, shifts) for _ in range(depth - 1)]
    return [(spread, shifts), *middle, (combine, np.zeros(1))]


def linear_pieces(layers: Layers, a: float, b: float) -> np.ndarray:
    """The ends of the linear pieces of a ReLU network on [a, b]: a, each kink in order, and b."""
    x = np.array([a, b], dtype=float)
    for depth in range(1, len(layers)):
        # The inputs of this layer's units are linear between neighbouring points of x.
        Z = x[:, None] @ layers[0][0] + layers[0][1]
        for W, bias in layers[1:depth]:
            Z = np.maximum(Z, 0) @ W + bias
        gap, unit = np.nonzero((Z[:-1] < 0) != (Z[1:] < 0))
        share = Z[gap, unit] / (Z[gap, unit] - Z[gap + 1, unit])
        x = np.sort(np.append(x, x[gap] + share * np.diff(x)[gap]))
        x = x[np.append(True, np.diff(x) > 1e-9)]
    slopes = np.diff(evaluate(layers, x)) / np.diff(x)
    bends = np.abs(np.diff(slopes)) > 1e-6
    return np.concatenate([[a], x[1:-1][bends], [b]])


def fit_by_descent(
    f: Callable, width: int, n_points: int, steps: int, seed: int, device: str = "cpu"
) -> Layers:
    """One hidden layer of ReLU units, fitted to `f` on [0, 1] by Adam from a random start.

    The kinks start scattered over the interval, with each unit facing left or right.
    """
    rng, grid = np.random.default_rng(seed), np.linspace(0, 1, n_points)
    facing = rng.choice([-1.0, 1.0], width)
    small = rng.uniform(-0.1, 0.1, (width, 1)) / width**0.5
    start = facing[None], -facing * rng.random(width), small, np.zeros(1)
    W1, b1, W2, b2 = (torch.tensor(part, device=device, requires_grad=True) for part in start)
    inputs, targets = (torch.tensor(part, device=device) for part in (grid[:, None], f(grid)))
    adam = torch.optim.Adam([W1, b1, W2, b2], lr=0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, steps)
    for _ in range(steps):
        adam.zero_grad()
        (network([(W1, b1), (W2, b2)], inputs, torch.relu) - targets).square().mean().backward()
        adam.step()
        schedule.step()
    return [(W.numpy(force=True), b.numpy(force=True)) for W, b in [(W1, b1), (W2, b2)]]
