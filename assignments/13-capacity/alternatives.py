"""Right answers written another way. `grader audit` requires each to pass."""

import itertools
import math

import numpy as np
import torch
from torch import nn

from grader.variants import alternative
from solutions.double_descent import error_curve

# Any weights that give the same function


@alternative("bump_network")
def two_units_for_each_bump(edges, heights, steepness):
    """With every step mirrored, since σ(z) = 1 - σ(-z)."""
    both = np.concatenate([edges[1:], edges[:-1]])
    hidden = -steepness * np.ones((1, both.size)), steepness * both
    return hidden, (np.concatenate([heights, -heights]).reshape(-1, 1), np.array([0]))


@alternative("approximate")
def steps_on_a_bias(f, a, b, lipschitz, tolerance):
    """Starts at f(a) and steps between samples, so the ends need no care. Calls f on numbers."""
    x = np.linspace(a, b, 2 * math.ceil(lipschitz * (b - a) / tolerance))
    y, steepness = np.array([f(point) for point in x]), 1e4 / (x[1] - x[0])
    hidden = np.full((1, len(x) - 1), steepness), -steepness * (x[1:] + x[:-1]) / 2
    return [hidden, (np.diff(y)[:, None], y[:1])]


@alternative("relu_interpolant")
def from_the_right(knots, values):
    """Units that face left, with their output weights from a linear system."""
    features = np.maximum(3 * (knots[1:] - knots[:-1, None]), 0)
    v = np.linalg.solve(features, values[:-1] - values[-1])
    return [(np.full((1, len(v)), -3.0), 3 * knots[1:]), (v[:, None], values[-1:])]


@alternative("sawtooth")
def by_absolute_values(depth):
    """T(x) = 1 - |2x - 1|, in integers."""
    first = np.array([[2, -2]]), np.array([-1, 1])
    middle = np.array([[-2, 2], [-2, 2]]), np.array([1, -1])
    return [first] + [middle] * (depth - 1) + [(np.array([[-1], [-1]]), np.array([1]))]


@alternative("linear_pieces")
def carrying_the_values(layers, a, b):
    x, A = [a, b], np.array([[a], [b]])
    for W, bias in layers[:-1]:
        Z, found = A @ W + bias, list(x)
        for i, j in itertools.product(range(len(x) - 1), range(len(bias))):
            if Z[i, j] * Z[i + 1, j] < 0:
                t = x[i] - Z[i, j] * (x[i + 1] - x[i]) / (Z[i + 1, j] - Z[i, j])
                if min(abs(t - other) for other in found) > 1e-9:
                    found.append(t)
        A = np.column_stack([np.interp(sorted(found), x, z) for z in Z.T]).clip(0)
        x = sorted(found)
    slopes = np.diff((A @ layers[-1][0])[:, 0]) / np.diff(x)
    return [a, *(x[i] for i in range(1, len(slopes)) if abs(slopes[i] - slopes[i - 1]) > 1e-6), b]


# Double descent


@alternative("fit_features")
def term_by_term(X, y, W):
    U, s, Rt = np.linalg.svd((X @ W).clip(0))
    v = np.zeros(W.shape[1])
    for i in np.flatnonzero(s > 1e-12 * s.max()):
        v += U[:, i] @ y / s[i] * Rt[i]
    return v


@alternative("median_curve")
def new_weights_for_each_width(train, test, widths, trials, rng):
    rows = []
    for p in widths:
        draws = (rng.standard_normal((p, train[0].shape[1])).T for _ in range(trials))
        rows.append(np.quantile([error_curve(train, test, W, [p])[0] for W in draws], 0.5, axis=0))
    return np.array(rows)


# Grokking


@alternative("addition_split")
def by_a_mask(p, n_train, rng):
    pairs = np.array(list(itertools.product(range(p), repeat=2)))
    chosen = np.isin(range(p * p), rng.choice(p * p, n_train, replace=False))
    return [[pairs[part], pairs[part].sum(1) % p] for part in (chosen, ~chosen)]


@alternative("SquareNet")
class ByIndexing(nn.Module):
    def __init__(self, p, width):
        super().__init__()
        self.left = nn.Parameter(torch.empty(p, width).normal_(std=0.3))
        self.right = nn.Parameter(torch.empty(p, width).normal_(std=0.3))
        self.out = nn.Parameter(torch.normal(0, 0.1, (width, p)))

    def forward(self, pairs):
        return (self.left[pairs[:, 0]] + self.right[pairs[:, 1]]) ** 2 @ self.out


@alternative("grok")
def with_shuffled_rows(model, train, test, *, steps, every, rate, weight_decay, device):
    """Shuffles the batch, switches modes, clears gradients last and measures in float32."""
    model.to(device)
    X, y, X_test, y_test = (torch.tensor(array).to(device) for array in (*train, *test))
    optimiser = torch.optim.AdamW(model.parameters(), rate, (0.9, 0.98), weight_decay=weight_decay)
    history = np.zeros((steps // every, 2), dtype=np.float32)
    for done in range(steps):
        order = torch.randperm(len(X), device=device)
        nn.CrossEntropyLoss()(model.train()(X[order]), y[order]).backward()
        optimiser.step()
        model.zero_grad()
        if (done + 1) % every == 0:
            model.eval()
            for column, (inputs, labels) in enumerate([(X, y), (X_test, y_test)]):
                right = model(inputs).argmax(dim=-1).eq(labels)
                history[done // every, column] = right.float().mean().item()
    return history
