import numpy as np
import pytest
from neighbors import predict_labels


@pytest.mark.parametrize(("k", "expected"), [(1, 2), (3, 1)])
def test_majority(k, expected):
    distances = np.array([[0.3, 0.1, 0.2, 0.9]])
    assert predict_labels(distances, np.array([1, 2, 1, 0]), k).tolist() == [expected]
