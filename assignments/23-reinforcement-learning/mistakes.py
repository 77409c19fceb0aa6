"""Wrong answers that we expect. A student whose output matches one gets its hint."""

from grader.variants import equivalent, mistake

# Bandits

mistake(
    "epsilon_greedy",
    "rng.integers(arms, size=runs)",
    "(values.argmax(axis=1) + rng.integers(1, arms, size=runs)) % arms",
    hint="Exploration never picks the greedy arm. It should choose among all the arms.",
)
mistake(
    "epsilon_greedy",
    "rng.random(runs) < epsilon",
    "rng.random() < epsilon",
    hint="All the runs explore together. Draw one uniform number for each row.",
)
mistake(
    "epsilon_greedy",
    "< epsilon",
    "> epsilon",
    hint="ε is the probability of exploring, not of being greedy.",
)
mistake(
    "update_estimates",
    "/ counts[pulled]",
    "/ np.maximum(counts[pulled] - 1, 1)",
    hint="Divide by the number of pulls including this one.",
)
mistake(
    "update_estimates",
    "(rewards - values[pulled]) / counts[pulled]",
    "(rewards - values[pulled]) / 2",
    hint="Averaging the old mean with the new reward gives the latest pull too much weight.",
)
mistake(
    "update_estimates",
    "values.copy(), counts.copy()",
    "values, counts",
    hint="This writes into the caller's arrays. Copy both first.",
)
mistake(
    "run_bandits",
    "epsilon_greedy(values,",
    "epsilon_greedy(means,",
    hint="The agent is looking at the true means. It may use only its own estimates.",
)
mistake(
    "run_bandits",
    "rng.normal(means[np.arange(runs), actions[:, t]])",
    "means[np.arange(runs), actions[:, t]] + rng.normal()",
    hint="All the runs share one noise value. Draw one for each run.",
)
mistake(
    "run_bandits",
    "values, counts = update_estimates",
    "values, _ = update_estimates",
    hint="The counts stay at zero, so each estimate is just the last reward. Keep the new counts.",
)

# Planning

mistake(
    "action_values",
    "np.where(terminal[:, None], 0, R + gamma * (P @ values))",
    "R + gamma * (P @ values)",
    hint="A terminal state goes on earning rewards. Its row of Q should be 0.",
)
mistake(
    "action_values",
    "R + gamma * (P @ values)",
    "gamma * (R + P @ values)",
    hint="Discount only the future. The immediate reward counts in full.",
)
mistake(
    "value_iteration",
    " * gamma / (1 - gamma)",
    "",
    hint="This stops when the last change is within the tolerance, but all the later changes add "
    "up to more. Use the bound on the error.",
)
mistake(
    "value_iteration",
    "np.abs(values - before).max()",
    "(values - before).max()",
    hint="Values can fall as well as rise. Measure the absolute change.",
)
mistake(
    "value_iteration",
    "action_values(mdp, values, gamma).argmax(axis=1)",
    "mdp[1].argmax(axis=1)",
    hint="This policy grabs the best immediate reward. Choose by Q, which includes the future.",
)

# Q-learning

mistake(
    "q_update",
    "reward if done else reward + gamma",
    "reward + gamma",
    hint="This bootstraps past the end of the episode. When `done`, the target is just the reward.",
)
mistake(
    "q_update",
    "Q[next_state].max()",
    "Q[next_state, action]",
    hint="The target assumes that the same action is repeated. Use the best next action.",
)
mistake(
    "q_update",
    "Q[next_state].max()",
    "Q[state].max()",
    hint="The target should look at the row of the next state.",
)
mistake(
    "q_update",
    "(target - Q[state, action])",
    "target",
    hint="Move by a share of the gap between the target and the entry, not of the target.",
)
mistake(
    "q_learning",
    "reset() if done else next_state",
    "next_state",
    hint="The agent walks on after the episode has ended. Call `reset` when `done` is true.",
)
mistake(
    "q_learning",
    "reset() if done else next_state",
    "reset() if done else state",
    hint="The agent forgets that it has moved. After each step, the next state is the current one.",
)
mistake(
    "q_learning",
    "Q[[state]], epsilon,",
    "Q[[state]], 0.0,",
    hint="The agent is always greedy. Pass `epsilon` on.",
)
mistake(
    "q_learning",
    "epsilon_greedy(Q[[state]], epsilon, rng).item()",
    "int(rng.integers(Q.shape[1] - 1) if rng.random() < epsilon else Q[state].argmax())",
    hint="Explore among all the actions. `rng.integers(n)` already stops at n - 1.",
)

# Deep Q-learning

mistake(
    "ReplayBuffer",
    "(state.copy(), action, reward, next_state.copy(), done)",
    "(state, action, reward, next_state, done)",
    hint="The buffer holds the caller's own arrays, which go on changing. Store copies.",
)
mistake(
    "ReplayBuffer",
    "self.transitions.append(",
    "if len(self) < self.transitions.maxlen:\n            self.transitions.append(",
    hint="A full buffer turns new transitions away. It should forget the oldest instead.",
)
mistake(
    "ReplayBuffer",
    "np.array(column) for",
    "rng.permutation(np.array(column)) for",
    hint="The five arrays come from different transitions. Draw the indices once, for all five.",
)
mistake(
    "td_loss",
    "torch.no_grad()",
    "torch.enable_grad()",
    hint="The gradient flows through the targets, and drags them towards the predictions. "
    "Compute them inside `torch.no_grad()`, or detach them.",
)
mistake(
    "td_loss",
    "torch.where(done, rewards, rewards + gamma * best_next)",
    "rewards + gamma * best_next",
    hint="This bootstraps past the end of an episode. Where `done`, the target is just the reward.",
)
mistake(
    "td_loss",
    "target_network(next_states)",
    "network(next_states)",
    hint="The targets should come from the target network.",
)
mistake(
    "td_loss",
    ".flatten()",
    "",
    hint="Shapes (B, 1) and (B,) broadcast to (B, B), so each prediction meets every target.",
)

# Policy gradients

mistake(
    "discounted_returns",
    "torch.where(done[t], 0, returns[t + 1])",
    "returns[t + 1]",
    hint="Rewards leak in from the next episode. Cut the sum where `done` is true.",
)
mistake(
    "discounted_returns",
    "done[t]",
    "done[t + 1]",
    hint="The cut comes one step early. The reward of the step that is `done` still counts.",
)
mistake(
    "discounted_returns",
    "returns[t + 1]",
    "rewards[t + 1]",
    hint="This looks only one step ahead. Add the next return, not just the next reward.",
)
mistake(
    "log_probabilities",
    "log_softmax(dim=2)",
    "softmax(dim=2).log()",
    hint="A tiny probability rounds to 0, whose logarithm is -inf. Use `log_softmax`.",
)
mistake(
    "log_probabilities",
    "log_softmax(dim=2)",
    "log_softmax(dim=1)",
    hint="The softmax runs over the episodes. The actions are on the last axis.",
)
mistake(
    "reinforce_loss",
    "(returns.sum(dim=1, keepdim=True) - returns) / (n - 1)",
    "returns.mean(dim=1, keepdim=True)",
    hint="The baseline includes the episode's own return, which shrinks the gradient by a factor "
    "of (n - 1) / n. Leave that return out.",
)
mistake(
    "reinforce_loss",
    ".sum() / n",
    ".mean()",
    hint="This averages over time as well. Sum over the steps, and average over the episodes.",
)
mistake(
    "reinforce_loss",
    "return -(",
    "return (",
    hint="Minimising this loss would lower the return. Change its sign.",
)
mistake(
    "ppo_loss",
    "torch.minimum(ratios * advantages, clipped * advantages)",
    "(torch.minimum(ratios, clipped) * advantages)",
    hint="A negative advantage reverses the order of the two terms, so the wrong side is clipped. "
    "Multiply by the advantage first, and then take the minimum.",
)
mistake(
    "ppo_loss",
    "torch.minimum(ratios * advantages, clipped * advantages)",
    "(clipped * advantages)",
    hint="Clipping alone also hides a move in the wrong direction. Take the minimum of both terms.",
)
mistake(
    "ppo_loss",
    "torch.exp(log_probs - old_log_probs)",
    "log_probs / old_log_probs",
    hint="That is a ratio of logarithms. The ratio of probabilities is exp of their difference.",
)
mistake(
    "ppo_loss",
    "torch.exp(log_probs - old_log_probs)",
    "log_probs.exp() / old_log_probs.exp()",
    hint="Tiny probabilities round to 0, giving 0 / 0. Subtract the logarithms first.",
)
mistake(
    "train_policy",
    "ppo_loss(log_probs, old_log_probs,",
    "ppo_loss(log_probs, log_probs.detach(),",
    hint="The old log-probabilities follow the policy, so the ratio is always 1 and nothing is "
    "clipped. Record them once in each round.",
)
mistake(
    "train_policy",
    "returns.mean(dim=1, keepdim=True)",
    "returns.mean()",
    hint="Each step has its own baseline: the mean over the columns alone.",
)
mistake(
    "train_policy",
    "optimiser.zero_grad()",
    "pass",
    hint="Gradients pile up from step to step. Call `optimiser.zero_grad()` before each.",
)
mistake(
    "train_policy",
    "        states, actions, rewards, done = play(policy)",
    "        optimiser = torch.optim.Adam(policy.parameters(), lr=rate)\n"
    "        states, actions, rewards, done = play(policy)",
    hint="A new optimiser in each round forgets Adam's running averages. Make just one.",
)

equivalent(
    "value_iteration",
    "np.zeros(",
    "np.ones(",
    reason="The sweeps converge from any first guess, and the bound on the error still holds.",
)
UNBIASED = "Any multiple of the other episodes' returns is an unbiased baseline, if a noisy one."
equivalent("reinforce_loss", "/ (n - 1)", "* (n - 1)", reason=UNBIASED)
equivalent("reinforce_loss", "(n - 1)", "(n + 1)", reason=UNBIASED)
equivalent("reinforce_loss", "returns - baseline", "returns + baseline", reason=UNBIASED)
