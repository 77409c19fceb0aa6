"""These travel in the handout, so students can read them."""

import itertools

import numpy as np
import pytest
import torch
from torch import nn

from grader.checks import assert_close, assert_distribution, assert_unchanged, check, run_inside


def arrays(seed, *shapes):
    """Fixed arrays of short numbers."""
    rng = np.random.default_rng(seed)
    return [np.round(rng.normal(size=shape), 2) for shape in shapes]


def assert_agrees(student, reference, name, *arguments):
    got = assert_unchanged(getattr(student, name), *arguments)
    expected = getattr(reference, name)(*arguments)
    assert_close(got, expected, atol=1e-6, name=f"the result of `{name}`")


def assert_actions(actions, shape, count):
    """`actions` is an integer array of this shape, with entries from 0 to `count` - 1."""
    is_whole = isinstance(actions, np.ndarray) and actions.dtype.kind in "iu"
    assert is_whole, "The actions should be a numpy array of integers."
    assert actions.shape == shape, f"The actions should have shape {shape}, not {actions.shape}."
    assert np.isin(actions, range(count)).all(), f"Actions should be from 0 to {count - 1}."


def assert_draws_from_rng(draw):
    first, again, other = (draw(np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert np.array_equal(first, again), "Equal generators gave different results. Use only `rng`."
    assert not np.array_equal(first, other), "Different generators gave the same result."


def assert_explores(estimates, actions, epsilon):
    """Where one action is clearly best, the others are taken as often as exploring explains."""
    ranked = np.sort(estimates, axis=-1)
    taken = np.take_along_axis(estimates, actions[..., None], axis=-1)[..., 0]
    is_greedy, is_clear = taken > ranked[..., -1] - 1e-9, ranked[..., -1] > ranked[..., -2] + 1e-9
    assert epsilon > 0 or is_greedy.all(), "With ε = 0, an action did not have the best estimate."
    other = epsilon * (1 - 1 / estimates.shape[-1])
    assert_distribution(
        np.where(is_greedy[is_clear], "the greedy action", "another action"),
        size=is_clear.sum(),
        probabilities={"the greedy action": 1 - other, "another action": other},
    )


# Bandits


def assert_epsilon_greedy(student, rows, epsilon, copies, rng):
    rows = np.array(rows)
    values, arms = np.tile(rows, (copies, 1)), rows.shape[1]
    actions = assert_unchanged(student.epsilon_greedy, values, epsilon, rng)
    assert_actions(actions, (len(values),), arms)
    for at, row in enumerate(rows):
        names = ["a best arm" if x == row.max() else f"arm {arm}" for arm, x in enumerate(row)]
        chances = {name: epsilon / arms * names.count(name) for name in names}
        chances["a best arm"] += 1 - epsilon
        chosen = np.array(names)[actions[at :: len(rows)]]
        assert_distribution(chosen, size=copies, probabilities=chances)


@check("agent", hint="Each row decides for itself whether to explore, and explores all the arms.")
@pytest.mark.parametrize("epsilon", [0.0, 1.0, 0.3])
def test_epsilon_greedy(student, rng, epsilon):
    """Chooses each arm as often as it should."""
    assert_epsilon_greedy(student, [[0.1, 0.7, -0.2], [-1.0, -3.0, -2.0]], epsilon, 3000, rng)


def assert_updates(student, reference, *arguments):
    got = assert_unchanged(student.update_estimates, *arguments)
    expected = reference.update_estimates(*arguments)
    assert_close(got, expected, like_types=False, name="(values, counts)")


@check("agent")
def test_update(student, reference):
    """Updates the mean and the count of the arm that each run pulled."""
    values, counts = np.array([[0.0, 2.0, 1.0], [4.0, 0.0, 1.0]]), np.array([[0, 3, 1], [2, 0, 5]])
    assert_updates(student, reference, values, counts, np.array([1, 1]), np.array([6.0, -1.0]))


def assert_testbed(student, means, epsilon, steps, rng):
    """The rewards have the right noise, and each action suits the rewards that came before it."""
    (runs, arms), result = means.shape, student.run_bandits(means, epsilon, steps, rng)
    assert isinstance(result, (tuple, list)) and len(result) == 2, "Return (actions, rewards)."
    actions, rewards = result
    assert_actions(actions, (runs, steps), arms)
    assert np.shape(rewards) == (runs, steps), f"The rewards should have shape {(runs, steps)}."
    noise = rewards - np.take_along_axis(means, actions, axis=1)
    is_fresh = len(np.unique(noise.round(9))) > 0.9 * noise.size
    assert is_fresh, "Every reward should have new noise of its own, in each run and at each step."
    assert_distribution(noise, size=noise.size, mean=0, variance=1)
    pulls = np.eye(arms)[actions]
    totals, counts = (
        np.pad(x, [(0, 0), (1, 0), (0, 0)]).cumsum(axis=1)[:, :-1]  # over the earlier steps
        for x in (pulls * rewards[:, :, None], pulls)
    )
    assert_explores(totals / np.maximum(counts, 1), actions, epsilon)


@check("testbed", hint="Choose from the estimates, which start at 0, and update at every step.")
@pytest.mark.parametrize("epsilon", [0.0, 0.4])
def test_testbed(student, rng, epsilon):
    """Pays noisy rewards, and acts ε-greedily on their running means."""
    assert_testbed(student, *arrays(1, (100, 3)), epsilon, 20, rng)


# Planning

# From state 0, action 0 stays and earns 1, and action 1 tries for state 1. From there, action 0
# cashes in and reaches state 2, which is terminal: its rewards are never paid.
SMALL_MDP = (
    np.array([[[1, 0, 0], [0.5, 0.5, 0]], [[0, 0, 1], [1, 0, 0]], [[0, 0, 1], [1, 0, 0]]]),
    np.array([[1.0, 0.0], [20.0, 0.0], [3.0, 7.0]]),
    np.array([False, False, True]),
)


@check("planning")
def test_action_values(student, reference):
    """Looks one step ahead in a world of three states."""
    assert_agrees(student, reference, "action_values", SMALL_MDP, np.array([2.0, 4.0, 0.0]), 0.5)


def assert_plans(student, reference, mdp, gamma, tolerance):
    best = reference.value_iteration(mdp, gamma, 1e-11)[0]
    Q = reference.action_values(mdp, best, gamma)
    result = assert_unchanged(student.value_iteration, mdp, gamma, tolerance)
    assert isinstance(result, (tuple, list)) and len(result) == 2, "Return (values, policy)."
    values, policy = result
    assert_close(values, best, rtol=0, atol=tolerance + 1e-10, name="the values")
    assert_actions(policy, best.shape, Q.shape[1])
    losses = best - Q[np.arange(len(Q)), policy]
    assert losses.max() <= 2 * tolerance + 1e-10, (
        f"In state {losses.argmax()}, the policy's action is worth {losses.max():.3g} less than "
        "the best one."
    )


@check("planning")
@pytest.mark.parametrize("gamma", [0.9, 0.1])
def test_value_iteration(student, reference, gamma):
    """Finds the optimal values and policy, for a patient agent and an impatient one."""
    assert_plans(student, reference, SMALL_MDP, gamma, 1e-6)


@check("planning", hint="A small change in one sweep does not yet mean a small error.")
def test_tolerance(student, reference):
    """Is within the tolerance even when the values converge slowly."""
    endless = np.ones((1, 2, 1)), np.array([[1.0, 0.5]]), np.array([False])
    assert_plans(student, reference, endless, 0.95, 0.1)


# Q-learning


@check("q_learning")
@pytest.mark.parametrize("done", [False, True])
def test_q_update(student, reference, done):
    """Moves one entry towards its target, in the middle of an episode and at its end."""
    Q = np.array([[1.0, 2.0], [8.0, 4.0], [0.0, -1.0]])
    assert_agrees(student, reference, "q_update", Q, 0, 1, 3.0, 1, done, 0.25, 0.5)


def assert_q_learning(student, q_update, Q, steps, epsilon, rate, gamma, rng):
    """Watch the agent in a random world whose last state is terminal, then replay what it did."""
    world, last, transitions, faults = np.random.default_rng(2), len(Q) - 1, [], []
    state, is_new = None, True

    def reset():
        nonlocal state, is_new
        if state is not None and not is_new:
            faults.append("`reset` was called in the middle of an episode.")
        state, is_new = int(world.integers(last)), True
        return state

    def step(action):
        nonlocal state, is_new
        if state is None:
            faults.append("`step` was called with no episode under way. Call `reset` first.")
        reached, reward = int(world.integers(last + 1)), round(world.normal(), 2)
        transitions.append((state, action, reward, reached, reached == last))
        state, is_new = None if reached == last else reached, False
        return reached, reward, reached == last

    got = assert_unchanged(student.q_learning, Q, reset, step, steps, epsilon, rate, gamma, rng)
    assert not faults, faults[0]
    assert len(transitions) == steps, f"Call `step` {steps} times, not {len(transitions)}."
    actions, rows = np.array([transition[1] for transition in transitions]), []
    assert_actions(actions, (steps,), Q.shape[1])
    for transition in transitions:
        rows.append(Q[transition[0]])
        Q = q_update(Q, *transition, rate, gamma)
    assert_close(got, Q, name="the table")
    assert_explores(np.array(rows), actions, epsilon)
    if epsilon == 1:
        assert len(set(actions)) == Q.shape[1], "Exploration never chose one of the actions."


@check("q_learning", hint="Act on the current state's row, update, then move to the next state.")
@pytest.mark.parametrize(("epsilon", "steps"), [(0.0, 20), (0.9, 40)])
def test_q_learning(student, rng, epsilon, steps):
    """Acts ε-greedily, and applies your `q_update` to every transition."""
    assert_q_learning(student, student.q_update, *arrays(3, (4, 3)), steps, epsilon, 0.5, 0.9, rng)


# Deep Q-learning


def use_buffer(ReplayBuffer, capacity, count, batch_size, reuse, rng):
    """Add `count` transitions, each numbered by its reward, and sample after each of them."""
    buffer, state, next_state = ReplayBuffer(capacity), np.zeros(2), np.zeros(2)
    lengths = [len(buffer)]
    for i in range(count):
        if not reuse:
            state, next_state = np.zeros(2), np.zeros(2)
        state[:], next_state[:] = (i, 0.5), (-i, 1.5)
        buffer.add(state, i % 3, i + 0.25, next_state, i % 2 == 1)
        buffer.sample(1, rng)
        lengths.append(len(buffer))
    return lengths, buffer.sample(batch_size, rng)


def assert_replays(student, capacity, count, batch_size, rng, reuse=False):
    arguments = student.ReplayBuffer, capacity, count, batch_size, reuse, rng
    lengths, batch = run_inside(use_buffer, *arguments)
    assert_close(lengths, [min(i, capacity) for i in range(count + 1)], name="the lengths")
    kinds = [part.dtype.kind if isinstance(part, np.ndarray) else "?" for part in batch]
    assert "".join(kinds).replace("u", "i") == "fiffb", (
        "`sample` should return five numpy arrays: of floats, integers, floats, floats and truth "
        "values."
    )
    assert batch[2].shape == (batch_size,), f"The rewards should have shape {(batch_size,)}."
    i, ones = batch[2].astype(int), np.ones(batch_size)
    expected = np.c_[i, 0.5 * ones], i % 3, i + 0.25, np.c_[-i, 1.5 * ones], i % 2 == 1
    assert_close(batch, expected, like_types=False, name="the batch")
    held = range(count)[-capacity:]
    assert_distribution(
        np.array([f"transition {number}" for number in range(count)])[i],
        size=batch_size,
        probabilities={f"transition {number}": 1 / len(held) for number in held},
    )


@check("replay", hint="Sample among the transitions that are stored, and keep only the latest.")
@pytest.mark.parametrize(("capacity", "count"), [(5, 2), (3, 7)])
def test_replay(student, rng, capacity, count):
    """Samples whole transitions evenly, before and after it fills up."""
    assert_replays(student, capacity, count, 1000, rng)


@check("replay", hint="Store copies of `state` and `next_state`.")
def test_replay_copies(student, rng):
    """Is not affected when the caller reuses its arrays."""
    assert_replays(student, 4, 3, 30, rng, reuse=True)


def td_results(td_loss, weights, target_weights, batch, gamma):
    """The loss, and the gradients for both networks. Without target weights there is only one."""
    networks = []
    for W1, b1, W2, b2 in filter(None, [weights, target_weights]):
        layers = nn.Linear(*W1.shape[::-1]), nn.Tanh(), nn.Linear(*W2.shape[::-1])
        networks.append(nn.Sequential(*layers))
        for parameter, weight in zip(networks[-1].parameters(), (W1, b1, W2, b2), strict=True):
            parameter.data = torch.tensor(weight)
    loss = td_loss(networks[0], networks[-1], *batch, gamma)
    is_loss = torch.is_tensor(loss) and loss.shape == () and loss.requires_grad
    assert is_loss, "The loss should be a tensor of shape () that carries a gradient."
    loss.backward()
    return loss.item(), *(
        [0 * p.detach() if p.grad is None else p.grad for p in network.parameters()]
        for network in networks
    )


def network_weights(seed, inputs, hidden, outputs):
    return arrays(seed, (hidden, inputs), hidden, (outputs, hidden), outputs)


def td_problem(seed, done, inputs, hidden, actions):
    """Weights for the two networks, and a batch."""
    n = len(done)
    states, rewards, next_states = arrays(seed, (n, inputs), n, (n, inputs))
    batch = states, (np.arange(n) + 1) % actions, rewards, next_states, np.array(done, dtype=bool)
    weights = [network_weights([seed, at], inputs, hidden, actions) for at in (1, 2)]
    return *weights, [torch.tensor(part) for part in batch]


def assert_td(student, reference, parts, *problem):
    names = ["the loss", "the network's gradient", "the target network's gradient"]
    got = run_inside(td_results, student.td_loss, *problem)
    expected = run_inside(td_results, reference.td_loss, *problem)
    for part in parts:
        assert_close(got[part], expected[part], atol=1e-6, name=names[part])


@check("td_loss")
@pytest.mark.parametrize("done", [[0, 0, 0, 0], [0, 1, 0, 1]])
def test_td_loss(student, reference, done):
    """Gives the right loss and gradient, with and without ends of episodes."""
    assert_td(student, reference, [0, 1], *td_problem(4, done, 2, 5, 3), 0.9)


@check("td_loss", hint="Compute the targets inside `torch.no_grad()`, or detach them.")
def test_frozen_target(student, reference):
    """Sends no gradient to the target network."""
    assert_td(student, reference, [2], *td_problem(5, [0, 0, 1, 0], 2, 5, 3), 0.9)


# Policy gradients


@check("returns")
@pytest.mark.parametrize("ends_early", [False, True])
def test_returns(student, reference, ends_early):
    """Discounts three steps of two agents, up to the end of each episode."""
    rewards = torch.tensor([[1.0, 0.0], [2.0, 4.0], [4.0, 8.0]], dtype=torch.float64)
    done = torch.tensor([[False, False], [False, ends_early], [True, False]])
    assert_agrees(student, reference, "discounted_returns", rewards, done, 0.5)


@check("reinforce")
@pytest.mark.parametrize("scale", [1.0, 500.0])
def test_log_probabilities(student, reference, scale):
    """Picks out the log-probability of each action taken, even from huge logits."""
    logits, actions = scale * torch.tensor(*arrays(6, (2, 3, 4))), [[0, 3, 1], [2, 2, 0]]
    assert_agrees(student, reference, "log_probabilities", logits, torch.tensor(actions))


def batch_gradients(reinforce_loss, table, states, actions, returns):
    """For each batch, the gradient of its loss for a table of logits with a row for each state."""
    table, gradients = table.requires_grad_(), []
    for visited, *rest in zip(states, actions, returns, strict=True):
        loss = reinforce_loss(table[visited], *(part.clone() for part in rest))
        is_loss = torch.is_tensor(loss) and loss.shape == () and loss.requires_grad
        assert is_loss, "The loss should be a tensor of shape () that carries a gradient."
        gradients += torch.autograd.grad(loss, table)
    return torch.stack(gradients)


def assert_unbiased(student, seed, steps, n, count):
    """List every batch of n episodes, in a world whose state is the history of its actions."""
    episodes = list(itertools.product(range(count), repeat=steps))
    histories = sorted({episode[:t] for episode in episodes for t in range(steps)})
    states = torch.tensor([[histories.index(e[:t]) for t in range(steps)] for e in episodes])
    actions = torch.tensor(episodes)
    table, payouts = map(torch.tensor, arrays(seed, *2 * [(len(histories), count)]))
    table, rewards = table.requires_grad_(), payouts[states, actions] + 1
    chances = table.softmax(1)[states, actions].prod(1)
    (true,) = torch.autograd.grad(chances @ rewards.sum(1), table)

    batches = torch.tensor(list(itertools.product(range(len(episodes)), repeat=n)))
    returns = rewards @ torch.ones(steps, steps).tril().double()
    listed = [part[batches].transpose(1, 2).contiguous() for part in (states, actions, returns)]
    gradients = run_inside(batch_gradients, student.reinforce_loss, table.detach(), *listed)
    average = torch.tensordot(chances.detach()[batches].prod(1), gradients, 1)
    assert_close(average, -true, atol=1e-6, name="the average gradient of the loss")


@check("reinforce", hint="Sum over time, average over episodes, and check your baseline.")
def test_unbiased(student):
    """Averaged over every possible batch, the gradient is minus the true policy gradient."""
    assert_unbiased(student, 7, steps=2, n=2, count=2)


def ppo_results(ppo_loss, log_probs, old_log_probs, advantages, clip):
    log_probs = torch.tensor(log_probs, requires_grad=True)
    loss = ppo_loss(log_probs, torch.tensor(old_log_probs), torch.tensor(advantages), clip)
    is_loss = torch.is_tensor(loss) and loss.shape == () and loss.requires_grad
    assert is_loss, "The loss should be a tensor of shape () that carries a gradient."
    return loss.item(), torch.autograd.grad(loss, log_probs)[0].numpy()


def assert_ppo(student, reference, *arguments):
    loss, gradient = run_inside(ppo_results, student.ppo_loss, *arguments)
    expected = run_inside(ppo_results, reference.ppo_loss, *arguments)
    assert_close(loss, expected[0], name="the loss")
    assert_close(gradient, expected[1], name="the gradient for `log_probs`")


@check("ppo")
@pytest.mark.parametrize(("advantage", "old"), [(2.0, -1.0), (-3.0, -1.0), (1.0, -1000.0)])
def test_ppo(student, reference, advantage, old):
    """Handles ratios below, inside and above the clipping range, for either sign of advantage."""
    ratios, ones = np.array([[0.5, 0.9, 1.1, 1.6]]), np.ones((1, 4))
    assert_ppo(student, reference, old + np.log(ratios), old * ones, advantage * ones, 0.2)


def trained_weights(train_policy, weights, scripts, options):
    """Train in a world whose states and luck are scripted, but whose actions are the policy's."""
    (hidden, inputs), outputs = weights[0].shape, len(weights[-1])
    policy = nn.Sequential(nn.Linear(inputs, hidden), nn.Tanh(), nn.Linear(hidden, outputs))
    for parameter, weight in zip(policy.parameters(), weights, strict=True):
        parameter.data = torch.tensor(weight)
    scripts = list(scripts)

    @torch.no_grad()
    def play(policy):
        assert scripts, "Call `play` just once in each round."
        states, luck, ending = map(torch.tensor, scripts.pop(0))
        actions = (policy(states) + 2 * luck).argmax(2)
        return states, actions, 1 + actions * states[:, :, 0], ending > 0.8

    policy = train_policy(policy, play, **options, device="cpu")
    assert isinstance(policy, nn.Module), "`train_policy` should return the policy."
    return [parameter.detach().numpy() for parameter in policy.parameters()]


def assert_same_training(student, reference, seed, **options):
    shapes = (6, 5, 2), (6, 5, 3), (6, 5)
    scripts = [arrays([seed, at], *shapes) for at in range(options["rounds"])]
    arguments = network_weights([seed, 99], 2, 4, 3), scripts, options
    got = run_inside(trained_weights, student.train_policy, *arguments)
    expected = run_inside(trained_weights, reference.train_policy, *arguments)
    assert_close(got, expected, atol=1e-4, name="the trained parameters")


@check("train_policy")
@pytest.mark.parametrize(("rounds", "epochs"), [(1, 1), (1, 4), (2, 3)])
def test_train_policy(student, reference, rounds, epochs):
    """Ends at the right weights after one step, several steps, and two rounds."""
    options = {"rate": 0.1, "gamma": 0.8, "clip": 0.2}
    assert_same_training(student, reference, 8, rounds=rounds, epochs=epochs, **options)
