"""Only the judge sees these. They carry the points."""

import numpy as np
import pytest
import torch
from torch import nn

from grader.checks import (
    assert_close,
    assert_gradient,
    assert_learns,
    assert_unchanged,
    check,
    run_inside,
)

from .public_checks import (
    CUT,
    assert_causal_mask,
    assert_number,
    assert_same,
    assert_same_gradients,
    assert_same_steps,
    assert_transformer,
    autograd,
    block_problem,
    evaluate,
    graph_problem,
    head_problem,
    mixing,
    tensors,
)


def random_mask(seed, n, m):
    """Each row allows at least one key."""
    rng = np.random.default_rng(seed)
    allowed = rng.random((n, m)) < 0.4
    allowed[np.arange(n), rng.integers(m, size=n)] = True
    return torch.tensor(allowed)


def assert_autograd(function, forward, inputs, *rest):
    """Autograd through `function` agrees with finite differences of `forward`."""

    def backward(upstream, *arrays):
        arguments = *map(torch.tensor, arrays), *rest
        return [
            g.numpy() for g in run_inside(autograd, function, arguments, torch.tensor(upstream))
        ]

    assert_gradient(
        lambda *arrays: forward(*map(torch.tensor, arrays), *rest).numpy(),
        backward,
        *(tensor.numpy() for tensor in inputs),
    )


def parts_carry_gradients(student, *names):
    """Whether these earlier functions pass gradients back.

    If one does not, it has lost points in its own question or the grader is standing in for it.
    Either way, the gradients of a function that calls it say nothing about that function.
    """
    probes = {
        "attention": ((2, 1), tensors(20, (2, 3), (4, 3), (4, 1))),
        "multi_head_attention": ((1, 3, 2), (*head_problem(21, 1, 3, 2), 1)),
        "layer_norm": ((2, 3), tensors(22, (2, 3), 3, 3)),
        "transformer_block": ((1, 3, 4), (*block_problem(23, 1, 3, 4, 2), 1)),
    }
    for name in names:
        shape, arguments = probes[name]
        try:
            gradients = run_inside(autograd, getattr(student, name), arguments, *tensors(0, shape))
        except Exception:  # unanswered or broken, so a caller with the right values does without it
            continue
        if not all(gradient.any() for gradient in gradients):
            return False
    return True


# Attention

# The leading axes, and n, m, d and e. Equal lengths let a softmax along the wrong axis through.
SHAPES = [((), 3, 5, 4, 2), ((2,), 1, 4, 3, 5), ((2, 3), 6, 5, 7, 4), ((3,), 4, 1, 2, 5)]
SHAPES += [((4,), 4, 4, 4, 4)]


def attention_problem(seed, leading, n, m, d, e):
    return tensors(seed, (*leading, n, d), (*leading, m, d), (*leading, m, e))


@check("attention", weight=3, hint="Try two leading axes, one query, one key and huge scores.")
@pytest.mark.parametrize("shape", SHAPES)
def test_unmasked(student, reference, shape):
    """Returns the output and the attention matrix for any shapes, and for large scores."""
    Q, K, V = attention_problem(24, *shape)
    assert_same(student, reference, "attention", Q, K, V)
    largest = (Q @ K.mT).abs().max() / Q.shape[-1] ** 0.5
    assert_same(student, reference, "attention", Q * 1000 / largest, K, V)


@check("attention", weight=3, hint="Apply the mask to the scores, before the softmax.")
@pytest.mark.parametrize("shape", SHAPES)
def test_masked(student, reference, shape):
    """Forbidden keys get no weight, and the rest of each row sums to 1."""
    Q, K, V = attention_problem(25, *shape)
    allowed = random_mask(26, *shape[1:3])
    assert_same(student, reference, "attention", Q, K, V, allowed)
    assert_same(student, reference, "attention", 100 * Q, K, V, allowed)


@check("attention", weight=2, hint=CUT)
def test_attention_gradient(student, reference):
    """Gradients through masked attention agree with finite differences."""
    inputs, allowed = attention_problem(27, (), 2, 4, 3, 1), random_mask(28, 2, 4)
    assert_same(student, reference, "attention", *inputs, allowed)
    assert_autograd(student.attention, lambda *a: reference.attention(*a)[0], inputs, allowed)


@check("attention", weight=2)
@pytest.mark.parametrize("n", [1, 2, 7])
def test_causal_mask(student, reference, n):
    """The causal mask is right at any size."""
    assert_causal_mask(student, reference.causal_mask(n))


# batch, n, width and heads
HEADS = [(2, 5, 12, 3), (3, 4, 5, 1), (4, 1, 6, 2), (1, 5, 3, 3), (2, 2, 4, 2)]
TRY_HEADS = "Try three heads, a single token, and heads of width 1."


@check("heads", weight=2, hint=TRY_HEADS)
@pytest.mark.parametrize(("batch", "n", "width", "heads"), HEADS)
def test_heads(student, reference, batch, n, width, heads):
    """Gives the right output for any number of heads."""
    problem = block_problem(29, batch, n, width, 2)  # with entries that are not needed
    assert_same(student, reference, "multi_head_attention", *problem, heads)


@check("heads", weight=2, hint=TRY_HEADS)
@pytest.mark.parametrize(("batch", "n", "width", "heads"), HEADS)
def test_heads_with_mask(student, reference, batch, n, width, heads):
    """Every head obeys the mask."""
    arguments = *head_problem(30, batch, n, width), heads, random_mask(31, n, n)
    assert_same(student, reference, "multi_head_attention", *arguments)


@check("heads", hint=CUT)
def test_heads_gradient(student, reference):
    """Gradients reach the tokens and all four matrices."""
    arguments = *head_problem(32, 2, 5, 12), 3
    assert_same(student, reference, "multi_head_attention", *arguments)
    if parts_carry_gradients(student, "attention"):
        assert_same_gradients(student, reference, "multi_head_attention", (2, 5, 12), *arguments)


# Positions


@check("positions", hint="Work in float64 from the start.")
@pytest.mark.parametrize(("n", "width"), [(7, 10), (1, 4), (5, 2), (200, 16)])
def test_positions(student, reference, n, width):
    """The codes follow the formula at any size."""
    assert_same(student, reference, "sinusoidal_positions", n, width)


@check("positions", hint="Try an offset of 0, and a negative one. Work in float64 from the start.")
@pytest.mark.parametrize(("offset", "width"), [(2, 10), (0, 4), (-7, 2), (45, 16)])
def test_shift(student, reference, offset, width):
    """The matrix moves every code by `offset` places."""
    M, P = student.shift_matrix(offset, width), reference.sinusoidal_positions(150, width)
    # The slow clocks barely move, so the property pins the matrix down only loosely.
    assert_close(M, reference.shift_matrix(offset, width), atol=1e-6)
    assert_close(P[50:100] @ M, P[50 + offset : 100 + offset], atol=1e-5, name="the shifted codes")


# The block


@check("layer_norm", weight=3, hint="Try a single token, tiny entries, and equal entries.")
@pytest.mark.parametrize("scale", [1.0, 1e-3, 0.0])
@pytest.mark.parametrize("shape", [(2, 3, 5), (4,), (3, 3)])
def test_layer_norm(student, reference, shape, scale):
    """Normalises each token, whatever its spread and the number of axes."""
    X, gain, bias = tensors(33, shape, shape[-1], shape[-1])
    assert_same(student, reference, "layer_norm", 2 + scale * X, gain, bias)


@check("layer_norm", hint=CUT)
def test_layer_norm_gradient(student, reference):
    """Gradients agree with finite differences."""
    inputs = tensors(34, (2, 4), 4, 4)
    assert_same(student, reference, "layer_norm", *inputs)
    assert_autograd(student.layer_norm, reference.layer_norm, inputs)


BLOCKS = [(2, 5, 12, 3, 7), (3, 1, 4, 1, 2), (1, 6, 6, 2, 6)]


@check("block", weight=2)
@pytest.mark.parametrize(("batch", "n", "width", "heads", "hidden"), BLOCKS)
def test_block(student, reference, batch, n, width, heads, hidden):
    """Gives the right output at any size."""
    problem = block_problem(35, batch, n, width, hidden)
    assert_same(student, reference, "transformer_block", *problem, heads)


@check("block")
def test_block_with_mask(student, reference):
    """Obeys the mask."""
    arguments = *block_problem(36, 3, 5, 8, 7), 2, random_mask(37, 5, 5)
    assert_same(student, reference, "transformer_block", *arguments)


@check("block", hint=CUT)
def test_block_gradient(student, reference):
    """Gradients reach the tokens and every weight."""
    arguments = *block_problem(38, 2, 5, 6, 4), 3
    assert_same(student, reference, "transformer_block", *arguments)
    if parts_carry_gradients(student, "attention", "multi_head_attention", "layer_norm"):
        assert_same_gradients(student, reference, "transformer_block", (2, 5, 6), *arguments)


# Tests of symmetry

LAYERS = {
    "centring": lambda X: torch.tanh(X - X.mean(dim=1, keepdim=True)),
    "running total": lambda X: X.cumsum(dim=1),
    "negated running total": lambda X: -X.cumsum(dim=1),
    "next token": lambda X: X * X.roll(-1, dims=1),
    "second sees third": mixing(np.eye(5) + np.diag([0, 1, 0, 0], 1)),
    "first sees second": mixing(np.eye(5) + np.diag([1, 0, 0, 0], 1)),
    "first sees last": mixing(np.eye(5) + np.diag([1e-4], 4)),
    "fourth sees last": mixing(np.eye(5) - np.diag([0, 0, 0, 1], 1)),
}


@check("symmetry_tests", hint="Reorder along axis 1, and take the largest absolute difference.")
@pytest.mark.parametrize("name", list(LAYERS)[:5])
def test_permutation_error(student, reference, name):
    """Measures how far each of several layers is from equivariance."""
    arguments = LAYERS[name], *tensors(39, (3, 5, 2)), torch.tensor([3, 0, 4, 2, 1])
    result = assert_unchanged(student.permutation_error, *arguments)
    expected = reference.permutation_error(*arguments)
    assert_number(result, expected if expected > 1e-14 else 0.0)  # less is round-off error


@check("symmetry_tests", hint="Try a layer that leaks only at the first cut, or only at the last.")
@pytest.mark.parametrize("name", list(LAYERS))
def test_future_leak(student, reference, name):
    """Measures the leak of each of several layers."""
    arguments = LAYERS[name], *tensors(40, (3, 5, 2), (3, 5, 2))
    result = assert_unchanged(student.future_leak, *arguments)
    assert_number(result, reference.future_leak(*arguments))


# Recall

TOKENS = [[1, 6, 0, 3, 1], [5, 5, 2, 4, 2]]


@check("transformer", weight=4)
@pytest.mark.parametrize(
    ("sizes", "tokens"), [((7, 12, 3, 3), TOKENS), ((8, 6, 1, 1), TOKENS), ((3, 4, 2, 2), [[2]])]
)
def test_logits(student, reference, sizes, tokens):
    """Gives the right logits for models of any size."""
    assert_transformer(student, reference, sizes, tokens)


@check("transformer", hint="Convert the positions to the dtype of the embedding.")
def test_float32(student, reference):
    """A float32 model gives float32 logits."""
    assert_transformer(student, reference, (7, 6, 3, 1), TOKENS, "float32")


@check("transformer", hint=CUT)
def test_transformer_gradient(student, reference):
    """Gradients reach every parameter."""
    parts = "attention", "multi_head_attention", "layer_norm", "transformer_block"
    gradients = parts_carry_gradients(student, *parts)
    assert_transformer(student, reference, (7, 6, 3, 2), TOKENS, gradients=gradients)


@check("train_recall", hint="Take one Adam step for each batch, in order, on a fresh gradient.")
@pytest.mark.parametrize(("steps", "rate"), [(7, 0.03), (1, 0.2)])
def test_steps(student, reference, steps, rate):
    """A few steps end at the right weights."""
    assert_same_steps(student, reference, 41, steps, rate)


def on_new_model(train):
    """`train`, with its first argument filled in by a transformer made of torch's own layers."""

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.symbols, self.places = nn.Embedding(8, 32), nn.Parameter(torch.randn(5, 32))
            options = {"dropout": 0.0, "batch_first": True, "norm_first": True}
            blocks = [nn.TransformerEncoderLayer(32, 2, 32, **options) for _ in range(2)]
            self.layers = nn.Sequential(*blocks, nn.Linear(32, 8))

        def forward(self, tokens):
            return self.layers(self.symbols(tokens) + self.places)[:, -1]

    def train_new_model(*data, **options):
        torch.manual_seed(0)
        return train(Model(), *data, **options)

    return train_new_model


@check("train_recall")
def test_learns(student, reference, rng, device):
    """Reaches 75% on new sequences with two pairs, within 160 steps."""
    tokens, answers = reference.recall_batches(176, 64, 2, rng)
    # The answers are renamed, so that a lookup written by hand cannot stand in for training.
    answers = torch.tensor(rng.permutation(8))[answers]
    assert_learns(
        run_inside(on_new_model, student.train_recall),
        *(tokens[:160], answers[:160]),
        rate=0.01,
        device=device,
        held_out=(tokens[160:].flatten(end_dim=1), answers[160:].flatten()),
        at_least=0.75,  # about midway between the worst right run and the best wrong one
        steps=160,
    )


LARGE, SMALL = (600, 256), (3, 8)  # steps and batch size


def train_and_describe(train, Transformer, tokens, answers, device):
    model = train(Transformer(8, 32, 2, 2), tokens, answers, rate=3e-3, device=device)
    logits = model(tokens[0].to(device))
    return {tensor.device.type for tensor in (logits, *model.parameters())}, logits


@check("train_recall", gpu_only=True, hint="Move the model, data and positions to the device.")
def test_four_pairs_on_gpu(student, reference, rng, device):
    """Trains your two-block transformer on four pairs, on the GPU."""
    steps, batch_size = LARGE if device == "cuda" else SMALL
    batches = reference.recall_batches(steps, batch_size, 4, rng)
    arguments = student.train_recall, student.Transformer, *batches, device
    devices, logits = run_inside(train_and_describe, *arguments)
    assert devices == {device}, "The model should stay on the device."
    assert logits.shape == (batch_size, 8), "There should be eight logits for each sequence."
    assert logits.dtype == torch.float32, "The logits should be float32."
    assert logits.isfinite().all(), "The logits should be finite."


# Graphs

GRAPHS = [
    (6, [[4, 1], [0, 1], [1, 0], [3, 1], [2, 4], [0, 4], [1, 3]]),
    (5, [[2, 2], [3, 0], [3, 0], [0, 3], [3, 0]]),
    (4, [[0, 3], [2, 1]]),  # a square list of edges
    (1, []),
]


@check("message_passing", weight=3, hint="Try shared targets, repeated edges and lone nodes.")
@pytest.mark.parametrize(("nodes", "edges"), GRAPHS)
def test_message_passing(student, reference, nodes, edges):
    """Each node adds up all the messages that reach it."""
    assert_same(student, reference, "message_passing", *graph_problem(42, nodes, edges, 3, 8))


@check("message_passing", weight=2)
def test_renumbering(student, reference):
    """Neither the numbering of the nodes nor the order of the edges matters."""
    H, edges, *weights = graph_problem(43, *GRAPHS[0], 4, 4)
    order = torch.tensor([2, 5, 0, 4, 1, 3])
    result = student.message_passing(H[order], order.argsort()[edges].flip(0), *weights)
    assert_close(result, reference.message_passing(H, edges, *weights)[order])


@check("message_passing", weight=3, hint="Try graphs in mixed order, and graphs with no nodes.")
@pytest.mark.parametrize(("graph_of", "graphs"), [([1, 0, 3, 1, 1, 0], 5), ([0, 0], 1), ([1], 2)])
def test_readout(student, reference, graph_of, graphs):
    """The readout adds up the nodes of each graph."""
    (H,) = tensors(44, (len(graph_of), 3))
    assert_same(student, reference, "readout", H, torch.tensor(graph_of), graphs)


@check("message_passing", weight=2, hint=CUT)
def test_graph_gradients(student, reference):
    """Gradients flow through the layer and through the readout."""
    problem = graph_problem(45, *GRAPHS[0], 3, 4)
    assert_same_gradients(student, reference, "message_passing", (6, 4), *problem)
    arguments = problem[0], torch.tensor([1, 0, 1, 1, 0, 1]), 2
    assert_same_gradients(student, reference, "readout", (2, 3), *arguments)


# Atoms

CLUSTERS = [((2, 5, 3), "ripple"), ((3, 2, 4), "spring"), ((1, 6, 2), "coulomb")]
SELF_PAIRS = "Count each pair once, and leave out i = j before you take distances."


@check("energy", weight=2, hint=SELF_PAIRS)
@pytest.mark.parametrize(("shape", "potential"), CLUSTERS)
def test_energy(student, reference, shape, potential):
    """Gives each cluster's energy, which a turn, a move and a renumbering do not change."""
    positions, matrix, move = tensors(46, shape, (shape[2], shape[2]), shape[2])
    expected = evaluate(reference.energy, positions, potential)
    for copy in (positions, positions.flip(1) @ torch.linalg.qr(matrix).Q + move):
        assert_close(evaluate(student.energy, copy, potential), expected)


@check("energy", weight=2, hint=SELF_PAIRS)
@pytest.mark.parametrize(("shape", "potential"), CLUSTERS)
def test_forces(student, reference, shape, potential):
    """Gives the force on each atom, and the forces turn with the cluster."""
    positions, matrix, move = tensors(47, shape, (shape[2], shape[2]), shape[2])
    expected, turn = evaluate(reference.forces, positions, potential), torch.linalg.qr(matrix).Q
    assert_close(evaluate(student.forces, positions, potential), expected)
    assert_close(evaluate(student.forces, positions @ turn + move, potential), expected @ turn)


@check("energy", hint=SELF_PAIRS)
def test_forces_numerically(student, reference):
    """The forces agree with finite differences of the energy."""

    def backward(upstream, x):
        return -upstream * evaluate(student.forces, torch.tensor(x), "ripple").numpy()

    assert_gradient(
        lambda x: evaluate(reference.energy, torch.tensor(x), "ripple").item(),
        backward,
        tensors(48, (1, 3, 2))[0].numpy(),
    )
