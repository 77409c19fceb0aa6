"""Convolution and max pooling in numpy, on images of shape (n, channels, height, width)."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Pair = tuple[int, int]  # down the image first, then across it


def output_size(size: Pair, kernel: Pair, stride: Pair, padding: Pair) -> Pair:
    """The height and width of a convolution's output, as integers, for an image of this `size`."""
    axes = zip(size, kernel, stride, padding, strict=True)
    height, width = ((n + 2 * p - k) // s + 1 for n, k, s, p in axes)
    return height, width


def parameter_count(in_channels: int, out_channels: int, kernel: Pair) -> int:
    """The number of weights and biases in a convolutional layer."""
    return out_channels * (in_channels * kernel[0] * kernel[1] + 1)


def _pad(X: np.ndarray, padding: Pair) -> np.ndarray:
    rows, columns = padding
    return np.pad(X, [(0, 0), (0, 0), (rows, rows), (columns, columns)])


def _windows(X: np.ndarray, kernel: Pair, stride: Pair) -> np.ndarray:
    """A view whose entry [n, c, i, j, u, v] is pixel (u, v) of the window for output (i, j)."""
    return sliding_window_view(X, kernel, axis=(2, 3))[:, :, :: stride[0], :: stride[1]]


def _windows_backward(upstream: np.ndarray, shape: tuple[int, ...], stride: Pair) -> np.ndarray:
    """Put each window's gradient back where the window came from, in an array of this shape."""
    dX = np.zeros(shape)
    height, width = upstream.shape[2:4]
    for u, v in np.ndindex(upstream.shape[4:]):
        # Pixel (u, v) of every window at once. Windows may overlap, so their gradients add.
        pixels = dX[:, :, u :: stride[0], v :: stride[1]]
        pixels[:, :, :height, :width] += upstream[..., u, v]
    return dX


def conv2d(X: np.ndarray, W: np.ndarray, b: np.ndarray, stride: Pair, padding: Pair) -> np.ndarray:
    """A convolutional layer's output, of shape `(n, out_channels, out_height, out_width)`."""
    windows = _windows(_pad(X, padding), W.shape[2:], stride)
    return np.einsum("ncijuv,ocuv->noij", windows, W) + b[:, None, None]


def conv2d_backward(
    upstream: np.ndarray, X: np.ndarray, W: np.ndarray, stride: Pair, padding: Pair
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gradients for `X`, `W` and `b`, given the gradient `upstream` for `conv2d`'s output."""
    padded = _pad(X, padding)
    dW = np.einsum("noij,ncijuv->ocuv", upstream, _windows(padded, W.shape[2:], stride))
    d_windows = np.einsum("noij,ocuv->ncijuv", upstream, W)
    d_padded = _windows_backward(d_windows, padded.shape, stride)
    (top, left), (height, width) = padding, X.shape[2:]
    dX = d_padded[:, :, top : top + height, left : left + width]
    return dX, dW, upstream.sum(axis=(0, 2, 3))


# Sobel's kernels: a central difference along one axis, averaged along the other.
edge_kernels = (
    np.array([[[[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]], [[[-1, -2, -1], [0, 0, 0], [1, 2, 1]]]]) / 8
)


def max_pool(X: np.ndarray, kernel: Pair, stride: Pair) -> np.ndarray:
    """The largest entry of each window, with shape `(n, channels, out_height, out_width)`."""
    return _windows(X, kernel, stride).max(axis=(4, 5))


def max_pool_backward(
    upstream: np.ndarray, X: np.ndarray, kernel: Pair, stride: Pair
) -> np.ndarray:
    """The gradient for `X`, given the gradient `upstream` for `max_pool`'s output."""
    windows = _windows(X, kernel, stride)
    winners = windows == windows.max(axis=(4, 5), keepdims=True)
    shares = winners / winners.sum(axis=(4, 5), keepdims=True)  # tied maxima share equally
    return _windows_backward(shares * upstream[..., None, None], X.shape, stride)


def shift(X: np.ndarray, offset: Pair) -> np.ndarray:
    """The images moved down by `offset[0]` and right by `offset[1]`, with zeros moving in."""
    (down, right), (height, width) = offset, X.shape[2:]
    framed = _pad(X, (abs(down), abs(right)))
    top, left = abs(down) - down, abs(right) - right
    return framed[:, :, top : top + height, left : left + width]


def equivariance_error(
    layer: Callable[[np.ndarray], np.ndarray],
    X: np.ndarray,
    offset: Pair,
    stride: Pair,
    margin: int,
) -> float:
    """How far `layer` is from equivariant, for a shift of its input by `offset`.

    Leaves out `margin` rows or columns on each of the output's four sides.
    """
    output_offset = offset[0] // stride[0], offset[1] // stride[1]
    errors = np.abs(layer(shift(X, offset)) - shift(layer(X), output_offset))
    height, width = errors.shape[2:]
    return float(errors[:, :, margin : height - margin, margin : width - margin].max())
