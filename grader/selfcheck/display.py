"""Format check results as text and as HTML. Styles are inline, and suit light and dark themes."""

from __future__ import annotations

import base64
import html
import re
import textwrap
from dataclasses import dataclass, replace

from ..checks.model import CheckResult

_GREEN, _RED, _AMBER = "#1f9d55", "#d9463e", "#b7791f"
_CURVE_COLORS = {"yours": "#2b6cb0", "reference": "#999999"}
_BACKGROUND_STYLE = "background:rgba(127,127,127,.12);border-radius:4px"
_CODE_BLOCK_STYLE = (
    f"{_BACKGROUND_STYLE};font:12.5px monospace;margin:0;padding:4px 8px;white-space:pre-wrap;"
    "overflow-wrap:anywhere;min-width:0"
)
_LABEL_WIDTH = 11  # characters, in text output


@dataclass(repr=False)
class SelfCheckReport:
    """The results of the public checks of the question `name`. True if none of them failed.

    `grader check` uses `passed` and `text()` on the handouts of every release.
    """

    name: str
    results: list[CheckResult]
    hidden_count: int  # the checks that run only at grading
    is_form_only: bool  # the public check tests the type of a fixed answer, not its value
    is_recording_incomplete: bool = False  # a check needed a reference reply that was not recorded

    @property
    def passed(self) -> bool:
        return all(result.passed or result.is_pending for result in self.results)

    def __bool__(self) -> bool:
        return self.passed

    def text(self) -> str:
        """Return a summary line, followed by the details of each result."""
        details = map(format_result_text, self._list_visible_results())
        return "\n".join([f"{self.name}: {self._format_summary()}", *details])

    __repr__ = text

    def _repr_html_(self) -> str:
        color = _GREEN if self.passed else _RED
        return (
            f'<div style="border-left:4px solid {color};padding:4px 12px;line-height:1.45">'
            f"<b>{html.escape(self.name)}</b>: {html.escape(self._format_summary())}"
            f"{''.join(map(format_result_html, self._list_visible_results()))}</div>"
        )

    def _format_summary(self) -> str:
        run_count = sum(not result.is_pending for result in self.results)
        passed_count = sum(result.passed for result in self.results)
        if not self.passed:
            return f"{passed_count} of {run_count} public checks passed."
        if self.is_form_only:
            summary = "your answer has the right form, which says nothing about its value."
        elif run_count == 0:
            summary = "no public check ran."
        elif run_count == 1:
            summary = "the public check passed."
        elif run_count == 2:
            summary = "both public checks passed."
        else:
            summary = f"all {run_count} public checks passed."
        if self.hidden_count == 1:
            return f"{summary} 1 hidden check remains."
        return f"{summary} {self.hidden_count} hidden checks remain."

    def _list_visible_results(self) -> list[CheckResult]:
        return [] if self.is_form_only and self.passed else collapse_repeats(self.results)


def collapse_repeats(results: list[CheckResult]) -> list[CheckResult]:
    """Return `results`, with "As above." for each that repeats an earlier message and line."""
    collapsed, seen = [], set()
    for result in results:
        key = result.message, result.line
        if result.message and key in seen:
            hints = result.hints if result.matched_mistake else []
            result = replace(
                result.redact(), message="As above.", hints=hints, curves=result.curves
            )
        seen.add(key)
        collapsed.append(result)
    return collapsed


def format_result_text(result: CheckResult) -> str:
    """Return the title of `result` on one line, followed by its indented details and hints."""
    symbol, _ = _get_symbol_and_color(result)
    outcome = "" if result.passed else f" ({result.outcome})"
    lines = [result.message] if result.message else []
    for label, value in _list_details(result):
        aligned_value = value.replace("\n", "\n" + " " * _LABEL_WIDTH)
        lines.append(f"{label}:".ljust(_LABEL_WIDTH) + aligned_value)
    lines += [f"{'Note' if result.passed else 'Hint'}: {hint}" for hint in result.hints]
    body = textwrap.indent("".join(f"\n{line}" for line in lines), " " * 6)
    return f"  {symbol} {result.title}{outcome}{body}"


def format_result_html(result: CheckResult, annotation: str = "") -> str:
    """Return `result` as an HTML fragment, with the text `annotation` after its title."""
    symbol, color = _get_symbol_and_color(result)
    outcome = "" if result.passed else f' <span style="color:{color}">({result.outcome})</span>'
    elements = []
    if result.message:
        message = format_inline_code(result.message)
        elements.append(f'<div style="white-space:pre-wrap">{message}</div>')
    elements += [
        f'<div style="display:flex;gap:8px;margin:3px 0"><span style="flex:0 0 5.5em;opacity:.7">'
        f'{label}</span><pre style="{_CODE_BLOCK_STYLE}">{html.escape(value)}</pre></div>'
        for label, value in _list_details(result)
    ]
    hint_label = "" if result.passed else f'<b style="color:{_AMBER}">Hint:</b> '
    elements += [f"<div>{hint_label}{format_inline_code(hint)}</div>" for hint in result.hints]
    elements += [
        f'<figure style="display:inline-block;margin:4px 8px 4px 0"><figcaption>{caption}'
        f'</figcaption><img alt="{caption}" style="max-width:100%" src="{html.escape(url)}">'
        "</figure>"
        for caption, url in reversed(result.figures.items())
    ]
    if any(result.curves.values()):
        svg = base64.b64encode(_plot_curves(result.curves).encode()).decode()
        elements.append(f'<img alt="Training loss by step" src="data:image/svg+xml;base64,{svg}">')
    return (
        f'<div style="margin:6px 0"><b style="color:{color}">{symbol}</b> '
        f"{format_inline_code(result.title)}"
        f'{outcome} <span style="opacity:.65;font-size:.85em">{html.escape(annotation)}</span>'
        f'<div style="margin-left:1.3em">{"".join(elements)}</div></div>'
    )


def format_inline_code(text: str) -> str:
    """Return `text` escaped for HTML, with each span in backticks as a `<code>` element."""
    element = rf'<code style="{_BACKGROUND_STYLE};padding:1px 4px">\1</code>'
    return re.sub(r"`([^`\n]+)`", element, html.escape(text))


def _get_symbol_and_color(result: CheckResult) -> tuple[str, str]:
    if result.passed:
        return "✓", _GREEN
    return ("–", _AMBER) if result.is_pending else ("✗", _RED)


def _list_details(result: CheckResult) -> list[tuple[str, str]]:
    """Return the label and the text of each detail of `result` that is not empty."""
    labels = "Call", "Expected", "Actual", "Your code"
    values = result.call, result.expected, result.actual, result.line
    return [(label, value) for label, value in zip(labels, values, strict=True) if value]


def _plot_curves(curves: dict[str, list[tuple[float, float]]]) -> str:
    """Return an SVG plot of `curves`, which maps each name to its `(step, loss)` points."""
    points = [point for curve in curves.values() for point in curve]
    last_step = max(step for step, _ in points)
    min_loss, max_loss = min(0.0, *(loss for _, loss in points)), max(loss for _, loss in points)
    if reference_losses := [loss for _, loss in curves.get("reference", [])]:
        # Clip a run that diverges, so that the reference's curve stays readable.
        max_loss = min(max_loss, min_loss + 3 * (max(reference_losses) - min_loss))
    loss_range = (max_loss - min_loss) or 1.0
    elements = [
        '<rect width="420" height="190" fill="white"/>',
        '<path d="M55 10V160H410" fill="none" stroke="#555"/>',
        f'<text x="50" y="18" text-anchor="end">{max_loss:.3g}</text>',
        f'<text x="50" y="162" text-anchor="end">{min_loss:.3g}</text>',
        '<text x="50" y="90" text-anchor="end">loss</text>',
        '<text x="232" y="178" text-anchor="middle">step</text>',
        f'<text x="410" y="178" text-anchor="end">{last_step:.0f}</text>',
    ]
    for index, (name, curve) in enumerate(curves.items()):
        color = _CURVE_COLORS[name]
        coordinates = [
            (55 + 355 * step / last_step, max(-5, 160 - 150 * (loss - min_loss) / loss_range))
            for step, loss in curve
        ]
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in coordinates)
        elements += [
            f'<polyline points="{path}" fill="none" stroke="{color}" stroke-width="2"/>',
            f'<text x="405" y="{22 + 15 * index}" text-anchor="end" fill="{color}">{name}</text>',
        ]
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" width="420" height="190" font-size="12" '
        f'font-family="sans-serif">{"".join(elements)}</svg>'
    )
