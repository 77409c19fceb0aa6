"""A multilayer perceptron in torch, and a training loop with weight decay and early stopping."""

import copy
import itertools
import math

import numpy as np
import torch
from torch import nn


def spirals(n: int, noise: float, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    """`n` noisy points on three interleaved spiral arms, and the arm (0, 1 or 2) of each."""
    rng = np.random.default_rng(seed)
    arm, radius = rng.integers(3, size=n), rng.uniform(0.3, 2, n)
    angle = 2 * np.pi * arm / 3 + 3 * radius
    points = radius[:, None] * np.stack([np.cos(angle), np.sin(angle)], axis=1)
    points += rng.normal(0, noise, (n, 2))
    return torch.tensor(points, dtype=torch.float32), torch.tensor(arm)


class MLP(nn.Module):
    """Linear layers, with ReLU and then dropout after every layer but the last."""

    def __init__(self, sizes: list[int], p: float) -> None:
        """`sizes` lists the widths from input to output; `p` is the drop probability."""
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in itertools.pairwise(sizes))
        self.dropout = nn.Dropout(p)

    def forward(self, X: torch.Tensor) -> torch.Tensor:
        """The logits, of shape `(n, sizes[-1])`, for inputs of shape `(n, sizes[0])`."""
        *hidden, last = self.layers
        for layer in hidden:
            X = self.dropout(torch.relu(layer(X)))
        return last(X)


def train(
    model: nn.Module,
    X: torch.Tensor,
    y: torch.Tensor,
    X_val: torch.Tensor,
    y_val: torch.Tensor,
    *,
    rate: float,
    weight_decay: float,
    batch_size: int,
    max_epochs: int,
    patience: int,
    device: str,
) -> nn.Module:
    """Train a classifier on `device` with AdamW and early stopping.

    Returns the model, in evaluation mode, with the weights of its best epoch.
    """
    model = model.to(device)
    X, y, X_val, y_val = (tensor.to(device) for tensor in (X, y, X_val, y_val))
    optimiser = torch.optim.AdamW(model.parameters(), lr=rate, weight_decay=weight_decay)
    best_loss = math.inf
    best_epoch, best_weights = 0, model.state_dict()
    for epoch in range(max_epochs):
        model.train()
        for batch in torch.randperm(len(X)).to(device).split(batch_size):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(X[batch]), y[batch]).backward()
            optimiser.step()

        model.eval()
        with torch.no_grad():
            loss = nn.functional.cross_entropy(model(X_val), y_val).item()
        if loss < best_loss:
            # A state dict shares its tensors with the model, so later steps would change it.
            best_loss, best_epoch, best_weights = loss, epoch, copy.deepcopy(model.state_dict())
        elif epoch - best_epoch >= patience:
            break
    model.load_state_dict(best_weights)
    return model
