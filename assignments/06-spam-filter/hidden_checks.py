"""Only the judge sees these. They carry the points."""

import numpy as np
import pytest

from grader.checks import assert_close, assert_learns, assert_unchanged, check

from .public_checks import assert_scores, assert_vocabulary, dense, mail

TOKENS = ["the", "free", "room", "7", "gift", "exam", "a", "loan", "draft", "lucky", "b2"]
SHAPES = [(9, 5, 2), (14, 6, 4), (7, 1, 3), (3, 8, 2)]  # examples, features, classes


def documents(n):
    rng = np.random.default_rng(n)
    popularity = 0.7 ** np.arange(len(TOKENS))
    lengths = [0 if i == 2 else rng.integers(3, 10) for i in range(n)]
    return [rng.choice(TOKENS, m, p=popularity / popularity.sum()).tolist() for m in lengths]


def counts_and_labels(n, v, k):
    rng = np.random.default_rng([n, v, k])
    y = rng.permutation(np.append(np.arange(k), rng.integers(k, size=n - k)))
    counts = rng.poisson(1.0, (n, v)).astype(float)
    counts[np.arange(n), rng.integers(v, size=n)] += 1  # no row is empty
    return counts, y


def log_shares(rng, *shape):
    return np.log(rng.dirichlet(np.full(shape[-1], 2.0), shape[:-1]))


@check("tokenise")
@pytest.mark.parametrize("text", ["Quiz at Zoo 90 quiz", "a B2b deal  for\tYOU\nand you", "x"])
def test_plain_texts(student, reference, text):
    """Returns every word and number, in order and in lower case."""
    assert_close(student.tokenise(text), reference.tokenise(text))


@check("tokenise")
@pytest.mark.parametrize(
    "text",
    ["...we're No.1!!", "snake_case/e-mail@x.example", "[50%] ^off^ `now` \\3.14", " ?! ", ""],
)
def test_punctuation(student, reference, text):
    """Splits at every other character, and returns no empty tokens."""
    assert_close(student.tokenise(text), reference.tokenise(text))


@check("vocabulary")
@pytest.mark.parametrize(("n", "least"), [(8, 1), (8, 2), (15, 4), (5, 3), (1, 1), (1, 2)])
def test_vocabularies(student, reference, n, least):
    """Keeps the tokens that enough different documents hold, and numbers them from 0."""
    vocabulary = assert_unchanged(student.build_vocabulary, documents(n), least)
    assert_vocabulary(vocabulary, list(reference.build_vocabulary(documents(n), least)))


def shuffled_vocabulary(tokens):
    columns = np.random.default_rng(0).permutation(len(tokens)).tolist()
    return dict(zip(tokens, columns, strict=True))


@check("count_matrix", weight=2)
@pytest.mark.parametrize("n", [1, 6, 13])
def test_counts(student, reference, n):
    """Counts each token in its own column, whatever the order of the words."""
    vocabulary = shuffled_vocabulary(TOKENS)
    expected = reference.count_matrix(documents(n), vocabulary)
    for version in documents(n), [document[::-1] for document in documents(n)]:
        assert_close(dense(assert_unchanged(student.count_matrix, version, vocabulary)), expected)


@check("count_matrix")
@pytest.mark.parametrize("kept", [1, 4])
def test_unknown_tokens(student, reference, kept):
    """Ignores tokens that are not in the vocabulary."""
    problem = documents(7), shuffled_vocabulary([*TOKENS[1 : 1 + kept], "unused"])
    counts = assert_unchanged(student.count_matrix, *problem)
    assert_close(dense(counts), reference.count_matrix(*problem))


@check("tfidf", weight=2)
@pytest.mark.parametrize(("n", "v"), [(9, 5), (4, 12), (1, 3)])
def test_idf(student, reference, n, v):
    """`fit_idf` is right, also for tokens in every document or in none."""
    counts = np.column_stack([counts_and_labels(n, v, 1)[0], np.zeros(n), np.full(n, 3.0)])
    assert_close(assert_unchanged(student.fit_idf, counts), reference.fit_idf(counts))


@check("tfidf")
@pytest.mark.parametrize(("n", "v"), [(9, 5), (4, 12), (1, 3)])
def test_rows(student, reference, n, v):
    """`tfidf` applies the given weights and scales each row to length 1."""
    problem = counts_and_labels(n, v, 1)[0], np.linspace(1, 3.5, v)
    assert_close(dense(assert_unchanged(student.tfidf, *problem)), reference.tfidf(*problem))


@check("tfidf")
def test_empty_rows(student, reference):
    """`tfidf` copes with documents of no known tokens, or of just one."""
    problem = np.array([[0.0, 0, 0], [1, 0, 0], [0, 2, 5], [0, 0, 0]]), np.array([1, 2.2, 1.3])
    assert_close(dense(student.tfidf(*problem)), reference.tfidf(*problem))


@check("fit_multinomial")
@pytest.mark.parametrize(("n", "v", "k"), SHAPES)
def test_priors(student, reference, n, v, k):
    """The log prior follows the number of documents in each class."""
    problem = *counts_and_labels(n, v, k), 0.7
    assert_close(student.fit_multinomial(*problem)[0], reference.fit_multinomial(*problem)[0])


@check("fit_multinomial", weight=2)
@pytest.mark.parametrize("alpha", [1.0, 0.03])
@pytest.mark.parametrize(("n", "v", "k"), SHAPES)
def test_word_probabilities(student, reference, n, v, k, alpha):
    """The log word probabilities are right, also for a token that never occurs."""
    counts, y = counts_and_labels(n, v, k)
    problem = np.column_stack([counts, np.zeros(n)]), y, alpha
    _, log_theta = assert_unchanged(student.fit_multinomial, *problem)
    assert_close(log_theta, reference.fit_multinomial(*problem)[1])


def assert_document_scores(student, reference, n, v, k, repeats):
    rng = np.random.default_rng([k, v, n])
    counts = repeats * counts_and_labels(n, v, 1)[0]
    counts[1:2] = 0
    problem = counts, log_shares(rng, k), log_shares(rng, k, v)
    scores = assert_unchanged(student.multinomial_scores, *problem)
    assert_scores(scores, reference.multinomial_scores(*problem))


@check("multinomial_scores")
@pytest.mark.parametrize(("n", "v", "k"), [*SHAPES, (1, 4, 3)])
def test_short_documents(student, reference, n, v, k):
    """Scores short and empty documents."""
    assert_document_scores(student, reference, n, v, k, 1)


@check("multinomial_scores")
def test_long_documents(student, reference):
    """Scores documents of thousands of words."""
    assert_document_scores(student, reference, 5, 30, 2, 90)


@check("spam_probability")
@pytest.mark.parametrize("n", [1, 7])
def test_posteriors(student, reference, n):
    """Gives the probability of class 1 for each row."""
    scores = np.random.default_rng(n).normal(-6, 2, (n, 2))
    chance = assert_unchanged(student.spam_probability, scores)
    assert_close(chance, reference.spam_probability(scores))


@check("spam_probability")
def test_extreme_posteriors(student, reference):
    """Handles scores far from zero, and far from each other."""
    scores = np.array([[-4000, -4001.5], [1200, 1202], [-3, -1], [-1500, -20], [-7, -2600]])
    assert_close(student.spam_probability(scores), reference.spam_probability(scores))


@check("fit_gaussian")
@pytest.mark.parametrize(("n", "d", "k", "epsilon"), [(20, 4, 2, 1e-9), (31, 2, 3, 1e-9)])
def test_gaussian_fits(student, reference, n, d, k, epsilon):
    """Fits the prior, the means and the variances."""
    counts, y = counts_and_labels(n, d, k)
    problem = np.random.default_rng(n).normal(counts, 1 + y[:, None]), y, epsilon
    assert_close(assert_unchanged(student.fit_gaussian, *problem), reference.fit_gaussian(*problem))


@check("fit_gaussian")
@pytest.mark.parametrize("epsilon", [1e-3, 0.4])
def test_no_spread(student, reference, epsilon):
    """Adds epsilon to every variance, also for a constant feature or a class of one example."""
    X = np.array([[1.0, 7, -2], [3, 7, 0.5], [0, 7, 4], [2, 7, 1], [-5, 7, 1]])
    problem = X, np.array([0, 0, 1, 0, 0]), epsilon
    assert_close(student.fit_gaussian(*problem), reference.fit_gaussian(*problem))


def assert_point_scores(student, reference, n, d, k, spread):
    rng = np.random.default_rng([n, d, k])
    model = log_shares(rng, k), rng.normal(size=(k, d)), rng.uniform(0.3, 3, (k, d))
    problem = rng.normal(0, spread, (n, d)), *model
    scores = assert_unchanged(student.gaussian_scores, *problem)
    assert_scores(scores, reference.gaussian_scores(*problem))


@check("gaussian_scores", weight=2)
@pytest.mark.parametrize(("n", "d", "k"), [*SHAPES, (1, 4, 3)])
def test_near_points(student, reference, n, d, k):
    """Scores points under classes with different priors and variances."""
    assert_point_scores(student, reference, n, d, k, 1.0)


@check("gaussian_scores")
@pytest.mark.parametrize(("d", "spread"), [(3, 200.0), (900, 1.0)])
def test_tiny_densities(student, reference, d, spread):
    """Scores points whose density underflows: far from the means, or with many features."""
    assert_point_scores(student, reference, 4, d, 2, spread)


@check("envelope_features")
@pytest.mark.parametrize("links", [[0, 4, 1, 12, 2], [5]])
def test_ordinary_envelopes(student, reference, links):
    """Marks outsiders, and takes the logarithm of one more than the number of links."""
    senders = ["x@shop.example", "y@campus.example"]
    emails = [mail("See below", senders[i % 2], m) for i, m in enumerate(links)]
    features = assert_unchanged(student.envelope_features, emails)
    assert_close(features, reference.envelope_features(emails))


@check("envelope_features")
def test_near_misses(student, reference):
    """Accepts the campus domain in any letter case, and nothing that only resembles it."""
    senders = [
        "IT@CAMPUS.EXAMPLE",
        "campus.example@shop.example",
        "it@mycampus.example",
        "it@mail.campus.example",
        "it@campus.example.win.example",
        "it@campus-example",
    ]
    emails = [mail("Reset your password", sender) for sender in senders]
    assert_close(student.envelope_features(emails), reference.envelope_features(emails))


def inbox(reference, n):
    emails, y = reference.make_emails(n, np.random.default_rng(n))
    return [*emails, mail("")], np.append(y, 0)


@check("train_filter", weight=3)
@pytest.mark.parametrize(("n", "penalty"), [(14, 0.05), (60, 0.3), (35, 6.0)])
def test_probabilities(student, reference, n, penalty):
    """Gives the probabilities of the model that the handout describes."""
    problem = *inbox(reference, n), penalty
    new = [*inbox(reference, 25)[0], mail("Unheard-of words", "q@post.example", 9)]
    predict = assert_unchanged(student.train_filter, *problem)
    assert_close(predict(new), reference.train_filter(*problem)(new), atol=0.005)


@check("train_filter", hint="Learn the vocabulary and the weights once, from the training mail.")
def test_one_at_a_time(student, reference):
    """An email's probability depends on its words, and not on the rest of the list."""
    predict = student.train_filter(*inbox(reference, 40), 0.2)
    new = [*inbox(reference, 6)[0], mail("Free cash offer"), mail("Meeting notes draft")]
    together = predict(new)
    assert together[-2] > together[-1]
    assert_close(np.concatenate([predict([email]) for email in new]), together, atol=1e-6)


@check("train_filter", weight=2)
def test_new_mail(student, reference, rng):
    """Reaches an accuracy of 0.86 on new mail."""

    def accuracy(chance, y):
        assert chance.shape == y.shape, "Return one probability for each email."
        return np.mean((chance > 0.5) == y)

    training, held_out = reference.make_emails(600, rng), reference.make_emails(2000, rng)
    assert_learns(
        student.train_filter, *training, 0.5, held_out=held_out, metric=accuracy, at_least=0.86
    )


@check("with_pairs")
@pytest.mark.parametrize(
    "tokens", [["no", "fee", "no", "fee", "ever"], ["to", "be"], ["z", "z", "z"], ["only"], []]
)
def test_pairs(student, reference, tokens):
    """Adds every pair of neighbours after the tokens, and leaves its argument alone."""
    assert_close(assert_unchanged(student.with_pairs, tokens), reference.with_pairs(tokens))
