"""Get a figure as data, and compare it with the reference's. See docs/plots.md."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..core.comparison import assert_close
from ..core.errors import CheckFailure
from ..core.formatting import format_value
from ..rpc.client import Handle, get_client
from .model import get_current_result

_MAX_COLOR_GROUPS = 12  # more colours are a continuous scale, which depends on the colour map
_FLOAT32_ERROR = 1e-6  # relative to the largest magnitude in an array
_MIN_MAGNITUDE = 1e-5  # below this, the default `atol` is the larger


@dataclass
class Line:
    x: Any
    y: Any
    label: str  # in the legend


@dataclass
class Bar:
    position: str | float  # the category, or the centre on a numeric axis
    value: float
    base: float  # not 0 if bars are stacked
    is_horizontal: bool


@dataclass
class Axes:
    title: str
    x_label: str
    y_label: str
    x_scale: str
    y_scale: str
    legend: list[str]
    lines: list[Line]
    bars: list[Bar]  # in the order of their coordinates
    point_groups: list[Any]  # an array of `(x, y)` rows for each colour and marker
    images: list[Any]  # with the top row first

    @property
    def points(self) -> Any:
        import numpy as np

        return np.concatenate([np.empty((0, 2)), *self.point_groups])


@dataclass
class Figure:
    axes: list[Axes]  # from top left to bottom right
    png: bytes = field(repr=False)


def get_figure(source: Handle, *args: Any, **kwargs: Any) -> Figure:
    """Return the figure that the function `source` draws, or that the variable `source` holds."""
    if not isinstance(source, Handle):
        raise CheckFailure(
            f"Wrong type: expected a function or a figure, got {type(source).__name__}."
        )
    descriptions, png = get_client(source).capture_figure(source, args, kwargs)
    return Figure([_make_axes(**description) for description in descriptions], png)


def _make_axes(lines: list[Any], bars: list[Any], **fields: Any) -> Axes:
    return Axes(lines=[Line(**line) for line in lines], bars=[Bar(**bar) for bar in bars], **fields)


def assert_same_figure(
    actual: Figure, expected: Figure, *, labels: str = "present", rtol: float = 1e-4
) -> None:
    """Fail the check unless the figures show the same data on the same scales, in any style.

    `labels` applies to the title, axis labels and legend that `expected` has: they must be
    "present", or "equal" apart from case and spacing. With "ignore" they may be missing.
    """
    if labels not in ("present", "equal", "ignore"):
        raise ValueError(f"labels must be 'present', 'equal' or 'ignore', not {labels!r}")
    try:
        _compare_counts(actual.axes, expected.axes, "subplots with data", "the figure")
        for index, pair in enumerate(zip(actual.axes, expected.axes, strict=True), 1):
            name = f"subplot {index}" if len(expected.axes) > 1 else "the plot"
            _compare_data(*pair, name, rtol, has_line_labels=labels == "equal")
            if labels != "ignore":
                _compare_labels(*pair, name, must_be_equal=labels == "equal")
    except CheckFailure:
        get_current_result().add_figure("Expected figure", expected.png)
        raise


def _compare_data(
    actual: Axes, expected: Axes, name: str, rtol: float, has_line_labels: bool
) -> None:
    def compare_arrays(values: Any, expected_values: Any, what: str, **options: Any) -> None:
        assert_close(values, expected_values, rtol=rtol, name=f"{what} in {name}", **options)

    def compare_lines(line: Line, expected_line: Line) -> None:
        is_reversed = bool(line.x[0] > line.x[-1]) != bool(expected_line.x[0] > expected_line.x[-1])
        step = -1 if is_reversed else 1
        x_atol = _compute_atol(expected_line.x, expected.x_scale)
        y_atol = _compute_atol(expected_line.y, expected.y_scale)
        compare_arrays(line.x[::step], expected_line.x, "a line's x", atol=x_atol)
        compare_arrays(line.y[::step], expected_line.y, "a line's y", atol=y_atol)
        if has_line_labels:
            _compare_text(line.label, expected_line.label, f"a line's label in {name}", True)

    def compare_bars(bar: Bar, expected_bar: Bar) -> None:
        if bar.is_horizontal != expected_bar.is_horizontal:
            direction = "horizontal" if expected_bar.is_horizontal else "vertical"
            raise CheckFailure(f"The bars in {name} should be {direction}.")
        compare_arrays(bar.position, expected_bar.position, "a bar's position")
        compare_arrays(bar.value, expected_bar.value, f"the bar at {bar.position!r}")

    def compare_points(points: Any, expected_points: Any) -> None:
        compare_arrays(points, expected_points, "the points", up_to="permutation")

    def compare_images(image: Any, expected_image: Any) -> None:
        atol = _compute_atol(expected_image, "linear")
        compare_arrays(image, expected_image, "the image", atol=atol)

    if not (expected.lines or expected.bars or expected.point_groups or expected.images):
        raise ValueError(f"{name} of the reference has no lines, bars, points or images to compare")
    bars, expected_bars = (_list_visible_bars(axes) for axes in (actual, expected))
    _match_items(actual.lines, expected.lines, compare_lines, "lines", name)
    _match_items(bars, expected_bars, compare_bars, "bars", name)
    if any(bar.base for bar in expected_bars) and not any(bar.base for bar in bars):
        raise CheckFailure(f"The bars in {name} should be stacked.")
    _match_items(actual.images, expected.images, compare_images, "images", name)
    _compare_counts(actual.points, expected.points, "points", name)
    if expected.point_groups:
        compare_points(actual.points, expected.points)
    if 1 < len(expected.point_groups) <= _MAX_COLOR_GROUPS:
        groups = actual.point_groups, expected.point_groups
        _match_items(*groups, compare_points, "colours or markers of points", name)
    _compare_text(actual.x_scale, expected.x_scale, f"the x scale of {name}", True)
    _compare_text(actual.y_scale, expected.y_scale, f"the y scale of {name}", True)


def _compute_atol(expected_values: Any, scale: str) -> float | None:
    """Return the `atol` that accepts float32 near a zero crossing, or None for the default.

    matplotlib converts to float64, whose default is too strict. A log scale shows small values.
    """
    import numpy as np

    magnitude = float(np.abs(expected_values[np.isfinite(expected_values)]).max(initial=0))
    is_applicable = scale == "linear" and magnitude > _MIN_MAGNITUDE
    return _FLOAT32_ERROR * magnitude if is_applicable else None


def _list_visible_bars(axes: Axes) -> list[Bar]:
    """Libraries differ in whether they draw an empty or missing category."""
    return [bar for bar in axes.bars if abs(bar.value) > 0]


def _match_items(
    actual: list[Any],
    expected: list[Any],
    compare: Callable[[Any, Any], None],
    noun: str,
    name: str,
) -> None:
    """Pair each expected item with an equal one, in any order. Report the first that has none."""

    def is_equal(item: Any, expected_item: Any) -> bool:
        try:
            compare(item, expected_item)
        except CheckFailure:
            return False
        return True

    _compare_counts(actual, expected, noun, name)
    remaining, unmatched = dict(enumerate(actual)), []
    for expected_item in expected:
        matches = (index for index, item in remaining.items() if is_equal(item, expected_item))
        if (index := next(matches, None)) is None:
            unmatched.append(expected_item)
        else:
            del remaining[index]
    if unmatched:
        compare(next(iter(remaining.values())), unmatched[0])


def _compare_counts(actual: Any, expected: Any, noun: str, name: str) -> None:
    if len(actual) != len(expected):
        raise CheckFailure(f"Wrong number of {noun} in {name}: {len(actual)}, not {len(expected)}.")


def _compare_labels(actual: Axes, expected: Axes, name: str, must_be_equal: bool) -> None:
    for attribute in ("title", "x_label", "y_label"):
        texts = getattr(actual, attribute), getattr(expected, attribute)
        _compare_text(*texts, f"the {attribute.replace('_', ' ')} of {name}", must_be_equal)
    legends = [", ".join(sorted(axes.legend, key=_normalize_text)) for axes in (actual, expected)]
    _compare_text(legends[0], legends[1], f"the legend of {name}", must_be_equal)


def _compare_text(actual: str, expected: str, name: str, must_be_equal: bool) -> None:
    if not expected.strip():
        return
    if not actual.strip():
        raise CheckFailure(f"Missing: {name}.")
    if must_be_equal and _normalize_text(actual) != _normalize_text(expected):
        raise CheckFailure(f"Wrong: {name}.", format_value(expected), format_value(actual))


def _normalize_text(text: str) -> str:
    return "".join(text.casefold().split())
