"""Hjorth-Jensen's diffusion model and flow on two moons, and the flow's impossible likelihood."""

import math
from collections.abc import Iterator

import torch
from sklearn.datasets import make_moons
from torch import nn

from solutions.autoencoders import minimise
from solutions.diffusion import (
    NoiseNetwork,
    ddim_sample,
    ddpm_sample,
    linear_schedule,
    train_diffusion,
)
from solutions.flows import Coupling, flow_log_density
from solutions.gans import energy_distance

from . import Figure


def standard_moons() -> torch.Tensor:
    X = make_moons(4000, noise=0.06, random_state=0)[0]
    return torch.tensor((X - X.mean(axis=0)) / X.std(axis=0), dtype=torch.float32)


def sampler_distances(hidden: int, steps: int, n: int, repeats: int) -> list[float]:
    """Mean energy distances from `n` data points to `n` of DDPM's, DDIM's and the data's own."""
    torch.manual_seed(0)
    X, alpha_bar = standard_moons(), linear_schedule(200, 1e-4, 0.02).float()
    network = NoiseNetwork(2, hidden, 200)
    train_diffusion(network, X, alpha_bar, steps=steps, batch_size=128, rate=2e-3, device="cpu")
    distances = []
    for _ in range(repeats):
        start, (data, more_data) = torch.randn(n, 2), X[torch.randint(len(X), (2, n))]
        ddpm = ddpm_sample(network, start, alpha_bar)
        ddim = ddim_sample(network, start, alpha_bar, list(range(200, -1, -10)))
        pairs = [(data.double().numpy(), Y.double().numpy()) for Y in (ddpm, ddim, more_data)]
        distances.append([energy_distance(*pair) for pair in pairs])
    return torch.tensor(distances).mean(dim=0).tolist()


def audited_flow(train_masks: bool, hidden: int, steps: int, cells: int) -> tuple[float, ...]:
    """Six layers' mean log-density, the Jacobian term in it, and the density's integral."""
    torch.manual_seed(0)
    X, layers = standard_moons(), []
    for at in range(6):
        linear = nn.Linear(2, hidden), nn.Linear(hidden, hidden), nn.Linear(hidden, 4)
        for part in linear:
            nn.init.normal_(part.weight, std=0.1)
            nn.init.zeros_(part.bias)
        network = nn.Sequential(linear[0], nn.Tanh(), linear[1], nn.Tanh(), linear[2])
        layers.append(Coupling((torch.arange(2.0) + at) % 2, network))
        if train_masks:
            layers[-1].mask = nn.Parameter(layers[-1].mask)

    def loss(batch: torch.Tensor) -> torch.Tensor:
        return -flow_log_density(layers, batch).mean()

    minimise(nn.ModuleList(layers), loss, X, steps=steps, batch_size=128, rate=3e-3, device="cpu")
    with torch.no_grad():
        Z = X
        for layer in reversed(layers):
            Z = layer.inverse(Z)[0]
        total, base = -loss(X).item(), -Z.square().mean().item() - math.log(2 * math.pi)
        axis = torch.linspace(-5, 5, cells + 1)
        density = flow_log_density(layers, torch.cartesian_prod(axis, axis)).exp()
    return total, total - base, density.sum().item() * (10 / cells) ** 2


def figures() -> Iterator[Figure]:
    end = linear_schedule(200, 1e-4, 0.02)[-1]
    yield Figure("The schedule's last running product (Hjorth-Jensen)", "0.13", f"{end:.3f}")
    ddpm, ddim, floor = sampler_distances(128, 3000, 1500, 5)
    yield Figure(
        "Moons, DDPM's energy distance; our ReLU network, mean of 5 samples (Hjorth-Jensen)",
        "0.007",
        f"{ddpm:.4f} (data against data: {floor:.4f})",
    )
    yield Figure("The same for 20-step DDIM (Hjorth-Jensen)", "0.011", f"{ddim:.4f}")
    total, jacobian, integral = audited_flow(True, 64, 3000, 400)
    yield Figure(
        "Moons, flow's log-density with the masks trained, as in the source (Hjorth-Jensen)",
        "5.46",
        f"{total:.2f}, but it integrates to {integral:.3g}",
    )
    yield Figure(
        "Its Jacobian term; fixed masks allow 6 (Hjorth-Jensen)", "7.31", f"{jacobian:.2f}"
    )
    total, _, integral = audited_flow(False, 64, 3000, 400)
    yield Figure(
        "The same flow's log-density with fixed masks (Hjorth-Jensen)",
        "5.46, which is impossible",
        f"{total:.2f}, and it integrates to {integral:.3f}",
    )
