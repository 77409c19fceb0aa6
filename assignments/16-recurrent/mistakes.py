"""Known wrong answers. Each must lose points, and a student who makes it gets its hint."""

from grader.variants import mistake

# The plain RNN

mistake(
    "rnn_forward",
    "np.stack(states,",
    "np.stack([h0, *states[:-1]],",
    hint="The states are one step late. `H[:, 0]` is the state after the first input, not h0.",
)
mistake(
    "rnn_forward",
    "np.stack(states,",
    "np.stack([h0, *states],",
    hint="The initial state is not one of the outputs: T inputs give T states.",
)
mistake(
    "rnn_forward",
    "h0, []",
    "0 * h0, []",
    hint="Start from the `h0` that you are given, which need not be zero.",
)
mistake(
    "rnn_forward",
    'weights["W"]',
    'weights["W"].T',
    hint="W is transposed. States are rows, and W multiplies them from the right.",
)
mistake(
    "rnn_forward",
    'h @ weights["W"]',
    'h0 @ weights["W"]',
    hint="Every step starts from h0. Carry each new state on to the next step.",
)

SUMS = """"U": np.einsum("ntd,ntm->dm", X, dZ),
        "W": np.einsum("ntk,ntm->km", previous, dZ),
        "b": dZ.sum(axis=(0, 1)),"""
mistake(
    "rnn_backward",
    SUMS,
    '"U": X[:, 0].T @ dZ[:, 0], "W": h0.T @ dZ[:, 0], "b": dZ[:, 0].sum(axis=0),',
    hint="The weights' gradients come from one step only. Every step uses them, so add with `+=`.",
)
mistake(
    "rnn_backward",
    "return gradients,",
    "return {name: total / H.shape[1] for name, total in gradients.items()},",
    hint="Sum the weights' gradients over time. Any averaging belongs to the loss.",
)
mistake(
    "rnn_backward",
    "previous, dZ",
    "H, dZ",
    hint="The state is off by one step. At step t, W multiplies the state from before that step.",
)
mistake(
    "rnn_backward",
    "h0[:, None], H[:, :-1]",
    "H[:, -1:], H[:, :-1]",
    hint="At the first step, `H[:, t - 1]` wraps round to the last state. Use h0 there.",
)
mistake(
    "rnn_backward",
    "(upstream[:, t] + dh)",
    "upstream[:, t]",
    hint="No gradient flows back through time. Add what the next step sends to `upstream`.",
)
mistake(
    "rnn_backward",
    "H[:, t] ** 2",
    "np.tanh(H[:, t]) ** 2",
    hint="H has been through tanh already, so the slope is 1 - H**2.",
)
mistake(
    "rnn_backward",
    'weights["W"].T',
    'weights["W"]',
    hint="On the way back, multiply by the transpose of W.",
)

mistake(
    "jacobian_norms",
    ", ord=2",
    "",
    hint="That is the Frobenius norm, numpy's default for a matrix. Pass 2 for the spectral norm.",
)
mistake(
    "jacobian_norms",
    "in jacobians]",
    "in jacobians[1:]]",
    hint="Lag 0 is missing. Its Jacobian is the identity, and there are T + 1 lags in all.",
)
mistake(
    "jacobian_norms",
    "states[::-1]",
    "states",
    hint="Lags count back from the end, so the first factor belongs to the last state.",
)
mistake(
    "jacobian_norms",
    "(jacobians[-1] * (1 - h**2)) @ W.T",
    "jacobians[-1] * np.linalg.norm((1 - h**2) * W, 2)",
    hint="A product of norms is only an upper bound. Multiply the matrices, then take the norm.",
)

mistake(
    "clip_global_norm",
    "factor * gradient",
    "np.clip(gradient, -max_norm, max_norm)",
    hint="Clipping each entry changes the gradient's direction. Scale them all by one factor.",
)
mistake(
    "clip_global_norm",
    "factor * gradient",
    "gradient * max_norm / max(np.linalg.norm(gradient), max_norm)",
    hint="Each array is clipped by its own norm. Use one norm, of all the arrays together.",
)
mistake(
    "clip_global_norm",
    "max(norm, max_norm)",
    "norm",
    hint="Small gradients are being scaled up. Leave them alone when the norm is within the limit.",
)
mistake(
    "clip_global_norm",
    "np.sqrt(sum(np.sum(gradient**2)",
    "(sum(np.linalg.norm(gradient)",
    hint="Norms do not add. Add the squares of all the entries, then take one square root.",
)

# The LSTM

mistake(
    "lstm_cell",
    'np.tanh(z["g"])',
    'sigmoid(z["g"])',
    hint="The candidate g uses tanh, so that it can lower the cell as well as raise it.",
)
mistake(
    "lstm_cell",
    "o * np.tanh(c_new)",
    "o * np.tanh(c)",
    hint="The new h shows the new cell state, not the old one.",
)
mistake(
    "lstm_cell",
    "f * c",
    "(1 - f) * c",
    hint="The forget gate is the share of the cell that is kept: multiply by f, not by 1 - f.",
)
mistake(
    "lstm_cell_backward",
    "total = dc_new + ",
    "total = ",
    hint="The cell's own path is lost. Add `dc_new` to the gradient that comes through the new h.",
)
mistake(
    "lstm_cell_backward",
    " + dh_new * o * (1 - squashed**2)",
    "",
    hint="The new h is made from the new c, so `dh_new` adds to the gradient for the new c.",
)
mistake(
    "lstm_cell_backward",
    "dh, total * f",
    "dh, dc_new * f",
    hint="The old c gets f times the whole gradient for the new c, including the part through h.",
)
mistake(
    "lstm_cell_backward",
    "np.tanh(f * c + i * g)",
    "np.tanh(c)",
    hint="The argument `c` is the old cell state. Work out the new one before you take its tanh.",
)
mistake(
    "lstm_cell_backward",
    "dh += ",
    "dh = ",
    hint="The old h feeds all four parts, so its gradient is a sum of four terms.",
)
mistake(
    "cell_gradient_norms",
    "lstm_cell_backward(dh,",
    "lstm_cell_backward(0 * dh,",
    hint="The full gradient has lost the routes through h. Hand each call's `dh` to the next.",
)
mistake(
    "cell_gradient_norms",
    "reversed(steps)",
    "steps",
    hint="Lags count back from the end, so go through the steps from the last to the first.",
)

# Forecasting

mistake(
    "ar_forecast",
    "sliding_window_view(training, k + 1, axis=1)",
    "sliding_window_view(training.reshape(1, -1), k + 1, axis=1)",
    hint="The recordings are joined end to end, so some runs of readings span two of them.",
)
mistake(
    "ar_forecast",
    "@ coefficients",
    "@ coefficients[::-1]",
    hint="The lags are in one order when you fit, and in the opposite order when you forecast.",
)
mistake(
    "SequenceModel",
    ", batch_first=True",
    "",
    hint="The LSTM is running across the batch instead of along time. Pass `batch_first=True`.",
)
mistake(
    "SequenceModel",
    '"bias_hh_l0").zero_()',
    '"bias_hh_l0").zero_()[m : 2 * m] = forget_bias',
    hint="torch adds its two bias vectors, so setting both doubles the forget bias.",
)
mistake(
    "SequenceModel",
    "[m : 2 * m]",
    "[:m]",
    hint="The first quarter of the bias is the input gate's. The order is i, f, g, o.",
)
mistake(
    "fit_sequences",
    "optimiser.zero_grad()",
    "pass",
    hint="torch adds each gradient to the last. Call `optimiser.zero_grad()` before every step.",
)
mistake(
    "fit_sequences",
    "optimiser.step()",
    "pass",
    hint="`backward` only computes the gradients. `optimiser.step()` is what changes the weights.",
)
mistake(
    "fit_sequences",
    "nn.utils.clip_grad_norm_(model.parameters(), max_norm)",
    "pass",
    hint="The step uses unclipped gradients. Clip them between `backward` and `step`.",
)
mistake(
    "fit_sequences",
    "clip_grad_norm_",
    "clip_grad_value_",
    hint="That clips each entry on its own. Clip by the global norm, with `clip_grad_norm_`.",
)
mistake(
    "fit_sequences",
    "model(X), Y)",
    'model(X), Y, reduction="sum")',
    hint="The loss is a mean. A sum makes the gradients larger, so more steps are clipped.",
)
