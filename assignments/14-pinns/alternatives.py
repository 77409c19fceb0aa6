"""Right answers written another way. `grader audit` requires each to pass."""

import numpy as np
import torch

from grader.variants import alternative
from solutions.approximation import network
from solutions.input_derivatives import as_field, autograd_jet, sin_jet, tanh_jet
from solutions.pinns import (
    diffusion_loss,
    hard_loss,
    minimise,
    new_layers,
    pendulum_loss,
    soft_loss,
)

# Jets


@alternative("tanh_jet")
def by_cosh(z):
    return [z.tanh(), 1 / z.cosh() ** 2, -2 * z.tanh() / z.cosh() ** 2]


@alternative("network_jet")
def from_the_input(layers, X, axis, activation_jet):
    A, dA, d2A = X, torch.zeros_like(X), torch.zeros_like(X)
    dA[:, axis] = 1
    for at, (W, b) in enumerate(layers):
        A, dA, d2A = A @ W + b, dA @ W, d2A @ W
        if at < len(layers) - 1:
            A, first, second = activation_jet(A)
            dA, d2A = first * dA, second * dA**2 + first * d2A
    return A.squeeze(1), dA.squeeze(1), d2A.squeeze(1)


@alternative("autograd_jet")
def with_upstream_ones(function, X, axis):
    jet = [function(X.requires_grad_(True))]
    for _ in range(2):
        (gradient,) = torch.autograd.grad(jet[-1], X, torch.ones_like(jet[-1]), create_graph=True)
        jet.append(gradient[:, axis])
    return jet


# Losses


@alternative("trial_jet")
def expanded(x, jet, ends):
    N, dN, d2N = jet
    u = ends[0] * (1 - x) + ends[1] * x + (x - x**2) * N
    du = ends[1] - ends[0] + N + x * (dN - 2 * N) - x**2 * dN
    return u, du, 2 * (dN - N) + x * (d2N - 4 * dN) - x**2 * d2N


@alternative("soft_loss")
def in_one_call(field, x, f, ends, weight):
    u, _, d2u = field(torch.cat([x, torch.tensor([0.0, 1.0])]).reshape(-1, 1), axis=0)
    penalty = (u[-2] - ends[0]) ** 2 + (u[-1] - ends[1]) ** 2
    return torch.nn.functional.mse_loss(-d2u[:-2], f) + weight / 2 * penalty


alternative("diffusion_loss", "field(sensors, 0)", "field(sensors, 1)")
alternative("pendulum_loss", "residual.square().mean()", "residual @ residual / len(t)")


@alternative("finite_differences")
def by_a_dense_matrix(f, ends):
    n = len(f) - 1
    matrix = n**2 * (2 * np.eye(n + 1) - np.eye(n + 1, k=1) - np.eye(n + 1, k=-1))
    matrix[[0, -1]] = np.eye(n + 1)[[0, -1]] * n**2
    return np.linalg.solve(matrix, np.concatenate([[ends[0] * n**2], f[1:-1], [ends[1] * n**2]]))


# Training: other constraints, activations and collocation points


@alternative("solve_poisson")
def softly(source, ends, steps, device):
    layers = new_layers([1, 20, 20, 1], device)
    x = torch.linspace(0, 1, 40, dtype=torch.float64, device=device)
    field = as_field(layers, tanh_jet)
    minimise(lambda: soft_loss(field, x, source(x), ends, 100), layers, steps, 0.02)
    return layers, "tanh", "soft"


@alternative("solve_poisson")
def with_silu_and_new_points(source, ends, steps, device):
    layers = new_layers([1, 32, 1], device, first_scale=3)

    def field(X, axis):
        return autograd_jet(lambda X: network(layers, X, torch.nn.functional.silu), X, axis)

    def loss():
        x = torch.rand(64, dtype=torch.float64, device=device)
        return hard_loss(field, x, source(x), ends)

    minimise(loss, layers, steps, 0.05)
    return layers, "silu", "hard"


@alternative("recover_diffusion")
def with_tanh_and_lbfgs(sensors, readings, steps, device):
    """Also learns the logarithm of D, at random points."""
    layers = new_layers([2, 20, 20, 1], device)
    log_D = torch.tensor(-1.0, dtype=torch.float64, device=device, requires_grad=True)
    points = torch.rand(100, 2, dtype=torch.float64)
    data = [tensor.to(device) for tensor in (points, sensors, readings)]
    tensors = [log_D, *(part for layer in layers for part in layer)]
    optimiser = torch.optim.LBFGS(
        tensors, max_iter=steps // 2, history_size=20, line_search_fn="strong_wolfe"
    )

    def closure():
        optimiser.zero_grad()
        loss = diffusion_loss(as_field(layers, tanh_jet), log_D.exp(), *data, 10)
        loss.backward()
        return loss

    optimiser.step(closure)
    return layers, "tanh", log_D.exp().item()


@alternative("fit_pendulum")
def at_new_times(times, readings, omega, damping, horizon, steps, device):
    layers = new_layers([1, 24, 24, 1], device, first_scale=2)
    field, data = as_field(layers, sin_jet), (times.to(device), readings.to(device))

    def loss():
        t = (torch.arange(60) + torch.rand(60)).double().to(device) * horizon / 60
        return pendulum_loss(field, t, *data, omega, damping, 60)

    minimise(loss, layers, steps, 0.02)
    return layers, "sin"
