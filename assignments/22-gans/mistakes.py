"""Known wrong answers. `grader audit` requires each to lose points and to get its hint."""

import numpy as np
import torch
from torch import nn

from grader.variants import mistake

# Losses

TWICE = "The sigmoid is applied twice. `logsigmoid` and `softplus` take the logit itself."
ROUNDS = "For a large logit the sigmoid rounds to 0 or 1, and its logarithm is infinite."


@mistake("discriminator_loss", hint=TWICE)
def sigmoid_twice(real_logits, fake_logits):
    real, fake = real_logits.sigmoid(), fake_logits.sigmoid()
    return nn.functional.softplus(-real).mean() + nn.functional.softplus(fake).mean()


@mistake("discriminator_loss", hint=ROUNDS)
def through_probabilities(real_logits, fake_logits):
    return -real_logits.sigmoid().log().mean() - (1 - fake_logits.sigmoid()).log().mean()


@mistake("discriminator_loss", hint="Take one mean over the real points and one over the fakes.")
def one_mean(real_logits, fake_logits):
    return nn.functional.softplus(torch.cat([-real_logits, fake_logits])).mean()


mistake(
    "discriminator_loss",
    "-(on_real + on_fake)",
    "on_real + on_fake",
    hint="This is the value V, which the discriminator wants high. Its loss is -V.",
)
mistake(
    "discriminator_loss",
    "nn.functional.logsigmoid(-fake_logits)",
    "(1 - nn.functional.logsigmoid(fake_logits))",
    hint="ln(1 - σ) is not 1 - ln σ. Write 1 - σ(u) as a single sigmoid, then take the logarithm.",
)
mistake(
    "discriminator_loss",
    "(-fake_logits)",
    "(-fake_logits.detach())",
    hint="Detached logits teach the discriminator nothing about fakes. Leave them attached.",
)
mistake(
    "saturating_loss",
    "return nn",
    "return -nn",
    hint="With this sign the generator helps the discriminator. The saturating loss is negative.",
)
mistake(
    "saturating_loss",
    "nn.functional.logsigmoid(-fake_logits)",
    "torch.log(1 - fake_logits.sigmoid())",
    hint=ROUNDS,
)
mistake("non_saturating_loss", "(fake_logits).mean", "(fake_logits.sigmoid()).mean", hint=TWICE)
mistake(
    "non_saturating_loss",
    "nn.functional.logsigmoid(fake_logits)",
    "torch.log(fake_logits.sigmoid() + 1e-12)",
    hint="A small constant in the logarithm kills the gradient for the very worst fakes.",
)
mistake("non_saturating_loss", ".mean()", ".sum()", hint="Average over the fakes; do not sum.")

# The game on a finite set of outcomes

NAN = "In numpy, 0 * log(0) is nan. Leave out the terms whose weight is zero."

mistake(
    "optimal_discriminator",
    "np.divide(p,",
    "np.divide(q,",
    hint="This is the probability of being fake. D is the probability of being real.",
)


@mistake("optimal_discriminator", hint="Where both probabilities are zero, return 1/2.")
def zero_over_zero(p, q):
    return p / (p + q)


@mistake("optimal_discriminator", hint="A small constant swamps probabilities that are smaller.")
def padded(p, q):
    return (p + 1e-12) / (p + q + 2e-12)


@mistake("game_value", hint=NAN)
def every_term(p, q, D):
    return np.sum(p * np.log(D) + q * np.log(1 - D))


@mistake("game_value", hint="Clipping D changes the value when a verdict is very confident.")
def clipped(p, q, D):
    D = np.clip(D, 1e-12, 1 - 1e-12)
    return np.sum(p * np.log(D) + q * np.log(1 - D))


mistake("js_divergence", "a > 0", "a >= 0", hint=NAN)
mistake("js_divergence", "np.log(", "np.log2(", hint="This is in bits. Use natural logarithms.")
mistake(
    "js_divergence",
    "from_middle(q)) / 2",
    "from_middle(q))",
    hint="This is twice the divergence. Each of its two sums has a factor 1/2.",
)

# One move each

mistake(
    "discriminator_step",
    "optimiser.zero_grad()",
    "pass",
    hint="The generator's step leaves gradients in the discriminator, and they push it the wrong "
    "way. Clear them before `backward`.",
)
mistake(
    "discriminator_step",
    "discriminator(real), discriminator(fake)",
    "discriminator(real).sigmoid(), discriminator(fake).sigmoid()",
    hint="The sigmoid is applied twice. Your loss takes the discriminator's logits as they are.",
)
mistake(
    "discriminator_step",
    "discriminator(real), discriminator(fake)",
    "discriminator(fake), discriminator(real)",
    hint="The real points and the fakes have changed places.",
)
mistake(
    "discriminator_step",
    "discriminator(fake))",
    "discriminator(fake).detach())",
    hint="Detach the fakes, not their logits: the discriminator has to learn from both batches.",
)
mistake(
    "generator_step",
    "generator(noise)",
    "generator(noise).detach()",
    hint="The generator did not move. Detaching the fakes cuts its only path to the loss.",
)
mistake(
    "generator_step",
    "optimiser.zero_grad()",
    "discriminator.zero_grad()",
    hint="Old gradients in the generator were added to the new ones. Clear them before `backward`.",
)
mistake(
    "generator_step",
    "non_saturating_loss(",
    "saturating_loss(",
    hint="This is the saturating loss. The generator's step uses the non-saturating one.",
)
mistake(
    "generator_step",
    "loss = non",
    "discriminator.requires_grad_(False)\n    loss = non",
    hint="The discriminator is left frozen, so it cannot take its next step.",
)

# Judging samples

mistake(
    "energy_distance",
    "float(2 * between - within)",
    "float(np.sqrt(abs(2 * between - within)))",
    hint="This is the square root of E. Return E itself.",
)
mistake(
    "energy_distance",
    "2 * between",
    "between",
    hint="The mean distance between the samples counts twice, to balance the two terms within.",
)


@mistake("energy_distance", hint="With squared distances, E compares only the two means.")
def squared(X, Y):
    return 2 * np.sum((X.mean(axis=0) - Y.mean(axis=0)) ** 2)


@mistake("energy_distance", hint="Include each point's distance from itself: divide by n².")
def without_the_diagonal(X, Y):
    def total(A, B):
        return np.linalg.norm(A[:, None] - B, axis=2).sum()

    within = sum(total(A, A) / max(1, len(A) * (len(A) - 1)) for A in (X, Y))
    return 2 * total(X, Y) / (len(X) * len(Y)) - within


mistake(
    "mode_coverage",
    "distances.argmin(axis=1)[good]",
    "distances.argmin(axis=1)",
    hint="Only good samples count towards covering a mode.",
)
mistake(
    "mode_coverage",
    "counts / len(samples)",
    "counts / max(1, good.sum())",
    hint="`share` is a fraction of all the samples, not only of the good ones.",
)
mistake("mode_coverage", ">= share", "> share", hint="A mode with exactly `share` is covered.")
mistake(
    "mode_coverage",
    "np.bincount(distances.argmin(axis=1)[good])",
    "np.sum(distances <= radius, axis=0)",
    hint="A sample within `radius` of several centres counts only for the nearest.",
)
mistake(
    "mode_coverage",
    "distances.min(axis=1) <=",
    "distances.min(axis=1) ** 2 <=",
    hint="A squared distance is being compared with `radius`.",
)

# The bilinear game

mistake(
    "simultaneous_step",
    "A.T @ x",
    "A.T @ (x - rate * A @ y)",
    hint="y is replying to the new x. In a simultaneous step, both gradients use the old point.",
)
mistake(
    "simultaneous_step",
    "y + rate",
    "y - rate",
    hint="Both players are descending. y wants V high, so it moves up its gradient.",
)
mistake(
    "alternating_step",
    "A.T @ moved",
    "A.T @ x",
    hint="This step is simultaneous. The second player should see the first one's move.",
)

# Training

mistake(
    "train_gan",
    "Adam(generator.parameters()",
    "Adam(discriminator.parameters()",
    hint="No optimiser moves the generator. Each step needs the optimiser of its own player.",
)
mistake(
    "train_gan",
    "discriminator_step(generator, discriminator, for_discriminator",
    "discriminator_step(generator, discriminator, for_generator",
    hint="No optimiser moves the discriminator. Each step needs the optimiser of its own player.",
)
mistake(
    "train_gan",
    "torch.randint(len(data), (batch_size,), device=device)",
    "torch.randperm(batch_size)",
    hint="Every batch comes from the first rows. Choose rows from the whole of `data`.",
)
mistake(
    "train_gan",
    "torch.randn(",
    "torch.rand(",
    hint="`torch.rand` is uniform. The generator will be sampled with `torch.randn`.",
)
mistake(
    "train_gan",
    "    for _ in range(steps):",
    "    noise = noise().clone\n    for _ in range(steps):",
    hint="One batch of noise is used throughout, so the generator learns only those few inputs.",
)
mistake(
    "train_gan",
    "Adam(generator.parameters()",
    "Adam([*generator.parameters(), *discriminator.parameters()]",
    hint="The generator's step also moves the discriminator, towards being fooled.",
)
