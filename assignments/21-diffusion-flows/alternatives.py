"""Right answers written another way. `grader audit` requires each to pass."""

import torch
from torch import nn

from grader.variants import alternative
from solutions.diffusion import diffuse

# Diffusion


@alternative("linear_schedule")
def by_a_loop(T, first, last):
    products = [1.0]
    for at in range(T):
        products.append(products[-1] * (1 - first - (last - first) * at / (T - 1)))
    return torch.tensor(products, dtype=torch.float64)


@alternative("forward_posterior")
def by_conditioning(Xt, X0, t, alpha_bar):
    now, before = alpha_bar[t].unsqueeze(1), alpha_bar[t - 1].unsqueeze(1)
    covariance = (now / before).sqrt() * (1 - before)
    mean = before.sqrt() * X0 + covariance / (1 - now) * (Xt - now.sqrt() * X0)
    return [mean, (1 - before - covariance**2 / (1 - now)).squeeze(1)]


alternative(
    "noise_loss",
    "(guess - noise).square().sum(dim=1).mean()",
    'nn.functional.mse_loss(guess, noise, reduction="sum") / len(X0)',
)


@alternative("ddpm_sample")
def with_the_larger_variance(denoiser, X, alpha_bar):
    for t in range(len(alpha_bar) - 1, 0, -1):
        beta = 1 - alpha_bar[t] / alpha_bar[t - 1]
        guess = denoiser(X, torch.tensor([t] * len(X), device=X.device))
        X = (X - beta / (1 - alpha_bar[t]).sqrt() * guess) / (1 - beta).sqrt()
        if t > 1:
            X = X + beta.sqrt() * torch.randn(X.shape[::-1], device=X.device).T
    return X


@alternative("ddim_sample")
def as_euler_steps(denoiser, X, alpha_bar, times):
    root, ratio = alpha_bar.sqrt(), (1 / alpha_bar - 1).sqrt()
    for at in range(len(times) - 1):
        t, s = times[at : at + 2]
        guess = denoiser(X, torch.tensor(t, device=X.device).expand(len(X)))
        X = root[s] * (X / root[t] + (ratio[s] - ratio[t]) * guess)
    return X


@alternative("train_diffusion")
def predicting_the_clean_point(network, X, alpha_bar, *, steps, batch_size, rate, device):
    X, alpha_bar = X.to(device), alpha_bar.to(device)
    optimiser = torch.optim.Adam(network.to(device).parameters(), rate)
    for _ in range(steps):
        t = 1 + torch.randint(len(alpha_bar) - 1, [batch_size], device=device)
        clean = X[torch.randint(len(X), [batch_size])]
        guess = network(diffuse(clean, t, alpha_bar, torch.randn_like(clean)), t)
        nn.functional.mse_loss(guess, clean).backward()
        optimiser.step()
        optimiser.zero_grad()

    def denoiser(Xt, t):
        kept = alpha_bar[t][:, None]
        return (Xt - kept.sqrt() * network(Xt, t)) / (1 - kept).sqrt()

    return denoiser


# Flows


@alternative("Coupling")
class ByChoosing(nn.Module):
    def __init__(self, mask, network):
        super().__init__()
        self.net, self.kept = network, nn.Parameter(mask == 1, requires_grad=False)

    def parts(self, X):
        out = self.net(torch.where(self.kept, X, 0))
        return out[:, : X.shape[1]].tanh(), out[:, X.shape[1] :]

    def forward(self, Z):
        s, b = self.parts(Z)
        return torch.where(self.kept, Z, Z * s.exp() + b), s[:, ~self.kept].sum(1)

    def inverse(self, X):
        s, b = self.parts(X)
        return torch.where(self.kept, X, (X - b) * (-s).exp()), -s[:, ~self.kept].sum(1)


@alternative("flow_log_density")
def by_a_return_trip(layers, X):
    for layer in layers[::-1]:
        X = layer.inverse(X)[0]
    total = torch.distributions.Normal(X.new_zeros(()), X.new_ones(())).log_prob(X).sum(1)
    for layer in layers:
        X, log_det = layer(X)
        total = total - log_det
    return total


# Other masks: the first half and then the second, and each used twice running.
alternative("train_flow", "torch.arange(d) % 2", "torch.arange(d) < d // 2")
alternative(
    "train_flow", "mask = 1 - mask", "mask = 1 - mask if len(layers) == depth // 2 else mask"
)
