"""Right answers written another way. `grader audit` requires each to pass."""

import math

import torch
from torch import nn

from grader.variants import alternative
from solutions.autoencoders import reconstruction_error
from solutions.vae import bernoulli_log_likelihood

# Autoencoders


@alternative("linear_floor")
def by_eigenvalues(X, k):
    centred = X - X.mean(0)
    return torch.linalg.eigvalsh(centred.T @ centred / len(X)).flip(0)[k:].sum()


@alternative("minimise")
def by_epochs(model, loss, X, *, steps, batch_size, rate, device):
    optimiser = torch.optim.Adam(model.to(device).parameters(), rate)
    size, waiting = min(batch_size, len(X)), []
    for _ in range(steps):
        if len(waiting) < size:
            waiting = torch.randperm(len(X)).tolist()
        rows, waiting = waiting[:size], waiting[size:]
        loss(X[rows].to(device)).backward()
        optimiser.step()
        model.zero_grad()
    return model


alternative(  # another basis of the same subspace: the code is sheared, and the decoder undoes it
    "train_linear",
    "return encoder, decoder",
    """shear = torch.ones(k, k, device=device).triu()
    encoder.weight.data, encoder.bias.data = shear @ encoder.weight.data, shear @ encoder.bias.data
    decoder.weight.data = decoder.weight.data @ shear.inverse()
    return [encoder, decoder]""",
)


@alternative("Autoencoder")
class InOneList(nn.Module):
    def __init__(self, sizes):
        super().__init__()
        widths, self.depth = sizes + sizes[-2::-1], len(sizes) - 1
        self.layers = nn.ModuleList(map(nn.Linear, widths, widths[1:]))

    def through(self, X, start):
        for at in range(self.depth):
            X = self.layers[start + at](X.tanh() if at else X)
        return X

    def encode(self, X):
        return self.through(X, 0)

    def decode(self, Z):
        return self.through(Z, self.depth)

    def forward(self, X):
        return self.decode(self.encode(X))


alternative(  # Adam takes almost no notice of the loss's scale
    "train_autoencoder",
    "reconstruction_error(batch, model(batch))",
    "nn.functional.mse_loss(model(batch), batch)",
)


@alternative("contractive_loss")
def by_whole_jacobian(model, X, strength):
    jacobian = torch.autograd.functional.jacobian(model.encode, X, create_graph=True)
    return reconstruction_error(X, model(X)) + strength * (jacobian**2).sum() / len(X)


@alternative("contractive_loss")
def by_vmap(model, X, strength):
    jacobians = torch.func.vmap(torch.func.jacrev(model.encode))(X)
    return reconstruction_error(X, model(X)) + strength * (jacobians**2).sum((1, 2)).mean()


# The variational autoencoder


@alternative("bernoulli_log_likelihood")
def by_softplus(logits, X):
    return (X * logits - nn.functional.softplus(logits)).sum(-1)


alternative("gaussian_kl", "log_var.exp() - 1", "log_var.expm1()")


@alternative("importance_bound")
def one_draw_at_a_time(model, X, noise):
    mu, log_var = model.encode(X)
    q, log_weights = torch.distributions.Normal(mu, log_var.exp().sqrt()), []
    for epsilon in noise:
        Z = q.loc + q.scale * epsilon
        ratio = -(Z**2 + math.log(2 * math.pi)) / 2 - q.log_prob(Z)
        log_weights.append(bernoulli_log_likelihood(model.decode(Z), X) + ratio.sum(1))
    return torch.logsumexp(torch.stack(log_weights, 1) - math.log(len(noise)), 1)


alternative(  # the sampled KL
    "train_vae", "elbo(model, batch, noise)", "importance_bound(model, batch, noise[None])"
)
alternative(  # the same model with its latents reversed and reflected
    "train_vae",
    "return model",
    """weights = [parameter.data for parameter in model.parameters()]
    if len(weights) == 8:  # not the checks' stand-in for a model, which has no encoder
        for part in weights[2:4]:
            part.copy_(torch.cat([-part[: model.latents].flip(0), part[model.latents :].flip(0)]))
        weights[4].copy_(-weights[4].flip(1))
    return model""",
)


@alternative("generate")
def by_comparison(model, n):
    with torch.no_grad():
        chances = torch.sigmoid(model.decode(torch.randn(model.latents, n).T))
    return torch.rand_like(chances) < chances


@alternative("interpolate")
def one_point_at_a_time(model, start, end, count):
    first, last = model.encode(start)[0], model.encode(end)[0]
    points = [(1 - share) * first + share * last for share in torch.linspace(0, 1, count)]
    return torch.stack([model.decode(point).sigmoid() for point in points])


@alternative("inpaint")
def by_assignment(model, X, known, rounds):
    X = X.clone()
    X[~known] = 0.5
    with torch.no_grad():
        for _ in range(rounds):
            X[~known] = model.decode(model.encode(X)[0]).sigmoid()[~known]
    return X
