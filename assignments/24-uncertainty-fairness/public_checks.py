"""These travel in the handout, so students can read them."""

import math

import numpy as np
import pytest

from grader.checks import assert_close, assert_unchanged, check, run_inside


def floats(*lists):
    return [np.array(values, dtype=float) for values in lists]


def digits(*texts):
    """Integer vectors, from strings such as "0110"."""
    return [np.array([int(digit) for digit in text]) for text in texts]


def assert_agrees(student, reference, name, *arguments):
    result = assert_unchanged(getattr(student, name), *arguments)
    assert_close(result, getattr(reference, name)(*arguments))


# Error bars from a model


@check("ensemble")
def test_combine(student, reference):
    """Combines two members' predictions at three inputs."""
    means, variances = floats([[1, 5, 0], [3, 5, 6]], [[1, 4, 2], [1, 16, 4]])
    assert_agrees(student, reference, "combine", means, variances)


@check("ensemble", hint="Subtract the mean before you square.")
def test_large_means(student, reference):
    """Stays accurate when the means are large."""
    assert_agrees(student, reference, "combine", *floats([[1e8], [1e8 + 1]], [[0.5], [0.5]]))


@check("bayesian")
@pytest.mark.parametrize("data", [([[1, 0], [1, 1], [1, 2]], [1, 2, 4]), ([[1, 1, 2]], [3])])
def test_posterior(student, reference, data):
    """Finds the posterior from three rows, and from one."""
    assert_agrees(student, reference, "posterior", *floats(*data), 4.0, 0.25)


@check("bayesian")
def test_predictive(student, reference):
    """Gives the mean and variance of new targets."""
    arguments = floats([[0, 0], [1, 0], [1, 2]], [2, -1], [[1, 0.5], [0.5, 2]])
    assert_agrees(student, reference, "predictive", *arguments, 0.25)


# Conformal prediction


@check("conformal_radius")
@pytest.mark.parametrize("alpha", [0.3, 0.4, 0.25, 0.125, 0.1])
def test_radius(student, reference, alpha):
    """Chooses the right one of seven errors, or infinity."""
    errors = np.array([30.0, 10, 70, 50, 20, 60, 40])
    assert_agrees(student, reference, "conformal_radius", errors, alpha)


@check("conformal_radius")
def test_radius_with_ties(student):
    """Counts repeated errors separately."""
    assert_close(student.conformal_radius(np.array([1.0, 3, 1, 2, 1]), 0.6), 1.0)


def watch_split(split_conformal, y, n_calibration, alpha, rng):
    """The intervals at inputs 100 and 200, and the targets that each fit was given.

    Row i has the input i. The learner recalls its training rows, and elsewhere predicts x.
    """
    fits = []

    def learner(X_train, y_train, X_query):
        fits.append(sorted(zip(X_train[:, 0].tolist(), y_train.tolist(), strict=True)))
        return np.array([dict(fits[-1]).get(x, x) for x in X_query[:, 0]])

    X, given = np.column_stack([np.arange(len(y)), np.ones(len(y))]), y.copy()
    X_new = np.array([[100.0, 1], [200, 1]])
    intervals = split_conformal(learner, X, given, X_new, n_calibration, alpha, rng)
    unchanged = (X[:, 0] == np.arange(len(y))).all() and (given == y).all()
    assert unchanged, "The call changed `X` or `y`. Shuffle row numbers, not the arrays."
    return intervals, fits


def assert_splits(student, errors, n_calibration, alpha, rank, rng):
    """`errors` are the learner's on rows that it has not seen, and `rank` is k."""
    y = np.arange(len(errors)) + errors
    intervals, fits = run_inside(watch_split, student.split_conformal, y, n_calibration, alpha, rng)
    assert fits, "The learner was never called."
    assert all(fit == fits[0] for fit in fits), "Every fit should be on the same training rows."
    rows = [int(x) for x, _ in fits[0]]
    wanted = len(y) - n_calibration
    assert len(rows) == len(set(rows)) == wanted, f"Train on {wanted} different rows, not {rows}."
    assert all(y[int(x)] == target for x, target in fits[0]), "`X` and `y` no longer match."
    radius = [*sorted(abs(np.delete(errors, rows))), math.inf][rank - 1]
    centres = np.array([100.0, 200])
    assert_close(intervals, (centres - radius, centres + radius), name="(lower, upper)")


def assert_draws_from(rng, outcome):
    """A generator crosses to your code as a copy, so passing it twice repeats its draws."""
    first = outcome(rng)
    assert first == outcome(rng), "The same `rng` gave another result. Draw only from `rng`."
    assert first != outcome(np.random.default_rng(rng.integers(2**32))), (
        "`rng` makes no difference."
    )


HELD_OUT = "Take absolute errors on the calibration rows, which the learner must not train on."
AT_RANDOM = "The rows arrive sorted. Choose the calibration rows at random, with `rng`."


@check("split_conformal", hint=HELD_OUT)
def test_split(student, rng):
    """Trains on five of twelve rows, and calibrates on the other seven."""
    errors = np.array([-3.0, 8, -1, -12, 5, -7, 2, -10, -4, -9, 6, -11])
    assert_splits(student, errors, 7, 0.3, 6, rng)


def assert_split_is_random(student, rng):
    arguments = student.split_conformal, np.zeros(40), 20, 0.2
    assert_draws_from(rng, lambda rng: run_inside(watch_split, *arguments, rng)[1])


@check("split_conformal", hint=AT_RANDOM)
def test_split_is_random(student, rng):
    """The choice of calibration rows comes from `rng`."""
    assert_split_is_random(student, rng)


# When the world moves


def watch_trials(coverage_trials, noisy, shift, options, rng):
    """The coverages, the rows drawn at each shift, and the sizes of the training sets.

    The learner predicts 0. Targets have either sign. Their size is uniform on [0, 1 + shift] if
    `noisy`; otherwise it is 1, plus `shift` in every fourth row.
    """
    drawn, trained = {}, set()

    def draw(size, shift, rng):
        drawn[float(shift)] = drawn.get(float(shift), 0) + int(size)
        rows = np.arange(size)
        sizes = (1 + shift) * rng.random(size) if noisy else 1.0 + shift * (rows % 4 == 0)
        return np.zeros((size, 1)), sizes * (-1) ** (rows // 2)

    def learner(X_train, y_train, X_query):
        trained.add(len(X_train))
        return np.zeros(len(X_query))

    return coverage_trials(draw, learner, shift, rng, **options), drawn, sorted(trained)


def assert_trials(student, shift, expected, rng, **options):
    arguments = student.coverage_trials, False, shift, options, rng
    found, drawn, trained = run_inside(watch_trials, *arguments)
    trials, n = options["trials"], options["n"]
    wanted = {0.0: trials * n, shift: trials * options["n_test"]}
    assert drawn == wanted, f"The rows drawn at each shift should number {wanted}, not {drawn}."
    assert trained == [n - options["n_calibration"]], f"The learner was given {trained} rows."
    assert_close(found, np.full(trials, expected), name="the coverages")


@check("coverage", hint="A target that lies exactly on an end of its interval is covered.")
def test_trials(student, rng):
    """Draws new data in each trial, and finds that a shift takes a quarter of it outside."""
    assert_trials(student, 2.0, 0.75, rng, n=12, n_calibration=7, n_test=8, alpha=0.3, trials=3)


@check("drift")
@pytest.mark.parametrize(
    "samples",
    [([3, 1, 2], [2.5, 0, 4, 5]), ([5, 6], [1, 2, 5.5]), ([1, 2, 1], [2, 1, 1, 2]), ([1], [1])],
)
def test_ks(student, reference, samples):
    """The statistic is right for small samples, with and without ties."""
    assert_agrees(student, reference, "ks_statistic", *floats(*samples))


def watch_test(permutation_test, a, b, shuffles, rng):
    """The p-value for the statistic `sum(a)`, and each pair of samples that it was given."""
    seen = []

    def statistic(first, second):
        seen.append((sorted(map(float, first)), sorted(map(float, second))))
        return sum(seen[-1][0])

    samples = a.copy(), b.copy()
    p = permutation_test(statistic, *samples, shuffles, rng)
    assert (samples[0] == a).all() and (samples[1] == b).all(), "The call changed `a` or `b`."
    return p, seen


def assert_p_value(student, a, b, shuffles, expected, rng):
    p, seen = run_inside(watch_test, student.permutation_test, a, b, shuffles, rng)
    for first, second in seen:
        assert len(first) == len(a), f"The first sample should always have {len(a)} values."
        assert sorted(first + second) == sorted([*a, *b]), "Deal each pooled value exactly once."
    assert len(seen) > shuffles, f"Compute the statistic for the data and {shuffles} shuffles."
    assert_close(p, expected, name="the p-value")


@check("drift")
def test_p_value(student, rng):
    """With nine shuffles, the p-value is 0.1 if none comes close, and 1 if all tie."""
    assert_p_value(student, 100 + np.arange(25.0), np.arange(30.0), 9, 0.1, rng)
    assert_p_value(student, np.ones(2), np.ones(3), 9, 1.0, rng)


def assert_shuffles_are_random(student, rng):
    def dealt(rng):
        samples = np.arange(20.0), 20 + np.arange(25.0)
        return run_inside(watch_test, student.permutation_test, *samples, 3, rng)[1]

    assert len({tuple(first) for first, _ in dealt(rng)}) == 4, "Make each shuffle a new one."
    assert_draws_from(rng, dealt)


@check("drift", hint="Shuffle the pooled values with `rng`, once for each of the `shuffles`.")
def test_shuffles(student, rng):
    """Each shuffle is new, and comes from `rng`."""
    assert_shuffles_are_random(student, rng)


# Fairness


@check("gaps")
@pytest.mark.parametrize("case", [("11001", "00011"), ("10000", "00011")])
def test_parity(student, reference, case):
    """The parity gap is right for groups of different sizes."""
    assert_agrees(student, reference, "parity_gap", *digits(*case))


@check("gaps")
@pytest.mark.parametrize("decisions", ["111101000", "100001011"])
def test_odds(student, reference, decisions):
    """The equalised-odds gap is right, whichever rate differs more."""
    case = digits("111001100", decisions, "000001111")
    assert_agrees(student, reference, "equalised_odds_gap", *case)


@check("gaps")
@pytest.mark.parametrize(
    ("y", "scores", "group", "bins"),
    [
        ("1000110", [0.2, 0.3, 0.4, 0.1, 0.7, 0.9, 0.8], "0011011", 2),
        ("01101", [0.1, 0.5, 0.6, 1.0, 0.8], "00101", 4),
        ("01", [0.2, 0.9], "01", 2),
    ],
)
def test_calibration(student, reference, y, scores, group, bins):
    """The calibration gap is right, with scores on edges and bins that lack a group."""
    y, group = digits(y, group)
    assert_agrees(student, reference, "calibration_gap", y, np.array(scores), group, bins)


def decide(thresholds, scores, group):
    assert np.shape(thresholds) == (2,), "Return two thresholds, `(t0, t1)`."
    assert not np.isnan(np.asarray(thresholds, dtype=float)).any(), "A threshold is not a number."
    return (scores >= np.asarray(thresholds, dtype=float)[group]).astype(int)


# In each of these cases, just one set of decisions is cheapest.
PEOPLE = "0101100101", np.array([1, 3, 5, 7, 9, 1, 2, 3, 4, 8]) / 10, "0000011111"
LOANS = [
    (*PEOPLE, 2.0, 1.0, 1.0),
    (*PEOPLE, 1.0, 3.0, 1.0),
    ("10000110110", np.array([3, 4, 5, 6, 7, 8, 9, 1, 2, 3, 4]) / 10, "00000001111", 2.0, 3.0, 0.3),
    (*PEOPLE, 1.0, 3.0, 0.1),
    ("1010", np.array([0.2, 0.8, 0.3, 0.9]), "0011", 3.0, 1.0, 0.0),
]


@check("thresholds")
@pytest.mark.parametrize("case", LOANS)
def test_thresholds(student, reference, case):
    """The thresholds give the cheapest decisions, under loose and tight limits."""
    y, group = digits(case[0], case[2])
    arguments = y, case[1], group, *case[3:]
    got = decide(assert_unchanged(student.fair_thresholds, *arguments), case[1], group)
    expected = decide(reference.fair_thresholds(*arguments), case[1], group)
    assert_close(got, expected, name="the decisions that the thresholds give")


# Explanations


def explain(integrated_gradients, formula, x, baseline):
    """The attributions, when the gradient at the rows of P is given by a formula."""
    arguments = x.copy(), baseline.copy()
    result = integrated_gradients(lambda P: eval(formula, {"np": np, "P": P}), *arguments, 500)
    unchanged = (arguments[0] == x).all() and (arguments[1] == baseline).all()
    assert unchanged, "The call changed `x` or `baseline`."
    return result


def assert_explains(student, formula, x, baseline, expected):
    x, baseline, expected = floats(x, baseline, expected)
    got = run_inside(explain, student.integrated_gradients, formula, x, baseline)
    allowed = 0.02 * abs(expected).max() + 1e-9
    assert_close(got, expected, atol=allowed, name=f"the attributions for the gradient `{formula}`")


@check("integrated_gradients")
@pytest.mark.parametrize(
    ("formula", "x", "baseline", "expected"),
    [
        ("0 * P + [2, -1, 0]", [3, 1, 5], [1, 0, 0], [4, -1, 0]),  # f = 2 x1 - x2
        ("3 * P**2", [2, -1], [1, 0], [7, -1]),  # f = x1³ + x2³
        ("P[..., ::-1]", [2, 3], [0, 0], [3, 3]),  # f = x1 x2
    ],
)
def test_attributions(student, formula, x, baseline, expected):
    """Explains a linear function, a sum of cubes and a product."""
    assert_explains(student, formula, x, baseline, expected)
