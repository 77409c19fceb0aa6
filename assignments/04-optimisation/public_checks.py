"""These travel in the handout. Each question starts with a case small enough to work by hand."""

import itertools
import math

import numpy as np
import pytest

from grader.checks import assert_close, assert_unchanged, check, run_inside


def hessian_with(curvatures, seed):
    """A symmetric matrix with these eigenvalues, far from diagonal."""
    size = len(curvatures)
    vectors = np.linalg.qr(np.random.default_rng(seed).normal(size=(size, size)))[0]
    matrix = vectors * np.array(curvatures) @ vectors.T
    return (matrix + matrix.T) / 2


def wavy_bowl(d, seed):
    """The gradient of a loss that is not quadratic, and a start."""
    rng = np.random.default_rng(seed)
    hessian, centre = hessian_with(rng.uniform(0.5, 4, d), seed), rng.normal(size=d)
    return (lambda theta: hessian @ (theta - centre) + np.sin(theta)), rng.normal(0, 2, d).round(1)


def assert_parts(result, expected, names, atol=None):
    count = len(names)
    assert isinstance(result, (tuple, list)) and len(result) == count, (
        f"Return {count} values: ({', '.join(names)})."
    )
    for part, wanted, name in zip(result, expected, names, strict=True):
        assert_close(part, wanted, atol=atol, name=f"`{name}`")


def assert_adamw(student, reference, gradient, start, step, n_steps, decay):
    """Accept decay before or after the step. The second is the first with other settings."""
    shrink = 1 - step * decay
    before = reference.adamw(gradient, start, step, n_steps, decay)
    after = reference.adamw(gradient, start, step * shrink, n_steps, decay / shrink)
    path = assert_unchanged(student.adamw, gradient, start, step, n_steps, decay)
    try:
        assert_close(path, after)
    except AssertionError:
        assert_close(path, before, name="the path")


def epochs_of(minibatches, n, batch_size, seed, count):
    """The batches of `count` epochs, all from one generator. An endless epoch is cut short."""
    rng = np.random.default_rng(seed)
    return [
        [np.array(batch) for batch in itertools.islice(minibatches(n, batch_size, rng), n + 1)]
        for _ in range(count)
    ]


def batch_sizes(minibatches, n, batch_size):
    batches = minibatches(n, batch_size, np.random.default_rng(0))
    return [len(batch) for batch in itertools.islice(batches, n + 1)]


def orders_of(student, n, batch_size, seed, count=1):
    """For each of `count` epochs, its indices from first to last."""
    epochs = run_inside(epochs_of, student.minibatches, n, batch_size, seed, count)
    for epoch in epochs:
        assert epoch, "There are no batches."
        assert all(batch.ndim == 1 and batch.dtype.kind in "iu" for batch in epoch), (
            "Each batch should be a vector of integers."
        )
    return [np.concatenate(epoch).tolist() for epoch in epochs]


def assert_uses_the_generator(student, n, batch_size, seed):
    first, second = orders_of(student, n, batch_size, seed, count=2)
    assert first != second, "Two epochs from one generator came in the same order."
    assert [first] == orders_of(student, n, batch_size, seed), "One seed gave two different orders."
    assert [first] != orders_of(student, n, batch_size, seed + 1), "Two seeds gave the same order."


@check("descent")
def test_descent_by_hand(student):
    """Halves the point at each step when the gradient is 2θ and the step size is 0.25."""
    start = np.array([8.0, -4])
    path = assert_unchanged(student.gradient_descent, lambda theta: 2 * theta, start, 0.25, 3)
    assert_close(path, np.array([[8.0, -4], [4, -2], [2, -1], [1, -0.5]]), name="the path")


@check("descent")
@pytest.mark.parametrize("n_steps", [4, 0])
def test_descent_small(student, reference, n_steps):
    """Agrees with the reference on a loss that is not quadratic, for 4 steps and for none."""
    problem = *wavy_bowl(3, seed=1), 0.1, n_steps
    assert_close(student.gradient_descent(*problem), reference.gradient_descent(*problem))


@check("step_size")
def test_limit_small(student, reference):
    """Finds the limit for curvatures 1, 2 and 7."""
    hessian = np.array([[4.0, 3, 0], [3, 4, 0], [0, 0, 2]])
    assert_close(student.step_limit(hessian), reference.step_limit(hessian), name="the limit")


@check("step_size")
def test_best_step_small(student, reference):
    """Finds the best step for curvatures 1, 2 and 7."""
    hessian = np.array([[4.0, 3, 0], [3, 4, 0], [0, 0, 2]])
    assert_close(student.best_step(hessian), reference.best_step(hessian), name="the best step")


@check("steps_needed")
def test_count_by_hand(student):
    """Needs 7 steps to come a hundred times closer at a rate of 0.5."""
    assert_close(student.steps_needed(np.diag([2.0, 3]), 0.25, 0.01), 7)


@check("steps_needed")
def test_count_overshooting(student, reference):
    """Notices when the steepest direction is the slowest, because it overshoots."""
    problem = np.array([[3.0, 1], [1, 3]]), 0.475, 0.01
    assert_close(student.steps_needed(*problem), reference.steps_needed(*problem))


@check("steps_needed", hint="Deal with a rate of 0, and of 1 or more, before taking a logarithm.")
@pytest.mark.parametrize(("step", "expected"), [(0.25, 1), (0.5, math.inf), (0.75, math.inf)])
def test_count_extremes(student, step, expected):
    """Gives 1 for a rate of 0, and infinity for rates of 1 and 2."""
    assert_close(student.steps_needed(np.diag([4.0, 4]), step, 0.1), expected)


@check("momentum")
def test_momentum_by_hand(student):
    """Gathers speed on a constant slope: steps of 1, 1.5 and 1.75 times the first."""
    slope = np.array([4.0, -8])
    path = assert_unchanged(student.momentum, lambda theta: slope, np.zeros(2), 0.25, 3, 0.5)
    assert_close(path, np.array([[0.0, 0], [-1, 2], [-2.5, 5], [-4.25, 8.5]]), name="the path")


@check("momentum")
def test_momentum_small(student, reference):
    """Agrees with the reference on a loss that is not quadratic."""
    problem = *wavy_bowl(3, seed=2), 0.1, 5, 0.8
    assert_close(student.momentum(*problem), reference.momentum(*problem), name="the path")


@check("minibatches")
@pytest.mark.parametrize(
    ("n", "size", "expected"), [(10, 4, [4, 4, 2]), (6, 3, [3, 3]), (3, 5, [3])]
)
def test_batch_sizes(student, n, size, expected):
    """Cuts 10 rows into 4, 4 and 2; 6 rows into 3 and 3; and 3 rows into one short batch."""
    assert_close(run_inside(batch_sizes, student.minibatches, n, size), expected, name="the sizes")


@check("minibatches", hint="Shuffle the indices once, and then cut them into batches.")
def test_each_index_once(student):
    """Uses each index exactly once."""
    (order,) = orders_of(student, 14, 4, seed=3)
    assert sorted(order) == list(range(14)), f"The indices of an epoch of 14 rows were {order}."


@check("minibatches", hint="Draw from `rng` itself, not from np.random or a new generator.")
def test_generator(student):
    """Takes its order from the generator."""
    assert_uses_the_generator(student, 30, 8, seed=4)


@check("minibatches", hint="Shuffle all the indices together, so that the batches change too.")
def test_batches_change(student):
    """Puts different rows together in different epochs."""
    firsts = {frozenset(order[:10]) for order in orders_of(student, 40, 10, seed=5, count=8)}
    assert len(firsts) > 4, "The same rows keep sharing a batch."


@check("lms_filter")
def test_lms_by_hand(student):
    """Follows two taps through three samples."""
    signal, desired = np.array([1.0, 2, -1]), np.array([2.0, 4, 1])
    result = assert_unchanged(student.lms_filter, signal, desired, 2, 0.5)
    assert_parts(result, (np.array([2.0, 3]), np.array([2.0, 2, 2])), ["weights", "errors"])


@check("lms_filter")
@pytest.mark.parametrize(("n", "taps"), [(8, 3), (2, 4)])
def test_lms_small(student, reference, n, taps):
    """Agrees with the reference on signals longer and shorter than the filter."""
    signal, desired = np.random.default_rng(6).normal(size=(2, n)).round(1)
    problem = signal, desired, taps, 0.2
    expected = reference.lms_filter(*problem)
    assert_parts(student.lms_filter(*problem), expected, ["weights", "errors"])


@check("adaline")
def test_adaline_by_hand(student):
    """Follows one epoch over two rows."""
    X, y = np.array([[1.0, 2, 0], [2, 0, -1]]), np.array([1.0, -1])
    result = assert_unchanged(student.adaline, X, y, 0.1, 1)
    assert_parts(result, (np.array([-0.16, 0.2, 0.13]), -0.03), ["w", "b"])


@check("adaline")
def test_adaline_small(student, reference):
    """Agrees with the reference after three epochs."""
    X = np.random.default_rng(7).normal(size=(5, 2)).round(1)
    problem = X, np.array([1.0, -1, -1, 1, 1]), 0.05, 3
    assert_parts(student.adaline(*problem), reference.adaline(*problem), ["w", "b"])


@check("adam")
def test_adam_first_step(student):
    """Gives the sign of the gradient at the first step, whatever its size."""
    g = np.array([10.0, -2, 0])
    result = assert_unchanged(student.adam_direction, g, np.zeros(3), np.zeros(3), 1)
    expected = np.array([1.0, -1, 0]), np.array([1.0, -0.2, 0]), np.array([0.1, 0.004, 0])
    assert_parts(result, expected, ["u", "m", "v"])


@check("adam")
def test_adam_later_step(student, reference):
    """Agrees with the reference at step 3, with other values of beta1, beta2 and epsilon."""
    problem = np.array([1.0, -2]), np.array([0.5, 0.3]), np.array([0.2, 1.5]), 3, 0.6, 0.8, 0.1
    expected = reference.adam_direction(*problem)
    assert_parts(student.adam_direction(*problem), expected, ["u", "m", "v"])


@check("adamw")
def test_adam_by_hand(student):
    """Moves each parameter by the step size on a constant slope, without decay."""
    slope = np.array([50.0, -0.5])
    path = assert_unchanged(student.adamw, lambda theta: slope, np.array([1.0, 2]), 0.1, 2)
    assert_close(path, np.array([[1.0, 2], [0.9, 2.1], [0.8, 2.2]]), name="the path")


@check("adamw")
def test_decay_by_hand(student):
    """Only shrinks the parameters when the gradient is zero."""
    path = student.adamw(lambda theta: np.zeros(2), np.array([10.0, -20]), 0.2, 2, 0.5)
    assert_close(path, np.array([[10.0, -20], [9, -18], [8.1, -16.2]]), name="the path")


@check("adamw")
def test_adamw_small(student, reference):
    """Agrees with either form of AdamW on a loss that is not quadratic."""
    assert_adamw(student, reference, *wavy_bowl(3, seed=8), 0.2, 4, 0.3)
