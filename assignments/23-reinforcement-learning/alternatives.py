"""Right answers written another way. `grader audit` requires each to pass."""

import numpy as np
import torch

from grader.variants import alternative
from solutions.markov_decisions import action_values

# Bandits: any way to break ties


@alternative("epsilon_greedy")
def sharing_between_ties(values, epsilon, rng):
    best = values == values.max(axis=1, keepdims=True)
    chances = epsilon / values.shape[1] + (1 - epsilon) * best / best.sum(axis=1, keepdims=True)
    return (chances.cumsum(axis=1)[:, :-1] < rng.random((len(values), 1))).sum(axis=1)


alternative("epsilon_greedy", "values.argmax(axis=1)", "arms - 1 - values[:, ::-1].argmax(axis=1)")


@alternative("update_estimates")
def by_totals(values, counts, actions, rewards):
    pulled = np.eye(values.shape[1])[actions]
    totals = values * counts + pulled * rewards[:, None]
    return totals / np.maximum(counts + pulled, 1), counts + pulled


@alternative("run_bandits")
def with_random_ties_and_noise_in_advance(means, epsilon, steps, rng):
    rows, history = np.arange(len(means)), []
    totals, counts = np.zeros_like(means), np.zeros_like(means)
    for noise in rng.standard_normal((steps, len(means))):
        estimates = totals / np.maximum(counts, 1)
        allowed = estimates == estimates.max(axis=1, keepdims=True)
        allowed |= rng.random((len(means), 1)) < epsilon
        arms = (allowed + rng.random(means.shape)).argmax(axis=1)
        history.append((arms, means[rows, arms] + noise))
        totals[rows, arms] += history[-1][1]
        counts[rows, arms] += 1
    return [np.stack(part, axis=1) for part in zip(*history, strict=True)]


# Planning and Q-learning: any optimal policy

alternative(
    "value_iteration",
    "action_values(mdp, values, gamma).argmax(axis=1)",
    "mdp[1].shape[1] - 1 - action_values(mdp, values, gamma)[:, ::-1].argmax(axis=1)",
)


@alternative("value_iteration")
def by_counting_sweeps(mdp, gamma, tolerance):
    values, error = np.zeros(len(mdp[2])), np.abs(mdp[1]).max() / (1 - gamma)
    while error > tolerance:
        values, error = action_values(mdp, values, gamma).max(axis=1), gamma * error
    return values, action_values(mdp, values, gamma).argmax(axis=1)


@alternative("q_learning")
def episode_by_episode(Q, reset, step, steps, epsilon, rate, gamma, rng):
    Q = Q.copy()
    while steps:
        state, done = reset(), False
        while steps and not done:
            best = np.flatnonzero(Q[state] == Q[state].max())
            action = rng.choice(Q.shape[1] if rng.uniform() < epsilon else best)
            reached, reward, done = step(action)
            target = reward + gamma * (1 - done) * max(Q[reached])
            Q[state, action] = (1 - rate) * Q[state, action] + rate * target
            state, steps = reached, steps - 1
    return Q


# Deep Q-learning


@alternative("ReplayBuffer")
class Ring:
    def __init__(self, capacity):
        self.capacity, self.added, self.columns = capacity, 0, []

    def __len__(self):
        return min(self.added, self.capacity)

    def add(self, state, action, reward, next_state, done):
        parts = state, action, reward, next_state, done
        self.columns = self.columns or [
            np.zeros((self.capacity, *np.shape(part)), kind)
            for part, kind in zip(parts, [np.float32, int, float, np.float32, bool], strict=True)
        ]
        for column, part in zip(self.columns, parts, strict=True):
            column[self.added % self.capacity] = part
        self.added += 1

    def sample(self, batch_size, rng):
        rows = rng.choice(len(self), batch_size)
        return [column[rows] for column in self.columns]


@alternative("td_loss")
def by_detaching(network, target_network, states, actions, rewards, next_states, done, gamma):
    future = gamma * (1 - done.float()) * target_network(next_states).max(1).values.detach()
    taken = network(states)[torch.arange(len(states)), actions]
    return torch.nn.functional.mse_loss(taken, rewards + future)


# Policy gradients: any baseline that leaves the gradient unbiased


@alternative("discounted_returns")
def by_stacking(rewards, done, gamma):
    later, returns = 0, []
    for reward, ends in zip(rewards.flip(0), done.flip(0), strict=True):
        later = reward + gamma * (later * ~ends)
        returns.append(later)
    return torch.stack(returns[::-1])


alternative(  # a float32 factor rounds gamma, which is harmless
    "discounted_returns",
    "gamma * torch.where(done[t], 0, returns[t + 1])",
    "gamma * (1 - done[t].float()) * returns[t + 1]",
)


@alternative("log_probabilities")
def by_distribution(logits, actions):
    return torch.distributions.Categorical(logits=logits).log_prob(actions)


LEAVE_ONE_OUT = "(returns.sum(dim=1, keepdim=True) - returns) / (n - 1)"
alternative("reinforce_loss", LEAVE_ONE_OUT, "0")
alternative("reinforce_loss", LEAVE_ONE_OUT, "returns.roll(1, dims=1)")  # the next episode's
alternative("reinforce_loss", LEAVE_ONE_OUT, "logits.detach().mean(dim=2)")  # of the state alone
alternative(  # the mean of all the episodes, corrected for its bias
    "reinforce_loss",
    "(returns - baseline)",
    "(returns - returns.mean(dim=1, keepdim=True)) * n / (n - 1)",
)


@alternative("ppo_loss")
def by_the_sign_of_the_advantage(log_probs, old_log_probs, advantages, clip):
    ratios = (log_probs - old_log_probs).exp()
    capped = torch.where(advantages > 0, ratios.clamp(max=1 + clip), ratios.clamp(min=1 - clip))
    return (-capped * advantages).mean()


alternative(
    "train_policy",
    "log_probabilities(policy(states), actions)\n            ppo_loss",
    "torch.distributions.Categorical(logits=policy(states)).log_prob(actions)\n"
    "            ppo_loss",
)
