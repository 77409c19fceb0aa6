"""The "Open in Colab" link of a handout."""

import re
from urllib.parse import quote

_COLAB = "https://colab.research.google.com"
_URL_TEMPLATES = {
    r"https://github\.com/([^/]+/[^/]+/blob/.+\.ipynb)": f"{_COLAB}/github/{{}}",
    r"https://drive\.google\.com/file/d/([\w-]+)\b.*": f"{_COLAB}/drive/{{}}",
    rf"{re.escape(_COLAB)}/(.+)": f"{_COLAB}/{{}}",
}


def format_colab_link(handout_url: str) -> str:
    """Return Markdown that opens the notebook published at `handout_url`, or raise `ValueError`."""
    for pattern, template in _URL_TEMPLATES.items():
        if match := re.fullmatch(pattern, handout_url):
            url = template.format(quote(match[1], safe="/%?=&#"))
            return f"[![Open in Colab]({_COLAB}/assets/colab-badge.svg)]({url})"
    raise ValueError(
        f"`colab` must be the URL of the handout on GitHub or Google Drive, not {handout_url!r}"
    )
