"""Networks that map functions to functions: DeepONet and the Fourier neural operator."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn


def minimise(
    loss: Callable[[], torch.Tensor], parameters: list[nn.Parameter], steps: int, rate: float
) -> None:
    """Lower `loss()` by Adam, with a learning rate that falls from `rate` to zero."""
    adam = torch.optim.Adam(parameters)
    for step in range(steps):
        adam.param_groups[0]["lr"] = rate * (1 - step / steps)
        adam.zero_grad()
        loss().backward()
        adam.step()


def deeponet(
    branch: Callable[[torch.Tensor], torch.Tensor],
    trunk: Callable[[torch.Tensor], torch.Tensor],
    bias: torch.Tensor,
    u: torch.Tensor,
    points: torch.Tensor,
) -> torch.Tensor:
    """The (batch, q) values of the output functions, for sensor readings `u` of shape (batch, m).

    `points` is (q, d) if all the functions share them, and (batch, q, d) if each has its own.
    """
    # One matrix-vector product for each function. A shared basis is broadcast over the batch.
    return (trunk(points) @ branch(u).unsqueeze(-1)).squeeze(-1) + bias


def spectral_convolution(u: torch.Tensor, weights: torch.Tensor, size: int) -> torch.Tensor:
    """Filter periodic functions, and sample the result on a grid of `size` points.

    `u` is real, (batch, c_in, n). `weights` is complex, (c_in, c_out, modes). The result is real,
    (batch, c_out, size).
    """
    # "forward" puts the 1/n in the analysis, so the coefficients do not depend on the grid.
    coefficients = torch.fft.rfft(u, norm="forward")[..., : weights.shape[-1]]
    mixed = torch.einsum("bik,iok->bok", coefficients, weights)
    return torch.fft.irfft(mixed, n=size, norm="forward")  # missing frequencies count as zero


class FourierOperator(nn.Module):
    """Two Fourier layers, for periodic functions of `dims` variables on a grid of any size."""

    def __init__(self, dims: int, width: int, modes: int = 8) -> None:
        super().__init__()
        self.lift, self.project = nn.Linear(1, width), nn.Linear(width, 1)
        self.pointwise = nn.ModuleList(nn.Linear(width, width) for _ in range(2))
        draws = torch.randn(2, dims, width, width, modes, dtype=torch.complex64)
        self.filters = nn.Parameter(draws / width)

    def forward(self, u: torch.Tensor) -> torch.Tensor:
        """`u` and the result are (batch, n) in one variable, and (batch, n, n) in two."""
        state = self.lift(u[..., None])
        for pointwise, filters in zip(self.pointwise, self.filters, strict=True):
            filtered = state
            for axis, weights in enumerate(filters, start=1):  # along each variable in turn
                lines = filtered.movedim(axis, -1)
                lines = spectral_convolution(lines.flatten(0, -3), weights, u.shape[axis])
                filtered = lines.reshape(filtered.movedim(axis, -1).shape).movedim(-1, axis)
            state = nn.functional.gelu(pointwise(state) + filtered)
        return self.project(state)[..., 0]


def heat_pairs(count: int, size: int, dims: int, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Random periodic temperatures, and the same once heat has flowed for a time of 0.002.

    Each is a sum of 12 waves. A seed gives the same functions on a grid of any `size`.
    """
    rng = np.random.default_rng(seed)
    k, phase = rng.integers(-6, 7, (count, 12, dims)), rng.uniform(0, 2 * np.pi, (count, 12, 1))
    grid = np.indices([size] * dims).reshape(dims, -1) / size
    waves = np.cos(2 * np.pi * k @ grid + phase) / np.sqrt(6)
    decay = np.exp(-0.002 * np.sum((2 * np.pi * k) ** 2, axis=2, keepdims=True))
    pairs = np.stack([waves.sum(axis=1), (decay * waves).sum(axis=1)])
    before, after = torch.tensor(pairs, dtype=torch.float32).reshape(2, count, *[size] * dims)
    return before, after


def fit_heat(
    model: nn.Module, count: int, size: int, dims: int, steps: int, device: str
) -> nn.Module:
    """Train `model` on `device` to predict the flow of heat, from `count` pairs on one grid."""
    before, after = (part.to(device) for part in heat_pairs(count, size, dims, seed=0))
    model.to(device)
    minimise(lambda: (model(before) - after).square().mean(), [*model.parameters()], steps, 0.03)
    return model
