"""These travel in the handout, so students can read them."""

import numpy as np
import pytest
import torch
from torch import nn

from grader.checks import assert_close, assert_unchanged, check, run_inside

CUT = "`.detach()`, `.item()`, `.numpy()` and `torch.tensor(...)` all cut the graph."


def tensors(seed, *shapes):
    """Fixed float64 tensors of short numbers, none of them zero."""
    rng = np.random.default_rng(seed)
    return [torch.tensor(rng.choice([-0.1, 0.1], s) * rng.integers(1, 16, s)) for s in shapes]


def doubles(rows):
    return torch.tensor(rows, dtype=torch.float64)


def assert_same(student, reference, name, *arguments):
    """Your function returns what ours does, and leaves its arguments alone."""
    result = assert_unchanged(getattr(student, name), *arguments)
    assert_close(result, getattr(reference, name)(*arguments))


def autograd(function, arguments, upstream):
    """The gradient for each float tensor among the arguments, inside dictionaries too."""
    leaves = []

    def tracked(value):
        if isinstance(value, dict):
            return {name: tracked(part) for name, part in value.items()}
        if torch.is_tensor(value) and value.is_floating_point():
            leaves.append(value.clone().requires_grad_())
            return leaves[-1]
        return value

    output = function(*map(tracked, arguments))
    output = output[0] if isinstance(output, (tuple, list)) else output
    if output.requires_grad:
        (output * upstream).sum().backward()
    return [torch.zeros_like(leaf) if leaf.grad is None else leaf.grad for leaf in leaves]


def assert_same_gradients(student, reference, name, shape, *arguments):
    """`shape` is the output's."""
    (upstream,) = tensors(0, shape)
    got = run_inside(autograd, getattr(student, name), arguments, upstream)
    expected = run_inside(autograd, getattr(reference, name), arguments, upstream)
    assert_close(got, expected, name="the gradients")


# Attention


@check("attention")
def test_small(student, reference):
    """Two queries share out their weight among three keys."""
    Q, K = doubles([[1, 0, 0, 0], [0, 2, 0, 0]]), doubles([[2, 0, 0, 0], [0, 1, 0, 0], [0] * 4])
    assert_same(student, reference, "attention", Q, K, doubles([[10], [20], [30]]))


@check("attention")
def test_mask(student):
    """With equal scores, each query averages the values that it is allowed."""
    allowed = torch.tensor([[True, False, False], [True, False, True]])
    Q, K, V = doubles([[1], [2]]), doubles([[1], [1], [1]]), doubles([[10], [50], [30]])
    expected = doubles([[10], [20]]), doubles([[1, 0, 0], [0.5, 0, 0.5]])
    assert_close(assert_unchanged(student.attention, Q, K, V, allowed), expected)


@check("attention", hint="Count axes from the end: -1 is the last, and -2 the one before.")
def test_leading_axes(student, reference):
    """Works with leading axes."""
    assert_same(student, reference, "attention", *tensors(1, (2, 3, 5), (2, 4, 5), (2, 4, 1)))


@check("attention")
def test_large_scores(student, reference):
    """Scores of ±1000 give finite results."""
    K = doubles([[1000], [999], [-1000]])
    assert_same(student, reference, "attention", doubles([[1], [-1]]), K, doubles([[1], [2], [3]]))


@check("attention", hint=CUT)
def test_attention_gradient(student, reference):
    """Gradients reach the queries, the keys and the values."""
    arguments = tensors(2, (2, 4), (3, 4), (3, 1))
    assert_same_gradients(student, reference, "attention", (2, 1), *arguments)


def assert_causal_mask(student, expected):
    mask = student.causal_mask(len(expected))
    assert getattr(mask, "dtype", None) == torch.bool, "The mask should be a boolean tensor."
    assert_close(mask, expected)


@check("attention")
def test_causal_mask(student):
    """The causal mask allows a token itself and those before it."""
    assert_causal_mask(student, torch.tensor([[1, 0, 0], [1, 1, 0], [1, 1, 1]]).bool())


def head_problem(seed, batch, n, width):
    X, *matrices = tensors(seed, (batch, n, width), *[(width, width)] * 4)
    return X, {name: W / 2 for name, W in zip(["Wq", "Wk", "Wv", "Wo"], matrices, strict=True)}


def some_mask(n):
    """Neither causal nor symmetric."""
    return torch.tensor([[(j - i) % n in (0, 1) for j in range(n)] for i in range(n)])


@check("heads")
@pytest.mark.parametrize(("batch", "width", "heads"), [(1, 2, 1), (1, 4, 2), (4, 10, 2)])
def test_heads(student, reference, batch, width, heads):
    """Gives the right output with one head, and then with two."""
    problem = head_problem(3, batch, 3, width)
    assert_same(student, reference, "multi_head_attention", *problem, heads)


@check("heads")
def test_heads_with_mask(student, reference):
    """Every head obeys the mask."""
    problem = head_problem(4, 1, 3, 4)
    assert_same(student, reference, "multi_head_attention", *problem, 2, some_mask(3))


@check("heads", hint=CUT)
def test_heads_gradient(student, reference):
    """Gradients reach the tokens and all four matrices."""
    problem = head_problem(5, 1, 3, 4)
    assert_same_gradients(student, reference, "multi_head_attention", (1, 3, 4), *problem, 2)


# Positions


@check("positions")
@pytest.mark.parametrize(("n", "width"), [(3, 2), (3, 4), (50, 6)])
def test_positions(student, reference, n, width):
    """The codes follow the formula, in float64."""
    assert_same(student, reference, "sinusoidal_positions", n, width)


@check("positions")
@pytest.mark.parametrize(("offset", "width"), [(1, 2), (-3, 4), (20, 6)])
def test_shift(student, reference, offset, width):
    """The matrix moves every code by `offset` places."""
    assert_same(student, reference, "shift_matrix", offset, width)


# The block


@check("layer_norm")
@pytest.mark.parametrize("rows", [[[1, 2, 6], [10, 0, 20]], [[[5, 5, 5], [0, 0.001, 0.005]]]])
def test_layer_norm(student, reference, rows):
    """Normalises each token, even one whose entries are nearly or exactly equal."""
    gain, bias = doubles([1, 2, 3]), doubles([0, 0, 10])
    assert_same(student, reference, "layer_norm", doubles(rows), gain, bias)


@check("layer_norm", hint=CUT)
def test_layer_norm_gradient(student, reference):
    """Gradients flow through the mean and the variance too."""
    assert_same_gradients(student, reference, "layer_norm", (2, 3), *tensors(6, (2, 3), 3, 3))


def block_problem(seed, batch, n, width, hidden):
    X, weights = head_problem(seed, batch, n, width)
    shapes = dict.fromkeys(["gain1", "bias1", "gain2", "bias2", "b2"], width)
    shapes |= {"W1": (width, hidden), "b1": hidden, "W2": (hidden, width)}
    return X, weights | dict(zip(shapes, tensors([seed, 1], *shapes.values()), strict=True))


@check("block")
@pytest.mark.parametrize("masked", [False, True])
def test_block(student, reference, masked):
    """Gives the right output, without a mask and with one."""
    arguments = *block_problem(7, 1, 3, 4, 5), 2, some_mask(3) if masked else None
    assert_same(student, reference, "transformer_block", *arguments)


@check("block", hint=f"{CUT} Write `X = X + ...`, since `X += ...` overwrites what autograd needs.")
def test_block_gradient(student, reference):
    """Gradients reach the tokens and every weight."""
    problem = block_problem(8, 1, 3, 4, 5)
    assert_same_gradients(student, reference, "transformer_block", (1, 3, 4), *problem, 2)


# Tests of symmetry. Each layer mixes the tokens by a fixed matrix.


def mixing(matrix):
    return lambda X: doubles(matrix) @ X


@check("symmetry_tests")
@pytest.mark.parametrize(
    ("matrix", "expected"),
    [([[2, 1, 1], [1, 2, 1], [1, 1, 2]], 0.0), ([[0, 0, 0], [0, 1, 0], [0, 0, 2]], 8.0)],
)
def test_permutation_error(student, matrix, expected):
    """Gives 0 for a layer that treats all places alike, and the error of one that does not."""
    arguments = mixing(matrix), doubles([[[1], [2], [4]]]), torch.tensor([2, 0, 1])
    assert_number(assert_unchanged(student.permutation_error, *arguments), expected)


def assert_number(result, expected):
    """A tensor of shape `()` will do for a number."""
    is_scalar_tensor = torch.is_tensor(result) and result.ndim == 0
    assert_close(result.item() if is_scalar_tensor else result, expected)


@check("symmetry_tests")
@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        ([[1, 0, 0], [1, 1, 0], [1, 1, 1]], 0.0),
        ([[1, 1, 0], [0, 1, 0], [0, 0, 1]], 2.0),
        ([[1, 0, 0], [0, 1, 1], [0, 0, 1]], 4.0),
        ([[1, 1, 1], [0, 1, 0], [0, 0, 1]], 6.0),
    ],
)
def test_future_leak(student, matrix, expected):
    """Gives 0 for a running total, and finds a leak wherever it is."""
    arguments = mixing(matrix), doubles([[[1], [2], [4]]]), doubles([[[0], [0], [0]]])
    assert_number(assert_unchanged(student.future_leak, *arguments), expected)


# Recall


def run_transformer(Transformer, sizes, tokens, dtype):
    """The logits and the gradients of a model whose weights are set from their names."""
    model = Transformer(*sizes).to(getattr(torch, dtype))
    for name, parameter in model.named_parameters():
        values = np.random.default_rng(list(name.encode())).normal(0, 0.5, parameter.shape)
        parameter.data = torch.tensor(values, dtype=parameter.dtype)
    logits = model(tokens)
    if getattr(logits, "requires_grad", False):
        logits.sin().sum().backward()
    gradients = {
        name: torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
        for name, parameter in model.named_parameters()
    }
    return logits, gradients


def assert_transformer(student, reference, sizes, tokens, dtype="float64", gradients=False):
    arguments = sizes, torch.tensor(tokens), dtype
    got = run_inside(run_transformer, student.Transformer, *arguments)
    expected = run_inside(run_transformer, reference.Transformer, *arguments)
    # Room for positions that passed through float32, the dtype that the model is built in.
    assert_close(got[0], expected[0], atol=1e-4, name="the logits")
    if gradients:
        assert_close(got[1], expected[1], atol=1e-4, name="the gradients")


@check("transformer")
@pytest.mark.parametrize("depth", [1, 2])
def test_logits(student, reference, depth):
    """Gives the right logits with one block and with two."""
    assert_transformer(student, reference, (5, 4, 2, depth), [[0, 3, 1], [4, 4, 2]])


@check("transformer", hint="The positions are float64. `positions.to(X)` makes them match `X`.")
def test_float32(student, reference):
    """A float32 model gives float32 logits."""
    assert_transformer(student, reference, (5, 4, 2, 1), [[2, 0, 1]], "float32")


@check("transformer", hint=CUT)
def test_transformer_gradient(student, reference):
    """Gradients reach every parameter."""
    assert_transformer(student, reference, (5, 4, 2, 1), [[2, 0, 1]], gradients=True)


def trained_table(train, table, tokens, answers, rate):
    """Train a model that adds up one row of a table for each token."""
    model = nn.EmbeddingBag.from_pretrained(table, freeze=False, mode="sum")
    model = train(model, tokens, answers, rate=rate, device="cpu")
    assert isinstance(model, nn.Module), "`train_recall` should return the model."
    return model.weight.detach()


def assert_same_steps(student, reference, seed, steps, rate):
    rng = np.random.default_rng(seed)
    tokens, answers = rng.integers(6, size=(steps, 5, 2)), rng.integers(4, size=(steps, 5))
    arguments = *tensors(seed, (6, 4)), torch.tensor(tokens), torch.tensor(answers), rate
    got = run_inside(trained_table, student.train_recall, *arguments)
    expected = run_inside(trained_table, reference.train_recall, *arguments)
    assert_close(got, expected, atol=1e-5, name="the trained weights")


@check("train_recall")
def test_steps(student, reference):
    """Three steps end at the right weights."""
    assert_same_steps(student, reference, 9, 3, 0.1)


# Graphs


def graph_problem(seed, nodes, edges, d, e):
    H, W_self, W_message, b = tensors(seed, (nodes, d), (d, e), (d, e), e)
    return H, torch.tensor(edges, dtype=torch.long).reshape(-1, 2), W_self / 2, W_message / 4, b


@check("message_passing")
@pytest.mark.parametrize("edges", [[], [[0, 1]], [[0, 2], [1, 2]], [[0, 1], [2, 2], [0, 1]]])
def test_message_passing(student, reference, edges):
    """Handles no edges, one edge, a shared target, and then a loop and a repeated edge."""
    assert_same(student, reference, "message_passing", *graph_problem(10, 3, edges, 1, 2))


@check("message_passing")
def test_readout(student):
    """Adds up the nodes of each graph."""
    H, graph_of = doubles([[1, 2], [10, 20], [100, 200]]), torch.tensor([2, 0, 2])
    expected = doubles([[10, 20], [0, 0], [101, 202], [0, 0]])
    assert_close(assert_unchanged(student.readout, H, graph_of, 4), expected)


@check("message_passing", hint=CUT)
def test_graph_gradients(student, reference):
    """Gradients flow through the layer and through the readout."""
    problem = graph_problem(11, 3, [[0, 2], [1, 2]], 1, 2)
    assert_same_gradients(student, reference, "message_passing", (3, 2), *problem)
    arguments = problem[0], torch.tensor([1, 0, 1]), 2
    assert_same_gradients(student, reference, "readout", (2, 1), *arguments)


# Atoms


def with_potential(function, positions, name):
    """The result of `function` for the named pair energy, and the positions afterwards."""
    potentials = {
        "spring": lambda r: (r - 1) ** 2,
        "coulomb": lambda r: 1 / r,
        "ripple": lambda r: torch.cos(2 * r) / r**2,
    }
    return function(positions, potentials[name]), positions


def evaluate(function, positions, potential):
    result, after = run_inside(with_potential, function, positions, potential)
    assert torch.equal(after, positions), "The call changed `positions`."
    return result


@check("energy")
def test_energy(student):
    """Springs of rest length 1 along the sides of a 3-4-5 triangle hold 4 + 9 + 16."""
    positions = doubles([[[0, 0], [3, 0], [0, 4]]])
    assert_close(evaluate(student.energy, positions, "spring"), doubles([29]))


@check("energy")
def test_forces(student):
    """A stretched spring pulls its two ends together."""
    positions = doubles([[[0, 0, 0], [3, 0, 0]]])
    assert_close(evaluate(student.forces, positions, "spring"), doubles([[[4, 0, 0], [-4, 0, 0]]]))


@check("energy", hint="Choose the pairs with i < j before you take distances.")
@pytest.mark.parametrize("name", ["energy", "forces"])
def test_batch_of_charges(student, reference, name):
    """Handles two clusters at once, with a pair energy of 1 / r."""
    (positions,) = tensors(12, (2, 4, 3))
    got = evaluate(getattr(student, name), positions, "coulomb")
    assert_close(got, evaluate(getattr(reference, name), positions, "coulomb"), name=f"the {name}")
