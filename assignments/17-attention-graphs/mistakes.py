"""Known wrong answers. A student whose output matches one is given its hint."""

import math

import torch

from grader.variants import mistake
from solutions.attention import attention

# Attention

mistake(
    "attention",
    " / math.sqrt(Q.shape[-1])",
    "",
    hint="The scores are not scaled. Divide them by the square root of a query's length.",
)
mistake(
    "attention",
    "math.sqrt(Q.shape[-1])",
    "Q.shape[-1]",
    hint="The scores are divided by d. Their spread grows only like the square root of d.",
)
mistake(
    "attention",
    "softmax(dim=-1)",
    "softmax(dim=-2)",
    hint="The softmax runs over the queries. Each query shares its weight among the keys, so "
    "each row of A sums to 1.",
)
mistake(
    "attention",
    "scores.softmax(dim=-1)",
    "scores.exp() / scores.exp().sum(dim=-1, keepdim=True)",
    hint="The exponential of a large score overflows. Use `softmax`, or subtract each row's "
    "maximum first.",
)
mistake(
    "attention",
    "-math.inf",
    "0.0",
    hint="A score of 0 still gets weight, since exp(0) is 1. A forbidden score should be minus "
    "infinity.",
)
mistake(
    "attention",
    "~allowed",
    "allowed",
    hint="The mask is the wrong way round. `allowed` is true for the pairs to keep.",
)


@mistake(
    "attention",
    hint="The mask is applied after the softmax, so forbidden keys have already taken their share "
    "and the rows sum to less than 1. Mask the scores.",
)
def masking_after_softmax(Q, K, V, allowed=None):
    A = (Q @ K.mT / math.sqrt(Q.shape[-1])).softmax(dim=-1)
    A = A if allowed is None else A * allowed
    return A @ V, A


mistake(
    "causal_mask",
    "tril()",
    "triu()",
    hint="This lets a token see the future. Row i is the query, and it may use the columns j ≤ i.",
)
mistake(
    "causal_mask",
    "tril()",
    "tril(-1)",
    hint="A token may use itself too. Otherwise the first would have nothing to attend to.",
)
mistake(
    "multi_head_attention",
    "attention(Q, K, V, allowed)",
    "attention(Q / math.sqrt(heads), K, V, allowed)",
    hint="The scores are scaled by the model's width. Each head's dot products have only "
    "width / heads terms, so that is its d.",
)
mistake(
    "multi_head_attention",
    ".unflatten(-1, (heads, -1)).transpose(1, 2)",
    ".reshape(len(X), heads, X.shape[1], -1)",
    hint="Reshaping straight to (batch, heads, n, head width) mixes up tokens and heads. Split "
    "the last axis in two, and then swap axes with `transpose`.",
)
mistake(
    "multi_head_attention",
    "mixed.transpose(1, 2)",
    "mixed",
    hint="The heads are joined by a reshape alone, which mixes up tokens and heads. Swap the axes "
    "back first.",
)


@mistake(
    "multi_head_attention",
    hint="`reshape` only regroups entries in the order that they are stored, so these heads mix "
    "up the tokens. Use `transpose` after splitting the columns, and again before joining them.",
)
def never_transposing(X, weights, heads, allowed=None):
    shape = len(X), heads, X.shape[1], -1
    Q, K, V = ((X @ weights[name]).reshape(shape) for name in ("Wq", "Wk", "Wv"))
    return attention(Q, K, V, allowed)[0].reshape(X.shape) @ weights["Wo"]


mistake(
    "multi_head_attention",
    "V, allowed)",
    "V)",
    hint="The mask is ignored. Pass `allowed` on to `attention`.",
)

# Positions

mistake(
    "sinusoidal_positions",
    "torch.stack(",
    "torch.cat(",
    hint="All the sines come before all the cosines. They should alternate along a row.",
)
mistake(
    "sinusoidal_positions",
    "torch.arange(n)",
    "torch.arange(1, n + 1)",
    hint="Positions count from 0, so the first row is 0, 1, 0, 1, ...",
)
mistake(
    "shift_matrix",
    "[cos, -sin, sin, cos]",
    "[cos, sin, -sin, cos]",
    hint="This moves the codes the other way. A code is a row, and the matrix acts from the right.",
)

# The block

mistake(
    "layer_norm",
    "centred.square().mean(dim=-1, keepdim=True)",
    "X.var(dim=-1, keepdim=True)",
    hint="torch's `var` and `std` divide by one less than the width, unless `correction=0`.",
)
mistake(
    "layer_norm",
    "torch.sqrt(variance + 1e-5)",
    "(torch.sqrt(variance) + 1e-5)",
    hint="The small constant belongs inside the square root.",
)
mistake(
    "transformer_block",
    "X = X + multi",
    "X = normal + multi",
    hint="Attention's result is added to the normalised copy. Add it to the original X.",
)
mistake(
    "transformer_block",
    "return X + hidden",
    "return hidden",
    hint="The second stage replaces its input. It should add its result to Z.",
)
mistake(
    "transformer_block",
    'weights["gain2"], weights["bias2"]',
    'weights["gain1"], weights["bias1"]',
    hint="Each of the two normalisations has its own gain and bias.",
)
mistake(
    "transformer_block",
    "heads, allowed)",
    "heads)",
    hint="The mask is ignored. Pass `allowed` on to `multi_head_attention`.",
)

# Tests of symmetry

mistake(
    "permutation_error",
    "layer(X)[:, order]",
    "layer(X)",
    hint="This tests whether the output stays the same, which is invariance. An equivariant "
    "layer's output is reordered along with its input.",
)
mistake(
    "permutation_error",
    ".abs()",
    "",
    hint="A negative difference is an error too. Take absolute values before the maximum.",
)
mistake(
    "future_leak",
    "[:, :cut].abs()",
    "[:, : cut + 1].abs()",
    hint="The output at the cut belongs to a token that was replaced, so it may change. Compare "
    "only the outputs before it.",
)
mistake(
    "future_leak",
    "range(1, X.shape[1])",
    "[X.shape[1] - 1]",
    hint="Only the last token is ever replaced, which misses leaks between earlier ones. Try "
    "every cut.",
)

# Recall

mistake(
    "Transformer",
    "X = X + sinusoidal_positions(*X.shape[1:]).to(X)",
    "pass",
    hint="Without positions, the model cannot tell which value follows which key.",
)
mistake(
    "Transformer",
    "X[:, -1]",
    "X.mean(dim=1)",
    hint="Read the answer from the last token, which holds the query.",
)
mistake(
    "train_recall",
    "optimiser.zero_grad()",
    "pass",
    hint="Gradients are never cleared, so each step uses the sum of all so far. Call "
    "`optimiser.zero_grad()` for every batch.",
)
mistake(
    "train_recall",
    "model(batch), targets",
    "model(tokens[0].to(device)), answers[0].to(device)",
    hint="Every step uses the first batch, which the model then memorises. Move on to the next.",
)
mistake(
    "train_recall",
    "model(batch),",
    "model(batch).softmax(dim=-1),",
    hint="`cross_entropy` applies the softmax itself. Give it the raw logits.",
)

# Graphs

mistake(
    "message_passing",
    "received = torch.zeros_like(H).index_add(0, target, H[source])",
    "received = torch.zeros_like(H)\n    received[target] += H[source]",
    hint="`received[target] += ...` keeps only one message for a target that appears several "
    "times. `index_add` adds them all.",
)
mistake(
    "message_passing",
    "source, target = ",
    "target, source = ",
    hint="The messages run backwards. Each row of `edges` is (source, target).",
)
mistake(
    "message_passing",
    "edges.T",
    "edges.unique(dim=0).T",
    hint="A repeated edge counts once, as if an adjacency matrix were set to 1. Every row counts.",
)
mistake(
    "readout",
    "H.new_zeros(graphs, ",
    "H.new_zeros(int(graph_of.max()) + 1, ",
    hint="The last graphs may have no nodes. Take the number of rows from `graphs`.",
)

# Atoms

mistake(
    "energy",
    "pair_energy(distances)",
    "2 * pair_energy(distances)",
    hint="Each pair is counted twice, as (i, j) and as (j, i).",
)
mistake(
    "energy",
    ".norm(dim=-1)",
    ".square().sum(dim=-1)",
    hint="`pair_energy` is given squared distances. It takes the distances themselves.",
)


@mistake(
    "energy",
    hint="An atom's distance from itself is 0, where the slope is infinite, and 0 times infinity "
    "is `nan`. Choose the pairs before you take distances.",
)
def discarding_the_diagonal_afterwards(positions, pair_energy):
    distances = torch.sqrt((positions[:, :, None] - positions[:, None]).square().sum(dim=-1))
    return pair_energy(distances).triu(1).sum(dim=(1, 2))


mistake(
    "forces",
    "-gradient",
    "gradient",
    hint="A force points downhill: it is minus the gradient of the energy.",
)
mistake(
    "forces",
    ".sum(), positions",
    ".mean(), positions",
    hint="The forces shrink as the batch grows. Differentiate the sum of the clusters' energies, "
    "not their mean.",
)
