"""Right answers written another way. `grader audit` requires each to pass."""

import math

import numpy as np
import torch

from grader.variants import alternative
from solutions.attention import attention, sinusoidal_positions
from solutions.graph_networks import energy

# Attention: a very negative mask, and other ways to arrange the heads

alternative("attention", "-math.inf", "-1e9")
alternative("attention", "-math.inf", "-1e4")
alternative("attention", "-math.inf", "torch.finfo(scores.dtype).min")


@alternative("attention")
def with_its_own_softmax(Q, K, V, allowed=None):
    scores = torch.einsum("...id,...jd->...ij", Q * K.shape[-1] ** -0.5, K)
    if allowed is not None:
        scores += torch.where(allowed, 0, -torch.inf)
    A = torch.exp(scores - scores.logsumexp(-1, keepdim=True))
    return [A @ V, A]


@alternative("causal_mask")
def by_comparison(n):
    return torch.arange(n)[:, None] >= torch.arange(n)


@alternative("multi_head_attention")
def with_fused_projections(X, weights, heads, allowed=None):
    fused = X @ torch.cat([weights["Wq"], weights["Wk"], weights["Wv"]], dim=1)
    Q, K, V = fused.view(*X.shape[:2], 3, heads, -1).permute(2, 0, 3, 1, 4)
    return attention(Q, K, V, allowed)[0].permute(0, 2, 1, 3).flatten(2) @ weights["Wo"]


@alternative("multi_head_attention")
def one_head_at_a_time(X, weights, heads, allowed=None):
    parts = [(X @ weights["W" + letter]).chunk(heads, dim=-1) for letter in "qkv"]
    outputs = [attention(*head, allowed=allowed)[0] for head in zip(*parts, strict=True)]
    return torch.cat(outputs, dim=-1) @ weights["Wo"]


# Positions


@alternative("sinusoidal_positions")
def in_numpy(n, width):
    angles = np.outer(range(n), np.exp(-math.log(10000) * np.arange(0, width, 2) / width))
    P = np.empty((n, width))
    P[:, ::2], P[:, 1::2] = np.sin(angles), np.cos(angles)
    return torch.from_numpy(P)


@alternative("shift_matrix")
def as_a_power(offset, width):
    M = torch.zeros(width, width, dtype=torch.float64)
    for i, (sin, cos) in enumerate(sinusoidal_positions(2, width)[1].reshape(-1, 2)):
        M[2 * i, 2 * i] = M[2 * i + 1, 2 * i + 1] = cos
        M[2 * i + 1, 2 * i], M[2 * i, 2 * i + 1] = sin, -sin
    return torch.linalg.matrix_power(M, offset)


# The block and its tests


@alternative("layer_norm")
def by_var_mean(X, gain, bias):
    variance, mean = torch.var_mean(X, -1, correction=0, keepdim=True)
    return (X - mean) * (variance + 1e-5).rsqrt() * gain + bias


alternative(
    "transformer_block",
    'layer_norm(X, weights["gain2"], weights["bias2"])',
    'nn.functional.layer_norm(X, X.shape[-1:], weights["gain2"], weights["bias2"])',
)
alternative("permutation_error", ".item()", "")


@alternative("future_leak")
def from_the_end(layer, X, other):
    spliced, worst = X.clone(), 0
    for cut in reversed(range(1, X.shape[1])):
        spliced[:, cut] = other[:, cut]
        worst = max(worst, torch.dist(layer(spliced)[:, :cut], layer(X)[:, :cut], math.inf))
    return worst


# Recall

alternative("Transformer", "dict(weights.named_parameters())", "weights")
alternative("Transformer", ".to(X)", ".float().to(X.device)")
alternative(
    "train_recall",
    "nn.functional.cross_entropy(model(batch), targets)",
    "(-model(batch).log_softmax(1).gather(1, targets[:, None]).mean())",
)

# Graphs: the edges in another order, and as a dense matrix

alternative("message_passing", "edges.T", "edges[torch.argsort(-edges[:, 1])].T")


@alternative("message_passing")
def by_adjacency(H, edges, W_self, W_message, b):
    adjacency = H.new_zeros(len(H), len(H))
    for source, target in edges:
        adjacency[target, source] += 1
    return (adjacency @ (H @ W_message) + H @ W_self + b).tanh()


@alternative("readout")
def graph_by_graph(H, graph_of, graphs):
    return torch.stack([H[graph_of == graph].sum(0) for graph in range(graphs)])


# Atoms


@alternative("energy")
def by_cdist(positions, pair_energy):
    different = ~torch.eye(positions.shape[1], dtype=torch.bool)
    return pair_energy(torch.cdist(positions, positions)[:, different]).sum(1) / 2


@alternative("energy")
def by_pdist(positions, pair_energy):
    return torch.stack([pair_energy(torch.pdist(cluster)).sum() for cluster in positions])


@alternative("forces")
def by_functional_gradient(positions, pair_energy):
    return -torch.func.grad(lambda x: energy(x, pair_energy).sum())(positions)


@alternative("forces")
def pair_by_pair(positions, pair_energy):
    result = torch.zeros_like(positions)
    for i in range(positions.shape[1]):
        for j in range(i):
            apart = positions[:, i] - positions[:, j]
            r = apart.norm(dim=1, keepdim=True).requires_grad_()
            pair_energy(r).sum().backward()
            push = -r.grad * apart / r.detach()
            result[:, i] += push
            result[:, j] -= push
    return result
