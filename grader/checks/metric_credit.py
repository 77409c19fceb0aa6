"""Convert the value of a metric to a fraction of a check's points."""

from __future__ import annotations

import math
from collections.abc import Mapping

from ..core.errors import CheckFailure
from .decorators import PartialCredit

# Relative. A value this close to a threshold reaches it: in float32, 475 / 500 is below 0.95.
_ROUND_OFF = 5e-7


def award_by_thresholds(
    value: float, credits: Mapping[float, float], *, lower_is_better: bool = False
) -> None:
    """Earn the fraction in `credits` of the best threshold that `value` reaches, or else 0."""
    thresholds = sorted(credits, reverse=lower_is_better)  # from the easiest
    fractions = [credits[threshold] for threshold in thresholds]
    if not fractions or fractions != sorted(fractions) or fractions[0] < 0 or fractions[-1] != 1:
        raise ValueError(
            f"with lower_is_better={lower_is_better}, the fractions in credits must rise to 1 as "
            f"the thresholds get harder, but credits is {dict(credits)}"
        )
    value, fraction = float(value), 0.0
    for threshold in thresholds:
        is_better = value < threshold if lower_is_better else value > threshold
        if is_better or math.isclose(value, threshold, rel_tol=_ROUND_OFF):
            fraction = credits[threshold]
    _award_fraction(fraction, value, thresholds[-1])


def award_by_scale(value: float, *, zero_at: float, full_at: float) -> None:
    """Earn a fraction that is linear in `value` between `zero_at` and `full_at`."""
    if zero_at == full_at or not math.isfinite(zero_at - full_at):
        raise ValueError(f"zero_at and full_at must be finite and differ, not {zero_at}, {full_at}")
    value = float(value)
    fraction = (value - zero_at) / (full_at - zero_at)
    is_full = fraction > 1 - _ROUND_OFF or math.isclose(value, full_at, rel_tol=_ROUND_OFF)
    _award_fraction(1 if is_full else fraction, value, full_at)


def _award_fraction(fraction: float, value: float, full_at: float) -> None:
    message = f"The result is {value:.6g}. Full points need {full_at:g}."
    if not (fraction > 0 and math.isfinite(value)):
        raise CheckFailure(message)
    if fraction < 1:
        raise PartialCredit(float(fraction), message)
