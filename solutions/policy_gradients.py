"""Policy gradients: returns, REINFORCE, PPO's clipped loss, and pendulums to try them on."""

from collections.abc import Callable

import torch
from torch import nn


def discounted_returns(rewards: torch.Tensor, done: torch.Tensor, gamma: float) -> torch.Tensor:
    """The return from each step, with the (T, n) shape, the dtype and the device of `rewards`."""
    returns = rewards.clone()
    for t in reversed(range(len(rewards) - 1)):
        returns[t] += gamma * torch.where(done[t], 0, returns[t + 1])
    return returns


def log_probabilities(logits: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
    """The (T, n) log-probabilities of the (T, n) `actions`, given (T, n, n_actions) `logits`."""
    return logits.log_softmax(dim=2).gather(2, actions[:, :, None])[:, :, 0]


def reinforce_loss(
    logits: torch.Tensor, actions: torch.Tensor, returns: torch.Tensor
) -> torch.Tensor:
    """A number whose gradient is an unbiased estimate of minus the policy gradient."""
    _, n = returns.shape
    # The mean of the other episodes, which an episode's own actions cannot have influenced.
    baseline = (returns.sum(dim=1, keepdim=True) - returns) / (n - 1)
    return -(log_probabilities(logits, actions) * (returns - baseline)).sum() / n


def ppo_loss(
    log_probs: torch.Tensor, old_log_probs: torch.Tensor, advantages: torch.Tensor, clip: float
) -> torch.Tensor:
    """PPO's clipped loss, averaged over all the entries of three tensors of one shape."""
    ratios = torch.exp(log_probs - old_log_probs)
    clipped = ratios.clamp(1 - clip, 1 + clip)
    return -torch.minimum(ratios * advantages, clipped * advantages).mean()


def train_policy(
    policy: nn.Module,
    play: Callable[[nn.Module], tuple[torch.Tensor, ...]],
    *,
    rounds: int,
    epochs: int,
    rate: float,
    gamma: float,
    clip: float,
    device: str,
) -> nn.Module:
    """Train `policy` by PPO on `device`, with the episodes that `play` gives, and return it."""
    policy = policy.to(device)
    optimiser = torch.optim.Adam(policy.parameters(), lr=rate)
    for _ in range(rounds):
        states, actions, rewards, done = play(policy)
        returns = discounted_returns(rewards, done, gamma)
        advantages = returns - returns.mean(dim=1, keepdim=True)
        with torch.no_grad():
            old_log_probs = log_probabilities(policy(states), actions)
        for _ in range(epochs):
            optimiser.zero_grad()
            log_probs = log_probabilities(policy(states), actions)
            ppo_loss(log_probs, old_log_probs, advantages, clip).backward()
            optimiser.step()
    return policy


def pendulum_policy(width: int) -> nn.Module:
    """A network from a pendulum's state to the logits of pushing left, not at all, and right."""
    first, second = nn.Linear(3, width), nn.Linear(width, width)
    return nn.Sequential(first, nn.Tanh(), second, nn.Tanh(), nn.Linear(width, 3))


@torch.no_grad()
def swing(policy: nn.Module, n: int) -> tuple[torch.Tensor, ...]:
    """`(states, actions, rewards, done)` for n pendulums over 50 steps, on the policy's device.

    Each starts at rest, hanging roughly down. Angles are measured from the top, a state is
    (cos angle, sin angle, speed / 4), and the reward is the height less a small charge for speed.
    """
    weights = next(policy.parameters())
    angle, speed = torch.pi + weights.new_empty(n).uniform_(-0.5, 0.5), weights.new_zeros(n)
    history = []
    for _ in range(50):
        state = torch.stack([angle.cos(), angle.sin(), speed / 4], dim=1)
        action = torch.multinomial(policy(state).softmax(dim=1), 1)[:, 0]
        speed = speed + 0.1 * (10 * angle.sin() + 5 * (action - 1) - 0.2 * speed)
        angle = angle + 0.1 * speed
        history.append((state, action, angle.cos() - 0.01 * speed**2))
    states, actions, earned = map(torch.stack, zip(*history, strict=True))
    ends = torch.zeros_like(earned, dtype=torch.bool)
    ends[-1] = True
    return states, actions, earned, ends
