"""Right answers written another way. `grader audit` requires each to pass."""

import numpy as np
import torch
from torch import nn

from grader.variants import alternative

# The plain RNN


@alternative("rnn_forward")
def with_columns(weights, X, h0):
    H, joined = np.zeros((*X.shape[:2], h0.shape[1])), np.vstack([weights["U"], weights["W"]]).T
    for n, t in np.ndindex(X.shape[:2]):
        H[n, t] = np.tanh(joined @ np.r_[X[n, t], H[n, t - 1] if t else h0[n]] + weights["b"])
    return H


@alternative("rnn_backward")
def step_by_step(upstream, weights, X, h0, H):
    gradients = {name: np.zeros_like(weights[name]) for name in "bWU"}
    dX, carried = np.zeros_like(X), 0
    for t in range(X.shape[1] - 1, -1, -1):
        before = H[:, t - 1] if t else h0
        z = X[:, t] @ weights["U"] + before @ weights["W"] + weights["b"]
        dz = (carried + upstream[:, t]) / np.cosh(z) ** 2
        gradients["U"] += X[:, t].T @ dz
        gradients["W"] += before.T @ dz
        gradients["b"] += dz.sum(0)
        dX[:, t], carried = dz @ weights["U"].T, dz @ weights["W"].T
    return [gradients, dX, carried]


@alternative("jacobian_norms")
def transposed_and_rescaled(W, states):
    product, logs = np.eye(len(W)), [0.0]
    for h in reversed(states):
        product = W @ np.diag(1 - h * h) @ product
        largest = np.linalg.svd(product, compute_uv=False)[0]
        product, logs = product / largest, [*logs, logs[-1] + np.log(largest)]
    return np.exp(logs)


@alternative("clip_global_norm")
def as_torch_does(gradients, max_norm):
    norm = np.linalg.norm([np.linalg.norm(gradient) for gradient in gradients.values()])
    factor = max_norm / (norm + 1e-6)
    return {k: factor * g for k, g in gradients.items()} if factor < 1 else gradients, norm


# The LSTM, with the four parts fused into one matrix


@alternative("lstm_cell")
def fused(weights, x, h, c):
    matrix = np.block([[weights[name + k] for k in "fiog"] for name in "UW"])
    z = np.hstack([x, h]) @ matrix + np.concatenate([weights["b" + k] for k in "fiog"])
    m = h.shape[1]
    (f, i, o), g = np.hsplit(1 / (1 + np.exp(-z[:, : 3 * m])), 3), np.tanh(z[:, 3 * m :])
    c = f * c + i * g
    return o * np.tanh(c), c, {"f": f, "i": i, "o": o, "g": g}


@alternative("lstm_cell_backward")
def fused_backward(dh_new, dc_new, weights, x, h, c, gates):
    f, i, o, g = map(gates.get, "fiog")
    c_new, d = f * c + i * g, x.shape[1]
    dc = dc_new + dh_new * o / np.cosh(c_new) ** 2
    dz = np.hstack([dc * c, dc * g, dh_new * np.tanh(c_new), dc * i])
    dz *= np.hstack([f - f * f, i - i * i, o - o * o, 1 - g * g])
    rows = np.hstack([x, h, np.ones((len(x), 1))]).T @ dz
    gradients = {
        name + k: block
        for name, blocks in {"U": rows[:d], "W": rows[d:-1], "b": rows[-1]}.items()
        for k, block in zip("fiog", np.split(blocks, 4, axis=-1), strict=True)
    }
    both = dz @ np.block([[weights[name + k] for k in "fiog"] for name in "UW"]).T
    return gradients, both[:, :d], both[:, d:], dc * f


alternative(
    "cell_gradient_norms",
    'direct[-1] * gates["f"]',
    'np.exp(np.log(direct[-1]) + np.log(gates["f"]))',
)

# Forecasting


@alternative("ar_forecast")
def by_normal_equations(training, histories, k):
    lags = np.array([row[t - k : t][::-1] for row in training for t in range(k, len(row))])
    coefficients = np.linalg.solve(lags.T @ lags, lags.T @ training[:, k:].ravel())
    return histories[:, ::-1][:, :k] @ coefficients


@alternative("SequenceModel")
class WithOneBias(nn.Module):
    def __init__(self, d, m, outputs, forget_bias):
        super().__init__()
        self.last = nn.Linear(m, outputs)
        self.from_state, self.from_input = nn.Linear(m, 4 * m, bias=False), nn.Linear(d, 4 * m)
        self.from_input.bias.data = torch.tensor([0.0, forget_bias, 0, 0]).repeat_interleave(m)

    def forward(self, X):
        h = c = X.new_zeros(len(X), self.last.in_features)
        outputs = []
        for x in X.unbind(1):
            i, f, g, o = (self.from_input(x) + self.from_state(h)).chunk(4, 1)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            h = o.sigmoid() * c.tanh()
            outputs.append(self.last(h))
        return torch.stack(outputs, 1)


@alternative("SequenceModel")
class WithHalfInEachBias(nn.Module):
    def __init__(self, d, m, outputs, forget_bias):
        super().__init__()
        self.cell, self.last = nn.LSTMCell(d, m), nn.Linear(m, outputs)
        for bias in self.cell.bias_ih, self.cell.bias_hh:
            nn.init.zeros_(bias)
            nn.init.constant_(bias[m : 2 * m], forget_bias / 2)

    def forward(self, X):
        state, outputs = None, []
        for t in range(X.shape[1]):
            state = self.cell(X[:, t], state)
            outputs.append(state[0])
        return self.last(torch.stack(outputs, 1))


@alternative("fit_sequences")
def clipping_by_hand(model, X, Y, *, steps, rate, max_norm, device):
    parameters = list(model.to(device).parameters())
    optimiser = torch.optim.Adam(parameters, rate)
    for _ in range(steps):
        ((model(X.to(device)) - Y.to(device)) ** 2).mean().backward()
        norm = torch.cat([p.grad.flatten() for p in parameters]).norm()
        for p in parameters:
            p.grad *= min(1, max_norm / norm)
        optimiser.step()
        model.zero_grad()
    return model.eval()
