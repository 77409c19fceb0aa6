"""ε-greedy agents on many-armed bandits, with many independent runs side by side."""

import numpy as np


def epsilon_greedy(values: np.ndarray, epsilon: float, rng: np.random.Generator) -> np.ndarray:
    """An integer array of shape (runs,): one ε-greedy action for each row of `values`."""
    runs, arms = values.shape
    explores = rng.random(runs) < epsilon
    return np.where(explores, rng.integers(arms, size=runs), values.argmax(axis=1))


def update_estimates(
    values: np.ndarray, counts: np.ndarray, actions: np.ndarray, rewards: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The new `(values, counts)`, after run r pulls arm `actions[r]` and gets `rewards[r]`."""
    values, counts = values.copy(), counts.copy()
    pulled = np.arange(len(values)), actions
    counts[pulled] += 1
    values[pulled] += (rewards - values[pulled]) / counts[pulled]
    return values, counts


def run_bandits(
    means: np.ndarray, epsilon: float, steps: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The `(actions, rewards)`, each (runs, steps), of one agent on each row of `means`."""
    runs = len(means)
    values, counts = np.zeros(means.shape), np.zeros(means.shape, dtype=int)
    actions, rewards = np.empty((runs, steps), dtype=int), np.empty((runs, steps))
    for t in range(steps):
        actions[:, t] = epsilon_greedy(values, epsilon, rng)
        rewards[:, t] = rng.normal(means[np.arange(runs), actions[:, t]])
        values, counts = update_estimates(values, counts, actions[:, t], rewards[:, t])
    return actions, rewards
