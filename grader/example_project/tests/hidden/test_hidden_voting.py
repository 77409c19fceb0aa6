import numpy as np
from neighbors import predict_labels


def test_ties_and_several_queries():
    distances = np.array([[1.0, 2.0, 3.0, 4.0], [4.0, 3.0, 2.0, 1.0], [2.0, 9.0, 8.0, 1.0]])
    assert predict_labels(distances, np.array([3, 1, 0, 3]), 2).tolist() == [1, 0, 3]
