"""Judge a classifier. Labels are the integers 0, 1, ..., and 1 is the positive class of two."""

import numpy as np


def confusion_matrix(y: np.ndarray, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    """Counts of examples, with a row for each true class and a column for each predicted one."""
    counts = np.zeros((n_classes, n_classes), dtype=int)
    np.add.at(counts, (y, predicted), 1)  # unlike `+=`, this counts a repeated pair every time
    return counts


def precision_recall(y: np.ndarray, predicted: np.ndarray) -> tuple[float, float]:
    """The precision and the recall of class 1. Either is 0 where its denominator is 0."""
    found = np.sum(y * predicted)
    flagged, present = predicted.sum(), y.sum()
    precision = found / flagged if flagged else 0.0
    recall = found / present if present else 0.0
    return float(precision), float(recall)


def roc_auc(y: np.ndarray, scores: np.ndarray) -> float:
    """The share of (positive, negative) pairs that `scores` puts in order; a tie counts half."""
    negatives, positives = np.sort(scores[y == 0]), scores[y == 1]
    beaten = np.searchsorted(negatives, positives, side="left")
    beaten_or_tied = np.searchsorted(negatives, positives, side="right")
    return float(np.mean(beaten + beaten_or_tied) / (2 * len(negatives)))


def best_threshold(y: np.ndarray, scores: np.ndarray, fp_cost: float, fn_cost: float) -> float:
    """A threshold of least total cost, when scores at or above it are predicted to be 1."""
    candidates = np.append(np.unique(scores), np.inf)  # infinity flags nothing
    negatives, positives = np.sort(scores[y == 0]), np.sort(scores[y == 1])
    false_positives = len(negatives) - np.searchsorted(negatives, candidates)
    false_negatives = np.searchsorted(positives, candidates)
    return float(candidates[np.argmin(fp_cost * false_positives + fn_cost * false_negatives)])
