"""Wrong answers that students give, each with the hint that it earns."""

import numpy as np

from grader.variants import equivalent, mistake

mistake(
    "polynomial_kernel",
    "(A @ B.T + offset) ** degree",
    "(A @ B.T) ** degree + offset",
    hint="Add the offset before you raise to the power.",
)
mistake(
    "rbf_kernel",
    "-gamma * squared_distances(A, B)",
    "-squared_distances(A, B) / (2 * gamma**2)",
    hint="You treat gamma as the width σ. It multiplies the squared distance: γ = 1 / (2σ²).",
)
mistake(
    "rbf_kernel",
    "-gamma *",
    "-gamma / 2 *",
    hint="There is no further factor of a half: γ already stands for 1 / (2σ²).",
)
mistake(
    "rbf_kernel",
    "squared_distances(A, B)",
    "np.sqrt(squared_distances(A, B))",
    hint="The exponent needs the squared distance, and you have the distance.",
)
mistake(
    "quadratic_features",
    "np.sqrt(2) * X[:, first]",
    "X[:, first]",
    hint="A product of two different coordinates occurs twice in (x · z)². If it has one column,"
    " that column needs a factor of √2.",
)
mistake(
    "quadratic_features",
    "np.sqrt(2) * X[:, first]",
    "2 * X[:, first]",
    hint="A feature's factor occurs on both sides of the dot product, so it gets squared. The "
    "cross terms need √2, not 2.",
)
mistake(
    "quadratic_features",
    "np.full(len(X), offset)",
    "np.ones(len(X))",
    hint="The constant feature must contribute c² to each dot product.",
)
mistake(
    "kernel_ridge",
    "penalty * np.eye",
    "len(y) * penalty * np.eye",
    hint="The loss here is a sum, so the penalty is not multiplied by n.",
)
mistake(
    "kernel_ridge",
    "penalty * np.eye(len(y))",
    "penalty",
    hint="`K + penalty` adds to every entry. The penalty belongs on the diagonal only.",
)
mistake(
    "hinge_objective",
    "slack.sum()",
    "slack.mean()",
    hint="P sums the hinge losses, and you average them.",
)
mistake("hinge_objective", "w @ w / 2", "(w @ w + b**2) / 2", hint="The bias is not penalised.")
mistake(
    "hinge_subgradient",
    "< 1",
    "< 0",
    hint="You count only misclassified points. One that is right but inside the margin has a "
    "loss too.",
)
mistake("hinge_subgradient", "w - pull @ X", "-pull @ X", hint="The gradient of ½‖w‖² is missing.")
mistake(
    "dual_objective",
    "alpha.sum() - signed @ K @ signed / 2",
    "signed @ K @ signed / 2 - alpha.sum()",
    hint="That is -D, the form that solvers minimise. Return D.",
)
mistake(
    "decision_function",
    "K_new @ (alpha * y) + b",
    "np.sign(K_new @ (alpha * y) + b)",
    hint="Return the scores themselves, not their signs.",
)
mistake(
    "svm_margin",
    "1 / np.sqrt",
    "2 / np.sqrt",
    hint="That is the whole width between the two planes. The margin is measured from the "
    "boundary.",
)
mistake(
    "smo_step",
    "np.clip((r[i] - r[j]) / curvature, -min(fall[i], rise[j]), min(rise[i], fall[j]))",
    "(r[i] - r[j]) / curvature",
    hint="You go to the top of the parabola even when it lies outside the box. Limit t so that "
    "both multipliers stay between 0 and C.",
)
mistake(
    "smo_step",
    "-min(fall[i], rise[j]), min(rise[i], fall[j])",
    "-fall[i], rise[i]",
    hint="Only multiplier i is kept in the box. The interval for t must respect multiplier j too.",
)
mistake(
    "smo_step",
    "updated[j] -= y[j] * t",
    "updated[j] -= y[i] * t",
    hint="Your step keeps the sum of the two multipliers. It must keep the sum of alpha * y, so "
    "with unlike labels both move the same way.",
)


@mistake(
    "smo_step",
    hint="Clipping each multiplier separately moves them by different amounts, which breaks the "
    "equality. Clip t, then move both.",
)
def clipped_separately(alpha, K, y, C, i, j):
    r = y - K @ (alpha * y)
    t = (r[i] - r[j]) / max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
    moved = alpha.copy()
    moved[[i, j]] += y[i] * t, -y[j] * t
    return np.clip(moved, 0, C)


mistake("smo", "<= tol", "<= 1e-2", hint="You stop at a fixed tolerance. Use the argument `tol`.")


@mistake(
    "smo",
    hint="Moving one multiplier at a time ignores the equality, and solves an SVM with no bias. "
    "Move them in pairs.",
)
def one_at_a_time(K, y, C, tol=1e-4, max_steps=20_000):
    alpha = np.zeros(len(y))
    for i in np.tile(np.arange(len(y)), 200):
        slope = 1 - y[i] * K[i] @ (alpha * y)
        alpha[i] = min(max(alpha[i] + slope / (K[i, i] + 1e-12), 0), C)
    return alpha


@mistake(
    "svm_bias",
    hint="Your average includes bounded support vectors. Those with alpha = C may lie inside the"
    " margin, so only the free ones fix b.",
)
def over_all_support_vectors(alpha, K, y, C):
    return np.mean((y - K @ (alpha * y))[alpha > 1e-8])


@mistake(
    "svm_bias",
    hint="No support vector is free here, so you have averaged nothing. Return a value between "
    "the largest lower limit and the smallest upper limit.",
)
def only_free_vectors(alpha, K, y, C):
    return np.mean((y - K @ (alpha * y))[(alpha > 1e-8) & (alpha < C - 1e-8)])


mistake(
    "margin_loss",
    "np.logaddexp(0, -z)",
    "np.log(1 + np.exp(-z))",
    hint="exp(1000) overflows before the logarithm can undo it. Use np.logaddexp.",
)
mistake("penalised_risk", ".mean()", ".sum()", hint="R averages the losses, and you sum them.")
mistake(
    "penalised_risk", "(w @ w)", "(w @ w) / 2", hint="The penalty in R has no factor of a half."
)

SIGNS = "A label is +1 or -1, so dividing by it is the same as multiplying."
equivalent("hinge_subgradient", "C * y", "C / y", reason=SIGNS)
equivalent("dual_objective", "alpha * y", "alpha / y", reason=SIGNS)
equivalent("decision_function", "alpha * y", "alpha / y", reason=SIGNS)
equivalent("smo_step", "alpha * y", "alpha / y", reason=SIGNS)
