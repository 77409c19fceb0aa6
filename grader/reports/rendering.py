"""Render the Jinja templates of the feedback pages, the class report and the review pages."""

import functools
import re
from typing import Any

import jinja2
from markupsafe import Markup

from ..model.grades import Grade, QuestionScore
from ..selfcheck.display import collapse_repeats, format_inline_code, format_result_html
from .formatting import format_count, format_points


def render_template(name: str, **context: Any) -> str:
    return _get_environment().get_template(name).render(context)


def render_feedback(assignment: str, grade: Grade) -> str:
    """Return the HTML page that the student receives for `grade`."""
    return render_template("feedback.html", assignment=assignment, grade=grade)


def _render_visible_results(score: QuestionScore) -> Markup:
    fragments = []
    for result in collapse_repeats(score.visible_results):
        label = "hidden" if result.hidden else "public"
        if result.points:
            earned = result.points * result.credit
            label += f", {format_points(earned)} of {format_points(result.points)}"
        fragments.append(format_result_html(result, label))
    return Markup("".join(fragments))


def _render_markdown(text: str) -> Markup:
    from .markdown import render_markdown  # slow to import, and only written answers need it

    return Markup(render_markdown(text))


def _render_inline_code(text: str) -> Markup:
    """Escape `text`, and convert its backtick spans to `<code>` elements.

    The elements have no `style` attribute, which the review pages' security policy forbids.
    """
    return Markup(re.sub(r"<code [^>]*>", "<code>", format_inline_code(text)))


@functools.cache
def _get_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        format_points=format_points,
        format_count=format_count,
        render_visible_results=_render_visible_results,
        render_inline_code=_render_inline_code,
        render_markdown=_render_markdown,
    )
    return environment
