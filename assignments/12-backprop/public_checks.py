"""These travel in the handout, so students can read them."""

import itertools
import math

import numpy as np
import pytest
import torch
from torch import nn

from grader.checks import (
    assert_close,
    assert_distribution,
    assert_gradient,
    assert_learns,
    assert_module_gradient,
    assert_unchanged,
    check,
    run_inside,
    with_weights,
)


def arrays(seed, *shapes):
    """Fixed arrays of short numbers, none of them zero."""
    rng = np.random.default_rng(seed)
    return [rng.choice([-0.1, 0.1], shape) * rng.integers(1, 16, shape) for shape in shapes]


def network(seed, sizes):
    pairs = enumerate(itertools.pairwise(sizes))
    return [tuple(arrays([seed, at], (m, n), (n,))) for at, (m, n) in pairs]


# Activations


def assert_activation(student, reference, name, z, *extra):
    """Both passes are right, and the backward pass belongs to the student's own forward pass."""
    forward, backward = getattr(student, name), getattr(student, f"{name}_backward")
    (upstream,) = arrays(0, z.shape)
    atol = 2e-3 if name == "gelu" else None  # room for either form
    expected = getattr(reference, name)(z, *extra)
    assert_close(assert_unchanged(forward, z, *extra), expected, atol=atol)
    expected = getattr(reference, f"{name}_backward")(upstream, z, *extra)
    assert_close(assert_unchanged(backward, upstream, z, *extra), expected, atol=atol)
    if np.abs(z).max() < 100:  # finite differences are too coarse beyond
        assert_gradient(lambda z: forward(z, *extra), lambda g, z: backward(g, z, *extra), z)


POINTS = [np.array([-2.0, -0.5, 0.5, 3.0]), np.array([-1000.0, 1000.0])]


@check("saturating")
@pytest.mark.parametrize("name", ["sigmoid", "tanh"])
@pytest.mark.parametrize("z", POINTS)
def test_saturating(student, reference, name, z):
    """Values and gradients are right, for small inputs and for huge ones."""
    assert_activation(student, reference, name, z)


@check("rectifiers")
@pytest.mark.parametrize(("name", "extra"), [("relu", []), ("leaky_relu", [0.1]), ("elu", [2.0])])
@pytest.mark.parametrize("z", POINTS)
def test_kinked(student, reference, name, extra, z):
    """ReLU, leaky ReLU and ELU have the right values and gradients."""
    assert_activation(student, reference, name, z, *extra)


@check("rectifiers", hint="Use the same form of GELU in both passes.")
@pytest.mark.parametrize("z", POINTS)
def test_gelu(student, reference, z):
    """GELU has the right values and gradients."""
    assert_activation(student, reference, "gelu", z)


# Networks in numpy


@check("neuron")
def test_neuron(student, reference):
    """Gives the outputs and the three gradients for three examples of two inputs."""
    X, w, upstream = arrays(1, (3, 2), (2,), (3,))
    assert_close(assert_unchanged(student.neuron, X, w, 0.5), reference.neuron(X, w, 0.5))
    gradients = assert_unchanged(student.neuron_backward, upstream, X, w, 0.5)
    assert_close(gradients, reference.neuron_backward(upstream, X, w, 0.5))


@check("collapse")
@pytest.mark.parametrize("sizes", [[1, 1, 1], [2, 3, 1], [3, 2, 4, 5], [2, 3]])
def test_collapse(student, reference, sizes):
    """Finds the one layer that equals a short stack."""
    layers = network(2, sizes)
    assert_close(assert_unchanged(student.collapse, layers), reference.collapse(layers))


def assert_xor(layers):
    parts = [np.asarray(part, dtype=float) for layer in layers for part in layer]
    shapes, wanted = [part.shape for part in parts], [(2, 2), (2,), (2, 1), (1,)]
    assert shapes == wanted, f"W1, b1, W2 and b2 should have shapes {wanted}, not {shapes}."
    W1, b1, W2, b2 = parts
    for x in itertools.product([0, 1], repeat=2):
        output = ((x @ W1 + b1).clip(min=0) @ W2 + b2).item()
        assert_close(output, float(x[0] != x[1]), rtol=0, atol=1e-6, name=f"the output for {x}")


@check("xor", hint="Each column of W1 is one hidden unit, and nothing follows the second layer.")
def test_xor(student):
    """The weights have the right shapes and compute XOR."""
    assert_xor(student.xor_layers)


def sin_backward(upstream, z):
    """The checks use the sine as their activation, so they do not depend on yours."""
    return upstream * np.cos(z)


SMALL_NETWORKS = [[2, 1], [1, 1, 1], [2, 4, 1], [2, 4, 5, 6]]


@check("mlp_forward")
@pytest.mark.parametrize("sizes", SMALL_NETWORKS)
def test_forward(student, reference, sizes):
    """Returns the output and the cache of small networks, with the sine as activation."""
    layers, (X,) = network(3, sizes), arrays(4, (3, sizes[0]))
    result = assert_unchanged(student.mlp_forward, layers, X, np.sin)
    assert_close(result, reference.mlp_forward(layers, X, np.sin))


@check("mlp_backward")
@pytest.mark.parametrize("sizes", SMALL_NETWORKS)
def test_backward(student, reference, sizes):
    """Returns the gradients of small networks, with the sine as activation."""
    layers, (X, upstream) = network(5, sizes), arrays(6, (3, sizes[0]), (3, sizes[-1]))
    arguments = upstream, layers, reference.mlp_forward(layers, X, np.sin)[1], sin_backward
    gradients = assert_unchanged(student.mlp_backward, *arguments)
    assert_close(gradients, reference.mlp_backward(*arguments))


@check("descent_step")
@pytest.mark.parametrize("sizes", SMALL_NETWORKS)
def test_step(student, reference, sizes):
    """Returns the new layers and the old loss, with the sine as activation."""
    X, Y = arrays(7, (3, sizes[0]), (3, sizes[-1]))
    arguments = network(8, sizes), X, Y, 0.5, np.sin, sin_backward
    result = assert_unchanged(student.descent_step, *arguments)
    assert_close(result, reference.descent_step(*arguments))


# Initialisers and dropout


def assert_weights(initialiser, n_in, n_out, variance, rng):
    W = initialiser(n_in, n_out, rng)
    assert_close(W, np.zeros((n_in, n_out)), atol=1e300)  # the type and the shape alone
    repeats = len(np.unique(W)) < 0.9 * W.size
    assert not repeats, "Many weights are equal. Draw each one independently."
    assert_distribution(W, size=W.size, mean=0, variance=variance)


def assert_draws_from_rng(draw, rng):
    first, again, other = draw(rng), draw(rng), draw(np.random.default_rng(rng.integers(2**32)))
    assert np.array_equal(first, again), "Generators in the same state gave different results."
    assert not np.array_equal(first, other), "Different generators gave the same result."


@check("initialisers", hint="`rng.normal` takes a standard deviation, not a variance.")
@pytest.mark.parametrize(("name", "variance"), [("xavier", 0.008), ("he", 0.01)])
def test_variances(student, rng, name, variance):
    """A 200 by 50 matrix has independent weights of mean 0 and the right variance."""
    assert_weights(getattr(student, name), 200, 50, variance, rng)


@check("initialisers", hint="Draw from the generator that you are given, not from `np.random`.")
@pytest.mark.parametrize("name", ["xavier", "he"])
def test_initialisers_use_rng(student, rng, name):
    """The weights come from `rng`."""
    assert_draws_from_rng(lambda rng: getattr(student, name)(3, 2, rng), rng)


def assert_drops(student, A, p, rng):
    """Returns `kept`, once it agrees with the output and with `p`."""
    output, kept = assert_unchanged(student.dropout, A, p, rng, True)
    assert_close(output, A, atol=1e300, name="the output")  # the type and the shape alone
    factors = {0.0: p, 1 / (1 - p): 1 - p}
    assert_distribution(output / A, size=A.size, probabilities=factors)
    assert_close(kept, output != 0, like_types=False, name="`kept`")
    return np.asarray(kept)


@check("dropout", hint="With p = 0.2, a fifth of the ones become 0 and the rest become 1.25.")
def test_dropout_in_training(student, rng):
    """In training, drops a share `p` of the entries and scales up the rest."""
    assert_drops(student, np.ones((60, 50)), 0.2, rng)


@check("dropout", hint="Draw one random number for each entry of `A`.")
def test_dropout_by_entry(student, rng):
    """Decides for each entry separately, not for whole rows or columns."""
    output = student.dropout(np.ones((60, 50)), 0.5, rng, True)[0]
    assert (output != output[:1]).any(), "Every row lost the same entries."
    assert (output != output[:, :1]).any(), "Every column lost the same entries."


@check("dropout", hint="Draw from the generator that you are given, not from `np.random`.")
def test_dropout_uses_rng(student, rng):
    """The choice of entries comes from `rng`."""
    assert_draws_from_rng(lambda rng: student.dropout(np.ones((9, 8)), 0.5, rng, True)[0], rng)


@check("dropout")
def test_dropout_in_evaluation(student, rng):
    """Outside training, keeps every entry as it is."""
    (A,) = arrays(9, (4, 5))
    expected = A, np.ones(A.shape, dtype=bool)
    assert_close(student.dropout(A, 0.75, rng, False), expected, like_types=False)


@check("dropout")
def test_dropout_backward(student):
    """The backward pass treats each gradient as the forward pass treated its entry."""
    upstream, kept = np.array([[1.0, 2, 3]]), np.array([[True, False, True]])
    gradient = assert_unchanged(student.dropout_backward, upstream, kept, 0.75)
    assert_close(gradient, np.array([[4.0, 0, 12]]))


# Automatic differentiation


@check("unbroadcast")
@pytest.mark.parametrize("shape", [(2, 3), (3,), (2, 1), (1, 3), (1,), ()])
def test_unbroadcast(student, reference, shape):
    """Reduces a 2 by 3 gradient to each shape that broadcasts to it."""
    gradient = np.array([[1.0, 2, 3], [10, 20, 30]])
    result = assert_unchanged(student.unbroadcast, gradient, shape)
    assert_close(result, reference.unbroadcast(gradient, shape))


def differentiate(Node, formula, values, upstream=None, calls=1):
    """The value of a formula in a, b, c, ... and, given `upstream`, each named node's gradient."""
    nodes = dict(zip("abcde", map(Node, values), strict=False))
    output = eval(formula, {}, nodes)  # `(t := ...)` adds a name to `nodes`
    if upstream is None:
        return output.value
    for _ in range(calls):
        output.backward(upstream)
    return {name: node.grad for name, node in nodes.items()} | {"output": output.grad}


def assert_formula(student, reference, formula, values, calls=1):
    value = run_inside(differentiate, reference.Node, formula, values)
    got = run_inside(differentiate, student.Node, formula, values)
    assert_close(got, value, name=f"the value of `{formula}`")
    arguments = formula, values, arrays(10, np.shape(value))[0], calls
    gradients = run_inside(differentiate, reference.Node, *arguments)
    got = run_inside(differentiate, student.Node, *arguments)
    for name, expected in gradients.items():
        assert_close(got[name], expected, name=f"`{name}.grad` for `{formula}`")


@check("autodiff")
@pytest.mark.parametrize(
    ("formula", "shapes"),
    [
        ("a + b", [(), ()]),
        ("a * b", [(2,), (2,)]),
        ("a.tanh()", [(3,)]),
        ("a.sum()", [(2, 3)]),
        ("a @ b", [(2, 3), (3, 4)]),
        ("a + b", [(2, 3), (3,)]),
        ("a * b", [(2, 1), (3,)]),
    ],
)
def test_operations(student, reference, formula, shapes):
    """Each operation has the right value and gradients, with and without broadcasting."""
    assert_formula(student, reference, formula, arrays(11, *shapes))


@check("autodiff")
@pytest.mark.parametrize("formula", ["a * a + b", "(a + b) + a", "(t := a * b) + t.sin()"])
def test_reuse(student, reference, formula):
    """A node that is used twice gets both contributions."""
    assert_formula(student, reference, formula, arrays(12, (2,), (2,)))


@check("autodiff")
def test_second_call(student, reference):
    """A second call of `backward` gives the same gradients as the first."""
    assert_formula(student, reference, "(a * b).sin()", [2.0, 3.0], calls=2)


def double_repeatedly(Node, times):
    """The gradient through x + x, (x + x) + (x + x), ..., and how many pulls that took."""
    pulls = []

    def pull(grad):
        pulls.append(None)
        return 1.0 * grad

    first = node = Node(1.0)
    for _ in range(times):
        node = Node(2 * node.value, [(node, pull), (node, pull)])
    node.backward(1.0)
    return first.grad, len(pulls)


def assert_single_pulls(student, times):
    gradient, pulls = run_inside(double_repeatedly, student.Node, times)
    assert_close(gradient, 2.0**times, name=f"the gradient through {times} doublings")
    assert pulls == 2 * times, f"The graph has {2 * times} pulls, but there were {pulls} calls."


@check("autodiff", hint="Let each node wait until its gradient is complete.")
def test_single_pulls(student):
    """Calls each pull exactly once."""
    assert_single_pulls(student, 3)


# The torch module


def loaded(owner, sizes, p, layers):
    """`owner.MLP` in evaluation mode, holding these layers. torch stores each W transposed."""
    return with_weights(owner.MLP(sizes, p), [part for W, b in layers for part in (W.T, b)])


def assert_logits(student, reference, sizes, p, seed):
    layers, X = network(seed, sizes), torch.tensor(arrays(seed, (7, sizes[0]))[0])
    model = loaded(student, sizes, p, layers)
    assert_close(model(X), loaded(reference, sizes, p, layers)(X), name="the logits")
    return model, X


def assert_module_drops(student, depth, p):
    """Every layer copies its input, so the output shows what dropout did on the way."""
    layers = [(np.eye(4), np.zeros(4))] * (depth + 1)
    model = loaded(student, [4] * (depth + 2), p, layers)
    model.train()
    kept = (1 - p) ** depth
    output = model(torch.ones(1000, 4, dtype=torch.float64))
    assert_distribution(output, size=4000, probabilities={0.0: 1 - kept, 1 / kept: kept})


@check("module")
@pytest.mark.parametrize("sizes", [[2, 3], [2, 4, 3], [2, 5, 4, 3]])
def test_logits(student, reference, sizes):
    """In evaluation mode, gives the right logits for given weights."""
    assert_logits(student, reference, sizes, 0.5, 13)


@check("module", hint="`.detach()`, `.numpy()` and `torch.tensor(...)` all cut the graph.")
def test_module_gradient(student):
    """Gradients reach the input and every parameter."""
    layers = [(np.array([[1.0, 0.5]]), np.array([0.3, -0.9])), *network(14, [2, 1])]
    assert_module_gradient(loaded(student, [1, 2, 1], 0.0, layers), np.array([[0.4], [2.5]]))


@check("module", hint="Dropout follows each hidden ReLU, and touches neither input nor logits.")
def test_module_dropout(student):
    """In training mode, drops hidden units with probability `p`."""
    assert_module_drops(student, 1, 0.2)


# Training. The first checks watch the loop on tiny models; only the last asks it to learn.


def settings(**changes):
    usual = {"rate": 0.05, "weight_decay": 0.0, "batch_size": 100, "max_epochs": 3, "patience": 9}
    return usual | {"device": "cpu"} | changes


def trained_weights(train, weights, X, y, options):
    """Train a tanh network from these weights, validating on the training data."""
    (hidden, inputs), classes = weights[0].shape, len(weights[-1])
    model = nn.Sequential(nn.Linear(inputs, hidden), nn.Tanh(), nn.Linear(hidden, classes))
    for parameter, weight in zip(model.parameters(), weights, strict=True):
        parameter.data = torch.tensor(weight)
    X, y = torch.tensor(X), torch.tensor(y)
    model = train(model, X, y, X, y, **options)
    assert isinstance(model, nn.Module), "`train` should return the model."
    return [parameter.detach().numpy() for parameter in model.parameters()]


def assert_same_steps(student, reference, seed, options):
    """With one batch an epoch, shuffling makes no difference and the weights are determined."""
    X, *weights = arrays(seed, (9, 2), (4, 2), (4,), (3, 4), (3,))
    arguments = weights, X, np.arange(9) % 3, options
    got = run_inside(trained_weights, student.train, *arguments)
    expected = run_inside(trained_weights, reference.train, *arguments)
    assert_close(got, expected, atol=1e-5, name="the trained parameters")


def assert_decays(student, steps, rate, weight_decay):
    """The first input is always zero, so only decay can move its weights."""
    X, *weights = arrays(15, (4 * steps, 2), (5, 2), (5,), (3, 5), (3,))
    options = settings(rate=rate, weight_decay=weight_decay, batch_size=4, max_epochs=1)
    arguments = weights, X * [0, 1], np.arange(len(X)) % 3, options
    got = run_inside(trained_weights, student.train, *arguments)[0][:, 0]
    expected = weights[0][:, 0] * (1 - rate * weight_decay) ** steps
    assert_close(got, expected, name="the weights of an input that is always zero")


def watch(train, losses, rows, options, wanted):
    """Train a model whose validation loss follows a script; report the `wanted` observations."""
    batches, step_modes, validation_modes, snapshots = [], set(), set(), {}

    def epochs():
        return math.ceil(sum(map(len, batches)) / rows)

    class Scripted(nn.Module):
        def __init__(self):
            super().__init__()
            self.scores = nn.Parameter(torch.zeros(2, dtype=torch.float64))

        def forward(self, X):
            mode = "training" if self.training else "evaluation"
            if X.min() < 0:  # the validation rows
                validation_modes.add(mode)
                snapshots[tuple(self.scores.tolist())] = epochs()
                chance = math.exp(-[9.0, *losses][min(epochs(), len(losses))])
                return X.new_tensor([chance, 1 - chance]).log().repeat(len(X), 1)

            def note_step(gradient):
                batches.append(sorted(X[:, 0].int().tolist()))
                step_modes.add(mode)

            logits = self.scores.repeat(len(X), 1)
            if logits.requires_grad:
                logits.register_hook(note_step)
            return logits

    X, y = torch.arange(rows, dtype=torch.float64)[:, None], torch.zeros(rows, dtype=torch.long)
    model = train(Scripted().eval(), X, y, -1 - X[:3], y[:3], **options)
    assert isinstance(model, nn.Module), "`train` should return the model."
    seen = {
        "epochs": epochs(),
        "kept": snapshots.get(tuple(model.scores.tolist())),
        "batches": batches,
        "sizes": [len(batch) for batch in batches],
        "stepping": sorted(step_modes),
        "validating": sorted(validation_modes),
        "returned": ["training" if model.training else "evaluation"],
    }
    return [seen[key] for key in wanted]


def assert_stops(student, losses, patience, epochs, best):
    options = settings(max_epochs=len(losses), patience=patience)
    ran, kept = run_inside(watch, student.train, losses, 4, options, ["epochs", "kept"])
    case = f"With validation losses {losses} and patience {patience},"
    assert ran == epochs, f"{case} training should run {epochs} epochs, not {ran}."
    found = "weights that were never validated" if kept is None else f"those of epoch {kept}"
    assert kept == best, f"{case} the model should have the weights of epoch {best}, not {found}."


def assert_batches(student, rows, batch_size):
    arguments = student.train, [3.0, 2.0, 1.0], rows, settings(batch_size=batch_size)
    sizes = [min(batch_size, rows - start) for start in range(0, rows, batch_size)]
    (got,) = run_inside(watch, *arguments, ["sizes"])
    assert got == 3 * sizes, f"Three epochs should have batches of sizes {3 * sizes}, not {got}."
    (batches,) = run_inside(watch, *arguments, ["batches"])
    epochs = [batches[at : at + len(sizes)] for at in range(0, len(batches), len(sizes))]
    for epoch in epochs:
        used = sorted(itertools.chain(*epoch))
        assert used == list(range(rows)), f"An epoch should use each row once, but used {used}."
    assert epochs[0] != epochs[1] != epochs[2], "Two epochs running had the same batches."


def assert_modes(student, losses, patience):
    modes = {"stepping": "training", "validating": "evaluation", "returned": "evaluation"}
    options = settings(max_epochs=len(losses), patience=patience)
    seen = run_inside(watch, student.train, losses, 4, options, list(modes))
    for (when, mode), found in zip(modes.items(), seen, strict=True):
        assert found == [mode], f"When {when}, the model should be in {mode} mode; saw {found}."


SPIRAL_SETTINGS = {
    "rate": 0.02,
    "weight_decay": 1e-4,
    "batch_size": 64,
    "max_epochs": 25,
    "patience": 15,
}


def on_new_model(train, width, p):
    """`train`, with its first argument filled in by a new network on each call."""

    def train_new_model(X, *data, **options):
        first = nn.Linear(2, width), nn.ReLU(), nn.Dropout(p)
        second = nn.Linear(width, width), nn.ReLU(), nn.Dropout(p)
        model = nn.Sequential(*first, *second, nn.Linear(width, 3)).to(X.dtype)
        return train(model, X, *data, **options)

    return train_new_model


@check("train")
def test_steps(student, reference):
    """Three steps without decay end at the right weights."""
    assert_same_steps(student, reference, 16, settings())


@check("train", hint="Give `weight_decay` to `torch.optim.AdamW`, and add no penalty to the loss.")
def test_decay(student):
    """A weight with no gradient shrinks by the factor that weight decay sets."""
    assert_decays(student, 1, rate=0.1, weight_decay=2.0)


@check("train")
def test_batches(student):
    """Each epoch uses every row once, in new batches."""
    assert_batches(student, 22, 6)


@check("train")
def test_modes(student):
    """Steps in training mode, then validates and returns in evaluation mode."""
    assert_modes(student, [3.0, 2.0, 1.0], 2)


@check("train")
@pytest.mark.parametrize(
    ("losses", "patience", "epochs", "best"),
    [
        ([3.0, 2.0, 1.0], 1, 3, 3),
        ([3.0, 2.0, 4.0, 5.0, 1.0, 0.5], 2, 4, 2),
        ([3.0, 4.0, 2.0, 5.0, 4.0, 1.0, 0.5], 2, 5, 3),
        ([2.0, 1.0, 1.0, 3.0], 3, 4, 2),
    ],
)
def test_early_stopping(student, losses, patience, epochs, best):
    """Stops at the right epoch, and returns the weights of the best one."""
    assert_stops(student, losses, patience, epochs, best)


@check("train")
def test_learns(student, reference, device):
    """Reaches 95% on unseen points of the spirals, within 200 steps."""
    X, y = reference.spirals(1640, 0.05, 0)
    assert_learns(
        run_inside(on_new_model, student.train, 128, 0.6),
        *(X[:512], y[:512], X[512:640], y[512:640]),
        **SPIRAL_SETTINGS,
        device=device,
        held_out=(X[640:], y[640:]),
        at_least=0.95,
        steps=200,
        like=run_inside(on_new_model, reference.train, 128, 0.6),
    )
