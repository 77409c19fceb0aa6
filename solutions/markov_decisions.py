"""Markov decision processes: planning by value iteration, and learning by Q-learning."""

from collections.abc import Callable

import numpy as np

from solutions.bandits import epsilon_greedy

MDP = tuple[np.ndarray, np.ndarray, np.ndarray]  # (P, R, terminal)


def cliff_world(rows: int, columns: int, slip: float) -> MDP:
    """A grid, numbered row by row, with actions 0 to 3 for up, right, down and left.

    The bottom row holds the start, then a cliff, then the goal. A move costs 1, and a fall 20
    more. With probability `slip`, the move is replaced by a random one of the four.
    """
    cells: np.ndarray = np.arange(rows * columns)
    row = np.clip(cells[:, None] // columns + [-1, 0, 1, 0], 0, rows - 1)
    column = np.clip(cells[:, None] % columns + [0, 1, 0, -1], 0, columns - 1)
    intended = np.eye(len(cells))[row * columns + column]
    P = (1 - slip) * intended + slip * intended.mean(axis=1, keepdims=True)
    terminal = cells > (rows - 1) * columns
    return P, -1 - 20 * P[:, :, terminal][:, :, :-1].sum(axis=2), terminal


def simulator(mdp: MDP, start: int, rng: np.random.Generator) -> tuple[Callable, Callable]:
    """The functions `reset` and `step` of a world that follows `mdp` from the state `start`."""
    P, R, terminal = mdp
    state = start

    def reset() -> int:
        nonlocal state
        state = start
        return state

    def step(action: int) -> tuple[int, float, bool]:
        nonlocal state
        assert not terminal[state], "The episode is over. Call `reset` before the next `step`."
        reward, state = R[state, action], int(rng.multinomial(1, P[state, action]).argmax())
        return state, float(reward), bool(terminal[state])

    return reset, step


def action_values(mdp: MDP, values: np.ndarray, gamma: float) -> np.ndarray:
    """The (states, actions) table Q that looks one step ahead to the (states,) `values`."""
    P, R, terminal = mdp
    return np.where(terminal[:, None], 0, R + gamma * (P @ values))


def value_iteration(mdp: MDP, gamma: float, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """`(values, policy)`: the optimal values to within `tolerance`, and greedy actions for them."""
    _, _, terminal = mdp
    values = np.zeros(len(terminal))
    while True:
        before, values = values, action_values(mdp, values, gamma).max(axis=1)
        # Each later change is at most gamma times the one before it, which bounds their sum.
        if np.abs(values - before).max() * gamma / (1 - gamma) <= tolerance:
            return values, action_values(mdp, values, gamma).argmax(axis=1)


def policy_values(mdp: MDP, policy: np.ndarray, gamma: float) -> np.ndarray:
    """The exact value of each state under a policy that takes the action `policy[state]`."""
    P, R, terminal = mdp
    chosen, alive = (np.arange(len(policy)), policy), ~terminal
    system = np.eye(len(policy)) - gamma * alive[:, None] * P[chosen]
    return np.linalg.solve(system, alive * R[chosen])


def q_update(
    Q: np.ndarray,
    state: int,
    action: int,
    reward: float,
    next_state: int,
    done: bool,
    rate: float,
    gamma: float,
) -> np.ndarray:
    """A new table: `Q` after learning from one transition."""
    target = reward if done else reward + gamma * Q[next_state].max()
    Q = Q.copy()
    Q[state, action] += rate * (target - Q[state, action])
    return Q


def q_learning(
    Q: np.ndarray,
    reset: Callable[[], int],
    step: Callable[[int], tuple[int, float, bool]],
    steps: int,
    epsilon: float,
    rate: float,
    gamma: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """The table after `steps` ε-greedy steps of Q-learning, starting from `Q`."""
    state = reset()
    for _ in range(steps):
        action = epsilon_greedy(Q[[state]], epsilon, rng).item()
        next_state, reward, done = step(action)
        Q = q_update(Q, state, action, reward, next_state, done, rate, gamma)
        state = reset() if done else next_state
    return Q
