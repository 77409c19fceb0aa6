"""Convert untrusted Markdown to HTML without scripts or external resources, and TeX to MathML."""

import functools
import html
import re
from collections.abc import Mapping, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

_MAX_FORMULA_LENGTH = 5000
_MACRO_DEFINITION = re.compile(r"\\(def|let|(re)?new(command|environment))(?![a-zA-Z])")
# latex2mathml does not support these, so they are replaced by equivalents.
_UNSUPPORTED_ENVIRONMENTS = re.compile(r"\{(aligned|gathered|gather\*?|eqnarray\*?)\}")
_UNSUPPORTED_OPERATORS = re.compile(r"\\(arg|argmax|argmin)(?![a-zA-Z])")
_ALLOWED_TAGS = (
    "math menclose mfrac mi mmultiscripts mn mo mover mpadded mphantom mroot mrow mspace msqrt "
    "mstyle msub msubsup msup mtable mtd mtext mtr munder munderover"
)
_ALLOWED_ATTRIBUTES = (
    "accent columnalign display displaystyle fence form linethickness lspace mathvariant maxsize "
    "minsize movablelimits rspace scriptlevel stretchy width"
)


def render_markdown(text: str) -> str:
    """Return `text` as HTML. Its tags and links appear as source text, so no content is hidden."""
    return _get_parser().render(text)


@functools.cache
def _get_parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"html": False}).disable(["link", "autolink", "reference"])
    parser.use(dollarmath_plugin, allow_labels=False, double_inline=True).use(amsmath_plugin)
    for rule in ("math_inline", "math_inline_double", "math_block", "amsmath"):
        parser.add_render_rule(rule, _render_formula)
    parser.add_render_rule("image", _render_image)
    return parser


def _render_image(_: Any, tokens: Sequence[Token], index: int, *__: Mapping[str, Any]) -> str:
    url, label = str(tokens[index].attrs["src"]), html.escape(tokens[index].content)
    if url.startswith("data:image/"):
        return f'<img alt="{label}" src="{html.escape(url)}">'
    if url.startswith("attachment:"):  # the template shows attachments after the text
        return ""
    return f'<span class="muted">[Image not included: {label} {html.escape(url)}]</span>'


def _render_formula(_: Any, tokens: Sequence[Token], index: int, *__: Mapping[str, Any]) -> str:
    tex = tokens[index].content.strip()
    display = "inline" if tokens[index].type == "math_inline" else "block"
    return _convert_to_mathml(tex, display) or f"<code>{html.escape(tex)}</code>"


@functools.lru_cache(4096)
def _convert_to_mathml(tex: str, display: str) -> str | None:
    """Return sanitized MathML, or None if `tex` is too long, is invalid or defines a macro."""
    from xml.etree.ElementTree import tostring

    import nh3
    from latex2mathml.converter import convert_to_element

    if len(tex) > _MAX_FORMULA_LENGTH or _MACRO_DEFINITION.search(tex):  # macros can recurse
        return None
    tex = _UNSUPPORTED_ENVIRONMENTS.sub("{align*}", tex)
    tex = _UNSUPPORTED_OPERATORS.sub(r"\\operatorname{\1}", tex)
    try:
        mathml = tostring(convert_to_element(tex, display=display), encoding="unicode")
    except Exception:  # the converter's exceptions have no common base class
        return None
    # The converter puts character references in text nodes. Unescape those, but not tags.
    mathml = re.sub(r"&amp;(#x[0-9A-Fa-f]+;)", r"&\1", mathml)
    return nh3.clean(
        mathml, tags=set(_ALLOWED_TAGS.split()), attributes={"*": set(_ALLOWED_ATTRIBUTES.split())}
    )
