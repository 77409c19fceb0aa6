"""Right answers written another way. `grader audit` requires each to pass."""

import numpy as np

from grader.variants import alternative


@alternative("moving_average")
def with_a_loop(x, window):
    return np.array([np.mean(x[i : i + window]) for i in range(len(x) - window + 1)])
