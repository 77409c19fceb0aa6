"""Generative adversarial networks: the game, its dynamics, training, and judging the samples."""

import numpy as np
import torch
from torch import nn

from solutions.neighbours import euclidean_distances

# Data and networks


def ring_centres(count: int) -> np.ndarray:
    """`count` points evenly spaced on a circle of radius 2, with shape `(count, 2)`."""
    angles = 2 * np.pi * np.arange(count) / count
    return 2 * np.column_stack([np.cos(angles), np.sin(angles)])


def grid_centres(side: int) -> np.ndarray:
    """A square grid of unit spacing around the origin, with shape `(side * side, 2)`."""
    return np.indices((side, side)).reshape(2, -1).T - (side - 1) / 2


def mixture(centres: np.ndarray, spread: float, each: int, rng: np.random.Generator) -> np.ndarray:
    """`each` normal points around the first centre, then `each` around the second, and so on."""
    return rng.normal(np.repeat(centres, each, axis=0), spread)


def players(noise_size: int, data_size: int, width: int) -> tuple[nn.Module, nn.Module]:
    """A new generator and discriminator, whose outputs have shapes `(n, data_size)` and `(n,)`."""

    def network(n_in: int, n_out: int) -> nn.Sequential:
        first, second = nn.Linear(n_in, width), nn.Linear(width, width)
        for layer in (first, second):
            nn.init.kaiming_normal_(layer.weight)
        bend = nn.LeakyReLU(0.2)
        return nn.Sequential(first, bend, second, bend, nn.Linear(width, n_out))

    return network(noise_size, data_size), network(data_size, 1).append(nn.Flatten(0))


# Losses


def discriminator_loss(real_logits: torch.Tensor, fake_logits: torch.Tensor) -> torch.Tensor:
    """The discriminator's loss, of shape `()`, from logits of shapes `(n,)` and `(m,)`."""
    # 1 - sigmoid(u) is sigmoid(-u), so no probability is ever formed, or rounded to 0 or 1.
    on_real = nn.functional.logsigmoid(real_logits).mean()
    on_fake = nn.functional.logsigmoid(-fake_logits).mean()
    return -(on_real + on_fake)


def saturating_loss(fake_logits: torch.Tensor) -> torch.Tensor:
    """The generator's original loss, of shape `()`, from logits of shape `(m,)`."""
    return nn.functional.logsigmoid(-fake_logits).mean()


def non_saturating_loss(fake_logits: torch.Tensor) -> torch.Tensor:
    """The generator's usual loss, of shape `()`, from logits of shape `(m,)`."""
    return -nn.functional.logsigmoid(fake_logits).mean()


# The game on a finite set of outcomes


def optimal_discriminator(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """For each outcome, the best probability of "real" against data `p` and generator `q`."""
    total = p + q
    return np.divide(p, total, out=np.full(p.shape, 0.5), where=total > 0)


def game_value(p: np.ndarray, q: np.ndarray, D: np.ndarray) -> float:
    """The value V of the game, in nats, when `D[k]` is the verdict on outcome k."""
    real, fake = p > 0, q > 0  # the other terms are zero, even where the logarithm is infinite
    return float(p[real] @ np.log(D[real]) + q[fake] @ np.log(1 - D[fake]))


def js_divergence(p: np.ndarray, q: np.ndarray) -> float:
    """The Jensen-Shannon divergence between two vectors of probabilities, in nats."""
    middle = (p + q) / 2

    def from_middle(a: np.ndarray) -> float:
        possible = a > 0
        return float(a[possible] @ np.log(a[possible] / middle[possible]))

    return (from_middle(p) + from_middle(q)) / 2


# The bilinear game


def simultaneous_step(
    x: np.ndarray, y: np.ndarray, A: np.ndarray, rate: float
) -> tuple[np.ndarray, np.ndarray]:
    """The new `(x, y)`, when both players move at once."""
    return x - rate * A @ y, y + rate * A.T @ x


def alternating_step(
    x: np.ndarray, y: np.ndarray, A: np.ndarray, rate: float
) -> tuple[np.ndarray, np.ndarray]:
    """The new `(x, y)`, when one player moves and the other then replies."""
    moved = x - rate * A @ y
    return moved, y + rate * A.T @ moved


# Judging samples


def energy_distance(X: np.ndarray, Y: np.ndarray) -> float:
    """The energy distance between samples of shapes `(n, d)` and `(m, d)`.

    Every mean is over all pairs, each point with itself included, and no root is taken.
    """
    between = euclidean_distances(X, Y).mean()
    within = euclidean_distances(X, X).mean() + euclidean_distances(Y, Y).mean()
    return float(2 * between - within)


def mode_coverage(
    samples: np.ndarray, centres: np.ndarray, radius: float, share: float
) -> tuple[int, float]:
    """The number of modes covered, and the fraction of the samples that are good."""
    distances = euclidean_distances(samples, centres)
    good = distances.min(axis=1) <= radius
    counts = np.bincount(distances.argmin(axis=1)[good])
    return int(np.sum(counts / len(samples) >= share)), float(good.mean())


# Training


def discriminator_step(
    generator: nn.Module,
    discriminator: nn.Module,
    optimiser: torch.optim.Optimizer,
    real: torch.Tensor,
    noise: torch.Tensor,
) -> float:
    """Update the discriminator once with its `optimiser`. Returns its loss before the update."""
    fake = generator(noise).detach()  # this step has no use for the generator's gradients
    loss = discriminator_loss(discriminator(real), discriminator(fake))
    optimiser.zero_grad()  # the generator's step leaves gradients in the discriminator too
    loss.backward()
    optimiser.step()
    return loss.item()


def generator_step(
    generator: nn.Module,
    discriminator: nn.Module,
    optimiser: torch.optim.Optimizer,
    noise: torch.Tensor,
) -> float:
    """Update the generator once with its `optimiser`. Returns its loss before the update."""
    loss = non_saturating_loss(discriminator(generator(noise)))
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return loss.item()


def train_gan(
    generator: nn.Module,
    discriminator: nn.Module,
    data: torch.Tensor,
    *,
    noise_size: int,
    steps: int,
    batch_size: int,
    rate: float,
    device: str,
) -> nn.Module:
    """Play `steps` rounds on `device`, and return the trained generator."""
    generator, discriminator, data = generator.to(device), discriminator.to(device), data.to(device)
    for_generator = torch.optim.Adam(generator.parameters(), rate, betas=(0.5, 0.999))
    for_discriminator = torch.optim.Adam(discriminator.parameters(), rate, betas=(0.5, 0.999))

    def noise() -> torch.Tensor:
        return torch.randn(batch_size, noise_size, device=device)

    for _ in range(steps):
        real = data[torch.randint(len(data), (batch_size,), device=device)]
        discriminator_step(generator, discriminator, for_discriminator, real, noise())
        generator_step(generator, discriminator, for_generator, noise())
    return generator
