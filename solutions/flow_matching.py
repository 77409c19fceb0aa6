"""Flow matching: learn a velocity field that carries noise to data, and follow it."""

from collections.abc import Callable

import torch

Velocity = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def flow_loss(
    velocity: Velocity, noise: torch.Tensor, data: torch.Tensor, t: torch.Tensor
) -> torch.Tensor:
    """The flow-matching loss, as a scalar tensor. `noise` and `data` are (n, d); `t` is (n,)."""
    displacement = data - noise
    between = noise + t[:, None] * displacement
    return ((velocity(between, t) - displacement) ** 2).sum(dim=1).mean()


def transport(velocity: Velocity, start: torch.Tensor, steps: int) -> torch.Tensor:
    """Where the (n, d) points `start` are at time 1, after `steps` equal steps from time 0."""
    x = start
    for step in range(steps):
        x = x + velocity(x, x.new_full((len(x),), step / steps)) / steps
    return x
