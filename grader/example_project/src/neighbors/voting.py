import numpy as np


def predict_labels(distances: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """For each row of the (m, n) `distances`, return the commonest label of the `k` nearest points.

    `labels` are n integers from 0. A tie goes to the smallest label.
    """
    # BEGIN SOLUTION
    nearest_labels = labels[np.argsort(distances, axis=1)[:, :k]]
    return np.array([np.bincount(row).argmax() for row in nearest_labels])
    # END SOLUTION
