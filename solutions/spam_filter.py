"""From text to features, and from features to a spam filter. A document is a list of tokens."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from solutions.activations import sigmoid
from solutions.linear_classifiers import logistic_regression


def tokenise(text: str) -> list[str]:
    """The runs of letters and digits in `text`, in order and in lower case."""
    return re.findall("[a-z0-9]+", text.lower())


def build_vocabulary(documents: list[list[str]], min_documents: int) -> dict[str, int]:
    """A column number for each token that occurs in at least `min_documents` documents."""
    seen_in = Counter(token for document in documents for token in set(document))
    kept = sorted(token for token, count in seen_in.items() if count >= min_documents)
    return {token: column for column, token in enumerate(kept)}


def count_matrix(documents: list[list[str]], vocabulary: dict[str, int]) -> np.ndarray:
    """How often each document (row) holds each token of the vocabulary (column)."""
    counts = np.zeros((len(documents), len(vocabulary)))
    for row, document in enumerate(documents):
        for token in document:
            if token in vocabulary:
                counts[row, vocabulary[token]] += 1
    return counts


def fit_idf(counts: np.ndarray) -> np.ndarray:
    """The smoothed inverse document frequency of each column of the training counts."""
    document_frequency = (counts > 0).sum(axis=0)
    return np.log((1 + len(counts)) / (1 + document_frequency)) + 1


def tfidf(counts: np.ndarray, idf: np.ndarray) -> np.ndarray:
    """The TF-IDF vectors of the documents, as rows of length 1. An empty row stays zero."""
    weighted = counts * idf
    lengths = np.linalg.norm(weighted, axis=1, keepdims=True)
    return np.divide(weighted, lengths, out=np.zeros_like(weighted), where=lengths > 0)


def envelope_features(emails: list[dict[str, Any]]) -> np.ndarray:
    """A row for each email: whether its sender is an outsider, and log(1 + number of links)."""
    is_outsider = [not email["sender"].lower().endswith("@campus.example") for email in emails]
    return np.column_stack([is_outsider, np.log1p([len(email["links"]) for email in emails])])


def train_filter(
    emails: list[dict[str, Any]], y: np.ndarray, penalty: float
) -> Callable[[list[dict[str, Any]]], np.ndarray]:
    """Learn from labelled emails. Returns a function from new emails to spam probabilities."""
    documents = [tokenise(email["text"]) for email in emails]
    vocabulary = build_vocabulary(documents, 2)
    idf = fit_idf(count_matrix(documents, vocabulary))

    def features(batch: list[dict[str, Any]]) -> np.ndarray:
        counts = count_matrix([tokenise(email["text"]) for email in batch], vocabulary)
        return np.hstack([tfidf(counts, idf), envelope_features(batch)])

    w, b = logistic_regression(features(emails), y, penalty)
    return lambda batch: sigmoid(features(batch) @ w + b)


def with_pairs(tokens: list[str]) -> list[str]:
    """A new list: the tokens, then each pair of neighbours joined by a space."""
    return tokens + [" ".join(pair) for pair in pairwise(tokens)]
