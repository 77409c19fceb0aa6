"""First and second derivatives of a network with respect to one of its inputs."""

from collections.abc import Callable

import torch

Jet = tuple[torch.Tensor, torch.Tensor, torch.Tensor]  # a value, and its first two derivatives
Field = Callable[[torch.Tensor, int], Jet]  # (points, axis) to the jet along that axis


def tanh_jet(z: torch.Tensor) -> Jet:
    """tanh, and its first and second derivatives, at each entry of `z`."""
    value = torch.tanh(z)
    slope = 1 - value.square()
    return value, slope, -2 * value * slope


def sin_jet(z: torch.Tensor) -> Jet:
    """The sine, and its first and second derivatives, at each entry of `z`."""
    value = torch.sin(z)
    return value, torch.cos(z), -value


def network_jet(layers: list, X: torch.Tensor, axis: int, activation_jet: Callable) -> Jet:
    """A network's output at each row of `X`, and its first two derivatives along `axis`.

    `X` is `(n, d)`, and each of the three results is `(n,)`.
    """
    (W, b), *later = layers
    z = X @ W + b
    dz, d2z = W[axis].expand_as(z), torch.zeros_like(z)
    for W, b in later:
        a, slope, curvature = activation_jet(z)
        da, d2a = slope * dz, curvature * dz.square() + slope * d2z
        z, dz, d2z = a @ W + b, da @ W, d2a @ W
    return z[:, 0], dz[:, 0], d2z[:, 0]


def as_field(layers: list, activation_jet: Callable) -> Field:
    """A network as a field. It follows the weights as training changes them."""
    return lambda X, axis: network_jet(layers, X, axis, activation_jet)


def autograd_jet(function: Callable, X: torch.Tensor, axis: int) -> Jet:
    """`function(X)`, and its first two derivatives along `axis`, each of shape `(n,)`."""
    X = X.detach().requires_grad_()
    u = function(X)
    # Each output depends on its own row alone, so the gradient of the sum holds every derivative.
    du = torch.autograd.grad(u.sum(), X, create_graph=True)[0][:, axis]
    d2u = torch.autograd.grad(du.sum(), X, create_graph=True)[0][:, axis]
    return u, du, d2u
