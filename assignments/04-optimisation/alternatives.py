"""Right answers written another way. `grader audit` requires each to pass."""

import numpy as np

from grader.variants import alternative


@alternative("gradient_descent")
def into_an_array(gradient, start, step, n_steps):
    path, theta = np.empty((n_steps + 1, len(start))), start.copy()
    for t in range(n_steps + 1):
        path[t] = theta
        theta -= step * gradient(theta)
    return path


alternative("step_limit", "np.linalg.eigvalsh(hessian).max()", "np.linalg.norm(hessian, 2)")


@alternative("steps_needed")
def from_the_extremes(hessian, step, reduction):
    curvatures = np.linalg.svd(hessian, compute_uv=False)
    rate = max(1 - step * curvatures[-1], step * curvatures[0] - 1, 1e-300)
    return np.ceil(np.log2(reduction) / np.log2(rate)) if rate < 1 else np.inf


@alternative("momentum")
def step_inside_the_velocity(gradient, start, step, n_steps, beta):
    path, velocity = [start], 0
    for _ in range(n_steps):
        velocity = beta * velocity - step * gradient(path[-1])
        path.append(path[-1] + velocity)
    return np.stack(path)


@alternative("momentum")
def from_the_last_two_points(gradient, start, step, n_steps, beta):
    path = [start, start]
    for _ in range(n_steps):
        path.append(path[-1] - step * gradient(path[-1]) + beta * (path[-1] - path[-2]))
    return np.array(path[1:])


@alternative("minibatches")
def by_sorting_random_keys(n, batch_size, rng):
    return np.split(np.argsort(rng.random(n)), range(batch_size, n, batch_size))


@alternative("minibatches")
def drawn_batch_by_batch(n, batch_size, rng):
    left = np.arange(n)
    while len(left):
        batch = rng.choice(left, min(batch_size, len(left)), replace=False)
        left = left[~np.isin(left, batch)]
        yield batch


alternative("minibatches", "rng.permutation(n)", "rng.spawn(1)[0].permutation(n)")


@alternative("lms_filter")
def from_a_padded_signal(signal, desired, taps, step):
    padded = np.concatenate([np.zeros(taps - 1), signal])
    w, errors = np.zeros(taps), np.zeros(len(signal))
    for t in range(len(signal)):
        u = padded[t : t + taps][::-1]
        errors[t] = desired[t] - np.dot(w, u)
        w = w + step * errors[t] * u
    return [w, errors]


@alternative("adaline")
def bias_as_a_weight(X, y, step, epochs):
    rows, w = np.column_stack([np.ones(len(X)), X]), np.zeros(X.shape[1] + 1)
    for i in np.tile(np.arange(len(X)), epochs):
        w = w - step * (rows[i] @ w - y[i]) * rows[i]
    return w[1:], w[0]


@alternative("adam_direction")
def with_one_correction(g, m, v, t, beta1=0.9, beta2=0.999, epsilon=1e-8):
    m, v = m + (1 - beta1) * (g - m), v + (1 - beta2) * (g * g - v)
    root = (1 - beta2**t) ** 0.5
    return root / (1 - beta1**t) * m / (v**0.5 + epsilon * root), m, v


alternative(
    "adamw",
    "(1 - step * decay) * path[-1] - step * direction",
    "(1 - step * decay) * (path[-1] - step * direction)",
)
alternative(
    "adamw",
    "(1 - step * decay) * path[-1] - step * direction",
    "path[-1] - step * (direction + decay * path[-1])",
)
