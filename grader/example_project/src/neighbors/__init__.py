from .distances import compute_squared_distances
from .voting import predict_labels

__all__ = ["compute_squared_distances", "predict_labels"]
