"""06: features set a filter's ceiling, and copied features make naive Bayes overconfident."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import stats

from solutions import naive_bayes as bayes
from solutions import spam_filter as spam
from solutions.emails import make_emails, make_order_texts

from . import Figure

Mail = tuple[list[dict], np.ndarray]


def make_mail() -> tuple[Mail, Mail]:
    """Training mail and test mail, each with its labels."""
    return make_emails(1000, np.random.default_rng(0)), make_emails(4000, np.random.default_rng(1))


def texts_of(emails: list[dict]) -> list[str]:
    return [email["text"] for email in emails]


def counts_of(
    training: list[str], new: list[str], analyse: Callable[[str], list[str]] = spam.tokenise
) -> list[np.ndarray]:
    documents = [[analyse(text) for text in texts] for texts in (training, new)]
    vocabulary = spam.build_vocabulary(documents[0], 2)
    return [spam.count_matrix(part, vocabulary) for part in documents]


def posterior(counts: np.ndarray, y: np.ndarray, new_counts: np.ndarray) -> np.ndarray:
    model = bayes.fit_multinomial(counts, y, 1.0)
    return bayes.spam_probability(bayes.multinomial_scores(new_counts, *model))


def bayes_accuracies() -> tuple[float, float]:
    """Exactly, from the generator's law: with the text alone, and with the envelope too."""
    grid = [(n - a - b, a, b) for n in range(8, 25) for a in range(n + 1) for b in range(n - a + 1)]
    kinds = np.array(grid)
    laws = [(0.6, [0.6, 0.29, 0.11], 0.3, 0.6), (0.4, [0.6, 0.14, 0.26], 0.85, 2.0)]
    text, both = [], []
    for prior, shares, outsider, links in laws:
        text.append(prior * stats.multinomial.pmf(kinds, kinds.sum(axis=1), shares) / 17)
        envelope = np.outer([1 - outsider, outsider], stats.poisson.pmf(range(25), links))
        both.append(np.outer(text[-1], envelope))
    return np.maximum(*text).sum(), np.maximum(*both).sum()


def accuracies(training: Mail, test: Mail) -> tuple[float, float]:
    """Of naive Bayes on the text alone, and of the filter that sees the envelope too."""
    (emails, y), (new, new_y) = training, test
    counts, new_counts = counts_of(texts_of(emails), texts_of(new))
    by_text, by_all = posterior(counts, y, new_counts), spam.train_filter(emails, y, 0.5)(new)
    return np.mean((by_text > 0.5) == new_y), np.mean((by_all > 0.5) == new_y)


def word_order_accuracies() -> list[float]:
    """Where only the order of words carries the label: with words, and with pairs too."""
    texts, y = make_order_texts(3000, np.random.default_rng(3))
    found = []
    for analyse in spam.tokenise, lambda text: spam.with_pairs(spam.tokenise(text)):
        counts, new = counts_of(texts[:1000], texts[1000:], analyse)
        found.append(np.mean((posterior(counts, y[:1000], new) > 0.5) == y[1000:]))
    return found


def overconfidence(training: Mail, test: Mail) -> list[float]:
    """Mean confidence minus accuracy, with one copy of each feature and with ten."""
    (emails, y), (new, new_y) = training, test
    counts, new_counts = counts_of(texts_of(emails), texts_of(new))
    chances = [posterior(np.tile(counts, n), y, np.tile(new_counts, n)) for n in (1, 10)]
    return [np.maximum(p, 1 - p).mean() - np.mean((p > 0.5) == new_y) for p in chances]


def figures() -> Iterator[Figure]:
    mail = make_mail()
    (by_text, by_all), (text_ceiling, ceiling) = accuracies(*mail), bayes_accuracies()
    yield Figure(
        "The features set the ceiling (The Computer Science Book)",
        "qualitative",
        f"text: {by_text:.3f} of a possible {text_ceiling:.3f}; "
        f"with sender and links: {by_all:.3f} of {ceiling:.3f}",
    )
    words, pairs = word_order_accuracies()
    yield Figure(
        "A bag of words cannot see word order (The Computer Science Book)",
        "qualitative",
        f"accuracy {words:.2f}, and {pairs:.2f} with word pairs",
    )
    once, tenfold = overconfidence(*mail)
    yield Figure(
        "Copied features make naive Bayes overconfident (extends The Computer Science Book)",
        "qualitative",
        f"confidence minus accuracy {once:.3f}, and {tenfold:.3f} with ten copies",
    )
