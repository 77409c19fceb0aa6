"""The references of 18-language-models against a known language, torch, scipy and scikit-learn."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn.linear_model import Ridge
from torch.nn import functional as F
from torch.testing import assert_close

from benchmarks.published import a18_language_models as published
from benchmarks.published.a18_language_models import CORPUS, LANGUAGE
from solutions import language_models as lm
from solutions.pretraining import TinyModel, masked_cross_entropy, masked_squared_error


@pytest.fixture
def rng():
    torch.manual_seed(0)
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def causal_model():
    return published.pretrained("causal", 150)


def test_loss_of_the_true_table_is_the_entropy():
    assert_allclose(LANGUAGE.table.sum(axis=-1), 1)
    assert_allclose(np.einsum("ab,abc->bc", LANGUAGE.pairs, LANGUAGE.table), LANGUAGE.pairs)
    assert np.sum(LANGUAGE.pairs * stats.entropy(LANGUAGE.table, axis=-1)) == pytest.approx(
        LANGUAGE.entropy
    )
    assert np.log(lm.perplexity(LANGUAGE.table, CORPUS)) == pytest.approx(
        LANGUAGE.entropy, abs=0.01
    )


def test_language_variants_change_words_but_not_the_grammar():
    table, base_table = (t.reshape(48, 48, 6, 8) for t in (lm.Language(1.5).table, LANGUAGE.table))
    assert_allclose(table.sum(axis=-1), base_table.sum(axis=-1))
    assert np.abs(table - base_table).max() > 0.5


def test_batches(rng):
    inputs, targets = lm.next_token_batch(np.arange(10, 19), 200, 4, rng)
    assert set(inputs[:, 0]) == set(range(10, 15))
    assert_array_equal(np.diff(inputs), 1)
    assert_array_equal(targets, inputs + 1)


def test_ngrams_against_a_counter_and_torch(rng):
    text = rng.integers(4, size=60)
    triples = Counter(zip(text, text[1:], text[2:], strict=False))
    contexts = Counter(pairwise(text[:-1]))
    table = lm.ngram_table(text, 3, 5, 0.3)
    for gram in np.ndindex(5, 5, 5):
        assert table[gram] == pytest.approx((triples[gram] + 0.3) / (contexts[gram[:2]] + 1.5))
    loss = F.cross_entropy(torch.tensor(table[text[:-2], text[1:-1]]).log(), torch.tensor(text[2:]))
    assert lm.perplexity(table, text) == pytest.approx(loss.exp().item())


def test_decoding_rules(rng):
    logits = rng.normal(size=9)
    p = special.softmax(logits)
    assert_allclose(lm.with_temperature(logits + 1000, 0.5), p**2 / np.sum(p**2))
    assert_allclose(lm.greedy(p), special.softmax(1e6 * logits))
    for k in range(1, 10):
        mask = stats.rankdata(-p) <= k
        expected = special.softmax(np.where(mask, logits, -np.inf))
        assert_allclose(lm.top_k(p, k), expected)
        assert_allclose(lm.top_p(p, p[mask].sum() - 1e-9), expected)
        assert np.count_nonzero(lm.top_p(p, p[mask].sum() + 1e-9)) == min(k + 1, 9)


def test_continuations_have_the_languages_probabilities(rng):
    table, counts = LANGUAGE.table, np.zeros((6, 6))
    for _ in range(2000):
        text = lm.generate(lambda window: table[tuple(window)], [9, 0, 10], 2, 2, rng)
        counts[tuple(LANGUAGE.kinds[text[3:]])] += 1
    probabilities = (table[0, 10][:, None] * table[10]).reshape(6, 8, 6, 8).sum(axis=(1, 3))
    assert (
        stats.chisquare(counts[probabilities > 0], 2000 * probabilities[probabilities > 0]).pvalue
        > 1e-3
    )


def test_masks(rng):
    masked, hidden = lm.mask_tokens(np.ones((50, 40), int), 0.15, 7, rng)
    assert_array_equal(masked, 1 + 6 * hidden)
    assert stats.binomtest(hidden.sum(), 2000, 0.15).pvalue > 1e-3
    masked, hidden = lm.mask_patches(np.ones((500, 4, 6)), 2, 2, rng)
    assert_array_equal(masked, ~hidden)
    patches = F.avg_pool2d(torch.tensor(1 - masked), 2).flatten(1).numpy()
    assert set(patches.flat) == {0, 1} and set(patches.sum(axis=1)) == {2}
    choices = np.unique(patches, axis=0, return_counts=True)[1]
    assert len(choices) == 15 and stats.chisquare(choices).pvalue > 1e-3


def test_masked_losses(rng):
    logits, targets = torch.randn(3, 5, 7).double(), torch.randint(7, (3, 5))
    hidden, images = torch.rand(3, 5) < 0.4, torch.randn(2, 3, 5).double()
    expected = F.cross_entropy(logits.mT, targets.masked_fill(~hidden, -100))
    assert_close(masked_cross_entropy(logits, targets, hidden), expected)
    assert_close(masked_squared_error(*images, hidden), F.mse_loss(*images[:, hidden]))
    assert masked_cross_entropy(logits, targets, hidden & False) == 0
    assert masked_squared_error(*images, hidden & False) == 0


@pytest.mark.parametrize("is_causal", [True, False])
@pytest.mark.parametrize("training", [True, False])
def test_provided_model_respects_is_causal(rng, is_causal, training):
    model = TinyModel(9, 5, 8, 2, is_causal).train(training)
    with torch.no_grad():  # with evaluation mode, this takes torch's fast path
        first, second = model(torch.tensor([[1, 2, 3, 4], [1, 2, 9, 0]]))
    assert torch.allclose(first[:2], second[:2], atol=1e-6) == is_causal


@pytest.mark.parametrize("n", [4, 30])
def test_linear_probe(rng, n):
    features, labels = rng.normal(1, 2, (n, 6)), rng.integers(3, size=n)
    oracle = Ridge(alpha=0.7).fit(features, np.eye(4)[labels])
    W, b = lm.linear_probe(features, labels, 4, 0.7)
    assert_allclose(W, oracle.coef_.T, atol=1e-12)
    assert_allclose(b, oracle.intercept_, atol=1e-12)


def test_power_law(rng):
    sizes = np.array([10, 50, 400, 9000])
    gaps = 5 * sizes**-0.3 * rng.uniform(0.8, 1.2, 4)
    line = stats.linregress(np.log2(sizes), np.log2(gaps))
    assert_allclose(lm.fit_power_law(sizes, 2 + gaps, 2), (2**line.intercept, -line.slope))


def test_loss_approaches_the_entropy_and_is_lower_only_with_a_leak(causal_model):
    assert 0 < published.unseen_loss(causal_model) - LANGUAGE.entropy < 0.2
    assert published.unseen_loss(published.pretrained("leaky", 80)) < LANGUAGE.entropy - 1


def test_greedy_decoding_repeats(causal_model):
    assert published.greedy_period(causal_model)


@pytest.mark.parametrize("objective", ["causal", "masked"])
def test_pretraining_helps_when_labels_are_few(causal_model, objective):
    model = causal_model if objective == "causal" else published.pretrained("masked", 250)
    untrained = published.pretrained(objective, 0)
    assert published.probe_accuracy(model, 20) > published.probe_accuracy(untrained, 20) + 0.15
