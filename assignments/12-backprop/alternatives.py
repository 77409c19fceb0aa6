"""Right answers written another way. `grader audit` requires each to pass."""

import copy
import math

import numpy as np
import torch
from torch import nn

from grader.variants import alternative
from solutions.backprop import mlp_forward

# Activations: any slope at a kink, and either form of GELU


@alternative("sigmoid")
def by_tanh(z):
    return (1 + np.tanh(z / 2)) / 2


@alternative("sigmoid")
def overflowing_harmlessly(z):
    return 1 / (1 + np.exp(-z))


alternative("relu_backward", "(z > 0)", "(z >= 0)")
alternative("relu_backward", "(z > 0)", "np.heaviside(z, 0.5)")
alternative("leaky_relu_backward", "z > 0", "z >= 0")
alternative("elu_backward", "z > 0", "z >= 0")


alternative(  # the exact form; the two passes must change together, so this redefines `gelu` too
    "gelu_backward",
    "return upstream * (1 + t + z * t_slope) / 2",
    """return upstream * (normal_cdf(z) + z * np.exp(-z * z / 2) / np.sqrt(2 * np.pi))

def normal_cdf(z):
    import math
    return (1 + np.vectorize(math.erf)(z / np.sqrt(2))) / 2

def gelu(z):
    return z * normal_cdf(z)""",
)


# Networks in numpy


@alternative("collapse")
def by_probing(layers):
    A = np.eye(len(layers[0][0]) + 1)[:, 1:]  # the origin, then each unit vector
    for W, b in layers:
        A = A @ W + b
    return [A[1:] - A[0], A[0]]


# The hidden units in the other order, and then |x1 - x2|, in integers.
alternative(
    "xor_layers",
    "[0.0, -1.0])),\n    (np.array([[1.0], [-2.0]])",
    "[-1.0, 0.0])),\n    (np.array([[-2.0], [1.0]])",
)
alternative(
    "xor_layers",
    "[[1.0, 1.0], [1.0, 1.0]]), np.array([0.0, -1.0])),\n    (np.array([[1.0], [-2.0]])",
    "[[1, -1], [-1, 1]]), np.array([0, 0])),\n    (np.array([[1], [1]])",
)


@alternative("mlp_backward")
def by_recursion(upstream, layers, cache, activation_backward):
    last = [[np.einsum("im,ij->mj", cache[-1][0], upstream), sum(upstream)]]
    if len(layers) == 1:
        return last
    below = activation_backward(np.inner(upstream, layers[-1][0]), cache[-2][1])
    return by_recursion(below, layers[:-1], cache[:-1], activation_backward) + last


@alternative("descent_step")
def in_one_sweep(layers, X, Y, rate, activation, activation_backward):
    output, cache = mlp_forward(layers, X, activation)
    dZ, stepped = output - Y, []
    for at, (W, b) in reversed(list(enumerate(layers))):
        stepped.insert(0, (W - rate * cache[at][0].T @ dZ / len(X), b - rate * dZ.mean(axis=0)))
        if at:
            dZ = activation_backward(dZ @ W.T, cache[at - 1][1])
    return stepped, ((output - Y) ** 2).sum(axis=1).mean() / 2


# Initialisers and dropout: other distributions, and other draws


@alternative("xavier")
def uniform_xavier(n_in, n_out, rng):
    return rng.uniform(-1, 1, (n_out, n_in)).T * math.sqrt(6 / (n_in + n_out))


@alternative("he")
def uniform_he(n_in, n_out, rng):
    return rng.uniform(-1, 1, (n_in, n_out)) * math.sqrt(6 / n_in)


@alternative("dropout")
def by_binomial(A, p, rng, training):
    p = p if training else 0
    kept = rng.binomial(1, 1 - p, A.shape)
    return np.where(kept, A / (1 - p), 0), kept


# Automatic differentiation


@alternative("unbroadcast")
def one_axis_at_a_time(gradient, shape):
    while np.ndim(gradient) > len(shape):
        gradient = gradient.sum(0)
    for axis, length in enumerate(shape):
        if gradient.shape[axis] != length:
            gradient = gradient.sum(axis, keepdims=True)
    return gradient


alternative(  # no ordered list: a node goes once all its users have
    "Node",
    """for node in reversed(finished):
            for operand, pull in node.parents:
                operand.grad += pull(node.grad)""",
    """users = [operand for node in finished for operand, _ in node.parents]
        ready = [self]
        for node in ready:
            for operand, pull in node.parents:
                operand.grad = operand.grad + pull(node.grad)
                users.remove(operand)
                if operand not in users:
                    ready.append(operand)""",
)

# torch


@alternative("MLP")
class AsSequential(nn.Module):
    def __init__(self, sizes, p):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(sizes[0], sizes[1]))
        for at in range(2, len(sizes)):
            self.net.extend([nn.Dropout(p), nn.ReLU(True), nn.Linear(sizes[at - 1], sizes[at])])

    def forward(self, X):
        return self.net(X)


@alternative("MLP")
class WithFunctions(nn.Module):
    def __init__(self, sizes, p):
        super().__init__()
        self.p = p
        for at in range(1, len(sizes)):
            self.add_module(f"fc{at}", nn.Linear(sizes[at - 1], sizes[at]))

    def forward(self, X):
        for at, layer in enumerate(self.children()):
            X = layer(nn.functional.dropout(X.relu(), self.p, self.training) if at else X)
        return X


@alternative("train")
def with_a_loader(
    model, X, y, X_val, y_val, *, rate, weight_decay, batch_size, max_epochs, patience, device
):
    """Clears gradients last, logs the training loss, validates in batches and returns a copy."""
    model.to(device)
    optimiser = torch.optim.AdamW(model.parameters(), rate, weight_decay=weight_decay)
    data = torch.utils.data.TensorDataset(X, y)
    criterion, history = nn.CrossEntropyLoss(), []
    while len(history) < max_epochs:
        model.train()
        for inputs, labels in torch.utils.data.DataLoader(data, batch_size, shuffle=True):
            criterion(model(inputs.to(device)), labels.to(device)).backward()
            optimiser.step()
            model.zero_grad(set_to_none=False)
        model.eval()
        print(criterion(model(X.to(device)), y.to(device)).item())
        logits = torch.cat([model(part.to(device)) for part in X_val.split(2)])
        history.append(criterion(logits, y_val.to(device)).item())
        waited = len(history) - 1 - np.argmin(history)
        if waited == 0:
            best = copy.deepcopy(model)
        if waited == patience:
            break
    return best


alternative("train", "torch.randperm(len(X))", "torch.tensor(np.random.permutation(len(X)))")
