"""The references of 17-attention-graphs against torch's layers and closed forms."""

import math

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

from benchmarks.published import a17_attention_graphs as published
from solutions import attention as attention
from solutions.graph_networks import clusters, energy, forces, message_passing, morse, readout


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(0)


def sample_normal(*shape):
    return torch.randn(*shape, dtype=torch.float64)


def make_random_block(width=12, hidden=7):
    return {
        name: sample_normal(w.shape) / 2
        for name, w in attention.block_weights(width, hidden).items()
    }


def make_torch_layer(w, heads):
    """torch's own block with our weights. It stores each matrix transposed."""
    width, hidden = w["W1"].shape
    layer = nn.TransformerEncoderLayer(
        width, heads, hidden, 0.0, "gelu", batch_first=True, norm_first=True
    ).double()
    state = {
        "self_attn.in_proj_weight": torch.cat([w["Wq"].T, w["Wk"].T, w["Wv"].T]),
        "self_attn.in_proj_bias": torch.zeros(3 * width),
        "self_attn.out_proj.weight": w["Wo"].T,
        "self_attn.out_proj.bias": torch.zeros(width),
    }
    for k in "12":
        state |= {f"linear{k}.weight": w[f"W{k}"].T, f"linear{k}.bias": w[f"b{k}"]}
        state |= {f"norm{k}.weight": w[f"gain{k}"], f"norm{k}.bias": w[f"bias{k}"]}
    layer.load_state_dict(state)
    return layer


@pytest.mark.parametrize("scale", [1, 500])
@pytest.mark.parametrize("allowed", [None, torch.tensor([[1, 0, 1, 0], [0, 0, 0, 1]]).bool()])
def test_attention(allowed, scale):
    Q, K, V = scale * sample_normal(3, 2, 5), sample_normal(3, 4, 5), sample_normal(3, 4, 6)
    Y, A = attention.attention(Q, K, V, allowed)
    assert_close(Y, F.scaled_dot_product_attention(Q, K, V, allowed))
    assert_close(A, F.scaled_dot_product_attention(Q, K, torch.eye(4).to(Q), allowed))


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("heads", [1, 3])
def test_heads_and_block(heads, causal):
    weights, X, upstream = (
        make_random_block(),
        sample_normal(2, 5, 12).requires_grad_(),
        sample_normal(2, 5, 12),
    )
    layer, allowed = make_torch_layer(weights, heads), attention.causal_mask(5) if causal else None
    mask = nn.Transformer.generate_square_subsequent_mask(5).double() if causal else None
    expected = layer.self_attn(X, X, X, attn_mask=mask)[0]
    assert_close(attention.multi_head_attention(X, weights, heads, allowed), expected)
    outputs = attention.transformer_block(X, weights, heads, allowed), layer(X, mask)
    assert_close(*outputs)
    assert_close(*(torch.autograd.grad((Y * upstream).sum(), X) for Y in outputs))


def test_layer_norm():
    X, gain, bias = sample_normal(2, 3, 5) * 1e-3, sample_normal(5), sample_normal(5)
    assert_close(attention.layer_norm(X, gain, bias), F.layer_norm(X, [5], gain, bias))


def test_sinusoidal_positions():
    P = attention.sinusoidal_positions(30, 8)
    for t, column in np.ndindex(30, 8):
        wave = math.cos if column % 2 else math.sin
        assert P[t, column].item() == pytest.approx(wave(t / 10 ** (column // 2)), abs=1e-12)
    assert_close(P[:-7] @ attention.shift_matrix(7, 8), P[7:])
    assert_close(P[2:] @ attention.shift_matrix(-2, 8), P[:-2])


def test_attention_is_equivariant_until_positions_are_added():
    without_positions, with_positions = published.permutation_errors()
    assert without_positions < 1e-14 and with_positions > 0.1


def test_future_leak_is_zero_only_with_a_causal_mask():
    weights, (X, other) = make_random_block(), sample_normal(2, 2, 5, 12)

    def measure_leak(allowed):
        return attention.future_leak(
            lambda X: attention.transformer_block(X, weights, 3, allowed), X, other
        )

    assert measure_leak(attention.causal_mask(5)) < 1e-14 and measure_leak(None) > 0.1


def test_recall_batches_against_a_dictionary():
    tokens, answers = attention.recall_batches(3, 20, 4, np.random.default_rng(0))
    for row, answer in zip(tokens.flatten(0, 1).tolist(), answers.flatten().tolist(), strict=True):
        pairs = dict(zip(row[:-1:2], row[1::2], strict=True))
        assert len(pairs) == 4 and pairs[row[-1]] == answer


def test_transformer():
    model, tokens = attention.Transformer(8, 32, 2, 2).double(), torch.randint(8, (3, 5))
    assert sum(p.numel() for p in model.parameters()) == 17_344  # as published
    X = F.embedding(tokens, model.embedding) + attention.sinusoidal_positions(5, 32)
    for weights in model.blocks:
        X = make_torch_layer(weights, 2)(X)
    assert_close(model(tokens), X[:, -1] @ model.unembedding)


def test_one_block_recalls_two_pairs():
    assert published.recall_accuracy(pairs=2, depth=1, steps=600, seed=0) > 0.9


def test_message_passing_against_adjacency_algebra():
    H, W_self, W_message, b = (
        sample_normal(6, 3),
        sample_normal(3, 4),
        sample_normal(3, 4) / 4,
        sample_normal(4),
    )
    edges, graph_of = torch.randint(6, (25, 2)), torch.tensor([2, 0, 2, 2, 0, 3])
    adjacency = F.one_hot(edges[:, 1], 6).T.double() @ F.one_hot(edges[:, 0], 6).double()
    expected = torch.tanh(H @ W_self + adjacency @ H @ W_message + b)
    assert_close(message_passing(H, edges, W_self, W_message, b), expected)
    assert_close(readout(H, graph_of, 5), F.one_hot(graph_of, 5).T.double() @ H)


def test_message_passing_cannot_distinguish_a_hexagon_from_two_triangles():
    weights = sample_normal(3, 3), sample_normal(3, 3) / 2, sample_normal(3)

    def embed_graph(successors):
        edges, H = torch.tensor(list(enumerate(successors))), torch.ones(6, 3).double()
        for _ in range(4):
            H = message_passing(H, torch.cat([edges, edges.flip(1)]), *weights)
        return readout(H, torch.zeros(6).long(), 1)

    assert_close(embed_graph([1, 2, 3, 4, 5, 0]), embed_graph([1, 2, 0, 4, 5, 3]))


def test_energy_and_forces_against_coulombs_law():
    x = sample_normal(2, 5, 3)
    assert_close(energy(x, torch.reciprocal), torch.tensor([sum(1 / pdist(c)) for c in x.numpy()]))
    displacements = x[:, :, None] - x[:, None]
    expected = (displacements / displacements.norm(dim=-1, keepdim=True) ** 3).nansum(dim=2)
    assert_close(forces(x, torch.reciprocal), expected)


def test_forces_are_rotation_equivariant():
    x, rotation = clusters(3), torch.linalg.qr(sample_normal(3, 3)).Q
    assert_close(energy(x @ rotation + 5, morse), energy(x, morse))
    assert_close(forces(x @ rotation + 5, morse), forces(x, morse) @ rotation)


def test_invariant_features_improve_sample_efficiency():
    with_invariants, without_invariants = published.neighbour_errors(16, 4000)
    assert with_invariants < without_invariants
