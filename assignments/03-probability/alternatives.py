"""Right answers written another way. `grader audit` requires each to pass."""

import math

import numpy as np

from grader.variants import alternative


@alternative("bayes_update")
def update_with_logarithms(prior, likelihood):
    if not np.any((prior > 0) & (likelihood > 0)):
        raise ValueError("impossible")
    with np.errstate(divide="ignore"):
        scores = np.log(prior) + np.log(likelihood)
    return np.exp(scores - np.logaddexp.reduce(scores))


@alternative("monty_hall")
def one_game_at_a_time(games, switch, rng):
    record = []
    for _ in range(games):
        first, prize = rng.integers(3), rng.integers(3)
        opened = rng.choice([door for door in range(3) if door not in (first, prize)])
        (other,) = {0, 1, 2} - {first, opened}
        record.append((prize, first, opened, other if switch else first))
    return np.array(record).T


@alternative("monty_hall")
def host_ranks_the_doors(games, switch, rng):
    ranks, rows = rng.random((games, 3)), np.arange(games)
    prize, first = rng.choice(3, games), rng.choice(3, games)
    ranks[rows, prize] = ranks[rows, first] = -1
    opened = ranks.argmax(axis=1)
    return prize, first, opened, (2 * (first + opened)) % 3 if switch else first.copy()


@alternative("bernoulli_mle")
def by_counting(flips):
    return list(flips).count(1) / len(flips)


@alternative("gaussian_mle")
def moments_with_loops(x):
    mean = sum(x) / len(x)
    return [mean, sum((value - mean) ** 2 for value in x) / len(x)]


@alternative("beta_map")
def by_exponents(flips, a, b):
    ones, zeros = np.sum(flips == 1) + a - 1, np.sum(flips == 0) + b - 1
    return ones / (ones + zeros)


@alternative("gaussian_map")
def one_measurement_at_a_time(x, noise_variance, prior_mean, prior_variance):
    mean, variance = prior_mean, prior_variance
    for value in x:
        gain = variance / (variance + noise_variance)
        mean, variance = mean + gain * (value - mean), gain * noise_variance
    return mean


@alternative("gaussian_nll")
def through_the_standard_deviation(y, means, variance):
    sd = math.sqrt(variance)
    z = (y - means) / sd
    loss = np.sum(z**2 / 2 + math.log(sd) + math.log(math.tau) / 2)
    return loss, -z / sd, np.sum(1 - z**2) / (2 * variance)


@alternative("bernoulli_nll")
def ones_and_zeros_apart(y, p):
    ones, gradient = y == 1, np.empty(len(y))
    gradient[ones], gradient[~ones] = -1 / p[ones], 1 / (1 - p[~ones])
    return -np.log(p[ones]).sum() - np.log1p(-p[~ones]).sum(), gradient


@alternative("categorical_nll")
def with_one_hot_labels(labels, probabilities):
    one_hot = np.eye(probabilities.shape[1])[labels]
    observed = (one_hot * probabilities).sum(axis=1, keepdims=True)
    return -np.sum(np.log(observed)), -one_hot / observed


@alternative("poisson_nll")
def with_exact_factorials(counts, rates):
    loss = 0
    for count, rate in zip(counts, rates, strict=True):
        loss += rate - count * math.log(rate) + math.log(math.factorial(int(count)))
    return loss, (rates - counts) / rates


# The narrowest and the widest proposals that the handout allows, and other shapes between.
PROPOSAL = "rng.normal(states[t], step_size)"
alternative("metropolis", PROPOSAL, "rng.normal(states[t], step_size / 2)")
alternative("metropolis", PROPOSAL, "rng.normal(states[t], 2 * step_size)")
alternative("metropolis", PROPOSAL, "rng.uniform(states[t] - step_size, states[t] + step_size)")
alternative("metropolis", PROPOSAL, "rng.laplace(states[t], step_size)")


@alternative("metropolis")
def all_draws_first(log_density, start, step_size, steps, rng):
    chances = rng.uniform(size=(steps, len(start)))
    moves = step_size * rng.standard_normal((steps, len(start)))
    states = [start]
    for chance, move in zip(chances, moves, strict=True):
        x = states[-1]
        ratio = np.exp(np.minimum(0, log_density(x + move) - log_density(x)))
        states.append(x + move * (chance < ratio))
    return np.stack(states)
