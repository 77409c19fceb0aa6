"""Known wrong answers. A student whose output matches one is given its hint."""

import numpy as np
import torch
from torch import nn

from grader.variants import equivalent, mistake
from solutions.language_models import next_token_batch

# Counting

mistake(
    "ngram_table",
    "np.add.at(counts, tuple(sliding_window_view(text, n).T), 1)",
    "counts[tuple(sliding_window_view(text, n).T)] += 1",
    hint="`counts[indices] += 1` counts a repeated n-gram only once. Use `np.add.at`, or a loop.",
)
mistake(
    "ngram_table",
    "counts.sum(axis=-1, keepdims=True)",
    "counts.sum()",
    hint="The whole table sums to 1. Each context needs its own distribution, along the last axis.",
)
mistake(
    "ngram_table",
    "counts.sum(axis=-1, keepdims=True)",
    "(counts.sum(axis=-1, keepdims=True) - alpha * (vocabulary - 1))",
    hint="Every token's count gains alpha, so the total gains alpha times the vocabulary.",
)
mistake(
    "perplexity",
    "np.exp(-np.log(probabilities).mean())",
    "-np.log(probabilities).mean()",
    hint="This is the mean loss. Perplexity is e to that power.",
)
mistake(
    "perplexity",
    ".mean()",
    ".sum() / len(text)",
    hint="The first n - 1 tokens are not scored, so they should not be counted in the mean.",
)
mistake(
    "perplexity",
    "np.exp(-np.log(probabilities).mean())",
    "probabilities.prod() ** (-1 / len(probabilities))",
    hint="A product of many probabilities rounds to 0. Add their logarithms instead.",
)

# Batches and training

mistake(
    "next_token_batch",
    "places + 1",
    "places",
    hint="The targets equal the inputs, so a model would learn to copy. Shift them by one token.",
)
mistake(
    "next_token_batch",
    "len(text) - length,",
    "max(1, len(text) - length - 1),",
    hint="The last start is never chosen. `rng.integers` already leaves out its upper bound.",
)
mistake(
    "train_causal",
    "targets.flatten()",
    "inputs.flatten()",
    hint="The model is scored against its own inputs. Its loss will fall to 0, and it will have "
    "learnt only to copy. Use the shifted targets.",
)
mistake(
    "train_causal",
    "model(inputs).flatten(end_dim=1), targets.flatten()",
    "model(inputs)[:, -1], targets[:, -1]",
    hint="Only the last place of each window is scored. Every place has a target to learn from.",
)


@mistake(
    "train_causal",
    hint="Gradients are never cleared, so each step uses the sum of all so far. Call "
    "`optimiser.zero_grad()` at every step.",
)
def never_clearing(model, text, *, steps, batch_size, length, rate, rng, device):
    optimiser = torch.optim.Adam(model.to(device).parameters(), lr=rate)
    for _ in range(steps):
        batch = next_token_batch(text, batch_size, length, rng)
        inputs, targets = torch.tensor(np.array(batch), device=device)
        nn.functional.cross_entropy(model(inputs).mT, targets).backward()
        optimiser.step()
    return model


# Decoding

mistake(
    "greedy",
    "top_k(p, 1)",
    "(p == p.max()) / np.sum(p == p.max())",
    hint="Tied tokens share the probability. Greedy decoding picks just one of them.",
)
mistake(
    "with_temperature",
    "logits[None] /",
    "softmax(logits[None]) /",
    hint="The temperature is applied to probabilities. Divide the logits, and take one softmax.",
)
mistake(
    "with_temperature",
    "logits[None] / temperature",
    "logits[None]",
    hint="The temperature has no effect. Dividing probabilities by it cancels when you rescale "
    "them, so divide the logits.",
)
mistake(
    "with_temperature",
    "softmax(logits[None] / temperature)[0]",
    "np.exp(logits / temperature) / np.exp(logits / temperature).sum()",
    hint="The exponential overflows. Subtract the largest logit first, which changes nothing else.",
)
mistake(
    "top_k",
    "restricted / restricted.sum()",
    "restricted",
    hint="The tokens that are kept must be rescaled to sum to 1.",
)
mistake(
    "top_k",
    "np.argsort(-p)[:k]",
    "p >= np.sort(p)[::-1][:k][-1]",
    hint="A threshold keeps every token that ties with the last one. Choose tokens by their rank.",
)
mistake(
    "top_p",
    "int(np.sum(totals < mass)) + 1",
    "max(1, int(np.sum(totals <= mass)))",
    hint="The token that takes the total past `mass` is dropped, so what is left falls short. "
    "Keep that token too.",
)
mistake(
    "top_p",
    "totals < mass",
    "totals <= mass",
    hint="A total that equals `mass` is already enough, and needs no further token.",
)
mistake(
    "generate",
    "tokens[-context:]",
    "prefix[-context:]",
    hint="Every token is predicted from the prefix alone. Feed each new token back in.",
)
mistake(
    "generate",
    "tokens[-context:]",
    "tokens",
    hint="`predict` is given the whole text. It takes only the last `context` tokens.",
)
mistake(
    "generate",
    "rng.choice(len(p), p=p)",
    "p.argmax()",
    hint="This always takes the most probable token. Draw one with the probabilities given.",
)
mistake(
    "generate",
    "list(prefix)",
    "prefix",
    hint="The new tokens are appended to the caller's own list. Start from a copy.",
)

# Masking

mistake(
    "mask_tokens",
    "< share",
    ">= share",
    hint="`share` is the probability of hiding a token, not of keeping it.",
)
mistake(
    "mask_tokens",
    "rng.random(tokens.shape)",
    "np.broadcast_to(rng.random(tokens.shape[-1]), tokens.shape)",
    hint="Every row hides the same places. Draw one random number for each token.",
)
mistake(
    "masked_cross_entropy",
    "total / hidden.sum().clamp(min=1)",
    "nn.functional.cross_entropy(logits.mT, targets)",
    hint="The visible places count too, and a model can get those right by copying. Score only "
    "the hidden ones.",
)
mistake(
    "masked_cross_entropy",
    "hidden.sum().clamp(min=1)",
    "hidden.numel()",
    hint="The total is divided by the number of all places. Divide by the number of hidden ones.",
)
mistake(
    "masked_cross_entropy",
    ".clamp(min=1)",
    "",
    hint="With nothing hidden this is 0 / 0, which is `nan`. The loss should then be 0.",
)
mistake(
    "train_masked",
    "model(inputs)",
    "model(targets)",
    hint="The model is shown the original tokens, answers included. Show it the masked ones.",
)
mistake(
    "mask_patches",
    "ranks < count",
    "rng.random(ranks.shape) < count / (rows * columns)",
    hint="Deciding for each patch separately gets the count right only on average. Choose exactly "
    "`count` of them.",
)
mistake(
    "mask_patches",
    "rng.random((batch, rows * columns)).argsort()",
    "np.tile(rng.permutation(rows * columns), (batch, 1))",
    hint="Every image hides the same patches. Choose afresh for each.",
)
mistake(
    "masked_squared_error",
    "[hidden].square().sum() / hidden.sum().clamp(min=1)",
    ".square().mean()",
    hint="The visible pixels count too. Score only the hidden ones.",
)
mistake(
    "masked_squared_error",
    "hidden.sum().clamp(min=1)",
    "hidden.numel()",
    hint="The total is divided by the number of all pixels. Divide by the number of hidden ones.",
)

# Probes and power laws


@mistake("linear_probe", hint="The bias is penalised along with the weights. Leave it out.")
def penalising_the_bias(features, labels, classes, penalty):
    F = np.column_stack([features, np.ones(len(features))])
    fit = np.linalg.solve(F.T @ F + penalty * np.eye(F.shape[1]), F.T @ np.eye(classes)[labels])
    return fit[:-1], fit[-1]


mistake(
    "linear_probe",
    "range(classes)",
    "np.unique(labels)",
    hint="A class with no example still needs its column. Take their number from `classes`.",
)
mistake(
    "fit_power_law",
    "losses - floor",
    "losses",
    hint="Only the part of the loss above the floor follows a power law. Subtract the floor first.",
)
mistake(
    "fit_power_law",
    "-slope",
    "slope",
    hint="The law has N to the power of minus b, so b is minus the line's slope.",
)
mistake(
    "fit_power_law",
    "np.exp(intercept)",
    "intercept",
    hint="The line's intercept is the logarithm of a.",
)

# These change helpers from earlier assignments, in ways that cannot matter here.

for total in ("logits.max", "weights.sum"):
    equivalent(
        "with_temperature",
        f"{total}(axis=1, keepdims=True)",
        f"{total}(axis=1, keepdims=False)",
        reason="There is only one row, so the result broadcasts in the same way.",
    )
equivalent(
    "linear_probe",
    "1e-12 * s[0]",
    "1e-12 / s[0]",
    reason="The penalty is positive, so a singular value near either cutoff contributes nothing.",
)
equivalent(
    "linear_probe",
    "y - y_mean",
    "y + y_mean",
    reason="The features are centred, so the columns of U are orthogonal to a constant.",
)
