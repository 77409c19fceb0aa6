"""These travel in the handout, so students can read them."""

import itertools
import math

import numpy as np
import pytest
import torch
from torch import nn

from grader.checks import assert_close, assert_distribution, assert_unchanged, check, run_inside

USE_RNG = "Draw from the generator that you are given, not from `np.random` or a new one."


def assert_kind(array, kinds, shape, name):
    """`kinds` is "iu" for integers, or "b" for truth values."""
    what = "a boolean" if kinds == "b" else "an integer"
    is_right_kind = isinstance(array, np.ndarray) and array.dtype.kind in kinds
    assert is_right_kind, f"`{name}` should be {what} numpy array."
    assert array.shape == shape, f"`{name}` should have shape {shape}, not {array.shape}."


def assert_draws_from_rng(draw):
    first, again, other = (draw(np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert np.array_equal(first, again), "Equal generators gave different results."
    assert not np.array_equal(first, other), "Different generators gave the same result."


# Counting


@check("ngram")
@pytest.mark.parametrize(
    ("text", "n", "vocabulary", "alpha"),
    [([0, 1], 1, 3, 1.0), ([0, 1, 2], 2, 3, 0.5), ([0, 1, 0, 1, 1, 0, 1], 3, 2, 0.25)],
)
def test_ngram(student, reference, text, n, vocabulary, alpha):
    """Gives the smoothed table for n = 1, 2 and 3."""
    arguments = np.array(text), n, vocabulary, alpha
    table = assert_unchanged(student.ngram_table, *arguments)
    assert_close(table, reference.ngram_table(*arguments))


@check("perplexity")
def test_fair_die(student):
    """A fair die with four faces has perplexity 4."""
    assert_close(student.perplexity(np.full(4, 0.25), np.array([3, 0, 3])), 4.0)


@check("perplexity")
@pytest.mark.parametrize(("text", "expected"), [([0, 1, 1], 4.0), ([0, 0], 8 / 7)])
def test_bigram_perplexity(student, text, expected):
    """A bigram table scores every token but the first."""
    table = np.array([[7 / 8, 1 / 8], [1 / 2, 1 / 2]])
    assert_close(assert_unchanged(student.perplexity, table, np.array(text)), expected)


@check("perplexity")
def test_extremes(student):
    """A long text gives a finite answer, and an impossible token an infinite one."""
    assert_close(student.perplexity(np.full(5, 0.2), np.arange(2000) % 5), 5.0)
    assert_close(student.perplexity(np.array([1.0, 0.0]), np.array([0, 1])), math.inf)


# Batches. No token of these texts appears twice, so each tells us where it came from.


def starts_of(rows, text):
    """Where each row begins in the text. Fails unless each is a run of consecutive tokens."""
    text, starts = text.tolist(), []
    for row in rows.tolist():
        starts.append(text.index(row[0]) if row[0] in text else 0)
        is_run = text[starts[-1] :][: len(row)] == row
        assert is_run, f"{row} is not a run of consecutive tokens from the text {text}."
    return np.array(starts)


def assert_batch(student, text, batch_size, length, rng):
    inputs, targets = assert_unchanged(student.next_token_batch, text, batch_size, length, rng)
    assert_kind(inputs, "iu", (batch_size, length), "inputs")
    assert_kind(targets, "iu", (batch_size, length), "targets")
    starts = starts_of(inputs, text)
    assert (starts_of(targets, text) == starts + 1).all(), "Each target should follow its input."
    return starts


def assert_uniform_starts(student, text, length, rng):
    starts, room = assert_batch(student, text, 900, length, rng), len(text) - length
    assert_distribution(starts, size=900, probabilities=dict.fromkeys(range(room), 1 / room))


@check("batches")
def test_only_window(student, rng):
    """A text with room for one window gives that window every time."""
    batch = student.next_token_batch(np.array([5, 2, 7, 4]), 2, 3, rng)
    assert_close(batch, (np.array([[5, 2, 7]] * 2), np.array([[2, 7, 4]] * 2)))


@check("batches", hint="Six tokens leave three starts for a window of three: 0, 1 and 2.")
def test_starts(student, rng):
    """Every start is equally likely, the first and the last included."""
    assert_uniform_starts(student, np.array([5, 2, 7, 4, 9, 0]), 3, rng)


@check("batches", hint=USE_RNG)
def test_batches_use_rng(student):
    """The starts come from `rng`."""
    assert_draws_from_rng(lambda rng: student.next_token_batch(np.arange(50), 9, 2, rng)[0])


# Training


def settings(**changes):
    usual = {"steps": 3, "batch_size": 4, "length": 5, "rate": 0.1, "device": "cpu"}
    return usual | {"rng": np.random.default_rng(0)} | changes


def watch(train, text, options):
    """For each step: what the model was shown, and the loss's gradient for its logits."""
    seen = []

    class Watched(nn.Module):
        def __init__(self):
            super().__init__()
            self.scores = nn.Parameter(torch.zeros(len(text), dtype=torch.float64))

        def forward(self, tokens):
            logits, shown = self.scores.repeat(*tokens.shape, 1), tokens.numpy().copy()
            if logits.requires_grad:
                logits.register_hook(lambda grad: seen.append((shown, grad.numpy().copy())))
            return logits

    train(Watched(), text, **options)
    return seen


def watched_steps(train, size, options):
    """A text, and arrays over the steps: the inputs, the targets and which places were scored."""
    text = np.random.default_rng(size).permutation(size)
    seen = run_inside(watch, train, text, options)
    steps, shape = options["steps"], (options["batch_size"], options["length"])
    assert len(seen) == steps, f"There should be {steps} backward passes, not {len(seen)}."
    assert all(shown.shape == shape for shown, _ in seen), f"Batches should have shape {shape}."
    inputs, gradients = map(np.array, zip(*seen, strict=True))
    # The gradient is negative at the target alone. Logits that start at 0 fix its size.
    total = -gradients[0].min(axis=-1).sum() / (1 - 1 / size)
    assert abs(total - 1) < 1e-4, "The loss should be the mean cross-entropy of the raw logits."
    return text, inputs, gradients.argmin(axis=-1), gradients.any(axis=-1)


def assert_causal_steps(student, size, options):
    text, inputs, targets, scored = watched_steps(student.train_causal, size, options)
    assert scored.all(), "Every place in the batch should count towards the loss."
    starts = starts_of(np.concatenate(inputs), text)
    follows = starts_of(np.concatenate(targets), text) == starts + 1
    assert follows.all(), "The target at each place should be the token after the input there."
    assert (inputs != inputs[0]).any(), "Every step had the same batch."


def assert_masked_steps(student, size, options):
    text, inputs, targets, scored = watched_steps(student.train_masked, size, options)
    hidden, share = inputs == options["mask_id"], options["share"]
    assert hidden.any(), "The model was never shown `mask_id`."
    assert (scored == hidden).all(), "The loss should count the hidden places, and no others."
    originals = np.where(hidden, targets, inputs)
    starts_of(np.concatenate(originals), text)  # the targets fill the gaps
    assert_distribution(hidden, size=hidden.size, probabilities={True: share, False: 1 - share})
    assert (originals != originals[0]).any(), "Every step had the same batch."
    assert (hidden != hidden[0]).any(), "Every step hid the same places."


def trained_table(train, text, options):
    """Train a model whose logits are one row of a table for each token."""
    table = torch.tensor(np.random.default_rng(0).normal(size=(7, 6)))
    model = train(nn.Embedding.from_pretrained(table, freeze=False), text, **options)
    assert isinstance(model, nn.Module), "Training should return the model."
    return model.weight.detach()


def assert_same_steps(student, reference, name, text, options):
    """For a text whose windows are all alike, so that chance plays no part."""
    got = run_inside(trained_table, getattr(student, name), np.array(text), options)
    expected = run_inside(trained_table, getattr(reference, name), np.array(text), options)
    assert_close(got, expected, atol=1e-5, name="the trained weights")


@check("train_causal")
def test_causal_batches(student):
    """Each step scores the next token at every place of a new batch."""
    assert_causal_steps(student, 20, settings())


@check("train_causal")
def test_causal_steps(student, reference):
    """Three steps end at the right weights."""
    assert_same_steps(student, reference, "train_causal", [0, 3, 1, 3, 5, 2], settings())


# Decoding


@check("decoding")
def test_greedy(student):
    """Greedy decoding gives everything to the most probable token."""
    result = assert_unchanged(student.greedy, np.array([0.2, 0.5, 0.3]))
    assert_close(result, np.array([0.0, 1, 0]))


@check("decoding")
@pytest.mark.parametrize(("temperature", "odds"), [(1.0, [1, 4]), (2.0, [1, 2]), (0.5, [1, 16])])
def test_temperature(student, temperature, odds):
    """Odds of 1 to 4 soften at a high temperature and sharpen at a low one."""
    result = assert_unchanged(student.with_temperature, np.log([1, 4]), temperature)
    assert_close(result, np.array(odds) / sum(odds))


@check("decoding")
def test_large_logits(student):
    """Large logits and a low temperature give finite probabilities."""
    result = student.with_temperature(np.array([1000.0, -1000, 1000]), 0.01)
    assert_close(result, np.array([0.5, 0, 0.5]))


@check("decoding")
@pytest.mark.parametrize(
    ("name", "setting", "shares"),
    [
        ("top_k", 2, [0, 8, 0, 4]),
        ("top_k", 9, [1, 8, 3, 4]),
        ("top_p", 0.6, [0, 8, 0, 4]),
        ("top_p", 0.75, [0, 8, 0, 4]),
        ("top_p", 0.1, [0, 8, 0, 0]),
        ("top_p", 1.0, [1, 8, 3, 4]),
    ],
)
def test_truncation(student, name, setting, shares):
    """Top-k and top-p keep the right tokens, and rescale them."""
    result = assert_unchanged(getattr(student, name), np.array([1, 8, 3, 4]) / 16, setting)
    assert_close(result, np.array(shares) / sum(shares))


@check("decoding", hint="Choose tokens by their rank, not by comparing them with a threshold.")
@pytest.mark.parametrize(("name", "setting"), [("greedy", ()), ("top_k", (1,)), ("top_p", (0.3,))])
def test_ties(student, name, setting):
    """When one token is wanted and two are tied, only one is kept."""
    result = getattr(student, name)(np.array([0.4, 0.2, 0.4]), *setting)
    assert_close(np.sort(result), np.array([0.0, 0, 1]), name="the sorted probabilities")
    assert result[1] == 0, "The least probable token was kept."


def certain_of_sum(window):
    """Certain that the next token is the last digit of the window's sum."""
    return np.eye(10)[sum(window) % 10]


@check("generate")
@pytest.mark.parametrize(
    ("prefix", "context", "rest"),
    [([1, 1], 2, [2, 3, 5, 8, 3]), ([1], 3, [1, 2, 4, 7]), ([9, 4, 2], 1, [2]), ([7], 2, [])],
)
def test_continuation(student, rng, prefix, context, rest):
    """Continues a prefix when each token is the last digit of its context's sum."""
    result = assert_unchanged(student.generate, certain_of_sum, prefix, len(rest), context, rng)
    assert_close(result, prefix + rest)


def continuations(generate, table, prefix, count, runs, rng):
    """Many continuations under an n-gram table, each spelt as a string of digits."""

    def predict(window):
        return table[tuple(window)].copy()

    texts = [generate(predict, list(prefix), count, table.ndim - 1, rng) for _ in range(runs)]
    return ["".join(str(int(token)) for token in text[len(prefix) :]) for text in texts]


def assert_continuations(student, table, prefix, count, runs, rng):
    chances = {}
    for rest in itertools.product(range(len(table)), repeat=count):
        text = (*prefix, *rest)
        grams = [text[: len(prefix) + at + 1][-table.ndim :] for at in range(count)]
        chances["".join(map(str, rest))] = math.prod(table[gram] for gram in grams)
    drawn = run_inside(continuations, student.generate, table, prefix, count, runs, rng)
    assert_distribution(drawn, size=runs, probabilities=chances)


@check("generate", hint="Draw each token afresh, with the probabilities that `predict` returns.")
def test_sampling(student, rng):
    """Each two-token continuation turns up as often as it should."""
    assert_continuations(student, np.array([[0.2, 0.8], [0.6, 0.4]]), [0], 2, 500, rng)


@check("generate", hint=USE_RNG)
def test_generate_uses_rng(student):
    """The tokens come from `rng`."""
    arguments = student.generate, np.full((4, 4), 0.25), [0], 20, 1
    assert_draws_from_rng(lambda rng: run_inside(continuations, *arguments, rng))


# Masking


def assert_masks_tokens(student, tokens, share, mask_id, rng):
    masked, hidden = assert_unchanged(student.mask_tokens, tokens, share, mask_id, rng)
    assert_kind(masked, "iu", tokens.shape, "masked")
    assert_kind(hidden, "b", tokens.shape, "hidden")
    assert (masked[hidden] == mask_id).all(), "The hidden places should hold `mask_id`."
    assert (masked == tokens)[~hidden].all(), "The other places should keep their tokens."
    assert_distribution(hidden, size=hidden.size, probabilities={True: share, False: 1 - share})
    return hidden


@check("mask_tokens")
def test_mask_tokens(student, rng):
    """Hides about a fifth of the tokens, and other places in each row."""
    hidden = assert_masks_tokens(student, np.arange(1200).reshape(30, 40) % 7, 0.2, 7, rng)
    assert (hidden != hidden[0]).any(), "Every row hides the same places."
    assert len(set(hidden.sum(axis=1))) > 1, "Every row hides the same number of tokens."


@check("mask_tokens", hint=USE_RNG)
def test_mask_tokens_uses_rng(student):
    """The hidden places come from `rng`."""
    assert_draws_from_rng(lambda rng: student.mask_tokens(np.arange(60), 0.5, 60, rng)[1])


def loss_and_gradient(function, first, *rest):
    loss = function(first.requires_grad_(), *rest)
    assert torch.is_tensor(loss), "The loss should be a tensor."
    assert loss.requires_grad, "The loss should stay in the graph, so that `backward` works."
    loss.sum().backward()
    return loss, torch.zeros_like(first) if first.grad is None else first.grad


def assert_loss(student, reference, name, *arrays):
    arguments = [torch.tensor(array) for array in arrays]
    value, gradient = run_inside(loss_and_gradient, getattr(reference, name), *arguments)
    loss = assert_unchanged(getattr(student, name), *arguments)
    assert_close(loss.double() if torch.is_tensor(loss) else loss, value, name="the loss")
    got = run_inside(loss_and_gradient, getattr(student, name), *arguments)[1]
    assert_close(got, gradient, name="the loss's gradient")


HIDDEN = [[[1, 0, 0], [0, 0, 0]], [[1, 0, 1], [0, 1, 0]], [[0, 0, 0], [0, 0, 0]]]


@check("train_masked")
@pytest.mark.parametrize("hidden", HIDDEN)
def test_masked_cross_entropy(student, reference, hidden):
    """The loss is right with one place hidden, with three and with none."""
    logits, targets = np.arange(24.0).reshape(2, 3, 4) % 5, np.array([[0, 3, 1], [2, 2, 0]])
    assert_loss(student, reference, "masked_cross_entropy", logits, targets, np.array(hidden) == 1)


@check("train_masked")
def test_masked_batches(student):
    """Each step masks a new batch, and scores the hidden tokens only."""
    assert_masked_steps(student, 20, settings(share=0.3, mask_id=20, batch_size=12))


@check("train_masked")
def test_masked_steps(student, reference):
    """Three steps with every token hidden end at the right weights."""
    assert_same_steps(student, reference, "train_masked", [2] * 9, settings(share=1.0, mask_id=6))


def assert_masks_patches(student, shape, size, count, rng):
    """Returns which patches are hidden, with a row for each image."""
    images = np.arange(1.0, 1 + math.prod(shape)).reshape(shape)
    masked, hidden = assert_unchanged(student.mask_patches, images, size, count, rng)
    assert_kind(hidden, "b", shape, "hidden")
    assert_close(masked, images * ~hidden, name="`masked`")
    patches = hidden[:, ::size, ::size]
    for down, across in itertools.product(range(size), repeat=2):
        is_whole = (hidden[:, down::size, across::size] == patches).all()
        assert is_whole, "Each patch should be wholly hidden or wholly visible."
    counts = sorted(set(patches.sum(axis=(1, 2)).tolist()))
    assert counts == [count], f"Each image should have {count} hidden patches; found {counts}."
    return patches.reshape(len(images), -1)


def assert_uniform_patches(student, shape, size, count, rng):
    patches = assert_masks_patches(student, shape, size, count, rng)
    choices = [str(c) for c in itertools.combinations(range(patches.shape[1]), count)]
    drawn = [str(tuple(np.flatnonzero(row).tolist())) for row in patches]
    chances = dict.fromkeys(choices, 1 / len(choices))
    assert_distribution(drawn, size=len(patches), probabilities=chances)


@check("pixels")
def test_patches(student, rng):
    """Hides exactly three of the six patches in each image."""
    assert_masks_patches(student, (15, 4, 6), 2, 3, rng)


@check("pixels", hint="Choose the patches afresh for each image.")
def test_patches_are_uniform(student, rng):
    """Each of three patches is equally likely to be the hidden one."""
    assert_uniform_patches(student, (300, 2, 6), 2, 1, rng)


@check("pixels", hint=USE_RNG)
def test_patches_use_rng(student):
    """The patches come from `rng`."""
    assert_draws_from_rng(lambda rng: student.mask_patches(np.ones((5, 4, 6)), 1, 9, rng)[1])


@check("pixels")
@pytest.mark.parametrize("hidden", HIDDEN)
def test_masked_squared_error(student, reference, hidden):
    """The loss is right with one pixel hidden, with three and with none."""
    predicted, images = np.array([[[3.0, 5, 0]], [[1, 4, 9]]]), np.ones((2, 1, 3))
    hidden = np.array(hidden)[:, None] == 1
    assert_loss(student, reference, "masked_squared_error", predicted, images, hidden)


# Probes and power laws


@check("probe")
@pytest.mark.parametrize(("classes", "penalty"), [(2, 1.0), (3, 4.0)])
def test_probe(student, reference, classes, penalty):
    """Fits four examples, also when a class has none."""
    arguments = np.array([[0.0], [1], [2], [5]]), np.array([0, 0, 0, 1]), classes, penalty
    result = assert_unchanged(student.linear_probe, *arguments)
    assert_close(result, reference.linear_probe(*arguments))


@check("power_law")
@pytest.mark.parametrize("floor", [0.0, 2.0])
def test_exact_law(student, floor):
    """Recovers a = 8 and b = 0.5 from exact losses."""
    sizes, losses = np.array([4, 16, 64]), floor + np.array([4.0, 2, 1])
    assert_close(assert_unchanged(student.fit_power_law, sizes, losses, floor), (8.0, 0.5))


@check("power_law")
def test_noisy_law(student, reference):
    """Uses every point when they do not lie on a line."""
    arguments = np.array([10, 20, 100, 1000]), np.array([5.0, 3, 2.5, 1.25]), 1.0
    assert_close(student.fit_power_law(*arguments), reference.fit_power_law(*arguments))
