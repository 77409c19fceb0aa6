"""The references of 23-reinforcement-learning, against every policy and every trajectory."""

import itertools

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.special import log_softmax, softmax
from scipy.stats import chisquare
from torch import nn

from benchmarks.published import a23_reinforcement_learning as published
from solutions import bandits, deep_q, markov_decisions, policy_gradients


@pytest.fixture
def rng():
    torch.manual_seed(0)
    return np.random.default_rng(0)


def test_epsilon_greedy(rng):
    actions = bandits.epsilon_greedy(np.tile([0.0, 2.0, 1.0, -1.0], (8000, 1)), 0.4, rng)
    assert chisquare(np.bincount(actions), [800, 5600, 800, 800]).pvalue > 1e-3


def test_estimates_are_sample_means(rng):
    actions, rewards = rng.integers(3, size=(40, 2)), rng.normal(size=(40, 2))
    values, counts = np.zeros((2, 3)), np.zeros((2, 3), dtype=int)
    for step_actions, step_rewards in zip(actions, rewards, strict=True):
        values, counts = bandits.update_estimates(values, counts, step_actions, step_rewards)
    for run, arm in np.ndindex(2, 3):
        arm_rewards = rewards[actions[:, run] == arm, run]
        assert (values[run, arm], counts[run, arm]) == pytest.approx(
            (arm_rewards.mean(), len(arm_rewards))
        )


def test_epsilon_greedy_outperforms_greedy():
    greedy, low_epsilon, high_epsilon = (
        published.testbed(epsilon, 0) for epsilon in (0, 0.01, 0.1)
    )
    assert greedy[0] == pytest.approx(0.36, abs=0.07)
    assert greedy[0] < low_epsilon[0] < high_epsilon[0] and greedy[1] < high_epsilon[1]


@pytest.mark.parametrize("gamma", [0.0, 0.6, 0.97])
def test_value_iteration_matches_the_best_of_all_policies(rng, gamma):
    P, R = rng.dirichlet(np.ones(5), (5, 3)), rng.normal(size=(5, 3))
    mdp, nonterminal_states = (P, R, np.arange(5) == 4), np.arange(4)
    solved = {
        policy: np.linalg.solve(
            np.eye(4) - gamma * P[nonterminal_states, policy, :4], R[nonterminal_states, policy]
        )
        for policy in itertools.product(range(3), repeat=4)
    }
    best = np.append(np.max(list(solved.values()), axis=0), 0)
    values, policy = markov_decisions.value_iteration(mdp, gamma, 1e-6)
    assert_allclose(values, best, rtol=0, atol=1e-6)
    assert_allclose(solved[tuple(policy[:4])], best[:4])
    assert_allclose(markov_decisions.policy_values(mdp, policy, gamma), best, atol=1e-12)


def test_q_learning_finds_the_values_of_the_shortest_routes(rng):
    world = markov_decisions.simulator(markov_decisions.cliff_world(2, 4, 0.0), 4, rng)
    Q = markov_decisions.q_learning(np.full((8, 4), 5.0), *world, 4000, 0.8, 1.0, 0.9, rng)
    moves_to_goal = np.array([4, 3, 2, 1, 5])
    assert_allclose(Q[:5].max(axis=1), -(1 - 0.9**moves_to_goal) / 0.1)
    assert Q[4, 1] == -21


def test_simulator_has_the_stated_slip_probability(rng):
    reset, step = markov_decisions.simulator(markov_decisions.cliff_world(3, 3, 0.4), 4, rng)
    reached = [(reset(), step(0)[0])[1] for _ in range(2000)]
    assert chisquare(np.bincount(reached)[[1, 3, 5, 7]], [1400, 200, 200, 200]).pvalue > 1e-3


def test_replay_buffer_samples_its_latest_transitions_uniformly(rng):
    buffer = deep_q.ReplayBuffer(4)
    for i in range(10):
        buffer.add(np.array([i]), i, i, np.array([i + 1]), i == 9)
    states, actions, rewards, next_states, done = buffer.sample(2000, rng)
    assert len(buffer) == 4 and actions.min() == 6
    assert chisquare(np.bincount(actions)[6:]).pvalue > 1e-3
    assert_allclose([states[:, 0], rewards, next_states[:, 0] - 1], [actions] * 3)
    assert (done == (actions == 9)).all()


def test_step_on_the_td_loss_of_a_table_is_a_q_update(rng):
    for done in (False, True):
        Q, table = rng.normal(size=(3, 2)), nn.Linear(3, 2, bias=False)
        table.weight.data, codes = torch.tensor(Q.T), np.eye(3)
        batch = [torch.tensor(np.array([value])) for value in (codes[0], 1, 0.7, codes[2], done)]
        deep_q.td_loss(table, table, *batch, 0.9).backward()
        expected = markov_decisions.q_update(Q, 0, 1, 0.7, 2, done, 0.5, 0.9)
        assert_allclose(Q - 0.25 * table.weight.grad.numpy().T, expected)


def test_discounted_returns(rng):
    rewards, done = rng.normal(size=(7, 3)), rng.random((7, 3)) < 0.3
    actual = policy_gradients.discounted_returns(torch.tensor(rewards), torch.tensor(done), 0.8)
    for t, i in np.ndindex(7, 3):
        terms = [0.8 ** (u - t) * rewards[u, i] for u in range(t, 7) if not done[t:u, i].any()]
        assert actual[t, i].item() == pytest.approx(sum(terms))


def test_reinforce_is_unbiased_over_all_trajectories(rng):
    """Two steps. The first is taken in state 0, and its action a leads to state a + 1."""
    table, R = rng.normal(size=(2, 3, 2))
    episodes = list(itertools.product(range(2), repeat=2))

    def compute_probability(table, a, b):
        return softmax(table[0])[a] * softmax(table[a + 1])[b]

    def compute_value(x):
        return sum(
            compute_probability(x.reshape(3, 2), a, b) * (R[0, a] + R[a + 1, b])
            for a, b in episodes
        )

    logits = torch.tensor(table, requires_grad=True)
    for batch in itertools.product(episodes, repeat=3):
        states = torch.tensor([[0, a + 1] for a, _ in batch]).T
        returns = torch.tensor([[R[0, a] + R[a + 1, b], R[a + 1, b]] for a, b in batch]).T
        loss = policy_gradients.reinforce_loss(logits[states], torch.tensor(batch).T, returns)
        (np.prod([compute_probability(table, *episode) for episode in batch]) * loss).backward()
    assert_allclose(-logits.grad.ravel(), approx_fprime(table.ravel(), compute_value), atol=1e-6)


def test_log_probabilities(rng):
    logits, actions = 500 * rng.normal(size=(2, 3, 4)), rng.integers(4, size=(2, 3))
    actual = policy_gradients.log_probabilities(torch.tensor(logits), torch.tensor(actions))
    assert_allclose(actual, (log_softmax(logits, 2) * np.eye(4)[actions]).sum(2), atol=1e-12)


@pytest.mark.parametrize(
    ("ratio", "advantage", "loss", "slope"),
    [
        (0.5, 1, -0.5, -0.5),
        (1.0, 1, -1.0, -1.0),
        (1.5, 1, -1.2, 0),
        (0.5, -1, 0.8, 0),
        (1.0, -1, 1.0, 1.0),
        (1.5, -1, 1.5, 1.5),
    ],
)
def test_ppo_in_each_region(ratio, advantage, loss, slope):
    new = torch.tensor([np.log(ratio) - 2], requires_grad=True)
    actual = policy_gradients.ppo_loss(new, torch.tensor([-2.0]), torch.tensor([advantage]), 0.2)
    actual.backward()
    assert (actual.item(), new.grad.item()) == pytest.approx((loss, slope))


def test_ppo_learns_to_swing_the_pendulums(rng):
    def run_episodes(policy):
        return policy_gradients.swing(policy, 32)

    policy = policy_gradients.pendulum_policy(16)
    assert run_episodes(policy)[2].mean() < -0.8
    options = {"rounds": 12, "epochs": 5, "rate": 0.02, "gamma": 0.9, "clip": 0.2}
    trained = policy_gradients.train_policy(policy, run_episodes, **options, device="cpu")
    assert run_episodes(trained)[2].mean() > -0.65
