import math

import numpy as np
import pytest
from neighbors import compute_squared_distances


@pytest.mark.parametrize("dimension", [1, 5])
def test_random_points(dimension):
    rng = np.random.default_rng(dimension)
    queries, points = rng.normal(size=(3, dimension)), rng.normal(size=(4, dimension))
    expected = [[math.dist(query, point) ** 2 for point in points] for query in queries]
    np.testing.assert_allclose(compute_squared_distances(queries, points), expected, atol=1e-9)
