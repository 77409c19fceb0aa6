"""Wrong answers that we expect. A student whose output matches one gets its hint."""

import numpy as np

from grader.variants import equivalent, mistake
from solutions.linear_classifiers import softmax, softmax_gradients

mistake(
    "perceptron",
    "<= 0",
    "< 0",
    hint="A score of exactly zero is a mistake too. Every score starts at zero, so a rule that "
    "lets it pass never makes its first update.",
)
mistake(
    "perceptron",
    "np.where(y == 1, 1.0, -1.0)",
    "y",
    hint="The rule needs signs of +1 and -1. With the label 0 in their place, a negative example "
    "always counts as a mistake and its update adds nothing.",
)
mistake(
    "perceptron",
    "b += sign",
    "pass",
    hint="The bias never moves, so the boundary is stuck at the origin. Update it with `w`.",
)
mistake(
    "perceptron",
    "if count == 0:",
    "if False:",
    hint="Stop after the first epoch without a mistake: nothing can change after it.",
)
mistake(
    "margin",
    "(2 * y - 1)",
    "y",
    hint="Multiply the scores by signs of +1 and -1. The label 0 wipes out the negative examples.",
)
mistake(
    "margin",
    "signed_scores.min()",
    "np.abs(signed_scores).min()",
    hint="Keep the sign: a point on the wrong side has a negative distance.",
)
mistake(
    "margin",
    " / np.linalg.norm(w)",
    "",
    hint="A score is not a distance: doubling `w` and `b` doubles it, but moves no boundary. "
    "Divide by the length of the weights.",
)
mistake(
    "mistake_bound",
    "np.linalg.norm(lifted, axis=1)",
    "np.linalg.norm(X, axis=1)",
    hint="The radius is that of the lifted examples: append the 1 before you take lengths.",
)
mistake(
    "mistake_bound",
    "margin(lifted, y, np.append(w, b), 0.0)",
    "margin(X, y, w, b)",
    hint="Gamma is the margin in the lifted space, where the bias counts towards the length.",
)
mistake(
    "mistake_bound",
    "if gamma > 0",
    "if gamma != 0",
    hint="A boundary that misclassifies a point proves nothing. Test the sign before you square.",
)


@mistake(
    "sigmoid",
    hint="The exponential overflows on the way to the answer. Only ever exponentiate a number "
    "that is at most zero, and remember that `np.where` computes both branches.",
)
def sigmoid_as_written(z):
    return 1 / (1 + np.exp(-z))


@mistake(
    "sigmoid",
    hint="Adding numbers near 1 and -1 leaves no digits for a tiny result. Use a fraction instead.",
)
def sigmoid_by_tanh(z):
    return (1 + np.tanh(z / 2)) / 2


mistake(
    "newton_step",
    "penalty), 0.0)",
    "penalty), penalty)",
    hint="The bias is being penalised. Its entry of the penalty matrix is zero.",
)
mistake(
    "newton_step",
    " + np.diag(penalties)",
    "",
    hint="The penalty has curvature too: it belongs in the Hessian as well as in the gradient.",
)
mistake(
    "newton_step",
    "(p - y)",
    "(p - (2 * y - 1))",
    hint="This gradient compares probabilities with labels of 0 and 1, not with signs.",
)
mistake(
    "newton_step",
    "np.full(len(w), penalty)",
    "np.full(len(w), penalty * len(X))",
    hint="The loss is summed over the examples. Averaging it makes the penalty n times too strong.",
)
mistake(
    "logistic_regression",
    "range(steps)",
    "range(15)",
    hint="Take the number of steps that `steps` asks for, even if the fit has not converged.",
)
mistake(
    "logistic_regression",
    "w, b = newton_step(X, y, w, b, penalty)",
    "old = np.append(w, b)\n        w, b = newton_step(X, y, w, b, penalty)\n"
    "        if (np.append(w, b) - old).max() <= 1e-8:\n            break",
    hint="A step that lowers every entry still moves them. Stop only on a small absolute change.",
)
mistake(
    "softmax",
    "logits - logits.max(axis=1, keepdims=True)",
    "logits",
    hint="The exponentials overflow or vanish. Shift each row so that its largest logit is zero.",
)
mistake(
    "softmax",
    "logits.max(axis=1, keepdims=True)",
    "logits.max()",
    hint="One shift for the whole array sends a low row to 0/0. Give each row its own shift.",
)
mistake(
    "softmax",
    "weights.sum(axis=1, keepdims=True)",
    "weights.sum(axis=0, keepdims=True)",
    hint="Your columns sum to 1. Each row is one example, so it is the rows that must.",
)


@mistake("softmax", hint="This is the softmax of each column. Work along each row, on axis 1.")
def softmax_of_columns(logits):
    weights = np.exp(logits - logits.max(axis=0))
    return weights / weights.sum(axis=0)


mistake("cross_entropy", "np.mean(", "np.sum(", hint="That is the sum. Take the mean over rows.")


@mistake(
    "cross_entropy",
    hint="The label's probability rounds to zero before you take its logarithm. Work from the "
    "shifted logits, with the second form of the loss.",
)
def log_of_softmax(logits, y):
    return -np.mean(np.log(softmax(logits)[np.arange(len(y)), y]))


mistake(
    "cross_entropy_gradient",
    "errors / len(y)",
    "errors",
    hint="That is the gradient of the summed loss. The mean's 1/n carries over to its gradient.",
)
mistake(
    "softmax_gradients",
    "upstream.sum(axis=0)",
    "upstream.mean(axis=0)",
    hint="The logits' gradient already holds the 1/n. For the bias, sum it over the rows.",
)
mistake(
    "softmax_regression",
    "b - rate * db",
    "b",
    hint="The biases never move. Without them the model cannot tell that a class is more common.",
)
mistake(
    "softmax_regression",
    "W - rate * dW, b - rate * db",
    "W + rate * dW, b + rate * db",
    hint="The gradient points uphill. Subtract it.",
)


@mistake(
    "softmax_regression",
    hint="The bias step sees the new weights. Compute both gradients before you update either.",
)
def one_after_the_other(X, y, n_classes, steps, rate):
    W, b = np.zeros((X.shape[1], n_classes)), np.zeros(n_classes)
    for _ in range(steps):
        W = W - rate * softmax_gradients(X, y, W, b)[0]
        b = b - rate * softmax_gradients(X, y, W, b)[1]
    return W, b


mistake(
    "confusion_matrix",
    "(y, predicted)",
    "(predicted, y)",
    hint="The matrix is transposed. Rows are true classes and columns are predictions.",
)
mistake(
    "confusion_matrix",
    "np.add.at(counts, (y, predicted), 1)",
    "counts[y, predicted] += 1",
    hint="With index arrays, `+=` adds to each entry once, however often it is named. Use a loop "
    "or `np.add.at`.",
)
mistake(
    "precision_recall",
    "predicted.sum(), y.sum()",
    "y.sum(), predicted.sum()",
    hint="The two are swapped. Precision divides by the predicted positives, and recall by the "
    "real ones.",
)
mistake(
    "precision_recall",
    " if flagged else 0.0",
    "",
    hint="When nothing is flagged the precision is 0/0, which counts as 0 here.",
)
mistake("roc_auc", 'side="right"', 'side="left"', hint="A tied pair counts one half, not 0.")
mistake("roc_auc", 'side="left"', 'side="right"', hint="A tied pair counts one half, not 1.")


@mistake(
    "roc_auc",
    hint="Sorting breaks ties by position, so your AUC depends on the order of the rows. Each tied "
    "pair counts one half: give equal scores their mean rank.",
)
def ranks_by_position(y, scores):
    ordered = y[np.argsort(scores, kind="stable")]
    return np.cumsum(1 - ordered)[ordered == 1].mean() / np.sum(y == 0)


mistake(
    "best_threshold",
    "np.append(np.unique(scores), np.inf)",
    "np.unique(scores)",
    hint="Every score, used as a threshold, flags at least itself. Try flagging nothing too.",
)
mistake(
    "best_threshold",
    "fp_cost * false_positives + fn_cost * false_negatives",
    "fn_cost * false_positives + fp_cost * false_negatives",
    hint="The costs are swapped. A false positive is an example of class 0 that you flag.",
)


@mistake("best_threshold", hint="A score equal to the threshold is flagged: compare with `>=`.")
def strictly_above(y, scores, fp_cost, fn_cost):
    costs = np.where(y == 1, fn_cost, fp_cost)
    return min(np.unique(scores), key=lambda cut: costs[(scores > cut) != y].sum())


equivalent(
    "softmax_regression",
    "np.zeros((X",
    "np.ones((X",
    reason="It adds one vector to every column of W, which the handout allows.",
)
equivalent(
    "softmax_regression",
    "np.zeros(n_classes)",
    "np.ones(n_classes)",
    reason="It adds one number to every bias, which the handout allows.",
)
