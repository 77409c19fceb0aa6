"""Read a cell of a master's tests block. A test whose visibility is ambiguous is hidden."""

import difflib
import re
from typing import Any

from ..model import OtterTest, SourceCell, Warn
from .configuration import parse_configuration
from .markers import IGNORE_ESCAPE, find_marker, resembles_marker, split_words

HIDDEN_MARKER = re.compile(r"#+\s*hidden(\W+(tests?|case|\d+))*\W*", re.IGNORECASE)

_TEST_KEYS = ("hidden", "points", "success_message", "failure_message")
_TEST_CONFIG = re.compile(
    r'(?:.\s*=\s*)?"{1,3}\s*#\s*BEGIN\s*TEST\s*CONFIG[^\n]*\n(.*?)'
    r'^"{1,3};?\s*#\s*END\s*TEST\s*CONFIG[^\n]*',
    re.IGNORECASE | re.DOTALL | re.MULTILINE,
)
_MALFORMED_TEST_CONFIG = re.compile(
    r"TEST\s*CONFIG|(?i:[\"']{3}\s*#.*test\s*conf|^\s*hidden\s*:\s*true)", re.MULTILINE
)
_HIDING_COMMENTS = (
    *("HIDDEN", "HIDDEN TEST", "HIDDEN TEST CASE", "HIDE"),
    *("BEGIN HIDDEN TESTS", "END HIDDEN TESTS"),
)


def read_test_cell(cell: SourceCell, warn: Warn) -> OtterTest:
    if not cell.is_code:
        raise cell.make_error("a tests block holds only code cells. Move this cell out of it.")
    code, config = cell.source.removeprefix(IGNORE_ESCAPE).strip("\n"), {}
    if match := _TEST_CONFIG.search(code):
        config = parse_configuration(match[1], cell)
        code = code[: match.start()] + code[match.end() :]
    if _MALFORMED_TEST_CONFIG.search(code):
        raise cell.make_error(
            "this test's configuration would not be read. "
            'Put it between `""" # BEGIN TEST CONFIG` and `""" # END TEST CONFIG`.'
        )

    hidden = _may_be_hidden(config, cell, warn) or config.get("hidden")
    if hidden is None and HIDDEN_MARKER.fullmatch(code.strip().partition("\n")[0]):
        hidden = True
    if not hidden and (line := _find_hiding_comment(code, is_declared_public=hidden is False)):
        hidden = True
        warn(
            f"{cell.location}: the whole test is hidden because of `{line}`. "
            "Start the test with `# HIDDEN`, or reword that line."
        )
    return OtterTest(
        code=code,
        hidden=bool(hidden),
        points=config.get("points"),
        success_message=str(config.get("success_message") or ""),
        failure_message=str(config.get("failure_message") or ""),
    )


def _may_be_hidden(config: dict[str, Any], cell: SourceCell, warn: Warn) -> bool:
    """Warn of unknown keys. Return whether one of them may be a misspelling of `hidden`."""
    may_be_hidden = False
    for key in sorted(config.keys() - set(_TEST_KEYS)):
        message = f"`{key}` is not a key of a test. The keys are {', '.join(_TEST_KEYS)}."
        is_flag = str(config[key]).lower() in ("true", "false")
        is_similar = difflib.get_close_matches(key.lower(), ["hidden"])
        if "hidden" not in config and (is_flag or is_similar):
            may_be_hidden = True
            message += " The test is hidden."
        warn(f"{cell.location}: {message}")
    if not isinstance(config.get("hidden", False), bool):
        warn(f"{cell.location}: `hidden` is {config['hidden']!r}, so the test is hidden.")
        return True
    return may_be_hidden


def _find_hiding_comment(code: str, is_declared_public: bool) -> str:
    """Return the first line of `code` whose comment or bare string suggests a hidden test."""
    for line in code.split("\n"):
        is_bare_string = line.lstrip().startswith(('"', "'"))
        words = split_words(line if is_bare_string else line.partition("#")[2])
        mentions_hidden = any("HIDDEN" in w or resembles_marker([w], "HIDDEN") for w in words)
        is_marker = find_marker(line) or any(resembles_marker(words, c) for c in _HIDING_COMMENTS)
        if is_marker or (mentions_hidden and not is_declared_public):
            return line.strip()
    return ""
