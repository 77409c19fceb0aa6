"""Only the judge sees these. They carry the points."""

import numpy as np
import pytest
import torch

from grader.checks import (
    assert_close,
    assert_distribution,
    assert_gradient,
    assert_learns,
    assert_module_gradient,
    assert_same_on_device,
    assert_unchanged,
    check,
    run_inside,
)

from .public_checks import (
    SPIRAL_SETTINGS,
    arrays,
    assert_activation,
    assert_batches,
    assert_decays,
    assert_draws_from_rng,
    assert_drops,
    assert_formula,
    assert_logits,
    assert_modes,
    assert_module_drops,
    assert_same_steps,
    assert_single_pulls,
    assert_stops,
    assert_weights,
    assert_xor,
    differentiate,
    loaded,
    network,
    on_new_model,
    settings,
    sin_backward,
)

# Activations

POINTS = [
    np.linspace(-3.1, 3.3, 24).reshape(2, 3, 4),
    np.array([[-0.01]]),
    np.array([[-1000.0, -750, -40, -7], [6, 35, 720, 1000]]),
]
EXTREMES = "Try arrays with several axes, and entries of ±1000."


def assert_kink(backward, left_slope, *extra):
    """At zero, any slope between those on the two sides is right."""
    slope = backward(np.array([2.0]), np.zeros(1), *extra)[0] / 2
    low, high = sorted([left_slope, 1])
    assert low - 1e-9 <= slope <= high + 1e-9, f"The slope at 0 should be from {low} to {high}."


@check("saturating", hint=EXTREMES)
@pytest.mark.parametrize("z", [*POINTS, np.zeros(3)])
def test_sigmoid(student, reference, z):
    """The sigmoid has the right values and gradients."""
    assert_activation(student, reference, "sigmoid", z)


@check("saturating", hint=EXTREMES)
@pytest.mark.parametrize("z", [*POINTS, np.zeros(3)])
def test_tanh(student, reference, z):
    """tanh has the right values and gradients."""
    assert_activation(student, reference, "tanh", z)


@check("rectifiers", hint=f"{EXTREMES} Try exactly 0 too.")
@pytest.mark.parametrize("z", POINTS)
def test_relu(student, reference, z):
    """ReLU has the right values and gradients."""
    assert_activation(student, reference, "relu", z)
    assert_close(student.relu(np.zeros(2)), np.zeros(2))
    assert_kink(student.relu_backward, 0)


@check("rectifiers", hint=f"{EXTREMES} Try exactly 0 too.")
@pytest.mark.parametrize("slope", [0.3, 0.02])
@pytest.mark.parametrize("z", POINTS)
def test_leaky_relu(student, reference, z, slope):
    """Leaky ReLU has the right values and gradients, for several slopes."""
    assert_activation(student, reference, "leaky_relu", z, slope)
    assert_close(student.leaky_relu(np.zeros(2), slope), np.zeros(2))
    assert_kink(student.leaky_relu_backward, slope, slope)


@check("rectifiers", hint=f"{EXTREMES} Try exactly 0 too.")
@pytest.mark.parametrize("alpha", [0.6, 1.7])
@pytest.mark.parametrize("z", POINTS)
def test_elu(student, reference, z, alpha):
    """ELU has the right values and gradients, for several values of alpha."""
    assert_activation(student, reference, "elu", z, alpha)
    assert_close(student.elu(np.zeros(2), alpha), np.zeros(2))
    assert_kink(student.elu_backward, alpha, alpha)


@check("rectifiers", hint=f"{EXTREMES} Use the same form in both passes.")
@pytest.mark.parametrize("z", [*POINTS, np.zeros(3)])
def test_gelu(student, reference, z):
    """GELU has the right values and gradients."""
    assert_activation(student, reference, "gelu", z)


# Networks in numpy

NEURONS = [(5, 3, -0.7), (1, 4, 0.2), (6, 1, 1.1), (2, 5, -1000.0)]


@check("neuron", hint="Try one example, one input, and a bias of -1000.")
@pytest.mark.parametrize(("n", "d", "b"), NEURONS)
def test_neuron(student, reference, n, d, b):
    """Gives one output for each example."""
    X, w = arrays(20, (n, d), (d,))
    assert_close(assert_unchanged(student.neuron, X, w, b), reference.neuron(X, w, b))


@check("neuron", weight=3, hint="Try one example, one input, and a bias of -1000.")
@pytest.mark.parametrize(("n", "d", "b"), NEURONS)
def test_neuron_backward(student, reference, n, d, b):
    """The gradients for X, w and b agree with finite differences."""
    X, w, upstream = arrays(21, (n, d), (d,), (n,))
    gradients = assert_unchanged(student.neuron_backward, upstream, X, w, b)
    assert_close(gradients, reference.neuron_backward(upstream, X, w, b))
    assert_gradient(reference.neuron, student.neuron_backward, X, w, b)


# The number of examples, and the widths. Equal widths let a transposed matrix through unnoticed.
NETWORKS = [(7, [3, 5, 2]), (2, [4, 3]), (1, [2, 3, 4, 6, 5]), (5, [3, 1, 2]), (3, [3, 3, 3, 3])]
SHAPES = "Try one layer, four layers, a single example and a layer of one unit."


@check("collapse", hint="Try one layer, four layers and a layer of one unit.")
@pytest.mark.parametrize("sizes", [sizes for _, sizes in NETWORKS])
def test_collapse(student, reference, sizes):
    """Finds the one layer that equals a stack of any depth."""
    layers = network(22, sizes)
    assert_close(assert_unchanged(student.collapse, layers), reference.collapse(layers))


@check("xor")
def test_xor(student):
    """The weights compute XOR."""
    assert_xor(student.xor_layers)


@check("mlp_forward", hint=f"{SHAPES} Use the activation that you are given.")
@pytest.mark.parametrize(("n", "sizes"), NETWORKS)
def test_forward(student, reference, n, sizes):
    """Returns the output and the cache for networks of any shape."""
    layers, (X,) = network(23, sizes), arrays(24, (n, sizes[0]))
    result = assert_unchanged(student.mlp_forward, layers, X, np.arctan)
    assert_close(result, reference.mlp_forward(layers, X, np.arctan))


def arctan_backward(upstream, z):
    return upstream / (1 + z**2)


@check("mlp_backward", weight=3, hint=SHAPES)
@pytest.mark.parametrize(("n", "sizes"), NETWORKS)
def test_backward(student, reference, n, sizes):
    """Returns the gradients for networks of any shape."""
    layers, (X, upstream) = network(25, sizes), arrays(26, (n, sizes[0]), (n, sizes[-1]))
    arguments = upstream, layers, reference.mlp_forward(layers, X, np.arctan)[1], arctan_backward
    gradients = assert_unchanged(student.mlp_backward, *arguments)
    assert_close(gradients, reference.mlp_backward(*arguments))


@check("mlp_backward")
def test_backward_numerically(student, reference):
    """The gradients of a three-layer network agree with finite differences."""
    (X,) = arrays(27, (5, 2))

    def forward(layers):
        return reference.mlp_forward(layers, X, np.sin)

    assert_gradient(
        lambda layers: forward(layers)[0],
        lambda g, layers: student.mlp_backward(g, layers, forward(layers)[1], sin_backward),
        network(28, [2, 3, 4, 1]),
    )


@check("descent_step", hint=SHAPES)
@pytest.mark.parametrize(("n", "sizes"), NETWORKS)
def test_step(student, reference, n, sizes):
    """Returns the new layers and the old loss for networks of any shape."""
    X, Y = arrays(29, (n, sizes[0]), (n, sizes[-1]))
    arguments = network(30, sizes), X, Y, 0.3, np.arctan, arctan_backward
    result = assert_unchanged(student.descent_step, *arguments)
    assert_close(result, reference.descent_step(*arguments))


# Initialisers and dropout

FANS = [(300, 120), (3, 4000), (5000, 2)]
INDEPENDENT = "Draw every weight independently, from `rng`. Try very unequal n_in and n_out."


@check("initialisers", hint=INDEPENDENT)
@pytest.mark.parametrize(("n_in", "n_out"), FANS)
def test_xavier(student, rng, n_in, n_out):
    """Xavier weights are independent, with mean 0 and the right variance."""
    assert_weights(student.xavier, n_in, n_out, 2 / (n_in + n_out), rng)
    assert_draws_from_rng(lambda rng: student.xavier(4, 5, rng), rng)


@check("initialisers", hint=INDEPENDENT)
@pytest.mark.parametrize(("n_in", "n_out"), FANS)
def test_he(student, rng, n_in, n_out):
    """He weights are independent, with mean 0 and the right variance."""
    assert_weights(student.he, n_in, n_out, 2 / n_in, rng)
    assert_draws_from_rng(lambda rng: student.he(4, 5, rng), rng)


@check("dropout", hint="Decide for each entry separately, with `rng`. Try p = 0 too.")
@pytest.mark.parametrize("p", [0.3, 0.85, 0.0])
def test_dropout_in_training(student, rng, p):
    """In training, drops entries independently and scales up the rest."""
    (A,) = arrays(31, (120, 70))
    kept = assert_drops(student, A, p, rng)
    if p:
        alike = p**2 + (1 - p) ** 2
        for pairs in (kept[::2] == kept[1::2], kept[:, ::2] == kept[:, 1::2]):
            assert_distribution(pairs, size=4200, probabilities={True: alike, False: 1 - alike})
        assert_draws_from_rng(lambda rng: student.dropout(A[:4], p, rng, True)[0], rng)


@check("dropout")
@pytest.mark.parametrize("p", [0.4, 0.9])
def test_dropout_in_evaluation(student, rng, p):
    """Outside training, keeps every entry as it is."""
    (A,) = arrays(32, (9, 7))
    result = assert_unchanged(student.dropout, A, p, rng, False)
    assert_close(result, (A, np.ones(A.shape, dtype=bool)), like_types=False)


@check("dropout")
@pytest.mark.parametrize("p", [0.4, 0.7, 0.0])
def test_dropout_backward(student, reference, p):
    """The backward pass agrees with finite differences, with the same entries dropped."""
    A, upstream = arrays(33, (3, 5), (3, 5))

    def forward(A):
        return reference.dropout(A, p, np.random.default_rng(0), True)

    kept = forward(A)[1]
    gradient = assert_unchanged(student.dropout_backward, upstream, kept, p)
    assert_close(gradient, reference.dropout_backward(upstream, kept, p))
    assert_gradient(lambda A: forward(A)[0], lambda g, A: student.dropout_backward(g, kept, p), A)


# Automatic differentiation


@check("unbroadcast", hint="Try several new axes, several axes of length 1, and both at once.")
@pytest.mark.parametrize(
    ("full", "shape"),
    [
        *[((2, 3, 4, 5), s) for s in [(5,), (3, 1, 5), (1, 3, 1, 1), (4, 1), (2, 3, 4, 5), ()]],
        ((1, 4, 1), (4, 1)),
        ((3, 3), (3,)),
        ((3, 3), (3, 1)),
        ((), ()),
    ],
)
def test_unbroadcast(student, reference, full, shape):
    """Sums over every axis that broadcasting added or stretched."""
    gradient = np.asarray(arrays(34, full)[0])
    result = assert_unchanged(student.unbroadcast, gradient, shape)
    assert_close(result, reference.unbroadcast(gradient, shape))


@check("autodiff", weight=3)
@pytest.mark.parametrize(
    ("formula", "shapes"),
    [
        ("a + b", [(3, 2), (3, 2)]),
        ("a * b", [(4, 3), (4, 3)]),
        ("a * b", [(), ()]),
        ("a @ b", [(5, 2), (2, 3)]),
        ("a @ b", [(3, 3), (3, 3)]),
        ("a @ b", [(1, 4), (4, 1)]),
        ("a.tanh()", [(2, 3, 4)]),
        ("a.sum()", [(4, 1, 3)]),
    ],
)
def test_operations(student, reference, formula, shapes):
    """Each operation has the right value and gradients."""
    assert_formula(student, reference, formula, arrays(35, *shapes))


@check("autodiff", weight=2, hint="Either operand may be broadcast, or both.")
@pytest.mark.parametrize("formula", ["a + b", "a * b"])
@pytest.mark.parametrize("shapes", [[(4, 2), (2,)], [(), (3, 2)], [(4, 1, 2), (3, 1)]])
def test_broadcasting(student, reference, formula, shapes):
    """Gradients are summed over a broadcast."""
    assert_formula(student, reference, formula, arrays(36, *shapes))


@check("autodiff", weight=3, hint="Try one node reached by a short route and by a long one.")
@pytest.mark.parametrize(
    "formula",
    [
        "a @ a + b * b",
        "(t := a + b) + a + t + b",
        "(t := a * b).tanh().sin() * t + t",
        "(t := a @ b) * (u := t.sin() + a).tanh() + u * u",
    ],
)
def test_reuse(student, reference, formula):
    """A node that is used several times gets the sum of the contributions."""
    assert_formula(student, reference, formula, arrays(37, (3, 3), (3, 3)))


@check("autodiff", weight=2)
def test_network(student, reference):
    """The gradients of a two-layer network's loss agree with finite differences."""
    formula = "((t := (a @ b + c).tanh() @ d + e) * t).sum()"
    values = arrays(38, (4, 2), (2, 3), (3,), (3, 1), ())
    assert_formula(student, reference, formula, values)

    def backward(upstream, *values):
        gradients = run_inside(differentiate, student.Node, formula, values, upstream)
        return [gradients[name] for name in "abcde"]

    assert_gradient(
        lambda *v: run_inside(differentiate, student.Node, formula, v), backward, *values
    )


@check("autodiff", hint="Reset the inner nodes as well as the inputs.")
def test_repeated_calls(student, reference):
    """Each call of `backward` starts afresh."""
    assert_formula(student, reference, "(t := a * b).sin() * t", arrays(39, (3,), (3,)), calls=3)


@check("autodiff", hint="Let each node wait until its gradient is complete.")
def test_single_pulls(student):
    """Calls each pull exactly once."""
    assert_single_pulls(student, 9)


# The torch module


@check("module", weight=3, hint="Try no hidden layer, and three of them.")
@pytest.mark.parametrize(
    ("sizes", "p"), [([3, 6, 2], 0.0), ([4, 2], 0.6), ([2, 8, 6, 9, 4], 0.3), ([5, 5, 5, 5], 0.4)]
)
def test_logits(student, reference, sizes, p):
    """In evaluation mode, gives the right logits for given weights."""
    assert_logits(student, reference, sizes, p, 40)


@check("module", hint="`.detach()`, `.numpy()` and `torch.tensor(...)` all cut the graph.")
def test_module_gradient(student, reference):
    """Gradients reach the input and every parameter."""
    sizes, draw = [2, 4, 5, 3], np.random.default_rng(41).normal  # unrounded, so not on a kink
    layers = [(draw(size=W.shape), draw(size=b.shape)) for W, b in network(41, sizes)]
    model, X = loaded(student, sizes, 0.0, layers), torch.tensor(draw(size=(6, 2)))
    assert_close(model(X), loaded(reference, sizes, 0.0, layers)(X), name="the logits")
    assert_module_gradient(model, X)


@check("module", weight=2, hint="Dropout follows each hidden ReLU, and nothing else.")
@pytest.mark.parametrize(("depth", "p"), [(1, 0.7), (3, 0.25), (0, 0.5)])
def test_module_dropout(student, rng, depth, p):  # `rng` has the audit try many seeds
    """In training mode, drops the units of every hidden layer with probability `p`."""
    assert_module_drops(student, depth, p)


# Training


@check("train", weight=3)
def test_steps(student, reference):
    """Several steps without decay end at the right weights."""
    assert_same_steps(student, reference, 42, settings(rate=0.02, max_epochs=6, batch_size=9))


@check("train", weight=2, hint="Let `torch.optim.AdamW` decay every parameter, biases included.")
def test_decay(student, reference):
    """Weight decay shrinks every parameter by the right factor at each step."""
    assert_decays(student, 1, rate=0.03, weight_decay=0.7)
    assert_decays(student, 5, rate=0.2, weight_decay=0.4)
    assert_same_steps(student, reference, 43, settings(weight_decay=0.5, max_epochs=4))


@check("train", weight=2, hint="Try a last batch that is full, and one with a single row.")
@pytest.mark.parametrize(("rows", "batch_size"), [(27, 8), (24, 6), (29, 7)])
def test_batches(student, rows, batch_size):
    """Each epoch uses every row once, in new batches."""
    assert_batches(student, rows, batch_size)


@check("train", weight=2, hint="Follow the mode through two epochs, and through an early stop.")
@pytest.mark.parametrize("losses", [[4.0, 3.0, 2.5, 0.5], [1.0, 2.0, 3.0, 4.0]])
def test_modes(student, losses):
    """Steps in training mode, then validates and returns in evaluation mode."""
    assert_modes(student, losses, 2)


@check("train", weight=3, hint="Only a loss strictly below the best so far restarts the count.")
@pytest.mark.parametrize(
    ("losses", "patience", "epochs", "best"),
    [
        ([2.5, 1.5, 1.8, 1.9, 2.0, 0.4, 0.3], 3, 5, 2),
        ([0.9, 1.2, 0.8, 1.1, 0.7, 1.0, 0.9, 0.2, 0.1], 2, 7, 5),  # each improvement restarts
        ([1.0, 4.0, 3.0, 2.0, 1.5, 0.5], 3, 4, 1),  # falling, but not below the best
        ([0.6, 0.5, 0.5, 0.5, 0.1], 2, 4, 2),  # a tie is no improvement
        ([6.0, 7.0, 5.0], 1, 2, 1),
        ([0.8, 0.3, 0.6, 0.7], 5, 4, 2),  # the epochs run out first
        ([0.5, 0.49999, 0.49998], 1, 3, 3),  # any improvement counts
        ([1.3], 1, 1, 1),
    ],
)
def test_early_stopping(student, losses, patience, epochs, best):
    """Stops at the right epoch, and returns the weights of the best one."""
    assert_stops(student, losses, patience, epochs, best)


# Dropout this strong costs a model that is left in training mode enough accuracy to miss the bar.
@check("train", weight=4)
def test_learns(student, reference, rng, device):
    """Reaches 95% on unseen points of other spirals, within 200 steps."""
    X, y = reference.spirals(3640, 0.05, int(rng.integers(2**32)))
    # Turned, perhaps mirrored, and relabelled, so that only the training data tell the arms apart.
    turn = np.linalg.qr(rng.normal(size=(2, 2)))[0] * rng.choice([-1, 1], 2)
    X, y = X @ torch.tensor(turn, dtype=X.dtype), torch.tensor(rng.permutation(3))[y]
    assert_learns(
        run_inside(on_new_model, student.train, 128, 0.6),
        *(X[:512], y[:512], X[512:640], y[512:640]),
        **SPIRAL_SETTINGS,
        device=device,
        held_out=(X[640:], y[640:]),
        at_least=0.95,
        steps=200,
    )


LARGE, SMALL = 2048, 32  # the width; the CPU repeats the run, which keeps LARGE modest


@check("train", gpu_only=True, hint="Move the model and all four tensors to `device`.")
def test_wide_network_on_gpu(student, reference, device):
    """Trains a wide network on the GPU, and gets what the CPU gets."""
    X, y = reference.spirals(320, 0.07, 1)
    X = X.double()  # with one batch and no dropout too, so the devices have no excuse to differ
    assert_same_on_device(
        run_inside(on_new_model, student.train, LARGE if device == "cuda" else SMALL, 0.0),
        *(X[:128], y[:128], X[128:192], y[128:192]),
        **settings(rate=3e-4, weight_decay=0.1, batch_size=128, device=device),
        inputs=X[192:],
    )
