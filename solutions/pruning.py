"""Magnitude pruning with rewinding: the search for a lottery ticket."""

import copy

import torch
from torch import nn


def matrices(model: nn.Module) -> list[torch.Tensor]:
    """The parameters that may be pruned: the model's weight matrices, without its biases."""
    return [parameter for parameter in model.parameters() if parameter.ndim == 2]


def prune(
    weights: list[torch.Tensor], masks: list[torch.Tensor], fraction: float
) -> list[torch.Tensor]:
    """New boolean masks, without the smallest `fraction` of the weights that `masks` keep."""
    magnitudes = torch.cat([weight.flatten() for weight in weights]).abs()
    alive = torch.cat([mask.flatten() for mask in masks])
    survivors = torch.where(alive)[0]
    # Go by rank: a cut-off value would remove too many or too few where magnitudes tie.
    weakest = magnitudes[survivors].argsort()[: round(fraction * len(survivors))]
    alive[survivors[weakest]] = False
    parts = alive.split([mask.numel() for mask in masks])
    return [part.reshape(mask.shape) for part, mask in zip(parts, masks, strict=True)]


def train_masked(
    model: nn.Module,
    masks: list[torch.Tensor],
    X: torch.Tensor,
    y: torch.Tensor,
    steps: int,
    rate: float,
) -> None:
    """Train `model` in place, with each weight whose mask is false held at exactly zero."""

    @torch.no_grad()
    def apply_masks() -> None:
        for weight, mask in zip(matrices(model), masks, strict=True):
            weight.mul_(mask)

    optimiser = torch.optim.Adam(model.parameters(), lr=rate)
    apply_masks()
    for _ in range(steps):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(X), y).backward()
        optimiser.step()
        apply_masks()  # a weight of zero still has a gradient


def find_ticket(
    model: nn.Module,
    X: torch.Tensor,
    y: torch.Tensor,
    *,
    rounds: int,
    fraction: float,
    steps: int,
    rate: float,
    device: str,
) -> tuple[nn.Module, list[torch.Tensor]]:
    """The trained sparse model and its masks, on `device`, after `rounds` rounds of pruning."""
    model, X, y = model.to(device), X.to(device), y.to(device)
    start = copy.deepcopy(model.state_dict())
    masks = [torch.ones_like(weight, dtype=torch.bool) for weight in matrices(model)]
    train_masked(model, masks, X, y, steps, rate)
    for _ in range(rounds):
        masks = prune(matrices(model), masks, fraction)
        model.load_state_dict(start)
        train_masked(model, masks, X, y, steps, rate)
    return model, masks
