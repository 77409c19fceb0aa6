import numpy as np


def compute_squared_distances(queries: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the (m, n) squared Euclidean distances from (m, d) `queries` to (n, d) `points`."""
    # BEGIN SOLUTION
    differences = queries[:, None, :] - points[None, :, :]
    return np.sum(differences**2, axis=2)
    # END SOLUTION
