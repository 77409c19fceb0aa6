"""Wrong answers that we expect. A student whose output matches one gets its hint."""

import numpy as np

from grader.variants import mistake
from solutions.optimisation import adam_direction

mistake(
    "gradient_descent",
    "path[-1] - step",
    "path[-1] + step",
    hint="You are climbing. The gradient points uphill, so subtract it.",
)
mistake(
    "gradient_descent",
    "np.array(path)",
    "np.array(path[1:])",
    hint="The start is missing. It is row 0, so the path has n_steps + 1 rows.",
)
mistake(
    "gradient_descent",
    "gradient(path[-1])",
    "gradient(start)",
    hint="You keep using the gradient at the start. Take it afresh at each point.",
)


@mistake(
    "gradient_descent",
    hint="Every row of your path is the last point. `theta -= ...` changes one array, which your "
    "list holds many times. Make a new array at each step, or store copies.",
)
def one_array_many_times(gradient, start, step, n_steps):
    theta = start.copy()
    path = [theta]
    for _ in range(n_steps):
        theta -= step * gradient(theta)
        path.append(theta)
    return np.array(path)


mistake(
    "step_limit",
    "2 /",
    "1 /",
    hint="At that step size the steepest direction lands exactly on its minimum. A larger step "
    "overshoots, but still converges until the factor 1 - ηh reaches -1.",
)
mistake(
    "step_limit",
    ".max()",
    ".min()",
    hint="Every direction must converge, and the steepest is the first to fail.",
)
mistake(
    "step_limit",
    "np.linalg.eigvalsh(hessian)",
    "np.diag(hessian)",
    hint="The diagonal holds the curvatures along the axes only. You need the eigenvalues.",
)
mistake(
    "best_step",
    "2 / (curvatures.min() + curvatures.max())",
    "1 / curvatures.max()",
    hint="That is best for the steepest direction alone. A larger step helps the flattest, until "
    "the two are equally slow.",
)
mistake(
    "best_step",
    "2 / (curvatures.min() + curvatures.max())",
    "1 / curvatures.mean()",
    hint="Only the smallest and the largest curvature matter. Those between are never slowest.",
)

mistake(
    "steps_needed",
    "math.ceil(",
    "math.floor(",
    hint="Round up: with one step fewer, the error is still too large.",
)
mistake(
    "steps_needed",
    "np.abs(1 - step * np.linalg.eigvalsh(hessian))",
    "(1 - step * np.linalg.eigvalsh(hessian))",
    hint="A direction that overshoots has a negative factor, and can be the slowest. Compare the "
    "absolute values of the factors.",
)
mistake(
    "steps_needed",
    "/ math.log(rate)",
    "/ math.log(rate**2)",
    hint="You are counting the steps to reduce the squared distance. Use the distance itself.",
)

mistake(
    "momentum",
    "+ gradient(path[-1])",
    "+ (1 - beta) * gradient(path[-1])",
    hint="Your velocity is a running average. Here it is a running sum, with no factor 1 - β.",
)
mistake(
    "momentum",
    "gradient(path[-1])",
    "gradient(path[-1] - step * beta * velocity)",
    hint="That is Nesterov's method, which looks ahead. Take the gradient at the current point.",
)


@mistake("momentum", hint="You move with the old velocity. Update it first, and then move.")
def with_the_old_velocity(gradient, start, step, n_steps, beta):
    path, velocity = [start], np.zeros_like(start)
    for _ in range(n_steps):
        path.append(path[-1] - step * velocity)
        velocity = beta * velocity + gradient(path[-2])
    return np.array(path)


mistake(
    "minibatches",
    "range(0, n, batch_size)",
    "range(0, n - batch_size + 1, batch_size)",
    hint="The final short batch is lost, so some rows miss the epoch. Keep it.",
)
mistake(
    "minibatches",
    "range(0, n, batch_size)",
    "range(0, n + 1, batch_size)",
    hint="When the batch size divides n, you add an empty batch at the end.",
)
mistake(
    "minibatches",
    "rng.permutation(n)",
    "np.arange(n)",
    hint="The indices are not shuffled, so every epoch has the same batches.",
)


@mistake("minibatches", hint="You spread the rows evenly. Only the last batch may be short.")
def evenly_split(n, batch_size, rng):
    return np.array_split(rng.permutation(n), -(-n // batch_size))


mistake(
    "lms_filter",
    "np.append(sample, recent[:-1])",
    "np.append(recent[1:], sample)",
    hint="Your weights are in reverse order. Weight 0 multiplies the newest sample.",
)
mistake(
    "lms_filter",
    "errors.append(error)",
    "errors.append(target - weights @ recent)",
    hint="You record each error after its update. Record the error that caused the update.",
)
mistake(
    "lms_filter",
    "step * error",
    "2 * step * error",
    hint="Your steps are twice too long. The loss is half the squared error, so the 2 cancels.",
)

mistake(
    "adaline",
    "(row @ w + b)",
    "np.sign(row @ w + b)",
    hint="You take the error after thresholding, which is the perceptron's rule. ADALINE uses the "
    "score itself, so it learns even from points that it classifies correctly.",
)
mistake(
    "adaline",
    "(row @ w + b)",
    "(1 if row @ w + b >= 0 else -1)",
    hint="Your error compares the label with the predicted class. Compare it with the score, "
    "before any threshold.",
)
mistake(
    "adaline",
    "b += step * error",
    "b += step * (label - row @ w - b)",
    hint="Your bias sees the weights that you have just updated. Compute the error once for each "
    "row, and use it for both.",
)
mistake(
    "adaline",
    "b += step * error",
    "pass",
    hint="The bias never moves. Update it like a weight whose input is always 1.",
)

mistake(
    "adam_direction",
    "m_hat / (np.sqrt(v_hat) + epsilon)",
    "m / (np.sqrt(v) + epsilon)",
    hint="The bias correction is missing. Both averages start at zero and recover at different "
    "speeds, so the early steps have the wrong length.",
)
mistake(
    "adam_direction",
    "(np.sqrt(v_hat) + epsilon)",
    "np.sqrt(v_hat + epsilon)",
    hint="Epsilon belongs outside the root. Inside, 1e-8 acts like 1e-4 and damps small gradients.",
)
mistake(
    "adam_direction",
    "epsilon), m, v",
    "epsilon), m_hat, v_hat",
    hint="Return the averages without the correction, or the next step would correct them again.",
)
mistake(
    "adam_direction",
    "m_hat / (np.sqrt(v_hat) + epsilon)",
    "m_hat * np.sqrt(1 - beta2**t) / (np.sqrt(v) + epsilon)",
    hint="You add epsilon before correcting v, which enlarges it. Correct v first.",
)


@mistake(
    "adamw",
    hint="You add the decay to the gradient, where Adam rescales it. That is Adam with a ridge "
    "penalty. AdamW shrinks the parameters directly.",
)
def decay_in_the_gradient(gradient, start, step, n_steps, decay=0.0):
    path, m, v = [start], np.zeros_like(start), np.zeros_like(start)
    for t in range(1, n_steps + 1):
        u, m, v = adam_direction(gradient(path[-1]) + decay * path[-1], m, v, t)
        path.append(path[-1] - step * u)
    return np.array(path)


mistake(
    "adamw",
    "(1 - step * decay)",
    "(1 - decay)",
    hint="The decay is multiplied by the step size too.",
)
mistake(
    "adamw",
    "m, v, t)",
    "m, v, 1)",
    hint="Your step count stays at 1. The bias correction needs t = 1, 2, 3 and so on.",
)
mistake(
    "adamw",
    "range(1, n_steps + 1)",
    "range(n_steps)",
    hint="Count the steps from 1. At t = 0 the bias correction divides by zero.",
)
mistake(
    "adamw",
    "direction, m, v =",
    "direction, _, _ =",
    hint="The running averages stay at zero. Pass each step's m and v on to the next.",
)
mistake(
    "adamw",
    "gradient(path[-1])",
    "gradient((1 - step * decay) * path[-1])",
    hint="Take the gradient before you shrink the parameters.",
)
