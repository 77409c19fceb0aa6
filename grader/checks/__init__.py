"""The public API for writing checks: decorators and assertions. See docs/checks.md.

This package is embedded in handouts: it must run on Python 3.10, and import numpy and torch only
inside the functions that use them.
"""

from ..core.comparison import assert_close
from ..rpc.proxies import observe, run_inside
from .decorators import check, leaderboard, partial_credit
from .distributions import assert_distribution
from .fallbacks import with_spares
from .figures import assert_same_figure, get_figure
from .gradients import assert_gradient, assert_module_gradient
from .metric_credit import award_by_scale, award_by_thresholds
from .predictions import read_predictions, score_predictions
from .purity import assert_unchanged
from .training import assert_learns, assert_same_on_device, with_weights
from .weights import load_weights

__all__ = [
    "assert_close",
    "assert_distribution",
    "assert_gradient",
    "assert_learns",
    "assert_module_gradient",
    "assert_same_figure",
    "assert_same_on_device",
    "assert_unchanged",
    "award_by_scale",
    "award_by_thresholds",
    "check",
    "get_figure",
    "leaderboard",
    "load_weights",
    "observe",
    "partial_credit",
    "read_predictions",
    "run_inside",
    "score_predictions",
    "with_spares",
    "with_weights",
]
