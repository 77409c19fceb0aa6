import numpy as np
import pytest
from scipy import stats

from grader.checks import assert_distribution
from grader.core.errors import CheckFailure


@pytest.mark.parametrize(
    ("sample_correctly", "sample_incorrectly", "distribution"),
    [
        (
            lambda rng, size: rng.normal(size=size),
            lambda rng, size: rng.uniform(-1.7, 1.7, size),
            {"cdf": stats.norm.cdf},
        ),
        (
            lambda rng, size: rng.random(size) < 0.1,
            lambda rng, size: rng.random(size) < 0.13,
            {"probabilities": {0: 0.9, 1: 0.1}},
        ),
        (
            lambda rng, size: rng.normal(0, 2, size),
            lambda rng, size: rng.normal(0, 2.2, size),
            {"mean": 0, "variance": 4},
        ),
    ],
    ids=["cdf", "probabilities", "moments"],
)
def test_assert_distribution_bounds_false_failures_and_rejects_wrong_samples(
    sample_correctly, sample_incorrectly, distribution
):
    rng, failure_count = np.random.default_rng(0), 0
    for _ in range(400):
        samples = sample_correctly(rng, 1000)
        try:
            assert_distribution(samples, size=1000, false_failure=0.05, **distribution)
        except CheckFailure:
            failure_count += 1
    assert failure_count <= stats.binom.ppf(0.999, 400, 0.05)
    with pytest.raises(CheckFailure):
        assert_distribution(sample_incorrectly(rng, 20_000), size=20_000, **distribution)
    with pytest.raises(CheckFailure, match="Expected 1,000 samples"):
        assert_distribution(sample_correctly(rng, 3), size=1000, **distribution)
