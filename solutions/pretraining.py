"""Pretraining a small transformer, on the next token or on hidden ones."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import nn

from solutions.language_models import mask_tokens, next_token_batch


class TinyModel(nn.Module):
    """A transformer for up to `length` tokens. The token number `vocabulary` means "hidden"."""

    def __init__(self, vocabulary: int, length: int, width: int, depth: int, causal: bool) -> None:
        super().__init__()
        self.causal = causal
        self.tokens = nn.Embedding(vocabulary + 1, width)
        self.places = nn.Embedding(length, width)
        nn.init.normal_(self.tokens.weight, std=0.3)
        nn.init.normal_(self.places.weight, std=0.3)
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(width, 2, 2 * width, 0.0, batch_first=True, norm_first=True)
            for _ in range(depth)
        )
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, vocabulary)

    def features(self, tokens: torch.Tensor) -> torch.Tensor:
        """What the output layer sees, `(batch, n, width)`, for `tokens` of shape `(batch, n)`."""
        n = tokens.shape[1]
        X = self.tokens(tokens) + self.places.weight[:n]
        mask = nn.Transformer.generate_square_subsequent_mask(n, X.device, X.dtype)
        for block in self.blocks:
            X = block(X, mask if self.causal else None)
        return self.norm(X)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """The logits, of shape `(batch, n, vocabulary)`."""
        return self.head(self.features(tokens))


def masked_cross_entropy(
    logits: torch.Tensor, targets: torch.Tensor, hidden: torch.Tensor
) -> torch.Tensor:
    """The mean cross-entropy at the hidden places, as a tensor of shape `()`.

    `logits` is `(batch, n, vocabulary)`. `targets` and the boolean `hidden` are `(batch, n)`.
    """
    total = nn.functional.cross_entropy(logits[hidden], targets[hidden], reduction="sum")
    return total / hidden.sum().clamp(min=1)


def masked_squared_error(
    predicted: torch.Tensor, images: torch.Tensor, hidden: torch.Tensor
) -> torch.Tensor:
    """The mean squared error at the hidden pixels, as a tensor of shape `()`.

    All three arguments have the same shape, and `hidden` is boolean.
    """
    return (predicted - images)[hidden].square().sum() / hidden.sum().clamp(min=1)


def _descend(model: nn.Module, losses: Iterable[torch.Tensor], rate: float) -> nn.Module:
    """Take an Adam step on each loss. They come from a generator, so each sees the new weights."""
    optimiser = torch.optim.Adam(model.parameters(), lr=rate)
    for loss in losses:
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return model


def train_causal(
    model: nn.Module,
    text: np.ndarray,
    *,
    steps: int,
    batch_size: int,
    length: int,
    rate: float,
    rng: np.random.Generator,
    device: str,
) -> nn.Module:
    """Train `model` on `device` to predict each next token of `text`, and return it."""

    def new_loss() -> torch.Tensor:
        batch = next_token_batch(text, batch_size, length, rng)
        inputs, targets = (torch.as_tensor(array, device=device) for array in batch)
        return nn.functional.cross_entropy(model(inputs).flatten(end_dim=1), targets.flatten())

    return _descend(model.to(device), (new_loss() for _ in range(steps)), rate)


def train_masked(
    model: nn.Module,
    text: np.ndarray,
    *,
    share: float,
    mask_id: int,
    steps: int,
    batch_size: int,
    length: int,
    rate: float,
    rng: np.random.Generator,
    device: str,
) -> nn.Module:
    """Train `model` on `device` to fill in hidden tokens of `text`, and return it."""

    def new_loss() -> torch.Tensor:
        tokens, _ = next_token_batch(text, batch_size, length, rng)
        batch = tokens, *mask_tokens(tokens, share, mask_id, rng)
        targets, inputs, hidden = (torch.as_tensor(array, device=device) for array in batch)
        return masked_cross_entropy(model(inputs), targets, hidden)

    return _descend(model.to(device), (new_loss() for _ in range(steps)), rate)
