"""14-pinns: Poisson's equation by a network and by finite differences, and an inverse problem."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
import torch

from solutions.input_derivatives import Jet, as_field, tanh_jet
from solutions.pinns import diffusion_loss, finite_differences, hard_loss, trial_jet

from . import Figure

ZERO_ENDS = 0.0, 0.0


def relu_jet(z: torch.Tensor) -> Jet:
    return z.relu(), (z > 0).double(), torch.zeros_like(z)


def grid(n: int) -> torch.Tensor:
    return torch.linspace(0, 1, n, dtype=torch.float64)


def load(x: torch.Tensor) -> torch.Tensor:
    return (3 * x + x**2) * x.exp()


def worst_error(x: torch.Tensor, u: torch.Tensor) -> float:
    return (u - x * (1 - x) * x.exp()).abs().max().item()


def start(inputs: int, seed: int) -> list:
    """Two hidden layers of 30 units, with the published distribution of weights."""
    rng, shapes = np.random.default_rng(seed), itertools.pairwise([inputs, 30, 30, 1])
    arrays = [(rng.normal(0, m**-0.5, (m, n)), np.zeros(n)) for m, n in shapes]
    return [tuple(torch.tensor(part, requires_grad=True) for part in pair) for pair in arrays]


def plain_adam(loss: Callable, groups: list, steps: int) -> None:
    """The published optimiser: unlike the handout's, a constant rate and the default betas."""
    adam = torch.optim.Adam(itertools.chain(*groups), 0.01)
    for _ in range(steps):
        adam.zero_grad()
        loss().backward()
        adam.step()


def poisson(activation_jet: Callable, steps: int, seed: int) -> tuple[float, float]:
    """The largest error of the trained solution, and its mean squared residual."""
    layers, x, fine = start(1, seed), grid(60), grid(401)
    field, f = as_field(layers, activation_jet), load(x)
    plain_adam(lambda: hard_loss(field, x, f, ZERO_ENDS), layers, steps)
    u = trial_jet(fine, field(fine[:, None], 0), ZERO_ENDS)[0]
    return worst_error(fine, u), hard_loss(field, x, f, ZERO_ENDS).item()


def difference_error(intervals: int) -> float:
    x = grid(intervals + 1)
    return worst_error(x, torch.tensor(finite_differences(load(x).numpy(), ZERO_ENDS)))


def recovered_coefficient(steps: int) -> float:
    rng = np.random.default_rng(3)
    x, t = rng.random((2, 40))
    readings = np.exp(-0.5 * np.pi**2 * t) * np.sin(np.pi * x) + rng.normal(0, 0.01, 40)
    points = torch.cartesian_prod(grid(20)[1:-1], grid(20)[1:-1])
    data = points, torch.tensor(np.column_stack([x, t])), torch.tensor(readings)
    layers, D = start(2, 1), torch.tensor(2.0, dtype=torch.float64, requires_grad=True)
    field = as_field(layers, tanh_jet)
    plain_adam(lambda: diffusion_loss(field, D, *data, 10), [*layers, (D,)], steps)
    return D.item()


def figures() -> Iterator[Figure]:
    errors = [poisson(tanh_jet, 4000, seed)[0] for seed in range(3)]
    yield Figure(
        "−u″ = (3x + x²)eˣ, largest error of a tanh network after 4,000 steps (Hjorth-Jensen)",
        "5.35e-5",
        f"{errors[2]:.2e} from the published seed; {errors[0]:.2e} and {errors[1]:.2e} from others",
    )
    yield Figure(
        "The same, by 100 finite-difference intervals (Hjorth-Jensen)",
        "2.17e-5",
        f"{difference_error(100):.2e}",
    )
    error, residual = poisson(relu_jet, 4000, 2)
    yield Figure(
        "ReLU on a second-order equation (Hjorth-Jensen)",
        "qualitative: zero residual, wrong solution",
        f"error {error:.1e} on the same problem, but mean squared residual {residual:.2g}",
    )
    yield Figure(
        "Diffusion coefficient 0.5, from a start of 2 and noise 0.01 (Hjorth-Jensen)",
        "0.515",
        f"{recovered_coefficient(3000):.3f}",
    )
