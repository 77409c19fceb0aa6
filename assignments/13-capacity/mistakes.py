"""Known wrong answers. `grader audit` requires each to lose points and to get its hint."""

import numpy as np

from grader.variants import equivalent, mistake
from solutions.approximation import evaluate

# Networks with weights written down

mistake(
    "bump_network",
    "-steepness * edges",
    "-edges",
    hint="The steps are in the wrong places. In s (x - e), the steepness multiplies the edge too.",
)
mistake(
    "bump_network",
    "np.diff(heights, prepend=0, append=0)",
    "np.append(heights, 0)",
    hint="Each bump steps up but never down. Subtract its height again at its right edge.",
)
mistake(
    "approximate",
    "edges[0] -= 40 / steepness\n    edges[-1] += 40 / steepness",
    "pass",
    hint="At a and b the network has only half the height it needs. Move the outer edges away.",
)
mistake(
    "approximate",
    "3 * lipschitz / tolerance",
    "20.0",
    hint="No fixed steepness suits every function. Choose it from L and the tolerance.",
)
mistake(
    "approximate",
    "cells = math.ceil(lipschitz * (b - a) / tolerance)",
    "cells = math.ceil((b - a) / tolerance)",
    hint="The number of cells must grow with the Lipschitz constant: a cell's error is L h / 2.",
)
mistake(
    "relu_interpolant",
    "np.diff(slopes, prepend=0)",
    "slopes",
    hint="Slopes are used instead of slope changes. Earlier units stay on, so each new unit "
    "should add only the difference.",
)
mistake(
    "relu_interpolant",
    "np.diff(values) / np.diff(knots)",
    "np.diff(values) / (knots[1] - knots[0])",
    hint="The knots need not be evenly spaced. Divide each rise by its own run.",
)
mistake(
    "relu_interpolant",
    "np.array([values[0]])",
    "np.zeros(1)",
    hint="All the units are zero at the first knot, so the output bias must supply its value.",
)
mistake(
    "relu_interpolant",
    "-knots[:-1]",
    "knots[:-1]",
    hint="The unit relu(x + b) has its kink at x = -b.",
)
mistake(
    "sawtooth",
    "[-4.0]",
    "[-2.0]",
    hint="After 1/2 the first unit is still rising. The second must turn a slope of 2 into -2.",
)
mistake(
    "sawtooth",
    "combine @ spread",
    "(combine @ spread).T",
    hint="The middle layers are transposed. Row i of W holds the weights that leave unit i.",
)
mistake(
    "linear_pieces",
    "x[1:-1][bends]",
    "x[1:-1]",
    hint="A unit can switch without bending the output. Keep a point only if the slope changes.",
)
mistake(
    "linear_pieces",
    "range(1, len(layers))",
    "range(1, min(2, len(layers)))",
    hint="Only the first hidden layer is searched. Later layers add kinks of their own.",
)
mistake(
    "linear_pieces",
    "np.abs(np.diff(slopes))",
    "np.diff(slopes)",
    hint="A kink can bend down as well as up. Test the absolute change of slope.",
)


@mistake("linear_pieces", hint="A grid misplaces kinks and misses short pieces. Solve for each.")
def on_a_grid(layers, a, b):
    x = np.linspace(a, b, 1000)
    bent = np.abs(np.diff(evaluate(layers, x), 2)) > 1e-9
    return np.concatenate([[a], x[1:-1][bent], [b]])


# Double descent


@mistake(
    "fit_features",
    hint="A hidden ridge term, however small, shortens v where it should be huge, and so erases "
    "the peak. Divide by the singular values as they are.",
)
def with_a_little_ridge(X, y, W):
    U, s, Vt = np.linalg.svd(np.maximum(X @ W, 0), full_matrices=False)
    return Vt.T @ (s / (s**2 + 1e-8) * (U.T @ y))


@mistake("fit_features", hint="Singular values that are zero, or only rounding, must be left out.")
def without_a_cutoff(X, y, W):
    U, s, Vt = np.linalg.svd(np.maximum(X @ W, 0), full_matrices=False)
    return Vt.T @ (U.T @ y / s)


mistake(
    "fit_features",
    "np.maximum(X @ W, 0)",
    "X @ W",
    hint="The ReLU is missing. Without it, any number of features has rank at most d.",
)
mistake(
    "error_curve",
    "np.mean(",
    "np.sum(",
    hint="Average the squared errors. A sum grows with the number of points.",
)
mistake(
    "error_curve",
    "in (train, test)",
    "in (test, train)",
    hint="The columns are swapped. The training error comes first.",
)
mistake(
    "error_curve",
    "for p in widths",
    "for p in sorted(widths)",
    hint="Keep the rows in the order of `widths`.",
)
# Random output is recognised only if it is drawn in our order, so the checks have hints too.
mistake(
    "median_curve",
    "np.median(",
    "np.mean(",
    hint="A few nearly singular trials dominate the mean. Take the median.",
)
mistake(
    "median_curve",
    "rng.normal(",
    "rng.random(",
    hint="The weights should be standard normal. `rng.random` gives only positive ones.",
)

# Grokking

mistake(
    "addition_split",
    "rng.permutation(p * p)",
    "rng.integers(p * p, size=p * p)",
    hint="Pairs drawn with replacement repeat, so test pairs turn up in training. Shuffle the "
    "whole table once and cut it.",
)
mistake(
    "addition_split",
    "(pairs[n_train:], labels[n_train:])",
    "(pairs[:-n_train], labels[:-n_train])",
    hint="Test pairs are in the training set, where memorising them looks like generalising. The "
    "test set is what remains after the training set.",
)
mistake(
    "addition_split",
    "rng.permutation(p * p)",
    "np.arange(p * p)",
    hint="Without a shuffle, some first symbols never appear in training.",
)
mistake(
    "addition_split",
    "pairs.sum(axis=1) % p",
    "pairs.sum(axis=1)",
    hint="The labels should wrap round: take the sum modulo p.",
)
mistake(
    "SquareNet",
    "(second, self.B)",
    "(second, self.A)",
    hint="The second symbol has its own table, B.",
)
mistake(
    "SquareNet",
    "hidden.square() @ self.V",
    "(hidden @ self.V).square()",
    hint="Square the hidden units, before the last layer.",
)
mistake(
    "SquareNet",
    "0.1 * torch.randn",
    "torch.randn",
    hint="V should start with standard deviation 0.1.",
)
mistake(
    "grok",
    "    return np.array(history)",
    "        if (model(pairs).argmax(1) == labels).all():\n"
    "            break\n"
    "    return np.array(history)",
    hint="Training stops once the training set fits. Grokking happens after that: take every step.",
)
mistake(
    "grok",
    "pairs, labels = parts[0]",
    "pairs, labels = map(torch.cat, zip(*parts))",
    hint="The test pairs are being trained on. Use them only to measure accuracy.",
)
mistake(
    "grok",
    ", weight_decay=weight_decay",
    "",
    hint="Pass `weight_decay` to the optimiser. Its default of 0.01 is too weak to cause grokking.",
)
mistake(
    "grok",
    "optim.AdamW",
    "optim.Adam",
    hint="`Adam` adds the decay to the gradient and then rescales it. `AdamW` keeps the two apart.",
)
mistake(
    "grok",
    "betas=(0.9, 0.98), ",
    "",
    hint="Pass `betas=(0.9, 0.98)`. The default remembers old, large gradients for much longer.",
)
mistake(
    "grok",
    "optimiser.zero_grad()",
    "pass",
    hint="Gradients pile up from step to step. Call `optimiser.zero_grad()`.",
)
mistake(
    "grok",
    "range(1, steps + 1)",
    "range(steps)",
    hint="The first record should come after `every` steps, not after the first. Count from 1.",
)

# Many networks meet the contract of `approximate`.
equivalent(
    "approximate",
    "cells + 1",
    "cells + 2",
    reason="One more cell lowers the error bound, and stays within the limit on units.",
)
equivalent(
    "approximate",
    "3 * lipschitz",
    "4 * lipschitz",
    reason="Steeper steps lower the error bound.",
)
for sign in "-+":
    equivalent(
        "approximate",
        f"{sign}= 40",
        f"{sign}= 41",
        reason="Either distance puts the outer step clear of the interval, to within rounding.",
    )
equivalent(
    "sawtooth",
    "combine @ spread",
    "combine * spread",
    reason="A column times a row is the same outer product by broadcasting.",
)
equivalent(
    "linear_pieces",
    "x[:, None] @",
    "x[:, None] *",
    reason="A column times a row is the same outer product by broadcasting.",
)
