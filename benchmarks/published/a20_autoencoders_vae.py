"""Hjorth-Jensen's autoencoders on a subspace and a helix, and his VAE on binary digits."""

from collections.abc import Iterator

import torch
from sklearn.datasets import load_digits

from solutions.autoencoders import (
    helix,
    linear_floor,
    reconstruction_error,
    train_autoencoder,
    train_linear,
)
from solutions.vae import VAE, elbo, gaussian_kl, importance_bound, train_vae

from . import Figure


def linear_excess(steps: int) -> float:
    """A trained 8-3-8 linear autoencoder's error, as a multiple of the floor."""
    torch.manual_seed(0)
    X = torch.randn(600, 8) * torch.linspace(2, 0.25, 8) @ torch.linalg.qr(torch.randn(8, 8))[0]
    encoder, decoder = train_linear(X, 3, steps=steps, batch_size=600, rate=0.02, device="cpu")
    return reconstruction_error(X, decoder(encoder(X))).item() / linear_floor(X, 3)


def helix_error(seed: int, steps: int) -> float:
    """The test error of a 3-16-1-16-3 network."""
    torch.manual_seed(seed)
    X, test = helix(800, 0.03, 0), helix(400, 0.03, 1)
    model = train_autoencoder(X, [3, 16, 1], steps=steps, batch_size=32, rate=5e-3, device="cpu")
    return reconstruction_error(test, model(test)).item()


def digits_vae(latents: int, steps: int) -> tuple[float, int, float]:
    """On the test digits: the ELBO, the active latents, and how far L_100 is above the ELBO."""
    torch.manual_seed(0)
    X, test = torch.tensor(load_digits().data > 8, dtype=torch.float32).split(1200)
    model = train_vae(VAE(64, 64, latents), X, steps=steps, batch_size=64, rate=2e-3, device="cpu")
    with torch.no_grad():
        noise = torch.randn(100, len(test), latents)
        bound = torch.stack([elbo(model, test, draw) for draw in noise[:10]]).mean()
        terms = gaussian_kl(*(part[..., None] for part in model.encode(test))).mean(dim=0)
        gap = importance_bound(model, test, noise).mean() - bound
    return bound.item(), int((terms > 0.01).sum()), gap.item()


def figures() -> Iterator[Figure]:
    yield Figure(
        "Linear autoencoder's error over the Eckart-Young floor (Hjorth-Jensen)",
        "qualitative",
        f"{linear_excess(1000):.5f}",
    )
    yield Figure(
        "Helix, PCA's error with one component; our draw of the points (Hjorth-Jensen)",
        "0.79",
        f"{linear_floor(helix(800, 0.03, 0), 1):.2f}",
    )
    errors = [helix_error(seed, 15000) for seed in range(3)]
    yield Figure(
        "Helix, 3-16-1-16-3 test error, mean of 3 seeds; our code has no tanh (Hjorth-Jensen)",
        "0.20",
        f"{sum(errors) / 3:.2f} ({min(errors):.3f} to {max(errors):.3f})",
    )
    bound, _, gap = digits_vae(10, 4000)
    yield Figure("Digits, test ELBO with 10 latents (Hjorth-Jensen)", "-18.8", f"{bound:.1f}")
    yield Figure("Digits, active latents of 20 (Hjorth-Jensen)", "14", str(digits_vae(20, 4000)[1]))
    yield Figure(
        "Importance bound above the ELBO, nats; ours on 8 by 8 digits, K = 100 (Hjorth-Jensen)",
        "2.4 to 6.8, on MNIST",
        f"{gap:.2f}",
    )
