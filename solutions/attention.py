"""Attention, the transformer block, tests of its symmetries, and associative recall."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import nn

Weights = dict[str, torch.Tensor]


def attention(
    Q: torch.Tensor, K: torch.Tensor, V: torch.Tensor, allowed: torch.Tensor | None = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """The output `(..., n, e)` and the attention matrix `(..., n, m)`.

    `Q` is `(..., n, d)`, `K` is `(..., m, d)` and `V` is `(..., m, e)`. `allowed` is a boolean
    `(n, m)` tensor, true where a query may use a key. `None` allows everything.
    """
    scores = Q @ K.transpose(-2, -1) / math.sqrt(Q.shape[-1])
    if allowed is not None:
        scores = scores.masked_fill(~allowed, -math.inf)
    A = scores.softmax(dim=-1)
    return A @ V, A


def causal_mask(n: int) -> torch.Tensor:
    """The boolean `(n, n)` mask that lets each token use itself and the tokens before it."""
    return torch.ones(n, n, dtype=torch.bool).tril()


def multi_head_attention(
    X: torch.Tensor, weights: Weights, heads: int, allowed: torch.Tensor | None = None
) -> torch.Tensor:
    """Self-attention among the tokens of `X`, of shape `(batch, n, width)`. Keeps that shape.

    Uses the `(width, width)` matrices "Wq", "Wk", "Wv" and "Wo" of `weights`.
    """
    # Cut the columns into heads, then make the heads a batch axis: (batch, heads, n, head width).
    Q, K, V = (
        (X @ weights[name]).unflatten(-1, (heads, -1)).transpose(1, 2)
        for name in ("Wq", "Wk", "Wv")
    )
    mixed, _ = attention(Q, K, V, allowed)
    return mixed.transpose(1, 2).reshape(X.shape) @ weights["Wo"]


def _frequencies(width: int) -> torch.Tensor:
    return 10000 ** (-torch.arange(0, width, 2, dtype=torch.float64) / width)


def sinusoidal_positions(n: int, width: int) -> torch.Tensor:
    """The float64 `(n, width)` tensor whose row t is the code of position t. `width` is even."""
    angles = torch.arange(n)[:, None] * _frequencies(width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).reshape(n, width)


def shift_matrix(offset: int, width: int) -> torch.Tensor:
    """The float64 `(width, width)` matrix M with `P[t] @ M == P[t + offset]` at every t."""
    angles = offset * _frequencies(width)
    cos, sin = angles.cos(), angles.sin()
    # The angle-sum formulae turn each (sine, cosine) pair through its own angle.
    rotations = torch.stack([cos, -sin, sin, cos], dim=-1).reshape(-1, 2, 2)
    return torch.block_diag(*rotations)


def layer_norm(X: torch.Tensor, gain: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    """Normalise each token of `X`, of shape `(..., width)`. `gain` and `bias` are `(width,)`."""
    centred = X - X.mean(dim=-1, keepdim=True)
    variance = centred.square().mean(dim=-1, keepdim=True)
    return gain * centred / torch.sqrt(variance + 1e-5) + bias


def block_weights(width: int, hidden: int) -> Weights:
    """New random weights for one block, whose MLP has `hidden` units."""
    shapes = dict.fromkeys(["Wq", "Wk", "Wv", "Wo"], (width, width))
    shapes |= {"W1": (width, hidden), "W2": (hidden, width)}
    weights = {name: torch.randn(shape) / math.sqrt(shape[0]) for name, shape in shapes.items()}
    weights |= {name: torch.ones(width) for name in ("gain1", "gain2")}
    weights |= {name: torch.zeros(width) for name in ("bias1", "bias2", "b2")}
    return weights | {"b1": torch.zeros(hidden)}


def transformer_block(
    X: torch.Tensor, weights: Weights, heads: int, allowed: torch.Tensor | None = None
) -> torch.Tensor:
    """One block, applied to `X` of shape `(batch, n, width)`. Keeps that shape.

    `weights` has the names and shapes that `block_weights` gives.
    """
    normal = layer_norm(X, weights["gain1"], weights["bias1"])
    X = X + multi_head_attention(normal, weights, heads, allowed)
    normal = layer_norm(X, weights["gain2"], weights["bias2"])
    hidden = nn.functional.gelu(normal @ weights["W1"] + weights["b1"])
    return X + hidden @ weights["W2"] + weights["b2"]


def permutation_error(layer: Callable, X: torch.Tensor, order: torch.Tensor) -> float:
    """How far `layer` is from commuting with one reordering of the tokens of `X`.

    `X` is `(batch, n, width)`. Reordering puts the token at `order[i]` in place `i`.
    """
    return (layer(X[:, order]) - layer(X)[:, order]).abs().max().item()


def future_leak(layer: Callable, X: torch.Tensor, other: torch.Tensor) -> float:
    """The most that any output of `layer` changes when later tokens come from `other`.

    `X` and `other` are `(batch, n, width)`, with n at least 2.
    """
    original, leaks = layer(X), []
    for cut in range(1, X.shape[1]):
        spliced = torch.cat([X[:, :cut], other[:, cut:]], dim=1)
        leaks.append((layer(spliced) - original)[:, :cut].abs().max().item())
    return max(leaks)


def recall_batches(
    steps: int, batch_size: int, pairs: int, rng: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """Sequences `(steps, batch_size, 2 * pairs + 1)` of the symbols 0 to 7, and their answers."""
    shape = (steps, batch_size)
    keys = rng.random((*shape, 8)).argsort()[..., :pairs]  # all different
    values = rng.integers(8, size=keys.shape)
    asked = rng.integers(pairs, size=(*shape, 1))
    listing = np.stack([keys, values], axis=-1).reshape(*shape, -1)
    tokens = np.concatenate([listing, np.take_along_axis(keys, asked, -1)], axis=-1)
    return torch.tensor(tokens), torch.tensor(np.take_along_axis(values, asked, -1)[..., 0])


class Transformer(nn.Module):
    """Reads a sequence of symbols, and scores each symbol as the answer."""

    def __init__(self, symbols: int, width: int, heads: int, depth: int) -> None:
        super().__init__()
        self.heads = heads
        self.embedding = nn.Parameter(torch.randn(symbols, width) / math.sqrt(symbols))
        self.unembedding = nn.Parameter(torch.randn(width, symbols) / math.sqrt(width))
        self.blocks = nn.ModuleList(
            nn.ParameterDict(block_weights(width, 2 * width)) for _ in range(depth)
        )

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """The logits `(batch, symbols)` for an integer tensor `tokens` of shape `(batch, n)`."""
        # BEGIN SOLUTION
        X = self.embedding[tokens]
        X = X + sinusoidal_positions(*X.shape[1:]).to(X)  # takes the device and dtype of X
        for weights in self.blocks:
            X = transformer_block(X, dict(weights.named_parameters()), self.heads)
        return X[:, -1] @ self.unembedding
        # END SOLUTION


def train_recall(
    model: nn.Module, tokens: torch.Tensor, answers: torch.Tensor, *, rate: float, device: str
) -> nn.Module:
    """Train `model` on `device` with one Adam step for each batch, in order, and return it.

    `tokens` is `(steps, batch_size, n)` and `answers` is `(steps, batch_size)`.
    """
    model = model.to(device)
    optimiser = torch.optim.Adam(model.parameters(), lr=rate)
    for batch, targets in zip(tokens.to(device), answers.to(device), strict=True):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(batch), targets).backward()
        optimiser.step()
    return model
