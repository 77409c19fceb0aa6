"""The ten-armed bandit experiment."""

from collections.abc import Iterator

import numpy as np

from solutions.bandits import run_bandits

from . import Figure


def testbed(epsilon: float, seed: int) -> tuple[float, float]:
    """The share of best pulls and the mean reward, in the last 100 of 1000 steps of 300 runs."""
    rng = np.random.default_rng(seed)
    means = rng.normal(size=(300, 10))
    actions, rewards = run_bandits(means, epsilon, 1000, rng)
    return (actions[:, -100:] == means.argmax(axis=1)[:, None]).mean(), rewards[:, -100:].mean()


def figures() -> Iterator[Figure]:
    # By ε, repeat and measure.
    results = np.array([[testbed(e, seed) for seed in range(10)] for e in (0.1, 0.01, 0.0)])
    greedy, (shares, rewards) = results[-1, :, 0], results.mean(axis=1).T
    yield Figure(
        "Ten arms: greedy's share of best pulls at step 1000 (Pirim)",
        "about 36%",
        f"{greedy.mean():.0%} ({greedy.min():.0%} to {greedy.max():.0%} in 10 repeats)",
    )
    yield Figure(
        "Ten arms: ε = 0.1 leads ε = 0.01 and greedy at step 1000 (Pirim)",
        "qualitative",
        f"best pulls {', '.join(f'{share:.0%}' for share in shares)}; "
        f"reward {', '.join(f'{reward:.2f}' for reward in rewards)}",
    )
