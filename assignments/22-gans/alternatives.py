"""Right answers written another way. `grader audit` requires each to pass."""

import copy

import numpy as np
import torch
from torch import nn

from grader.variants import alternative
from solutions.gans import (
    discriminator_loss,
    discriminator_step,
    game_value,
    generator_step,
    non_saturating_loss,
    optimal_discriminator,
)

# Losses


@alternative("discriminator_loss")
def by_softplus(real_logits, fake_logits):
    return nn.functional.softplus(-real_logits).mean() + nn.functional.softplus(fake_logits).mean()


@alternative("saturating_loss")
def by_hand(fake_logits):
    return -(fake_logits.relu() + torch.log(1 + torch.exp(-fake_logits.abs()))).mean()


@alternative("non_saturating_loss")
def by_logaddexp(fake_logits):
    return torch.logaddexp(torch.zeros_like(fake_logits), -fake_logits).mean()


# The game on a finite set of outcomes


@alternative("optimal_discriminator")
def repaired_afterwards(p, q):
    return np.nan_to_num(p / (p + q), nan=0.5)


@alternative("game_value")
def by_nansum(p, q, D):
    return np.nansum(p * np.log(D)) + np.nansum(q * np.log1p(-D))


@alternative("js_divergence")
def by_entropies(p, q):
    def entropy(a):
        return -sum(chance * np.log(chance) for chance in a if chance)

    return entropy((p + q) / 2) - (entropy(p) + entropy(q)) / 2


@alternative("js_divergence")
def by_the_identity(p, q):
    return game_value(p, q, optimal_discriminator(p, q)) / 2 + np.log(2)


# One move each

alternative("discriminator_step", "generator(noise).detach()", "generator(noise)")


@alternative("discriminator_step")
def in_one_batch(generator, discriminator, optimiser, real, noise):
    discriminator.zero_grad(set_to_none=False)
    with torch.no_grad():
        both = torch.cat([real, generator(noise)])
    loss = discriminator_loss(*discriminator(both).split([len(real), len(noise)]))
    loss.backward()
    optimiser.step()
    return loss.detach()


@alternative("generator_step")
def with_a_frozen_opponent(generator, discriminator, optimiser, noise):
    discriminator.requires_grad_(False)
    generator.zero_grad()
    loss = non_saturating_loss(discriminator(generator(noise)))
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    discriminator.requires_grad_(True)
    return loss.item()


# Judging samples


@alternative("energy_distance")
def by_signed_weights(X, Y):
    points = np.vstack([X, Y])
    weights = np.r_[np.full(len(X), 1 / len(X)), np.full(len(Y), -1 / len(Y))]
    return -weights @ np.linalg.norm(points[:, None] - points, axis=2) @ weights


@alternative("mode_coverage")
def one_sample_at_a_time(samples, centres, radius, share):
    counts = np.zeros(len(centres))
    for sample in samples:
        squares = np.sum((centres - sample) ** 2, axis=1)
        counts[squares.argmin()] += squares.min() < radius**2
    return [(counts >= share * len(samples)).sum(), counts.sum() / len(samples)]


# The bilinear game


@alternative("alternating_step")
def y_first(x, y, A, rate):
    y = y + rate * (x @ A)
    return [x - rate * (A @ y), y]


# Training: either player first, and stabilisers


@alternative("train_gan")
def generator_first_and_averaged(
    generator, discriminator, data, *, noise_size, steps, batch_size, rate, device
):
    """Also shares one batch of noise between the steps, and draws rows without replacement."""
    pair = generator.to(device), discriminator.to(device)
    first, second = (torch.optim.Adam(net.parameters(), rate, (0.5, 0.999)) for net in pair)
    average = copy.deepcopy(generator)
    for _ in range(steps):
        noise = torch.randn(batch_size, noise_size).to(device)
        real = data[np.random.permutation(len(data))[:batch_size]].to(device)
        generator_step(*pair, first, noise)
        discriminator_step(*pair, second, real, noise)
        for mean, parameter in zip(average.parameters(), generator.parameters(), strict=True):
            mean.data.lerp_(parameter.data, 0.1)
    return average.eval()


@alternative("train_gan")
def soft_labels_and_noisy_inputs(
    generator, discriminator, data, *, noise_size, steps, batch_size, rate, device
):
    pair = generator.to(device), discriminator.to(device)
    first, second = (torch.optim.Adam(net.parameters(), rate, (0.5, 0.999)) for net in pair)
    for _ in range(steps):
        noise = torch.randn(2, batch_size, noise_size, device=device)
        real = data[torch.randint(len(data), (batch_size,))].to(device)
        both = torch.cat([real, generator(noise[0]).detach()])
        on_real, on_fake = discriminator(both + 0.1 * torch.randn_like(both)).chunk(2)
        second.zero_grad()
        (discriminator_loss(on_real, on_fake) + 0.1 * on_real.mean()).backward()  # labels of 0.9
        second.step()
        generator_step(*pair, first, noise[1])
    return generator
