"""Equivariance of attention, associative recall, and the data that a symmetry saves."""

from collections.abc import Iterator

import numpy as np
import torch

from solutions.attention import (
    Transformer,
    block_weights,
    multi_head_attention,
    permutation_error,
    recall_batches,
    sinusoidal_positions,
    train_recall,
)
from solutions.graph_networks import clusters, energy, morse

from . import Figure


def permutation_errors() -> tuple[float, float]:
    """Of four heads on nine tokens of width 32, in float64: without positions, and with them."""
    torch.manual_seed(0)
    weights = {name: weight.double() for name, weight in block_weights(32, 64).items()}
    X, order = torch.randn(1, 9, 32, dtype=torch.float64), torch.randperm(9)
    P = sinusoidal_positions(9, 32)
    return (
        permutation_error(lambda X: multi_head_attention(X, weights, 4), X, order),
        permutation_error(lambda X: multi_head_attention(X + P, weights, 4), X, order),
    )


def recall_accuracy(pairs: int, depth: int, steps: int, seed: int) -> float:
    """Width 32, two heads, Adam at 3e-3 on batches of 64, and 400 unseen sequences."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    batches = recall_batches(steps, 64, pairs, rng)
    model = train_recall(Transformer(8, 32, 2, depth), *batches, rate=3e-3, device="cpu")
    tokens, answers = recall_batches(1, 400, pairs, rng)
    return (model(tokens[0]).argmax(dim=1) == answers[0]).double().mean().item()


def neighbour_errors(on_invariants: int, on_coordinates: int) -> tuple[float, float]:
    """The nearest neighbour's mean error in the energy, given these numbers of examples."""
    torch.manual_seed(0)
    shapes = clusters(4500)
    truth = energy(shapes, morse)
    sums = torch.stack([energy(shapes, lambda r, p=p: r**p) for p in (1, 2, 3)], dim=1)

    def error(seen: torch.Tensor, size: int) -> float:
        nearest = torch.cdist(seen[4000:], seen[:size]).argmin(dim=1)
        return (truth[nearest] - truth[4000:]).abs().mean().item()

    whitened = torch.linalg.qr(sums - sums.mean(dim=0)).Q
    return error(whitened, on_invariants), error(shapes.flatten(1), on_coordinates)


def figures() -> Iterator[Figure]:
    source = "(Hjorth-Jensen)"
    plain, placed = permutation_errors()
    yield Figure(f"Attention's permutation error {source}", "1.7e-16 to 3.3e-16", f"{plain:.1e}")
    yield Figure(f"The same with positions; other weights {source}", "0.32", f"{placed:.2f}")
    accuracy = recall_accuracy(2, 1, 3000, 0)
    yield Figure(f"Recall, 2 pairs, 1 block; one seed {source}", "1.000", f"{accuracy:.3f}")
    for depth, blocks, published in [
        (1, "1 block", "0.366 (0.352 to 0.380); 0.539 in TensorFlow"),
        (2, "2 blocks", "0.993 (0.985 to 1.000)"),
    ]:
        runs = [recall_accuracy(4, depth, 3000, seed) for seed in (0, 1)]
        ours = f"{np.mean(runs):.3f} ({min(runs):.3f} to {max(runs):.3f})"
        yield Figure(f"Recall, 4 pairs, {blocks}; two seeds {source}", published, ours)
    few, many = neighbour_errors(16, 4000)
    ours = f"Error {few:.2f} from 16 examples with invariants; {many:.2f} from 4,000 without"
    yield Figure(f"Symmetry saves data {source}", "qualitative", ours)
