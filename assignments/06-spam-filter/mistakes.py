"""Wrong answers that we expect. A student whose output matches one gets its hint."""

import numpy as np

from grader.variants import equivalent, mistake

mistake("tokenise", "text.lower()", "text", hint="Lower the case first, or capitals get lost.")
mistake(
    "tokenise",
    '"[a-z0-9]+"',
    r'r"\w+"',
    hint=r"`\w` matches the underscore, which separates tokens here.",
)


@mistake("tokenise", hint="`split` cuts at white space only. Punctuation separates tokens too.")
def split_at_spaces(text):
    return text.lower().split()


mistake(
    "build_vocabulary",
    "set(document)",
    "document",
    hint="Count documents, not occurrences: a token that one document repeats counts once.",
)
mistake(
    "build_vocabulary",
    ">= min_documents",
    "> min_documents",
    hint="A token in exactly `min_documents` documents is kept.",
)
mistake("count_matrix", "+= 1", "= 1", hint="That records presence. Count every occurrence.")
mistake(
    "count_matrix",
    "vocabulary[token]",
    "list(vocabulary).index(token)",
    hint="A token's column is its value in the dictionary, not its position there.",
)
mistake(
    "fit_idf",
    "(counts > 0)",
    "counts",
    hint="Those are total counts. The document frequency counts each document once, however "
    "often it repeats the token.",
)
mistake(
    "fit_idf",
    "document_frequency)) + 1",
    "document_frequency))",
    hint="Add the final 1. Without it a token that occurs in every document would vanish.",
)
mistake(
    "tfidf",
    "counts * idf",
    "counts * fit_idf(counts)",
    hint="Use the weights that you are given. Refitting them on new mail changes what each feature "
    "means.",
)
mistake(
    "tfidf",
    "np.linalg.norm(weighted,",
    "np.linalg.norm(counts,",
    hint="Apply the weights first, and measure each row's length afterwards.",
)
mistake(
    "tfidf",
    ", out=np.zeros_like(weighted), where=lengths > 0",
    "",
    hint="A document with no known tokens gives 0/0. Leave its row at zero.",
)
mistake(
    "fit_multinomial",
    "smoothed.sum(axis=1, keepdims=True)",
    "(smoothed - alpha).sum(axis=1, keepdims=True)",
    hint="The smoothing is missing from the denominator, so a class's probabilities sum to more "
    "than 1. Each of the V tokens adds alpha to the total.",
)
mistake(
    "fit_multinomial",
    "smoothed.sum(axis=1, keepdims=True)",
    "((smoothed - alpha).sum(axis=1, keepdims=True) + alpha)",
    hint="The denominator gains alpha once for each of the V tokens, not once in all.",
)
mistake(
    "fit_multinomial",
    "np.log(sizes / len(y))",
    "sizes / len(y)",
    hint="Return the logarithm of the prior.",
)
mistake(
    "multinomial_scores",
    " + log_prior",
    "",
    hint="The prior is missing. Without it, a rare class is treated as if it were common.",
)


@mistake(
    "multinomial_scores",
    hint="The product underflows to zero before you take its logarithm. Take the logarithm on "
    "paper, where it turns the product into a sum.",
)
def log_of_the_product(counts, log_prior, log_theta):
    with np.errstate(divide="ignore"):
        return np.log(np.exp(log_prior) * np.prod(np.exp(log_theta) ** counts[:, None], axis=2))


@mistake(
    "spam_probability",
    hint="Both exponentials underflow, which leaves 0/0. Only the difference of the scores "
    "matters, so subtract before you exponentiate.",
)
def exponentiate_first(scores):
    with np.errstate(all="ignore"):
        return np.exp(scores[:, 1]) / np.exp(scores).sum(axis=1)


mistake(
    "spam_probability",
    "scores[:, 1] - scores[:, 0]",
    "scores[:, 0] - scores[:, 1]",
    hint="That is the probability of ham. Spam is class 1.",
)
mistake(
    "fit_gaussian",
    "group.var(axis=0)",
    "group.var(axis=0, ddof=1)",
    hint="Divide by the size of the class, not by one less.",
)
mistake(
    "fit_gaussian",
    "group.var(",
    "group.std(",
    hint="Those are standard deviations. Return variances.",
)
mistake(
    "fit_gaussian",
    "variances + epsilon",
    "variances",
    hint="Add `epsilon` to every variance, or a constant feature leads to a division by zero.",
)
mistake(
    "gaussian_scores",
    " + np.log(variances)",
    "",
    hint="The factor in front of the exponential depends on the class's variance, so it cannot be "
    "dropped: a wide class would win everywhere.",
)
mistake(
    "gaussian_scores",
    "log_prior - np.sum",
    "-np.sum",
    hint="The prior is missing. Add its logarithm to each class's score.",
)


@mistake(
    "gaussian_scores",
    hint="The density underflows to zero before you take its logarithm. Take the logarithm on "
    "paper, where it cancels the exponential.",
)
def log_of_the_density(X, log_prior, means, variances):
    density = np.exp(-((X[:, None] - means) ** 2) / 2 / variances) / np.sqrt(2 * np.pi * variances)
    with np.errstate(divide="ignore"):
        return log_prior + np.log(density.prod(axis=2))


mistake(
    "envelope_features",
    '"@campus.example"',
    '"campus.example"',
    hint="A domain that only contains or ends with ours is somebody else's. Compare all of it.",
)
mistake(
    "envelope_features",
    ".lower()",
    "",
    hint="The domain may be written in capitals. Lower its case before you compare.",
)
mistake(
    "train_filter",
    "tfidf(counts, idf)",
    "tfidf(counts, fit_idf(counts))",
    hint="The IDF weights are being refitted on the new mail, so an email's features depend on its "
    "neighbours. Keep the weights from training.",
)
mistake(
    "train_filter",
    "np.hstack([tfidf(counts, idf), envelope_features(batch)])",
    "tfidf(counts, idf)",
    hint="The filter sees only the text. Put the envelope features beside the TF-IDF vector.",
)
mistake(
    "train_filter",
    "np.hstack([tfidf(counts, idf), envelope_features(batch)])",
    "envelope_features(batch)",
    hint="The filter sees only the envelope. Put the TF-IDF vector beside it.",
)
mistake(
    "train_filter",
    "build_vocabulary(documents, 2)",
    "build_vocabulary(documents, 1)",
    hint="Keep only the tokens that occur in at least two training emails.",
)
mistake(
    "with_pairs",
    "tokens + [",
    "[",
    hint="Keep the single tokens too, in front of the pairs.",
)
mistake(
    "with_pairs",
    "pairwise(tokens)",
    "zip(tokens[::2], tokens[1::2])",
    hint="The pairs overlap: every token but the last starts one.",
)

equivalent(
    "build_vocabulary",
    "sorted(token for token, count in seen_in.items() if count >= min_documents)",
    "((token for token, count in seen_in.items() if count >= min_documents))",
    reason="The handout allows the columns in any order.",
)
equivalent(
    "train_filter",
    "steps: int = 15",
    "steps: int = 16",
    reason="Newton's method has converged by then, and the handout asks only for the minimum.",
)
equivalent(
    "train_filter",
    "np.zeros(X.shape[1]), 0.0",
    "np.zeros(X.shape[1]), 1.0",
    reason="The objective has one minimum, and the handout allows any way of reaching it.",
)
