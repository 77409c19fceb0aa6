"""A restricted Boltzmann machine as the wave function of a transverse-field Ising ring."""

import numpy as np

from solutions.hopfield import all_states

Machine = tuple[np.ndarray, np.ndarray, np.ndarray]


def all_spins(n: int) -> np.ndarray:
    """The (2^n, n) array of every configuration of n spins."""
    return 1 - 2 * all_states(n)


def hamiltonian(n: int, coupling: float, field: float) -> np.ndarray:
    """The (2^n, 2^n) matrix H, with rows and columns in the order of `all_spins`."""
    states = all_spins(n)
    bonds = [sum(s[i - 1] * s[i] for i in range(n)) for s in states]
    return -coupling * np.diag(bonds) - field * (states @ states.T == n - 2)


def log_amplitude(machine: Machine, spins: np.ndarray) -> np.ndarray:
    """log ψ, up to a constant, for each row of the (chains, n) array `spins`."""
    a, b, W = machine
    angles = spins @ W + b
    return spins @ a + np.logaddexp(angles, -angles).sum(axis=1)  # log(2 cosh), with no overflow


def exact_energy(machine: Machine, H: np.ndarray) -> float:
    """The energy of the machine's wave function, from a sum over every configuration."""
    logs = log_amplitude(machine, all_spins(len(machine[0])))
    psi = np.exp(logs - logs.max())
    return float(psi @ H @ psi / (psi @ psi))


def local_energy(machine: Machine, spins: np.ndarray, coupling: float, field: float) -> np.ndarray:
    """The (chains,) local energies of the rows of `spins`."""
    here = log_amplitude(machine, spins)
    flips = 1 - 2 * np.eye(spins.shape[1])  # row i reverses spin i
    ratios = np.exp([log_amplitude(machine, spins * flip) - here for flip in flips])
    aligned = np.sum(spins * np.roll(spins, 1, axis=1), axis=1)
    return -coupling * aligned - field * ratios.sum(axis=0)


def sample_spins(
    machine: Machine, spins: np.ndarray, moves: int, rng: np.random.Generator
) -> np.ndarray:
    """The (chains, n) states after `moves` moves of a Markov chain from each row of `spins`."""
    chains, n = spins.shape
    current = log_amplitude(machine, spins)
    for _ in range(moves):
        sites = rng.integers(n, size=(chains, 1))
        proposals = np.where(sites == np.arange(n), -spins, spins)
        proposed = log_amplitude(machine, proposals)
        accepted = np.log(rng.random(chains)) < 2 * (proposed - current)
        spins = np.where(accepted[:, None], proposals, spins)
        current = np.where(accepted, proposed, current)
    return spins


def energy_gradient(machine: Machine, spins: np.ndarray, energies: np.ndarray) -> Machine:
    """The estimated gradients for a, b and W, from samples and their (chains,) local energies."""
    _, b, W = machine
    slopes = np.tanh(spins @ W + b)
    shares = 2 * (energies - energies.mean()) / len(spins)
    return shares @ spins, shares @ slopes, (spins.T * shares) @ slopes


def find_ground_state(
    machine: Machine,
    spins: np.ndarray,
    coupling: float,
    field: float,
    *,
    steps: int,
    moves: int,
    rate: float,
    rng: np.random.Generator,
) -> tuple[Machine, np.ndarray]:
    """The machine after variational Monte Carlo, and the (steps,) estimates of its energy."""
    history = []
    for _ in range(steps):
        spins = sample_spins(machine, spins, moves, rng)
        energies = local_energy(machine, spins, coupling, field)
        history.append(energies.mean())
        (a, b, W), (da, db, dW) = machine, energy_gradient(machine, spins, energies)
        machine = a - rate * da, b - rate * db, W - rate * dW
    return machine, np.array(history)
