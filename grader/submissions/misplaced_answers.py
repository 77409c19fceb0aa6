"""Find text that may be a written answer, in a submission whose placeholder is untouched."""

import ast
import base64
import contextlib
import hashlib
import io
import itertools
import re
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ..model.bundle import Bundle, Cell, Question
from ..model.submission import Submission
from ..notebooks.inclusion import read_notebook
from ..notebooks.statements import SETUP_MARKER, parse_cell
from .alignment import Alignment
from .written_answers import find_unclaimed_cells

_TEXT_SUFFIXES = {".txt", ".md", ".markdown", ".rst", ".tex", ".text"}
_IMAGE_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg"}
_DOCUMENT_SUFFIXES = {".pdf", ".doc", ".docx", ".odt", ".rtf", ".pages", ".html", ".heic", ".pptx"}
_BOILERPLATE_FILE = re.compile(r"requirements|constraints|licen[cs]e", re.IGNORECASE)
_ANSWER_FILE = re.compile(r"answer|response|explanation|essay|report|write.?up", re.IGNORECASE)
_COMMENT = re.compile(r"(?:^|\s)#.*", re.MULTILINE)
_MAX_FILE_LENGTH, _MAX_IMAGE_BYTES = 50_000, 1 << 20
_MIN_CORPUS_BYTES = 5_000  # a text of this size may contain the words of any topic

_WORD = re.compile(r"[^\W\d_]{2,}|[\u3040-\u9fff\uac00-\ud7af]")
_IDENTITY_LINE = re.compile(
    r"^\W*(?:(?:student |full )?(?:name|id|number)|student|author|collaborator|e-?mail)s?\W*[:=].*",
    re.IGNORECASE | re.MULTILINE,
)
_LABEL = r"\W*(?:(?:my |written )?(?:answer|response|explanation)|q(?:uestion)? ?\d+|{name})\b"
_COMMON_WORDS = {
    *("about", "after", "answer", "because", "before", "being", "between", "could", "every"),
    *("explain", "first", "question", "return", "returns", "should", "their", "there", "these"),
    *("those", "value", "values", "where", "which", "while", "would", "write"),
}
# Text is taken for an answer from this many words, depending on where it is.
_MIN_WORDS_IF_LABELLED, _MIN_WORDS_IF_APART, _MIN_WORDS_AMID_CODE = 2, 4, 12


@dataclass(frozen=True)
class Passage:
    location: str
    text: str  # Markdown
    images: list[str] = field(default_factory=list)


def find_misplaced_answer(
    submission: Submission, alignment: Alignment, question: Question, bundle: Bundle
) -> list[Passage]:
    """Return the student's prose that answers no other question, in cells and in other files."""
    search = _Search(question, bundle)
    manifest = bundle.manifest
    indices = [i for i, cell in enumerate(manifest.handout) if cell.question == question.name]
    text_indices = {index for index, cell in enumerate(manifest.handout) if not cell.is_code}
    around = alignment.find_cells_around(indices, text_indices)
    nearby_numbers = range(around.start - 1, around.stop + 1)  # and the nearest given code cells
    passages = [
        passage
        for number in find_unclaimed_cells(alignment, question, manifest.questions)
        for passage in search.search_cell(
            alignment.get_cell(number), f"cell {number}", number in nearby_numbers
        )
    ]
    code = "\n".join(_COMMENT.sub("", cell.source) for cell in submission.cells if cell.is_code)
    own_sources = {cell.source for cell in submission.cells}
    for name, content in submission.files.items():
        path = PurePosixPath(name)
        if name in bundle.files or _BOILERPLATE_FILE.match(path.name):
            continue
        is_used = path.name in code or f"{path.parts[0]}/" in code
        if path.suffix.lower() == ".ipynb":
            for number, cell in enumerate(read_notebook(name, content), 1):
                if cell.source not in own_sources:
                    passages += search.search_cell(cell, f"{name}, cell {number}", is_nearby=False)
        elif not is_used or _ANSWER_FILE.search(path.stem) or path.stem == question.name:
            passages += search.search_file(path, content)
        elif path.suffix.lower() in _TEXT_SUFFIXES and len(content) < _MIN_CORPUS_BYTES:
            # No file has this many words, so it needs a label or words on the topic.
            passages += search.search_file(path, content, min_words=_MIN_CORPUS_BYTES)
    return passages


class _Search:
    def __init__(self, question: Question, bundle: Bundle) -> None:
        handout, solution = bundle.manifest.handout, bundle.manifest.solution
        self._label = re.compile(_LABEL.format(name=re.escape(question.name)), re.IGNORECASE)
        self._author_lines = {
            _normalize_line(line) for c in (*handout, *solution) for line in c.source.splitlines()
        }
        topic = [cell.source for cell in (*handout, *solution) if cell.question == question.name]
        self._topic_words = _list_distinctive_words(" ".join(topic))

    def search_cell(self, cell: Cell, location: str, is_nearby: bool) -> Iterator[Passage]:
        if not cell.is_code:
            if cell.images or self._is_answer(cell.source, _MIN_WORDS_IF_APART):
                yield Passage(location, cell.source, cell.images)
        elif SETUP_MARKER not in cell.source or len(parse_cell(cell.source).statements) > 1:
            for text, is_apart, is_nested in _list_prose(cell.source):
                min_words = _MIN_WORDS_IF_APART if is_apart or is_nearby else _MIN_WORDS_AMID_CODE
                if self._is_answer(text, None if is_nested else min_words):
                    yield Passage(location, text)

    def search_file(
        self, path: PurePosixPath, content: bytes, min_words: int = _MIN_WORDS_IF_LABELLED
    ) -> Iterator[Passage]:
        suffix, name = path.suffix.lower(), str(path)
        if suffix in _TEXT_SUFFIXES or (not suffix and b"\0" not in content):
            encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
            text = content[:_MAX_FILE_LENGTH].decode(encoding, errors="replace")
            if self._is_answer(text, min_words):
                yield Passage(name, text)
        elif suffix == ".py":
            source = content[:_MAX_FILE_LENGTH].decode(errors="replace")
            yield from self.search_cell(Cell("code", source), name, is_nearby=False)
        elif suffix in _IMAGE_TYPES and len(content) <= _MAX_IMAGE_BYTES:
            url = f"data:image/{_IMAGE_TYPES[suffix]};base64,{base64.b64encode(content).decode()}"
            yield Passage(name, "An image.", [url])
        elif suffix in _DOCUMENT_SUFFIXES or suffix in _IMAGE_TYPES:
            digest = hashlib.sha256(content).hexdigest()[:12]  # a new version needs a new score
            yield Passage(name, f"Open this file in the submission (its SHA-256 is {digest}…).")

    def _is_answer(self, text: str, min_words: int | None) -> bool:
        """Fewer than `min_words` suffice with a label such as "Answer", or words on the topic."""
        lines = _IDENTITY_LINE.sub("", text).splitlines()
        text = "\n".join(line for line in lines if _normalize_line(line) not in self._author_lines)
        word_count = len(_WORD.findall(text))
        if any(self._label.match(line) for line in text.splitlines()):
            return word_count >= _MIN_WORDS_IF_LABELLED
        topic_count = len(_list_distinctive_words(text) & self._topic_words)
        if min_words is None:
            return topic_count >= 3 and word_count >= _MIN_WORDS_IF_APART
        return word_count >= (
            min(min_words, _MIN_WORDS_IF_APART) if topic_count >= 2 else min_words
        )


def _list_prose(source: str) -> Iterator[tuple[str, bool, bool]]:
    """Yield each block of comments and each string of a code cell.

    With it, yield whether it stands apart from working code, and whether it is in a definition.
    """
    parsed = parse_cell(source)
    statements = ast.parse(parsed.python).body
    definitions = [s for s in statements if isinstance(s, (ast.FunctionDef, ast.ClassDef))]
    is_apart = all(_is_only_text(statement) for statement in statements)
    comments: dict[int, tuple[str, bool]] = {}  # by line: the text, and whether it is indented
    with contextlib.suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(parsed.python).readline):
            if token.type == tokenize.COMMENT and not _is_code(text := token.string.strip("# ")):
                comments[token.start[0]] = text, token.line[:1].isspace()
    for _, group in itertools.groupby(enumerate(comments), lambda pair: pair[1] - pair[0]):
        block = [comments[line_number] for _, line_number in group]
        yield "\n".join(text for text, _ in block), is_apart, all(nested for _, nested in block)
    for statement in statements:
        for node in ast.walk(statement):
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and " " in node.value:
                is_bare = isinstance(statement, ast.Expr) and statement.value is node
                yield node.value, is_apart or is_bare, statement in definitions
    if invalid := [s.first_line for s in parsed.statements if s.syntax_error]:
        yield "\n".join(line for line in invalid if not re.search(r"[=(\[]", line)), is_apart, False


def _is_only_text(statement: ast.stmt) -> bool:
    """Return whether `statement` only states, assigns or prints a constant, or is a self-check."""
    match statement:
        case ast.Expr(ast.Call(_, [ast.Constant() | ast.JoinedStr(), *_])):
            return True
        case ast.Expr(value) | ast.Assign(_, value):
            return isinstance(value, (ast.Constant, ast.JoinedStr))
    return False


def _is_code(comment: str) -> bool:
    """Return whether `comment` is disabled code, or a directive such as Colab's `@title`."""
    if not re.search(r"[=(]|^(import|from) |^[@!%]", comment):
        return False
    statements = parse_cell(f"{comment} pass" if comment.endswith(":") else comment).statements
    return comment[0] in "@!%" or not any(statement.syntax_error for statement in statements)


def _normalize_line(line: str) -> str:
    return " ".join(re.sub(r"^.*?#|[\"']", "", line).strip("# ").split())


def _list_distinctive_words(text: str) -> set[str]:
    return {word for word in _WORD.findall(text.lower()) if len(word) > 4} - _COMMON_WORDS
