"""Only the judge sees these. They carry the points."""

import math

import numpy as np
import pytest
import torch

from grader.checks import (
    assert_close,
    assert_distribution,
    assert_learns,
    assert_unchanged,
    check,
    run_inside,
)

from .public_checks import (
    USE_RNG,
    assert_batch,
    assert_causal_steps,
    assert_continuations,
    assert_draws_from_rng,
    assert_loss,
    assert_masked_steps,
    assert_masks_patches,
    assert_masks_tokens,
    assert_same_steps,
    assert_uniform_patches,
    assert_uniform_starts,
    continuations,
    settings,
    starts_of,
)


def assert_same(student, reference, name, *arguments):
    result = assert_unchanged(getattr(student, name), *arguments)
    assert_close(result, getattr(reference, name)(*arguments))


def random_table(seed, vocabulary, n):
    return np.random.default_rng(seed).dirichlet(np.full(vocabulary, 2.0), (vocabulary,) * (n - 1))


# Counting


@check("ngram", weight=2)
@pytest.mark.parametrize(("n", "vocabulary", "alpha"), [(1, 6, 0.3), (2, 5, 2.0), (3, 4, 0.01)])
def test_ngram(student, reference, n, vocabulary, alpha):
    """Counts and smooths a text in which n-grams repeat."""
    text = np.random.default_rng(20).integers(vocabulary, size=70)
    assert_same(student, reference, "ngram_table", text, n, vocabulary, alpha)


@check("ngram", hint="Try n = 4, a text of n tokens, one repeated token and unused tokens.")
@pytest.mark.parametrize(("text", "n"), [([2, 0, 1, 1], 4), ([1] * 6, 2), ([0], 1)])
def test_sparse_ngram(student, reference, text, n):
    """Handles short texts, and contexts and tokens that never occur."""
    assert_same(student, reference, "ngram_table", np.array(text), n, 5, 0.7)


@check("perplexity", weight=2, hint="Average over the tokens that you score.")
@pytest.mark.parametrize(("n", "length"), [(1, 9), (2, 14), (3, 11), (4, 4)])
def test_perplexity(student, reference, n, length):
    """Gives the perplexity for any n."""
    text = np.random.default_rng(21).integers(5, size=length)
    assert_same(student, reference, "perplexity", random_table(22, 5, n), text)


@check("perplexity", hint="Add logarithms, and do not clip the probabilities.")
def test_extremes(student, reference):
    """Handles a long text, and tables with zeros."""
    text = np.random.default_rng(23).integers(6, size=3000)
    assert_same(student, reference, "perplexity", random_table(24, 6, 2), text)
    table = np.array([[0.0, 1.0], [0.3, 0.7]])
    assert_same(student, reference, "perplexity", table, np.array([0, 1, 1, 0]))
    assert_close(student.perplexity(table, np.array([1, 0, 0, 1])), math.inf)


# Batches


@check("batches")
@pytest.mark.parametrize(("size", "batch_size", "length"), [(30, 7, 4), (9, 1, 8), (5, 6, 1)])
def test_batch(student, rng, size, batch_size, length):
    """Inputs are windows of the text, and each target is the token after its input."""
    assert_batch(student, rng.permutation(40)[:size], batch_size, length, rng)


@check("batches", hint=f"Include the first start and the last. {USE_RNG}")
@pytest.mark.parametrize(("size", "length"), [(9, 5), (4, 2)])
def test_starts(student, rng, size, length):
    """Starts are uniform and independent, and come from `rng`."""
    text = rng.permutation(20)[:size]
    assert_uniform_starts(student, text, length, rng)
    starts = starts_of(student.next_token_batch(text, 800, length, rng)[0], text)
    alike = 1 / (size - length)
    chances = {True: alike, False: 1 - alike}
    assert_distribution(starts[::2] == starts[1::2], size=400, probabilities=chances)
    assert_draws_from_rng(lambda rng: student.next_token_batch(text, 40, length, rng)[0])


# Training


def renamed_text(reference, rng):
    """Training text and unseen windows, with the tokens renumbered.

    Only training can then tell a model anything about them.
    """
    language, names = reference.Language(), rng.permutation(48)
    text = names[language.text(27_000, rng)]
    return text[7000:], text[:7000].reshape(1000, 7)


def loss_at(place):
    """At one place only, whose answer the model was not shown."""

    def loss(logits, answers):
        scores = torch.tensor(logits[:, place])
        return torch.nn.functional.cross_entropy(scores, torch.tensor(answers)).item()

    return loss


def on_new_model(train, TinyModel, causal, options):
    """`train` with its options, and a new model that always starts from the same weights."""

    def train_new_model(text, device):
        torch.manual_seed(0)
        model = TinyModel(48, options["length"], 32, 1, causal)
        return train(model, text, **options | {"device": device})

    return train_new_model


@check("train_causal", weight=2, hint="Draw a new batch for each step, and score all its places.")
@pytest.mark.parametrize(("steps", "batch_size", "length"), [(4, 7, 3), (5, 6, 6), (9, 1, 2)])
def test_causal_batches(student, steps, batch_size, length):
    """Each step scores the next token at every place of a new batch."""
    assert_causal_steps(student, 31, settings(steps=steps, batch_size=batch_size, length=length))


@check("train_causal", hint="Make one Adam optimiser, and clear its gradients at every step.")
def test_causal_steps(student, reference):
    """Several steps end at the right weights."""
    options = settings(steps=6, batch_size=2, length=7, rate=0.04)
    assert_same_steps(student, reference, "train_causal", [4, 1, 4, 0, 2, 5, 4, 1], options)


@check("train_causal", weight=2)
def test_causal_learns(student, reference, rng, device):
    """Reaches a loss of 3.1 on new text, within 100 steps."""
    text, unseen = renamed_text(reference, rng)
    options = settings(steps=100, batch_size=32, length=6, rate=0.01, rng=rng)
    assert_learns(
        run_inside(on_new_model, student.train_causal, student.TinyModel, True, options),
        text,
        device=device,
        held_out=(unseen[:, :6], unseen[:, 6]),
        metric=loss_at(-1),
        at_most=3.1,  # a right run may pause near 2.8; ignoring the context gives 3.57
        steps=100,
    )


LARGE = {"widths": (16, 32, 64, 128), "steps": 150, "batch_size": 512}
SMALL = {"widths": (4, 8, 12, 16), "steps": 2, "batch_size": 4}


def train_and_describe(train, TinyModel, width, text, options):
    model = train(TinyModel(48, 16, width, 2, True), text, **options)
    logits = model(torch.as_tensor(text[None, :16], device=options["device"]))
    return {tensor.device.type for tensor in (logits, *model.parameters())}, logits


@check("train_causal", gpu_only=True, hint="Move the model and every batch to `device`.")
def test_four_sizes_on_gpu(student, reference, rng, device):
    """Trains four sizes of model on the GPU."""
    size, text = LARGE if device == "cuda" else SMALL, reference.Language().text(20_000, rng)
    options = settings(length=16, rate=3e-3, rng=rng, device=device)
    options |= {"steps": size["steps"], "batch_size": size["batch_size"]}
    for width in size["widths"]:
        arguments = student.train_causal, student.TinyModel, width, text, options
        devices, logits = run_inside(train_and_describe, *arguments)
        assert devices == {device}, "The model should stay on the device."
        assert logits.shape == (1, 16, 48), "There should be 48 logits at each place."
        assert logits.dtype == torch.float32, "The logits should be float32."
        assert logits.isfinite().all(), "The logits should be finite."


# Decoding

DISTINCT = np.array([5, 20, 0, 2, 25, 11, 1]) / 64  # exact in binary, and so are its totals
TIED = np.array([2, 4, 1, 4, 2, 2, 1]) / 16


def assert_rule(student, reference, name, p, *setting):
    """Any of the tokens with equal probabilities may be the ones kept."""
    result = assert_unchanged(getattr(student, name), p, *setting)
    expected = getattr(reference, name)(p, *setting)
    assert_close(result, expected, atol=1e300)  # the type and the shape
    for value in np.unique(p):
        assert_close(np.sort(result[p == value]), np.sort(expected[p == value]))


@check("decoding", hint="Try a tie for first place.")
@pytest.mark.parametrize("p", [DISTINCT, TIED, np.ones(1)])
def test_greedy(student, reference, p):
    """Greedy decoding gives everything to one most probable token."""
    assert_rule(student, reference, "greedy", p)


@check("decoding", hint="Try logits of ±1000 at a temperature of 0.01.")
@pytest.mark.parametrize("temperature", [0.01, 0.7, 40.0])
@pytest.mark.parametrize("logits", [[0.3, -1.2, 2.0, 1.9], [-1000, 999.98, 1000], [-990, -1000]])
def test_temperature(student, reference, logits, temperature):
    """Temperature reshapes the distribution, however large the logits."""
    assert_same(student, reference, "with_temperature", np.array(logits, float), temperature)


@check("decoding", weight=2, hint="Try ties at the cut, and a k larger than the vocabulary.")
@pytest.mark.parametrize("k", [1, 3, 4, 7, 10])
@pytest.mark.parametrize("p", [DISTINCT, TIED])
def test_top_k(student, reference, p, k):
    """Top-k keeps exactly k tokens, and rescales them."""
    assert_rule(student, reference, "top_k", p, k)


@check("decoding", weight=2, hint="Try ties, a total that equals `mass`, and a mass of 1.")
@pytest.mark.parametrize(
    ("p", "mass"),
    [
        *[(DISTINCT, mass) for mass in (0.01, 0.5, 45 / 64, 0.9, 1.0)],
        *[(TIED, mass) for mass in (0.2, 0.5, 0.7)],
        (np.full(10, 0.1), 1.0),  # the running total ends just short of 1
    ],
)
def test_top_p(student, reference, p, mass):
    """Top-p keeps just enough tokens to reach the mass, and rescales them."""
    assert_rule(student, reference, "top_p", p, mass)


def certain_of_hash(window):
    """Certain of a token that depends on the window's length, its tokens and their order."""
    return np.eye(11)[sum((at + 2) * (token + 1) for at, token in enumerate(window)) % 11]


@check("generate", hint="Try a prefix shorter than the context, a longer one, and a count of 0.")
@pytest.mark.parametrize(
    ("prefix", "count", "context"),
    [([3], 7, 4), ([8, 0, 5, 2, 6], 4, 3), ([1, 9], 3, 1), ([4, 7, 2], 2, 5), ([6, 6], 0, 2)],
)
def test_continuation(student, reference, rng, prefix, count, context):
    """Shows `predict` the right window each time, and returns the prefix with its continuation."""
    assert_same(student, reference, "generate", certain_of_hash, prefix, count, context, rng)


@check("generate", hint=f"Draw each token afresh. {USE_RNG}")
@pytest.mark.parametrize(("vocabulary", "prefix", "count"), [(3, [1, 0, 2], 2), (2, [0, 1], 3)])
def test_sampling(student, rng, vocabulary, prefix, count):
    """Continuations of a prefix turn up with their probabilities under a trigram model."""
    table = random_table(25, vocabulary, 3)
    assert_continuations(student, table, prefix, count, 1500, rng)
    arguments = student.generate, table, prefix, 60, 1
    assert_draws_from_rng(lambda rng: run_inside(continuations, *arguments, rng))


# Masking


@check("mask_tokens", hint="Try one axis and three, and shares of 0 and 1.")
@pytest.mark.parametrize(
    ("shape", "share"), [((3000,), 0.15), ((6, 20, 25), 0.7), ((4, 5), 0.0), ((3, 2), 1.0)]
)
def test_mask_tokens(student, rng, shape, share):
    """Hides the right share of tokens behind `mask_id`, and says which."""
    assert_masks_tokens(student, rng.integers(12, size=shape), share, 15, rng)


@check("mask_tokens", hint=f"Draw one random number for each token. {USE_RNG}")
def test_tokens_are_independent(student, rng):
    """Decides for each token separately, with `rng`."""
    tokens = rng.integers(9, size=(600, 4))
    hidden = assert_masks_tokens(student, tokens, 0.5, 9, rng)
    for pairs in (hidden[::2] == hidden[1::2], hidden[:, ::2] == hidden[:, 1::2]):
        assert_distribution(pairs, size=1200, probabilities={True: 0.5, False: 0.5})
    assert_draws_from_rng(lambda rng: student.mask_tokens(tokens[:20], 0.5, 9, rng)[1])


def hidden_places(shape, count):
    return np.random.default_rng(26).permutation(math.prod(shape)).reshape(shape) < count


@check("train_masked", weight=2, hint="Divide by the number of hidden places in the whole batch.")
@pytest.mark.parametrize(
    ("shape", "count", "scale"),
    [((3, 5, 7), 7, 1), ((2, 4, 4), 8, 1), ((1, 6, 3), 1, 1), ((4, 3, 5), 5, 1000)],
)
def test_masked_cross_entropy(student, reference, shape, count, scale):
    """The masked loss has the right value and gradient."""
    rng = np.random.default_rng(27)
    arrays = rng.uniform(-scale, scale, shape), rng.integers(shape[2], size=shape[:2])
    assert_loss(
        student, reference, "masked_cross_entropy", *arrays, hidden_places(shape[:2], count)
    )


@check("train_masked")
def test_nothing_hidden(student, reference):
    """With nothing hidden, the loss and its gradient are 0."""
    arrays = np.ones((3, 2, 5)), np.ones((3, 2), int), np.zeros((3, 2), bool)
    assert_loss(student, reference, "masked_cross_entropy", *arrays)


@check("train_masked", weight=2, hint="Draw a new batch and a new mask for each step.")
@pytest.mark.parametrize(("share", "mask_id"), [(0.2, 31), (0.6, 40)])
def test_masked_batches(student, share, mask_id):
    """Each step masks a new batch, and scores the hidden tokens only."""
    options = settings(share=share, mask_id=mask_id, steps=4, batch_size=25, length=6)
    assert_masked_steps(student, 31, options)


@check("train_masked", hint="Make one Adam optimiser, and clear its gradients at every step.")
def test_masked_steps(student, reference):
    """Several steps with every token hidden end at the right weights."""
    options = settings(share=1.0, mask_id=6, steps=6, batch_size=2, length=3, rate=0.3)
    assert_same_steps(student, reference, "train_masked", [4] * 7, options)


@check("train_masked")
def test_masked_learns(student, reference, rng, device):
    """Reaches a loss of 3.1 on the hidden words of new text, within 250 steps."""
    text, unseen = renamed_text(reference, rng)
    options = settings(share=0.25, mask_id=48, steps=250, batch_size=64, rate=0.005, rng=rng)
    assert_learns(
        run_inside(on_new_model, student.train_masked, student.TinyModel, False, options),
        text,
        device=device,
        held_out=(np.where(np.arange(5) == 2, 48, unseen[:, :5]), unseen[:, 2]),
        metric=loss_at(2),
        at_most=3.1,
        steps=250,
    )


@check("pixels", hint="Try patches of one pixel, and hiding none of the patches or all.")
@pytest.mark.parametrize(
    ("shape", "size", "count"),
    [((7, 6, 12), 3, 5), ((1, 3, 5), 1, 9), ((3, 8, 4), 2, 0), ((2, 4, 8), 4, 2)],
)
def test_patches(student, rng, shape, size, count):
    """Hides exactly `count` whole patches in each image."""
    assert_masks_patches(student, shape, size, count, rng)


@check("pixels", hint=f"Choose afresh for each image. {USE_RNG}")
def test_patches_are_uniform(student, rng):
    """Every choice of patches is equally likely, and comes from `rng`."""
    assert_uniform_patches(student, (900, 4, 6), 2, 2, rng)
    assert_draws_from_rng(lambda rng: student.mask_patches(np.ones((9, 6, 4)), 2, 3, rng)[1])


@check("pixels", weight=2, hint="Try images with different numbers of hidden pixels, and none.")
@pytest.mark.parametrize("count", [13, 1, 0, 30])
def test_masked_squared_error(student, reference, count):
    """The pixel loss has the right value and gradient."""
    arrays = *np.random.default_rng(28).normal(size=(2, 3, 2, 5)), hidden_places((3, 2, 5), count)
    assert_loss(student, reference, "masked_squared_error", *arrays)


# Probes and power laws


def probe_problem(n, d, used):
    rng = np.random.default_rng(29)
    return rng.normal(1, 2, (n, d)), rng.permutation(n) % used


@check("probe", weight=2, hint="Leave the bias out of the penalty.")
@pytest.mark.parametrize(("n", "d", "classes", "penalty"), [(20, 5, 3, 0.4), (9, 2, 4, 30.0)])
def test_probe(student, reference, n, d, classes, penalty):
    """Finds the best weights and biases."""
    assert_same(student, reference, "linear_probe", *probe_problem(n, d, classes), classes, penalty)


@check("probe", hint="Take the number of columns from `classes`.")
@pytest.mark.parametrize(("n", "d", "used"), [(4, 9, 3), (1, 3, 1)])
def test_probe_with_few_labels(student, reference, n, d, used):
    """Copes with fewer examples than features, and with classes that have no example."""
    assert_same(student, reference, "linear_probe", *probe_problem(n, d, used), 5, 0.2)


@check("power_law", hint="Subtract the floor, take natural logarithms, and fit every point.")
@pytest.mark.parametrize(
    ("sizes", "losses", "floor"),
    [
        ([300, 1000, 8000, 50_000, 10**6], [4.1, 3.3, 2.9, 2.2, 1.95], 1.7),
        ([2.5e9, 4e6], [0.2, 0.9], 0.0),
        ([7, 7, 90, 20], [1.1, 1.4, 3.0, 1.2], 0.6),  # a repeated size, and a rising loss
    ],
)
def test_power_law(student, reference, sizes, losses, floor):
    """Fits the law to noisy losses."""
    assert_same(student, reference, "fit_power_law", np.array(sizes), np.array(losses), floor)
