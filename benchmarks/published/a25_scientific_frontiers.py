"""25: an operator on a finer grid, the pendulum's equation, and a variational ground state."""

from collections.abc import Iterator

import numpy as np
import torch

from solutions import quantum_states as quantum
from solutions.equation_discovery import candidate_terms, record_swing, sparse_fit
from solutions.neural_operators import FourierOperator, fit_heat, heat_pairs

from . import Figure


def operator_errors(dims: int, width: int, count: int, steps: int, grids: list[int]) -> list[float]:
    """The relative error on each grid, of an operator that learned heat flow on the first."""
    torch.manual_seed(0)
    model = fit_heat(FourierOperator(dims, width), count, grids[0], dims, steps, "cpu")
    trials = [heat_pairs(20, size, dims, seed=1) for size in grids]
    with torch.no_grad():
        return [float((model(before) - after).norm() / after.norm()) for before, after in trials]


def discovered_law(amplitude: float) -> dict[str, float]:
    terms, library, accelerations = candidate_terms(record_swing(amplitude, 1e-4, seed=0))
    found = sparse_fit(library, accelerations, 0.1)
    return {term: value for term, value in zip(terms, found, strict=True) if value}


def variational_energies(stages: int) -> tuple[list[float], float]:
    """For eight spins with J = h: the true energy after every ten steps, and the ground state's."""
    rng, H = np.random.default_rng(0), quantum.hamiltonian(8, 1.0, 1.0)
    machine: quantum.Machine = np.zeros(8), np.zeros(8), rng.normal(0, 0.1, (8, 8))
    spins, energies = np.ones((300, 8)), []
    for _ in range(stages):
        spins = quantum.sample_spins(machine, spins, 40, rng)
        machine, _ = quantum.find_ground_state(
            machine, spins, 1.0, 1.0, steps=10, moves=8, rate=0.05, rng=rng
        )
        energies.append(quantum.exact_energy(machine, H))
    return energies, np.linalg.eigvalsh(H)[0]


def figures() -> Iterator[Figure]:
    sources = "topic from Hjorth-Jensen and Pirim"
    coarse, fine = operator_errors(1, 8, 64, 250, [32, 256])
    yield Figure(
        f"An operator trained on a coarse grid works on a fine one ({sources})",
        "qualitative",
        f"relative error {coarse:.3f} on 32 points, {fine:.3f} on 256",
    )
    coarse, fine = operator_errors(2, 12, 64, 400, [16, 64])
    yield Figure(
        f"The same in two variables, at a size for the CPU ({sources})",
        "qualitative",
        f"{coarse:.3f} on 16 × 16, {fine:.3f} on 64 × 64",
    )
    law = " ".join(f"{value:+.3f} {term}" for term, value in discovered_law(2.8).items())
    yield Figure(
        f"Sparse regression recovers θ'' = -0.3 θ' - 9.81 sin θ ({sources})",
        "qualitative",
        f"{law}, from eight candidates",
    )
    energies, lowest = variational_energies(30)
    yield Figure(
        f"The variational energy of 8 spins nears the exact one from above ({sources})",
        "qualitative",
        f"{energies[-1]:.3f} against {lowest:.3f}",
    )
