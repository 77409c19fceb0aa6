"""Make a Hypothesis test of a project repeatable. This uses Hypothesis's private API."""

from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase
from hypothesis.internal.conjecture import providers


def ignore_local_constants() -> None:
    """Hypothesis would otherwise parse the student's modules, and draw examples from them."""
    providers._get_local_constants = providers.Constants


def make_repeatable(function: Any, seed: int, shrinks: bool) -> None:
    """Give every submission the same examples of the `@given` `function`, under any load."""
    settings = function._hypothesis_internal_use_settings
    phases = [Phase.explicit, Phase.generate, Phase.target, *([Phase.shrink] if shrinks else [])]
    function._hypothesis_internal_use_settings = hypothesis.settings(
        settings,
        phases=[phase for phase in phases if phase in settings.phases],
        suppress_health_check=[*settings.suppress_health_check, HealthCheck.too_slow],
        report_multiple_bugs=False,
        print_blob=False,
        deadline=None,
        database=None,
    )
    if getattr(function, "_hypothesis_internal_use_seed", None) is None:
        function._hypothesis_internal_use_seed = seed
