"""The references of assignment 06 against independent oracles, and the results it reproduces."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB

from benchmarks.published import a06_spam_filter as published
from benchmarks.published.a06_spam_filter import counts_of, texts_of
from solutions import naive_bayes as bayes
from solutions import spam_filter as spam

PATTERN = r"[^\W_]+"
HANDOUT = Path(__file__).parents[2] / "assignments/06-spam-filter/assignment.md"


@pytest.fixture(scope="module")
def mail():
    return published.make_mail()


def test_tokens_and_pairs_match_sklearn():
    analyse = CountVectorizer(token_pattern=PATTERN, ngram_range=(1, 2)).build_analyzer()
    for text in "Don't pay $20!", "top_deal: B2B, b2b\nnow", "one", "":
        assert spam.with_pairs(spam.tokenise(text)) == analyse(text)


def test_counts_and_tfidf_match_sklearn(mail):
    training, held_out = texts_of(mail[0][0][:30]), [*texts_of(mail[1][0][:20]), "unheard of"]
    counts, held_out_counts = counts_of(training, held_out)
    counter = CountVectorizer(token_pattern=PATTERN, min_df=2).fit(training)
    assert spam.build_vocabulary(list(map(spam.tokenise, training)), 2) == counter.vocabulary_
    assert_array_equal(held_out_counts, counter.transform(held_out).toarray())
    oracle = TfidfVectorizer(token_pattern=PATTERN, min_df=2).fit(training)
    assert_allclose(spam.fit_idf(counts), oracle.idf_)
    assert_allclose(spam.tfidf(held_out_counts, oracle.idf_), oracle.transform(held_out).toarray())


@pytest.mark.parametrize("classes", [2, 4])
def test_multinomial_matches_sklearn(classes):
    rng = np.random.default_rng(classes)
    counts, y = rng.poisson(1.0, (40, 7)), rng.integers(classes, size=40)
    oracle, model = MultinomialNB(alpha=0.3).fit(counts, y), bayes.fit_multinomial(counts, y, 0.3)
    assert_allclose(model[0], oracle.class_log_prior_)
    assert_allclose(model[1], oracle.feature_log_prob_)
    held_out = np.vstack([counts, 500 * counts])
    scores = bayes.multinomial_scores(held_out, *model)
    assert_allclose(scores, oracle.predict_joint_log_proba(held_out))
    if classes == 2:
        assert_allclose(
            bayes.spam_probability(scores), oracle.predict_proba(held_out)[:, 1], atol=1e-12
        )


def test_gaussian_matches_sklearn():
    rng = np.random.default_rng(5)
    y = rng.integers(3, size=50)
    X = np.column_stack([rng.normal(y[:, None], 1 + y[:, None], (50, 3)), np.ones(50)])
    oracle = GaussianNB(var_smoothing=1e-3).fit(X, y)
    model = bayes.fit_gaussian(X, y, oracle.epsilon_)
    assert_allclose(model[1:], [oracle.theta_, oracle.var_])
    log_posterior = special.log_softmax(bayes.gaussian_scores(30 * X, *model), axis=1)
    assert_allclose(log_posterior, oracle.predict_log_proba(30 * X), atol=1e-7)


def test_filter_matches_a_sklearn_pipeline(mail):
    (emails, y), held_out = mail[0], mail[1][0][:200]
    vectoriser = TfidfVectorizer(token_pattern=PATTERN, min_df=2).fit(texts_of(emails))

    def extract_features(batch):
        header_features = [
            [e["sender"].split("@")[1] != "campus.example", np.log(1 + len(e["links"]))]
            for e in batch
        ]
        return np.hstack([vectoriser.transform(texts_of(batch)).toarray(), header_features])

    oracle = LogisticRegression(C=2, solver="newton-cg", tol=1e-10).fit(extract_features(emails), y)
    expected = oracle.predict_proba(extract_features(held_out))[:, 1]
    assert_allclose(spam.train_filter(emails, y, 0.5)(held_out), expected, atol=1e-6)


def test_each_model_approaches_the_bayes_accuracy_of_its_features(mail):
    text_bound, overall_bound = published.bayes_accuracies()
    assert f"[{text_bound:.3f}, {overall_bound:.3f}]" in HANDOUT.read_text()
    text_accuracy, overall_accuracy = published.accuracies(*mail)
    assert text_bound - 0.025 < text_accuracy < text_bound + 0.015 < overall_accuracy
    assert overall_bound - 0.025 < overall_accuracy < overall_bound + 0.015


def test_word_order_is_detected_only_with_bigrams():
    assert published.word_order_accuracies() == pytest.approx([0.5, 1], abs=0.035)


def test_copied_features_make_naive_bayes_overconfident(mail):
    once, tenfold = published.overconfidence(*mail)
    assert abs(once) < 0.025 and tenfold > 0.12
