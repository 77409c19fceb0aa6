"""These travel in the handout, so students can read them. Worked examples come first."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.checks import (
    assert_close,
    assert_distribution,
    assert_gradient,
    assert_unchanged,
    check,
    run_inside,
)

HOST_HINT = "The host knows where the prize is, and never opens its door or the player's."
FAIR_HINT = (
    "The prize and the first choice are uniform and independent, and a host with two doors to "
    "choose from picks one at random, afresh in each game."
)
RNG_HINT = "Draw from the `rng` that you are given, not from `np.random` or a new generator."
ACCEPT_HINT = (
    "Each chain gets one proposal and its own random decision at each step. A rejection counts as "
    "a step and repeats the state: do not drop it or try again."
)
TARGET_HINT = (
    "Compare each proposal with the chain's current state, by subtracting their log densities, "
    "and repeat the state after a rejection."
)

generators = st.integers(0, 2**32).map(np.random.default_rng)


@st.composite
def measurements(draw):
    rng = draw(generators)
    return rng.normal(rng.uniform(-5, 5), 2, draw(st.integers(3, 12))).round(2)


@st.composite
def gaussian_cases(draw):
    rng, n = draw(generators), draw(st.integers(3, 7))
    return *rng.normal(0, 2, (2, n)).round(2), round(rng.uniform(0.2, 4), 2)


@st.composite
def bernoulli_cases(draw):
    rng, n = draw(generators), draw(st.integers(3, 7))
    return rng.permutation(np.arange(n) % 2.0), rng.uniform(0.05, 0.95, n).round(2)


@st.composite
def categorical_cases(draw):
    rng, (n, k) = draw(generators), draw(st.sampled_from([(3, 4), (5, 2), (4, 3), (2, 5)]))
    return rng.integers(k, size=n), (1 + rng.multinomial(20 - k, np.full(k, 1 / k), n)) / 20


@st.composite
def poisson_cases(draw):
    rng, n = draw(generators), draw(st.integers(3, 7))
    return 1.0 * rng.poisson(3, n), rng.uniform(0.3, 8, n).round(2)


def assert_refuses(update, prior, likelihood):
    try:
        update(np.array(prior), np.array(likelihood))
    except ValueError:
        return
    raise AssertionError("This observation is impossible, so the call should raise a ValueError.")


def play(student, games, switch, rng):
    """The four arrays of doors, once their form is confirmed."""
    doors = student.monty_hall(games, switch, rng)
    assert len(doors) == 4, "Return four arrays: (prize, first, opened, final)."
    for name, door in zip(("prize", "first", "opened", "final"), doors, strict=True):
        assert np.shape(door) == (games,), f"`{name}` should have shape ({games},)."
        assert np.asarray(door).dtype.kind in "iu", f"`{name}` should hold integers."
        assert np.isin(door, [0, 1, 2]).all(), f"`{name}` should hold only 0, 1 and 2."
    return np.array(doors, dtype=int)


def assert_rules(doors, switch):
    prize, first, opened, final = doors
    assert (opened != prize).all(), "In some games the host opens the prize's door."
    assert (opened != first).all(), "In some games the host opens the player's door."
    if switch:
        moved = (final != first) & (final != opened)
        assert moved.all(), "A player who switches must end at the other closed door."
    else:
        assert (final == first).all(), "A player who stays must end at the first choice."


def assert_fair(doors):
    """Each of the twelve possible games is as common as it should be."""
    name = "prize {}, first {}, opened {}".format
    chances = {
        name(prize, first, opened): 1 / 18 if prize == first else 1 / 9
        for prize, first, opened in np.ndindex(3, 3, 3)
        if opened not in (prize, first)
    }
    games = [name(*game) for game in doors[:3].T.tolist()]
    assert_distribution(games, size=len(games), probabilities=chances)


def assert_uses_rng(simulate, rng):
    """Equal generators give equal results, and different ones do not."""
    one, other = rng.integers(2**62, size=2)
    first, again, different = (simulate(np.random.default_rng(s)) for s in (one, one, other))
    assert np.array_equal(first, again), "Two generators with the same seed gave different results."
    assert not np.array_equal(first, different), "Different seeds gave the same results."


def assert_loss(result, expected):
    """The first of a function's results is the loss."""
    form = f"Return a tuple of {len(expected)} results, with the loss first."
    assert isinstance(result, (tuple, list)) and len(result) == len(expected), form
    assert_close(result[0], expected[0], name="the loss")


def assert_loss_gradient(nll, forward, y, *predictions):
    """The gradients from `nll` agree with finite differences of the loss from `forward`."""

    def backward(upstream, *at):
        gradients = [upstream * np.asarray(part) for part in nll(y, *at)[1:]]
        return gradients if len(at) > 1 else gradients[0]

    assert_gradient(lambda *at: forward(y, *at)[0], backward, *predictions)


def chains_on(metropolis, target, constant, start, step_size, steps, rng):
    """Run a sampler on a named target, whose log density is shifted by `constant`."""
    shapes = {
        "flat": lambda x: np.zeros(np.shape(x)),
        "spike": lambda x: np.where(x == 0, 0, np.log(0.3)),
        "dip": lambda x: np.where(x == 0, 0, 0.1),
        "logistic": lambda x: -2 * np.logaddexp(x / 2, -x / 2),
        "exponential": lambda x: np.where(x > 0, -x, -np.inf),
        "two peaks": lambda x: np.logaddexp(
            -np.abs(x + 2) * 2 + np.log(0.25), -np.abs(x - 1) * 2 + np.log(0.75)
        ),
    }
    given_start = start.copy()
    states = metropolis(lambda x: shapes[target](x) + constant, start, step_size, steps, rng)
    return states, np.array_equal(start, given_start)


def sample(student, target, start, step_size, steps, rng, constant=0.0):
    """The states of the student's chains, once their form is confirmed."""
    states, unchanged = run_inside(
        chains_on, student.metropolis, target, constant, start, step_size, steps, rng
    )
    shape = (steps + 1, start.size)
    assert isinstance(states, np.ndarray), "Return the states as a numpy array."
    assert states.shape == shape, f"The states should have shape {shape}, not {states.shape}."
    assert unchanged, "The call changed `start`, which belongs to the caller. Work on a copy."
    assert_close(states[0], start, name="row 0")
    return states


def assert_moves(moved, chance):
    outcomes = np.where(moved, "moved", "stayed")
    chances = {"moved": chance, "stayed": 1 - chance}
    assert_distribution(outcomes, size=outcomes.size, probabilities=chances)


def assert_proposals(states, step_size):
    """On a flat target every proposal is accepted, so the moves are the proposals."""
    moves = np.diff(states, axis=0).ravel()
    assert moves.all(), "On a flat target, every proposal should be accepted."
    sides = np.where(moves > 0, "right", "left")
    assert_distribution(sides, size=sides.size, probabilities={"left": 0.5, "right": 0.5})
    spread = moves.std()
    assert 0.45 * step_size < spread < 2.2 * step_size, (
        f"With a step size of {step_size}, your proposals have standard deviation {spread:.3g}."
    )
    assert abs(moves.mean()) < 7 * spread / np.sqrt(moves.size), "The proposals drift one way."


def exponential_cdf(x):
    return -np.expm1(-np.maximum(x, 0))


@check("bayes_update")
def test_bayes_example(student):
    """A prior of [0.8, 0.2] and likelihoods of [0.1, 0.6] give [0.4, 0.6]."""
    found = assert_unchanged(student.bayes_update, np.array([0.8, 0.2]), np.array([0.1, 0.6]))
    assert_close(found, np.array([0.4, 0.6]))


@check("bayes_update", hint="Tiny is not zero. Neither round the denominator nor add to it.")
def test_bayes_tiny(student):
    """Handles zeros and tiny likelihoods."""
    found = student.bayes_update(np.array([0.25, 0.25, 0.5]), np.array([3e-50, 1e-50, 0]))
    assert_close(found, np.array([0.75, 0.25, 0]))


@check("bayes_update")
def test_bayes_impossible(student):
    """Raises a ValueError for an impossible observation."""
    assert_refuses(student.bayes_update, [1.0, 0.0], [0.0, 0.7])


@check("monty_hall", hint=HOST_HINT)
def test_host(student, rng):
    """The host opens neither the prize's door nor the player's, and a player can stay."""
    assert_rules(play(student, 100, False, rng), False)


@check("monty_hall")
def test_switch(student, rng):
    """A player who switches ends at the other closed door."""
    assert_rules(play(student, 100, True, rng), True)


@check("monty_hall", hint=FAIR_HINT)
def test_fair_games(student, rng):
    """Each possible game is as common as the rules imply."""
    assert_fair(play(student, 1500, True, rng))


@check("monty_hall", hint=RNG_HINT)
def test_games_use_rng(student, rng):
    """Gets all its randomness from `rng`."""
    assert_uses_rng(lambda source: play(student, 80, True, source), rng)


@check("bernoulli_mle")
def test_bernoulli_mle_example(student):
    """Three ones in five flips give 0.6."""
    assert_close(assert_unchanged(student.bernoulli_mle, np.array([1.0, 0, 1, 1, 0])), 0.6)


@check("gaussian_mle")
def test_gaussian_mle_example(student):
    """The measurements 1, 3, 4 and 8 give a mean of 4 and a variance of 6.5."""
    assert_close(assert_unchanged(student.gaussian_mle, np.array([1.0, 3, 4, 8])), (4.0, 6.5))


@check("gaussian_mle", hint="Subtract the mean before you square.")
def test_gaussian_mle_far(student):
    """Keeps its accuracy far from zero."""
    assert_close(student.gaussian_mle(1e9 + np.array([1.0, 3, 4, 8])), (1e9 + 4, 6.5))


@check("beta_map")
def test_beta_example(student):
    """Three ones and a zero, under a Beta(2, 6) prior, give 0.4."""
    assert_close(assert_unchanged(student.beta_map, np.array([1.0, 1, 0, 1]), 2.0, 6.0), 0.4)


@check("beta_map")
def test_beta_no_data(student):
    """With no flips, gives the peak of the prior."""
    assert_close(student.beta_map(np.array([]), 4.0, 2.0), 0.75)


@check("gaussian_map")
def test_gaussian_map_example(student):
    """Measurements 4 and 8 of variance 4, under a prior of mean 1 and variance 3, give 4."""
    assert_close(assert_unchanged(student.gaussian_map, np.array([4.0, 8]), 4.0, 1.0, 3.0), 4.0)


@check("gaussian_map", hint="An empty array has no mean, but its sum is 0.")
def test_gaussian_map_no_data(student):
    """With no measurements, gives the peak of the prior."""
    assert_close(student.gaussian_map(np.array([]), 2.0, -1.5, 5.0), -1.5)


@check("gaussian_nll")
def test_gaussian_nll_example(student):
    """Gives the loss and both gradients for two cases, and leaves its arguments unchanged."""
    found = assert_unchanged(student.gaussian_nll, np.array([1.0, 5]), np.array([3.0, 1]), 4.0)
    assert_close(found, (2.5 + np.log(8 * np.pi), np.array([0.5, -1]), -0.375))


@check("gaussian_nll")
@settings(max_examples=2)
@given(gaussian_cases())
def test_gaussian_nll_differences(student, reference, case):
    """The gradients agree with finite differences of your loss."""
    assert_loss(student.gaussian_nll(*case), reference.gaussian_nll(*case))
    assert_loss_gradient(student.gaussian_nll, student.gaussian_nll, *case)


@check("gaussian_nll", hint="This density underflows to 0. Simplify its logarithm on paper.")
def test_gaussian_nll_outlier(student, reference):
    """Handles an output 100 standard deviations from its mean."""
    case = np.array([100.0]), np.array([0.0]), 1.0
    assert_close(student.gaussian_nll(*case), reference.gaussian_nll(*case))


@check("bernoulli_nll")
def test_bernoulli_nll_example(student):
    """Outputs [1, 0] with predictions [0.5, 0.8] give a loss of log 10 and the gradient [-2, 5]."""
    found = assert_unchanged(student.bernoulli_nll, np.array([1.0, 0]), np.array([0.5, 0.8]))
    assert_close(found, (np.log(10), np.array([-2.0, 5])))


@check("bernoulli_nll")
@settings(max_examples=2)
@given(bernoulli_cases())
def test_bernoulli_nll_differences(student, reference, case):
    """The gradient agrees with finite differences of your loss."""
    assert_loss(student.bernoulli_nll(*case), reference.bernoulli_nll(*case))
    assert_loss_gradient(student.bernoulli_nll, student.bernoulli_nll, *case)


@check("bernoulli_nll", hint="Use only the probability of what was observed, and do not clip it.")
@pytest.mark.parametrize("p", [[1.0, 0.0, 1.0], [1e-200, 0.5, 1e-200]])
def test_bernoulli_nll_extremes(student, reference, p):
    """Handles predictions that are certain and right, or nearly certain and wrong."""
    case = np.array([1.0, 0, 1]), np.array(p)
    assert_close(student.bernoulli_nll(*case), reference.bernoulli_nll(*case))


@check("categorical_nll")
def test_categorical_nll_example(student):
    """Gives the loss and the gradient for two cases and three classes."""
    probabilities = np.array([[0.2, 0.3, 0.5], [0.25, 0.6, 0.15]])
    found = assert_unchanged(student.categorical_nll, np.array([2, 0]), probabilities)
    assert_close(found, (np.log(8), np.array([[0.0, 0, -2], [-4, 0, 0]])))


@check("categorical_nll")
@settings(max_examples=2)
@given(categorical_cases())
def test_categorical_nll_differences(student, reference, case):
    """The gradient agrees with finite differences of your loss."""
    assert_loss(student.categorical_nll(*case), reference.categorical_nll(*case))
    assert_loss_gradient(student.categorical_nll, student.categorical_nll, *case)


@check("categorical_nll", hint="Use only the probability of what was observed, and do not clip it.")
def test_categorical_nll_extremes(student, reference):
    """Handles probabilities that are zero or tiny."""
    case = np.array([1, 0]), np.array([[0, 1e-200, 1], [1e-200, 1, 0]])
    assert_close(student.categorical_nll(*case), reference.categorical_nll(*case))


@check("poisson_nll")
def test_poisson_nll_example(student):
    """Counts [0, 3] at rates [0.5, 2] give a loss of 2.5 + log 0.75 and the gradient [1, -0.5]."""
    found = assert_unchanged(student.poisson_nll, np.array([0.0, 3]), np.array([0.5, 2]))
    assert_close(found, (2.5 + np.log(0.75), np.array([1, -0.5])))


@check("poisson_nll")
@settings(max_examples=2)
@given(poisson_cases())
def test_poisson_nll_differences(student, reference, case):
    """The gradient agrees with finite differences of your loss."""
    assert_loss(student.poisson_nll(*case), reference.poisson_nll(*case))
    assert_loss_gradient(student.poisson_nll, student.poisson_nll, *case)


@check("poisson_nll", hint="Powers and factorials overflow. Simplify the logarithm on paper.")
def test_poisson_nll_large(student, reference):
    """Handles a large count."""
    case = np.array([400.0]), np.array([380.0])
    assert_close(student.poisson_nll(*case), reference.poisson_nll(*case))


@check("metropolis", hint="Every step adds a row, even a step whose proposal is rejected.")
@pytest.mark.parametrize("steps", [4, 0])
def test_chain_layout(student, rng, steps):
    """Returns `start` and a row for each step, and leaves `start` unchanged."""
    sample(student, "logistic", np.array([-1.0, 0.5, 2]), 1.0, steps, rng)


@check("metropolis", hint="`step_size` is a standard deviation, and moves are centred on zero.")
def test_proposals(student, rng):
    """Proposes symmetric moves of the right size."""
    assert_proposals(sample(student, "flat", np.full(2000, 3.0), 0.1, 2, rng), 0.1)


@check("metropolis", hint=ACCEPT_HINT)
def test_acceptance(student, rng):
    """Where the density ratio is 0.3, three chains in ten move and the rest stay."""
    assert_moves(sample(student, "spike", np.zeros(2000), 1.0, 1, rng)[1] != 0, 0.3)


@check("metropolis", hint=TARGET_HINT)
def test_logistic_target(student, rng):
    """The ends of many chains follow a bell-shaped target."""
    ends = sample(student, "logistic", np.full(1500, 4.0), 3.0, 60, rng)[-1]
    assert_distribution(ends, size=1500, cdf=lambda x: (1 + np.tanh(x / 2)) / 2)


@check("metropolis", hint="Subtract the log densities before you take any exponential.")
def test_shifted_target(student, rng):
    """Samples a one-sided target whose log density is near -5000."""
    ends = sample(student, "exponential", np.ones(1000), 1.5, 60, rng, constant=-5000.0)[-1]
    assert_distribution(ends, size=1000, cdf=exponential_cdf)


@check("metropolis", hint=RNG_HINT)
def test_chains_use_rng(student, rng):
    """Gets all its randomness from `rng`."""
    assert_uses_rng(lambda source: sample(student, "logistic", np.ones(30), 3.0, 5, source), rng)
