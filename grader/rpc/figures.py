"""Capture a matplotlib figure in the process that draws it, and describe it as plain data.

`checks.figures` documents the fields. The description is the same whether the figure was drawn
with matplotlib, pandas or seaborn.
"""

from __future__ import annotations

import contextlib
import io
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

from ..core.errors import CheckFailure

_IMAGE_SIZE = 480  # pixels along the longer side


def capture_figure(draw: Callable[[], Any]) -> tuple[list[dict[str, Any]], bytes]:
    """Return the axes and a PNG of the figure that `draw` returns, or else of its last one."""
    with _record_new_figures() as new_figures:
        candidates = [*_find_figures(draw()), *reversed(new_figures)]
        for figure in candidates:
            if axes := _list_axes(figure):
                return [_describe_axes(item) for item in axes], _render_png(figure)
    raise CheckFailure("Nothing was plotted.")


@contextlib.contextmanager
def _record_new_figures() -> Iterator[list[Any]]:
    """Yield the figures created in the block. Earlier figures are neither drawn on nor closed."""
    from matplotlib import pyplot
    from matplotlib.figure import Figure

    figures, initialize = [], Figure.__init__

    def record_figure(figure: Any, *args: Any, **kwargs: Any) -> None:
        initialize(figure, *args, **kwargs)
        figures.append(figure)

    def start_figure(*args: Any, **kwargs: Any) -> None:
        pyplot.figure()

    with (
        mock.patch.object(Figure, "__init__", record_figure),
        mock.patch.object(pyplot, "show", start_figure),
    ):
        start_figure()
        try:
            yield figures
        finally:
            for figure in figures:
                pyplot.close(figure)


def _find_figures(value: Any) -> Iterator[Any]:
    """Yield the figure of each figure, artist or seaborn grid in `value`."""
    import numpy as np
    from matplotlib.figure import Figure

    if isinstance(value, np.ndarray) and value.dtype == object:
        value = list(value.flat)
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from _find_figures(item)
    elif isinstance(figure := getattr(value, "figure", None), Figure):
        yield figure


def _list_axes(figure: Any) -> list[Any]:
    """Return the axes that have data, except colour bars, from top left to bottom right."""

    def get_reading_order(axes: Any) -> tuple[float, float]:
        box = axes.get_position(original=True)
        return -round(box.y1, 2), box.x0

    axes = [item for item in figure.axes if item.has_data() and not hasattr(item, "_colorbar")]
    return sorted((item for item in axes if item.get_visible()), key=get_reading_order)


def _render_png(figure: Any) -> bytes:
    buffer = io.BytesIO()
    with contextlib.suppress(ValueError):  # invalid TeX in a label must not fail the data
        figure.savefig(buffer, format="png", dpi=_IMAGE_SIZE / max(figure.get_size_inches()))
    return buffer.getvalue()


def _describe_axes(axes: Any) -> dict[str, Any]:
    figure = axes.figure
    legends = [legend for legend in (axes.get_legend(), *figure.legends) if legend is not None]
    entries = [
        (text.get_text(), handle)
        for legend in legends
        for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=False)
    ]
    title = " ".join(filter(None, map(axes.get_title, ("left", "center", "right"))))
    return {
        "title": title or figure.get_suptitle(),
        "x_label": axes.get_xlabel() or figure.get_supxlabel(),
        "y_label": axes.get_ylabel() or figure.get_supylabel(),
        "x_scale": axes.get_xscale(),
        "y_scale": axes.get_yscale(),
        "legend": [text for text, _ in entries],
        "lines": list(_describe_lines(axes, entries)),
        "bars": _describe_bars(axes),
        "point_groups": _describe_point_groups(axes),
        "images": list(_describe_images(axes)),
    }


def _describe_lines(axes: Any, legend_entries: list[tuple[str, Any]]) -> Iterator[dict[str, Any]]:
    import numpy as np
    from matplotlib.collections import LineCollection
    from matplotlib.colors import to_rgb
    from matplotlib.lines import Line2D

    def get_style(line: Any) -> tuple[Any, ...]:
        return to_rgb(line.get_color()), line.get_linestyle(), str(line.get_marker())

    # seaborn labels separate handles, so an entry is found by its style.
    labels = {get_style(item): text for text, item in legend_entries if isinstance(item, Line2D)}
    paths = [
        (_get_line_vertices(axes, line), labels.get(get_style(line), ""))
        for line in axes.lines
        if line.get_visible() and line.get_linestyle() != "None"
    ]
    for collection in axes.collections:
        if isinstance(collection, LineCollection) and collection.get_visible():
            paths += [(segment, "") for segment in collection.get_segments()]
    for vertices, label in paths:
        vertices = np.asarray(vertices, dtype=float).reshape(-1, 2)
        if len(vertices := vertices[~np.isnan(vertices).any(axis=1)]):
            yield {"x": vertices[:, 0].copy(), "y": vertices[:, 1].copy(), "label": label}


def _get_line_vertices(axes: Any, line: Any) -> Any:
    """Return data coordinates. `axhline` and `axvline` extend to infinity."""
    import numpy as np

    vertices = np.array(line.get_path().vertices, dtype=float)
    uses_data = line.get_transform().contains_branch_seperately(axes.transData)
    if len(vertices) == 2 and uses_data[0] != uses_data[1]:
        vertices[:, uses_data.index(False)] = -np.inf, np.inf
    return vertices


def _describe_bars(axes: Any) -> list[dict[str, Any]]:
    from matplotlib.container import BarContainer

    bars = []
    for container in axes.containers:
        if not isinstance(container, BarContainer):
            continue
        is_horizontal = vars(container)["orientation"] == "horizontal"
        categories = _get_categories(axes.yaxis if is_horizontal else axes.xaxis)
        for patch in container:
            x, y, width, value = patch.get_bbox().bounds
            if is_horizontal:
                x, y, width, value = y, x, value, width
            center = float(x + width / 2)
            nearest = min(categories, key=lambda tick: abs(tick - center), default=center)
            bar = {
                "position": categories.get(nearest, center),
                "value": float(value),
                "base": float(y),
                "is_horizontal": is_horizontal,
            }
            if width and patch.get_visible():
                bars.append(((center, y), bar))
    return [bar for _, bar in sorted(bars, key=lambda item: item[0])]


def _get_categories(axis: Any) -> dict[float, str | float]:
    """Return the tick labels by coordinate if `axis` is categorical. A numeric one is a float."""
    from matplotlib import category, ticker

    locator, formatter = axis.get_major_locator(), axis.get_major_formatter()
    is_fixed = isinstance(locator, (ticker.FixedLocator, category.StrCategoryLocator))
    if not is_fixed or isinstance(formatter, ticker.ScalarFormatter):
        return {}
    ticks = list(locator())
    categories = dict(zip(ticks, formatter.format_ticks(ticks), strict=True))
    for tick, label in categories.items():
        with contextlib.suppress(ValueError):
            categories[tick] = float(label)
    return categories


def _describe_point_groups(axes: Any) -> list[Any]:
    """Return one array of `(x, y)` rows for each combination of colour and marker."""
    import numpy as np
    from matplotlib.collections import PathCollection
    from matplotlib.colors import to_rgb

    groups: dict[Any, list[Any]] = {}
    for line in axes.lines:
        if line.get_visible() and line.get_linestyle() == "None":
            style = to_rgb(line.get_markeredgecolor()), str(line.get_marker())
            groups.setdefault(style, []).extend(line.get_xydata())
    for collection in axes.collections:
        if not (isinstance(collection, PathCollection) and collection.get_visible()):
            continue
        collection.update_scalarmappable()
        colors: Any = collection.get_facecolor()
        colors = colors if len(colors) else collection.get_edgecolor()
        markers = [np.asarray(path.vertices).tobytes() for path in collection.get_paths()]
        for index, point in enumerate(np.ma.filled(collection.get_offsets(), np.nan)):
            color = tuple(colors[index % len(colors)][:3]) if len(colors) else ()
            groups.setdefault((color, markers[index % len(markers)]), []).append(point)
    arrays = [np.array(points, dtype=float).reshape(-1, 2) for points in groups.values()]
    arrays = [points[np.isfinite(points).all(axis=1)] for points in arrays]
    return [points for points in arrays if len(points)]


def _describe_images(axes: Any) -> Iterator[Any]:
    """Yield the values of each image and heat map, with the top row first, as it is displayed."""
    import numpy as np
    from matplotlib.collections import QuadMesh

    layers = []
    for image in axes.images:
        _, _, bottom, top = image.get_extent()
        layers.append((image, (top > bottom) == (image.origin == "lower")))
    for mesh in axes.collections:
        if isinstance(mesh, QuadMesh):
            corners: Any = mesh.get_coordinates()
            layers.append((mesh, corners[-1, 0, 1] > corners[0, 0, 1]))
    for artist, rows_increase_y in layers:
        values = np.ma.filled(artist.get_array().astype(float), np.nan)
        yield values[::-1].copy() if rows_increase_y != axes.yaxis_inverted() else values
