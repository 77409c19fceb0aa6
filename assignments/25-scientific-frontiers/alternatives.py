"""Right answers written another way. `grader audit` requires each to pass."""

import copy
import itertools
import math

import numpy as np
import torch
from torch import nn

from grader.variants import alternative
from solutions.pruning import matrices, prune, train_masked
from solutions.quantum_states import log_amplitude

# Neural operators


@alternative("deeponet")
def one_function_at_a_time(branch, trunk, bias, u, points):
    points = points.expand(len(u), -1, -1)
    rows = [(trunk(y) * weights).sum(1) for y, weights in zip(points, branch(u), strict=True)]
    return torch.stack(rows) + bias


@alternative("spectral_convolution")
def by_padding(u, weights, size):
    modes = weights.shape[2]
    spectrum = weights.new_zeros(len(u), weights.shape[1], size // 2 + 1)
    spectrum[..., :modes] = (torch.fft.rfft(u)[:, :, None, :modes] * weights).sum(1)
    return torch.fft.irfft(spectrum, size) * size / u.shape[2]


@alternative("spectral_convolution")
def by_the_sums(u, weights, size):
    k = torch.arange(weights.shape[2]).to(u)

    def waves(n):
        return torch.exp(2j * math.pi * torch.outer(k, torch.arange(n).to(u)) / n)

    c = u.to(weights.dtype) @ waves(u.shape[2]).conj().T / u.shape[2]
    d = torch.einsum("bik,iok->bok", c, weights)
    return 2 * (d @ waves(size)).real - d[..., :1].real


# Flow matching: any solver within the tolerance


@alternative("flow_loss")
def with_mse_loss(velocity, noise, data, t):
    share = t.unsqueeze(1)
    predicted = velocity((1 - share) * noise + share * data, t)
    return nn.functional.mse_loss(predicted, data - noise, reduction="sum") / len(t)


@alternative("transport")
def by_midpoints(velocity, start, steps):
    x, h = start.clone(), 1 / steps
    for t in torch.linspace(0, 1, steps + 1)[:-1]:
        times = t.repeat(len(x))
        x += h * velocity(x + h / 2 * velocity(x, times), times + h / 2)
    return x


@alternative("transport")
def by_runge_kutta(velocity, start, steps):
    x, h, t = start, 1 / steps, start.new_zeros(len(start))
    for _ in range(steps):
        slopes = [velocity(x, t)]
        for part in (h / 2, h / 2, h):
            slopes.append(velocity(x + part * slopes[-1], t + part))
        x, t = x + h * (slopes[0] + 2 * slopes[1] + 2 * slopes[2] + slopes[3]) / 6, t + h
    return x


# Discovering an equation: any search that finds the same terms


def fit_on(library, targets, columns):
    coefficients = np.zeros(library.shape[1])
    coefficients[columns] = np.linalg.pinv(library[:, columns]) @ targets
    return coefficients


@alternative("sparse_fit")
def weakest_first(library, targets, threshold):
    columns = list(range(library.shape[1]))
    while columns:
        sizes = np.abs(fit_on(library, targets, columns)[columns])
        if sizes.min() >= threshold:
            break
        del columns[sizes.argmin()]
    return fit_on(library, targets, columns)


@alternative("sparse_fit")
def by_matching_pursuit(library, targets, threshold):
    columns, p = [], library.shape[1]
    while True:
        fits = {j: fit_on(library, targets, [*columns, j]) for j in range(p) if j not in columns}
        errors = {j: np.linalg.norm(library @ c - targets) for j, c in fits.items()}
        best = min(errors, key=errors.get, default=None)
        if best is None or abs(fits[best][best]) < threshold:
            found = fit_on(library, targets, columns)
            return fit_on(library, targets, np.flatnonzero(np.abs(found) >= threshold))
        columns.append(best)


# A neural wave function: any global scale, and any order of draws


@alternative("log_amplitude")
def scaled_to_one_at_all_up(machine, spins):
    a, b, W = machine
    spins = np.vstack([spins, np.ones(len(a))])
    sizes = np.abs(b + spins @ W)
    logs = spins @ a + np.sum(sizes + np.log1p(np.exp(-2 * sizes)), axis=1)
    return logs[:-1] - logs[-1]


alternative(
    "log_amplitude", "np.logaddexp(angles, -angles)", "(np.logaddexp(angles, -angles) - np.log(2))"
)


@alternative("local_energy")
def by_loops(machine, spins, coupling, field):
    energies = np.zeros(len(spins))
    for row, i in itertools.product(*map(range, spins.shape)):
        pair = spins[[row, row]]
        pair[1, i] *= -1
        here, there = log_amplitude(machine, pair)
        energies[row] -= coupling * spins[row, i - 1] * spins[row, i] + field * math.exp(
            there - here
        )
    return energies


@alternative("sample_spins")
def drawing_in_advance(machine, spins, moves, rng):
    spins, rows = spins.copy(), np.arange(len(spins))
    for chances, sites in rng.random((moves, 2, len(spins))):
        flipped = spins.copy()
        flipped[rows, (sites * spins.shape[1]).astype(int)] *= -1
        go = chances < np.exp(log_amplitude(machine, flipped) - log_amplitude(machine, spins)) ** 2
        spins[go] = flipped[go]
    return spins


alternative(  # all the chains try the same site
    "sample_spins", "size=(chains, 1)", "size=(1, 1)"
)


@alternative("energy_gradient")
def as_covariances(machine, spins, energies):
    slopes = np.tanh(machine[1] + spins @ machine[2])
    return [
        2 * (np.tensordot(energies, part, 1) / len(spins) - energies.mean() * part.mean(axis=0))
        for part in (spins, slopes, spins[:, :, None] * slopes[:, None, :])
    ]


# Lottery tickets


@alternative("prune")
def by_sorting_a_list(weights, masks, fraction):
    """Of equal magnitudes, the last goes first."""
    places = [(at, i, j) for at, mask in enumerate(masks) for i, j in mask.nonzero().tolist()]
    values = [weight.tolist() for weight in weights]
    ranked = sorted(places, key=lambda p: (abs(values[p[0]][p[1]][p[2]]), -p[0], -p[1], -p[2]))
    masks = [mask.clone() for mask in masks]
    for at, i, j in ranked[: round(fraction * len(places))]:
        masks[at][i, j] = False
    return masks


@alternative("train_masked")
def by_masking_gradients(model, masks, X, y, steps, rate):
    pairs = list(zip(matrices(model), masks, strict=True))
    for weight, mask in pairs:
        weight.data[~mask] = 0
    optimiser = torch.optim.Adam(model.parameters(), rate)
    for _ in range(steps):
        nn.CrossEntropyLoss()(model(X), y).backward()
        for weight, mask in pairs:
            weight.grad[~mask] = 0
        optimiser.step()
        model.zero_grad()
    return model


@alternative("find_ticket")
def from_fresh_copies(model, X, y, *, rounds, fraction, steps, rate, device):
    masks = [torch.ones(weight.shape, device=device).bool() for weight in matrices(model)]
    for left in range(rounds, -1, -1):
        ticket = copy.deepcopy(model).to(device)
        train_masked(ticket, masks, X.to(device), y.to(device), steps, rate)
        if left:
            masks = prune(matrices(ticket), masks, fraction)
    return ticket.eval(), tuple(masks)
