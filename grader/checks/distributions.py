"""Test that samples come from a distribution, with a bounded probability of a false failure."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

from ..core.errors import CheckFailure
from ..core.formatting import describe_type, format_value

_MIN_SAMPLES_FOR_MOMENTS = 1000


def assert_distribution(
    samples: Any,
    *,
    size: int,
    cdf: Callable[[Any], Any] | None = None,
    probabilities: Mapping[Any, float] | None = None,
    mean: float | None = None,
    variance: float | None = None,
    kurtosis: float = 3.0,
    false_failure: float = 1e-6,
) -> None:
    """Fail the check unless `samples` holds `size` independent draws from a distribution.

    Describe the distribution in one way: by its continuous `cdf`; by the `probabilities` of its
    values; or by its `variance`, an upper bound on its `kurtosis` and, optionally, its `mean`.

    A correct sampler fails with probability at most `false_failure`. That bound is strict for `cdf`
    (Dvoretzky-Kiefer-Wolfowitz) and `probabilities` (Chernoff). For `mean` and `variance` it uses
    the normal approximation, so `size` must be at least 1,000.
    """
    import numpy as np

    if sum(option is not None for option in (cdf, probabilities, variance)) != 1:
        raise ValueError("pass exactly one of cdf, probabilities and variance")
    values = np.asarray(samples.detach() if hasattr(samples, "detach") else samples).ravel()
    if samples is None or values.size != size:
        actual_size = "None" if samples is None else f"{values.size:,}"
        raise CheckFailure(f"Expected {size:,} samples, got {actual_size}.")
    if probabilities is not None:
        return _assert_frequencies(values, probabilities, false_failure)
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise CheckFailure(
            f"Samples should be finite numbers; got {describe_type(samples)} with other values."
        )
    values = values.astype(float)
    if cdf is not None:
        return _assert_cdf(values, cdf, false_failure)
    assert variance is not None
    return _assert_moments(values, mean, variance, kurtosis, false_failure)


def _assert_frequencies(
    values: Any, probabilities: Mapping[Any, float], false_failure: float
) -> None:
    import numpy as np

    is_possible = np.zeros(values.size, bool)
    frequencies = {}
    for value in probabilities:
        is_inexact = isinstance(value, float) and values.dtype.kind in "biuf"
        is_match = np.isclose(values, value) if is_inexact else values == value
        is_possible |= is_match
        frequencies[value] = float(np.mean(is_match))
    if not is_possible.all():
        sample, support = format_value(values[~is_possible][0]), format_value(list(probabilities))
        raise CheckFailure(
            f"A sample is {sample}, which is not among the possible values {support}."
        )
    for value, probability in probabilities.items():
        frequency = frequencies[value]
        pairs = (frequency, probability), (1 - frequency, 1 - probability)
        kl_divergence = sum(p * math.log(p / max(q, 1e-300)) for p, q in pairs if p > 0)
        if values.size * kl_divergence > math.log(2 * len(probabilities) / false_failure):
            raise CheckFailure(
                f"{format_value(value)} makes up {frequency:.2%} of {values.size:,} samples, but "
                f"should have probability {probability:.2%}. The difference is too large to be "
                "sampling error."
            )


def _assert_cdf(values: Any, cdf: Callable[[Any], Any], false_failure: float) -> None:
    import numpy as np

    values, count = np.sort(values), values.size
    expected, empirical = np.asarray(cdf(values), dtype=float), np.arange(1, count + 1) / count
    distances = np.maximum(empirical - expected, expected - empirical + 1 / count)
    index = distances.argmax()
    if not distances[index] <= math.sqrt(math.log(2 / false_failure) / (2 * count)):
        fraction = np.mean(values <= values[index])
        raise CheckFailure(
            f"{fraction:.1%} of {count:,} samples are at most {values[index]:.4g}, but "
            f"{expected[index]:.1%} should be. The difference is too large to be sampling error."
        )


def _assert_moments(
    values: Any, mean: float | None, variance: float, kurtosis: float, false_failure: float
) -> None:
    from statistics import NormalDist

    count, z_score = values.size, -NormalDist().inv_cdf(false_failure / 4)
    if count < _MIN_SAMPLES_FOR_MOMENTS:
        raise ValueError(
            f"size must be at least {_MIN_SAMPLES_FOR_MOMENTS:,} to test a variance, not {count}"
        )
    if mean is not None and abs(values.mean() - mean) > z_score * math.sqrt(variance / count):
        raise CheckFailure(
            f"The mean of {count:,} samples is {values.mean():.4g}; it should be {mean:.4g}."
        )
    # The logarithm of a sample variance is much closer to normal than the variance itself.
    log_margin = z_score * math.sqrt((kurtosis - 1) / count) + z_score**2 / count
    if not variance * math.exp(-log_margin) <= values.var() <= variance * math.exp(log_margin):
        raise CheckFailure(
            f"The variance of {count:,} samples is {values.var():.4g}; it should be {variance:.4g} "
            f"(a standard deviation of {math.sqrt(variance):.4g})."
        )
