"""Detection of unusually similar answers."""

import random

from grader.model.grades import Grade, QuestionScore
from grader.reports.similarity import find_similarity_clusters
from tests.support.similarity import RENAMED_COPY, UNUSUAL_CODE, make_random_program


def find_clusters(texts, handout=(), field="code"):
    """Return the students of each cluster, given the `field` of each one's `QuestionScore`."""
    grades = [
        Grade(f"s{index}", "", "graded", 1, [QuestionScore("q", 1, **{field: text})])
        for index, text in enumerate(texts)
    ]
    return [
        {*cluster.closest_pair, *cluster.other_students}
        for cluster in find_similarity_clusters(grades, list(handout))
    ]


def test_find_similarity_clusters_ignores_common_short_and_handout_code():
    unrelated = [make_random_program(seed) for seed in range(38)]
    assert find_clusters([UNUSUAL_CODE, RENAMED_COPY, *unrelated]) == [{"s0", "s1"}]
    assert find_clusters([UNUSUAL_CODE, RENAMED_COPY, *unrelated], handout=[UNUSUAL_CODE]) == []
    assert find_clusters([UNUSUAL_CODE] * 10 + unrelated) == []
    assert find_clusters([UNUSUAL_CODE] * 2) == []
    assert find_clusters(["def f(x):\n    return np.sort(x)[::-1]"] * 2 + unrelated) == []
    docstring = f'def f():\n    """{UNUSUAL_CODE}"""\n'
    assert find_clusters([docstring + "    return 1", docstring + "    return 1", *unrelated]) == []


def test_find_similarity_clusters_merges_pairs_and_compares_written_answers():
    assert find_clusters(
        [UNUSUAL_CODE] * 4 + [make_random_program(seed) for seed in range(60)]
    ) == [{"s0", "s1", "s2", "s3"}]
    words = [f"word{n}" for n in range(200)]
    essays = [" ".join(random.Random(seed).choices(words, k=60)) for seed in range(9)]
    assert find_clusters([essays[0].upper() + " So.", *essays], field="answer") == [{"s0", "s1"}]
