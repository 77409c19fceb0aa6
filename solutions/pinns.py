"""Physics-informed networks: a differential equation as the loss, and a classical baseline."""

import itertools
import math
from collections.abc import Callable

import numpy as np
import torch

from solutions.input_derivatives import Field, Jet, as_field, sin_jet, tanh_jet

ACTIVATIONS = {
    "tanh": torch.tanh,
    "sin": torch.sin,
    "sigmoid": torch.sigmoid,
    "softplus": torch.nn.functional.softplus,
    "silu": torch.nn.functional.silu,
    "gelu": torch.nn.functional.gelu,
    "relu": torch.relu,
}


def new_layers(sizes: list[int], device: str, first_scale: float = 1.0) -> list:
    """Trainable float64 layers on `device`. `first_scale` multiplies the first one's weights."""
    layers: list = []
    for n_in, n_out in itertools.pairwise(sizes):
        W = torch.randn(n_in, n_out, dtype=torch.float64) / n_in**0.5
        pair = W if layers else first_scale * W, W.new_zeros(n_out)
        layers.append(tuple(part.to(device).requires_grad_() for part in pair))
    return layers


def minimise(loss: Callable, groups: list, steps: int, rate: float) -> None:
    """Take `steps` steps of Adam on `loss()`, with a rate that falls from `rate` to zero.

    `groups` is a list of tuples of the tensors to change, as a list of layers is.
    """
    # These losses fall by many powers of ten, so Adam must soon forget the early gradients.
    adam = torch.optim.Adam(itertools.chain(*groups), betas=(0.9, 0.9))
    for step in range(steps):
        adam.param_groups[0]["lr"] = rate * (1 + math.cos(math.pi * step / steps)) / 2
        adam.zero_grad()
        loss().backward()
        adam.step()


def trial_jet(x: torch.Tensor, jet: Jet, ends: tuple[float, float]) -> Jet:
    """The jet of the trial function at the `(n,)` points `x`, given the network's jet there."""
    (N, dN, d2N), (left, right) = jet, ends
    bubble, d_bubble = x * (1 - x), 1 - 2 * x
    return (
        left + (right - left) * x + bubble * N,
        right - left + d_bubble * N + bubble * dN,
        -2 * N + 2 * d_bubble * dN + bubble * d2N,
    )


def hard_loss(
    field: Field, x: torch.Tensor, f: torch.Tensor, ends: tuple[float, float]
) -> torch.Tensor:
    """The mean squared residual of -u'' = f, where u is the trial function built on `field`."""
    *_, d2u = trial_jet(x, field(x[:, None], 0), ends)
    return (d2u + f).square().mean()


def soft_loss(
    field: Field, x: torch.Tensor, f: torch.Tensor, ends: tuple[float, float], weight: float
) -> torch.Tensor:
    """The mean squared residual of -u'' = f for u = `field`, plus the boundary penalty."""
    *_, d2u = field(x[:, None], 0)
    at_ends, *_ = field(x.new_tensor([[0], [1]]), 0)
    return (d2u + f).square().mean() + weight * (at_ends - x.new_tensor(ends)).square().mean()


def solve_poisson(
    source: Callable, ends: tuple[float, float], steps: int, device: str
) -> tuple[list, str, str]:
    """Train a network on `device` to solve -u'' = source(x) on [0, 1], in at most `steps` steps.

    Returns its layers, the name of its activation, and "hard" or "soft".
    """
    layers = new_layers([1, 20, 20, 1], device)
    x = torch.linspace(0, 1, 40, dtype=torch.float64, device=device)
    field, f = as_field(layers, tanh_jet), source(x)
    minimise(lambda: hard_loss(field, x, f, ends), layers, steps, rate=0.02)
    return layers, "tanh", "hard"


def finite_differences(f: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    """The three-point solution of -u'' = f, at the n + 1 grid points at which `f` is given."""
    n = len(f) - 1
    # Summing twice undoes the second difference. Adding a line, which has none, fixes the ends.
    u = np.append([0, 0], np.cumsum(np.cumsum(-f[1:-1] / n**2)))
    return u + np.linspace(ends[0], ends[1] - u[-1], n + 1)


def diffusion_loss(
    field: Field,
    D: torch.Tensor,
    points: torch.Tensor,
    sensors: torch.Tensor,
    readings: torch.Tensor,
    weight: float,
) -> torch.Tensor:
    """The mean squared residual of u_t = D u_xx, plus `weight` times the mean squared misfit."""
    u_xx, u_t = field(points, 0)[2], field(points, 1)[1]
    misfit = field(sensors, 0)[0] - readings
    return (u_t - D * u_xx).square().mean() + weight * misfit.square().mean()


def recover_diffusion(
    sensors: torch.Tensor, readings: torch.Tensor, steps: int, device: str
) -> tuple[list, str, float]:
    """Fit a network and D to readings in the unit square, on `device`, in at most `steps` steps.

    Returns the network's layers, the name of its activation, and D.
    """
    layers = new_layers([2, 20, 20, 1], device, first_scale=2)
    D = torch.ones((), dtype=torch.float64, device=device).requires_grad_()
    side = torch.linspace(0, 1, 8, dtype=torch.float64, device=device)
    data = torch.cartesian_prod(side, side), sensors.to(device), readings.to(device)
    field = as_field(layers, sin_jet)
    minimise(lambda: diffusion_loss(field, D, *data, weight=30), [*layers, (D,)], steps, rate=0.02)
    return layers, "sin", D.item()


def swing(times: torch.Tensor, start: float, omega: float, damping: float) -> torch.Tensor:
    """The angles at `times` of a damped pendulum, let go from the angle `start` at time 0."""
    h = 0.001
    drag = h * damping / 2
    angles = [start, start - (h * omega) ** 2 * math.sin(start) / 2]
    for _ in range(int(times.max() / h)):
        pull = (h * omega) ** 2 * math.sin(angles[-1])
        angles.append((2 * angles[-1] - (1 - drag) * angles[-2] - pull) / (1 + drag))
    return torch.tensor(np.interp(times.numpy(), h * np.arange(len(angles)), angles))


def pendulum_loss(
    field: Field,
    t: torch.Tensor,
    times: torch.Tensor,
    readings: torch.Tensor,
    omega: float,
    damping: float,
    weight: float,
) -> torch.Tensor:
    """The mean squared residual at `t`, plus `weight` times the mean squared misfit at `times`."""
    angle, velocity, acceleration = field(t[:, None], 0)
    residual = acceleration + damping * velocity + omega**2 * angle.sin()
    misfit = field(times[:, None], 0)[0] - readings
    return residual.square().mean() + weight * misfit.square().mean()


def fit_pendulum(
    times: torch.Tensor,
    readings: torch.Tensor,
    omega: float,
    damping: float,
    horizon: float,
    steps: int,
    device: str,
) -> tuple[list, str]:
    """Train a network for the angle on [0, horizon], on `device`, in at most `steps` steps.

    Returns its layers and the name of its activation.
    """
    layers = new_layers([1, 20, 20, 1], device, first_scale=2)
    # The equation is enforced far beyond the last reading. That is what makes the forecast.
    t = torch.linspace(0, horizon, 50, dtype=torch.float64, device=device)
    data = t, times.to(device), readings.to(device)
    field = as_field(layers, sin_jet)
    minimise(lambda: pendulum_loss(field, *data, omega, damping, weight=100), layers, steps, 0.02)
    return layers, "sin"


def solve_wave(width: int, n_points: int, steps: int, device: str) -> list:
    """A sine network for u_tt = u_xx on the unit square: a string let go from the shape sin πx."""
    layers = new_layers([2, width, width, 1], device, first_scale=2)
    string = as_field(layers, sin_jet)
    inside = torch.rand(n_points, 2, dtype=torch.float64, device=device)
    start = inside * inside.new_tensor([1, 0])
    fixed = torch.column_stack([inside[:, 0].round(), inside[:, 1]])

    def loss() -> torch.Tensor:
        shape, speed, _ = string(start, 1)
        conditions = [shape - torch.sin(math.pi * start[:, 0]), speed, string(fixed, 0)[0]]
        equation = string(inside, 1)[2] - string(inside, 0)[2]
        return (equation**2 + 10 * torch.stack(conditions).square().sum(0)).mean()

    minimise(loss, layers, steps, rate=0.4 / width)
    return layers
