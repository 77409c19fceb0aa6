"""Wrong answers that we expect. A student whose output matches one gets its hint."""

import numpy as np

from grader.variants import equivalent, mistake
from solutions.least_squares import least_squares, soft_threshold

mistake(
    "polynomial_design",
    "np.arange(degree + 1)",
    "np.arange(degree, -1, -1)",
    hint="Your powers fall from left to right. Column j should hold the power j.",
)
mistake(
    "polynomial_design",
    "np.arange(degree + 1)",
    "np.arange(degree)",
    hint="The highest power is missing. Degree d needs d + 1 columns, for the powers 0 to d.",
)
mistake(
    "polynomial_design",
    "np.arange(degree + 1)",
    "np.arange(1, degree + 1)",
    hint="The column of ones is missing. The powers start at 0.",
)

mistake(
    "standardise",
    "np.where(is_constant, 1.0, X_train.std(axis=0))",
    "X_train.std(axis=0)",
    hint="A constant column has no spread, so you are dividing by zero. Divide that column by 1.",
)
mistake(
    "standardise",
    "np.ptp(X_train, axis=0) == 0",
    "X_train.std(axis=0) == 0",
    hint="Rounding can leave a constant column with a deviation of about 1e-17, which is not "
    "equal to 0. Compare the column's entries with each other instead.",
)
mistake(
    "standardise",
    "X_train.std(axis=0)",
    "X_train.std(axis=0, ddof=1)",
    hint="Your variance divides by n - 1. Here it divides by n.",
)


@mistake(
    "standardise",
    hint="You are using the statistics of X. Take them from X_train, so that new data go through "
    "the same transformation as the data that the model was fitted to.",
)
def by_own_statistics(X, X_train):
    return (X - X.mean(axis=0)) / np.where(np.ptp(X, axis=0) == 0, 1.0, X.std(axis=0))


mistake(
    "numerical_rank",
    "s > 1e-12 * s[0]",
    "s > 0",
    hint="Rounding leaves tiny singular values in place of zeros. Apply the handout's cut-off.",
)
mistake(
    "numerical_rank",
    "s > 1e-12 * s[0]",
    "s > 1e-12",
    hint="Your cut-off is a fixed number, so a change of units changes the rank. Make it relative "
    "to the largest singular value.",
)
mistake(
    "condition_number",
    "X.shape[1]",
    "min(X.shape)",
    hint="A wide matrix has dependent columns even if none of its singular values is small. "
    "Compare the rank with the number of columns.",
)
mistake(
    "condition_number",
    "s.max() / s.min()",
    "(s.max() / s.min()) ** 2",
    hint="That is the condition number of XᵀX, whose eigenvalues are the squares of the singular "
    "values of X.",
)

mistake(
    "null_space",
    "np.linalg.svd(X)",
    "np.linalg.svd(X, full_matrices=False)",
    hint="For a wide matrix the thin SVD gives only n of the p directions, and those that it "
    "leaves out are in the null space.",
)
mistake(
    "null_space",
    "Vt[numerical_rank(X) :].T",
    "Vt[numerical_rank(X) :]",
    hint="Your basis vectors are rows. Return them as columns.",
)
mistake(
    "null_space",
    "Vt[numerical_rank(X) :].T",
    "Vt[:, numerical_rank(X) :]",
    hint="np.linalg.svd returns the transpose of V: the singular vectors are its rows.",
)


@mistake(
    "least_squares",
    hint="You are solving the normal equations. XᵀX is singular for dependent columns, and "
    "otherwise has the square of the condition number: at 1e8, no digit is left. Factorise X.",
)
def by_normal_equations(X, y):
    return np.linalg.solve(X.T @ X, X.T @ y)


@mistake(
    "least_squares",
    hint="You are factorising XᵀX, in which rounding has already destroyed the small singular "
    "values. Factorise X itself.",
)
def by_svd_of_the_gram_matrix(X, y):
    U, s, Vt = np.linalg.svd(X.T @ X)
    keep = s > 1e-12 * s[0]
    return Vt[keep].T @ (U[:, keep].T @ (X.T @ y) / s[keep])


@mistake(
    "least_squares",
    hint="You are dividing by singular values that are only rounding error, which makes the "
    "weights huge. Leave out those that count as zero.",
)
def without_a_cut_off(X, y):
    U, s, Vt = np.linalg.svd(X, full_matrices=False)
    return Vt.T @ (U.T @ y / s)


mistake(
    "noise_variance",
    "(n - p)",
    "n",
    hint="Dividing by n underestimates the noise, because the fit has absorbed some. Use n - p.",
)
mistake(
    "noise_variance",
    "(n - p)",
    "(n - 1)",
    hint="Dividing by n - 1 allows for one fitted number, a mean. This fit has p of them.",
)
mistake(
    "coefficient_covariance",
    "variance * (V",
    "variance**2 * (V",
    hint="The argument is already a variance. Do not square it.",
)


@mistake(
    "coefficient_covariance",
    hint="Inverting XᵀX is right on paper, but loses twice as many digits as working from the "
    "singular values of X.",
)
def by_inverting(X, variance):
    return variance * np.linalg.inv(X.T @ X)


@mistake(
    "ridge",
    hint="You are penalising the intercept along with the weights, which pulls every prediction "
    "towards zero. Centre X and y, solve for w, and then recover b from the means.",
)
def penalised_intercept(X, y, penalty):
    n, p = X.shape
    stacked = np.vstack([np.column_stack([X, np.ones(n)]), np.sqrt(penalty) * np.eye(p + 1)])
    solution = least_squares(stacked, np.concatenate([y, np.zeros(p + 1)]))
    return solution[:-1], solution[-1]


mistake(
    "ridge",
    "y_mean - x_mean @ w",
    "y_mean",
    hint="The mean of y is the intercept for the centred columns. Convert it back, so that "
    "X @ w + b predicts from X as it was given.",
)
mistake(
    "ridge",
    "s**2 + penalty",
    "s**2 + len(y) * penalty",
    hint="Your penalty is n times too strong. The objective sums the squared errors; it does not "
    "average them.",
)
mistake(
    "ridge",
    "s**2 + penalty",
    "s**2 + penalty / 2",
    hint="Your penalty is half as strong as it should be. Both terms carry a half, so it cancels.",
)
mistake(
    "ridge",
    "s / (s**2 + penalty)",
    "s**2 / (s**2 + penalty)",
    hint="The factor s² / (s² + λ) scales the least-squares term, which itself divides by s.",
)
mistake(
    "ridge",
    "X - x_mean",
    "X",
    hint="Centre the columns of X before you factorise it.",
)

mistake(
    "choose_penalty",
    "y_valid - X_valid @ w - b",
    "y_train - X_train @ w - b",
    hint="Those are the training errors, which always favour the smallest penalty. Score each fit "
    "on the validation data.",
)
mistake(
    "choose_penalty",
    "ridge(X_train, y_train, penalty)",
    "ridge(X_valid, y_valid, penalty)",
    hint="You are fitting to the validation data. The fit must not see them.",
)
mistake(
    "choose_penalty",
    "X_valid @ w - b",
    "X_valid @ w",
    hint="Your predictions leave out the intercept.",
)
mistake(
    "choose_penalty",
    "np.mean(",
    "np.sum(",
    hint="Those are sums of squared errors. Return their means.",
)
mistake(
    "choose_penalty",
    "penalties[errors.argmin()]",
    "errors.argmin()",
    hint="That is the position of the best penalty. Return the penalty itself.",
)

mistake(
    "soft_threshold",
    "np.sign(z) * np.maximum(np.abs(z) - threshold, 0.0)",
    "z * (np.abs(z) > threshold)",
    hint="That is a hard threshold. The entries that survive must also move towards zero.",
)
mistake(
    "soft_threshold",
    "np.sign(z) * ",
    "",
    hint="A negative entry has lost its sign.",
)

mistake(
    "lasso",
    "residual, penalty)",
    "residual, len(y) * penalty)",
    hint="Your penalty is n times too strong. Some libraries average the squared errors; this "
    "objective sums them.",
)
mistake(
    "lasso",
    "residual, penalty)",
    "residual, penalty / len(y))",
    hint="Your penalty is n times too weak. Nothing in this objective is divided by n.",
)
mistake(
    "lasso",
    "residual, penalty)",
    "residual, penalty / 2)",
    hint="Your penalty is half as strong as it should be. The half before the squared error "
    "cancels the 2 from its derivative, so the threshold is the whole penalty.",
)
mistake(
    "lasso",
    "residual, penalty)",
    "residual, 2 * penalty)",
    hint="Your penalty is twice as strong as it should be. The threshold is the penalty itself.",
)
mistake(
    "lasso",
    "column @ residual, penalty) / squared_norms[j]",
    "column @ residual / squared_norms[j], penalty)",
    hint="Apply the threshold first, and divide by the column's squared length afterwards.",
)
mistake(
    "lasso",
    "np.flatnonzero(squared_norms)",
    "range(len(w))",
    hint="A constant column has length zero once centred, so its update is 0 / 0. Skip it.",
)
mistake(
    "lasso",
    "w.copy()",
    "w",
    hint="You stop after one sweep. If you keep the old weights to compare with, copy them: "
    "`old = w` only gives the same array a second name.",
)


@mistake(
    "lasso",
    hint="You update all the weights from the same old values, which can diverge. Each update "
    "must see the ones before it.",
)
def all_at_once(X, y, penalty, max_sweeps=1000):
    centred, w = X - X.mean(axis=0), np.zeros(X.shape[1])
    norms = np.sum(centred**2, axis=0)
    for _ in range(max_sweeps):
        products = centred.T @ (y - y.mean() - centred @ w) + norms * w
        w = soft_threshold(products, penalty) / np.where(norms > 0, norms, 1)
    return w, y.mean() - X.mean(axis=0) @ w


equivalent("lasso", "break", "pass", reason="Stopping early only saves time.")
equivalent(
    "lasso", "w - before", "w + before", reason="It never stops early, which costs only time."
)
equivalent(
    "lasso",
    "y - y_mean",
    "y + y_mean",
    reason="Centred columns are orthogonal to a constant, so shifting y changes no update.",
)
