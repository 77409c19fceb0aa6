"""Activation functions and their backward passes. Each acts on every entry of an array."""

import numpy as np


def sigmoid(z: np.ndarray) -> np.ndarray:
    """The logistic function of each entry of `z`, without overflow however large `|z|` is."""
    small = np.exp(-np.abs(z))  # at most 1, so it cannot overflow
    return np.where(z >= 0, 1, small) / (1 + small)


def sigmoid_backward(upstream: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The gradient for `z`, given the gradient `upstream` for `sigmoid(z)`."""
    return upstream * sigmoid(z) * sigmoid(-z)  # 1 - sigmoid(z), without the cancellation


def tanh(z: np.ndarray) -> np.ndarray:
    """The hyperbolic tangent of each entry of `z`."""
    return np.tanh(z)


def tanh_backward(upstream: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The gradient for `z`, given the gradient `upstream` for `tanh(z)`."""
    return upstream * (1 - np.tanh(z) ** 2)


def relu(z: np.ndarray) -> np.ndarray:
    """The rectified linear unit of each entry of `z`."""
    return np.maximum(z, 0)


def relu_backward(upstream: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The gradient for `z`, given the gradient `upstream` for `relu(z)`."""
    return upstream * (z > 0)


def leaky_relu(z: np.ndarray, slope: float) -> np.ndarray:
    """The leaky ReLU of each entry of `z`, for a `slope` between 0 and 1."""
    return np.where(z > 0, z, slope * z)


def leaky_relu_backward(upstream: np.ndarray, z: np.ndarray, slope: float) -> np.ndarray:
    """The gradient for `z`, given the gradient `upstream` for `leaky_relu(z, slope)`."""
    return upstream * np.where(z > 0, 1, slope)


def elu(z: np.ndarray, alpha: float) -> np.ndarray:
    """The exponential linear unit of each entry of `z`, for a positive `alpha`."""
    # Each term vanishes on the other's side of zero, and the exponent is never positive.
    return np.maximum(z, 0) + alpha * np.expm1(np.minimum(z, 0))


def elu_backward(upstream: np.ndarray, z: np.ndarray, alpha: float) -> np.ndarray:
    """The gradient for `z`, given the gradient `upstream` for `elu(z, alpha)`."""
    return upstream * np.where(z > 0, 1, alpha * np.exp(-np.abs(z)))


def gelu(z: np.ndarray) -> np.ndarray:
    """The Gaussian error linear unit of each entry of `z`, in its exact or its tanh form."""
    return z * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3))) / 2


def gelu_backward(upstream: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The gradient for `z`, given the gradient `upstream` for `gelu(z)`, in the same form."""
    scale, cubic = np.sqrt(2 / np.pi), 0.044715
    t = np.tanh(scale * (z + cubic * z**3))
    t_slope = (1 - t**2) * scale * (1 + 3 * cubic * z**2)
    return upstream * (1 + t + z * t_slope) / 2
