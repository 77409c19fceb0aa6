"""Wrong answers that we expect. A student whose output matches one gets its hint."""

import numpy as np
from torch import nn

from grader.variants import equivalent, mistake
from solutions.backprop import mlp_forward

# Activations

mistake(
    "sigmoid",
    "np.where(z >= 0, 1, small) / (1 + small)",
    "np.exp(z) / (1 + np.exp(z))",
    hint="For large z this is inf / inf. Arrange the formula so that no exponent is positive.",
)
mistake(
    "sigmoid_backward",
    "sigmoid(z) * sigmoid(-z)",
    "z * (1 - z)",
    hint="That formula is in terms of the sigmoid's output, but `z` is its input.",
)
mistake(
    "tanh_backward",
    "upstream * (1 - np.tanh(z) ** 2)",
    "1 - np.tanh(z) ** 2",
    hint="That is the slope alone. The chain rule multiplies it by the upstream gradient.",
)
mistake(
    "relu_backward",
    "(z > 0)",
    "(upstream > 0)",
    hint="The sign of the input decides whether a gradient passes, not the sign of the gradient.",
)
mistake(
    "elu_backward",
    "np.where(z > 0, 1, alpha * np.exp(-np.abs(z)))",
    "((z > 0) + (z <= 0) * alpha * np.exp(z))",
    hint="Multiplying by a mask does not remove an overflow: 0 * inf is nan. Use `np.where`.",
)
mistake(
    "gelu_backward",
    "1 + t + z * t_slope",
    "1 + t",
    hint="GELU is a product of two functions of z, so its derivative has two terms.",
)

# Networks in numpy

mistake(
    "neuron_backward",
    "X.T @ dz, float(dz.sum())",
    "X.T @ dz / len(X), float(dz.mean())",
    hint="Sum over the examples. If the loss is a mean, `upstream` already holds the 1/n.",
)
mistake(
    "collapse",
    "b @ W_next + b_next",
    "b_next",
    hint="An earlier layer's bias passes through all the later layers too.",
)
mistake("xor_layers", "[-2.0]", "[-1.0]", hint="That is OR: the output for (1, 1) should be 0.")
mistake(
    "mlp_forward",
    "return cache[-1][1], cache",
    "return activation(cache[-1][1]), cache",
    hint="No activation follows the last layer.",
)
mistake(
    "mlp_backward",
    "gradients[::-1]",
    "gradients",
    hint="You found the last layer's gradients first. Return them in the order of `layers`.",
)
mistake(
    "mlp_backward",
    "dZ @ W.T, Z_below",
    "dZ @ W.T, A",
    hint="`activation_backward` needs the activation's input Z, not its output A.",
)
mistake(
    "mlp_backward",
    "(A.T @ dZ, dZ.sum(axis=0))",
    "(A.T @ dZ / len(A), dZ.mean(axis=0))",
    hint="Sum over the examples. If the loss is a mean, `upstream` already holds the 1/n.",
)
mistake(
    "descent_step",
    "errors / len(X)",
    "errors",
    hint="The loss is divided by the number of examples, so its gradient is too.",
)
mistake(
    "descent_step",
    "np.sum(errors**2) / (2 * len(X))",
    "np.mean(errors**2) / 2",
    hint="Average the loss over the examples only. Sum it over the outputs.",
)


@mistake(
    "descent_step",
    hint="A layer was updated before the gradient went back through it. Finish the backward pass "
    "with the old weights, and only then step.",
)
def updates_on_the_way(layers, X, Y, rate, activation, activation_backward):
    output, cache = mlp_forward(layers, X, activation)
    dZ, stepped = (output - Y) / len(X), []
    for at in reversed(range(len(layers))):
        W, b = layers[at]
        W, b = W - rate * cache[at][0].T @ dZ, b - rate * dZ.sum(axis=0)
        stepped.insert(0, (W, b))
        if at:
            dZ = activation_backward(dZ @ W.T, cache[at - 1][1])
    return stepped, np.sum((output - Y) ** 2) / (2 * len(X))


# Initialisers and dropout

mistake(
    "xavier",
    "np.sqrt(2 / (n_in + n_out))",
    "2 / (n_in + n_out)",
    hint="`rng.normal` takes the standard deviation, which is the square root of the variance.",
)
mistake(
    "he",
    "2 / n_in",
    "2 / n_out",
    hint="He's variance depends on the number of inputs, which is the number of rows.",
)


@mistake(
    "he",
    hint="Every unit has the same weights, so all will get the same gradient and stay identical. "
    "Draw a separate number for each entry.",
)
def identical_units(n_in, n_out, rng):
    return np.tile(rng.normal(0, np.sqrt(2 / n_in), (n_in, 1)), n_out)


@mistake("xavier", hint="A uniform distribution on [-a, a] has variance a²/3, not a².")
def narrow_uniform(n_in, n_out, rng):
    bound = np.sqrt(2 / (n_in + n_out))
    return rng.uniform(-bound, bound, (n_in, n_out))


mistake(
    "dropout",
    "A * kept / (1 - p)",
    "A * kept",
    hint="Scale the survivors up, or the next layer sees smaller inputs in training than in use.",
)
mistake(
    "dropout",
    "if not training:",
    "if False:",
    hint="Dropout is still active when `training` is false. It should then change nothing.",
)
mistake("dropout", ">= p", "< p", hint="`p` is the probability of dropping, not of keeping.")
mistake(
    "dropout",
    "rng.random(A.shape) >= p",
    "np.tile(rng.random(A.shape[1]) >= p, (len(A), 1))",
    hint="Every example loses the same units. Decide for each entry separately.",
)
mistake(
    "dropout_backward",
    " / (1 - p)",
    "",
    hint="The forward pass scaled the survivors, so their gradients are scaled too.",
)

# Automatic differentiation

mistake(
    "unbroadcast",
    ".sum(axis=stretched, keepdims=True)",
    "",
    hint="Broadcasting also repeats an array along its axes of length 1. Sum over those too.",
)
mistake(
    "unbroadcast",
    ", keepdims=True",
    "",
    hint="An axis of length 1 must still be there after the sum: see `keepdims`.",
)
mistake(
    "Node",
    "operand.grad += pull(node.grad)",
    "operand.grad = pull(node.grad)",
    hint="A node that is used twice keeps only one contribution. Add to `grad`; do not overwrite.",
)
mistake(
    "Node",
    "unbroadcast(grad, b.shape)",
    "grad",
    hint="The gradient of a broadcast operand must be summed back to its shape: `unbroadcast`.",
)
mistake(
    "Node",
    "node.grad = np.zeros_like(node.value)",
    "pass",
    hint="Gradients from the last call of `backward` are still there. Reset every node first.",
)
mistake(
    "Node",
    """for node in reversed(finished):
            for operand, pull in node.parents:
                operand.grad += pull(node.grad)""",
    """routes = [(self, self.grad)]
        for node, grad in routes:
            for operand, pull in node.parents:
                routes.append((operand, pull(grad)))
                operand.grad += routes[-1][1]""",
    hint="Following every route separately gets the right answer, but can take exponential time. "
    "Order the nodes, and pass each one's gradient on once.",
)

# The torch module

mistake(
    "MLP",
    "nn.ModuleList(",
    "list(",
    hint="torch cannot find layers in a plain list. Use `nn.ModuleList` or `nn.Sequential`.",
)
mistake(
    "MLP",
    "return last(X)",
    "return last(X).softmax(1)",
    hint="Return the logits. `cross_entropy` applies the softmax itself.",
)
mistake(
    "MLP",
    "return last(X)",
    "return torch.relu(last(X))",
    hint="No ReLU follows the last layer: logits may be negative.",
)
mistake(
    "MLP",
    "return last(X)",
    "return last(X.detach())",
    hint="The graph is cut inside `forward`, so the earlier layers get no gradient.",
)


@mistake(
    "MLP",
    hint="Dropout stays on in evaluation mode. Store an `nn.Dropout` in `__init__`, or pass "
    "`training=self.training` to the function.",
)
class AlwaysDrops(nn.Module):
    def __init__(self, sizes, p):
        super().__init__()
        self.p, self.layers = p, nn.ModuleList(map(nn.Linear, sizes, sizes[1:]))

    def forward(self, X):
        for layer in self.layers[:-1]:
            X = nn.functional.dropout(layer(X).relu(), self.p)
        return self.layers[-1](X)


# Training

mistake(
    "train",
    "optimiser.zero_grad()",
    "pass",
    hint="Gradients are never cleared, so each step uses the sum of all so far. Call "
    "`optimiser.zero_grad()` for every batch.",
)
mistake(
    "train",
    "optimiser.step()",
    "pass",
    hint="`backward` only computes the gradients. `optimiser.step()` is what changes the weights.",
)
mistake(
    "train",
    "model.eval()",
    "pass",
    hint="Dropout is left on. Call `model.eval()` before you validate and before you return.",
)
mistake(
    "train",
    "model.train()",
    "model.train(epoch == 0)",
    hint="After the first validation, dropout stays off. Call `model.train()` in every epoch.",
)
mistake(
    "train",
    "optim.AdamW",
    "optim.Adam",
    hint="`Adam` adds the decay to the gradient and then rescales it. `AdamW` keeps the two apart.",
)
mistake(
    "train",
    ", weight_decay=weight_decay",
    "",
    hint="Pass `weight_decay` to the optimiser. Without it, AdamW uses its own default of 0.01.",
)
mistake(
    "train",
    "torch.randperm(len(X))",
    "torch.arange(len(X))",
    hint="Every epoch has the same batches. Shuffle the rows anew in each.",
)
mistake(
    "train",
    ".split(batch_size)",
    ".split(batch_size)[: max(1, len(X) // batch_size)]",
    hint="The rows after the last full batch are left out. They form one smaller batch.",
)
mistake(
    "train",
    "copy.deepcopy(model.state_dict())",
    "model.state_dict()",
    hint="The model has its last weights, not its best. Load the best back, from a real copy: "
    "`state_dict()` alone shares its tensors with the model.",
)
mistake(
    "train",
    ">= patience",
    "> patience",
    hint="Training runs one epoch too long. Stop as soon as `patience` epochs have not improved.",
)
mistake(
    "train",
    "loss < best_loss",
    "loss <= best_loss",
    hint="A loss that only equals the best so far is not an improvement.",
)
mistake(
    "train",
    "model(X_val), y_val",
    "model(X), y",
    hint="Early stopping must watch the validation data. The training loss hides overfitting.",
)

equivalent(
    "train",
    "best_weights = 0,",
    "best_weights = 1,",
    reason="The first epoch always improves, and so replaces this starting value.",
)
