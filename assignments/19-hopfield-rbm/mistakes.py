"""Wrong answers that we expect. A student whose output matches one gets its hint."""

import numpy as np

from grader.variants import equivalent, mistake
from solutions.rbm import hidden_probabilities, visible_probabilities

# Spins

mistake(
    "ising_energy",
    "S @ J / 2",
    "S @ J",
    hint="The double sum meets each pair of spins twice. Halve it.",
)
mistake(
    "ising_energy",
    "S @ J / 2 + field",
    "(S @ J + field) / 2",
    hint="The half belongs to the couplings alone. The field meets each spin once.",
)
mistake(
    "flip_costs",
    "2 * (S @ J + field)",
    "(S @ J + field)",
    hint="A flip takes a spin from +1 to -1 or back, which is a change of 2.",
)
mistake(
    "flip_costs",
    "2 * (S @ J + field)",
    "-2 * (S @ J + field)",
    hint="The sign is reversed. A cost is the energy after the flip, minus the energy before.",
)
mistake(
    "flip_costs",
    "(S @ J + field)",
    "(S @ J)",
    hint="A flip changes the field's term of the energy too.",
)
mistake(
    "metropolis_step",
    "uniforms < chances",
    "costs <= 0",
    hint="This never goes uphill, as if T were 0. Accept a rise with probability exp(-ΔE / T).",
)
mistake(
    "metropolis_step",
    "/ temperature",
    "* temperature",
    hint="The cost must be divided by the temperature, so that heat makes flips easier.",
)
mistake(
    "metropolis_step",
    "return np.where(flipped, -S, S)",
    "S[flipped] *= -1\n    return S",
    hint="This flips the caller's spins. Work on a copy of `S`.",
)
mistake(
    "sample_spins",
    "rng.integers(spins, size=chains)",
    "np.full(chains, rng.integers(spins))",
    hint="All the chains try the same spin, so they are not independent. Draw a site for each row.",
)
mistake(
    "sample_spins",
    "rng.random(chains)",
    "np.full(chains, rng.random())",
    hint="All the chains share one uniform number. Draw one for each row.",
)

# The Hopfield network

mistake(
    "hebbian_weights",
    "np.fill_diagonal(J, 0)",
    "pass",
    hint="Each spin is still coupled to itself, which makes it cling to a wrong value. "
    "Set the diagonal to zero.",
)
mistake(
    "hebbian_weights",
    "patterns.shape[1]",
    "len(patterns)",
    hint="Divide by the number of spins, not by the number of patterns.",
)


@mistake(
    "recall",
    hint="All the spins are updated together. Each then answers a state that is already gone, so "
    "the network can swing between two states for ever. Update one spin at a time.",
)
def all_at_once(J, cue):
    path = [cue]
    for _ in range(100):
        state = np.where(J @ path[-1] >= 0, 1.0, -1.0)
        if (state == path[-1]).all():
            break
        path.append(state)
    return np.array(path)


@mistake("recall", hint="One pass is not enough. Repeat until a whole pass changes nothing.")
def one_pass(J, cue):
    path = [cue]
    for i in range(len(cue)):
        if path[-1][i] * (J[i] @ path[-1]) < 0:
            path.append(path[-1].copy())
            path[-1][i] *= -1
    return np.array(path)


@mistake("recall", hint="`np.sign(0)` is 0, which is not a spin. Let that spin keep its value.")
def sign_of_zero(J, cue):
    path = [cue]
    while (wrong := np.flatnonzero(np.sign(J @ path[-1]) != path[-1])).size:
        path.append(path[-1].copy())
        path[-1][wrong[0]] = np.sign(J[wrong[0]] @ path[-1])
    return np.array(path)


mistake(
    "recall",
    "path[-1].copy()",
    "path[-1]",
    hint="Every row of the path is the same array, which keeps changing. Store copies.",
)

# The restricted Boltzmann machine

mistake(
    "free_energy",
    "np.logaddexp(0, V @ W + b)",
    "np.log(1 + np.exp(V @ W + b))",
    hint="The exponential overflows for large z. Write log(1 + exp(z)) with `np.logaddexp`.",
)
mistake(
    "free_energy",
    "-(V @ a) - np",
    "V @ a + np",
    hint="That is -F. Likely states have a low free energy.",
)
mistake(
    "log_partition",
    "np.logaddexp.reduce(-free_energy(rbm, all_states(len(W))))",
    "np.log(np.exp(-free_energy(rbm, all_states(len(W)))).sum())",
    hint="Z itself overflows. Take the largest exponent out of the sum before you exponentiate.",
)
mistake(
    "log_likelihood",
    "-free_energy(rbm, V).mean() - log_partition(rbm)",
    "(-free_energy(rbm, V) - log_partition(rbm)).sum()",
    hint="That is the sum over the rows. Return their mean.",
)
mistake(
    "log_likelihood",
    " - log_partition(rbm)",
    "",
    hint="exp(-F) is not yet a probability. Divide it by Z.",
)
mistake(
    "hidden_probabilities",
    "sigmoid(V @ W + b)",
    "np.exp(V @ W + b) / (1 + np.exp(V @ W + b))",
    hint="For large z this is inf / inf. Arrange the formula so that it cannot be.",
)
mistake(
    "visible_probabilities",
    "H @ W.T + a",
    "H @ W.T",
    hint="The visible units have biases too.",
)
mistake(
    "gibbs",
    "_toss(hidden_probabilities(rbm, V), rng)",
    "hidden_probabilities(rbm, V)",
    hint="The hidden layer passes on its probabilities. Draw zeros and ones from them.",
)
mistake(
    "gibbs",
    "_toss(visible_probabilities(rbm, H), rng)",
    "visible_probabilities(rbm, H)",
    hint="These are the visible probabilities. Draw zeros and ones from them.",
)
mistake(
    "likelihood_gradient",
    "return _contrast(rbm, V, states, np.exp(-free_energy(rbm, states) - log_partition(rbm)))",
    "p = np.exp(-free_energy(rbm, states) - log_partition(rbm))\n"
    "    return tuple(-part for part in _contrast(rbm, V, states, p))",
    hint="The phases are swapped. The gradient is the data's mean minus the model's.",
)
mistake(
    "likelihood_gradient",
    "np.exp(-free_energy(rbm, states) - log_partition(rbm))",
    "np.full(len(states), 1 / len(states))",
    hint="The negative phase treats all states alike. Weight each by the machine's p(v).",
)
mistake(
    "likelihood_gradient",
    "np.exp(-free_energy(rbm, states) - log_partition(rbm))",
    "np.exp(-free_energy(rbm, states)) / np.exp(log_partition(rbm))",
    hint="With huge weights this is inf / inf. Subtract log Z before you exponentiate.",
)
mistake(
    "cd_gradient",
    "V, gibbs(rbm, V, k, rng)",
    "gibbs(rbm, V, k, rng), V",
    hint="The phases are swapped. The estimate is the data's mean minus the chains'.",
)
mistake(
    "cd_gradient",
    "V, k, rng)",
    "V, 1, rng)",
    hint="The chains take one step, whatever k is.",
)
mistake(
    "cd_gradient",
    "gibbs(rbm, V, k, rng)",
    "gibbs(rbm, rng.integers(2, size=V.shape), k, rng)",
    hint="The chains start from noise. Contrastive divergence starts them at the data.",
)
mistake(
    "cd_gradient",
    "gibbs(rbm, V, k, rng)",
    "visible_probabilities(rbm, _toss(hidden_probabilities(rbm, gibbs(rbm, V, k - 1, rng)), rng))",
    hint="The last step stops at the visible probabilities. The logistic function is not linear, "
    "so the negative phase needs zeros and ones drawn from them.",
)


@mistake(
    "cd_gradient",
    hint="The chain carries probabilities in place of samples, and so has a different average. "
    "Draw zeros and ones in both layers, as `gibbs` does.",
)
def mean_field(rbm, V, k, rng):
    end = V
    for _ in range(k):
        end = visible_probabilities(rbm, hidden_probabilities(rbm, end))
    H, H_end = hidden_probabilities(rbm, V), hidden_probabilities(rbm, end)
    return (V.T @ H - end.T @ H_end) / len(V), (V - end).mean(axis=0), (H - H_end).mean(axis=0)


mistake(
    "train_rbm",
    "W + rate * dW, a + rate * da, b + rate * db",
    "W - rate * dW, a - rate * da, b - rate * db",
    hint="This lowers the likelihood. Add the gradient.",
)
mistake(
    "train_rbm",
    "gradient((W, a, b), ",
    "gradient(rbm, ",
    hint="Every gradient is taken at the starting machine. Pass the current parameters.",
)
mistake(
    "train_rbm",
    "W, a, b = W + rate * dW, a + rate * da, b + rate * db",
    "W += rate * dW\n        a += rate * da\n        b += rate * db",
    hint="`+=` writes into the caller's machine. Copy it first, or make new arrays.",
)
mistake(
    "train_rbm",
    "rng.integers(len(data), size=batch_size)",
    "np.arange(batch_size) % len(data)",
    hint="Every step sees the same rows. Draw a new batch each time.",
)

equivalent(
    "flip_costs",
    "field) * S",
    "field) / S",
    reason="Spins are ±1, so dividing by one is the same as multiplying by it.",
)
equivalent(
    "recall",
    "path[-1] * (J",
    "path[-1] / (J",
    reason="The signs are the same. Spins flip in another order, and a zero field gives +1.",
)
