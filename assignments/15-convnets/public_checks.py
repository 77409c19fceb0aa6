"""These travel in the handout, so students can read them."""

import itertools

import numpy as np
import pytest
import torch
from torch import nn

from grader.checks import (
    assert_close,
    assert_learns,
    assert_unchanged,
    check,
    run_inside,
    with_weights,
)


def arrays(seed, *shapes):
    """Fixed arrays of short numbers, none of them zero."""
    rng = np.random.default_rng(seed)
    return [rng.choice([-0.1, 0.1], shape) * rng.integers(1, 16, shape) for shape in shapes]


def distinct(seed, shape):
    """A fixed array of positive and negative whole numbers, with no ties."""
    size = np.prod(shape)
    return np.random.default_rng(seed).permutation(size).reshape(shape) - float(size // 2)


def image(*rows):
    """A batch of one image, with one channel."""
    return np.array([[rows]], dtype=float)


# Sizes


def assert_size(student, arguments, expected):
    size = student.output_size(*arguments)
    assert_close(size, expected)
    assert not any(isinstance(n, float) for n in size), "The sizes should be integers: use `//`."


@check("sizes")
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (((5, 8), (3, 2), (1, 1), (0, 0)), (3, 7)),
        (((5, 8), (3, 3), (1, 1), (1, 2)), (5, 10)),
        (((7, 12), (4, 2), (2, 3), (1, 0)), (3, 4)),
    ],
)
def test_output_size(student, arguments, expected):
    """Counts the places where the window fits, with padding and then with strides."""
    assert_size(student, arguments, expected)


@check("sizes")
def test_parameter_count(student):
    """Counts every filter's weights and its bias."""
    assert_close(student.parameter_count(3, 10, (2, 4)), 250)


# Convolution


@check("convolution")
def test_one_kernel(student):
    """Lays a kernel on an image, without flipping it."""
    X, W = image([1, 2, 3, 4], [5, 6, 7, 8], [9, 0, 1, 2]), image([10, 1], [0, 0])
    output = assert_unchanged(student.conv2d, X, W, np.zeros(1), (1, 1), (0, 0))
    assert_close(output, image([12, 23, 34], [56, 67, 78]))


# The shapes of X and W, the stride and the padding
LAYERS = [
    ((1, 1, 2, 3), (1, 1, 2, 2), (1, 1), (0, 0)),
    ((2, 3, 1, 4), (5, 3, 1, 2), (1, 1), (0, 0)),
    ((1, 1, 2, 3), (1, 1, 2, 2), (1, 1), (1, 1)),
    ((1, 1, 2, 3), (1, 1, 2, 2), (1, 1), (0, 1)),
    ((1, 1, 5, 6), (1, 1, 2, 3), (3, 2), (0, 0)),
]


@check("convolution")
@pytest.mark.parametrize(("images", "filters", "stride", "padding"), LAYERS)
def test_layers(student, reference, images, filters, stride, padding):
    """Handles biases, several images and channels, padding and strides."""
    arguments = *arrays(0, images, filters, filters[:1]), stride, padding
    assert_close(assert_unchanged(student.conv2d, *arguments), reference.conv2d(*arguments))


def kernels_of(student):
    assert student.edge_kernels is not ..., "Set `edge_kernels` to an array."
    kernels = np.array(student.edge_kernels, dtype=float)
    assert kernels.shape == (2, 1, 3, 3), f"The shape should be (2, 1, 3, 3), not {kernels.shape}."
    return kernels[:, 0]


def assert_slopes(student, a, b, c):
    row, column = np.mgrid[:3, :3]
    responses = (kernels_of(student) * (a * column + b * row + c)).sum(axis=(1, 2))
    name = f"the responses to {a} * column + {b} * row + {c}"
    assert_close(responses, np.array([a, b], dtype=float), atol=1e-6, name=name)


def assert_symmetric(student):
    for name, kernel, sign in zip(["first", "second"], kernels_of(student), [-1, 1], strict=True):
        name = f"the {name} kernel, mirrored from"
        assert_close(kernel[:, ::-1], sign * kernel, atol=1e-6, name=f"{name} left to right,")
        assert_close(kernel[::-1], -sign * kernel, atol=1e-6, name=f"{name} top to bottom,")


@check("edges", hint="Rows count downwards. Pixels on either side of the centre are 2 apart.")
@pytest.mark.parametrize(("a", "b", "c"), [(0, 0, 1), (1, 0, 0), (0, 1, 0)])
def test_slopes(student, a, b, c):
    """Gives zero on a flat patch, and the slopes on a ramp."""
    assert_slopes(student, a, b, c)


@check("edges")
def test_symmetry(student):
    """Neither kernel favours a side."""
    assert_symmetric(student)


@check("convolution_backward", hint="The middle pixel lies in both windows, and gets the sum.")
def test_two_windows(student):
    """Adds the gradients from two windows that overlap."""
    arguments = image([1, 10]), image([1, 2, 3]), image([4, 5]), (1, 1), (0, 0)
    expected = image([4, 45, 50]), image([21, 32]), np.array([11.0])
    assert_close(assert_unchanged(student.conv2d_backward, *arguments), expected)


def assert_layer_gradients(student, reference, seed, images, filters, stride, padding):
    size = reference.output_size(images[2:], filters[2:], stride, padding)
    arguments = *arrays(seed, (images[0], filters[0], *size), images, filters), stride, padding
    gradients = assert_unchanged(student.conv2d_backward, *arguments)
    assert_close(gradients, reference.conv2d_backward(*arguments))


@check("convolution_backward")
@pytest.mark.parametrize(("images", "filters", "stride", "padding"), LAYERS)
def test_layer_gradients(student, reference, images, filters, stride, padding):
    """Handles several images and channels, padding and strides."""
    assert_layer_gradients(student, reference, 1, images, filters, stride, padding)


# Pooling


@check("pooling")
def test_two_maxima(student):
    """Keeps the largest entry of each window, even if it is negative."""
    X = image([1, 5, -3, -2], [4, 2, -7, -6])
    assert_close(assert_unchanged(student.max_pool, X, (2, 2), (2, 2)), image([5, -2]))


# The shape of X, the kernel and the stride
POOLS = [
    ((2, 3, 2, 4), (2, 2), (2, 2)),
    ((1, 1, 3, 4), (2, 3), (1, 1)),
    ((1, 1, 5, 6), (2, 1), (2, 3)),
]


@check("pooling")
@pytest.mark.parametrize(("shape", "kernel", "stride"), POOLS)
def test_pools(student, reference, shape, kernel, stride):
    """Handles several images and channels, overlaps and gaps."""
    arguments = distinct(2, shape), kernel, stride
    assert_close(assert_unchanged(student.max_pool, *arguments), reference.max_pool(*arguments))


@check("pooling_backward", hint="The 9 wins the first two windows, and gets the sum.")
def test_double_winner(student):
    """Sends each gradient to its window's maximum, and adds where windows overlap."""
    arguments = image([1, 10, 100]), image([2, 9, 3, 4]), (1, 2), (1, 1)
    assert_close(assert_unchanged(student.max_pool_backward, *arguments), image([0, 11, 0, 100]))


def assert_pool_gradient(student, reference, seed, shape, kernel, stride):
    X = distinct(seed, shape) / 8
    (upstream,) = arrays(seed, reference.max_pool(X, kernel, stride).shape)
    gradient = assert_unchanged(student.max_pool_backward, upstream, X, kernel, stride)
    assert_close(gradient, reference.max_pool_backward(upstream, X, kernel, stride))


@check("pooling_backward")
@pytest.mark.parametrize(("shape", "kernel", "stride"), POOLS)
def test_pool_gradients(student, reference, shape, kernel, stride):
    """Handles several images and channels, overlaps and gaps."""
    assert_pool_gradient(student, reference, 3, shape, kernel, stride)


def assert_shared(gradient, tied, total):
    """The entries marked in `tied` share `total` in any proportions, and the rest get nothing."""
    assert_close(np.shape(gradient), tied.shape, name="the gradient's shape")
    assert np.abs(gradient[~tied]).sum() < 1e-9, "Only a window's maxima should get its gradient."
    assert_close(gradient[tied].sum(), total, name="the sum over the tied maxima")
    assert (gradient[tied] / total > -1e-9).all(), "No share of the gradient can be negative."


@check("pooling_backward")
def test_tie(student):
    """Tied maxima share their window's gradient."""
    X = image([7, 1], [7, 7])
    assert_shared(student.max_pool_backward(image([6]), X, (2, 2), (2, 2)), X == 7, 6.0)


# Equivariance


@check("equivariance")
@pytest.mark.parametrize(
    ("offset", "expected"),
    [
        ((0, 1), [[0, 1, 2], [0, 4, 5]]),
        ((1, 0), [[0, 0, 0], [1, 2, 3]]),
        ((-1, -2), [[6, 0, 0], [0, 0, 0]]),
    ],
)
def test_shift(student, offset, expected):
    """Moves an image in each direction, and fills in with zeros."""
    moved = assert_unchanged(student.shift, image([1, 2, 3], [4, 5, 6]), offset)
    assert_close(moved, image(*expected))


def subtract_five(X):
    return X - 5


def fade_to_the_left(X):
    return X * np.arange(X.shape[3])


def every_other_column(X):
    return X[..., ::2]


@check("equivariance")
def test_margin(student):
    """Subtracting a constant is equivariant, except where zeros move in."""
    X = np.ones((1, 1, 3, 4))
    assert_close(student.equivariance_error(subtract_five, X, (0, 1), (1, 1), 1), 0.0)
    assert_close(student.equivariance_error(subtract_five, X, (0, 1), (1, 1), 0), 5.0)


@check("equivariance")
def test_largest_difference(student):
    """Finds the largest difference for a layer that treats columns differently."""
    arguments = fade_to_the_left, image([1, -3, 2, 9]), (0, 1), (1, 1), 0
    assert_close(assert_unchanged(student.equivariance_error, *arguments), 3.0)


@check("equivariance")
@pytest.mark.parametrize(("right", "expected"), [(2, 0.0), (3, 8.0)])
def test_stride(student, right, expected):
    """A layer with stride 2 is equivariant for a shift by 2, but not by 3."""
    X = image([1, 2, 4, 8, 16, 32, 64, 128])
    error = student.equivariance_error(every_other_column, X, (0, right), (1, 2), 0)
    assert_close(error, expected)


# The network


def assert_logits(student, reference, seed, shape, channels, features):
    """Loads the same weights into both networks. `features` reach the linear layer."""
    pairs = itertools.pairwise([shape[0], *channels])
    shapes = [part for old, new in pairs for part in [(new, old, 3, 3), (new,)]]
    X, *weights = arrays(seed, (2, *shape), *shapes, (7, features), (7,))
    yours = with_weights(student.ConvNet(shape, channels, 7), weights)
    ours = with_weights(reference.ConvNet(shape, channels, 7), weights)
    assert_close(yours(torch.tensor(X)), ours(torch.tensor(X)), name="the logits")
    missed = run_inside(without_gradient, yours, torch.tensor(X))
    assert not missed, f"No gradient reaches {missed}. `.detach()` and `.numpy()` cut the graph."


def without_gradient(model, X):
    logits = model(X)
    if logits.requires_grad:
        logits.sum().backward()
    return [name for name, parameter in model.named_parameters() if parameter.grad is None]


@check("network")
@pytest.mark.parametrize(
    ("shape", "channels", "features"),
    [((1, 4, 4), [3], 12), ((1, 8, 12), [3, 4], 24), ((3, 5, 7), [4], 24)],
)
def test_logits(student, reference, shape, channels, features):
    """Gives the right logits for given weights, with one stage or two, and with odd sizes."""
    assert_logits(student, reference, 4, shape, channels, features)


# Training. The first checks watch the loop on tiny models; only the last asks it to learn.


def trained_weights(fit, weights, X, y, options):
    """Train a linear classifier from these weights."""
    model = nn.Sequential(nn.Flatten(), nn.Linear(*weights[0].T.shape))
    for parameter, weight in zip(model.parameters(), weights, strict=True):
        parameter.data = torch.tensor(weight)
    model = fit(model, torch.tensor(X), torch.tensor(y), **options, device="cpu")
    assert isinstance(model, nn.Module), "`fit` should return the model."
    return [parameter.detach().numpy() for parameter in model.parameters()]


def assert_same_steps(student, reference, seed, **options):
    """With one batch an epoch, shuffling makes no difference and the weights are determined."""
    X, *weights = arrays(seed, (7, 1, 2, 3), (4, 6), (4,))
    arguments = weights, X, np.arange(7) % 4, options
    got = run_inside(trained_weights, student.fit, *arguments)
    expected = run_inside(trained_weights, reference.fit, *arguments)
    assert_close(got, expected, atol=1e-5, name="the trained parameters")


def watch(fit, count, batch_size, wanted):
    """Train for three epochs on images that hold their own numbers; report what is `wanted`."""
    batches, modes, weights = [], set(), set()

    class Watched(nn.Module):
        def __init__(self):
            super().__init__()
            self.scores = nn.Parameter(torch.zeros(2))

        def forward(self, X):
            def note_step(gradient):
                batches.append(sorted(X.flatten().int().tolist()))
                modes.add("training" if self.training else "evaluation")
                weights.add(self.scores[0].item())

            logits = self.scores.repeat(len(X), 1)
            if logits.requires_grad:
                logits.register_hook(note_step)
            return logits

    X, y = torch.arange(float(count)).reshape(-1, 1, 1, 1), torch.zeros(count, dtype=torch.long)
    model = fit(Watched().eval(), X, y, epochs=3, batch_size=batch_size, rate=0.01, device="cpu")
    assert isinstance(model, nn.Module), "`fit` should return the model."
    return {
        "batches": batches,
        "sizes": [len(batch) for batch in batches],
        "steps": len(weights),
        "modes": [sorted(modes), ["training" if model.training else "evaluation"]],
    }[wanted]


def assert_batches(student, count, batch_size):
    sizes = 3 * [min(batch_size, count - start) for start in range(0, count, batch_size)]
    got = run_inside(watch, student.fit, count, batch_size, "sizes")
    assert got == sizes, f"Three epochs should have batches of sizes {sizes}, not {got}."
    steps = run_inside(watch, student.fit, count, batch_size, "steps")
    assert steps == len(sizes), "The optimiser should take a step after every batch."
    batches, each = run_inside(watch, student.fit, count, batch_size, "batches"), len(sizes) // 3
    epochs = [batches[at : at + each] for at in range(0, len(batches), each)]
    for epoch in epochs:
        used = sorted(itertools.chain(*epoch))
        assert used == list(range(count)), f"An epoch should use each image once, but used {used}."
    assert epochs[0] != epochs[1] != epochs[2], "Two epochs running had the same batches."


def assert_modes(student):
    stepping, returned = run_inside(watch, student.fit, 4, 4, "modes")
    assert stepping == ["training"], "Every step should be taken in training mode."
    assert returned == ["evaluation"], "The model should come back in evaluation mode."


def on_new_network(fit, ConvNet, channels):
    """`fit`, with its first argument filled in by a new network on each call."""

    def fit_new_network(X, y, **options):
        return fit(ConvNet(tuple(X.shape[1:]), channels, 10).to(X.dtype), X, y, **options)

    return fit_new_network


def assert_reads_digits(train, X, y, X_test, y_test, device):
    """Full batches, and pixels with a variance near 1, make so short a run more reliable."""
    assert_learns(
        train,
        4 * X[:1248],
        y[:1248],
        epochs=6,
        batch_size=32,
        rate=0.005,
        device=device,
        held_out=(4 * X_test, y_test),
        at_least=0.75,
        steps=240,
    )


@check("fit")
def test_steps(student, reference):
    """Three steps end at the right weights."""
    assert_same_steps(student, reference, 5, epochs=3, batch_size=50, rate=0.05)


@check("fit")
def test_batches(student):
    """Each epoch uses every image once, in new batches."""
    assert_batches(student, 22, 6)


@check("fit")
def test_modes(student):
    """Steps in training mode, and returns the model in evaluation mode."""
    assert_modes(student)


@check("fit")
def test_learns(student, device):
    """Your network reaches 75% on shifted digits that it has not seen, within 240 steps."""
    train = run_inside(on_new_network, student.fit, student.ConvNet, [16, 32])
    assert_reads_digits(train, *student.digits(12, 0), device)
