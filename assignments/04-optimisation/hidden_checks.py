"""Only the judge sees these. They carry the points."""

import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.checks import (
    assert_close,
    assert_distribution,
    assert_learns,
    assert_unchanged,
    check,
    run_inside,
)

from .public_checks import (
    assert_adamw,
    assert_parts,
    assert_uses_the_generator,
    batch_sizes,
    hessian_with,
    orders_of,
    wavy_bowl,
)

SHAPES = [(23, 5), (17, 16), (24, 6), (4, 9), (7, 1), (1, 3), (8, 8)]  # rows, batch size
seeds = st.integers(100, 2**32)  # the public checks use smaller ones


@st.composite
def hessians(draw):
    seed = draw(seeds)
    curvatures = np.random.default_rng(seed).lognormal(0, 1.5, draw(st.integers(1, 6)))
    return hessian_with(curvatures, seed)


@check("descent", weight=2)
@pytest.mark.parametrize(("d", "step", "n_steps"), [(4, 0.15, 12), (7, 0.02, 20), (1, 0.3, 5)])
def test_descent_paths(student, reference, d, step, n_steps):
    """Records every point of the path, and leaves the start alone."""
    problem = *wavy_bowl(d, seed=101), step, n_steps
    path = assert_unchanged(student.gradient_descent, *problem)
    assert_close(path, reference.gradient_descent(*problem))


@check("descent")
@pytest.mark.parametrize(("step", "n_steps"), [(0.1, 0), (0.25, 6), (0.9, 8)])
def test_descent_edges(student, step, n_steps):
    """Takes exactly n_steps steps: none, or past convergence, or while diverging."""
    start = np.array([1.5, -2, 0.5])
    expected = np.outer((1 - 4 * step) ** np.arange(n_steps + 1), start)
    assert_close(student.gradient_descent(lambda theta: 4 * theta, start, step, n_steps), expected)


@check("step_size")
@given(hessians())
def test_limit(student, reference, hessian):
    """Finds the step size at which descent stops converging."""
    assert_close(assert_unchanged(student.step_limit, hessian), reference.step_limit(hessian))


@check("step_size")
@given(hessians())
def test_best_step(student, reference, hessian):
    """Finds the step size with the smallest rate."""
    assert_close(assert_unchanged(student.best_step, hessian), reference.best_step(hessian))


@check("steps_needed", weight=3)
@given(
    hessian=hessians(),
    share=st.sampled_from([0.31, 0.07, 0.62]),
    reduction=st.sampled_from([2e-3, 1e-6, 0.23]),
)
def test_count_random(student, reference, hessian, share, reduction):
    """Counts the steps for many Hessians and step sizes."""
    problem = hessian, share * reference.step_limit(hessian), reduction
    assert_close(assert_unchanged(student.steps_needed, *problem), reference.steps_needed(*problem))


@check("steps_needed", weight=2)
@pytest.mark.parametrize("step", [0.39, 0.36, 0.1])
def test_count_is_tight(student, step):
    """Gives the first step by which every start has come close enough, even when overshooting."""
    hessian = hessian_with([5, 1.5, 2], seed=102)
    count = student.steps_needed(hessian, step, 1e-4)
    assert_close(count, 0.0, atol=1e6, name="the count")  # any finite number
    assert count == int(count) >= 1, "The count should be a whole number, at least 1."
    early, enough = (
        np.linalg.norm(np.linalg.matrix_power(np.eye(3) - step * hessian, k), 2)
        for k in (int(count) - 1, int(count))
    )
    assert enough <= 1e-4, "Some starts need more steps than that."
    assert early > 1e-4, "Fewer steps are enough."


@check("steps_needed", weight=2, hint="Try rates of 0, exactly 1, above 1 and just below 1.")
@pytest.mark.parametrize(
    ("curvatures", "step"), [([2, 2, 2], 0.5), ([1, 8], 0.25), ([1, 8], 0.3), ([1e-5, 1], 1.0)]
)
def test_count_edges(student, reference, curvatures, step):
    """Handles convergence in one step, in very many, and never."""
    problem = np.diag(np.array(curvatures, dtype=float)), step, 0.02
    assert_close(student.steps_needed(*problem), reference.steps_needed(*problem))


@check("steps_needed")
@pytest.mark.parametrize(("reduction", "expected"), [(0.9, 1), (0.2, 2)])
def test_count_rounds_up(student, reduction, expected):
    """Rounds up when one or two steps are enough."""
    assert_close(student.steps_needed(hessian_with([3, 7], seed=103), 0.2, reduction), expected)


@check("momentum", weight=3)
@pytest.mark.parametrize(("d", "step", "beta"), [(4, 0.05, 0.9), (6, 0.2, 0.4), (1, 0.1, 0.7)])
def test_momentum_paths(student, reference, d, step, beta):
    """Records every point of the path, and leaves the start alone."""
    problem = *wavy_bowl(d, seed=104), step, 15, beta
    assert_close(assert_unchanged(student.momentum, *problem), reference.momentum(*problem))


@check("momentum")
@pytest.mark.parametrize(("n_steps", "beta"), [(6, 0.0), (1, 0.9), (0, 0.5)])
def test_momentum_edges(student, reference, n_steps, beta):
    """Is plain descent when beta is 0 and at the first step, and can take no steps."""
    problem = *wavy_bowl(5, seed=105), 0.1, n_steps
    assert_close(student.momentum(*problem, beta), reference.gradient_descent(*problem))


@check("minibatches")
@pytest.mark.parametrize(("n", "size"), SHAPES)
def test_sizes(student, n, size):
    """Gives full batches, and then one with whatever remains."""
    expected = [min(size, n - size * k) for k in range(math.ceil(n / size))]
    assert_close(run_inside(batch_sizes, student.minibatches, n, size), expected, name="the sizes")


@check("minibatches", hint="Shuffle the indices once, and then cut all of them into batches.")
@pytest.mark.parametrize(("n", "size"), SHAPES)
def test_partition(student, n, size):
    """Uses each index exactly once in each epoch."""
    for order in orders_of(student, n, size, seed=106, count=2):
        assert sorted(order) == list(range(n)), "An index is missing or repeated."


@check("minibatches", hint="Draw from `rng` itself, not from np.random or a new generator.")
def test_reproducible(student):
    """Repeats itself for equal seeds, and only then."""
    assert_uses_the_generator(student, 36, 9, seed=107)


@check("minibatches", hint="Shuffle all the indices together, before cutting them into batches.")
def test_uniform(student, rng):
    """Makes every order equally likely."""
    orders = orders_of(student, 4, 2, seed=rng.integers(2**32), count=1200)
    names = ["".join(map(str, order)) for order in orders]
    chances = dict.fromkeys(map("".join, permutations("0123")), 1 / 24)
    assert_distribution(names, size=1200, probabilities=chances)


@check("lms_filter", weight=3)
@given(n=st.integers(10, 40), taps=st.integers(2, 6), step=st.sampled_from([0.03, 0.1]), seed=seeds)
def test_lms_random(student, reference, n, taps, step, seed):
    """Gives the final weights and every error, and leaves the signals alone."""
    problem = *np.random.default_rng(seed).normal(size=(2, n)), taps, step
    result = assert_unchanged(student.lms_filter, *problem)
    assert_parts(result, reference.lms_filter(*problem), ["weights", "errors"])


@check("lms_filter")
@pytest.mark.parametrize(("n", "taps"), [(9, 1), (3, 7), (1, 2)])
def test_lms_edges(student, reference, n, taps):
    """Handles one tap, one sample, and a signal shorter than the filter."""
    problem = *np.random.default_rng(108).normal(size=(2, n)), taps, 0.15
    expected = reference.lms_filter(*problem)
    assert_parts(student.lms_filter(*problem), expected, ["weights", "errors"])


@check("lms_filter")
def test_lms_identifies(student, rng):
    """Identifies an unknown filter from a noisy echo."""
    unknown = rng.permutation([0.9, -0.6, 0.3, 0.0, -0.2])
    signal = rng.normal(size=2000)
    echo = np.convolve(signal, unknown)[:2000] + rng.normal(0, 0.1, 2000)
    weights, _ = student.lms_filter(signal, echo, 5, 0.01)
    # Each weight ends with a standard deviation of 0.1 * sqrt(0.01 / 2), or 0.007.
    assert_close(weights, unknown, atol=0.06, name="the weights")


@check("adaline", weight=3)
@pytest.mark.parametrize(("n", "p", "epochs"), [(15, 4, 5), (6, 9, 2), (20, 1, 1), (1, 3, 4)])
def test_adaline_updates(student, reference, n, p, epochs):
    """Updates the weights and the bias row by row, and leaves the data alone."""
    rng = np.random.default_rng(109)
    problem = rng.normal(0.5, 1, (n, p)), rng.choice([-1.0, 1.0], n), 0.04, epochs
    result = assert_unchanged(student.adaline, *problem)
    assert_parts(result, reference.adaline(*problem), ["w", "b"])


def as_trainer(adaline):
    """`assert_learns` wants a model that it can call."""

    def train(*arguments):
        w, b = adaline(*arguments)
        return lambda X: X @ w + b

    return train


@check("adaline")
def test_adaline_learns(student, rng):
    """Gives scores close to the labels on points that it has not seen."""
    y = rng.choice([-1.0, 1.0], 2300)
    X = rng.normal(size=(2300, 3)) + np.outer(y, [1.0, -1.0, 0.5]) + [1.0, -1.0, 1.0]
    train = run_inside(as_trainer, student.adaline)
    # No linear score has a mean squared error below 1 / (1 + 1.5²), or 0.31.
    assert_learns(train, X[:300], y[:300], 0.002, 15, held_out=(X[300:], y[300:]), at_most=0.42)


def adam_state(shape, seed, scale=1.0):
    rng = np.random.default_rng(seed)
    g, m = scale * rng.normal(size=(2, *shape))
    return g, m, scale**2 * rng.uniform(0.1, 2, shape)


@check("adam", weight=2)
@pytest.mark.parametrize(("shape", "t"), [((5,), 2), ((3, 4), 17), ((1,), 1), ((6,), 4000)])
def test_adam_defaults(student, reference, shape, t):
    """Gives the direction and the uncorrected averages, and leaves its arguments alone."""
    problem = *adam_state(shape, seed=110), t
    result = assert_unchanged(student.adam_direction, *problem)
    assert_parts(result, reference.adam_direction(*problem), ["u", "m", "v"])


@check("adam", weight=2)
@pytest.mark.parametrize("settings", [(0.7, 0.95, 1e-8), (0.0, 0.5, 1e-8), (0.8, 0.0, 1e-8)])
def test_adam_settings(student, reference, settings):
    """Uses the beta1 and beta2 that it is given."""
    problem = *adam_state((4,), seed=111), 5, *settings
    expected = reference.adam_direction(*problem)
    assert_parts(student.adam_direction(*problem), expected, ["u", "m", "v"])


@check("adam", hint="Add epsilon to the root of the corrected average.")
@pytest.mark.parametrize(("scale", "epsilon"), [(1e-8, 1e-8), (1.0, 0.3), (0.0, 1e-8)])
def test_adam_epsilon(student, reference, scale, epsilon):
    """Handles a large epsilon, and gradients that are tiny or zero."""
    problem = *adam_state((4,), 112, scale), 6, 0.9, 0.999, epsilon
    expected = reference.adam_direction(*problem)
    assert_parts(student.adam_direction(*problem), expected, ["u", "m", "v"], atol=0)


@check("adamw")
@pytest.mark.parametrize(("d", "step", "n_steps"), [(5, 0.1, 15), (1, 0.3, 6), (4, 0.1, 0)])
def test_adam_paths(student, reference, d, step, n_steps):
    """Follows Adam's path when there is no decay."""
    problem = *wavy_bowl(d, seed=113), step, n_steps
    assert_close(assert_unchanged(student.adamw, *problem), reference.adamw(*problem))


@check("adamw")
@pytest.mark.parametrize(("d", "step", "decay"), [(5, 0.1, 0.4), (3, 0.02, 3.0), (1, 0.3, 0.05)])
def test_adamw_paths(student, reference, d, step, decay):
    """Shrinks the parameters directly, before or after each step."""
    assert_adamw(student, reference, *wavy_bowl(d, seed=114), step, 12, decay)
