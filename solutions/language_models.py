"""Language models in numpy: batches, n-grams, decoding, masking, probes and scaling laws."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from solutions.least_squares import ridge
from solutions.linear_classifiers import softmax


class Language:
    """A language of 48 words, in which the next word depends only on the two before it.

    `words[t]` spells token t, `kinds[t]` is its part of speech, from 0 to 5, and `table[a, b, c]`
    is the true probability that c follows a, b. `entropy` is in nats per token.
    `quirks` above 0 gives each context its own taste in words, so there is much more to learn.
    """

    def __init__(self, quirks: float = 0.0) -> None:
        vocabulary = {
            "link": "and but while because so until if unless",
            "noun": "cats dogs owls mice foxes geese frogs bees",
            "adverb": "often never rarely always gladly quietly slowly sometimes",
            "verb": "chase watch follow fear greet ignore admire copy",
            "adjective": "small old grey hungry shy wild clever sleepy",
            "preposition": "near with behind among beside under without above",
        }
        self.words = " ".join(vocabulary.values()).split()
        self.kinds = np.repeat(np.arange(6), 8)
        link, noun, adverb, verb, adjective, preposition = range(6)
        grammar = np.zeros((6, 6, 6))  # the chance of each part of speech, after two others
        grammar[:, [link, adjective], noun] = grammar[:, adverb, verb] = 1
        grammar[:, [verb, preposition], noun] = grammar[:, [verb, preposition], adjective] = 0.5
        grammar[:, noun, [link, preposition]] = 0.7, 0.3  # after an object
        grammar[link, noun] = 0, 0, 0.3, 0.7, 0, 0  # after a subject
        noise = np.random.default_rng(0).normal
        taste = noise(size=(48, 6, 8)) + noise(size=(48, 1, 6, 8)) + noise(size=(48, 48, 6, 8)) / 3
        shares = np.exp(quirks * taste) / np.arange(3, 11)  # of words, within a part of speech
        shares /= shares.sum(axis=-1, keepdims=True)
        self.table = grammar[np.ix_(*[self.kinds] * 3)] * shares.reshape(48, 48, 48)
        self.pairs = np.full((48, 48), 1 / 48**2)  # becomes the long-run share of each pair
        for _ in range(200):
            self.pairs = np.einsum("ab,abc->bc", self.pairs, self.table)
        surprise = -np.log(np.where(self.table > 0, self.table, 1))
        self.entropy = float(np.sum(self.pairs[..., None] * self.table * surprise))

    def text(self, length: int, rng: np.random.Generator) -> np.ndarray:
        """`length` tokens of the language, starting in mid-flow."""
        tokens = list(divmod(rng.choice(48**2, p=self.pairs.ravel()), 48))
        totals = self.table.cumsum(axis=-1)
        for u in rng.random(length):
            tokens.append(totals[tokens[-2], tokens[-1]].searchsorted(u))
        return np.array(tokens[:length])

    def spell(self, tokens: np.ndarray | list[int]) -> str:
        """The tokens as words."""
        return " ".join(self.words[token] for token in tokens)


def next_token_batch(
    text: np.ndarray, batch_size: int, length: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Random `(inputs, targets)` from `text`: two integer arrays of shape `(batch_size, length)`.

    `text` has more than `length` tokens.
    """
    starts = rng.integers(len(text) - length, size=batch_size)
    places = starts[:, None] + np.arange(length)
    return text[places], text[places + 1]


def ngram_table(text: np.ndarray, n: int, vocabulary: int, alpha: float) -> np.ndarray:
    """Smoothed next-token probabilities, in an array with `n` axes of length `vocabulary`.

    The last axis is the next token. `alpha` is positive, and `text` has at least `n` tokens.
    """
    counts = np.full((vocabulary,) * n, float(alpha))
    np.add.at(counts, tuple(sliding_window_view(text, n).T), 1)  # `+=` would count a repeat once
    return counts / counts.sum(axis=-1, keepdims=True)


def perplexity(table: np.ndarray, text: np.ndarray) -> float:
    """The perplexity of an n-gram `table` on the tokens of `text` that have a full context."""
    probabilities = table[tuple(sliding_window_view(text, table.ndim).T)]
    with np.errstate(divide="ignore"):  # an impossible token makes the answer infinite
        return float(np.exp(-np.log(probabilities).mean()))


def greedy(p: np.ndarray) -> np.ndarray:
    """The distribution that always gives the most probable token of `p`."""
    return top_k(p, 1)


def with_temperature(logits: np.ndarray, temperature: float) -> np.ndarray:
    """The probabilities that a vector of `logits` gives at a positive `temperature`."""
    return softmax(logits[None] / temperature)[0]


def top_k(p: np.ndarray, k: int) -> np.ndarray:
    """The distribution `p`, restricted to its `k` most probable tokens."""
    kept = np.argsort(-p)[:k]
    restricted = np.zeros_like(p)
    restricted[kept] = p[kept]
    return restricted / restricted.sum()


def top_p(p: np.ndarray, mass: float) -> np.ndarray:
    """The distribution `p`, restricted to the fewest top tokens that hold at least `mass`."""
    totals = np.sort(p)[::-1].cumsum()
    return top_k(p, int(np.sum(totals < mass)) + 1)  # those that fall short, and one to get there


def generate(
    predict: Callable, prefix: list[int], count: int, context: int, rng: np.random.Generator
) -> list[int]:
    """A new list: `prefix`, and then `count` tokens drawn one at a time.

    `predict` takes a list of the latest tokens, `context` at most, and returns the probabilities
    of the next.
    """
    tokens = list(prefix)
    for _ in range(count):
        p = predict(tokens[-context:])
        tokens.append(int(rng.choice(len(p), p=p)))
    return tokens


def mask_tokens(
    tokens: np.ndarray, share: float, mask_id: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Hide each token with probability `share`. Returns `(masked, hidden)`, shaped like it."""
    hidden = rng.random(tokens.shape) < share
    return np.where(hidden, mask_id, tokens), hidden


def mask_patches(
    images: np.ndarray, size: int, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Hide `count` patches of `size` by `size` pixels in each image. Returns `(masked, hidden)`.

    All three arrays are `(batch, height, width)`. `size` divides the height and the width.
    """
    batch, height, width = images.shape
    rows, columns = height // size, width // size
    ranks = rng.random((batch, rows * columns)).argsort()  # a random permutation for each image
    patches = (ranks < count).reshape(batch, rows, columns)
    hidden = patches.repeat(size, axis=1).repeat(size, axis=2)
    return np.where(hidden, 0.0, images), hidden


def linear_probe(
    features: np.ndarray, labels: np.ndarray, classes: int, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """`W` `(d, classes)` and `b` `(classes,)`, such that `features @ W + b` scores the classes.

    `features` is `(n, d)`, `labels` holds n class numbers, and `penalty` is positive.
    """
    fits = [ridge(features, (labels == label).astype(float), penalty) for label in range(classes)]
    return np.column_stack([w for w, _ in fits]), np.array([b for _, b in fits])


def fit_power_law(sizes: np.ndarray, losses: np.ndarray, floor: float) -> tuple[float, float]:
    """The `(a, b)` for which `floor + a * sizes ** -b` fits `losses` best on logarithmic axes."""
    slope, intercept = np.polyfit(np.log(sizes), np.log(losses - floor), deg=1)
    return float(np.exp(intercept)), float(-slope)
