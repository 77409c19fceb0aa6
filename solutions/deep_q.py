"""The two parts that steady Q-learning with a network: a replay buffer and a target network."""

import collections

import numpy as np
import torch
from torch import nn


class ReplayBuffer:
    """A memory of the latest transitions."""

    def __init__(self, capacity: int) -> None:
        """An empty buffer that holds at most `capacity` transitions."""
        self.transitions: collections.deque[tuple] = collections.deque(maxlen=capacity)

    def __len__(self) -> int:
        """How many transitions the buffer holds now."""
        return len(self.transitions)

    def add(
        self, state: np.ndarray, action: int, reward: float, next_state: np.ndarray, done: bool
    ) -> None:
        """Remember a transition. A full buffer forgets its oldest one to make room."""
        self.transitions.append((state.copy(), action, reward, next_state.copy(), done))

    def sample(self, batch_size: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """The arrays `(states, actions, rewards, next_states, done)` of a random batch."""
        batch = [self.transitions[at] for at in rng.integers(len(self), size=batch_size)]
        return tuple(np.array(column) for column in zip(*batch, strict=True))


def td_loss(
    network: nn.Module,
    target_network: nn.Module,
    states: torch.Tensor,
    actions: torch.Tensor,
    rewards: torch.Tensor,
    next_states: torch.Tensor,
    done: torch.Tensor,
    gamma: float,
) -> torch.Tensor:
    """The mean squared gap between the network's values of the actions taken and their targets."""
    with torch.no_grad():
        best_next = target_network(next_states).amax(dim=1)
        targets = torch.where(done, rewards, rewards + gamma * best_next)
    predictions = network(states).gather(1, actions[:, None]).flatten()
    return ((predictions - targets) ** 2).mean()
