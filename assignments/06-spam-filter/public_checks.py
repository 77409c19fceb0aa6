"""These travel in the handout, so students can read them."""

import numpy as np
import pytest

from grader.checks import assert_close, assert_unchanged, check

DOCUMENTS = [["win", "win", "cash"], ["lab", "notes"], ["win", "lab", "now", "now"], []]
COUNTS = np.array([[2.0, 0, 1], [0, 3, 0], [1, 1, 0], [4, 0, 0]])
LABELS = np.array([1, 0, 1, 1])
LOG_PRIOR = np.log([0.25, 0.75])


def dense(matrix):
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix


def mail(text, sender="office@campus.example", links=0):
    return {"sender": sender, "links": ["https://pages.example/1"] * links, "text": text}


def assert_vocabulary(vocabulary, tokens):
    assert isinstance(vocabulary, dict), "Return a dictionary from tokens to column numbers."
    assert_close(sorted(vocabulary), sorted(tokens), name="the sorted list of tokens")
    columns = sorted(vocabulary.values())
    assert columns == list(range(len(tokens))), f"Number the columns from 0, not as {columns}."


def assert_scores(scores, expected):
    """Log scores may differ by one number in each row."""
    assert isinstance(scores, np.ndarray), "Return the log scores as a numpy array."
    assert scores.shape == expected.shape, f"Expected shape {expected.shape}, not {scores.shape}."
    assert np.isfinite(scores).all(), "Some log scores are infinite or NaN."
    gaps = [s - s[:, :1] for s in (scores, expected)]
    assert_close(*gaps, atol=1e-7, name="the log scores less those of class 0")


@check("tokenise")
@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("win cash win", ["win", "cash", "win"]),
        ("Win CASH", ["win", "cash"]),
        ("it's 2-for-1, top_deal!", ["it", "s", "2", "for", "1", "top", "deal"]),
        ("", []),
    ],
)
def test_short_texts(student, text, tokens):
    """Handles repeats, capitals, punctuation and an empty text."""
    assert_close(student.tokenise(text), tokens)


@check("vocabulary")
@pytest.mark.parametrize(
    ("least", "tokens"), [(2, ["lab", "win"]), (1, ["cash", "lab", "notes", "now", "win"]), (3, [])]
)
def test_small_vocabularies(student, least, tokens):
    """Keeps the tokens that enough different documents hold."""
    assert_vocabulary(assert_unchanged(student.build_vocabulary, DOCUMENTS, least), tokens)


@check("count_matrix")
def test_small_counts(student):
    """Counts repeats, uses the given columns and ignores unknown tokens."""
    counts = assert_unchanged(student.count_matrix, DOCUMENTS, {"lab": 2, "now": 0, "win": 1})
    assert_close(dense(counts), np.array([[0.0, 2, 0], [0, 0, 1], [2, 1, 1], [0, 0, 0]]))


@check("tfidf")
def test_small_idf(student):
    """`fit_idf` weights tokens that occur in three, two and one of four documents."""
    assert_close(assert_unchanged(student.fit_idf, COUNTS), 1 + np.log([5 / 4, 5 / 3, 5 / 2]))


@check("tfidf")
@pytest.mark.parametrize(("last", "expected"), [([0, 5, 0], [0, 1, 0]), ([0, 0, 0], [0, 0, 0])])
def test_small_tfidf(student, last, expected):
    """`tfidf` applies the given weights, and scales each row that is not empty."""
    rows = assert_unchanged(student.tfidf, np.array([[2.0, 0, 1], last]), np.array([1.5, 2, 4]))
    assert_close(dense(rows), np.array([[0.6, 0, 0.8], expected]))


@check("fit_multinomial")
@pytest.mark.parametrize("alpha", [1.0, 0.5])
def test_small_multinomial(student, reference, alpha):
    """Returns the logarithms of the prior and of the smoothed word probabilities."""
    fitted = assert_unchanged(student.fit_multinomial, COUNTS, LABELS, alpha)
    assert_close(fitted, reference.fit_multinomial(COUNTS, LABELS, alpha))


@check("multinomial_scores")
@pytest.mark.parametrize("repeats", [1, 1000])
def test_short_and_long(student, reference, repeats):
    """Scores short documents, then very long ones."""
    problem = repeats * COUNTS, LOG_PRIOR, np.log([[0.2, 0.7, 0.1], [0.5, 0.2, 0.3]])
    scores = assert_unchanged(student.multinomial_scores, *problem)
    assert_scores(scores, reference.multinomial_scores(*problem))


@check("spam_probability")
@pytest.mark.parametrize("shift", [0.0, -3000.0])
def test_small_posteriors(student, shift):
    """Normalises log scores, also when all of them are hugely negative."""
    scores = np.log([[0.1, 0.3], [0.04, 0.01], [0.2, 0.2]]) + shift
    assert_close(assert_unchanged(student.spam_probability, scores), np.array([0.75, 0.2, 0.5]))


@check("spam_probability")
def test_certain_posteriors(student):
    """Handles scores that lie far apart."""
    scores = np.array([[-5.0, -2000], [-2000, -5], [-9, -9]])
    assert_close(student.spam_probability(scores), np.array([0, 1, 0.5]))


@check("fit_gaussian")
def test_small_gaussian(student, reference):
    """Fits two classes, with a feature that is constant in one of them."""
    problem = np.vstack([COUNTS, [2, 5, 0]]), np.array([1, 0, 1, 1, 0]), 0.01
    assert_close(assert_unchanged(student.fit_gaussian, *problem), reference.fit_gaussian(*problem))


@check("gaussian_scores")
@pytest.mark.parametrize("offset", [0, 100])
def test_near_and_far(student, reference, offset):
    """Scores points near the means, then far from them."""
    means, variances = np.array([[1.0, 2, 0], [3, 0, 1]]), np.array([[1, 4, 0.5], [2, 1, 3]])
    problem = COUNTS + offset, LOG_PRIOR, means, variances
    scores = assert_unchanged(student.gaussian_scores, *problem)
    assert_scores(scores, reference.gaussian_scores(*problem))


@check("envelope_features")
@pytest.mark.parametrize(
    ("sender", "outsider"),
    [
        ("desk@post.example", 1),
        ("Desk@Campus.Example", 0),
        ("desk@campus.example.post.example", 1),
        ("desk@offcampus.example", 1),
    ],
)
def test_senders(student, sender, outsider):
    """Recognises the exact domain, and counts links."""
    emails = [mail("Hello", sender, links=3), mail("Notes"), mail("Slides", links=1)]
    expected = np.array([[outsider, np.log(4)], [0, 0], [0, np.log(2)]])
    assert_close(assert_unchanged(student.envelope_features, emails), expected)


@check("train_filter")
def test_tiny_filter(student, reference):
    """Learns from six emails, and scores new ones together or alone."""
    emails = [
        mail("Win cash, win now!", "a@shop.example", links=2),
        mail("Lab notes for now"),
        mail("Cash prize now", links=3),
        mail("The lab is closed now", "b@post.example"),
        mail("Win a prize now", "c@shop.example"),
        mail("Notes on the prize lecture", links=1),
    ]
    problem = emails, np.array([1, 0, 1, 0, 1, 0]), 0.1
    new = [mail("Cash, cash now now"), mail("Cash for the lab", "d@shop.example", 1), mail("Hi")]
    expected = reference.train_filter(*problem)(new)
    predict = assert_unchanged(student.train_filter, *problem)
    assert callable(predict), "Return a function that takes a list of emails."
    assert_close(predict(new), expected, atol=0.005, name="the probabilities")
    assert_close(predict(new[:1]), expected[:1], atol=0.005, name="the first probability, alone,")


@check("with_pairs")
@pytest.mark.parametrize(
    ("tokens", "pairs"), [(["we", "pay", "you"], ["we pay", "pay you"]), (["hi"], []), ([], [])]
)
def test_short_lists(student, tokens, pairs):
    """Adds the pairs after the tokens, in a new list."""
    assert_close(assert_unchanged(student.with_pairs, tokens), tokens + pairs)
