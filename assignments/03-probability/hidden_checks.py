"""Only the judge sees these. They carry the points: most for ordinary cases, some for edges."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.checks import assert_close, assert_distribution, assert_unchanged, check

from .public_checks import (
    ACCEPT_HINT,
    FAIR_HINT,
    HOST_HINT,
    RNG_HINT,
    TARGET_HINT,
    assert_fair,
    assert_loss,
    assert_loss_gradient,
    assert_moves,
    assert_proposals,
    assert_refuses,
    assert_rules,
    assert_uses_rng,
    bernoulli_cases,
    categorical_cases,
    exponential_cdf,
    gaussian_cases,
    generators,
    measurements,
    play,
    poisson_cases,
    sample,
)


def floats(*rows):
    return tuple(np.array(row, dtype=float) for row in rows)


@st.composite
def beliefs(draw):
    rng, k = draw(generators), draw(st.integers(2, 8))
    return rng.dirichlet(np.ones(k)), rng.uniform(0.01, 1, k)


@st.composite
def coin_flips(draw):
    rng = draw(generators)
    return 1.0 * (rng.random(draw(st.integers(6, 40))) < rng.uniform(0.2, 0.8))


positive = st.integers(2, 90).map(lambda tenths: tenths / 10)

# In each list: one case, then extreme predictions, then so many cases that a product underflows.
GAUSSIAN_EDGES = [
    (*floats([2], [-1]), 0.5),
    (*floats([1000, -3, 2], [-1000, -3, 2.5]), 0.01),
    (np.cos(np.arange(1500.0)), np.zeros(1500), 3.0),
]
BERNOULLI_EDGES = [
    floats([0], [0.35]),
    floats([0, 1, 1, 0, 1], [0, 1, 0.4, 0.9, 1]),
    floats([1, 1], [1e-100, 3e-100]),
    (np.arange(2500) % 2.0, np.linspace(0.2, 0.8, 2500)),
]
CATEGORICAL_EDGES = [
    (np.array([2]), np.array([[0.1, 0.2, 0.3, 0.4]])),
    (np.array([0, 1, 1]), np.array([[1, 0, 0, 0], [0, 0.5, 0.5, 0], [0.3, 0.7, 0, 0]])),
    (np.array([1, 1]), np.array([[1, 1e-100, 0], [0.5, 3e-100, 0.5]])),
    (np.arange(1200) % 3, np.tile([0.2, 0.3, 0.5], (1200, 1))),
]
POISSON_EDGES = [
    floats([0], [2.5]),
    floats([3000, 0, 250], [2900, 900, 1.5]),
    floats([2, 1], [1e-30, 3e-30]),
    (np.arange(900) % 6.0, np.linspace(1, 4, 900)),
]


@check("bayes_update", weight=4)
@given(beliefs())
def test_bayes(student, reference, belief):
    """Is right for random priors and likelihoods."""
    assert_close(student.bayes_update(*belief), reference.bayes_update(*belief))


@check("bayes_update")
@pytest.mark.parametrize(
    "belief",
    [
        floats([1], [0.3]),
        floats([0, 0.5, 0.3, 0.2], [0.9, 0, 0.2, 0.6]),
        floats([0.1, 0.6, 0.3], [5e-200, 1e-200, 2e-200]),
    ],
)
def test_bayes_edges(student, reference, belief):
    """Handles one hypothesis, zeros and tiny likelihoods, and leaves its arguments unchanged."""
    assert_close(assert_unchanged(student.bayes_update, *belief), reference.bayes_update(*belief))


@check("bayes_update")
def test_bayes_impossible(student):
    """Raises a ValueError for an impossible observation, and only then."""
    assert_refuses(student.bayes_update, [0.3, 0.7], [0.0, 0.0])
    assert_refuses(student.bayes_update, [0.5, 0.0, 0.5], [0.0, 0.4, 0.0])
    assert_close(student.bayes_update(*floats([0.5, 0.5], [0, 0.4])), np.array([0.0, 1]))


@check("monty_hall", weight=4, hint=HOST_HINT)
@pytest.mark.parametrize("games", [300, 1])
@pytest.mark.parametrize("switch", [True, False])
def test_rules(student, rng, games, switch):
    """The host and the player follow the rules in every game."""
    assert_rules(play(student, games, switch, rng), switch)


@check("monty_hall", weight=3, hint=FAIR_HINT)
@pytest.mark.parametrize("switch", [True, False])
def test_fair_games(student, rng, switch):
    """Each possible game is as common as the rules imply."""
    assert_fair(play(student, 6000, switch, rng))


@check("monty_hall", weight=2)
@pytest.mark.parametrize(("switch", "chance"), [(True, 2 / 3), (False, 1 / 3)])
def test_wins(student, rng, switch, chance):
    """Switching wins two games in three, and staying wins one."""
    prize, _, _, final = play(student, 3000, switch, rng)
    outcomes = np.where(final == prize, "won", "lost")
    assert_distribution(outcomes, size=3000, probabilities={"won": chance, "lost": 1 - chance})


@check("monty_hall", hint=RNG_HINT)
def test_games_use_rng(student, rng):
    """Gets all its randomness from `rng`."""
    assert_uses_rng(lambda source: play(student, 150, False, source), rng)


@check("bernoulli_mle", weight=3)
@given(coin_flips())
def test_bernoulli_mle(student, reference, flips):
    """Is right for random flips."""
    assert_close(student.bernoulli_mle(flips), reference.bernoulli_mle(flips))


@check("bernoulli_mle")
@pytest.mark.parametrize("flips", floats([1], [0, 0, 0], [1, 1, 1, 1]))
def test_bernoulli_mle_edges(student, flips):
    """Handles one flip, and flips that are all alike."""
    assert_close(student.bernoulli_mle(flips), flips[0])


@check("gaussian_mle")
@given(measurements())
def test_gaussian_mle_mean(student, reference, x):
    """Estimates the mean of random measurements."""
    mean, _ = student.gaussian_mle(x)
    assert_close(mean, reference.gaussian_mle(x)[0], name="the mean")


@check("gaussian_mle", weight=2)
@given(measurements())
def test_gaussian_mle_variance(student, reference, x):
    """Estimates the variance of random measurements."""
    _, variance = student.gaussian_mle(x)
    assert_close(variance, reference.gaussian_mle(x)[1], name="the variance")


@check("gaussian_mle")
@pytest.mark.parametrize("x", floats([-2.5], [7, 7, 7], 2e9 + np.array([0.5, -3, 1, 4, 2.5])))
def test_gaussian_mle_edges(student, reference, x):
    """Handles one measurement, equal ones and huge ones, and leaves them unchanged."""
    assert_close(assert_unchanged(student.gaussian_mle, x), reference.gaussian_mle(x))


@check("beta_map", weight=4)
@given(coin_flips(), positive, positive)
def test_beta_map(student, reference, flips, a, b):
    """Finds the peak of the posterior for random flips and priors."""
    assert_close(student.beta_map(flips, 1 + a, 1 + b), reference.beta_map(flips, 1 + a, 1 + b))


@check("beta_map")
@pytest.mark.parametrize("flips", floats([0, 1, 0, 0, 0], [1, 1], [0]))
def test_beta_flat_prior(student, reference, flips):
    """Equals the MLE under the flat prior Beta(1, 1)."""
    assert_close(student.beta_map(flips, 1.0, 1.0), reference.bernoulli_mle(flips))


@check("beta_map")
@pytest.mark.parametrize(("a", "b"), [(2.5, 7.0), (1.0, 3.0), (1.5, 1.0)])
def test_beta_no_data(student, reference, a, b):
    """With no flips, gives the peak of the prior."""
    assert_close(student.beta_map(np.array([]), a, b), reference.beta_map(np.array([]), a, b))


@check("gaussian_map", weight=4)
@given(measurements(), positive, positive, positive)
def test_gaussian_map(student, reference, x, noise, shift, spread):
    """Finds the peak of the posterior for random measurements and priors."""
    problem = x, noise, shift - 4, spread
    assert_close(student.gaussian_map(*problem), reference.gaussian_map(*problem))


@check("gaussian_map")
@pytest.mark.parametrize(("spread", "expected"), [(1e10, 3.0), (1e-10, -6.0)])
def test_gaussian_map_limits(student, spread, expected):
    """Follows the data under a vague prior, and the prior under a very confident one."""
    found = assert_unchanged(student.gaussian_map, np.array([1.0, 6, 2]), 2.0, -6.0, spread)
    assert_close(found, expected)


@check("gaussian_map")
@pytest.mark.parametrize("x", floats([], [5]))
def test_gaussian_map_few(student, reference, x):
    """Handles no measurements, and one."""
    assert_close(student.gaussian_map(x, 0.5, 2.5, 3.0), reference.gaussian_map(x, 0.5, 2.5, 3.0))


@check("gaussian_nll", weight=3)
@given(gaussian_cases())
def test_gaussian_loss(student, reference, case):
    """The loss is right for random cases."""
    assert_loss(student.gaussian_nll(*case), reference.gaussian_nll(*case))


@check("gaussian_nll")
@pytest.mark.parametrize("case", GAUSSIAN_EDGES)
def test_gaussian_loss_edges(student, reference, case):
    """The loss is right for one case, distant outputs and many cases."""
    assert_loss(student.gaussian_nll(*case), reference.gaussian_nll(*case))


@check("gaussian_nll", weight=3)
@settings(max_examples=6)
@given(gaussian_cases())
def test_gaussian_gradient(student, reference, case):
    """The loss is right, and both gradients agree with finite differences."""
    assert_loss(student.gaussian_nll(*case), reference.gaussian_nll(*case))
    assert_loss_gradient(student.gaussian_nll, reference.gaussian_nll, *case)


@check("gaussian_nll")
@pytest.mark.parametrize("case", GAUSSIAN_EDGES)
def test_gaussian_gradient_edges(student, reference, case):
    """All results are right in the extreme cases, and the arguments are unchanged."""
    assert_close(assert_unchanged(student.gaussian_nll, *case), reference.gaussian_nll(*case))


@check("bernoulli_nll", weight=3)
@given(bernoulli_cases())
def test_bernoulli_loss(student, reference, case):
    """The loss is right for random cases."""
    assert_loss(student.bernoulli_nll(*case), reference.bernoulli_nll(*case))


@check("bernoulli_nll")
@pytest.mark.parametrize("case", BERNOULLI_EDGES)
def test_bernoulli_loss_edges(student, reference, case):
    """The loss is right for one case, certain or tiny predictions, and many cases."""
    assert_loss(student.bernoulli_nll(*case), reference.bernoulli_nll(*case))


@check("bernoulli_nll", weight=3)
@settings(max_examples=6)
@given(bernoulli_cases())
def test_bernoulli_gradient(student, reference, case):
    """The loss is right, and the gradient agrees with finite differences."""
    assert_loss(student.bernoulli_nll(*case), reference.bernoulli_nll(*case))
    assert_loss_gradient(student.bernoulli_nll, reference.bernoulli_nll, *case)


@check("bernoulli_nll")
@pytest.mark.parametrize("case", BERNOULLI_EDGES)
def test_bernoulli_gradient_edges(student, reference, case):
    """Both results are right in the extreme cases, and the arguments are unchanged."""
    assert_close(assert_unchanged(student.bernoulli_nll, *case), reference.bernoulli_nll(*case))


@check("categorical_nll", weight=3)
@given(categorical_cases())
def test_categorical_loss(student, reference, case):
    """The loss is right for random cases."""
    assert_loss(student.categorical_nll(*case), reference.categorical_nll(*case))


@check("categorical_nll")
@pytest.mark.parametrize("case", CATEGORICAL_EDGES)
def test_categorical_loss_edges(student, reference, case):
    """The loss is right for one case, zero or tiny probabilities, and many cases."""
    assert_loss(student.categorical_nll(*case), reference.categorical_nll(*case))


@check("categorical_nll", weight=3)
@settings(max_examples=6)
@given(categorical_cases())
def test_categorical_gradient(student, reference, case):
    """The loss is right, and the gradient agrees with finite differences."""
    assert_loss(student.categorical_nll(*case), reference.categorical_nll(*case))
    assert_loss_gradient(student.categorical_nll, reference.categorical_nll, *case)


@check("categorical_nll")
@pytest.mark.parametrize("case", CATEGORICAL_EDGES)
def test_categorical_gradient_edges(student, reference, case):
    """Both results are right in the extreme cases, and the arguments are unchanged."""
    assert_close(assert_unchanged(student.categorical_nll, *case), reference.categorical_nll(*case))


@check("poisson_nll", weight=3)
@given(poisson_cases())
def test_poisson_loss(student, reference, case):
    """The loss is right for random cases."""
    assert_loss(student.poisson_nll(*case), reference.poisson_nll(*case))


@check("poisson_nll")
@pytest.mark.parametrize("case", POISSON_EDGES)
def test_poisson_loss_edges(student, reference, case):
    """The loss is right for one case, large counts, tiny rates and many cases."""
    assert_loss(student.poisson_nll(*case), reference.poisson_nll(*case))


@check("poisson_nll", weight=3)
@settings(max_examples=6)
@given(poisson_cases())
def test_poisson_gradient(student, reference, case):
    """The loss is right, and the gradient agrees with finite differences."""
    assert_loss(student.poisson_nll(*case), reference.poisson_nll(*case))
    assert_loss_gradient(student.poisson_nll, reference.poisson_nll, *case)


@check("poisson_nll")
@pytest.mark.parametrize("case", POISSON_EDGES)
def test_poisson_gradient_edges(student, reference, case):
    """Both results are right in the extreme cases, and the arguments are unchanged."""
    assert_close(assert_unchanged(student.poisson_nll, *case), reference.poisson_nll(*case))


@check("metropolis", weight=2, hint="`step_size` is a standard deviation, not a variance.")
@pytest.mark.parametrize("step_size", [0.02, 15.0])
def test_proposals(student, rng, step_size):
    """Proposes symmetric moves of the right size."""
    start = np.linspace(-3, 8, 4000)
    assert_proposals(sample(student, "flat", start, step_size, 3, rng), step_size)


@check("metropolis", weight=3, hint=ACCEPT_HINT)
@pytest.mark.parametrize(("target", "chance"), [("spike", 0.3), ("dip", 1.0)])
def test_acceptance(student, rng, target, chance):
    """Accepts each proposal with the right probability, and otherwise stays."""
    states = sample(student, target, np.zeros(6000), 2.0, 1, rng, constant=1.5)
    assert_moves(states[1] != 0, chance)


@check("metropolis", weight=3, hint=TARGET_HINT)
def test_two_peaks(student, rng):
    """The ends of many chains follow a target with two peaks."""

    def peak(z):
        return (1 - np.sign(z) * np.expm1(-2 * np.abs(z))) / 2

    ends = sample(student, "two peaks", np.full(5000, -3.0), 2.5, 120, rng)[-1]
    assert_distribution(ends, size=5000, cdf=lambda x: 0.25 * peak(x + 2) + 0.75 * peak(x - 1))


@check("metropolis", weight=2, hint="Subtract the log densities before you take any exponential.")
@pytest.mark.parametrize("constant", [-4800.0, 5100.0])
def test_one_sided(student, rng, constant):
    """Samples a target that is zero on one side, whatever constant is added to its logarithm."""
    states = sample(student, "exponential", np.full(3000, 2.0), 2.0, 60, rng, constant)
    assert (states > 0).all(), "A chain moved to where the density is zero."
    assert_distribution(states[-1], size=3000, cdf=exponential_cdf)


@check("metropolis")
def test_small_runs(student, rng):
    """Handles no steps, and a single chain that both moves and stays."""
    sample(student, "logistic", np.array([3.0, -1]), 1.0, 0, rng)
    moves = np.diff(sample(student, "logistic", np.array([0.5]), 4.0, 400, rng)[:, 0])
    assert moves.any() and not moves.all(), "A long chain should both accept and reject."


@check("metropolis", hint=RNG_HINT)
def test_chains_use_rng(student, rng):
    """Gets all its randomness from `rng`."""
    assert_uses_rng(lambda source: sample(student, "two peaks", np.ones(50), 2.0, 8, source), rng)
