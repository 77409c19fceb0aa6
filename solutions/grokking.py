"""Modular addition: a network memorises its training set, and only much later finds the rule."""

import numpy as np
import torch
from torch import nn

Examples = tuple[np.ndarray, np.ndarray]


def addition_split(p: int, n_train: int, rng: np.random.Generator) -> tuple[Examples, Examples]:
    """The table of addition modulo p, split at random into `(train, test)`.

    Each part is `(pairs, labels)`: integer arrays of shapes `(n, 2)` and `(n,)`.
    """
    pairs = np.column_stack(np.divmod(rng.permutation(p * p), p))
    labels = pairs.sum(axis=1) % p
    return (pairs[:n_train], labels[:n_train]), (pairs[n_train:], labels[n_train:])


class SquareNet(nn.Module):
    """One hidden layer whose activation is the square, for pairs of symbols from 0 to p - 1."""

    def __init__(self, p: int, width: int) -> None:
        """The parameters, in order: A and B, both `(p, width)`, and V, which is `(width, p)`."""
        super().__init__()
        self.A = nn.Parameter(0.3 * torch.randn(p, width))
        self.B = nn.Parameter(0.3 * torch.randn(p, width))
        self.V = nn.Parameter(0.1 * torch.randn(width, p))

    def forward(self, pairs: torch.Tensor) -> torch.Tensor:
        """The `(n, p)` logits for an `(n, 2)` tensor of integers."""
        # `embedding` picks rows as indexing does, and has a faster backward pass.
        first, second = pairs.T
        hidden = nn.functional.embedding(first, self.A) + nn.functional.embedding(second, self.B)
        return hidden.square() @ self.V


def grok(
    model: nn.Module,
    train: Examples,
    test: Examples,
    *,
    steps: int,
    every: int,
    rate: float,
    weight_decay: float,
    device: str,
) -> np.ndarray:
    """Train `model` in place on `device`, with `steps` full-batch steps of AdamW.

    Returns a `(steps // every, 2)` array: the accuracies on `train` and on `test` after steps
    `every`, `2 * every` and so on.
    """
    model = model.to(device)
    parts = [[torch.as_tensor(array, device=device) for array in part] for part in (train, test)]
    pairs, labels = parts[0]
    optimiser = torch.optim.AdamW(
        model.parameters(), lr=rate, betas=(0.9, 0.98), weight_decay=weight_decay
    )
    history = []
    for step in range(1, steps + 1):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(pairs), labels).backward()
        optimiser.step()
        if step % every == 0:
            with torch.no_grad():
                history.append([(model(X).argmax(1) == y).double().mean().item() for X, y in parts])
    return np.array(history)


def small_transformer(p: int, width: int) -> nn.Module:
    """One transformer layer that reads a pair of symbols and gives p logits."""
    layer = nn.TransformerEncoderLayer(width, 4, 4 * width, dropout=0.0, batch_first=True)
    return nn.Sequential(nn.Embedding(p, width), layer, nn.Flatten(), nn.Linear(2 * width, p))
