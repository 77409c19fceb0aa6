import numpy as np
from neighbors import compute_squared_distances


def test_right_triangle():
    actual = compute_squared_distances(np.array([[1.0, 1.0]]), np.array([[4.0, 5.0], [1.0, 1.0]]))
    np.testing.assert_allclose(actual, [[25.0, 0.0]], atol=1e-9)
