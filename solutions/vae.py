"""A variational autoencoder for binary images: its bounds, its training and three uses."""

import math

import torch
from torch import nn

from solutions.autoencoders import minimise


class VAE(nn.Module):
    """A Gaussian encoder and a Bernoulli decoder. Inputs may have any leading axes."""

    def __init__(self, pixels: int, hidden: int, latents: int) -> None:
        super().__init__()
        self.latents = latents
        self.recogniser = nn.Sequential(
            nn.Linear(pixels, hidden), nn.Tanh(), nn.Linear(hidden, 2 * latents)
        )
        self.generator = nn.Sequential(
            nn.Linear(latents, hidden), nn.Tanh(), nn.Linear(hidden, pixels)
        )

    def encode(self, X: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The mean and the log-variance of q(z | x), each of shape `(..., latents)`."""
        mu, log_var = self.recogniser(X).chunk(2, dim=-1)
        return mu, log_var

    def decode(self, Z: torch.Tensor) -> torch.Tensor:
        """The logit of each pixel under p(x | z), of shape `(..., pixels)`."""
        return self.generator(Z)


class ConvVAE(VAE):
    """The same with convolutions, for flattened square images whose side is a multiple of 4."""

    def __init__(self, side: int, channels: int, latents: int) -> None:
        nn.Module.__init__(self)
        self.latents = latents
        maps = (2 * channels, side // 4, side // 4)
        self.recogniser = nn.Sequential(
            nn.Unflatten(1, (1, side, side)),
            *(nn.Conv2d(1, channels, 4, 2, 1), nn.SiLU()),
            *(nn.Conv2d(channels, 2 * channels, 4, 2, 1), nn.SiLU()),
            *(nn.Flatten(), nn.Linear(math.prod(maps), 2 * latents)),
        )
        self.generator = nn.Sequential(
            *(nn.Linear(latents, math.prod(maps)), nn.SiLU(), nn.Unflatten(1, maps)),
            *(nn.ConvTranspose2d(2 * channels, channels, 4, 2, 1), nn.SiLU()),
            nn.ConvTranspose2d(channels, 1, 4, 2, 1),
        )

    def encode(self, X: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        rows = self.recogniser(X.reshape(-1, X.shape[-1]))
        mu, log_var = rows.reshape(*X.shape[:-1], -1).chunk(2, dim=-1)
        return mu, log_var

    def decode(self, Z: torch.Tensor) -> torch.Tensor:
        return self.generator(Z.reshape(-1, self.latents)).reshape(*Z.shape[:-1], -1)


def bernoulli_log_likelihood(logits: torch.Tensor, X: torch.Tensor) -> torch.Tensor:
    """The log-probability of each binary image in `X`. The pixels lie along the last axis."""
    # log(1 - sigmoid(a)) is log sigmoid(-a), so a pixel that is off only flips the sign.
    return nn.functional.logsigmoid((2 * X - 1) * logits).sum(dim=-1)


def gaussian_kl(mu: torch.Tensor, log_var: torch.Tensor) -> torch.Tensor:
    """KL(q || N(0, I)) for each diagonal Gaussian q. The latents lie along the last axis."""
    return (mu.square() + log_var.exp() - 1 - log_var).sum(dim=-1) / 2


def elbo(model: VAE, X: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
    """Each row's ELBO, of shape `(n,)`, from standard normal `noise` of shape `(n, latents)`."""
    mu, log_var = model.encode(X)
    Z = mu + (log_var / 2).exp() * noise
    return bernoulli_log_likelihood(model.decode(Z), X) - gaussian_kl(mu, log_var)


def importance_bound(model: VAE, X: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
    """Each row's importance-weighted bound, of shape `(n,)`. `noise` is `(K, n, latents)`."""
    mu, log_var = model.encode(X)
    Z = mu + (log_var / 2).exp() * noise
    # log p(z) - log q(z | x): the factors of 2 pi cancel, and (z - mu) / sigma is the noise.
    log_ratio = (noise.square() + log_var - Z.square()).sum(dim=-1) / 2
    log_weights = bernoulli_log_likelihood(model.decode(Z), X) + log_ratio
    return log_weights.logsumexp(dim=0) - math.log(len(noise))


def train_vae(
    model: VAE, X: torch.Tensor, *, steps: int, batch_size: int, rate: float, device: str
) -> VAE:
    """Train `model` on `device` to raise the mean ELBO of the images `X`, and return it."""

    def loss(batch: torch.Tensor) -> torch.Tensor:
        noise = torch.randn(len(batch), model.latents, dtype=batch.dtype, device=device)
        return -elbo(model, batch, noise).mean()

    minimise(model, loss, X, steps=steps, batch_size=batch_size, rate=rate, device=device)
    return model


def generate(model: VAE, n: int) -> torch.Tensor:
    """`n` independent images from the model, as a tensor of 0s and 1s of shape `(n, pixels)`."""
    return torch.bernoulli(model.decode(torch.randn(n, model.latents)).sigmoid())


def interpolate(model: VAE, start: torch.Tensor, end: torch.Tensor, count: int) -> torch.Tensor:
    """Pixel probabilities, of shape `(count, pixels)`, on a latent line between two images."""
    first, last = model.encode(torch.stack([start, end]))[0]
    shares = torch.linspace(0, 1, count, dtype=first.dtype, device=first.device)
    return model.decode(first + shares[:, None] * (last - first)).sigmoid()


def inpaint(model: VAE, X: torch.Tensor, known: torch.Tensor, rounds: int) -> torch.Tensor:
    """A copy of `X` in which each pixel that is not `known` holds its estimated probability."""
    filled = torch.where(known, X, 0.5)
    for _ in range(rounds):
        mu, _log_var = model.encode(filled)
        filled = torch.where(known, X, model.decode(mu).sigmoid())
    return filled
