"""Only the judge sees these. They carry the points."""

import numpy as np
import pytest

from grader.checks import assert_close, assert_gradient, assert_learns, check

from .public_checks import (
    assert_agrees,
    assert_batches,
    assert_cd_mean,
    assert_climbs,
    assert_draws_from_rng,
    assert_gibbs_chains,
    assert_recalls,
    assert_spin_chains,
    machine,
)

# Spins


def spins(seed, *shape):
    return np.random.default_rng(seed).choice([-1.0, 1.0], shape)


def spin_glass(seed, size):
    """Random couplings and a random field."""
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.normal(size=(size, size)), 1)
    return upper + upper.T, rng.normal(size=size)


SHAPES = [(7, 5), (1, 6), (4, 1), (3, 20)]


@check("energy", hint="Try a single row, and a field that is not zero.")
@pytest.mark.parametrize(("n", "size"), SHAPES)
def test_energy(student, reference, n, size):
    """Gives the energies of random spin systems."""
    assert_agrees(student, reference, "ising_energy", spins(10, n, size), *spin_glass(11, size))


@check("energy", hint="Compare each entry with the difference of two energies.")
@pytest.mark.parametrize(("n", "size"), SHAPES)
def test_flip_costs(student, reference, n, size):
    """Gives the change in energy for each flip."""
    assert_agrees(student, reference, "flip_costs", spins(12, n, size), *spin_glass(13, size))


@check("metropolis", weight=4, hint="Try one row, and temperatures far from 1.")
@pytest.mark.parametrize(
    ("n", "size", "temperature"), [(200, 6, 2.5), (90, 4, 0.6), (40, 7, 0.001), (1, 3, 50.0)]
)
def test_metropolis_step(student, reference, n, size, temperature):
    """Accepts and rejects the right flips."""
    rng = np.random.default_rng(14)
    draws = rng.integers(size, size=n), rng.random(n)
    arguments = spins(15, n, size), *spin_glass(16, size), temperature, *draws
    assert_agrees(student, reference, "metropolis_step", *arguments)


@check("metropolis", weight=5, hint="Take exactly `steps` steps, with new draws for every row.")
@pytest.mark.parametrize(("steps", "temperature"), [(1, 3.0), (2, 1.5), (15, 1.5), (0, 1.0)])
def test_spin_chains(student, reference, rng, steps, temperature):
    """Short and long chains reach each state as often as they should."""
    system, starts = (*spin_glass(17, 4), temperature), [[1, -1, 1, 1], [-1, -1, 1, -1]]
    assert_spin_chains(student, reference, starts, system, steps, 3000 if steps else 5, rng)


@check("metropolis")
def test_spin_generator(student):
    """Draws from `rng`, and leaves its arguments alone."""
    assert_draws_from_rng(student.sample_spins, spins(18, 40, 5), *spin_glass(19, 5), 4.0, 6)


# The Hopfield network


@check("hebbian", hint="Try one pattern, and more patterns than spins.")
@pytest.mark.parametrize(("count", "size"), [(4, 9), (1, 5), (8, 3)])
def test_hebbian(student, reference, count, size):
    """Stores random patterns."""
    assert_agrees(student, reference, "hebbian_weights", spins(20, count, size))


# Sizes are powers of two and other couplings are whole, so that a zero field is exactly zero.


@check("recall", weight=2, hint="Keep a separate copy of each state on the path.")
@pytest.mark.parametrize(
    ("count", "size", "flipped"), [(3, 64, 9), (2, 32, 27), (1, 16, 8), (12, 32, 10), (2, 16, 0)]
)
def test_memories(student, reference, count, size, flipped):
    """Goes downhill to a stable state from light, heavy and no damage."""
    patterns = spins(21, count, size)
    cue = patterns[0] * np.where(np.random.default_rng(22).permutation(size) < flipped, -1, 1)
    assert_recalls(student, reference.hebbian_weights(patterns), cue)


@check("recall", weight=2, hint="One flip can unsettle a spin that you have already visited.")
@pytest.mark.parametrize("size", [7, 25, 40])
def test_frustration(student, size):
    """Finds a stable state when the couplings conflict, or changes spread slowly."""
    assert_recalls(student, np.round(8 * spin_glass(23, size)[0]), spins(24, size))
    chain = np.diag(np.arange(1.0, size), 1)  # each spin follows the next, and the last leads
    assert_recalls(student, chain + chain.T, np.append(-np.ones(size - 1), 1))
    assert_recalls(student, (chain + chain.T)[::-1, ::-1], np.append(1, -np.ones(size - 1)))


@check("recall", hint="A local field of zero must leave a spin at -1 or +1, and recall must end.")
def test_ties(student):
    """Copes with local fields of zero."""
    ring = np.roll(np.eye(6), 1, axis=0) + np.roll(np.eye(6), -1, axis=0)
    assert_recalls(student, ring, [1, -1, 1, -1, 1, -1])
    assert_recalls(student, ring, [1, 1, 1, -1, -1, -1])
    assert_recalls(student, np.zeros((3, 3)), [-1, 1, -1])


# The restricted Boltzmann machine


def bits(seed, *shape):
    return (spins(seed, *shape) + 1) / 2


# Rows, visible units, hidden units.
SIZES = [(7, 5, 3), (1, 4, 6), (5, 6, 50), (3, 2, 1)]


@check("likelihood", weight=3, hint="Try a single row, and more hidden units than visible ones.")
@pytest.mark.parametrize(("n", "n_visible", "n_hidden"), SIZES)
def test_free_energy(student, reference, n, n_visible, n_hidden):
    """Gives the free energies of random machines."""
    rbm = machine(25, n_visible, n_hidden)
    assert_agrees(student, reference, "free_energy", rbm, bits(26, n, n_visible))


@check("likelihood", weight=4, hint="The probabilities of all visible states must add up to 1.")
@pytest.mark.parametrize(("n", "n_visible", "n_hidden"), SIZES)
def test_likelihood(student, reference, n, n_visible, n_hidden):
    """Gives log Z and the mean log-likelihood."""
    rbm = machine(27, n_visible, n_hidden)
    assert_agrees(student, reference, "log_partition", rbm)
    assert_agrees(student, reference, "log_likelihood", rbm, bits(28, n, n_visible))


@check("likelihood", weight=3, hint="`np.exp(1000)` is infinite. Stay with logarithms throughout.")
def test_large_likelihood(student, reference):
    """Stays finite when the weights are huge."""
    rbm, V = machine(29, 5, 3, 600.0), bits(30, 12, 5)
    assert_agrees(student, reference, "free_energy", rbm, V)
    assert_agrees(student, reference, "log_partition", rbm)
    assert_agrees(student, reference, "log_likelihood", rbm, V)


@check("sampling", weight=4, hint="Try a single row, and inputs to the logistic function of ±1000.")
@pytest.mark.parametrize(
    ("n", "n_visible", "n_hidden", "scale"), [(7, 5, 3, 1.0), (1, 4, 6, 2.0), (12, 5, 3, 600.0)]
)
def test_conditionals(student, reference, n, n_visible, n_hidden, scale):
    """Gives the probabilities of each layer, given the other."""
    rbm = machine(29, n_visible, n_hidden, scale)
    assert_agrees(student, reference, "hidden_probabilities", rbm, bits(30, n, n_visible))
    assert_agrees(student, reference, "visible_probabilities", rbm, bits(31, n, n_hidden))


CD_STARTS = [[1, 1, 0, 0], [1, 0, 0, 1]]


@check("sampling", weight=5, hint="Draw zeros and ones in both layers, exactly `steps` times.")
@pytest.mark.parametrize("steps", [1, 2, 10, 0])
def test_gibbs_chains(student, reference, rng, steps):
    """Short and long chains reach each visible state as often as they should."""
    rbm = machine(62, 4, 3, 4.0)
    assert_gibbs_chains(student, reference, rbm, CD_STARTS, steps, 3000 if steps else 5, rng)


@check("sampling")
def test_gibbs_generator(student):
    """Draws from `rng`, and leaves its arguments alone."""
    assert_draws_from_rng(student.gibbs, machine(32, 5, 3), bits(33, 40, 5), 3)


@check("gradient", weight=3, hint="Try a single row, and more hidden units than visible ones.")
@pytest.mark.parametrize(("n", "n_visible", "n_hidden"), SIZES)
def test_gradient(student, reference, n, n_visible, n_hidden):
    """Gives the exact gradient for random machines."""
    rbm = machine(34, n_visible, n_hidden)
    assert_agrees(student, reference, "likelihood_gradient", rbm, bits(35, n, n_visible))


@check("gradient")
def test_finite_differences(student, reference):
    """Agrees with finite differences of the log-likelihood."""
    V = bits(36, 6, 4)

    def backward(upstream, *rbm):
        return [upstream * part for part in student.likelihood_gradient(rbm, V)]

    assert_gradient(lambda *rbm: reference.log_likelihood(rbm, V), backward, *machine(37, 4, 2))


@check("gradient", hint="Subtract log Z before you exponentiate, not after.")
def test_large_gradient(student, reference):
    """Stays finite when the weights are huge."""
    rbm, V = machine(29, 5, 3, 600.0), bits(38, 7, 5)
    assert_agrees(student, reference, "likelihood_gradient", rbm, V)


@check("contrastive_divergence", weight=4, hint="The chain holds zeros and ones, in both layers.")
@pytest.mark.parametrize("seed", [62, 124])
def test_cd_1(student, reference, rng, seed):
    """On many rows, CD-1 comes close to its exact average."""
    assert_cd_mean(student, reference, machine(seed, 4, 3, 4.0), CD_STARTS, 1, 20_000, rng)


@check("contrastive_divergence", weight=4, hint="Take exactly k steps, each from the one before.")
def test_cd_3(student, reference, rng):
    """On many rows, CD-3 comes close to its exact average."""
    assert_cd_mean(student, reference, machine(0, 4, 2, 4.0), [[0, 1, 0, 1]], 3, 20_000, rng)


@check("contrastive_divergence", hint="Both phases are means over the rows, however few.")
@pytest.mark.parametrize("n", [1, 6])
def test_cd_without_chance(student, reference, rng, n):
    """Is exact when huge weights leave nothing to chance."""
    rbm, V = machine(41, 5, 3, 600.0), bits(40, n, 5)
    means = reference.expected_cd_gradient(rbm, V, 2)
    expected = [np.where(abs(mean) > 1e-6, mean, 0) for mean in means]  # a draw gives exactly 0
    assert_close(student.cd_gradient(rbm, V, 2, rng), expected, atol=1e-6, name="the estimate")


@check("contrastive_divergence")
def test_cd_generator(student):
    """Draws from `rng`, and leaves its arguments alone."""
    assert_draws_from_rng(student.cd_gradient, machine(42, 5, 3), bits(43, 40, 5), 1)


@check("training", weight=2, hint="Update all three parameters, and keep the caller's unchanged.")
def test_climbs(student):
    """Takes the right steps up a known gradient."""
    for rate, steps in [(0.3, 7), (0.05, 1), (0.2, 0)]:
        assert_climbs(student, machine(44, 4, 3), bits(45, 6, 4), rate, steps)


@check("training", hint="Draw new row numbers, with replacement, at every step.")
@pytest.mark.parametrize(("count", "steps", "batch_size"), [(7, 100, 3), (3, 15, 40)])
def test_batches(student, rng, count, steps, batch_size):
    """Gives each step a new random batch of the right size."""
    assert_batches(student, count, steps, batch_size, rng)


@check("training")
def test_learns(student, reference, rng):
    """Learns bars and stripes in 400 steps of CD-1."""
    # With the pixels shuffled and some inverted, only training can find the patterns.
    images = np.abs(reference.bars_and_stripes(3)[:, rng.permutation(9)] - rng.integers(2, size=9))
    start, budget = (rng.normal(0, 0.1, (9, 16)), np.zeros(9), np.zeros(16)), iter(range(400))

    def gradient(rbm, batch):
        assert next(budget, None) is not None, "Training took more than 400 steps."
        return reference.cd_gradient(rbm, batch, 1, np.random.default_rng(rng.integers(2**32)))

    def log_likelihood(predictions, labels):
        return float(predictions)

    assert_learns(
        student.train_rbm,
        *(start, images, gradient, 1.0, 400, 64, np.random.default_rng(rng.integers(2**32))),
        held_out=(images, images),
        predict=lambda rbm, V: reference.log_likelihood(rbm, V),
        metric=log_likelihood,
        at_least=-4.3,
    )
