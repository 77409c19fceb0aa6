"""A normalising flow made of affine coupling layers."""

import math

import torch
from torch import nn

from solutions.autoencoders import minimise


def conditioner(d: int, hidden: int) -> nn.Module:
    """A network from `d` inputs to `2 * d` outputs, which are all zero until it is trained."""
    last = nn.Linear(hidden, 2 * d)
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(nn.Linear(d, hidden), nn.ReLU(), last)


class Coupling(nn.Module):
    """An invertible layer that scales and shifts some coordinates, as the others dictate."""

    def __init__(self, mask: torch.Tensor, network: nn.Module) -> None:
        """`mask` is 1 for each coordinate that passes through unchanged, and 0 for the rest."""
        super().__init__()
        self.mask: torch.Tensor
        self.register_buffer("mask", mask)  # moves with the module, but is never trained
        self.network = network

    def _scale_and_shift(self, X: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        raw, shift = self.network(self.mask * X).chunk(2, dim=1)
        free = 1 - self.mask
        return free * raw.tanh(), free * shift

    def forward(self, Z: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The output `(n, d)`, and log |det| of this map's Jacobian at each row, `(n,)`."""
        log_scale, shift = self._scale_and_shift(Z)
        return Z * log_scale.exp() + shift, log_scale.sum(dim=1)

    def inverse(self, X: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The input that gives `X`, and log |det| of the inverse map's Jacobian at each row."""
        log_scale, shift = self._scale_and_shift(X)
        return (X - shift) / log_scale.exp(), -log_scale.sum(dim=1)


def flow_sample(layers: list[Coupling], Z: torch.Tensor) -> torch.Tensor:
    """The points, of shape `(n, d)`, to which the flow sends the base points `Z`."""
    for layer in layers:
        Z, _ = layer(Z)
    return Z


def flow_log_density(layers: list[Coupling], X: torch.Tensor) -> torch.Tensor:
    """The flow's log-density at each row of `X`, of shape `(n,)`."""
    total = X.new_zeros(len(X))
    for layer in reversed(layers):
        X, log_det = layer.inverse(X)
        total = total + log_det
    return total - (X.square() + math.log(2 * math.pi)).sum(dim=1) / 2


def train_flow(
    X: torch.Tensor,
    depth: int,
    hidden: int,
    *,
    steps: int,
    batch_size: int,
    rate: float,
    device: str,
) -> list[Coupling]:
    """A list of `depth` new coupling layers, fitted to `X` by maximum likelihood on `device`."""
    d = X.shape[1]
    mask, layers = (torch.arange(d) % 2).to(X.dtype), []
    for _ in range(depth):
        layers.append(Coupling(mask, conditioner(d, hidden)))
        mask = 1 - mask

    def loss(batch: torch.Tensor) -> torch.Tensor:
        return -flow_log_density(layers, batch).mean()

    model = nn.ModuleList(layers)
    minimise(model, loss, X, steps=steps, batch_size=batch_size, rate=rate, device=device)
    return layers
