"""Right answers written another way. `grader audit` requires each to pass."""

import numpy as np

from grader.variants import alternative
from solutions.spam_filter import (
    build_vocabulary,
    count_matrix,
    envelope_features,
    fit_idf,
    tfidf,
    tokenise,
)


@alternative("tokenise")
def without_a_pattern(text):
    return "".join(c if c.isalnum() else " " for c in text.lower()).split()


@alternative("build_vocabulary")
def in_order_of_appearance(documents, min_documents):
    vocabulary = {}
    for token in (token for document in documents for token in document):
        if sum(token in document for document in documents) >= min_documents:
            vocabulary.setdefault(token, len(vocabulary))
    return vocabulary


@alternative("count_matrix")
def whole_numbers(documents, vocabulary):
    tokens = sorted(vocabulary, key=vocabulary.get)
    return np.array([[document.count(token) for token in tokens] for document in documents])


@alternative("count_matrix")
def sparse_counts(documents, vocabulary):
    from scipy import sparse

    counts = sparse.lil_matrix((len(documents), len(vocabulary)), dtype=int)
    for row, document in enumerate(documents):
        for token in vocabulary.keys() & document:
            counts[row, vocabulary[token]] = document.count(token)
    return counts.tocsr()


@alternative("tfidf")
def sparse_rows(counts, idf):
    from scipy import sparse

    return sparse.csr_array([row / (np.linalg.norm(row) or 1) for row in counts * idf])


alternative("tfidf", "where=lengths > 0", "where=lengths > 1e-12")


@alternative("fit_multinomial")
def with_one_hot_labels(counts, y, alpha):
    members = y == np.unique(y)[:, None]
    totals = members @ counts
    everything = totals.sum(axis=1)[:, None] + alpha * counts.shape[1]
    return [np.log(members.mean(axis=1)), np.log(totals + alpha) - np.log(everything)]


@alternative("multinomial_scores")
def log_posteriors(counts, log_prior, log_theta):
    scores = np.array([log_prior + (log_theta * row).sum(axis=1) for row in counts])
    return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)


@alternative("spam_probability")
def by_shifting(scores):
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights[:, 1] / weights.sum(axis=1)


alternative("gaussian_scores", "np.log(variances)", "np.log(2 * np.pi * variances)")


@alternative("train_filter")
def by_gradient_descent(emails, y, penalty):
    vocabulary = build_vocabulary([tokenise(email["text"]) for email in emails], 2)

    def counts(batch):
        return count_matrix([tokenise(email["text"]) for email in batch], vocabulary)

    idf = fit_idf(counts(emails))

    def design(batch):
        return np.c_[np.ones(len(batch)), envelope_features(batch), tfidf(counts(batch), idf)]

    X = design(emails)
    theta, rate = np.zeros(X.shape[1]), 1 / (np.linalg.norm(X, 2) ** 2 / 4 + penalty)
    for _ in range(3000):
        theta -= rate * (X.T @ (1 / (1 + np.exp(-X @ theta)) - y) + penalty * np.r_[0, theta[1:]])
    return lambda batch: 1 / (1 + np.exp(-design(batch) @ theta))
