"""A convolutional network against a dense one, on centred and on shifted digits."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import nn

from solutions.convnet import ConvNet, dense_network, digits, fit

from . import Figure

HIDDEN = {8: 25, 12: 44}  # the dense network's width, for each size of frame


def networks(side: int) -> list[nn.Module]:
    """The convolutional network and the dense one, with He's initial weights as published."""
    shape = 1, side, side
    pair = [ConvNet(shape, [8, 16], 10), dense_network(shape, HIDDEN[side], 10)]
    for layer in nn.ModuleList(pair).modules():
        if isinstance(layer, (nn.Conv2d, nn.Linear)):
            nn.init.kaiming_normal_(layer.weight)
            nn.init.zeros_(layer.get_parameter("bias"))
    return pair


def accuracies(side: int, seed: int, epochs: int = 20) -> list[float]:
    """The test accuracy of each of the two networks."""
    X, y, X_test, y_test = digits(side, seed)
    torch.manual_seed(seed)
    trained = [
        fit(model, X, y, epochs=epochs, batch_size=32, rate=3e-3, device="cpu")
        for model in networks(side)
    ]
    return [float((model(X_test).argmax(1) == y_test).double().mean()) for model in trained]


def figures() -> Iterator[Figure]:
    for side, data, published in [
        (8, "Centred", (0.9656, 0.967)),
        (12, "Shifted", (0.8774, 0.707)),
    ]:
        runs = np.array([accuracies(side, seed) for seed in range(5)])
        for name, value, ours in zip(["CNN", "dense"], published, runs.T, strict=True):
            yield Figure(
                f"{data} digits, {name}: accuracy over five runs (Hjorth-Jensen)",
                f"{value:.4f}",
                f"{ours.mean():.4f} ({ours.min():.3f} to {ours.max():.3f})",
            )
    counts = [sum(p.numel() for p in model.parameters()) for model in networks(12)]
    yield Figure(
        "Shifted digits: parameters, CNN and dense (Hjorth-Jensen)",
        "2698, 6830",
        ", ".join(map(str, counts)),
    )
