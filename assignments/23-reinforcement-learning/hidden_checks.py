"""Only the judge sees these. They carry the points."""

import numpy as np
import pytest
import torch

from grader.checks import assert_gradient, assert_learns, assert_unchanged, check, run_inside

from .public_checks import (
    arrays,
    assert_actions,
    assert_agrees,
    assert_draws_from_rng,
    assert_epsilon_greedy,
    assert_plans,
    assert_ppo,
    assert_q_learning,
    assert_replays,
    assert_same_training,
    assert_td,
    assert_testbed,
    assert_unbiased,
    assert_updates,
    ppo_results,
    td_problem,
    td_results,
    use_buffer,
)

# Bandits


@check("agent", hint="Each row decides for itself whether to explore, and explores all the arms.")
@pytest.mark.parametrize("epsilon", [0.6, 0.15, 0.0, 1.0])
def test_epsilon_greedy(student, rng, epsilon):
    """Chooses each arm as often as it should, with and without ties."""
    rows = [[-0.5, -2.0, -0.7, -0.1], [3.0, 1.0, 2.0, 0.0], [0.0, 1.5, 1.5, -1.0]]
    assert_epsilon_greedy(student, rows, epsilon, 3000, rng)
    assert_actions(student.epsilon_greedy(np.zeros((1, 5)), epsilon, rng), (1,), 5)
    if epsilon == 1:
        assert_draws_from_rng(lambda rng: student.epsilon_greedy(np.zeros((40, 5)), 1.0, rng))


@check("agent", hint="Try a single run, and an arm's first pull.")
@pytest.mark.parametrize(("runs", "arms"), [(9, 4), (1, 6), (3, 1)])
def test_update(student, reference, runs, arms):
    """Updates the mean and the count of the arm that each run pulled."""
    rng = np.random.default_rng(10)
    values, rewards = arrays(11, (runs, arms), runs)
    counts, actions = rng.integers(4, size=(runs, arms)), rng.integers(arms, size=runs)
    assert_updates(student, reference, values * (counts > 0), counts, actions, rewards)


@check("testbed", hint="Choose from the estimates, which start at 0, and update at every step.")
@pytest.mark.parametrize(("runs", "steps"), [(120, 30), (1, 1000)])
def test_greedy_testbed(student, rng, runs, steps):
    """A greedy agent always pulls an arm with the best running mean."""
    assert_testbed(student, *arrays(12, (runs, 10)), 0.0, steps, rng)


@check("testbed", hint="Pass `epsilon` and `rng` on at every step, and learn from every pull.")
@pytest.mark.parametrize(("epsilon", "arms"), [(0.1, 10), (0.7, 4)])
def test_exploring_testbed(student, rng, epsilon, arms):
    """An ε-greedy agent explores as often as it should, with noise from `rng`."""
    (means,) = arrays(13, (150, arms))
    assert_testbed(student, means, epsilon, 60, rng)
    assert_draws_from_rng(
        lambda rng: assert_unchanged(student.run_bandits, means[:5], epsilon, 4, rng)[1]
    )


# Planning


def random_mdp(seed, states, actions, terminals, shift=0.0):
    rng = np.random.default_rng(seed)
    P = rng.dirichlet(np.full(states, 0.3), (states, actions))
    return P, rng.normal(shift, size=(states, actions)), rng.permutation(states) < terminals


@check("planning", weight=2, hint="Every entry in the row of a terminal state is 0.")
@pytest.mark.parametrize(("states", "actions", "terminals"), [(6, 3, 2), (4, 7, 0), (5, 1, 1)])
def test_action_values(student, reference, states, actions, terminals):
    """Looks one step ahead in random worlds."""
    mdp = random_mdp(14, states, actions, terminals)
    values = arrays(15, states)[0] * ~mdp[2]
    assert_agrees(student, reference, "action_values", mdp, values, 0.85)


@check("planning", weight=2, hint="Try negative rewards, tied actions and a discount of 0.")
def test_value_iteration(student, reference):
    """Finds the optimal values and an optimal policy."""
    assert_plans(student, reference, random_mdp(16, 9, 4, 2), 0.9, 1e-7)
    assert_plans(student, reference, random_mdp(17, 5, 3, 0, shift=-3.0), 0.7, 1e-7)
    assert_plans(student, reference, random_mdp(18, 4, 6, 1), 0.0, 1e-7)
    assert_plans(student, reference, reference.cliff_world(4, 5, 0.0), 0.95, 1e-7)


@check("planning", hint="Stop by the largest change of any state, and allow for the discount.")
@pytest.mark.parametrize(("shift", "tolerance"), [(2.0, 0.05), (-4.0, 1e-4)])
def test_tolerance(student, reference, shift, tolerance):
    """Is within the tolerance even when some values converge slowly."""
    P, R, terminal = random_mdp(19, 6, 2, 0, shift)
    P[0], terminal[3:] = np.eye(6)[0], True  # state 0 is never left, and so is the slowest
    assert_plans(student, reference, (P, R, terminal), 0.96, tolerance)


# Q-learning


@check("q_learning", weight=2, hint="Try a move that stays put, and a row that is all negative.")
@pytest.mark.parametrize(
    "transition", [(3, 2, -0.7, 1, False), (2, 0, 1.3, 2, False), (0, 1, 0.4, 4, True)]
)
def test_q_update(student, reference, transition):
    """Moves one entry towards its target, in the middle of an episode and at its end."""
    Q = arrays(20, (5, 3))[0] - 3
    assert_agrees(student, reference, "q_update", Q, *transition, 0.3, 0.8)


@check("q_learning", weight=3, hint="Act on the current state's row, update, and then move on.")
@pytest.mark.parametrize(("epsilon", "steps"), [(0.0, 60), (0.45, 250), (1.0, 80)])
def test_q_learning(student, reference, rng, epsilon, steps):
    """Acts ε-greedily, and learns from every transition."""
    Q = arrays(21, (6, 4))[0]
    assert_q_learning(student, reference.q_update, Q, steps, epsilon, 0.35, 0.7, rng)


@check("q_learning", weight=2)
def test_learns(student, reference, rng):
    """Finds the shortest safe route past a cliff, and its value, within 500 steps."""
    P, R, terminal = reference.cliff_world(3, 4, 0.0)
    states, actions = rng.permutation(12), rng.permutation(4)
    mdp = P[np.ix_(states, actions, states)], R[np.ix_(states, actions)], terminal[states]
    start = int(np.flatnonzero(states == 8)[0])
    state, budget = start, 500

    def reset():
        nonlocal state
        state = start
        return state

    def step(action):
        nonlocal state, budget
        budget -= 1
        assert budget >= 0, "Training took more than 500 steps."
        reward, state = mdp[1][state, action], int(mdp[0][state, action].argmax())
        return state, float(reward), bool(mdp[2][state])

    def earned_and_believed(Q, at):
        return np.array([reference.policy_values(mdp, Q.argmax(axis=1), 0.9)[at], Q[at].max()])

    def gap_to_the_optimal_value(predictions, labels):
        return np.abs(predictions - labels).max()

    assert_learns(
        student.q_learning,
        *(np.zeros((12, 4)), reset, step, 500, 0.2, 0.8, 0.9, rng),
        held_out=(start, reference.value_iteration(mdp, 0.9, 1e-9)[0][start]),
        predict=earned_and_believed,
        metric=gap_to_the_optimal_value,
        at_most=0.3,  # one wasted move loses 0.59
    )


# Deep Q-learning


@check("replay", weight=3, hint="Sample among the stored transitions, and keep only the latest.")
@pytest.mark.parametrize(("capacity", "count"), [(9, 4), (6, 6), (4, 15), (1, 3)])
def test_replay(student, rng, capacity, count):
    """Samples whole transitions evenly, before and after it fills up."""
    assert_replays(student, capacity, count, 1500, rng)


@check("replay", hint="Store copies of `state` and `next_state`, and draw only from `rng`.")
def test_replay_is_self_contained(student, rng):
    """Depends neither on arrays that the caller reuses nor on other generators."""
    assert_replays(student, 5, 8, 40, rng, reuse=True)
    assert_draws_from_rng(
        lambda rng: run_inside(use_buffer, student.ReplayBuffer, 6, 7, 30, False, rng)[1][2]
    )


@check("td_loss", weight=2, hint="Try a batch of one, and one in which every episode ends.")
@pytest.mark.parametrize("done", [[0, 1, 0, 0, 1, 0, 0], [0], [1, 1]])
def test_td_loss(student, reference, done):
    """Gives the right loss, with and without ends of episodes."""
    assert_td(student, reference, [0], *td_problem(22, done, 3, 6, 4), 0.75)


@check("td_loss")
def test_td_gradient(student, reference):
    """The network's gradient agrees with finite differences of the loss."""
    weights, *rest = *td_problem(23, [0, 0, 1, 0, 0], 2, 4, 3), 0.6

    def backward(upstream, *weights):
        gradients = run_inside(td_results, student.td_loss, weights, *rest)[1]
        return [upstream * gradient.numpy() for gradient in gradients]

    assert_gradient(
        lambda *w: run_inside(td_results, reference.td_loss, w, *rest)[0], backward, *weights
    )


@check("td_loss", weight=2, hint="Compute the targets inside `torch.no_grad()`, or detach them.")
def test_frozen_target(student, reference):
    """No gradient flows through the targets, even when one network plays both parts."""
    weights, target_weights, batch = td_problem(24, [0, 0, 0, 1, 0, 0], 4, 5, 2)
    assert_td(student, reference, [0, 2], weights, target_weights, batch, 0.95)
    assert_td(student, reference, [1], weights, None, batch, 0.95)


# Policy gradients


@check("returns", hint="Try one step, one column, and discounts of 0 and 1.")
@pytest.mark.parametrize(
    ("steps", "n", "gamma"), [(7, 4, 0.9), (1, 3, 0.6), (400, 1, 0.1), (5, 2, 1.0), (3, 6, 0.0)]
)
def test_returns(student, reference, steps, n, gamma):
    """Discounts the rewards to the last row."""
    rewards, done = torch.tensor(*arrays(25, (steps, n))), torch.zeros(steps, n, dtype=torch.bool)
    assert_agrees(student, reference, "discounted_returns", rewards, done, gamma)


@check("returns", hint="The reward of a step that is `done` counts, but none after it does.")
@pytest.mark.parametrize("gamma", [0.8, 1.0])
def test_returns_with_endings(student, reference, gamma):
    """Stops at the end of each episode."""
    rewards, luck = map(torch.tensor, arrays(26, (9, 5), (9, 5)))
    assert_agrees(student, reference, "discounted_returns", rewards, luck > 0.4, gamma)


@check("reinforce", weight=2, hint="Try a single step, and logits of ±1000.")
@pytest.mark.parametrize(
    ("shape", "scale"), [((5, 2, 3), 1.0), ((1, 4, 2), 2.0), ((4, 1, 2), 1.0), ((3, 6, 5), 400.0)]
)
def test_log_probabilities(student, reference, shape, scale):
    """Picks out the log-probability of each action taken."""
    actions = np.random.default_rng(27).integers(shape[2], size=shape[:2])
    logits = scale * torch.tensor(*arrays(28, shape))
    assert_agrees(student, reference, "log_probabilities", logits, torch.tensor(actions))


@check("reinforce", weight=3, hint="An episode's own returns must not enter its baseline.")
@pytest.mark.parametrize(("steps", "n", "count"), [(1, 3, 4), (3, 2, 2), (2, 3, 2)])
def test_unbiased(student, steps, n, count):
    """Averaged over every possible batch, the gradient is minus the true policy gradient."""
    assert_unbiased(student, 29, steps, n, count)


def ppo_problem(seed, shape, centre=-3.0):
    change, old, advantages = np.random.default_rng(seed).normal(size=(3, *shape))
    return centre + 0.5 * (old + change), centre + 0.5 * old, advantages


@check("ppo", hint="With a positive advantage, only a high ratio is clipped.")
@pytest.mark.parametrize(("shape", "centre"), [((7, 4), -3.0), ((15,), -990.0)])
def test_ppo_gains(student, reference, shape, centre):
    """Gives the right loss and gradient for positive advantages."""
    log_probs, old_log_probs, advantages = ppo_problem(30, shape, centre)
    assert_ppo(student, reference, log_probs, old_log_probs, np.abs(advantages), 0.3)


@check("ppo", weight=2, hint="With a negative advantage, only a low ratio is clipped.")
@pytest.mark.parametrize("clip", [0.1, 0.35])
def test_ppo_mixed(student, reference, clip):
    """Gives the right loss and gradient for advantages of both signs."""
    log_probs, old_log_probs, advantages = ppo_problem(31, (5, 8))
    assert_ppo(student, reference, log_probs, old_log_probs, advantages, clip)
    assert_ppo(student, reference, old_log_probs, old_log_probs, advantages, clip)


@check("ppo")
def test_ppo_gradient(student, reference):
    """The gradient agrees with finite differences of the loss."""
    log_probs, *rest = *ppo_problem(32, (3, 6)), 0.25
    assert_gradient(
        lambda x: run_inside(ppo_results, reference.ppo_loss, x, *rest)[0],
        lambda upstream, x: upstream * run_inside(ppo_results, student.ppo_loss, x, *rest)[1],
        log_probs,
    )


@check("train_policy", hint="Check the advantages, and keep one optimiser for all the rounds.")
def test_single_epochs(student, reference):
    """With one step in each round, ends at the right weights."""
    assert_same_training(student, reference, 33, rounds=4, epochs=1, rate=0.05, gamma=0.6, clip=0.3)


@check("train_policy", hint="The old log-probabilities stay fixed through a round, and no longer.")
def test_many_epochs(student, reference):
    """With several steps in each round, ends at the right weights."""
    assert_same_training(student, reference, 34, rounds=3, epochs=5, rate=0.07, gamma=0.9, clip=0.1)


# Width, episodes and rounds.
SMALL, LARGE = (8, 6, 2), (128, 4096, 30)


def train_on_targets(train_policy, width, n, rounds, device):
    """The devices on which the policy played, and its parameters before and after training.

    It brings its own task, since the handout defines the pendulum only after the question.
    """
    layers = torch.nn.Linear(3, width), torch.nn.Tanh(), torch.nn.Linear(width, 3)
    policy, devices = torch.nn.Sequential(*layers), []
    before = [parameter.detach().clone() for parameter in policy.parameters()]

    def play(policy):
        states = next(policy.parameters()).new_empty(50, n, 3).normal_()
        actions = torch.distributions.Categorical(logits=policy(states)).sample()
        done = torch.zeros_like(actions, dtype=torch.bool)
        done[-1] = True
        devices.append(states.device.type)
        return states, actions, (actions == states.argmax(dim=2)).float(), done

    options = {"rounds": rounds, "epochs": 5, "rate": 0.005, "gamma": 0.9, "clip": 0.2}
    after = list(train_policy(policy, play, **options, device=device).parameters())
    return devices + [p.device.type for p in after], before, [p.detach().cpu() for p in after]


@check("train_policy", gpu_only=True, hint="Move the policy to `device` before the first round.")
def test_many_episodes_on_gpu(student, device):
    """Trains a policy on thousands of episodes at once, on the GPU."""
    size = LARGE if device == "cuda" else SMALL
    devices, before, after = run_inside(train_on_targets, student.train_policy, *size, device)
    assert devices == [device] * (size[2] + len(before)), "Not every round ran on the device."
    for old, new in zip(before, after, strict=True):
        assert (new.shape, new.dtype) == (old.shape, old.dtype), "A shape or a dtype has changed."
        assert new.isfinite().all(), "A weight is not finite."
        assert not torch.equal(old, new), "A layer was never trained."
