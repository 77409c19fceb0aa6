"""Wrong answers that we expect. A student whose output matches one gets its hint."""

import numpy as np

from grader.variants import equivalent, mistake
from solutions.foundations import fit_line, loss_gradient

BROADCASTING = (
    "Every prediction is being compared with every output: shape (n, 1) minus shape (n,) "
    "broadcasts to (n, n). Keep both one-dimensional."
)
ORDER = "A line is [intercept, slope], in that order."

mistake("dot", "float(np.sum(u * v))", "u * v", hint="Those are the products. Now add them up.")

mistake(
    "project",
    "/ dot(v, v)",
    "/ np.sqrt(dot(v, v))",
    hint="Your result grows with the length of `v`, but only its direction should matter. "
    "Check the denominator.",
)
mistake(
    "project",
    "dot(v, v) * v",
    "dot(u, u) * u",
    hint="That is `v` projected onto `u`. The result should be a multiple of `v`.",
)
mistake("project", " * v", "", hint="That is the number c. Return the vector, c times `v`.")

mistake(
    "angle",
    "np.clip(cosine, -1, 1)",
    "cosine",
    hint="Rounding has pushed the cosine just outside [-1, 1], where `np.arccos` gives nan. "
    "Look up `np.clip`.",
)
mistake("angle", "return float(", "return np.degrees(", hint="That is in degrees. Use radians.")
mistake(
    "angle",
    "np.arccos(np.clip(cosine, -1, 1))",
    "cosine",
    hint="That is the cosine. Return the angle itself.",
)

mistake("predict", "intercept, slope = line", "slope, intercept = line", hint=ORDER)
mistake(
    "predict",
    "slope * x",
    "slope * x[:, None]",
    hint="Return shape (n,), not a column. A column minus `y` would broadcast to (n, n).",
)

mistake("squared_loss", "predict(line, x)", "predict(line, x)[:, None]", hint=BROADCASTING)
mistake("squared_loss", "np.sum", "np.mean", hint="That is the mean. This loss is the sum.")
mistake("squared_loss", "**2)", "**2) / 2", hint="This loss is the plain sum, with no half.")
mistake(
    "squared_loss",
    "np.sum(residuals**2)",
    "np.sum(residuals) ** 2",
    hint="Square each residual before adding, or misses on opposite sides cancel.",
)

mistake(
    "loss_gradient",
    "2 * np.array",
    "2 / len(x) * np.array",
    hint="That is the gradient of the mean. This loss is a sum, so nothing is divided by n.",
)
mistake(
    "loss_gradient",
    "2 * np.array",
    "np.array",
    hint="That is half the gradient. Differentiating a square brings down a factor of 2.",
)
mistake(
    "loss_gradient",
    "predict(line, x) - y",
    "y - predict(line, x)",
    hint="The sign is reversed. The gradient points uphill, and a residual is the prediction "
    "minus the output.",
)


@mistake("loss_gradient", hint=BROADCASTING)
def gradient_with_a_column(line, x, y):
    column = x[:, None]
    residuals = line[0] + line[1] * column - y
    return 2 * np.array([np.sum(residuals), np.sum(residuals * column)])


mistake(
    "fit_line",
    "[y.mean() - slope * x.mean(), slope]",
    "[slope, y.mean() - slope * x.mean()]",
    hint=ORDER,
)
mistake(
    "fit_line",
    "(dx @ dy) / (dx @ dx)",
    "(x @ y) / (x @ x)",
    hint="Subtract the means from `x` and `y` before you form the two sums.",
)
mistake(
    "fit_line",
    "(dx @ dy) / (dx @ dx)",
    "np.cov(x, y)[0, 1] / np.var(x)",
    hint="Your slope is too large by n / (n - 1). By default `np.cov` divides by n - 1, but "
    "`np.var` divides by n.",
)

mistake(
    "descend",
    "- step_size",
    "+ step_size",
    hint="The gradient points uphill. Step the other way.",
)
mistake(
    "descend",
    "return path",
    "return path[1:]",
    hint="The path begins with `start`, so it has steps + 1 rows.",
)


@mistake(
    "descend",
    hint="The slope's step uses the intercept that you have just changed. Compute the whole "
    "gradient first, then move both parameters.",
)
def one_parameter_at_a_time(start, x, y, step_size, steps):
    line, path = start.copy(), [start]
    for _ in range(steps):
        line[0] -= step_size * loss_gradient(line, x, y)[0]
        line[1] -= step_size * loss_gradient(line, x, y)[1]
        path.append(line.copy())
    return np.array(path)


@mistake(
    "descend",
    hint="Every row is the last line: `-=` changes an array in place, so your list holds the same "
    "array many times. Make a new array at each step.",
)
def one_array_many_times(start, x, y, step_size, steps):
    line = start.copy()
    path = [line]
    for _ in range(steps):
        line -= step_size * loss_gradient(line, x, y)
        path.append(line)
    return np.array(path)


mistake(
    "fit_inverted",
    "[-offset / rate, 1 / rate]",
    "[offset, rate]",
    hint="That is [c, d], which gives x from y. Rearrange x = c + dy to give y from x.",
)
mistake(
    "fit_inverted",
    "-offset / rate",
    "-offset",
    hint="The slope is right. When you divide the equation by d, the constant is divided too.",
)


@mistake("fit_inverted", hint="That is the ordinary fit. Start by predicting x from y.")
def not_inverted(x, y):
    return fit_line(x, y)


@mistake(
    "fit_absolute",
    hint="That is the least-squares line. The absolute loss has a different minimum.",
)
def least_squares_instead(x, y):
    return fit_line(x, y)


mistake(
    "fit_absolute",
    "np.abs(residuals)",
    "(residuals**2)",
    hint="You are ranking the candidate lines by their squared loss. Use the absolute loss.",
)
mistake(
    "fit_absolute",
    "x[:, None] < x",
    "~np.tri(len(x), dtype=bool)",
    hint="Two points with the same input give a division by zero. Skip such pairs.",
)


@mistake(
    "fit_absolute",
    hint="An iterative search only comes near the minimum. Use the fact about two data points.",
)
def reweighted_least_squares(x, y):
    design, weights = np.column_stack([np.ones_like(x), x]), np.ones_like(x)
    for _ in range(100):
        weighted = design.T * weights
        line = np.linalg.solve(weighted @ design, weighted @ y)
        weights = 1 / np.maximum(np.abs(design @ line - y), 1e-4)
    return line


equivalent("fit_absolute", ".sum(", ".mean(", reason="The mean ranks the lines as the sum does.")

SHIFT = "The centred inputs sum to zero, so no constant added to `dy` changes the slope."
equivalent("fit_line", "y - y.mean()", "y + y.mean()", reason=SHIFT)
equivalent("fit_line", "y - y.mean()", "y - y.sum()", reason=SHIFT)
