"""Right answers written another way. `grader audit` requires each to pass."""

import numpy as np
import torch
from torch import nn

from grader.variants import alternative
from solutions.convolution import conv2d, output_size


@alternative("output_size")
def with_arrays(size, kernel, stride, padding):
    return (np.array(size) + 2 * np.array(padding) - kernel) // stride + 1


# Convolution: loops, one matrix product, or Fourier transforms


def padded(X, padding):
    return np.pad(X, [(0, 0), (0, 0), (padding[0],) * 2, (padding[1],) * 2])


def places(i, j, kernel, stride):
    top, left = i * stride[0], j * stride[1]
    return slice(top, top + kernel[0]), slice(left, left + kernel[1])


@alternative("conv2d")
def by_loops(X, W, b, stride, padding):
    P = padded(X, padding)
    Y = np.zeros((len(X), len(W), *output_size(X.shape[2:], W.shape[2:], stride, padding)))
    for n, o, i, j in np.ndindex(Y.shape):
        Y[n, o, i, j] = b[o]
        for c, u, v in np.ndindex(W.shape[1:]):
            Y[n, o, i, j] += W[o, c, u, v] * P[n, c, i * stride[0] + u, j * stride[1] + v]
    return Y


@alternative("conv2d")
def by_im2col(X, W, b, stride, padding):
    P, size = padded(X, padding), output_size(X.shape[2:], W.shape[2:], stride, padding)
    windows = [places(i, j, W.shape[2:], stride) for i, j in np.ndindex(*size)]
    matrix = np.array([[image[:, r, c].ravel() for r, c in windows] for image in P])
    return (matrix @ W.reshape(len(W), -1).T + b).swapaxes(1, 2).reshape(len(X), -1, *size)


@alternative("conv2d")
def by_fft(X, W, b, stride, padding):
    P = padded(X, padding)
    spectrum = np.einsum("ncij,ocij->noij", np.fft.fft2(P), np.fft.fft2(W, P.shape[2:]).conj())
    rows, columns = np.subtract(P.shape[2:], W.shape[2:]) + 1
    Y = np.fft.ifft2(spectrum).real[:, :, : rows : stride[0], : columns : stride[1]]
    return Y + b.reshape(-1, 1, 1)


@alternative("conv2d_backward")
def window_by_window(upstream, X, W, stride, padding):
    P = padded(X, padding)
    dP, dW, db = np.zeros_like(P), np.zeros_like(W), np.zeros(len(W))
    for n, o, i, j in np.ndindex(upstream.shape):
        rows, columns = places(i, j, W.shape[2:], stride)
        dP[n, :, rows, columns] += upstream[n, o, i, j] * W[o]
        dW[o] += upstream[n, o, i, j] * P[n, :, rows, columns]
        db[o] += upstream[n, o, i, j]
    rows, columns = places(1, 1, X.shape[2:], padding)
    return [dP[:, :, rows, columns], dW, db]


@alternative("conv2d_backward")
def as_two_convolutions(upstream, X, W, stride, padding):
    P, (height, width) = padded(X, padding), W.shape[2:]
    spread = np.zeros((len(X), len(W), P.shape[2] - height + 1, P.shape[3] - width + 1))
    spread[:, :, :: stride[0], :: stride[1]] = upstream
    flipped = W[:, :, ::-1, ::-1].swapaxes(0, 1)
    dP = conv2d(spread, flipped, np.zeros(len(flipped)), (1, 1), (height - 1, width - 1))
    dW = conv2d(P.swapaxes(0, 1), spread.swapaxes(0, 1), np.zeros(len(W)), (1, 1), (0, 0))
    rows, columns = places(1, 1, X.shape[2:], padding)
    return dP[:, :, rows, columns], dW.swapaxes(0, 1), np.einsum("noij->o", upstream)


# Prewitt's kernel in place of one of Sobel's, and then a bare central difference
FIRST = "[[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]"
alternative("edge_kernels", FIRST, "[[-4 / 3, 0, 4 / 3]] * 3")
alternative("edge_kernels", FIRST, "[[0, 0, 0], [-4, 0, 4], [0, 0, 0]]")

# Pooling: ties may go to any of the maxima, in any proportions


@alternative("max_pool")
def pool_by_loops(X, kernel, stride):
    Y = np.empty((*X.shape[:2], *output_size(X.shape[2:], kernel, stride, (0, 0))))
    for n, c, i, j in np.ndindex(Y.shape):
        Y[n, c, i, j] = X[n, c][places(i, j, kernel, stride)].max()
    return Y


@alternative("max_pool_backward")
def first_maximum(upstream, X, kernel, stride):
    dX = np.zeros_like(X)
    for n, c, i, j in np.ndindex(upstream.shape):
        window = places(i, j, kernel, stride)
        dX[n, c][window].flat[X[n, c][window].argmax()] += upstream[n, c, i, j]
    return dX


alternative(
    "max_pool_backward",
    "shares = winners /",
    "winners = winners * np.random.uniform(0.1, 1, winners.shape)\n    shares = winners /",
)


@alternative("shift")
def by_rolling(X, offset):
    rows, columns = np.indices(X.shape[2:]) - np.reshape(offset, (2, 1, 1))
    inside = (rows >= 0) & (rows < X.shape[2]) & (columns >= 0) & (columns < X.shape[3])
    return np.roll(X, offset, axis=(2, 3)) * inside


# torch


@alternative("ConvNet")
class WithFunctions(nn.Module):
    """Pools before the ReLU, which commutes with it, and sizes the last layer by a trial run."""

    def __init__(self, shape, channels, classes):
        super().__init__()
        pairs = zip([shape[0], *channels], channels, strict=False)
        self.convolutions = nn.ModuleList(nn.Conv2d(a, b, 3, padding="same") for a, b in pairs)
        self.last = nn.Linear(self.features(torch.zeros(1, *shape)).numel(), classes)

    def features(self, X):
        for convolution in self.convolutions:
            X = nn.functional.max_pool2d(convolution(X), 2).relu()
        return X.reshape(len(X), -1)

    def forward(self, X):
        return self.last(self.features(X))


@alternative("fit")
def with_a_loader(model, X, y, *, epochs, batch_size, rate, device):
    """Clears the gradients last, and logs the loss after each epoch."""
    optimiser = torch.optim.Adam(model.to(device).parameters(), rate)
    data = torch.utils.data.TensorDataset(X, y)
    for _ in range(epochs):
        model.train()
        for images, labels in torch.utils.data.DataLoader(data, batch_size, shuffle=True):
            nn.CrossEntropyLoss()(model(images.to(device)), labels.to(device)).backward()
            optimiser.step()
            model.zero_grad()
        model.eval()
        print(nn.CrossEntropyLoss()(model(X[:20].to(device)), y[:20].to(device)).item())
    return model
