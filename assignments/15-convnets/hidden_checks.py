"""Only the judge sees these. They carry the points."""

import numpy as np
import pytest
import torch
from torch import nn

from grader.checks import (
    assert_close,
    assert_gradient,
    assert_same_on_device,
    assert_unchanged,
    check,
    run_inside,
)

from .public_checks import (
    arrays,
    assert_batches,
    assert_layer_gradients,
    assert_logits,
    assert_modes,
    assert_pool_gradient,
    assert_reads_digits,
    assert_same_steps,
    assert_shared,
    assert_size,
    assert_slopes,
    assert_symmetric,
    distinct,
    on_new_network,
)

# The shapes of X and W, the stride and the padding
PLAIN = [
    ((2, 3, 7, 8), (6, 3, 4, 5), (1, 1), (0, 0)),
    ((1, 2, 3, 4), (5, 2, 3, 4), (1, 1), (0, 0)),  # the window fits once
    ((3, 4, 2, 5), (6, 4, 1, 1), (1, 1), (0, 0)),
]
STRIDED = [
    ((2, 1, 8, 9), (5, 1, 3, 4), (2, 3), (1, 2)),  # a row is left over
    ((1, 3, 9, 7), (4, 3, 2, 1), (3, 2), (0, 0)),  # gaps between the windows
    ((2, 4, 1, 6), (1, 4, 3, 5), (1, 2), (2, 0)),  # a kernel taller than the image
    ((1, 2, 5, 3), (4, 2, 3, 2), (4, 1), (0, 3)),  # windows that hold only padding
]
LAYER = ("images", "filters", "stride", "padding")
SHAPES = "Try a kernel that is not square, one as large as the image, and one of a single pixel."
STRIDES = "Try unequal strides that leave rows unused, and padding on one axis only."


@check("sizes", weight=2, hint=STRIDES)
@pytest.mark.parametrize(LAYER, PLAIN + STRIDED)
def test_output_size(student, reference, images, filters, stride, padding):
    """Gives the output's height and width for any window, stride and padding."""
    arguments = images[2:], filters[2:], stride, padding
    assert_size(student, arguments, reference.output_size(*arguments))


@check("sizes")
@pytest.mark.parametrize("layer", [(4, 7, (3, 5)), (1, 8, (3, 3)), (16, 1, (1, 1))])
def test_parameter_count(student, reference, layer):
    """Counts the parameters of layers of many shapes."""
    assert_close(student.parameter_count(*layer), reference.parameter_count(*layer))


# Convolution


def assert_layer(student, reference, images, filters, stride, padding):
    arguments = *arrays(20, images, filters, filters[:1]), stride, padding
    assert_close(assert_unchanged(student.conv2d, *arguments), reference.conv2d(*arguments))


@check("convolution", hint=SHAPES)
@pytest.mark.parametrize(LAYER, PLAIN)
def test_channels(student, reference, images, filters, stride, padding):
    """Is right for several images, channels and filters."""
    assert_layer(student, reference, images, filters, stride, padding)


@check("convolution", hint=STRIDES)
@pytest.mark.parametrize(LAYER, STRIDED)
def test_strides(student, reference, images, filters, stride, padding):
    """Is right with strides and padding."""
    assert_layer(student, reference, images, filters, stride, padding)


@check("edges", weight=2)
@pytest.mark.parametrize(("a", "b", "c"), [(0.7, -0.2, 0.4), (-0.3, 0.5, 0), (0.1, 0.9, -1)])
def test_slopes(student, a, b, c):
    """Gives both slopes of any ramp."""
    assert_slopes(student, a, b, c)


@check("edges")
def test_symmetry(student):
    """Neither kernel is zero, and neither favours a side."""
    assert_symmetric(student)
    assert np.any(student.edge_kernels, axis=(1, 2, 3)).all(), "A kernel of zeros finds no edges."


@check("convolution_backward", weight=3, hint=SHAPES)
@pytest.mark.parametrize(LAYER, PLAIN)
def test_channel_gradients(student, reference, images, filters, stride, padding):
    """The gradients are right for several images, channels and filters."""
    assert_layer_gradients(student, reference, 21, images, filters, stride, padding)


@check("convolution_backward", weight=3, hint=STRIDES)
@pytest.mark.parametrize(LAYER, STRIDED)
def test_stride_gradients(student, reference, images, filters, stride, padding):
    """The gradients are right with strides and padding."""
    assert_layer_gradients(student, reference, 22, images, filters, stride, padding)


@check("convolution_backward")
def test_layer_numerically(student, reference):
    """The gradients agree with finite differences."""
    steps = (2, 1), (1, 2)
    assert_gradient(
        lambda X, W, b: reference.conv2d(X, W, b, *steps),
        lambda upstream, X, W, b: student.conv2d_backward(upstream, X, W, *steps),
        *arrays(23, (1, 2, 5, 4), (2, 2, 3, 2), (2,)),
    )


# Pooling: the shape of X, the kernel and the stride

TILED = [((2, 3, 8, 6), (2, 2), (2, 2)), ((3, 1, 7, 9), (3, 2), (3, 2))]
SLIDING = [
    ((1, 2, 7, 8), (3, 4), (2, 1)),
    ((2, 1, 9, 7), (1, 2), (3, 4)),
    ((4, 2, 3, 5), (3, 5), (1, 1)),
]
POOL = ("shape", "kernel", "stride")
WINDOWS = "Try windows that overlap, leave gaps or leave rows over, and negative entries."


@check("pooling", hint=WINDOWS)
@pytest.mark.parametrize(POOL, TILED)
def test_tiles(student, reference, shape, kernel, stride):
    """Is right when the stride equals the window."""
    arguments = distinct(24, shape) / 8, kernel, stride
    assert_close(assert_unchanged(student.max_pool, *arguments), reference.max_pool(*arguments))


@check("pooling", hint=WINDOWS)
@pytest.mark.parametrize(POOL, SLIDING)
def test_sliding(student, reference, shape, kernel, stride):
    """Is right for other strides, and with ties."""
    arguments = *arrays(25, shape), kernel, stride
    assert_close(assert_unchanged(student.max_pool, *arguments), reference.max_pool(*arguments))


@check("pooling_backward", hint=WINDOWS)
@pytest.mark.parametrize(POOL, TILED)
def test_tile_gradients(student, reference, shape, kernel, stride):
    """The gradient is right when the stride equals the window."""
    assert_pool_gradient(student, reference, 26, shape, kernel, stride)


@check("pooling_backward", weight=2, hint=WINDOWS)
@pytest.mark.parametrize(POOL, SLIDING)
def test_sliding_gradients(student, reference, shape, kernel, stride):
    """The gradient is right for other strides."""
    assert_pool_gradient(student, reference, 27, shape, kernel, stride)
    assert_gradient(
        lambda X: reference.max_pool(X, kernel, stride),
        lambda upstream, X: student.max_pool_backward(upstream, X, kernel, stride),
        distinct(28, (1, 1, 4, 6)),
    )


@check("pooling_backward", weight=2, hint="Try a constant image, with windows that overlap.")
@pytest.mark.parametrize("window", [(0, 0, 0), (0, 1, 2), (1, 0, 1), (1, 1, 0)])
def test_ties(student, window):
    """Tied maxima share their window's gradient."""
    X = np.zeros((1, 2, 5, 4))  # the first channel is blank
    X[0, 1] = [[-1, 2, 2, 0], [0, 1, 2, 1], [3, 2, 1, -2], [3, 3, 0, 1], [1, 3, 4, 4]]
    (channel, i, j), upstream, inside = window, np.zeros((1, 2, 2, 3)), np.zeros(X.shape, bool)
    upstream[0, channel, i, j] = -1.5  # one window at a time, so that its shares can be told apart
    inside[0, channel, 2 * i : 2 * i + 3, j : j + 2] = True
    gradient = student.max_pool_backward(upstream, X, (3, 2), (2, 1))
    assert_shared(gradient, inside & (X[inside].max() == X), -1.5)


# Equivariance


@check("equivariance", hint="Try each sign of each offset, and zero.")
@pytest.mark.parametrize("offset", [(2, 3), (-1, 2), (3, -4), (0, -1), (-3, 0), (0, 0)])
def test_shift(student, reference, offset):
    """Moves batches of images in every direction."""
    (X,) = arrays(29, (2, 3, 4, 5))
    assert_close(assert_unchanged(student.shift, X, offset), reference.shift(X, offset))


@check("equivariance", hint="Try unequal strides, negative offsets and a margin of 0.")
@pytest.mark.parametrize(
    ("offset", "margin"), [((2, -3), 2), ((4, 3), 0), ((1, 3), 2), ((-3, 4), 1), ((0, -1), 3)]
)
def test_strided_layer(student, reference, offset, margin):
    """Finds a convolution equivariant in the interior, at multiples of its stride only."""
    X, W, b = arrays(30, (2, 1, 16, 27), (4, 1, 3, 3), (4,))

    def layer(X):
        return reference.conv2d(X, W, b, (2, 3), (1, 1))

    arguments = layer, X, offset, (2, 3), margin
    error = assert_unchanged(student.equivariance_error, *arguments)
    assert_close(error, reference.equivariance_error(*arguments))


@check("equivariance", hint="Leave out exactly `margin` rows or columns, on all four sides.")
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("margin", [0, 2])
def test_margin(student, reference, sign, margin):
    """Looks at every part of the interior, and at nothing outside it."""
    row, column = np.mgrid[:7, :8]
    pattern = np.exp(sign * (0.3 * row + 0.2 * column))  # so the error peaks in one corner

    def layer(X):
        return X - pattern

    arguments = layer, *arrays(31, (2, 3, 7, 8)), (sign, 0), (1, 1), margin
    assert_close(student.equivariance_error(*arguments), reference.equivariance_error(*arguments))


# The network and its training


@check("network")
@pytest.mark.parametrize(
    ("shape", "channels", "features"), [((3, 6, 6), [5], 45), ((1, 12, 12), [4, 5], 45)]
)
def test_square_images(student, reference, shape, channels, features):
    """Gives the right logits for square images."""
    assert_logits(student, reference, 32, shape, channels, features)


@check("network", hint="Try three stages, and sides that are unequal and odd.")
@pytest.mark.parametrize(
    ("shape", "channels", "features"), [((3, 11, 26), [4, 6, 5], 15), ((4, 15, 9), [5, 3], 18)]
)
def test_other_images(student, reference, shape, channels, features):
    """Gives the right logits for images of other shapes."""
    assert_logits(student, reference, 33, shape, channels, features)


@check("fit", weight=2)
def test_steps(student, reference):
    """Several steps end at the right weights."""
    assert_same_steps(student, reference, 34, epochs=6, batch_size=7, rate=0.02)


@check("fit", hint="Try a last batch that is full, and one with a single image.")
@pytest.mark.parametrize(("count", "batch_size"), [(24, 6), (29, 7)])
def test_batches(student, count, batch_size):
    """Each epoch uses every image once, in new batches."""
    assert_batches(student, count, batch_size)


@check("fit")
def test_modes(student):
    """Steps in training mode, and returns the model in evaluation mode."""
    assert_modes(student)


def on_our_network(fit):
    """`fit` on a network of our own, so that a slip in the student's costs points only once."""

    def fit_our_network(X, y, **options):
        first = nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)
        second = nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)
        return fit(
            nn.Sequential(*first, *second, nn.Flatten(), nn.Linear(288, 10)), X, y, **options
        )

    return fit_our_network


# The bar is 8 points above what the dense network gets, on average, with the same training.
@check("fit", weight=2)
def test_learns(student, reference, rng, device):
    """A convolutional network reaches 75% on other shifted digits, within 240 steps."""
    X, y, X_test, y_test = reference.digits(12, int(rng.integers(2**32)))
    # Turned and relabelled, so that only the training data tell the classes apart.
    turns, names = int(rng.integers(4)), torch.tensor(rng.permutation(10))
    X, X_test = (images.rot90(turns, (2, 3)).contiguous() for images in (X, X_test))
    train = run_inside(on_our_network, student.fit)
    assert_reads_digits(train, X, names[y], X_test, names[y_test], device)


# The side of the frame, the channels and the number of images
LARGE, SMALL = (32, [16, 32, 64], 128), (12, [4, 6], 16)


@check("fit", gpu_only=True, hint="Move the model, the images and the labels to `device`.")
def test_large_frame_on_gpu(student, reference, device):
    """Trains your network on a 32 by 32 frame on the GPU, and gets what the CPU gets."""
    side, channels, count = LARGE if device == "cuda" else SMALL
    X, y, X_test, _ = reference.digits(side, 1)
    # float64, one batch and noise that breaks the ties leave the devices no excuse to differ.
    noise = np.random.default_rng(35).normal(0, 0.05, X[:count].shape)
    assert_same_on_device(
        run_inside(on_new_network, student.fit, student.ConvNet, channels),
        X[:count].double() + torch.tensor(noise),
        y[:count],
        epochs=3,
        batch_size=count,
        rate=1e-3,
        device=device,
        inputs=X_test[:count].double(),
    )
