"""01: descent reaches the closed-form line, and a central outlier moves only its intercept."""

from collections.abc import Iterator

import numpy as np

from solutions import foundations as f

from . import Figure


def descent_gap() -> float:
    """How far 250 steps end from the closed form, in the worse of the two coefficients."""
    x, y = f.make_data()
    end = f.descend(np.array([-0.3, 2.3]), x, y, 0.05, 250)[-1]
    return float(np.abs(end - f.fit_line(x, y)).max())


def outlier_shifts() -> tuple[np.ndarray, np.ndarray]:
    """How a point at (0.5, 5) moves the least-squares line, and the least-absolute one."""
    x, y = f.make_data()
    spoilt = np.append(x, 0.5), np.append(y, 5)
    return f.fit_line(*spoilt) - f.fit_line(x, y), f.fit_absolute(*spoilt) - f.fit_absolute(x, y)


def figures() -> Iterator[Figure]:
    yield Figure(
        "250 steps of 0.05 from (-0.3, 2.3) reach the closed-form line (Pirim)",
        "qualitative",
        f"within {descent_gap():.0e}",
    )
    intercept, slope = outlier_shifts()[0]
    yield Figure(
        "An outlier at (0.5, 5), the mean of x, moves only the intercept (Pirim)",
        "qualitative",
        f"intercept by {intercept:.3f}, slope by {abs(slope):.3f}",
    )
