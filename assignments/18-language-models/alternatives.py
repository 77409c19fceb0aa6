"""Right answers written another way. `grader audit` requires each to pass."""

import collections
import functools

import numpy as np
import torch
from torch import nn

from grader.variants import alternative
from solutions.language_models import mask_tokens, next_token_batch
from solutions.pretraining import masked_cross_entropy

# Counting and batches


@alternative("ngram_table")
def with_a_counter(text, n, vocabulary, alpha):
    counts = np.zeros([vocabulary] * n)
    grams = collections.Counter(tuple(text[at : at + n]) for at in range(len(text) - n + 1))
    for gram, count in grams.items():
        counts[gram] = count
    return (counts + alpha) / (counts.sum(-1)[..., None] + alpha * vocabulary)


@alternative("perplexity")
def in_bits(table, text):
    ends = range(table.ndim, len(text) + 1)
    return 2 ** -np.mean([np.log2(table[tuple(text[end - table.ndim : end])]) for end in ends])


@alternative("next_token_batch")
def row_by_row(text, batch_size, length, rng):
    ends = [rng.integers(length + 1, len(text), endpoint=True) for _ in range(batch_size)]
    rows = np.stack([text[end - length - 1 : end] for end in ends])
    return [rows[:, :-1], rows[:, 1:]]


@alternative("train_causal")
def as_a_plain_loop(model, text, *, steps, batch_size, length, rate, rng, device):
    """Draws its batches first, clears gradients last, and logs a loss without training on it."""
    optimiser = torch.optim.Adam(model.to(device).train().parameters(), rate)
    for batch in [next_token_batch(text, batch_size, length, rng) for _ in range(steps)][::-1]:
        inputs, targets = (torch.from_numpy(array).to(device) for array in batch)
        nn.CrossEntropyLoss()(model(inputs).permute(0, 2, 1), targets).backward()
        optimiser.step()
        model.zero_grad()
    with torch.no_grad():
        print(nn.functional.cross_entropy(model(inputs).mT, targets))
    return model.eval()


# Decoding: ties broken the other way, three samplers, and a cache


@alternative("greedy")
def last_of_the_best(p):
    return np.eye(len(p))[len(p) - 1 - p[::-1].argmax()]


@alternative("with_temperature")
def by_log_sum_exp(logits, temperature):
    return np.exp(logits / temperature - np.logaddexp.reduce(logits / temperature))


alternative("top_k", "np.argsort(-p)[:k]", 'np.argsort(p, kind="stable")[-k:]')


@alternative("top_p")
def token_by_token(p, mass):
    kept = np.zeros(len(p))
    for token in sorted(range(len(p)), key=lambda token: (p[token], token), reverse=True):
        kept[token] = p[token]
        if kept.sum() >= mass:
            break
    return kept / kept.sum()


alternative("generate", "rng.choice(len(p), p=p)", "np.sum(p.cumsum()[:-1] <= rng.random())")
alternative("generate", "rng.choice(len(p), p=p)", "rng.multinomial(1, p).argmax()")
alternative("generate", "rng.choice(len(p), p=p)", "(np.log(p) + rng.gumbel(size=len(p))).argmax()")


@alternative("generate")
def with_a_cache(predict, prefix, count, context, rng):
    cached = functools.cache(lambda *window: predict(list(window)))
    window, new = collections.deque(prefix, context), []
    while len(new) < count:
        p = cached(*window)
        new.append(rng.choice(np.arange(len(p)), p=p))
        window.append(new[-1])
    return prefix + new


# Masking


@alternative("mask_tokens")
def by_binomial(tokens, share, mask_id, rng):
    masked, hidden = tokens.copy(), rng.binomial(1, share, tokens.shape).astype(bool)
    masked[hidden] = mask_id
    return masked, hidden


@alternative("masked_cross_entropy")
def with_an_ignored_index(logits, targets, hidden):
    if not hidden.any():
        return torch.tensor(0.0, requires_grad=True)
    return nn.functional.cross_entropy(logits.mT, targets.masked_fill(~hidden, -100))


@alternative("train_masked")
def with_a_closure(model, text, *, share, mask_id, steps, batch_size, length, rate, rng, device):
    """Masks one row at a time, and lets the optimiser ask for the loss."""
    optimiser = torch.optim.Adam(model.to(device).parameters(), rate)

    def closure():
        tokens = next_token_batch(text, batch_size, length, rng)[0]
        rows = [(row, *mask_tokens(row, share, mask_id, rng)) for row in tokens]
        parts = zip(*rows, strict=True)
        targets, inputs, hidden = (torch.tensor(np.array(part), device=device) for part in parts)
        optimiser.zero_grad(set_to_none=False)
        masked_cross_entropy(model(inputs), targets, hidden).backward()

    for _ in range(steps):
        optimiser.step(closure)
    return model


@alternative("mask_patches")
def image_by_image(images, size, count, rng):
    hidden, columns = np.zeros(images.shape, bool), images.shape[2] // size
    for mask in hidden:
        for patch in rng.choice(mask.size // size**2, count, replace=False):
            top, left = size * (patch // columns), size * (patch % columns)
            mask[top : top + size, left : left + size] = True
    return images * ~hidden, hidden


@alternative("masked_squared_error")
def by_weighting(predicted, images, hidden):
    return (hidden * (images - predicted) ** 2).sum() / max(1, hidden.sum().item())


# Probes and power laws


@alternative("linear_probe")
def by_normal_equations(features, labels, classes, penalty):
    F = np.column_stack([features, np.ones(len(features))])
    shrinkage = np.diag([penalty] * features.shape[1] + [0])
    fit = np.linalg.solve(F.T @ F + shrinkage, F.T @ np.eye(classes)[labels])
    return fit[:-1], fit[-1]


@alternative("fit_power_law")
def in_base_ten(sizes, losses, floor):
    x, y = np.log10(sizes), np.log10(losses - floor)
    b = -np.cov(x, y)[0, 1] / x.var(ddof=1)
    return [10 ** (y.mean() + b * x.mean()), b]
