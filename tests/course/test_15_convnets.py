"""The reference of 15-convnets against torch and scipy, and the results that it reproduces."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import ndimage, signal
from torch.nn import functional as F

from benchmarks.published.a15_convnets import accuracies, networks
from solutions import convolution as conv
from solutions.convnet import ConvNet, dense_network, digits, fit

# The kernel, the stride and the padding
GEOMETRIES = [((3, 2), (1, 1), (0, 0)), ((4, 3), (3, 2), (1, 2)), ((1, 2), (2, 4), (3, 0))]


@pytest.fixture
def rng():
    torch.manual_seed(0)
    return np.random.default_rng(0)


def make_leaf_tensors(*arrays):
    return [torch.tensor(array, requires_grad=True) for array in arrays]


@pytest.mark.parametrize(("kernel", "stride", "padding"), GEOMETRIES)
def test_convolution_matches_torch(rng, kernel, stride, padding):
    X, W, b = (rng.normal(size=shape) for shape in [(2, 5, 9, 8), (6, 5, *kernel), 6])
    tensors = make_leaf_tensors(X, W, b)
    output = F.conv2d(*tensors, stride, padding)
    upstream = rng.normal(size=output.shape)
    expected = torch.autograd.grad(output, tensors, torch.tensor(upstream))

    assert conv.output_size((9, 8), kernel, stride, padding) == output.shape[2:]
    layer = torch.nn.Conv2d(5, 6, kernel)
    assert conv.parameter_count(5, 6, kernel) == sum(p.numel() for p in layer.parameters())
    assert_allclose(conv.conv2d(X, W, b, stride, padding), output.detach())
    gradients = conv.conv2d_backward(upstream, X, W, stride, padding)
    for gradient, expected_gradient in zip(gradients, expected, strict=True):
        assert_allclose(gradient, expected_gradient)


def test_edge_kernels_match_sobel(rng):
    X = rng.normal(size=(6, 7))
    slopes = conv.conv2d(X[None, None], conv.edge_kernels, np.zeros(2), (1, 1), (1, 1))[0]
    for slope, kernel, axis in zip(slopes, conv.edge_kernels[:, 0], [1, 0], strict=True):
        assert_allclose(slope, signal.correlate2d(X, kernel, mode="same"))
        assert_allclose(slope, ndimage.sobel(X, axis, mode="constant") / 8)


@pytest.mark.parametrize(("kernel", "stride"), [geometry[:2] for geometry in GEOMETRIES])
def test_pooling_matches_torch(rng, kernel, stride):
    X = rng.normal(size=(2, 5, 9, 8))
    (tensor,) = make_leaf_tensors(X)
    output = F.max_pool2d(tensor, kernel, stride)
    upstream = rng.normal(size=output.shape)
    output.backward(torch.tensor(upstream))
    assert_allclose(conv.max_pool(X, kernel, stride), output.detach())
    assert_allclose(conv.max_pool_backward(upstream, X, kernel, stride), tensor.grad)


def test_tied_maxima_share_the_gradient():
    gradient = conv.max_pool_backward(np.ones((1, 1, 1, 2)), np.zeros((1, 1, 2, 3)), (2, 2), (1, 1))
    assert_allclose(gradient[0, 0], [[0.25, 0.5, 0.25]] * 2)


@pytest.mark.parametrize("offset", [(0, 0), (2, -3), (-1, 4)])
def test_shift_matches_scipy(rng, offset):
    X = rng.normal(size=(2, 3, 4, 5))
    assert_allclose(conv.shift(X, offset), ndimage.shift(X, (0, 0, *offset), order=0))


def test_only_multiples_of_the_total_stride_are_exact(rng):
    X, W = rng.normal(size=(1, 1, 60, 60)), rng.normal(size=(2, 1, 3, 3))

    def apply_layer(X):
        features = np.maximum(conv.conv2d(X, W, np.ones(2), (2, 2), (1, 1)), 0)
        return conv.max_pool(features, (3, 3), (3, 3))

    errors = {d: conv.equivariance_error(apply_layer, X, (0, d), (6, 6), 3) for d in range(13)}
    assert [d for d, error in errors.items() if error < 1e-12] == [0, 6, 12]
    assert conv.equivariance_error(apply_layer, X, (0, 6), (6, 6), 0) > 0.1


def test_receptive_field_of_three_stages_is_22_pixels():
    (X,) = make_leaf_tensors(np.zeros((1, 1, 40, 40)))
    features = X
    for _ in range(3):  # averages, so that every pixel in view gets a gradient
        features = F.avg_pool2d(F.avg_pool2d(features, 3, 1, 1), 2)
    features[0, 0, 2, 2].backward()
    assert X.grad.count_nonzero() == 22**2


def test_network_matches_the_numpy_layers(rng):
    model, X = ConvNet((3, 9, 14), [4, 5], 7).double(), rng.normal(size=(2, 3, 9, 14))
    *stages, W_last, b_last = (parameter.detach().numpy() for parameter in model.parameters())
    A = X
    for W, b in zip(stages[::2], stages[1::2], strict=True):
        A = conv.max_pool(np.maximum(conv.conv2d(A, W, b, (1, 1), (1, 1)), 0), (2, 2), (2, 2))
    assert_allclose(model(torch.tensor(X)).detach(), A.reshape(2, -1) @ W_last.T + b_last)


def test_first_step_of_fit_moves_each_weight_by_the_learning_rate(rng):
    model = dense_network((1, 2, 3), 5, 4).double()
    X, y = torch.tensor(rng.normal(size=(7, 1, 2, 3))), torch.arange(7) % 4
    gradients = torch.autograd.grad(F.cross_entropy(model(X), y), list(model.parameters()))
    pairs = zip(model.parameters(), gradients, strict=True)
    expected = [p.detach() - 0.1 * gradient.sign() for p, gradient in pairs]
    fit(model, X, y, epochs=1, batch_size=7, rate=0.1, device="cpu")
    for parameter, expected_parameter in zip(model.parameters(), expected, strict=True):
        assert_allclose(parameter.detach(), expected_parameter, atol=1e-4)


def test_larger_frame_preserves_the_pixel_sum():
    totals = [torch.cat(digits(side, 0)[::2]).double().sum() for side in (8, 12)]
    assert totals[0] == totals[1]


def test_convnet_outperforms_a_dense_network_on_shifted_digits():
    assert [sum(p.numel() for p in model.parameters()) for model in networks(12)] == [2698, 6830]
    convolutional, dense = accuracies(12, seed=0, epochs=8)
    assert convolutional > dense + 0.08
