"""Wrong answers that we expect. A student whose output matches one gets its hint."""

import numpy as np

from grader.variants import equivalent, mistake

SUM = "That is the mean over the cases. This loss is their sum."
PRODUCT = "The product of many probabilities underflows to 0. Add their logarithms instead."

mistake(
    "bayes_update",
    "joint / evidence",
    "joint",
    hint="A posterior sums to one. Divide by the total probability of the observation.",
)
mistake(
    "bayes_update",
    "prior * likelihood",
    "likelihood",
    hint="The prior has no effect on your result. Weight each likelihood by it.",
)
mistake(
    "bayes_update",
    "evidence == 0",
    "np.isclose(evidence, 0)",
    hint="This observation is unlikely, but possible. Raise only for a denominator of exactly 0.",
)

mistake(
    "monty_hall",
    "np.where(first == prize, either_other, 3 - first - prize)",
    "either_other",
    hint="Your host sometimes reveals the prize. The host knows where it is and avoids that door.",
)
mistake(
    "monty_hall",
    "(first + rng.integers(1, 3, size=games)) % 3",
    "np.where(first == 0, 1, 0)",
    hint="When two doors qualify, your host always opens the same one. Choose at random.",
)
mistake(
    "monty_hall",
    "3 - first - opened if switch",
    "either_other if switch",
    hint="A player who switches must not take the door that the host has opened.",
)

mistake(
    "bernoulli_mle",
    "flips.mean()",
    "(flips.sum() + 1) / (flips.size + 2)",
    hint="Maximum likelihood adds no imaginary flips. That is the work of a prior.",
)

mistake(
    "gaussian_mle",
    "np.mean((x - mean) ** 2)",
    "np.sum((x - mean) ** 2) / (x.size - 1)",
    hint="Dividing by n - 1 gives the unbiased estimate. Maximum likelihood divides by n.",
)
mistake(
    "gaussian_mle",
    "np.mean((x - mean) ** 2)",
    "np.mean((x - mean) ** 2) ** 0.5",
    hint="That is the standard deviation. Return the variance.",
)
mistake(
    "gaussian_mle",
    "np.mean((x - mean) ** 2)",
    "np.mean(x**2) - mean**2",
    hint="The difference of two huge numbers has lost its digits. Subtract the mean, then square.",
)

mistake(
    "beta_map",
    "(flips.sum() + a - 1) / (flips.size + a + b - 2)",
    "(flips.sum() + a) / (flips.size + a + b)",
    hint="That is the posterior's mean. MAP is its peak: look again at the prior's exponents.",
)
mistake(
    "beta_map",
    "flips.sum() + a",
    "flips.sum() + b",
    hint="`a` goes with the ones and `b` with the zeros.",
)

mistake(
    "gaussian_map",
    "    precision =",
    "    noise_variance, prior_variance = noise_variance**2, prior_variance**2\n    precision =",
    hint="The arguments are variances already. Do not square them.",
)
mistake(
    "gaussian_map",
    "    precision =",
    "    x = x.mean(keepdims=True) if x.size else x\n    precision =",
    hint="You count all the data as one measurement. Their weight should grow with n.",
)

mistake(
    "gaussian_nll",
    "2 * np.pi * variance",
    "variance",
    hint="Keep the constant: each case adds half the logarithm of 2 pi.",
)
mistake(
    "gaussian_nll",
    "y.size * np.log",
    "np.log",
    hint="The normalising term belongs to every case, so it appears n times.",
)
mistake(
    "gaussian_nll",
    "means - y",
    "y - means",
    hint="The gradient for `means` has the wrong sign. A mean that is too high should get a "
    "positive one.",
)

mistake("bernoulli_nll", ".sum()", ".mean()", hint=SUM)
mistake("bernoulli_nll", "np.log(observed).sum()", "np.log(observed.prod())", hint=PRODUCT)
mistake(
    "bernoulli_nll",
    "np.log(observed).sum()",
    "np.sum(y * np.log(p) + (1 - y) * np.log(1 - p))",
    hint="`0 * np.log(0)` is nan. Select the probability of what was observed, then take its log.",
)
mistake(
    "bernoulli_nll",
    "(1 - 2 * y) / observed",
    "p - y",
    hint="That is the gradient for the log-odds. Differentiate with respect to `p` itself.",
)

mistake("categorical_nll", ".sum()", ".mean()", hint=SUM)
mistake("categorical_nll", "np.log(observed).sum()", "np.log(observed.prod())", hint=PRODUCT)
mistake(
    "categorical_nll",
    "observed = probabilities[rows, labels]",
    "observed = probabilities[rows, labels] + 1e-12",
    hint="Adding a small constant changes the loss when the observed class has a tiny probability.",
)
mistake(
    "categorical_nll",
    "np.log(observed)",
    "np.log(probabilities[:, labels])",
    hint="`probabilities[:, labels]` pairs every row with every label. Index the rows as well.",
)

mistake(
    "poisson_nll",
    " + log_factorials",
    "",
    hint="Keep the constant log y!, even though it does not change the gradient.",
)
mistake(
    "poisson_nll",
    "1 - counts / rates",
    "rates - counts",
    hint="That is the gradient for the log of the rate. Differentiate with respect to the rate.",
)


@mistake(
    "metropolis",
    hint="Rejected proposals are missing from your chains. A rejection is a step too: it repeats "
    "the state, which is how a chain spends longer where the density is high.",
)
def only_accepted_moves(log_density, start, step_size, steps, rng):
    states = [start]
    for _ in range(steps):
        x, waiting = states[-1].copy(), np.arange(start.size)
        while waiting.size:
            proposals = rng.normal(x[waiting], step_size)
            gain = log_density(proposals) - log_density(x[waiting])
            accepted = np.log(rng.random(waiting.size)) < gain
            x[waiting[accepted]] = proposals[accepted]
            waiting = waiting[~accepted]
        states.append(x)
    return np.array(states)


mistake(
    "metropolis",
    "rng.random(start.size)",
    "rng.random()",
    hint="All your chains share one random decision. Draw a number for each chain.",
)
mistake(
    "metropolis",
    "np.log(rng.random(start.size)) < proposed - current",
    "rng.random(start.size) < np.exp(proposed) / np.exp(current)",
    hint="The densities underflow or overflow. Subtract their logarithms instead of dividing.",
)
mistake(
    "metropolis",
    "np.log(rng.random(start.size)) <",
    "0 <=",
    hint="Your chains only ever climb. They must sometimes accept a move to a lower density.",
)
mistake(
    "metropolis",
    "current = np.where(accepted, proposed, current)",
    "current = proposed",
    hint="After a rejection, keep the log density of the state, not that of the proposal.",
)

equivalent(
    "monty_hall",
    "first + rng",
    "first - rng",
    reason="Going one or two doors to the left also reaches each other door with probability 1/2.",
)
