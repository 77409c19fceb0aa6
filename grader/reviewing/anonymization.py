"""Hide students' names from the reviewer, on request."""

import hmac
import re
import secrets
from collections.abc import Iterable
from dataclasses import replace

from ..model.grades import QuestionScore

_WORD = re.compile(r"[^\W_]+")
# Shorter words and numbers are not redacted, because they are also common symbols and values.
_MIN_WORD_LENGTH, _MIN_NUMBER_LENGTH = 3, 5


class Anonymizer:
    """Labels students and redacts their names. Unless `enabled` is set, names are unchanged."""

    def __init__(self) -> None:
        self.enabled = False
        self._secret = secrets.token_bytes()

    def get_pseudonym(self, student: str) -> str:
        """Return an opaque identifier of `student`. URLs use it even if `enabled` is not set."""
        return hmac.digest(self._secret, student.encode(errors="replace"), "sha256")[:8].hex()

    def make_labels(self, students: Iterable[str]) -> dict[str, str]:
        """Return the label of each of `students`, in review order: shuffled if `enabled` is set."""
        if not self.enabled:
            return {student: student for student in students}
        shuffled = sorted(students, key=self.get_pseudonym)
        return {student: f"Answer {number}" for number, student in enumerate(shuffled, 1)}

    def redact_text(self, names: list[str], text: str) -> str:
        """Return `text` with `[name]` for each occurrence of `names`, one student's identifiers."""
        name_patterns = [pattern for name in names for pattern in _make_name_patterns(name)]
        if not self.enabled or not name_patterns:
            return text
        # The first alternative skips images, whose base64 data can contain a name by chance.
        pattern = rf"(base64,[\w+/]+)|(?<![^\W_])(?:{'|'.join(name_patterns)})(?![^\W_])"
        return re.sub(pattern, lambda match: match[1] or "[name]", text)

    def redact_score(self, names: list[str], score: QuestionScore) -> QuestionScore:
        """Return a copy of `score` without `names` in any text that can come from the student."""

        def redact(text: str) -> str:
            return self.redact_text(names, text)

        return replace(
            score,
            answer=score.answer and redact(score.answer),
            code=redact(score.code),
            notes=list(map(redact, score.notes)),
            errors=list(map(redact, score.errors)),
            results=[
                replace(r, message=redact(r.message), call=redact(r.call), actual=redact(r.actual))
                for r in score.results
            ],
        )


def _make_name_patterns(name: str) -> list[str]:
    """Return patterns for the whole `name` in any letter case, and for each word capitalized."""
    words = _WORD.findall(name)
    if len("".join(words)) < _MIN_WORD_LENGTH:
        return []
    patterns = [
        pattern for word in words if word.isalpha() for pattern in _make_split_patterns(word)
    ]
    patterns.append("(?i:" + r"[\W_]{0,2}".join(words) + ")")
    for word in words:
        if len(word) >= (_MIN_NUMBER_LENGTH if word.isdigit() else _MIN_WORD_LENGTH):
            patterns += [word.capitalize(), word.upper(), word[0].upper() + word[1:]]
    return patterns


def _make_split_patterns(word: str) -> list[str]:
    """Return a pattern for each way to split `word` into a last name and a first name.

    Canvas concatenates the two: `doejane` must match "Jane Doe" and "Doe, Jane".
    """
    patterns = []
    for index in range(2, len(word) - 1):
        last, first = "[ '-]?".join(word[:index]), "[ '-]?".join(word[index:])
        patterns.append(rf"(?i:{last}\W{{1,2}}{first}|{first}\W{{1,2}}{last})")
    return patterns
