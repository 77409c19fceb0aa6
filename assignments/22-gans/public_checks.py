"""These travel in the handout, so students can read them."""

import numpy as np
import pytest
import torch
from torch import nn

from grader.checks import assert_close, assert_learns, assert_unchanged, check, run_inside


def arrays(seed, *shapes):
    """Fixed arrays of short numbers, none of them zero."""
    rng = np.random.default_rng(seed)
    return [rng.choice([-0.1, 0.1], shape) * rng.integers(1, 16, shape) for shape in shapes]


def floats(*lists):
    return [np.array(values, dtype=float) for values in lists]


def assert_agrees(student, reference, name, *arguments, **tolerances):
    result = assert_unchanged(getattr(student, name), *arguments)
    assert_close(result, getattr(reference, name)(*arguments), **tolerances)


# Losses


def gradients(loss, *logits):
    """The gradient of a loss for each of its arguments, by autograd."""
    leaves = [torch.tensor(values, requires_grad=True) for values in logits]
    value = loss(*leaves)
    assert getattr(value, "requires_grad", False), (
        "Autograd cannot differentiate the loss. `.item()`, `.detach()`, numpy and "
        "`torch.tensor(...)` all cut the graph."
    )
    value.backward()
    return [(torch.zeros_like(leaf) if leaf.grad is None else leaf.grad).numpy() for leaf in leaves]


def assert_loss(student, reference, name, *logits):
    logits = floats(*logits)
    assert_agrees(student, reference, name, *map(torch.tensor, logits), atol=1e-7)
    got = run_inside(gradients, getattr(student, name), *logits)
    expected = run_inside(gradients, getattr(reference, name), *logits)
    assert_close(got, expected, atol=1e-7, name="the gradients for the logits")


STABLE = "A sigmoid rounds to 0 or 1 here. Go from the logit to the logarithm in one operation."


@check("discriminator_loss")
@pytest.mark.parametrize(("real", "fake"), [([2], [-1]), ([1, -0.5, 3], [0.5, -2])])
def test_discriminator_loss(student, reference, real, fake):
    """Has the right value and gradients on small batches."""
    assert_loss(student, reference, "discriminator_loss", real, fake)


@check("discriminator_loss", hint=STABLE)
def test_confident_discriminator(student, reference):
    """Is right for logits of ±1000."""
    assert_loss(student, reference, "discriminator_loss", [-1000, 1000], [1000, -1000, 1])


@check("generator_losses")
@pytest.mark.parametrize("name", ["saturating_loss", "non_saturating_loss"])
def test_generator_losses(student, reference, name):
    """Both losses have the right value and gradient on a small batch."""
    assert_loss(student, reference, name, [0.5, -2, 1])


@check("generator_losses", hint=STABLE)
@pytest.mark.parametrize("name", ["saturating_loss", "non_saturating_loss"])
def test_extreme_fakes(student, reference, name):
    """Both losses are right for logits of ±1000."""
    assert_loss(student, reference, name, [1000, -1000])


# The game on a finite set of outcomes

ZEROS = "Treat zeros separately. Adding a small number to everything changes the other answers."


@check("optimal_discriminator")
def test_optimal(student, reference):
    """Gives the best verdict on each of three outcomes."""
    p, q = floats([0.6, 0.3, 0.1], [0.2, 0.3, 0.5])
    assert_agrees(student, reference, "optimal_discriminator", p, q)


@check("optimal_discriminator", hint=ZEROS)
def test_optimal_with_zeros(student, reference):
    """Handles outcomes that are impossible, or nearly so."""
    p, q = floats([1, 0, 0, 3e-20], [0, 1, 0, 1e-20])
    assert_agrees(student, reference, "optimal_discriminator", p, q)


@check("game_value", hint=ZEROS)
@pytest.mark.parametrize(
    "case",
    [
        ([0.75, 0.25], [0.4, 0.6], [0.9, 0.2]),
        ([0.5, 0.5, 0], [0, 0.25, 0.75], [1, 0.6, 0]),
        ([0.5, 0.5], [0.1, 0.9], [1e-30, 0.5]),
    ],
)
def test_value(student, reference, case):
    """The value is right, with and without zeros."""
    assert_agrees(student, reference, "game_value", *floats(*case))


@check("game_value", hint=ZEROS)
@pytest.mark.parametrize("case", [([0.75, 0.25], [0.4, 0.6]), ([1, 0, 0], [0, 1, 0])])
def test_divergence(student, reference, case):
    """The divergence is right, with and without zeros."""
    assert_agrees(student, reference, "js_divergence", *floats(*case))


# One move each


def play(order, weights, batches, stale, **steps):
    """Let two small tanh networks move in the given order, each by its function in `steps`."""
    weights, networks, optimisers, losses = iter(weights), {}, {}, []
    for player, sizes in [("generator", (2, 4, 3)), ("discriminator", (3, 5, 1))]:
        network = nn.Sequential(nn.Linear(*sizes[:2]), nn.Tanh(), nn.Linear(*sizes[1:]))
        for parameter in network.parameters():
            parameter.data = torch.tensor(next(weights))
            parameter.grad = torch.ones_like(parameter) if stale else None
        networks[player] = network
        optimisers[player] = torch.optim.SGD(network.parameters(), 0.3, momentum=0.5)
    networks["discriminator"].append(nn.Flatten(0))
    for player, (real, noise) in zip(order, batches, strict=True):
        inputs = [real, noise] if player == "discriminator" else [noise]
        loss = steps[player](*networks.values(), optimisers[player], *map(torch.tensor, inputs))
        losses.append(loss.item() if isinstance(loss, torch.Tensor) else loss)
    after = {name: [p.detach().numpy() for p in net.parameters()] for name, net in networks.items()}
    return losses, after


def assert_moves(student, reference, order, seed, stale, n=6, m=7):
    weights = arrays(seed, (4, 2), (4,), (3, 4), (3,), (5, 3), (5,), (1, 5), (1,))
    batches = [arrays(seed + 1 + at, (n, 3), (m, 2)) for at in range(len(order))]

    def outcome(owner):
        steps = {player: getattr(owner, f"{player}_step") for player in order}
        return run_inside(play, order, weights, batches, stale, **steps)

    (losses, after), (expected_losses, expected) = outcome(student), outcome(reference)
    assert_close(losses[0], expected_losses[0], name="the loss before the step")
    for player, wanted in expected.items():
        how = "new weights" if player in order else "weights, which must not move"
        assert_close(after[player], wanted, atol=1e-7, name=f"the {player}'s {how}")
    assert_close(losses, expected_losses, name="the losses")


@check("steps")
def test_discriminator_step(student, reference):
    """The discriminator's step moves the discriminator, and nothing else."""
    assert_moves(student, reference, ["discriminator"], 1, stale=False)


@check("steps")
def test_generator_step(student, reference):
    """The generator's step moves the generator, and nothing else."""
    assert_moves(student, reference, ["generator"], 2, stale=False)


@check("steps", hint="Clear the moving player's gradients before you call `backward`.")
@pytest.mark.parametrize("player", ["discriminator", "generator"])
def test_leftover_gradients(student, reference, player):
    """Gradients left over from earlier do not affect a step."""
    assert_moves(student, reference, [player], 3, stale=True)


@check("steps", hint="If you freeze a network for one step, unfreeze it afterwards.")
def test_two_rounds(student, reference):
    """The players can take turns."""
    assert_moves(student, reference, ["discriminator", "generator"] * 2, 4, stale=False)


# Judging samples


@check("energy_distance")
@pytest.mark.parametrize(
    ("X", "Y"),
    [
        ([[0], [2]], [[1], [4], [7]]),
        ([[0, 0], [3, 4], [3, 0]], [[0, 4], [6, 8], [0, 0], [1, 1]]),
        ([[0, 0]], [[3, 4]]),
    ],
)
def test_energy(student, reference, X, Y):
    """Is right for a few points on a line and in the plane."""
    assert_agrees(student, reference, "energy_distance", *floats(X, Y), atol=1e-6)


@check("energy_distance", hint="Round-off can make a squared distance slightly negative.")
def test_energy_of_a_copy(student):
    """Is zero between a sample and its copy."""
    (X,) = arrays(5, (30, 7))
    assert_close(student.energy_distance(X, X.copy()), 0.0, atol=1e-6)


@check("mode_coverage")
@pytest.mark.parametrize(("radius", "share"), [(0.5, 0.2), (0.5, 0.25), (0.5, 0.3), (6.0, 0.3)])
def test_coverage(student, reference, radius, share):
    """Counts the modes and the good samples among eight points."""
    centres, samples = floats(
        [[0, 0], [4, 0], [0, 4]],
        [[0.1, 0], [0, -0.2], [0.3, 0.3], [4, 0.1], [4.2, 0], [0, 3.9], [0, 4.6], [9, 8]],
    )
    assert_agrees(student, reference, "mode_coverage", samples, centres, radius, share)


# The bilinear game


def assert_alternates(student, reference, x, y, A, rate):
    """Swapping the players' roles turns A into -Aᵀ, and gives the step in which y goes first."""
    x_first = reference.alternating_step(x, y, A, rate)
    y_first = reference.alternating_step(y, x, -A.T, rate)[::-1]
    result = assert_unchanged(student.alternating_step, x, y, A, rate)
    try:
        assert_close(result, y_first)
    except AssertionError:
        assert_close(result, x_first, name="the result (taking x to move first)")


GAMES = [([1], [2], [[1]]), ([1, -1], [2, 0.5, 1], [[1, 2, 0], [-1, 3, 4]])]


@check("bilinear")
@pytest.mark.parametrize("game", GAMES)
def test_simultaneous(student, reference, game):
    """In a simultaneous step, both players see the old point."""
    assert_agrees(student, reference, "simultaneous_step", *floats(*game), 0.1)


@check("bilinear")
@pytest.mark.parametrize("game", GAMES)
def test_alternating(student, reference, game):
    """In an alternating step, the second player sees the first one's move."""
    assert_alternates(student, reference, *floats(*game), 0.1)


# Training


def watch(train, noise_size, data_size, steps):
    """Train two linear players on two distant clumps, and report the first thing that is amiss."""
    from torch.optim.optimizer import register_optimizer_step_pre_hook

    generator = nn.Linear(noise_size, data_size)
    discriminator = nn.Sequential(nn.Linear(data_size, 1), nn.Flatten(0))
    before = generator.weight.detach().clone(), discriminator[0].weight.detach().clone()
    noise, shown = [], []
    generator.register_forward_pre_hook(lambda _, inputs: noise.append(inputs[0].detach().clone()))
    discriminator.register_forward_pre_hook(lambda _, inputs: shown.append(inputs[0].detach()))
    data = torch.tensor([100.0] * 64 + [-100.0] * 64)[:, None].repeat(1, data_size)
    options = {"steps": steps, "batch_size": 48, "rate": 0.01, "device": "cpu"}
    both, shared = {generator.weight, discriminator[0].weight}, []

    def note_step(optimiser, *_):
        shared.append(both <= {p for group in optimiser.param_groups for p in group["params"]})

    with register_optimizer_step_pre_hook(note_step):
        result = train(generator, discriminator, data, noise_size=noise_size, **options)
    if any(shared):
        return "One optimiser holds the parameters of both players."
    if not isinstance(result, nn.Module):
        return "`train_gan` should return the generator."
    if not noise or torch.equal(next(result.parameters()), before[0]):
        return "The generator's weights never changed."
    if not shown or torch.equal(next(discriminator.parameters()), before[1]):
        return "The discriminator's weights never changed."
    noise, shown = torch.cat(noise), torch.cat(shown)
    if len(noise.unique(dim=0)) < 48 * steps:
        return "The generator should get a new batch of noise in each of the `steps` rounds."
    if abs(noise.mean()) > 0.3 or abs(noise.std() - 1) > 0.25:
        return "The noise should be standard normal."
    if shown.max() < 50 or shown.min() > -50:
        return "The discriminator never saw one half of the data."
    return ""


def assert_plays(student, noise_size, data_size, steps):
    problem = run_inside(watch, student.train_gan, noise_size, data_size, steps)
    assert not problem, problem


def on_new_players(train, width):
    """`train`, given networks like those of `players`, and returning the generator's weights."""

    def network(n_out):
        first, second = nn.Linear(2, width), nn.Linear(width, width)
        for layer in (first, second):
            nn.init.kaiming_normal_(layer.weight)
        bend = nn.LeakyReLU(0.2)
        return nn.Sequential(first, bend, second, bend, nn.Linear(width, n_out))

    def train_new_players(data, options, device):
        generator = train(
            network(2), network(1).append(nn.Flatten(0)), data, **options, device=device
        )
        assert isinstance(generator, nn.Module), "`train_gan` should return the generator."
        return [parameter.detach().cpu().numpy() for parameter in generator.parameters()]

    return train_new_players


def generate(weights, noise):
    """The samples of a generator with these weights. Only weights count, so none can be faked."""
    assert len(weights) == 6, "Return a generator with the layers that you were given."
    W1, b1, W2, b2, W3, b3 = weights
    for W, b in [(W1, b1), (W2, b2)]:
        noise = noise @ W.T + b
        noise = np.maximum(noise, 0.2 * noise)
    return noise @ W3.T + b3


def share_of_the_rarest_mode(samples, centres):
    return np.mean(np.linalg.norm(samples[:, None] - centres, axis=2) <= 1, axis=0).min()


def assert_fits(student, centres, rng, device):
    data = torch.tensor(rng.normal(np.repeat(centres, 400, axis=0), 0.3), dtype=torch.float32)
    options = {"noise_size": 2, "steps": 300, "batch_size": 64, "rate": 0.01}
    for tries_left in (3, 2, 1, 0):
        try:
            return assert_learns(
                run_inside(on_new_players, student.train_gan, 32),
                *(data, options),
                device=device,
                held_out=(rng.normal(size=(3000, 2)), centres),
                predict=generate,
                metric=share_of_the_rarest_mode,
                at_least=0.13,
                steps=4 * options["steps"],
            )
        except AssertionError:
            if not tries_left:
                raise


RECIPE = "Compare your loop with the recipe: the rate, the betas, and random rows in each round."


@check("train_gan")
def test_rounds(student):
    """Both players learn, from fresh noise and from all of the data."""
    assert_plays(student, 3, 2, 8)


@check("train_gan", hint=RECIPE)
def test_fits(student, rng, device):
    """Finds all three modes of a mixture, in one of four tries."""
    assert_fits(student, np.array([[2, 0], [-1, 1.75], [-1, -1.75]]), rng, device)
