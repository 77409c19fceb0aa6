"""The reference for 03-probability against independent oracles, and the handout's claims."""

import itertools
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats

from benchmarks.published import a03_probability as published
from benchmarks.published.a03_probability import argmin
from solutions import probability as p


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def assert_loss_and_gradient(result, loss, point):
    """`result` is the value of `loss` at a point, then its gradient there."""
    assert_allclose(result[0], loss(point))
    assert_allclose(
        np.hstack(result[1:]), optimize.approx_fprime(point, loss), rtol=1e-4, atol=1e-4
    )


def enumerate_games(host_knows):
    """The probability of each (prize, first, opened), by enumeration."""
    probabilities = {}
    for prize, first in itertools.product(range(3), repeat=2):
        doors = set(range(3)) - ({first, prize} if host_knows else {first})
        probabilities |= {(prize, first, opened): Fraction(1, 9 * len(doors)) for opened in doors}
    return probabilities


def test_bayes_update_agrees_with_counting_outcomes():
    outcomes = Counter(a for a, b in itertools.product([1, 1, 2, 5], range(1, 7)) if a + b >= 6)
    posterior = p.bayes_update(np.array([0.5, 0.25, 0.25]), np.array([2, 3, 6]) / 6)
    assert_allclose(posterior, [outcomes[a] / outcomes.total() for a in (1, 2, 5)])


def test_bayes_update_rejects_evidence_of_probability_zero():
    with pytest.raises(ValueError, match="probability zero"):
        p.bayes_update(np.array([1.0, 0]), np.array([0.0, 1]))


def test_bayes_update_of_the_flagged_casting_example():
    cracked, _ = p.bayes_update(np.array([1, 199]) / 200, np.array([0.96, 0.03]))
    assert cracked == pytest.approx(0.13853, abs=1e-5)


def test_monty_hall_agrees_with_enumeration(rng):
    probabilities = enumerate_games(host_knows=True)
    observed = Counter(zip(*p.monty_hall(18_000, True, rng)[:3], strict=True))
    assert observed.keys() == probabilities.keys()
    expected = [float(18_000 * probabilities[game]) for game in observed]
    assert stats.chisquare(list(observed.values()), expected).pvalue > 1e-3


@pytest.mark.parametrize(("switch", "probability"), [(True, 2 / 3), (False, 1 / 3)])
def test_switching_wins_two_thirds(rng, switch, probability):
    assert published.win_rate(switch, rng) == pytest.approx(probability, abs=0.006)


def test_monty_hall_with_an_uninformed_host_has_even_odds():
    no_prize_games = {
        game: probability
        for game, probability in enumerate_games(host_knows=False).items()
        if game[0] != game[2]
    }
    wins = sum(
        probability for (prize, first, _), probability in no_prize_games.items() if prize != first
    )
    assert wins / sum(no_prize_games.values()) == Fraction(1, 2)


def test_coin_estimates_maximise_their_objectives(rng):
    flips, (a, b) = 1.0 * (rng.random(25) < 0.4), rng.uniform(1, 9, 2)

    def compute_nll(theta):
        return -stats.bernoulli.logpmf(flips, theta).sum()

    assert_allclose(p.bernoulli_mle(flips), argmin(compute_nll, 0, 1), atol=1e-6)
    peak = argmin(lambda theta: compute_nll(theta) - stats.beta.logpdf(theta, a, b), 0, 1)
    assert_allclose(p.beta_map(flips, a, b), peak, atol=1e-6)


def test_gaussian_estimates_maximise_their_objectives(rng):
    x = rng.normal(3, 2, 7)
    mean, sd = stats.norm.fit(x)
    assert_allclose(p.gaussian_mle(x), (mean, sd**2))
    peak = argmin(lambda m: -stats.norm.logpdf(x, m, 2).sum() - stats.norm.logpdf(m, -1, 3), -9, 9)
    assert_allclose(p.gaussian_map(x, 4, -1, 9), peak, atol=1e-6)


def test_map_tends_to_mle(rng):
    for gaps in published.mle_minus_map(rng):
        assert (np.diff(gaps) < 0).all() and 0 < gaps[-1] < 1e-3


def test_gaussian_nll(rng):
    y, means = rng.normal(size=(2, 6))
    assert_loss_and_gradient(
        p.gaussian_nll(y, means, 0.7),
        lambda point: -stats.norm.logpdf(y, point[:-1], np.sqrt(point[-1])).sum(),
        np.append(means, 0.7),
    )


def test_bernoulli_nll(rng):
    y, probabilities = 1.0 * rng.integers(2, size=6), rng.uniform(0.1, 0.9, 6)
    result = p.bernoulli_nll(y, probabilities)
    assert_loss_and_gradient(
        result, lambda point: -stats.bernoulli.logpmf(y, point).sum(), probabilities
    )
    assert p.bernoulli_nll(y, y)[0] == 0


def test_categorical_nll(rng):
    labels, table = rng.integers(3, size=5), rng.dirichlet([4, 4, 4], 5)
    one_hot = np.eye(3)[labels]
    loss, gradient = p.categorical_nll(labels, table)
    assert_allclose(loss, -stats.multinomial.logpmf(one_hot, 1, table).sum())
    assert_loss_and_gradient(
        (loss, gradient.ravel()), lambda point: -one_hot.ravel() @ np.log(point), table.ravel()
    )


def test_poisson_nll(rng):
    counts, rates = np.append(rng.poisson(3, 5), 300.0), np.append(rng.uniform(1, 6, 5), 280)
    result = p.poisson_nll(counts, rates)
    assert_loss_and_gradient(
        result, lambda point: -stats.poisson.logpmf(counts, point).sum(), rates
    )


def test_each_noise_model_determines_its_loss(rng):
    assert_allclose(published.likelihood_gaps(rng), 0, atol=1e-6)


def test_metropolis_agrees_with_quadrature(rng):
    def compute_log_density(x):
        return -((x**2 - 1) ** 2) + 0.5 * x

    grid = np.linspace(-4, 4, 4001)
    cdf = integrate.cumulative_trapezoid(np.exp(compute_log_density(grid)), grid, initial=0)
    samples = p.metropolis(compute_log_density, np.full(10_000, -2.0), 1.5, 100, rng)[-1]
    assert stats.kstest(samples, lambda x: np.interp(x, grid, cdf / cdf[-1])).pvalue > 1e-3


def test_metropolis_samples_a_bounded_posterior(rng):
    posterior = stats.beta(7, 4)
    chains = p.metropolis(lambda x: posterior.logpdf(x) - 5000, np.full(4000, 0.5), 0.3, 60, rng)
    assert stats.kstest(chains[-1], posterior.cdf).pvalue > 1e-3
