"""The only user of Hypothesis's private API."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import hypothesis
from hypothesis.internal.conjecture import providers

_DEFAULT_MAX_EXAMPLES = 20


def uses_hypothesis(function: Any) -> bool:
    """Return whether `function` is decorated with `@given`."""
    return hasattr(function, "hypothesis")


def make_deterministic(function: Any, seed: int) -> None:
    """Make the `@given` `function` generate the same examples from `seed` on every machine."""
    # Hypothesis would otherwise draw constants from every local module, including the solutions.
    providers._get_local_constants = providers.Constants
    max_examples = _DEFAULT_MAX_EXAMPLES
    if getattr(function, "_hypothesis_internal_settings_applied", False):
        max_examples = function._hypothesis_internal_use_settings.max_examples
    function._hypothesis_internal_use_settings = hypothesis.settings(
        max_examples=max_examples,
        phases=[hypothesis.Phase.explicit, hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        derandomize=False,
        deadline=None,
        database=None,
    )
    hypothesis.seed(seed)(function)


@contextlib.contextmanager
def replace_inner_test(function: Any, replacement: Callable[..., None]) -> Iterator[None]:
    """Within the block, the `@given` `function` passes each example to `replacement`."""
    original = function.hypothesis.inner_test
    function.hypothesis.inner_test = replacement
    try:
        yield
    finally:
        function.hypothesis.inner_test = original
