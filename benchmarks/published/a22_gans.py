"""22-gans: the value of the game, the bilinear game, and mode collapse on a grid."""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from solutions import gans

from . import Figure


def optimal_values() -> tuple[float, float]:
    """V at the best discriminator, and 2 JS - 2 ln 2, for N(0, 1) against N(1.5, 0.6²)."""
    x = np.linspace(-8, 10, 3601)
    p, q = np.exp(-(x**2) / 2), np.exp(-(((x - 1.5) / 0.6) ** 2) / 2)
    p, q = p / p.sum(), q / q.sum()
    best = gans.optimal_discriminator(p, q).clip(max=1 - 1e-12)  # on the far left it rounds to 1
    return gans.game_value(p, q, best), 2 * gans.js_divergence(p, q) - 2 * np.log(2)


def distances(step: Callable) -> np.ndarray:
    """The distance from the equilibrium of V = xy, after 0 to 1000 steps of 0.1 from (1, 1)."""
    path = [(np.ones(1), np.ones(1))]
    for _ in range(1000):
        path.append(step(*path[-1], np.eye(1), 0.1))
    return np.linalg.norm(path, axis=(1, 2))


def fit(centres: np.ndarray, spread: float, steps: int, rate: float, seed: int) -> np.ndarray:
    """5000 samples from a GAN of width 64, trained on a mixture with batches of 128."""
    torch.manual_seed(seed)
    data = torch.tensor(gans.mixture(centres, spread, 320, np.random.default_rng(seed))).float()
    generator = gans.train_gan(
        *gans.players(2, 2, 64),
        data,
        noise_size=2,
        steps=steps,
        batch_size=128,
        rate=rate,
        device="cpu",
    )
    return generator(torch.randn(5000, 2)).detach().double().numpy()


def figures() -> Iterator[Figure]:
    value, identity = optimal_values()
    yield Figure(
        "Optimal value, N(0, 1) against N(1.5, 0.6²) (Hjorth-Jensen)",
        "−0.75196",
        f"{value:.5f}; 2 JS − 2 ln 2 is {identity:.5f}".replace("-", "−"),
    )
    together, in_turn = distances(gans.simultaneous_step), distances(gans.alternating_step)
    game = "Bilinear game, {} (Hjorth-Jensen)".format
    yield Figure(game("norm after 1000 simultaneous steps"), "204.74", f"{together[-1]:.2f}")
    growth = (together[-1] / together[0]) ** (1 / 1000)
    yield Figure(game("growth at each step"), "√(1 + γ²) = 1.004988", f"{growth:.6f}")
    yield Figure(game("norm after 1000 alternating steps"), "1.399", f"{in_turn[-1]:.3f}")

    grid = gans.grid_centres(5)
    runs = [fit(grid, 0.05, 8000, 0.002, seed) for seed in range(3)]
    covered = ", ".join(str(gans.mode_coverage(run, grid, 0.25, 0.005)[0]) for run in runs)
    yield Figure(
        "Modes covered on a grid of 25 (Hjorth-Jensen)",
        "15 to 17",
        f"{covered} (three seeds, non-saturating loss only, 8000 steps)",
    )
