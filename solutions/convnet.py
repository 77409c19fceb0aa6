"""A convolutional network in torch, its dense rival, and the digits on which they compete."""

import math

import numpy as np
import torch
from sklearn.datasets import load_digits
from torch import nn


def digits(canvas: int, seed: int) -> tuple[torch.Tensor, ...]:
    """Handwritten 8 by 8 digits, each at a random place on a blank square of side `canvas`.

    Returns the images and labels for training (70%), then those for testing (30%).
    """
    rng, data = np.random.default_rng(seed), load_digits()
    images = np.zeros((len(data.images), 1, canvas, canvas), dtype=np.float32)
    corners = rng.integers(canvas - 7, size=(len(images), 2))
    for image, digit, (top, left) in zip(images, data.images, corners, strict=True):
        image[0, top : top + 8, left : left + 8] = digit / 16
    training, test = np.split(rng.permutation(len(images)), [int(0.7 * len(images))])
    X, y = torch.tensor(images), torch.tensor(data.target, dtype=torch.long)
    return X[training], y[training], X[test], y[test]


def dense_network(shape: tuple[int, int, int], hidden: int, classes: int) -> nn.Module:
    """A classifier with one hidden layer, which sees an image as a plain list of numbers."""
    first, second = nn.Linear(math.prod(shape), hidden), nn.Linear(hidden, classes)
    return nn.Sequential(nn.Flatten(), first, nn.ReLU(), second)


class ConvNet(nn.Module):
    """Stages of convolution, ReLU and pooling, and then one linear layer."""

    def __init__(self, shape: tuple[int, int, int], channels: list[int], classes: int) -> None:
        """`shape` is one image's (channels, height, width); `channels` has an entry per stage."""
        super().__init__()
        depth, height, width = shape
        self.stages = nn.Sequential()
        for new_depth in channels:
            self.stages.append(nn.Conv2d(depth, new_depth, kernel_size=3, padding=1))
            self.stages.append(nn.ReLU())
            self.stages.append(nn.MaxPool2d(2))
            depth, height, width = new_depth, height // 2, width // 2
        self.head = nn.Linear(depth * height * width, classes)

    def forward(self, X: torch.Tensor) -> torch.Tensor:
        """The logits, of shape `(n, classes)`, for images of shape `(n, *shape)`."""
        return self.head(self.stages(X).flatten(start_dim=1))


def fit(
    model: nn.Module,
    X: torch.Tensor,
    y: torch.Tensor,
    *,
    epochs: int,
    batch_size: int,
    rate: float,
    device: str,
) -> nn.Module:
    """Train a classifier on `device` with Adam, and return it in evaluation mode."""
    model, X, y = model.to(device), X.to(device), y.to(device)
    optimiser = torch.optim.Adam(model.parameters(), lr=rate)
    model.train()
    for _ in range(epochs):
        for batch in torch.randperm(len(X), device=device).split(batch_size):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(X[batch]), y[batch]).backward()
            optimiser.step()
    return model.eval()
