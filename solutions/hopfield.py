"""Ising spins, the Metropolis algorithm for them, and Hopfield's associative memory."""

import numpy as np


def all_states(n: int) -> np.ndarray:
    """The (2**n, n) array of all rows of zeros and ones. Row k spells k in binary."""
    return (np.arange(2**n)[:, None] >> np.arange(n)[::-1] & 1).astype(float)


def lattice(side: int) -> np.ndarray:
    """Couplings of 1 between neighbours on a square grid whose opposite edges are joined."""
    ring = np.roll(np.eye(side), 1, axis=0) + np.roll(np.eye(side), -1, axis=0)
    return np.kron(ring, np.eye(side)) + np.kron(np.eye(side), ring)


def ising_energy(S: np.ndarray, J: np.ndarray, field: np.ndarray) -> np.ndarray:
    """The (n,) energies of the n states in the rows of `S`."""
    return -((S @ J / 2 + field) * S).sum(axis=1)


def flip_costs(S: np.ndarray, J: np.ndarray, field: np.ndarray) -> np.ndarray:
    """An array shaped like `S`: the energy after flipping that spin alone, minus that before."""
    return 2 * (S @ J + field) * S


def metropolis_step(
    S: np.ndarray,
    J: np.ndarray,
    field: np.ndarray,
    temperature: float,
    sites: np.ndarray,
    uniforms: np.ndarray,
) -> np.ndarray:
    """The new states, after row r considers flipping spin `sites[r]`, using `uniforms[r]`."""
    rows = np.arange(len(S))
    costs = flip_costs(S, J, field)[rows, sites]
    chances = np.exp(-np.maximum(costs, 0) / temperature)  # no positive exponent to overflow
    flipped = np.zeros(S.shape, dtype=bool)
    flipped[rows, sites] = uniforms < chances
    return np.where(flipped, -S, S)


def sample_spins(
    S: np.ndarray,
    J: np.ndarray,
    field: np.ndarray,
    temperature: float,
    steps: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The states of independent Metropolis chains, one from each row of `S`, after `steps`."""
    chains, spins = len(S), len(J)
    for _ in range(steps):
        sites, uniforms = rng.integers(spins, size=chains), rng.random(chains)
        S = metropolis_step(S, J, field, temperature, sites, uniforms)
    return S


def metropolis_kernel(J: np.ndarray, field: np.ndarray, temperature: float) -> np.ndarray:
    """The probability that one step leads from each state (row) to each state (column).

    States come in the order of `all_states`, with 0 standing for -1.
    """
    spins = len(field)
    costs = flip_costs(2 * all_states(spins) - 1, J, field)
    states = np.arange(2**spins)[:, None]
    neighbours = states ^ (2 ** np.arange(spins)[::-1])
    moves = np.zeros((2**spins, 2**spins))
    moves[states, neighbours] = np.exp(np.minimum(-costs / temperature, 0)) / spins
    return moves + np.diag(1 - moves.sum(axis=1))


def hebbian_weights(patterns: np.ndarray) -> np.ndarray:
    """The (N, N) couplings that store the rows of `patterns`, which has shape (P, N)."""
    J = patterns.T @ patterns / patterns.shape[1]
    np.fill_diagonal(J, 0)
    return J


def recall(J: np.ndarray, cue: np.ndarray) -> np.ndarray:
    """The path from the (N,) state `cue` to a stable state, with one state in each row."""
    path = [cue]
    while True:
        agreement = path[-1] * (J @ path[-1])  # half the cost of each flip
        worst = agreement.argmin()
        if agreement[worst] >= 0:
            return np.array(path)
        state = path[-1].copy()
        state[worst] = -state[worst]
        path.append(state)
