"""Wrong answers that we expect. A student whose output matches one gets its hint."""

import numpy as np
import torch
from torch import nn

from grader.variants import equivalent, mistake
from solutions.pruning import matrices
from solutions.quantum_states import energy_gradient, local_energy, sample_spins

# Neural operators

mistake("deeponet", " + bias", "", hint="The bias is missing. Add it once, after the sum.")
mistake(
    "deeponet",
    ".squeeze(-1)",
    ".squeeze()",
    hint="A bare `squeeze()` also removes the axis of a single function or a single point.",
)
mistake(
    "deeponet",
    "trunk(points)",
    "trunk(points if points.ndim == 2 else points[0])",
    hint="When `points` has three axes, each function is evaluated at its own points.",
)
mistake(
    "spectral_convolution",
    'n=size, norm="forward")',
    "n=size) * u.shape[-1]",
    hint="The scale is right only when `size` equals n. By default `irfft` divides by its own "
    "length, but the formula divides by the input's.",
)
mistake(
    "spectral_convolution",
    'n=size, norm="forward")',
    "n=size)",
    hint="The result is divided by a grid size twice. By default `irfft` divides by its length.",
)
mistake(
    "spectral_convolution",
    'rfft(u, norm="forward")',
    "rfft(u)",
    hint="The coefficients lack their 1/n, so they grow with the number of samples.",
)
mistake(
    "spectral_convolution",
    "n=size, ",
    "",
    hint="Tell `irfft` how many points you want. It cannot tell from the coefficients.",
)
mistake(
    "spectral_convolution",
    "coefficients, weights)",
    "coefficients, weights.conj())",
    hint="The waves are shifted the wrong way. Check the signs of the exponents, and do not "
    "conjugate the weights.",
)

# Flow matching

mistake(
    "flow_loss",
    "- displacement) ** 2",
    "+ displacement) ** 2",
    hint="The target has the wrong sign. Time runs from the noise to the data, so differentiate "
    "x_t with respect to t.",
)
mistake(
    "flow_loss",
    "noise + t[:, None] * displacement",
    "data - t[:, None] * displacement",
    hint="The journey runs backwards. Here t = 0 is the noise and t = 1 is the data.",
)
mistake(
    "flow_loss",
    ".sum(dim=1).mean()",
    ".mean()",
    hint="Sum over the coordinates, and average over the rows only.",
)
mistake(
    "transport",
    "step / steps)) / steps",
    "step / steps))",
    hint="Multiply the velocity by the length of the step.",
)
mistake(
    "transport",
    "step / steps",
    "step",
    hint="The time runs from 0 to 1. It is not the number of the step.",
)
mistake(
    "transport",
    "range(steps)",
    "range(steps + 1)",
    hint="That is one step too many: the last one starts at 1 - h and ends at 1.",
)

# Discovering an equation


@mistake(
    "sparse_fit",
    hint="The threshold is applied once, with no new fit. The remaining coefficients still make "
    "up for the columns that you removed.",
)
def thresholds_once(library, targets, threshold):
    coefficients = np.linalg.lstsq(library, targets, rcond=None)[0]
    return np.where(np.abs(coefficients) >= threshold, coefficients, 0.0)


@mistake("sparse_fit", hint="A new fit can make more coefficients small. Repeat until none is.")
def refits_once(library, targets, threshold):
    kept = np.abs(np.linalg.lstsq(library, targets, rcond=None)[0]) >= threshold
    coefficients = np.zeros(len(kept))
    coefficients[kept] = np.linalg.lstsq(library[:, kept], targets, rcond=None)[0]
    return coefficients


mistake(
    "sparse_fit",
    "np.abs(coefficients)",
    "coefficients",
    hint="Large negative coefficients are being removed. Compare magnitudes with the threshold.",
)

# A neural wave function

mistake(
    "log_amplitude",
    "np.logaddexp(angles, -angles)",
    "np.log(np.cosh(angles))",
    hint="`np.cosh` overflows before the logarithm can undo it. See `np.logaddexp`.",
)
mistake(
    "log_amplitude",
    "np.logaddexp(angles, -angles)",
    "np.logaddexp(0, angles)",
    hint="That is for hidden units that are 0 or 1. These are ±1, which gives a cosh.",
)


@mistake(
    "log_amplitude",
    hint="Your constant depends on the rows of the call, so two calls cannot be compared.",
)
def shifted_by_the_batch(machine, spins):
    a, b, W = machine
    logs = spins @ a + np.logaddexp(spins @ W + b, -spins @ W - b).sum(axis=1)
    return logs - logs.max()


mistake(
    "local_energy",
    "spins * np.roll(spins, 1, axis=1)",
    "spins[:, 1:] * spins[:, :-1]",
    hint="The spins form a ring, so the last and the first are neighbours too.",
)
mistake(
    "local_energy",
    "ratios.sum(axis=0)",
    "(ratios**2).sum(axis=0)",
    hint="H acts on amplitudes, so these ratios are not squared. Only the sampler squares them.",
)
mistake(
    "local_energy",
    "ratios.sum(axis=0)",
    "(1 / ratios).sum(axis=0)",
    hint="The ratios are upside down. Divide the flipped amplitude by the present one.",
)
mistake(
    "sample_spins",
    "2 * (proposed - current)",
    "proposed - current",
    hint="These samples follow the amplitude ψ. Probabilities are ψ², so square the ratio.",
)
mistake(
    "sample_spins",
    "np.where(accepted, proposed, current)",
    "proposed",
    hint="A chain that rejects its proposal must keep its old amplitude as well as its old spins.",
)
mistake(
    "energy_gradient",
    "(energies - energies.mean())",
    "energies",
    hint="Subtract the mean energy. That term comes from the normalisation of ψ.",
)
mistake("energy_gradient", "2 * (", "(", hint="The factor of 2, which comes from ψ², is missing.")
mistake(
    "energy_gradient",
    "len(spins)",
    "max(len(spins) - 1, 1)",
    hint="Divide by the number of chains. `np.cov` divides by one fewer.",
)
mistake(
    "find_ground_state",
    "a - rate * da, b - rate * db, W - rate * dW",
    "a + rate * da, b + rate * db, W + rate * dW",
    hint="That climbs the energy. Subtract the gradient.",
)


def descend(machine, spins, energies, rate):
    gradients = energy_gradient(machine, spins, energies)
    return tuple(part - rate * slope for part, slope in zip(machine, gradients, strict=True))


@mistake(
    "find_ground_state",
    hint="The chains go back to the start at every step, so they never forget it. Carry on from "
    "the last samples.",
)
def restarts_the_chains(machine, spins, coupling, field, *, steps, moves, rate, rng):
    history = []
    for _ in range(steps):
        samples = sample_spins(machine, spins, moves, rng)
        energies = local_energy(machine, samples, coupling, field)
        history.append(energies.mean())
        machine = descend(machine, samples, energies, rate)
    return machine, np.array(history)


# Lottery tickets

mistake(
    "prune",
    ".abs()",
    "",
    hint="The most negative weights are being pruned. Rank by magnitude.",
)
mistake(
    "prune",
    "torch.where(alive)[0]",
    "torch.arange(len(alive))",
    hint="Weights that were already pruned are being ranked again. Rank and count the survivors.",
)
mistake(
    "prune",
    "alive[survivors[weakest]] = False",
    "alive &= magnitudes > max(magnitudes[survivors[weakest]], default=-1)",
    hint="A cut-off value removes every weight that ties with it. Choose by rank instead.",
)


@mistake("prune", hint="Each matrix is being pruned on its own. Rank all of them together.")
def layer_by_layer(weights, masks, fraction):
    new = []
    for weight, mask in zip(weights, masks, strict=True):
        order = torch.where(mask, weight.abs(), torch.inf).flatten().argsort()
        new.append(mask.clone())
        new[-1].view(-1)[order[: round(fraction * int(mask.sum()))]] = False
    return new


mistake(
    "train_masked",
    "apply_masks()  # a weight of zero still has a gradient",
    "pass",
    hint="The pruned weights grow back, because a weight of zero still has a gradient. Apply the "
    "masks at every step.",
)
mistake(
    "train_masked",
    "    apply_masks()  # a weight of zero still has a gradient",
    "apply_masks()",
    hint="The pruned weights grow back during training, and are only cut off at the end. Apply "
    "the masks at every step.",
)
mistake(
    "train_masked",
    "optimiser.zero_grad()",
    "pass",
    hint="Gradients are never cleared. Call `optimiser.zero_grad()` at every step.",
)


@mistake(
    "train_masked",
    hint="Masking the gradients only freezes the pruned weights. Set them to zero first.",
)
def only_freezes(model, masks, X, y, steps, rate):
    optimiser = torch.optim.Adam(model.parameters(), lr=rate)
    for _ in range(steps):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(X), y).backward()
        for weight, mask in zip(matrices(model), masks, strict=True):
            weight.grad *= mask
        optimiser.step()


mistake(
    "find_ticket",
    "copy.deepcopy(model.state_dict())",
    "model.state_dict()",
    hint="Nothing is rewound. Load the initial values back, from a real copy: `state_dict()` "
    "alone shares its tensors with the model.",
)
mistake(
    "find_ticket",
    """masks = prune(matrices(model), masks, fraction)
        model.load_state_dict(start)""",
    """model.load_state_dict(start)
        masks = prune(matrices(model), masks, fraction)""",
    hint="The weights are being ranked by their initial values. Prune first, and then rewind.",
)
mistake(
    "find_ticket",
    "model.load_state_dict(start)",
    "model.load_state_dict({k: v for k, v in start.items() if v.ndim == 2}, strict=False)",
    hint="The biases keep their trained values. Rewind them too.",
)
mistake(
    "find_ticket",
    """model.load_state_dict(start)
        train_masked(model, masks, X, y, steps, rate)""",
    """model.load_state_dict(start)
        train_masked(model, masks, X, y, steps if _ < rounds - 1 else 0, rate)""",
    hint="The ticket is returned untrained. Train it after the last rewinding too.",
)

SIGNS = "Dividing by +1 or -1 is the same as multiplying by it."
equivalent("local_energy", "spins * flip", "spins / flip", reason=SIGNS)
equivalent("local_energy", "spins * np.roll", "spins / np.roll", reason=SIGNS)
