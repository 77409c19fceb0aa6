"""Find unusually similar answers for staff to review. Similarity never changes a score.

Only rare n-grams count: token sequences that are not in the handout and that few students share.
Each has few students, so enumerating candidate pairs takes time linear in the class size.
RapidFuzz then aligns each pair, on the tokens of its rare n-grams only.
"""

import builtins
import functools
import keyword
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations

from ..model.grades import Grade

logger = logging.getLogger(__name__)

_NGRAM_LENGTH = 10  # tokens
_MIN_SHARED_NGRAMS = 25  # about three lines of code, or two sentences
_MIN_SIMILARITY = 0.7  # the fraction of a pair's rare tokens that must align
_MAX_STUDENTS_PER_NGRAM = 20  # an n-gram that more students share is common in any class
_MAX_CLUSTERS = 50
_MAX_TEXT_LENGTH = 20_000  # characters compared of each answer

_CODE_TOKEN = re.compile(
    r"""\#.*|^[ \t]*[rR]?(?:\"{3}[\s\S]*?\"{3}|'{3}[\s\S]*?'{3})"""  # comments and docstrings
    r"""|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\.?\w+|\S)""",
    re.MULTILINE,
)
_WORD_TOKEN = re.compile(r"(\w+)")
_PREDEFINED_NAMES = {*keyword.kwlist, *dir(builtins)}

HighlightedLines = list[tuple[str, bool]]  # each line, and whether it matches the other answer


@dataclass
class AnswerComparison:
    """Two students' answers to one question."""

    question: str
    similarity: float  # from 0 to 1
    answers: tuple[HighlightedLines, HighlightedLines]


@dataclass
class SimilarityCluster:
    """Students who are connected by similar answers. Only the closest pair is compared."""

    closest_pair: tuple[str, str]
    comparisons: list[AnswerComparison]
    other_students: list[str]


@dataclass
class _Corpus:
    """All students' code for one question, or all their written answers to it."""

    question: str
    is_code: bool
    texts: dict[str, str]  # by student
    common_ngrams: set[int] = field(default_factory=set)  # set by `find_similar_pairs`

    def find_similar_pairs(self, handout_sources: list[str]) -> Iterator[tuple[str, str, int]]:
        """Yield the two students of each similar pair, and how many rare n-grams they share."""
        students_by_ngram: dict[int, list[str]] = defaultdict(list)
        for student, text in self.texts.items():
            for ngram in set(_hash_ngrams(self._tokenize(text))):
                students_by_ngram[ngram].append(student)
        answer_count = len(self.texts)
        max_students = min(max(3, answer_count // 10), _MAX_STUDENTS_PER_NGRAM, answer_count // 2)
        self.common_ngrams = {
            ngram for ngram, students in students_by_ngram.items() if len(students) > max_students
        }
        for source in handout_sources:
            self.common_ngrams.update(_hash_ngrams(self._tokenize(source)))
        counts_by_group = Counter(
            tuple(students)
            for ngram, students in students_by_ngram.items()
            if len(students) > 1 and ngram not in self.common_ngrams
        )
        counts_by_pair: Counter[tuple[str, str]] = Counter()
        for group, count in counts_by_group.items():
            for pair in combinations(group, 2):
                counts_by_pair[pair] += count
        get_tokens = functools.cache(lambda student: self._find_rare_tokens(student)[0])
        for (first, second), count in counts_by_pair.items():
            if (
                count >= _MIN_SHARED_NGRAMS
                and _compute_similarity(get_tokens(first), get_tokens(second)) >= _MIN_SIMILARITY
            ):
                yield first, second, count

    def compare_answers(self, first: str, second: str) -> AnswerComparison:
        """Align the answers of the students `first` and `second`."""
        from rapidfuzz.distance import Indel

        first_tokens, first_indices = self._find_rare_tokens(first)
        second_tokens, second_indices = self._find_rare_tokens(second)
        first_matches: set[int] = set()
        second_matches: set[int] = set()
        for block in Indel.opcodes(first_tokens, second_tokens).as_matching_blocks():
            if block.size >= _NGRAM_LENGTH // 2:
                first_matches.update(first_indices[block.a : block.a + block.size])
                second_matches.update(second_indices[block.b : block.b + block.size])
        return AnswerComparison(
            self.question,
            _compute_similarity(first_tokens, second_tokens),
            (
                self._highlight_lines(first, first_matches),
                self._highlight_lines(second, second_matches),
            ),
        )

    def _tokenize(self, text: str) -> list[str]:
        """Return the tokens of `text`. For code they ignore variable names, comments and layout."""
        if not self.is_code:
            return _WORD_TOKEN.findall(text.casefold())
        return [
            "name" if token.isidentifier() and token not in _PREDEFINED_NAMES else token
            for token in _CODE_TOKEN.findall(text)
            if token
        ]

    def _find_rare_tokens(self, student: str) -> tuple[list[str], list[int]]:
        """Return the tokens of `student` that belong to a rare n-gram, and their indices."""
        tokens = self._tokenize(self.texts[student])
        indices = sorted(
            {
                index
                for start, ngram in enumerate(_hash_ngrams(tokens))
                if ngram not in self.common_ngrams
                for index in range(start, start + _NGRAM_LENGTH)
            }
        )
        return [tokens[index] for index in indices], indices

    def _highlight_lines(self, student: str, token_indices: set[int]) -> HighlightedLines:
        text = self.texts[student]
        if self.is_code:
            tokens = [match for match in _CODE_TOKEN.finditer(text) if match[1]]
        else:
            tokens = list(_WORD_TOKEN.finditer(text.casefold()))
        line_indices = {
            tokens[index].string.count("\n", 0, tokens[index].start()) for index in token_indices
        }
        return [(line, index in line_indices) for index, line in enumerate(text.split("\n"))]


def find_similarity_clusters(
    grades: Iterable[Grade], handout_sources: list[str]
) -> list[SimilarityCluster]:
    """Return clusters in descending order of the rare n-grams that their closest pair shares.

    Text that occurs in `handout_sources`, the sources of the handout's cells, does not count.
    """
    counts_by_pair: Counter[tuple[str, str]] = Counter()
    corpora_by_pair: dict[tuple[str, str], list[_Corpus]] = defaultdict(list)
    for corpus in _build_corpora(grades):
        for first, second, count in corpus.find_similar_pairs(handout_sources):
            counts_by_pair[first, second] += count
            corpora_by_pair[first, second].append(corpus)
    clusters: list[SimilarityCluster] = []
    cluster_by_student: dict[str, SimilarityCluster] = {}
    for pair in sorted(counts_by_pair, key=lambda pair: (-counts_by_pair[pair], pair)):
        new_students = [student for student in pair if student not in cluster_by_student]
        if len(new_students) == 1:
            cluster = cluster_by_student.get(pair[0]) or cluster_by_student[pair[1]]
            cluster.other_students += new_students
        elif not new_students and cluster_by_student[pair[0]] is cluster_by_student[pair[1]]:
            continue
        elif len(clusters) < _MAX_CLUSTERS:
            comparisons = [corpus.compare_answers(*pair) for corpus in corpora_by_pair[pair]]
            cluster = SimilarityCluster(pair, comparisons, [])
            clusters.append(cluster)
        else:
            break
        cluster_by_student |= dict.fromkeys(new_students, cluster)
    logger.debug("Found %d similar pairs in %d clusters", len(counts_by_pair), len(clusters))
    return clusters


def _build_corpora(grades: Iterable[Grade]) -> list[_Corpus]:
    texts_by_corpus: dict[tuple[str, bool], dict[str, str]] = defaultdict(dict)
    for grade in grades:
        for score in grade.question_scores:
            for is_code, text in ((True, score.code), (False, score.answer)):
                if text:
                    texts_by_corpus[score.question, is_code][grade.student] = text[
                        :_MAX_TEXT_LENGTH
                    ]
    return [
        _Corpus(question, is_code, texts) for (question, is_code), texts in texts_by_corpus.items()
    ]


def _hash_ngrams(tokens: list[str]) -> Iterator[int]:
    return map(hash, zip(*(tokens[offset:] for offset in range(_NGRAM_LENGTH)), strict=False))


def _compute_similarity(first_tokens: list[str], second_tokens: list[str]) -> float:
    from rapidfuzz.distance import Indel

    return Indel.normalized_similarity(first_tokens, second_tokens)
