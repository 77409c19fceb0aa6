"""These travel in the handout, so students can read them."""

import itertools
import math

import numpy as np
import pytest
import torch
from torch import nn

from grader.checks import (
    assert_close,
    assert_distribution,
    assert_unchanged,
    check,
    run_inside,
)

GRAPH = "`.detach()`, `.item()`, `.numpy()` and `torch.tensor(...)` all cut the graph."


def arrays(seed, *shapes):
    rng = np.random.default_rng(seed)
    return [rng.normal(0, 0.6, shape) for shape in shapes]


def tensors(seed, *shapes):
    return [torch.tensor(array) for array in arrays(seed, *shapes)]


# Neural operators


def deeponet_gradients(deeponet, *values):
    B, T, bias, u, points = leaves = [value.clone().requires_grad_() for value in values]
    deeponet(
        lambda u: (u @ B).tanh(), lambda y: (y @ T).sin(), bias, u, points
    ).sin().sum().backward()
    return [leaf.grad for leaf in leaves]


def assert_deeponet_gradients(student, reference, seed, points):
    values = tensors(seed, (5, 6), (points[-1], 6), (), (3, 5), points)
    got, expected = (
        run_inside(deeponet_gradients, o.deeponet, *values) for o in (student, reference)
    )
    assert_close(got, expected, name="the gradients")


@check("deeponet")
@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([[0], [1], [2]], [[0.5, 3.5, 10.5], [0.5, 2.5, 2.5]]),
        ([[[0], [1], [2]], [[4], [3], [1]]], [[0.5, 3.5, 10.5], [-3.5, 0.5, 2.5]]),
        ([[2]], [[10.5], [2.5]]),
    ],
)
def test_deeponet(student, points, expected):
    """With the basis y and y², and the readings as weights, gives the right parabolas."""
    values = 0.5, [[1, 2], [3, -1]], points, expected
    *inputs, expected = (torch.tensor(value, dtype=torch.float64) for value in values)
    networks = lambda u: u, lambda y: torch.cat([y, y**2], dim=-1)
    assert_close(assert_unchanged(student.deeponet, *networks, *inputs), expected)


@check("deeponet", hint=GRAPH)
def test_deeponet_gradients(student, reference):
    """Gradients reach both networks, the bias and the inputs."""
    assert_deeponet_gradients(student, reference, 0, (4, 2))


def wave(size, k, phase=0.0):
    x = torch.arange(size, dtype=torch.float64) / size
    return torch.cos(2 * math.pi * k * x + phase).reshape(1, 1, size)


def filter_gradients(spectral_convolution, u, parts, size):
    u, parts = u.clone().requires_grad_(), parts.clone().requires_grad_()
    spectral_convolution(u, torch.view_as_complex(parts), size).sin().sum().backward()
    return u.grad, parts.grad


def assert_filter_gradients(student, reference, seed, n, size):
    arguments = *tensors(seed, (2, 4, n), (4, 5, 3, 2)), size
    got = run_inside(filter_gradients, student.spectral_convolution, *arguments)
    expected = run_inside(filter_gradients, reference.spectral_convolution, *arguments)
    assert_close(got, expected, name="the gradients")


@check("spectral_convolution")
@pytest.mark.parametrize(("n", "size"), [(8, 8), (8, 16), (12, 7)])
def test_waves(student, n, size):
    """Triples a constant, shifts one wave by a quarter turn and discards a faster one."""
    u = 1 + wave(n, 1) + wave(n, 3)
    weights = torch.tensor([[[3, 1j]]], dtype=torch.complex128)
    result = assert_unchanged(student.spectral_convolution, u, weights, size)
    assert_close(result, 3 + wave(size, 1, math.pi / 2))


@check("spectral_convolution")
def test_channels(student):
    """Mixes two channels into three, with a different matrix for each frequency."""
    u = torch.cat([wave(10, 1), wave(10, 3)], dim=1)
    W = torch.arange(24, dtype=torch.float64).reshape(2, 3, 4)
    expected = W[0, :, 1:2] * wave(10, 1) + W[1, :, 3:4] * wave(10, 3)
    assert_close(student.spectral_convolution(u, W + 0j, 10), expected)


@check("spectral_convolution", hint=GRAPH)
def test_filter_gradients(student, reference):
    """Gradients reach the input and the weights."""
    assert_filter_gradients(student, reference, 2, 8, 8)


# Flow matching


def checked(velocity):
    """The same field, which insists on the shapes that the handout promises."""

    def field(x, t):
        is_right = torch.is_tensor(t) and x.ndim == 2 and t.shape == x.shape[:1]
        assert is_right, "Call `velocity` with tensors of shapes (n, d) and (n,)."
        return velocity(x, t[:, None].double())

    return field


def loss_gradient(flow_loss, A, *journeys):
    A = A.clone().requires_grad_()
    flow_loss(lambda x, t: (x @ A + t[:, None]).tanh(), *journeys).backward()
    return A.grad


def assert_loss_gradient(student, reference, seed):
    A, noise, data, t = tensors(seed, (3, 3), (5, 3), (5, 3), (5,))
    arguments = A, noise, data, t.sigmoid()
    got, expected = (
        run_inside(loss_gradient, o.flow_loss, *arguments) for o in (student, reference)
    )
    assert_close(got, expected, name="the gradient for the network's weights")


@check("flow_loss")
def test_flow_loss(student):
    """Gives the right loss for three journeys, with the velocity v(x, t) = x + t."""
    values = [[0, 0], [1, -1], [2, 0]], [[4, 8], [3, 1], [0, 1]], [0.25, 0.5, 0.0]
    journeys = [torch.tensor(value, dtype=torch.float64) for value in values]
    loss = assert_unchanged(student.flow_loss, checked(lambda x, t: x + t), *journeys)
    assert_close(loss, (40.625 + 2.5 + 17) / 3)


@check("flow_loss", hint=GRAPH)
def test_flow_loss_gradient(student, reference):
    """Gradients reach the network."""
    assert_loss_gradient(student, reference, 3)


def assert_arrives(student, velocity, start, steps, exact, euler_error):
    end = assert_unchanged(student.transport, checked(velocity), start, steps)
    assert_close(end, exact, rtol=0, atol=1.5 * euler_error + 1e-6, name="the end points")


@check("transport")
@pytest.mark.parametrize("steps", [1, 4])
def test_constant_velocity(student, steps):
    """With a constant velocity of 3, every point moves by 3."""
    start = torch.tensor([[0.0, 1], [2, -1], [5, 4]], dtype=torch.float64)
    assert_arrives(student, lambda x, t: 0 * x + 3, start, steps, start + 3, 0.0)


@check("transport")
def test_changing_velocity(student):
    """Follows v = 2t and v = -x closely, in 20 steps."""
    start = torch.tensor([[1.0], [-0.5]], dtype=torch.float64)
    assert_arrives(student, lambda x, t: 0 * x + 2 * t, start, 20, start + 1, 0.05)
    assert_arrives(student, lambda x, t: -x, start, 20, start / math.e, 0.0094)


# Discovering an equation


def planted(seed, n, coefficients, decoys, threshold):
    """Real terms, then a chain of decoys that prop each other up and explain almost nothing."""
    p = len(coefficients)
    draws = arrays(seed, (n, p + decoys + 1))[0] + 0.3
    real, spare = draws[:, :p], np.linalg.qr(draws)[0][:, p:]
    chain = spare[:, 1:] @ (np.eye(decoys) - 3 * np.eye(decoys, k=1)) + 0.002 * real[:, :1]
    return np.c_[real, chain], real @ coefficients + 0.5 * threshold * spare.sum(axis=1)


@check("sparse_fit")
def test_parabola(student, reference):
    """Finds 2 - 3x² among 1, x, x² and x³, and fits those two terms again."""
    x = np.linspace(-1, 2, 7)
    library, targets = x[:, None] ** np.arange(4), 2 - 3 * x**2 + 0.02 * np.cos(9 * x)
    result = assert_unchanged(student.sparse_fit, library, targets, 0.5)
    assert_close(result, reference.sparse_fit(library, targets, 0.5))


@check("sparse_fit")
def test_decoys(student, reference):
    """Removes columns that look important only while their partners remain."""
    problem = *planted(4, 12, [3.0, -2.0], 3, 0.1), 0.1
    assert_close(student.sparse_fit(*problem), reference.sparse_fit(*problem))


@check("sparse_fit")
def test_nothing_left(student):
    """Returns zeros when every coefficient is small."""
    assert_close(student.sparse_fit(np.eye(3, 2), np.array([0.1, -0.2, 0.1]), 0.5), np.zeros(2))


# A neural wave function


def machine_of(seed, n, m):
    return tuple(arrays(seed, (n,), (m,), (n, m)))


def saturated(machine):
    """Two hidden units with θ near ±1000, so that ψ overflows while its ratios do not."""
    a, b, W = machine
    return a, b + np.r_[1000, -1000, np.zeros(len(b) - 2)], W


def spins_of(seed, chains, n):
    return np.random.default_rng(seed).choice([-1.0, 1.0], (chains, n))


def assert_amplitudes(student, reference, machine, spins):
    """Only differences matter, but they must hold from one call to the next."""
    expected = reference.log_amplitude(machine, spins)
    logs = assert_unchanged(student.log_amplitude, machine, spins)
    assert_close(logs, expected, atol=1e300)  # the type and the shape
    assert_close(
        logs - logs[0], expected - expected[0], atol=1e-8, name="log ψ minus its first entry"
    )
    for row in (0, -1):
        alone = student.log_amplitude(machine, spins[[row]])
        assert_close(alone, logs[[row]], rtol=0, atol=1e-8, name="log ψ of one row on its own")


@check("log_amplitude")
@pytest.mark.parametrize("is_huge", [False, True])
def test_log_amplitude(student, reference, is_huge):
    """Is right up to a constant, for small angles and for huge ones."""
    machine = machine_of(5, 3, 2)
    spins = np.array([[1.0, 1, 1], [1, -1, 1], [-1, -1, 1], [-1, 1, -1]])
    assert_amplitudes(student, reference, saturated(machine) if is_huge else machine, spins)


@check("local_energy")
def test_uniform_state(student):
    """With all parameters zero, every ratio of amplitudes is 1."""
    machine = np.zeros(4), np.zeros(2), np.zeros((4, 2))
    spins = np.array([[1.0, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1]])
    energies = assert_unchanged(student.local_energy, machine, spins, 2.0, 0.25)
    assert_close(energies, np.array([-9.0, -1, 7]))


@check("local_energy")
@pytest.mark.parametrize("is_huge", [False, True])
def test_local_energy(student, reference, is_huge):
    """Is right for a random machine, even where ψ overflows."""
    machine = machine_of(6, 3, 2)
    problem = saturated(machine) if is_huge else machine, spins_of(6, 4, 3), 1.0, 0.5
    assert_close(student.local_energy(*problem), reference.local_energy(*problem))


def assert_samples(student, reference, machine, chains, moves, rng):
    """The chains all start with every spin up, and must forget it."""
    n = len(machine[0])
    states = reference.all_spins(n)
    logs = reference.log_amplitude(machine, states)
    chances = np.exp(2 * (logs - logs.max()))
    ends = assert_unchanged(student.sample_spins, machine, np.ones((chains, n)), moves, rng)
    assert np.shape(ends) == (chains, n), f"The result should have the shape {(chains, n)}."
    assert (np.abs(ends) == 1).all(), "Every spin should be +1 or -1."
    names = np.array(["".join(signs) for signs in itertools.product("+-", repeat=n)])
    seen = names[(np.asarray(ends) < 0) @ 2 ** np.arange(n)[::-1]]
    probabilities = dict(zip(names.tolist(), chances / chances.sum(), strict=True))
    assert_distribution(seen, size=chains, probabilities=probabilities)


def assert_short_walks(student, chains, n, rng):
    machine, spins = (np.zeros(n), np.zeros(2), np.zeros((n, 2))), spins_of(7, chains, n)
    assert_close(
        student.sample_spins(machine, spins, 0, rng), spins, name="the spins after no move"
    )
    for moves in (1, 3):
        flips = np.sum(student.sample_spins(machine, spins, moves, rng) != spins, axis=1).max()
        assert flips <= moves, f"{moves} move(s) reversed {flips} spins of one chain."
        assert flips, (
            f"With ψ constant every proposal is accepted, but {moves} move(s) did nothing."
        )


SQUARE = "Accept by the ratio of squared amplitudes, with a separate draw for each chain."


@check("sample_spins", hint=SQUARE)
def test_samples(student, reference, rng):
    """After 40 moves, three spins are distributed as ψ²."""
    machine = np.array([0.4, -0.3, 0.0]), np.array([0.2]), np.array([[0.3], [0.2], [-0.5]])
    assert_samples(student, reference, machine, 2000, 40, rng)


@check("sample_spins")
def test_short_walks(student, rng):
    """Starts from the given spins, and reverses one at a time."""
    assert_short_walks(student, 50, 30, rng)


@check("sample_spins", hint="Draw from the generator that you are given, not from `np.random`.")
def test_sampler_uses_rng(student):
    """The moves come from `rng`."""
    problem = machine_of(8, 6, 2), spins_of(8, 30, 6), 5
    first, again, other = (
        student.sample_spins(*problem, np.random.default_rng(seed)) for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again), "Equal generators gave different results."
    assert not np.array_equal(first, other), "Different generators gave the same result."


@check("energy_gradient")
def test_energy_gradient(student, reference):
    """Gives the right gradients for four samples."""
    problem = machine_of(9, 3, 2), spins_of(9, 4, 3), np.array([-3.0, -1, -2, -6])
    result = assert_unchanged(student.energy_gradient, *problem)
    assert_close(result, reference.energy_gradient(*problem))


def assert_descends(student, reference, problem, steps, rate):
    """With no moves there is no chance, and the result is determined."""
    options = {"steps": steps, "moves": 0, "rate": rate, "rng": np.random.default_rng(0)}
    result = assert_unchanged(student.find_ground_state, *problem, **options)
    assert_close(result, reference.find_ground_state(*problem, **options))


def assert_chains_advance(student, reference, machine, steps, moves, rng):
    """With a rate of 0, the last estimate must near the energy of the unchanged machine."""
    n, chains = len(machine[0]), 1000
    states = reference.all_spins(n)
    local = reference.local_energy(machine, states, 1.0, 0.4)
    chances = np.exp(2 * reference.log_amplitude(machine, states))
    exact = np.average(local, weights=chances)
    error = math.sqrt(np.average((local - exact) ** 2, weights=chances) / chains)
    options = {"steps": steps, "moves": moves, "rate": 0.0, "rng": rng}
    _, history = student.find_ground_state(machine, np.ones((chains, n)), 1.0, 0.4, **options)
    assert_close(history[-1], exact, rtol=0, atol=6 * error, name="the last estimate")


@check("find_ground_state")
@pytest.mark.parametrize("steps", [1, 3])
def test_descent(student, reference, steps):
    """With chains that stand still, takes the right steps and records the right energies."""
    assert_descends(
        student, reference, (machine_of(10, 3, 2), spins_of(10, 4, 3), 1.0, 0.5), steps, 0.01
    )


@check("find_ground_state", hint="Keep what `sample_spins` returns, and go on from there.")
def test_chains_advance(student, reference, rng):
    """The chains carry on from one step to the next."""
    machine = np.array([0.5, -0.5, 0.0]), np.array([0.1]), np.array([[0.2], [-0.1], [0.3]])
    assert_chains_advance(student, reference, machine, 15, 2, rng)


# Lottery tickets


def assert_pruned(student, weights, masks, fraction):
    """Any choice among equal magnitudes is right."""
    new = assert_unchanged(student.prune, weights, masks, fraction)
    assert_close(new, masks, atol=1e300, name="the masks")  # the types and the shapes
    assert all(mask.dtype == torch.bool for mask in new), "The masks should be boolean."
    value, before, after = (np.concatenate(part, axis=None) for part in (weights, masks, new))
    assert not (after & ~before).any(), "A weight that was already pruned has come back."
    gone, wanted = before & ~after, round(fraction * int(before.sum()))
    assert gone.sum() == wanted, f"{wanted} more weights should be pruned, not {gone.sum()}."
    largest, smallest = abs(value[gone]).max(initial=0), abs(value[after]).min(initial=np.inf)
    assert largest <= smallest, f"A magnitude of {largest:.3g} was pruned, but {smallest:.3g} kept."


@check("prune")
@pytest.mark.parametrize(
    ("first", "second", "already"),
    [
        ([[0.1, -0.9, 0.3], [-0.2, 0.5, 0.4]], [[-2.0, 1.0]], []),
        ([[0.0, 0.0, 0.3], [-0.2, 0.5, 0.4]], [[-2.0, 1.0]], [0, 1]),
        ([[7.0, 0.0, 0.3], [-0.2, 0.5, 0.4]], [[-2.0, 1.0]], [0, 1]),
        ([[1.0, -1.0, 1.0], [1.0, 1.0, 3.0]], [[-1.0, 2.0]], []),
    ],
)
def test_prune(student, first, second, already):
    """Removes the smaller half of the survivors, across both matrices."""
    weights = [torch.tensor(matrix, dtype=torch.float64) for matrix in (first, second)]
    masks = [torch.ones(matrix.shape, dtype=torch.bool) for matrix in weights]
    masks[0][0, already] = False
    assert_pruned(student, weights, masks, 0.5)


def trained(function, parameters, X, y, masks, options):
    """Run `train_masked`, or `find_ticket` if there are no masks, on a given tanh network."""
    parts = []
    for W, b in zip(parameters[::2], parameters[1::2], strict=True):
        parts += [nn.Linear(*W.T.shape), nn.Tanh()]
        parts[-2].weight.data, parts[-2].bias.data = W.clone(), b.clone()
    model = nn.Sequential(*parts[:-1])
    if masks is None:
        model, masks = function(model, X, y, **options)
    else:
        function(model, masks, X, y, *options)
    return {"parameters": [p.detach() for p in model.parameters()], "masks": list(masks)}


def assert_same_training(ours, theirs, seed, sizes, options):
    """A tuple of options is for `train_masked`, and a dictionary for `find_ticket`."""
    shapes = [shape for m, n in itertools.pairwise(sizes) for shape in [(n, m), (n,)]]
    X, *parameters = tensors(seed, (9, sizes[0]), *shapes)
    masks = [draws > -0.2 for draws in tensors(seed + 1, *shapes[::2])]
    arguments = parameters, X, torch.arange(9) % sizes[-1]
    arguments += (masks if isinstance(options, tuple) else None), options
    got, expected = (run_inside(trained, function, *arguments) for function in (theirs, ours))
    assert_close(got["masks"], expected["masks"], name="the masks")
    assert_close(got["parameters"], expected["parameters"], atol=1e-6, name="the parameters")
    for weight, mask in zip(got["parameters"][::2], expected["masks"], strict=True):
        assert not weight[~mask].any(), "A pruned weight is not exactly zero."


@check("train_masked")
@pytest.mark.parametrize("steps", [0, 1, 4])
def test_train_masked(student, reference, steps):
    """Ends at the right weights, with the pruned ones at zero."""
    assert_same_training(reference.train_masked, student.train_masked, 11, [2, 4, 3], (steps, 0.1))


@check("find_ticket")
@pytest.mark.parametrize("rounds", [0, 1, 2])
def test_find_ticket(student, reference, rounds):
    """Ends with the right masks and weights."""
    options = {"rounds": rounds, "fraction": 0.4, "steps": 3, "rate": 0.1, "device": "cpu"}
    assert_same_training(reference.find_ticket, student.find_ticket, 13, [2, 4, 3], options)
