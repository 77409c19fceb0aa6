"""These travel in the handout, so students can read them."""

import itertools
import math

import numpy as np
import pytest

from grader.checks import (
    assert_close,
    assert_distribution,
    assert_unchanged,
    check,
    run_inside,
)


def assert_agrees(student, reference, name, *arguments):
    got = assert_unchanged(getattr(student, name), *arguments)
    assert_close(got, getattr(reference, name)(*arguments), name=f"the result of `{name}`")


def as_states(result, values, shape):
    """`result`, once it is known to be an array of this shape that holds only these `values`."""
    assert isinstance(result, np.ndarray), "The states should be a numpy array."
    assert result.shape == shape, f"The states should have shape {shape}, not {result.shape}."
    assert np.isin(result, values).all(), f"Every entry should be {values[0]} or {values[1]}."
    return result


def assert_chains(run, starts, values, kernel, steps, copies, rng):
    """Chains from `starts` end where `steps` moves of the exact `kernel` would take them."""
    starts = np.array(starts, dtype=float)
    places = 2 ** np.arange(starts.shape[1])[::-1]
    names = [str(state) for state in itertools.product(values, repeat=len(places))]
    rows = np.tile(starts, (copies, 1))
    ends = (as_states(run(rows, rng), values, rows.shape) > 0) @ places
    for at, chances in enumerate(np.linalg.matrix_power(kernel, steps)[(starts > 0) @ places]):
        assert_distribution(
            np.array(names)[ends[at :: len(starts)]],
            size=copies,
            probabilities=dict(zip(names, chances, strict=True)),
        )


def assert_draws_from_rng(function, *arguments):
    first, again, other = (
        np.concatenate(assert_unchanged(function, *arguments, np.random.default_rng(seed)), None)
        for seed in (1, 1, 2)
    )
    assert np.allclose(first, again), "Equal generators gave different results. Use only `rng`."
    assert not np.allclose(first, other), "Different generators gave the same result."


# Spins

COUPLINGS = np.array([[0.0, 1.0, -0.5], [1.0, 0.0, 2.0], [-0.5, 2.0, 0.0]])
FIELD = np.array([0.5, 0.0, -1.0])
SPINS = np.array([[1.0, 1.0, 1.0], [1.0, -1.0, 1.0], [-1.0, -1.0, 1.0], [-1.0, 1.0, 1.0]])


@check("energy")
def test_energy(student, reference):
    """Gives the energies of four states of three spins."""
    assert_agrees(student, reference, "ising_energy", SPINS, COUPLINGS, FIELD)


@check("energy")
def test_flip_costs(student, reference):
    """Gives the change in energy for each flip."""
    assert_agrees(student, reference, "flip_costs", SPINS, COUPLINGS, FIELD)


@check("metropolis")
@pytest.mark.parametrize("temperature", [2.0, 0.001])
def test_metropolis_step(student, reference, temperature):
    """Accepts and rejects the right flips."""
    draws = np.array([0, 1, 0, 2]), np.array([0.2, 0.9, 0.8, 0.1])
    arguments = SPINS, COUPLINGS, FIELD, temperature, *draws
    assert_agrees(student, reference, "metropolis_step", *arguments)


def assert_spin_chains(student, reference, starts, system, steps, copies, rng):
    def run(S, rng):
        return student.sample_spins(S, *system, steps, rng)

    assert_chains(run, starts, (-1, 1), reference.metropolis_kernel(*system), steps, copies, rng)


@check("metropolis", hint="At every step, each row needs a site and a uniform number of its own.")
@pytest.mark.parametrize("steps", [1, 3])
def test_spin_chains(student, reference, rng, steps):
    """After a few steps, each state is as common as it should be."""
    assert_spin_chains(student, reference, SPINS[1:2], (COUPLINGS, FIELD, 2.0), steps, 4000, rng)


@check("metropolis")
def test_spin_generator(student):
    """Draws from `rng`, and leaves its arguments alone."""
    assert_draws_from_rng(student.sample_spins, np.ones((50, 3)), COUPLINGS, FIELD, 5.0, 3)


# The Hopfield network


@check("hebbian")
def test_hebbian(student, reference):
    """Stores three patterns of four spins."""
    patterns = np.array([[1.0, 1.0, -1.0, -1.0], [1.0, -1.0, 1.0, -1.0], [1.0, 1.0, 1.0, -1.0]])
    assert_agrees(student, reference, "hebbian_weights", patterns)


def assert_recalls(student, J, cue):
    """The path obeys the handout's four rules."""
    J, cue = np.array(J, dtype=float), np.array(cue, dtype=float)
    path = assert_unchanged(student.recall, J, cue)
    is_path = isinstance(path, np.ndarray) and path.ndim == 2 and len(path) > 0
    assert is_path, "Return the whole path, as an array with one state in each row."
    as_states(path, (-1, 1), (len(path), len(cue)))
    assert (path[0] == cue).all(), "The first row of the path should be the cue."
    changed, local_fields = path[1:] != path[:-1], path @ J
    flips = changed.sum(axis=1).max(initial=0)
    assert flips <= 1, f"One update flips {flips} spins. Change at most one spin at a time."
    opposed = path * local_fields < 0
    assert not opposed[1:][changed].any(), "An update raises the energy."
    assert not opposed[-1].any(), (
        f"The last row is not stable: flipping spin {opposed[-1].argmax()} would lower its energy."
    )


@check("recall")
def test_two_spins(student):
    """Settles two spins that want to agree, and do not."""
    assert_recalls(student, [[0, 1], [1, 0]], [1, -1])


@check("recall", hint="One flip can unsettle a spin that you have already visited.")
def test_chain_reaction(student):
    """Goes on until no spin wants to flip."""
    J = [[0, 1, 0, 0], [1, 0, 2, 0], [0, 2, 0, 4], [0, 0, 4, 0]]
    assert_recalls(student, J, [-1, -1, -1, 1])


@check("recall", hint="Stop when no flip would lower the energy, even if some would cost nothing.")
def test_zero_field(student):
    """Copes with a local field of zero."""
    assert_recalls(student, [[0, 0, 0], [0, 0, -1], [0, -1, 0]], [-1, 1, 1])


@check("recall")
def test_stable_cue(student):
    """Returns a path even when the cue is already stable."""
    assert_recalls(student, COUPLINGS, [1, 1, 1])


# The restricted Boltzmann machine


def machine(seed, n_visible, n_hidden, scale=1.0):
    """Short numbers, with biases that keep each unit's two values in play."""
    rng = np.random.default_rng(seed)
    W = np.round(rng.normal(0, scale, (n_visible, n_hidden)), 1)
    a = np.round(rng.normal(0, 1, n_visible) - W.sum(axis=1) / 2, 1)
    return W, a, np.round(rng.normal(0, 1, n_hidden) - W.sum(axis=0) / 2, 1)


ROWS = np.array([[1.0, 0.0, 1.0], [0.0, 0.0, 0.0], [1.0, 1.0, 0.0], [1.0, 0.0, 1.0]])


@check("likelihood")
@pytest.mark.parametrize("name", ["free_energy", "log_partition", "log_likelihood"])
def test_likelihood(student, reference, name):
    """Gives the free energies, log Z and the log-likelihood of a small machine."""
    data = [] if name == "log_partition" else [ROWS]
    assert_agrees(student, reference, name, machine(1, 3, 2), *data)


@check("likelihood", hint="`np.exp(1000)` is infinite. Stay with logarithms throughout.")
def test_large_likelihood(student, reference):
    """Stays finite when the weights are huge."""
    huge = machine(2, 3, 2, 700.0)
    assert_agrees(student, reference, "free_energy", huge, ROWS)
    assert_agrees(student, reference, "log_partition", huge)
    assert_agrees(student, reference, "log_likelihood", huge, ROWS)


@check("sampling")
@pytest.mark.parametrize("scale", [1.0, 700.0])
def test_conditionals(student, reference, scale):
    """Gives the probabilities of each layer, given the other."""
    rbm = machine(2, 3, 2, scale)
    assert_agrees(student, reference, "hidden_probabilities", rbm, ROWS)
    assert_agrees(student, reference, "visible_probabilities", rbm, ROWS[:, :2])


def assert_gibbs_chains(student, reference, rbm, starts, steps, copies, rng):
    def run(V, rng):
        return student.gibbs(rbm, V, steps, rng)

    assert_chains(run, starts, (0, 1), reference.gibbs_kernel(rbm), steps, copies, rng)


@check("sampling", hint="Draw zeros and ones in both layers, with a new number for every unit.")
@pytest.mark.parametrize("steps", [1, 2])
def test_gibbs_chains(student, reference, rng, steps):
    """After a few steps, each visible state is as common as it should be."""
    assert_gibbs_chains(student, reference, machine(22, 3, 2, 4.0), [[0, 1, 1]], steps, 4000, rng)


@check("sampling")
def test_gibbs_generator(student):
    """Draws from `rng`, and leaves its arguments alone."""
    assert_draws_from_rng(student.gibbs, machine(1, 3, 2), np.ones((50, 3)), 2)


@check("gradient")
@pytest.mark.parametrize("scale", [1.0, 700.0])
def test_gradient(student, reference, scale):
    """Gives the exact gradient for a small machine."""
    assert_agrees(student, reference, "likelihood_gradient", machine(2, 3, 2, scale), ROWS)


def assert_cd_mean(student, reference, rbm, rows, k, size, rng):
    """One estimate from `size` rows is as near to the exact average of CD-k as chance allows."""
    rows = np.array(rows, dtype=float)
    expected = reference.expected_cd_gradient(rbm, rows, k)
    # Hoeffding's bound for means of terms in [-1, 1]: a right answer fails once in a million runs.
    noise = math.sqrt(2 * math.log(2e6 * sum(part.size for part in rbm)) / size)
    got = student.cd_gradient(rbm, np.tile(rows, (size // len(rows), 1)), k, rng)
    assert_close(got, expected, atol=noise, name="the estimate")


@check("contrastive_divergence", hint="Start at the data, and take k steps of zeros and ones.")
@pytest.mark.parametrize(("seed", "row", "k"), [(21, [1, 0, 0], 1), (11, [0, 1, 1], 2)])
def test_cd_mean(student, reference, rng, seed, row, k):
    """On many rows, comes close to the exact average of CD-k."""
    assert_cd_mean(student, reference, machine(seed, 3, 2, 4.0), [row], k, 10_000, rng)


@check("contrastive_divergence")
def test_cd_generator(student):
    """Draws from `rng`, and leaves its arguments alone."""
    assert_draws_from_rng(student.cd_gradient, machine(1, 3, 2), np.ones((50, 3)), 2)


def assert_climbs(student, rbm, data, rate, steps):
    """With a gradient that ignores the batch, the final parameters are known."""

    def towards_one(rbm, batch):
        return tuple(1 - part for part in rbm)

    arguments = rbm, data, towards_one, rate, steps, 5, np.random.default_rng(0)
    expected = tuple(1 + (part - 1) * (1 - rate) ** steps for part in rbm)
    assert_close(assert_unchanged(student.train_rbm, *arguments), expected, name="the machine")


def batches_of(train_rbm, rbm, data, steps, batch_size, rng):
    batches = []

    def note(rbm, batch):
        batches.append(np.array(batch))
        return tuple(0 * part for part in rbm)

    train_rbm(rbm, data, note, 0.1, steps, batch_size, rng)
    return batches


def assert_batches(student, count, steps, batch_size, rng):
    data = np.eye(count, count + 1)  # row r has its 1 in column r
    arguments = machine(3, count + 1, 2), data, steps, batch_size, rng
    batches = run_inside(batches_of, student.train_rbm, *arguments)
    assert len(batches) == steps, f"Call `gradient` {steps} times, not {len(batches)}."
    for batch in batches:
        as_states(batch, (0, 1), (batch_size, count + 1))
    drawn = np.array(batches).argmax(axis=2)
    assert (np.array(batches) == np.eye(count + 1)[drawn]).all(), "A batch is made of whole rows."
    assert len(np.unique(drawn, axis=0)) > 1, "Every step has the same batch. Draw a new one."
    chances = dict.fromkeys(range(count), 1 / count)
    assert_distribution(drawn, size=steps * batch_size, probabilities=chances)


@check("training")
def test_climbs(student):
    """Takes three steps up a known gradient."""
    assert_climbs(student, machine(1, 3, 2), ROWS, 0.5, 3)


@check("training", hint="Draw new row numbers, with replacement, at every step.")
def test_batches(student, rng):
    """Gives each step a new random batch of the right size."""
    assert_batches(student, 4, 20, 30, rng)


def train_by_cd(train_rbm, cd_gradient, rbm, data, rng):
    def estimate(rbm, batch):
        return cd_gradient(rbm, batch, 1, rng)

    return train_rbm(rbm, data, estimate, 1.0, 400, 64, rng)


@check("training", hint="This check relies on your `cd_gradient` and `log_likelihood`.")
def test_learns(student, reference, rng):
    """Learns bars and stripes with your own CD-1."""
    images = reference.bars_and_stripes(3)
    start = machine(4, 9, 16, 0.1)[0], np.zeros(9), np.zeros(16)
    trained = run_inside(train_by_cd, student.train_rbm, student.cd_gradient, start, images, rng)
    score = student.log_likelihood(trained, images)
    assert score >= -4.3, f"The log-likelihood is {score:.2f}; it should be at least -4.3."
