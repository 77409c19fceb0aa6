"""Denoising diffusion: the forward process, the training loss and two samplers."""

import itertools
import math
from collections.abc import Callable

import torch
from torch import nn

from solutions.autoencoders import minimise

Denoiser = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]  # (X_t, t) -> predicted noise


def moons(n: int, noise: float, seed: int) -> torch.Tensor:
    """`n` noisy points on two interlocking half circles, standardised, as float32 rows."""
    angle = torch.linspace(0, 2 * math.pi, n)
    side = torch.where(angle < math.pi, 1.0, -1.0)
    points = torch.stack([angle.cos() - side / 2, angle.sin() - side / 4], dim=1)
    points += noise * torch.randn(n, 2, generator=torch.Generator().manual_seed(seed))
    return (points - points.mean(dim=0)) / points.std(dim=0)


def exact_denoiser(centres: torch.Tensor, spread: float, alpha_bar: torch.Tensor) -> Denoiser:
    """The best denoiser for an equal mixture of N(c, spread² I), with each c a row of `centres`."""

    def denoiser(X: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
        kept = alpha_bar[t, None]
        variance = kept * spread**2 + 1 - kept
        closeness = kept.sqrt() * X @ centres.T - kept * centres.square().sum(dim=1) / 2
        likely_centre = (closeness / variance).softmax(dim=1) @ centres
        return (1 - kept).sqrt() * (X - kept.sqrt() * likely_centre) / variance

    return denoiser


class NoiseNetwork(nn.Module):
    """A perceptron that sees a noisy point of `d` coordinates, and its step out of `T`."""

    def __init__(self, d: int, hidden: int, T: int) -> None:
        super().__init__()
        angles = torch.linspace(0, 1, T + 1)[:, None] * 2.0 ** torch.arange(4)
        self.clock = nn.Embedding.from_pretrained(torch.cat([angles.sin(), angles.cos()], dim=1))
        self.layers = nn.Sequential(
            *(nn.Linear(d + 8, hidden), nn.ReLU()),
            *(nn.Linear(hidden, hidden), nn.ReLU()),
            nn.Linear(hidden, d),
        )

    def forward(self, X: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
        return self.layers(torch.cat([X, self.clock(t)], dim=1))


def linear_schedule(T: int, first: float, last: float) -> torch.Tensor:
    """`alpha_bar`, in float64 and of shape `(T + 1,)`, for betas from `first` to `last`."""
    betas = torch.linspace(first, last, T, dtype=torch.float64)
    return torch.cat([betas.new_ones(1), (1 - betas).cumprod(dim=0)])


def diffuse(
    X0: torch.Tensor, t: torch.Tensor, alpha_bar: torch.Tensor, noise: torch.Tensor
) -> torch.Tensor:
    """Each row of `X0` at its own step `t`, made with the standard normal `noise`."""
    signal = alpha_bar[t, None]
    return signal.sqrt() * X0 + (1 - signal).sqrt() * noise


def forward_posterior(
    Xt: torch.Tensor, X0: torch.Tensor, t: torch.Tensor, alpha_bar: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """The mean `(n, d)` and the variance `(n,)` of x_{t-1}, given x_t and x_0."""
    now, before = alpha_bar[t], alpha_bar[t - 1]
    alpha = now / before
    on_clean = before.sqrt() * (1 - alpha) / (1 - now)
    on_noisy = alpha.sqrt() * (1 - before) / (1 - now)
    variance = (1 - alpha) * (1 - before) / (1 - now)
    return on_clean[:, None] * X0 + on_noisy[:, None] * Xt, variance


def noise_loss(
    denoiser: Denoiser,
    X0: torch.Tensor,
    t: torch.Tensor,
    alpha_bar: torch.Tensor,
    noise: torch.Tensor,
) -> torch.Tensor:
    """The mean squared distance between a row of `noise` and the denoiser's guess at it."""
    guess = denoiser(diffuse(X0, t, alpha_bar, noise), t)
    return (guess - noise).square().sum(dim=1).mean()


def noise_to_clean(
    Xt: torch.Tensor, t: torch.Tensor, alpha_bar: torch.Tensor, noise: torch.Tensor
) -> torch.Tensor:
    """The clean rows that this `noise` would have turned into `Xt`."""
    signal = alpha_bar[t, None]
    return (Xt - (1 - signal).sqrt() * noise) / signal.sqrt()


def noise_to_score(t: torch.Tensor, alpha_bar: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
    """The score of the noisy data at step `t` that a predicted `noise` implies."""
    return -noise / (1 - alpha_bar[t, None]).sqrt()


def ddpm_sample(denoiser: Denoiser, X: torch.Tensor, alpha_bar: torch.Tensor) -> torch.Tensor:
    """Take the rows of `X` from step T to step 0, one random step at a time."""
    with torch.no_grad():
        for step in reversed(range(1, len(alpha_bar))):
            t = torch.full((len(X),), step, device=X.device)
            clean = noise_to_clean(X, t, alpha_bar, denoiser(X, t))
            mean, variance = forward_posterior(X, clean, t, alpha_bar)
            X = mean + variance[:, None].sqrt() * torch.randn_like(X)  # no variance at step 1
    return X


def ddim_sample(
    denoiser: Denoiser, X: torch.Tensor, alpha_bar: torch.Tensor, times: list[int]
) -> torch.Tensor:
    """Take the rows of `X` from step `times[0]` to step `times[-1]`, with no randomness."""
    with torch.no_grad():
        steps = [torch.full((len(X),), step, device=X.device) for step in times]
        for t, earlier in itertools.pairwise(steps):
            noise = denoiser(X, t)
            X = diffuse(noise_to_clean(X, t, alpha_bar, noise), earlier, alpha_bar, noise)
    return X


def train_diffusion(
    network: nn.Module,
    X: torch.Tensor,
    alpha_bar: torch.Tensor,
    *,
    steps: int,
    batch_size: int,
    rate: float,
    device: str,
) -> Denoiser:
    """Train `network` on `device`, and return a denoiser for the data `X` that works there."""
    alpha_bar = alpha_bar.to(device)

    def loss(batch: torch.Tensor) -> torch.Tensor:
        t = torch.randint(1, len(alpha_bar), (len(batch),), device=device)
        return noise_loss(network, batch, t, alpha_bar, torch.randn_like(batch))

    minimise(network, loss, X, steps=steps, batch_size=batch_size, rate=rate, device=device)
    return network
