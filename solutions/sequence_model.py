"""An LSTM in torch, a linear baseline for it to beat, and two tasks on sequences."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import nn


def oscillations(n: int, length: int, frequency: float, seed: int) -> np.ndarray:
    """`n` recordings, as rows, of one damped oscillator that is started in different ways.

    `frequency` is in radians for each step. Every reading has noise of variance 0.04.
    """
    rng, t = np.random.default_rng(seed), np.arange(length)
    amplitude, phase = rng.uniform(0.5, 1.5, (n, 1)), rng.uniform(0, 2 * np.pi, (n, 1))
    position = amplitude * np.exp(-0.01 * t) * np.cos(frequency * t + phase)
    return position + rng.normal(0, 0.2, (n, length))


def next_step_pairs(recordings: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
    """Inputs and targets of shape `(n, length - 1, 1)`: each target is the next reading."""
    readings = torch.tensor(recordings[:, :, None], dtype=torch.float32)
    return readings[:, :-1], readings[:, 1:]


def copying_task(n: int, bits: int, lag: int, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Inputs that open with random signs, and targets that repeat them `lag` steps later.

    A second input is 1 while the answer is due. All else is zero.
    """
    signs = torch.tensor(np.random.default_rng(seed).choice([-1.0, 1.0], (n, bits)))
    X, Y = torch.zeros(n, lag + bits, 2), torch.zeros(n, lag + bits, 1)
    X[:, :bits, 0], X[:, lag:, 1], Y[:, lag:, 0] = signs, 1, signs
    return X, Y


def ar_forecast(training: np.ndarray, histories: np.ndarray, k: int) -> np.ndarray:
    """The next reading after each row of `histories`, by an AR(k) model fitted to `training`."""
    runs = np.concatenate(sliding_window_view(training, k + 1, axis=1))  # none spans two rows
    coefficients, *_ = np.linalg.lstsq(runs[:, :k], runs[:, k], rcond=None)
    return histories[:, -k:] @ coefficients


class SequenceModel(nn.Module):
    """One LSTM layer, and a linear layer that reads its hidden state at every step."""

    def __init__(self, d: int, m: int, outputs: int, forget_bias: float) -> None:
        """There are `d` inputs and `m` units. The forget gate's bias starts at `forget_bias`."""
        super().__init__()
        self.lstm = nn.LSTM(d, m, batch_first=True)
        self.readout = nn.Linear(m, outputs)
        with torch.no_grad():  # torch adds its two bias vectors, so only one gets the value
            self.lstm.get_parameter("bias_hh_l0").zero_()
            self.lstm.get_parameter("bias_ih_l0").zero_()[m : 2 * m] = forget_bias

    def forward(self, X: torch.Tensor) -> torch.Tensor:
        """The outputs, of shape `(n, T, outputs)`, for inputs of shape `(n, T, d)`."""
        states, _ = self.lstm(X)
        return self.readout(states)


def fit_sequences(
    model: nn.Module,
    X: torch.Tensor,
    Y: torch.Tensor,
    *,
    steps: int,
    rate: float,
    max_norm: float,
    device: str,
) -> nn.Module:
    """Train `model` on `device` to map `X` to `Y`, with Adam and clipping, and return it."""
    model, X, Y = model.to(device), X.to(device), Y.to(device)
    optimiser = torch.optim.Adam(model.parameters(), lr=rate)
    for _ in range(steps):
        optimiser.zero_grad()
        nn.functional.mse_loss(model(X), Y).backward()
        nn.utils.clip_grad_norm_(model.parameters(), max_norm)
        optimiser.step()
    return model
