"""Find the comparisons in a check whose tolerance is so wide that zeros would pass them."""

import contextlib
import functools
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ...checks.gradients import assert_gradient
from ...core.comparison import assert_close
from ...core.formatting import format_value
from ...core.library_types import is_instance
from ...rpc.patching import replace_attribute

# Each takes the actual and the expected value first. Those of libraries take them in either order.
_COMPARISONS = {
    "grader.checks": ("assert_close",),
    "math": ("isclose",),
    "numpy": ("allclose", "isclose"),
    "numpy.testing": ("assert_allclose", "assert_almost_equal", "assert_array_almost_equal"),
    "torch": ("allclose", "isclose"),
    "torch.testing": ("assert_close",),
}
_SHAPE_ONLY_ATOL = 1e300  # with it, an author compares only the type and the shape


@contextlib.contextmanager
def find_vacuous_comparisons(check_directory: Path) -> Iterator[list[str]]:
    """Yield a list that gets a message for each such comparison that runs in the block.

    Only calls from the modules in `check_directory` count.
    """
    finder = _Finder(str(check_directory))
    with contextlib.ExitStack() as stack:
        finder.install(stack)
        yield finder.messages


class _Finder:
    def __init__(self, check_directory: str) -> None:
        self.messages: list[str] = []
        self._check_directory = check_directory

    def install(self, stack: contextlib.ExitStack) -> None:
        """Observe the comparison functions, also where a check module has imported them by name."""
        if "numpy" in sys.modules:
            import numpy.testing  # noqa: F401 (numpy would load it only on first use)
        modules = [module for module in list(sys.modules.values()) if self._is_check_code(module)]
        observers = {id(assert_gradient): self._observe(assert_gradient, _probe_gradient)}
        for module_name, names in _COMPARISONS.items():
            if module := sys.modules.get(module_name):
                modules.append(module)
                for function in (getattr(module, name) for name in names):
                    observers[id(function)] = self._observe(function, _probe_comparison)
        for module in modules:
            for name, value in list(vars(module).items()):
                if id(value) in observers:
                    replace_attribute(stack, module, name, observers[id(value)])
        if pytest := sys.modules.get("pytest"):
            base = type(pytest.approx(0)).__base__
            for class_ in (base, *base.__subclasses__()):  # type: ignore[union-attr]
                observer = self._observe(class_.__eq__, _probe_approx)
                replace_attribute(stack, class_, "__eq__", observer)

    def _is_check_code(self, module: Any) -> bool:
        path = getattr(module, "__dict__", {}).get("__file__")
        return isinstance(path, str) and path.startswith(self._check_directory)

    def _observe(self, function: Any, probe: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap `function`. `probe` returns an expected value that zeros would match, or None."""

        @functools.wraps(function)
        def compare_and_probe(*args: Any, **kwargs: Any) -> Any:
            result, caller = function(*args, **kwargs), sys._getframe(1)
            path = caller.f_code.co_filename
            if path.startswith(self._check_directory) and _is_success(result):
                expected = probe(function, *args, **kwargs)
                if expected is not None:
                    self.messages.append(
                        f"zeros would pass the comparison at {Path(path).name}, line "
                        f"{caller.f_lineno}, where {format_value(expected, 200)} is expected. "
                        "Lower its tolerance (for example, `atol=0`) or use larger values. If the "
                        "expected value is only round-off error, compare with an exact 0. To "
                        "compare only the type and the shape, pass `atol=1e300`."
                    )
            return result

        return compare_and_probe


def _probe_comparison(compare: Any, *args: Any, **options: Any) -> Any:
    keywords = [name for name in ("actual", "expected", "desired") if name in options]
    atol = options.get("atol")
    if len(args) + len(keywords) < 2 or (isinstance(atol, float) and atol >= _SHAPE_ONLY_ATOL):
        return None
    actual, expected, *extra_args = *args, *map(options.pop, keywords)
    if compare is not assert_close and not any(_zero_each_part(actual)):
        return None  # an exact 0 is expected, and is the first argument
    for part, zeroed in _zero_each_part(expected):
        if _passes(compare, zeroed, expected, *extra_args, **options):
            return part
    return None


def _probe_approx(compare: Any, approximation: Any, actual: Any) -> Any:
    parts = _zero_each_part(approximation.expected)
    return next((part for part, zeroed in parts if _passes(compare, approximation, zeroed)), None)


def _probe_gradient(compare: Any, forward: Any, backward: Any, *inputs: Any, **options: Any) -> Any:
    """Zero all gradients together, because one alone may be round-off error where 0 is exact."""
    gradients = []

    def return_zeros(*args: Any) -> Any:
        gradients.append(backward(*args))
        return _make_zeros(gradients[0])

    is_vacuous = _passes(compare, forward, return_zeros, *inputs, **options)
    return gradients[0] if is_vacuous and any(_zero_each_part(gradients[0])) else None


def _zero_each_part(value: Any) -> Iterator[tuple[Any, Any]]:
    """Yield each non-zero number or array in `value`, and `value` with zeros in its position.

    A list of numbers counts as one array.
    """
    if isinstance(value, dict):
        for key, item in value.items():
            yield from ((part, value | {key: zeroed}) for part, zeroed in _zero_each_part(item))
    elif isinstance(value, list) and all(isinstance(item, (int, float)) for item in value):
        if any(value):
            yield value, _make_zeros(value)
    elif isinstance(value, (list, tuple)):
        container = list if isinstance(value, list) else tuple
        for index, item in enumerate(value):
            for part, zeroed in _zero_each_part(item):
                yield part, container([*value[:index], zeroed, *value[index + 1 :]])
    elif is_instance(value, "pandas", "DataFrame"):
        for label, column in value.items():
            for part, zeroed in _zero_each_part(column):
                table = value.copy()
                table[label] = zeroed
                yield part, table
    elif _is_numeric(value) and not _is_success(value == 0):
        yield value, _make_zeros(value)


def _make_zeros(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _make_zeros(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_make_zeros(item) for item in value]
    if not _is_numeric(value):
        return value
    with warnings.catch_warnings(action="ignore"):  # an infinity gives NaN, which fails
        return value * 0


def _is_numeric(value: Any) -> bool:
    if is_instance(value, "torch", "Tensor") or isinstance(value, (int, float, complex)):
        return True
    is_array = any(
        is_instance(value, *name)
        for name in (("numpy", "ndarray"), ("numpy", "generic"), ("pandas", "Series"))
    )
    return is_array and value.dtype.kind in "iufc"


def _passes(compare: Any, *args: Any, **options: Any) -> bool:
    try:
        return _is_success(compare(*args, **options))
    except Exception:
        return False


def _is_success(result: Any) -> bool:
    """An assertion returns None, and a predicate returns a boolean or an array of them."""
    return result is None or bool(result.all() if hasattr(result, "all") else result)
