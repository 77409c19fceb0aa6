"""Linear and nonlinear autoencoders, and three losses that regularise them."""

import itertools
import math
from collections.abc import Callable

import torch
from torch import nn


def helix(n: int, noise: float, seed: int, turns: float = 1.5) -> torch.Tensor:
    """`n` noisy points on a helix of radius 1 and height 2, as rows of a float32 tensor."""
    generator = torch.Generator().manual_seed(seed)
    along = torch.rand(n, generator=generator)
    angle = 2 * math.pi * turns * along
    points = torch.stack([angle.cos(), angle.sin(), 2 * along - 1], dim=1)
    return points + noise * torch.randn(n, 3, generator=generator)


def reconstruction_error(X: torch.Tensor, X_hat: torch.Tensor) -> torch.Tensor:
    """The mean squared distance between matching rows, as a tensor with no axes."""
    return (X - X_hat).square().sum(dim=1).mean()


def linear_floor(X: torch.Tensor, k: int) -> float:
    """The least reconstruction error on `X` of any linear autoencoder with `k` code entries."""
    singular_values = torch.linalg.svdvals(X - X.mean(dim=0))
    return singular_values[k:].square().sum().item() / len(X)


def minimise(
    model: nn.Module,
    loss: Callable[[torch.Tensor], torch.Tensor],
    X: torch.Tensor,
    *,
    steps: int,
    batch_size: int,
    rate: float,
    device: str,
) -> None:
    """Train `model` in place, on `device`: `steps` Adam steps on `loss(batch)`."""
    model, X = model.to(device), X.to(device)
    optimiser = torch.optim.Adam(model.parameters(), lr=rate)
    for _ in range(steps):
        batch = X[torch.randperm(len(X), device=device)[:batch_size]]
        optimiser.zero_grad()
        loss(batch).backward()
        optimiser.step()


def train_linear(
    X: torch.Tensor, k: int, *, steps: int, batch_size: int, rate: float, device: str
) -> tuple[nn.Linear, nn.Linear]:
    """The encoder and the decoder of a linear autoencoder with `k` code entries, trained on `X`."""
    encoder, decoder = nn.Linear(X.shape[1], k), nn.Linear(k, X.shape[1])
    model = nn.Sequential(encoder, decoder)

    def loss(batch: torch.Tensor) -> torch.Tensor:
        return reconstruction_error(batch, model(batch))

    minimise(model, loss, X, steps=steps, batch_size=batch_size, rate=rate, device=device)
    return encoder, decoder


def tanh_network(sizes: list[int]) -> nn.Sequential:
    """Linear layers of these widths, with tanh between them."""
    layers: list[nn.Module] = []
    for n_in, n_out in itertools.pairwise(sizes):
        layers += [nn.Linear(n_in, n_out), nn.Tanh()]
    return nn.Sequential(*layers[:-1])


class Autoencoder(nn.Module):
    """A tanh network that narrows to a code, and its mirror image."""

    def __init__(self, sizes: list[int]) -> None:
        """`sizes` lists the encoder's widths, from the input to the code."""
        super().__init__()
        self.encoder = tanh_network(sizes)
        self.decoder = tanh_network(sizes[::-1])

    def encode(self, X: torch.Tensor) -> torch.Tensor:
        """The codes, of shape `(n, sizes[-1])`, for inputs of shape `(n, sizes[0])`."""
        return self.encoder(X)

    def decode(self, Z: torch.Tensor) -> torch.Tensor:
        """The points, of shape `(n, sizes[0])`, that the codes `Z` stand for."""
        return self.decoder(Z)

    def forward(self, X: torch.Tensor) -> torch.Tensor:
        """The reconstruction of `X`."""
        return self.decode(self.encode(X))


def train_autoencoder(
    X: torch.Tensor, sizes: list[int], *, steps: int, batch_size: int, rate: float, device: str
) -> Autoencoder:
    """A new `Autoencoder(sizes)`, trained to reconstruct `X`."""
    model = Autoencoder(sizes)

    def loss(batch: torch.Tensor) -> torch.Tensor:
        return reconstruction_error(batch, model(batch))

    minimise(model, loss, X, steps=steps, batch_size=batch_size, rate=rate, device=device)
    return model


def sparse_loss(model: Autoencoder, X: torch.Tensor, strength: float) -> torch.Tensor:
    """The reconstruction error, plus `strength` times the mean L1 norm of a code."""
    Z = model.encode(X)
    return reconstruction_error(X, model.decode(Z)) + strength * Z.abs().sum(dim=1).mean()


def denoising_loss(model: Autoencoder, X: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
    """The error in recovering `X` after `noise` has been added to it."""
    return reconstruction_error(X, model(X + noise))


def contractive_loss(model: Autoencoder, X: torch.Tensor, strength: float) -> torch.Tensor:
    """The reconstruction error, plus `strength` times the encoder's mean squared Jacobian norm."""
    inputs = X.detach().requires_grad_()
    Z = model.encode(inputs)
    # Rows do not interact, so one backward pass gives a code entry's slopes for all of them.
    slopes = [torch.autograd.grad(total, inputs, create_graph=True)[0] for total in Z.sum(dim=0)]
    penalty = torch.stack(slopes).square().sum() / len(X)
    return reconstruction_error(X, model.decode(Z)) + strength * penalty
