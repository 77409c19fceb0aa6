"""Right answers written another way. `grader audit` requires each to pass."""

import itertools

import numpy as np

from grader.variants import alternative
from solutions.hopfield import ising_energy
from solutions.rbm import free_energy, gibbs, hidden_probabilities, visible_probabilities

# Spins


@alternative("flip_costs")
def by_two_energies(S, J, field):
    flipped = [ising_energy(S * signs, J, field) for signs in 1 - 2 * np.eye(len(J))]
    return np.transpose(flipped - ising_energy(S, J, field))


alternative("metropolis_step", "np.maximum(costs, 0)", "costs")  # overflows, harmlessly
alternative("metropolis_step", "uniforms < chances", "temperature * np.log(uniforms) < -costs")


@alternative("sample_spins")
def drawing_in_advance(S, J, field, temperature, steps, rng):
    S, rows = S.copy(), np.arange(len(S))
    budgets = rng.exponential(temperature, (steps, len(S)))
    for budget, sites in zip(budgets, rng.choice(len(J), budgets.shape), strict=True):
        costs = 2 * S[rows, sites] * ((J[sites] * S).sum(axis=1) + field[sites])
        S[rows, sites] *= np.where(costs < budget, -1, 1)
    return S


# Recall: any order, and any rule for a zero field. From a cue that is half wrong, some of these
# end at the pattern and others at its negative.


@alternative("hebbian_weights")
def by_outer_products(patterns):
    return sum(np.outer(row, row) - np.eye(len(row)) for row in patterns) / patterns.shape[1]


@alternative("recall")
def in_order_with_zero_as_plus(J, cue):
    state, path = cue.copy(), [cue]
    while True:
        before = state.copy()
        for i in range(len(state)):
            state[i] = 1 if J[i] @ state >= 0 else -1
            path.append(state.copy())  # whether or not it changed
        if (state == before).all():
            return np.array(path)


@alternative("recall")
def in_random_order_with_zero_as_minus(J, cue):
    rng, path = np.random.default_rng(3), [cue.astype(int)]
    while (wrong := np.flatnonzero(np.where(J @ path[-1] > 0, 1, -1) != path[-1])).size:
        path.append(path[-1].copy())
        path[-1][rng.choice(wrong)] *= -1
    return np.stack(path)


alternative("recall", "agreement.argmin()", "np.argmax(agreement < 0)")
alternative("recall", "agreement.argmin()", "-1 - np.argmax(agreement[::-1] < 0)")

# The restricted Boltzmann machine


@alternative("log_partition")
def by_shifting(rbm):
    exponents = -free_energy(rbm, np.array(list(itertools.product([1, 0], repeat=len(rbm[1])))))
    return exponents.max() + np.log(np.exp(exponents - exponents.max()).sum())


alternative("hidden_probabilities", "sigmoid(V @ W + b)", "1 / (1 + np.exp(-V @ W - b))")
alternative("visible_probabilities", "sigmoid(H @ W.T + a)", "(1 + np.tanh((H @ W.T + a) / 2)) / 2")


@alternative("gibbs")
def by_binomial_draws(rbm, V, steps, rng):
    for _ in range(steps):
        hidden = rng.binomial(1, hidden_probabilities(rbm, V))
        V = rng.binomial(1, visible_probabilities(rbm, hidden))
    return V


@alternative("likelihood_gradient")
def one_state_at_a_time(rbm, V):
    def statistics(v):
        h = hidden_probabilities(rbm, v[None])[0]
        return np.outer(v, h), v, h

    states = np.array(list(itertools.product([0.0, 1.0], repeat=V.shape[1])))
    energies = free_energy(rbm, states)
    p = np.exp(energies.min() - energies)
    data, model = (zip(*map(statistics, rows), strict=True) for rows in (V, states))
    return [np.mean(d, 0) - np.average(m, 0, p) for d, m in zip(data, model, strict=True)]


@alternative("cd_gradient")
def with_sampled_hidden_units(rbm, V, k, rng):
    end = gibbs(rbm, V, k, rng)
    H, H_end = (rng.binomial(1, hidden_probabilities(rbm, rows)) for rows in (V, end))
    return (V.T @ H - end.T @ H_end) / len(V), (V - end).mean(axis=0), (H - H_end).mean(axis=0)


@alternative("train_rbm")
def in_place_on_a_copy(rbm, data, gradient, rate, steps, batch_size, rng):
    rbm = [part.copy() for part in rbm]
    for batch in rng.choice(data, (steps, batch_size)):
        for part, change in zip(rbm, gradient(tuple(rbm), batch), strict=True):
            part += rate * change
    return rbm
