"""The references of 19-hopfield-rbm, against enumeration of every state and scikit-learn."""

import functools
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.special import logsumexp, softmax
from scipy.stats import chisquare
from sklearn.neural_network import BernoulliRBM

from benchmarks.published import a19_hopfield_rbm as published
from solutions import hopfield, rbm


def enumerate_states(n, values=(0.0, 1.0)):
    return np.array(list(itertools.product(values, repeat=n)))


SPINS, VISIBLE, HIDDEN = enumerate_states(4, (-1.0, 1.0)), enumerate_states(4), enumerate_states(3)
UPPER = np.triu(np.random.default_rng(0).normal(size=(4, 4)), 1)
J, FIELD = UPPER + UPPER.T, np.array([0.3, -0.8, 0.1, 0.5])
MACHINE = tuple(np.random.default_rng(1).normal(size=shape) for shape in [(4, 3), 4, 3])
ROWS = [3, 3, 9, 14, 6]


def compute_energy(s):
    return -sum(J[i, j] * s[i] * s[j] for i, j in itertools.combinations(range(4), 2)) - FIELD @ s


def compute_log_weights(W, a, b):
    return np.array([[v @ W @ h + a @ v + b @ h for h in HIDDEN] for v in VISIBLE])


JOINT = softmax(compute_log_weights(*MACHINE))
UP, DOWN = JOINT / JOINT.sum(axis=1, keepdims=True), (JOINT / JOINT.sum(axis=0)).T


def assert_frequencies(samples, probabilities):
    counts = np.bincount((samples > 0) @ [8, 4, 2, 1], minlength=16)
    assert chisquare(counts, probabilities * len(samples)).pvalue > 1e-3


def test_states_lattice_and_images():
    assert_allclose(hopfield.all_states(4), VISIBLE)
    assert np.flatnonzero(hopfield.lattice(4)[0]).tolist() == [1, 3, 4, 12]
    assert [len(rbm.bars_and_stripes(side)) for side in (3, 4)] == [14, 30]
    assert all(
        (x == x[0]).all() or (x.T[0] == x.T).all()
        for x in rbm.bars_and_stripes(3).reshape(-1, 3, 3)
    )


def test_energies_and_flip_costs():
    assert_allclose(hopfield.ising_energy(SPINS, J, FIELD), [compute_energy(s) for s in SPINS])
    costs = [
        [compute_energy(s * flip) - compute_energy(s) for flip in 1 - 2 * np.eye(4)] for s in SPINS
    ]
    assert_allclose(hopfield.flip_costs(SPINS, J, FIELD), costs)


@pytest.mark.parametrize("steps", [4, 80])
def test_metropolis_follows_a_kernel_that_balances_the_boltzmann_distribution(steps):
    boltzmann = softmax([-compute_energy(s) / 1.7 for s in SPINS])
    kernel = hopfield.metropolis_kernel(J, FIELD, 1.7)
    for (i, s), (j, t) in itertools.permutations(enumerate(SPINS), 2):
        assert kernel[i, j] == pytest.approx(
            ((s != t).sum() == 1) * min(1, boltzmann[j] / boltzmann[i]) / 4
        )
    assert_allclose(boltzmann @ kernel, boltzmann)
    samples = hopfield.sample_spins(
        SPINS[[5] * 8000], J, FIELD, 1.7, steps, np.random.default_rng(0)
    )
    assert_frequencies(samples, np.linalg.matrix_power(kernel, steps)[5])


def test_hebbian_weights():
    patterns = SPINS[[1, 6, 11]]
    expected = [
        [(i != j) * sum(p[i] * p[j] for p in patterns) / 4 for j in range(4)] for i in range(4)
    ]
    assert_allclose(hopfield.hebbian_weights(patterns), expected)


def test_recall_descends_to_a_local_minimum_from_every_cue():
    for cue in SPINS:
        path = hopfield.recall(J, cue)
        energies = [-s @ J @ s for s in path]
        assert (path[0] == cue).all() and (np.diff(energies) < 0).all()
        assert ((path[1:] != path[:-1]).sum(axis=1) == 1).all()
        assert all(-s @ J @ s >= energies[-1] for s in path[-1] * (1 - 2 * np.eye(4)))


def test_free_energy_and_likelihood():
    table = compute_log_weights(*MACHINE)
    assert_allclose(rbm.free_energy(MACHINE, VISIBLE), -logsumexp(table, axis=1))
    assert_allclose(rbm.log_partition(MACHINE), logsumexp(table))
    assert_allclose(
        rbm.log_likelihood(MACHINE, VISIBLE[ROWS]), np.log(JOINT.sum(axis=1))[ROWS].mean()
    )


def test_conditionals():
    oracle = BernoulliRBM(3)
    oracle.components_, oracle.intercept_hidden_ = MACHINE[0].T, MACHINE[2]
    assert_allclose(rbm.hidden_probabilities(MACHINE, VISIBLE), oracle.transform(VISIBLE))
    assert_allclose(rbm.visible_probabilities(MACHINE, HIDDEN), DOWN @ VISIBLE)


@pytest.mark.parametrize("k", [1, 3])
def test_gibbs_and_cd_follow_powers_of_the_exact_kernel(k):
    rng, power = np.random.default_rng(0), np.linalg.matrix_power(UP @ DOWN, k)
    assert_allclose(rbm.gibbs_kernel(MACHINE), UP @ DOWN)
    assert_frequencies(rbm.gibbs(MACHINE, VISIBLE[[9] * 20_000], k, rng), power[9])
    change = (np.eye(16) - power)[ROWS].mean(axis=0)[:, None] * UP
    expected = (
        VISIBLE.T @ change @ HIDDEN,
        change.sum(axis=1) @ VISIBLE,
        change.sum(axis=0) @ HIDDEN,
    )
    flat = functools.partial(np.concatenate, axis=None)
    assert_allclose(flat(rbm.expected_cd_gradient(MACHINE, VISIBLE[ROWS], k)), flat(expected))
    assert_allclose(
        flat(rbm.cd_gradient(MACHINE, VISIBLE[ROWS * 8000], k, rng)), flat(expected), atol=0.01
    )


def test_likelihood_gradient():
    def compute_likelihood(x):
        joint = softmax(compute_log_weights(x[:12].reshape(4, 3), x[12:16], x[16:]))
        return np.log(joint.sum(axis=1))[ROWS].mean()

    actual = np.concatenate(rbm.likelihood_gradient(MACHINE, VISIBLE[ROWS]), axis=None)
    assert_allclose(
        actual, approx_fprime(np.concatenate(MACHINE, axis=None), compute_likelihood), atol=1e-6
    )


def test_published_cd_bias_decreases_with_k():
    assert published.cd_bias(1) == pytest.approx((0.986, 0.328), abs=0.003)
    assert published.cd_bias(100) == pytest.approx((1, 0), abs=1e-6)


def test_cd_1_learns_bars_and_stripes_as_published():
    assert published.bars_likelihood(exact=False, seed=0) == pytest.approx(-4.39, abs=0.2)


def test_recall_corrects_only_small_corruption():
    assert published.recall_rate(13, 40) > 0.9 > 0.5 > published.recall_rate(51, 40)
