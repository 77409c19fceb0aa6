"""The references of 25-scientific-frontiers against independent oracles, and its experiments."""

import copy
import functools

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import optimize, stats
from torch import nn
from torch.nn.utils import prune as torch_prune

from benchmarks.published import a25_scientific_frontiers as published
from solutions import pruning
from solutions import quantum_states as quantum
from solutions.equation_discovery import record_swing, sparse_fit
from solutions.flow_matching import flow_loss, transport
from solutions.neural_operators import FourierOperator, deeponet, heat_pairs, spectral_convolution
from solutions.pendulum import rk4_step


@pytest.fixture
def rng():
    torch.manual_seed(0)
    return np.random.default_rng(0)


@pytest.mark.parametrize("shape", [(5, 1), (3, 5, 1)])
def test_deeponet_integrates_polynomials(rng, shape):
    sensors, powers = np.linspace(0, 1, 4), torch.arange(1, 5)
    cubics, points = [np.poly1d(c) for c in rng.normal(size=(3, 4))], rng.uniform(size=shape)
    interpolate = torch.tensor(np.linalg.inv(np.vander(sensors, increasing=True)))
    readings = torch.tensor(np.array([cubic(sensors) for cubic in cubics]))
    networks = lambda u: u @ interpolate.T, lambda y: y**powers / powers
    actual = deeponet(*networks, torch.tensor(2.0), readings, torch.tensor(points))
    query_points = np.broadcast_to(points, (3, 5, 1))[..., 0]
    assert_allclose(actual, [c.integ(k=2)(y) for c, y in zip(cubics, query_points, strict=True)])


@pytest.mark.parametrize(("n", "size"), [(16, 16), (13, 40), (64, 15)])
def test_heat_kernel_weights_solve_the_heat_equation_on_any_grid(n, size):
    kernel = torch.exp(-0.002 * (2 * torch.pi * torch.arange(7)) ** 2).to(torch.complex64)
    actual = spectral_convolution(heat_pairs(3, n, 1, 0)[0][:, None], kernel[None, None], size)
    assert_allclose(actual[:, 0], heat_pairs(3, size, 1, 0)[1], atol=1e-5)


def test_spectral_convolution_is_a_circular_convolution(rng):
    u, kernels = rng.normal(size=(2, 3, 9)), rng.normal(size=(3, 4, 9))
    direct = sum(np.einsum("bij,io->boj", np.roll(u, s, 2), kernels[..., s]) for s in range(9))
    actual = spectral_convolution(torch.tensor(u), torch.tensor(np.fft.rfft(kernels)), 9)
    assert_allclose(actual, direct)


def test_frequency_27_aliases_to_5_on_32_points():
    assert np.abs(np.fft.rfft(np.cos(2 * np.pi * 27 * np.arange(32) / 32))).argmax() == 5


def test_tensors_are_created_on_the_input_device():
    """Torch's meta device refuses to mix with the CPU, as a GPU does."""
    u, x = torch.ones(2, 16, 16, device="meta"), torch.ones(5, 2, device="meta")
    assert FourierOperator(2, 3).to("meta")(u).shape == u.shape
    assert transport(lambda x, t: x * t[:, None], x, 2).is_meta


def compute_gaussian_velocity(x, t):
    """From N(0, 1) to N(2, 1/4), by conditioning the displacement on x."""
    t = t[:, None]
    return 2 + (t / 4 - (1 - t)) / ((1 - t) ** 2 + t**2 / 4) * (x - 2 * t)


def test_exact_velocity_minimises_the_loss(rng):
    noise, data = torch.tensor(rng.normal([[[0]], [[2]]], [[[1]], [[0.5]]], (2, 50_000, 2)))
    t = torch.tensor(rng.uniform(size=50_000))
    min_loss = flow_loss(compute_gaussian_velocity, noise, data, t)
    assert min_loss == pytest.approx(2 * 0.5 * np.pi / 2, rel=0.02)  # π sd / 2 for each coordinate
    for scale in (0.95, 1.05):
        assert (
            flow_loss(lambda x, t, s=scale: s * compute_gaussian_velocity(x, t), noise, data, t)
            > min_loss
        )


def test_transport_approaches_the_exact_map_and_one_step_gives_the_mean(rng):
    start = torch.tensor(rng.normal(size=(20, 3)))
    assert_allclose(transport(compute_gaussian_velocity, start, 500), 2 + start / 2, atol=0.01)
    assert_allclose(transport(compute_gaussian_velocity, start, 1), 2)


def test_sparse_fit_finds_the_generating_terms(rng):
    library, truth = rng.normal(size=(60, 7)) + 1, np.array([0, 2.0, 0, 0, -0.5, 0, 1])
    actual = sparse_fit(library, library @ truth + rng.normal(0, 0.01, 60), 0.1)
    assert_allclose(actual, truth, rtol=0.02)


def test_record_swing_satisfies_its_equation():
    state, angles = np.array([2.8, 0.0]), []
    for _ in range(500):
        angles.append(state[0])
        state = rk4_step(lambda s: np.array([s[1], -9.81 * np.sin(s[0]) - 0.3 * s[1]]), state, 0.02)
    assert_allclose(record_swing(2.8, 0.0, 0), angles, atol=0.01)


@functools.cache
def build_pauli_hamiltonian(n, coupling, field):
    def embed_operator(sites, matrix):
        return functools.reduce(np.kron, [matrix if i in sites else np.eye(2) for i in range(n)])

    X, Z = np.array([[0, 1], [1, 0]]), np.diag([1, -1])
    return -sum(
        coupling * embed_operator({i, (i + 1) % n}, Z) + field * embed_operator({i}, X)
        for i in range(n)
    )


def marginalise_hidden_units(machine):
    (a, b, W), states = machine, quantum.all_spins(len(machine[0]))
    return np.exp((states @ a)[:, None] + (b + states @ W) @ quantum.all_spins(len(b)).T).sum(
        axis=1
    )


def make_machine(rng, n, m):
    return rng.normal(0, 0.3, n), rng.normal(0, 0.3, m), rng.normal(0, 0.3, (n, m))


def test_eight_spins_match_the_dense_matrix(rng):
    machine, states, H = (
        make_machine(rng, 8, 3),
        quantum.all_spins(8),
        build_pauli_hamiltonian(8, 0.7, 1.2),
    )
    psi = marginalise_hidden_units(machine)
    assert_allclose(quantum.hamiltonian(8, 0.7, 1.2), H, atol=1e-12)
    assert_allclose(quantum.log_amplitude(machine, states), np.log(psi))
    assert_allclose(quantum.local_energy(machine, states, 0.7, 1.2), H @ psi / psi)
    assert_allclose(quantum.exact_energy(machine, H), psi @ H @ psi / (psi @ psi))


def test_samples_follow_the_squared_amplitude_and_give_the_gradient(rng):
    def compute_energy(flat):
        psi = marginalise_hidden_units((flat[:4], flat[4:6], flat[6:].reshape(4, 2)))
        return psi @ build_pauli_hamiltonian(4, 1.0, 0.5) @ psi / (psi @ psi)

    machine = make_machine(rng, 4, 2)
    spins = quantum.sample_spins(machine, np.ones((20_000, 4)), 50, rng)
    squares = marginalise_hidden_units(machine) ** 2
    counts = np.bincount((spins < 0) @ [8, 4, 2, 1], minlength=16)
    assert stats.chisquare(counts, 20_000 * squares / squares.sum()).pvalue > 1e-3
    actual = quantum.energy_gradient(machine, spins, quantum.local_energy(machine, spins, 1.0, 0.5))
    exact = optimize.approx_fprime(np.concatenate(machine, axis=None), compute_energy)
    assert_allclose(np.concatenate(actual, axis=None), exact, atol=0.1)


def test_lottery_ticket_matches_torch_pruning(rng):
    model = nn.Sequential(nn.Linear(3, 7), nn.Tanh(), nn.Linear(7, 4)).double()
    X, y = torch.tensor(rng.normal(size=(12, 3))), torch.arange(12) % 4
    oracle, start = copy.deepcopy(model), copy.deepcopy(model)
    for amount in (0, 0.3, 0.3):
        layers = [(layer, "weight") for layer in oracle[::2]]
        torch_prune.global_unstructured(layers, torch_prune.L1Unstructured, amount=amount)
        for layer, first in zip(oracle[::2], start[::2], strict=True):
            layer.weight_orig.data, layer.bias.data = (p.data.clone() for p in first.parameters())
        optimiser = torch.optim.Adam(oracle.parameters(), 0.05)
        for _ in range(5):
            optimiser.zero_grad()
            nn.functional.cross_entropy(oracle(X), y).backward()
            optimiser.step()
        oracle(X)  # refreshes each layer's masked weight
    options = {"rounds": 2, "fraction": 0.3, "steps": 5, "rate": 0.05, "device": "cpu"}
    model, masks = pruning.find_ticket(model, X, y, **options)
    assert [m.tolist() for m in masks] == [layer.weight_mask.tolist() for layer in oracle[::2]]
    assert_allclose(model(X).detach(), oracle(X).detach())


def test_operator_trained_on_a_coarse_grid_generalises_to_a_fine_grid():
    coarse, fine = published.operator_errors(1, 6, 24, 100, [32, 256])
    assert coarse < 0.2 and fine == pytest.approx(coarse, rel=0.02)


def test_equation_is_identifiable_only_at_large_amplitude():
    assert published.discovered_law(2.8) == pytest.approx({"θ'": -0.3, "sin θ": -9.81}, abs=0.005)
    narrow = published.discovered_law(0.3)
    assert min(abs(narrow[term]) for term in ("θ", "θ³", "sin θ")) > 100


def test_variational_energy_approaches_the_exact_energy_from_above():
    energies, ground_energy = published.variational_energies(10)
    assert ground_energy == pytest.approx(
        -2 / np.sin(np.pi / 16)
    )  # the ring's closed form at J = h
    assert 0 < min(energies) - ground_energy < 0.03 < energies[0] - ground_energy
