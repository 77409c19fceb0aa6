"""Message passing on graphs, and an energy that has the symmetries of space."""

from collections.abc import Callable

import torch


def message_passing(
    H: torch.Tensor,
    edges: torch.Tensor,
    W_self: torch.Tensor,
    W_message: torch.Tensor,
    b: torch.Tensor,
) -> torch.Tensor:
    """New node features `(nodes, e)` from the features `H`, of shape `(nodes, d)`.

    Each row of the integer tensor `edges` is (source, target). The matrices are `(d, e)` and `b`
    is `(e,)`.
    """
    source, target = edges.T
    # Unlike `received[target] += ...`, index_add counts a target each time that it appears.
    received = torch.zeros_like(H).index_add(0, target, H[source])
    return torch.tanh(H @ W_self + received @ W_message + b)


def readout(H: torch.Tensor, graph_of: torch.Tensor, graphs: int) -> torch.Tensor:
    """The total of the node features in each graph, with shape `(graphs, d)`.

    `H` is `(nodes, d)`, and node i belongs to graph number `graph_of[i]`.
    """
    return H.new_zeros(graphs, H.shape[1]).index_add(0, graph_of, H)


def energy(positions: torch.Tensor, pair_energy: Callable) -> torch.Tensor:
    """The energy `(batch,)` of each cluster in `positions`, of shape `(batch, atoms, dimensions)`.

    `pair_energy` turns a tensor of distances, of any shape, into energies of the same shape.
    """
    atoms = positions.shape[1]
    # Choose the pairs first: an atom's distance from itself would put NaN in the gradient.
    i, j = torch.triu_indices(atoms, atoms, offset=1, device=positions.device)
    distances = (positions[:, i] - positions[:, j]).norm(dim=-1)
    return pair_energy(distances).sum(dim=-1)


def forces(positions: torch.Tensor, pair_energy: Callable) -> torch.Tensor:
    """The force on each atom, in a tensor shaped like `positions`."""
    positions = positions.detach().requires_grad_()
    # Clusters do not interact, so one gradient of their total serves them all.
    (gradient,) = torch.autograd.grad(energy(positions, pair_energy).sum(), positions)
    return -gradient


def clusters(count: int) -> torch.Tensor:
    """Float64 positions `(count, 4, 3)`: bent tetrahedra, each turned and numbered at random."""
    corners = torch.tensor([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) / 8**0.5
    bent = corners + 0.1 * torch.randn(count, 4, 3, dtype=torch.float64)
    turns = torch.linalg.qr(torch.randn(count, 3, 3, dtype=torch.float64)).Q
    return (bent @ turns).take_along_dim(torch.rand(count, 4, 1).argsort(dim=1), dim=1)


def morse(r: torch.Tensor) -> torch.Tensor:
    """The energy of two atoms at distance `r`: they repel when closer than 1, and else attract."""
    return (1 - torch.exp(2 * (1 - r))) ** 2 - 1
