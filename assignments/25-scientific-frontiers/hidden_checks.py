"""Only the judge sees these. They carry the points."""

import math

import numpy as np
import pytest
import torch
from torch import nn

from grader.checks import (
    assert_close,
    assert_distribution,
    assert_learns,
    assert_unchanged,
    check,
    run_inside,
    with_spares,
)

from .public_checks import (
    GRAPH,
    SQUARE,
    arrays,
    assert_amplitudes,
    assert_arrives,
    assert_chains_advance,
    assert_deeponet_gradients,
    assert_descends,
    assert_filter_gradients,
    assert_loss_gradient,
    assert_pruned,
    assert_same_training,
    assert_samples,
    assert_short_walks,
    checked,
    machine_of,
    planted,
    saturated,
    spins_of,
    tensors,
    wave,
)

# Neural operators


@check("deeponet", weight=3, hint="Try both shapes of `points`, one function, and one point.")
@pytest.mark.parametrize(
    ("batch", "p", "points"),
    [
        (3, 6, (4, 2)),
        (3, 6, (3, 4, 2)),
        (1, 4, (7, 3)),
        (2, 3, (2, 1, 4)),
        (4, 1, (6, 1)),
        (3, 3, (3, 3)),  # equal lengths let a wrong axis through unnoticed
    ],
)
def test_deeponet(student, reference, batch, p, points):
    """Gives the right values, at shared points and at each function's own."""
    B, T, *inputs = tensors(20, (5, p), (points[-1], p), (), (batch, 5), points)
    arguments = lambda u: (u @ B).tanh(), lambda y: (y @ T).cos(), *inputs
    assert_close(assert_unchanged(student.deeponet, *arguments), reference.deeponet(*arguments))


@check("deeponet", hint=GRAPH)
@pytest.mark.parametrize("points", [(7, 2), (3, 4, 2)])
def test_deeponet_gradients(student, reference, points):
    """Gradients reach both networks, the bias and the inputs."""
    assert_deeponet_gradients(student, reference, 21, points)


def filter_problem(seed, batch, c_in, c_out, modes, n):
    u, parts = tensors(seed, (batch, c_in, n), (c_in, c_out, modes, 2))
    return u, torch.view_as_complex(parts)


@check("spectral_convolution", weight=3, hint="Try odd grids, one mode, and as many as fit.")
@pytest.mark.parametrize(
    "shape", [(2, 3, 5, 4, 12), (3, 2, 4, 5, 9), (1, 4, 2, 1, 6), (2, 3, 3, 3, 14)]
)
def test_same_grid(student, reference, shape):
    """Is right when the output is on the input's grid."""
    problem = *filter_problem(22, *shape), shape[-1]
    result = assert_unchanged(student.spectral_convolution, *problem)
    assert_close(result, reference.spectral_convolution(*problem))


@check("spectral_convolution", weight=3, hint="The scale may depend on neither `n` nor `size`.")
@pytest.mark.parametrize(("n", "size"), [(14, 14), (56, 14), (14, 45), (33, 7)])
def test_other_grids(student, reference, n, size):
    """One function gives the same answer, however finely it and the answer are sampled."""

    def sampled(n):
        return torch.cat([0.7 - wave(n, 2, 0.4), wave(n, 3, 1.0) + wave(n, 5)], dim=1)

    _, weights = filter_problem(23, 1, 2, 3, 4, 1)
    expected = reference.spectral_convolution(sampled(200), weights, size)
    assert_close(student.spectral_convolution(sampled(n), weights, size), expected)


@check("spectral_convolution", hint=GRAPH)
def test_filter_gradients(student, reference):
    """Gradients reach the input and the weights."""
    assert_filter_gradients(student, reference, 24, 10, 10)


@check("spectral_convolution", hint="Take the dtype of any new tensor from the arguments.")
def test_single_precision(student, reference):
    """Works in float32 too."""
    u, weights = filter_problem(25, 2, 3, 4, 5, 16)
    problem = u.float(), weights.to(torch.complex64), 16
    result = student.spectral_convolution(*problem)
    assert_close(result, reference.spectral_convolution(*problem))
    assert result.dtype == torch.float32, "The result should have the dtype of `u`."


LARGE = {"width": 24, "count": 32, "size": 64, "steps": 200}
SMALL = {"width": 3, "count": 2, "size": 16, "steps": 2}


def predict_heat(fit_heat, FourierOperator, device, width, count, size, steps):
    model = fit_heat(FourierOperator(2, width), count, size, 2, steps, device)
    with torch.no_grad():
        output = model(torch.rand(3, 2 * size, 2 * size, device=device))
    return output.device.type, output.cpu()


@check("spectral_convolution", gpu_only=True, hint="Make any new tensor on the device of `u`.")
def test_operator_on_gpu(student, device):
    """Trains an operator in two variables on the GPU, and runs it on a finer grid."""
    scale = LARGE if device == "cuda" else SMALL
    where, output = run_inside(
        predict_heat, student.fit_heat, student.FourierOperator, device, **scale
    )
    assert where == device, f"The output is on {where}, not on {device}."
    assert output.dtype == torch.float32, "The output should have the dtype of the input."
    assert output.shape == (3, 2 * scale["size"], 2 * scale["size"]), "The output's shape is wrong."
    assert output.isfinite().all(), "The output should be finite."


# Flow matching


@check("flow_loss", weight=3, hint="Try one row, one coordinate, and as many rows as coordinates.")
@pytest.mark.parametrize(("n", "d"), [(7, 3), (1, 4), (5, 1), (4, 4)])
def test_flow_loss(student, reference, n, d):
    """Gives the right loss for journeys of any shape."""
    A, noise, data, t = tensors(26, (d, d), (n, d), (n, d), (n,))
    arguments = checked(lambda x, t: (x @ A).sin() + t**2), noise, data, (3 * t).sigmoid()
    assert_close(assert_unchanged(student.flow_loss, *arguments), reference.flow_loss(*arguments))


@check("flow_loss", hint=GRAPH)
def test_flow_loss_gradient(student, reference):
    """Gradients reach the network."""
    assert_loss_gradient(student, reference, 27)


def towards_gaussian(mean, sd):
    """The exact mean velocity from N(0, 1) to N(mean, sd²). It carries x to mean + sd x."""
    return lambda x, t: mean + (t * sd**2 - 1 + t) / ((1 - t) ** 2 + (t * sd) ** 2) * (x - t * mean)


FLOWS = {  # a velocity, and where it carries a point
    "constant": (lambda x, t: 0 * x - 1.7, lambda x: x - 1.7),
    "clock": (lambda x, t: 0 * x + t.exp(), lambda x: x + math.e - 1),
    "growth": (lambda x, t: 0.8 * x, lambda x: math.exp(0.8) * x),
    "gaussian": (towards_gaussian(2.0, 0.5), lambda x: 2 + 0.5 * x),
}


@check("transport", weight=3, hint="Try a single step, and a velocity that depends on the time.")
@pytest.mark.parametrize(
    ("flow", "shape", "steps"),
    [
        ("constant", (4, 3), 1),
        ("constant", (1, 2), 10),
        ("clock", (5, 2), 7),
        ("growth", (3, 1), 12),
        ("gaussian", (6, 4), 30),
    ],
)
def test_transport(student, reference, flow, shape, steps):
    """Ends as near the exact solution as Euler's method does."""
    (velocity, exact), (start,) = FLOWS[flow], tensors(28, shape)
    euler = reference.transport(checked(velocity), start, steps)
    error = float((euler - exact(start)).abs().max())
    assert_arrives(student, velocity, start, steps, exact(start), error)


@check("transport")
def test_samples_a_gaussian(student, rng):
    """With the exact velocity, turns noise into the target distribution."""
    noise = torch.tensor(rng.normal(size=(1000, 1)))
    samples = student.transport(checked(towards_gaussian(-3.0, 1.5)), noise, 60)
    # The wider limits leave room for the solver's own small error.
    assert_distribution(samples, size=1000, mean=-3.0, variance=2.25, false_failure=1e-9)


# Discovering an equation


def assert_sparse(student, reference, library, targets, threshold):
    library = library[:, np.random.default_rng(29).permutation(library.shape[1])]
    expected = reference.sparse_fit(library, targets, threshold)
    result = assert_unchanged(student.sparse_fit, library, targets, threshold)
    assert_close(result, expected)
    assert not result[expected == 0].any(), "A removed column's coefficient should be exactly 0."


@check("sparse_fit", hint="Try negative coefficients, and a fit that keeps every column or none.")
@pytest.mark.parametrize(
    ("coefficients", "threshold"),
    [
        ([0.3, 0, -2, 0, 0, 1.5], 0.1),
        ([0.3, 0, -2, 0, 0, 1.5], 0.6),
        ([-0.02, 0.05, 0.04], 0.005),
        ([0, 0, 0, 0], 0.2),
        ([-4.0], 1.0),
    ],
)
def test_noisy_terms(student, reference, coefficients, threshold):
    """Finds the terms behind noisy targets, with their least-squares coefficients."""
    library, noise = arrays(30, (40, len(coefficients)), (40,))
    library = (library + 0.3) * np.geomspace(1, 20, len(coefficients))
    assert_sparse(student, reference, library, library @ coefficients + 0.003 * noise, threshold)


@check("sparse_fit", hint="Keep fitting and removing until nothing changes.")
@pytest.mark.parametrize("decoys", [2, 4, 6])
def test_decoys(student, reference, decoys):
    """Removes columns that look important only while their partners remain."""
    assert_sparse(student, reference, *planted(31, 30, [4.0, -1.5, 2.5], decoys, 0.05), 0.05)


# A neural wave function

RINGS = [(6, 4, 7), (1, 5, 3), (4, 3, 1), (5, 5, 5), (2, 40, 3)]  # chains, spins, hidden units
SHAPES = "Try one row, one hidden unit, and a ring of 40 spins."


@check("log_amplitude", weight=2, hint=SHAPES)
@pytest.mark.parametrize(("chains", "n", "m"), RINGS)
def test_log_amplitude(student, reference, chains, n, m):
    """Is right up to a constant, for machines of any shape."""
    assert_amplitudes(student, reference, machine_of(32, n, m), spins_of(32, chains, n))


@check("log_amplitude", hint="cosh θ is the mean of two exponentials: see `np.logaddexp`.")
def test_huge_angles(student, reference):
    """Is right where cosh overflows."""
    assert_amplitudes(student, reference, saturated(machine_of(33, 5, 4)), spins_of(33, 6, 5))


@check("local_energy", weight=3, hint=SHAPES)
@pytest.mark.parametrize(("chains", "n", "m"), RINGS)
def test_local_energy(student, reference, chains, n, m):
    """Is right for rings of any size."""
    problem = machine_of(34, n, m), spins_of(34, chains, n), 0.7, 1.3
    assert_close(assert_unchanged(student.local_energy, *problem), reference.local_energy(*problem))


@check("local_energy", hint="Subtract the logarithms before you exponentiate.")
def test_huge_amplitudes(student, reference):
    """Is right where ψ overflows."""
    problem = saturated(machine_of(35, 5, 4)), spins_of(35, 6, 5), -0.6, 0.9
    assert_close(student.local_energy(*problem), reference.local_energy(*problem))


def gentle(seed, n, m):
    """A machine with no deep valleys, so that its chains mix in a few dozen moves."""
    return tuple(0.5 * part for part in machine_of(seed, n, m))


@check("sample_spins", weight=4, hint=SQUARE)
@pytest.mark.parametrize(("n", "m"), [(4, 3), (3, 5)])
def test_samples(student, reference, rng, n, m):
    """After many moves, the chains are distributed as ψ²."""
    assert_samples(student, reference, gentle(36, n, m), 3000, 60, rng)


@check("sample_spins", hint=f"{SQUARE} Subtract the logarithms before you exponentiate.")
def test_samples_of_huge_amplitudes(student, reference, rng):
    """Samples rightly where ψ overflows."""
    assert_samples(student, reference, saturated(gentle(37, 3, 4)), 2000, 40, rng)


@check("sample_spins", hint="Try 0, 1 and 3 moves.")
def test_short_walks(student, rng):
    """Starts from the given spins, and reverses one at a time."""
    assert_short_walks(student, 60, 45, rng)


@check("energy_gradient", hint=SHAPES)
@pytest.mark.parametrize(("chains", "n", "m"), RINGS)
def test_energy_gradient(student, reference, chains, n, m):
    """Gives the right gradients for machines of any shape."""
    problem = machine_of(38, n, m), spins_of(38, chains, n), arrays(39, (chains,))[0] - 5
    result = assert_unchanged(student.energy_gradient, *problem)
    assert_close(result, reference.energy_gradient(*problem))


@check("find_ground_state", weight=2)
@pytest.mark.parametrize(("steps", "rate"), [(1, 0.1), (6, 0.02)])
def test_descent(student, reference, steps, rate):
    """With chains that stand still, takes the right steps and records the right energies."""
    assert_descends(
        student, reference, (gentle(40, 5, 3), spins_of(40, 7, 5), 0.8, 1.4), steps, rate
    )


@check("find_ground_state", hint="Move the chains before you measure, and keep where they got to.")
@pytest.mark.parametrize(("steps", "moves"), [(1, 50), (25, 2)])
def test_chains_advance(student, reference, rng, steps, moves):
    """The chains make their moves, and carry on from one step to the next."""
    _, b, W = gentle(41, 4, 2)
    machine = np.array([-0.8, 0.6, -0.7, 0.5]), b, W
    assert_chains_advance(student, reference, machine, steps, moves, rng)


def machine_after(find_ground_state, steps):
    """`assert_learns` keeps the keyword `steps` for itself, so it is filled in here."""
    return lambda *problem, **options: find_ground_state(*problem, steps=steps, **options)[0]


def relative_error(energy, lowest):
    return abs(energy / lowest - 1)


@check("find_ground_state", hint="Sample under the current machine, not the first.")
def test_finds_the_ground_state(student, reference, rng):
    """Comes within 0.5% of the ground-state energy of five spins, in 150 steps."""
    field = rng.uniform(1.0, 1.5)
    H = reference.hamiltonian(5, 1.0, field)
    machine = np.zeros(5), np.zeros(7), rng.normal(0, 0.1, (5, 7))
    assert_learns(
        run_inside(machine_after, student.find_ground_state, 150),
        *(machine, np.ones((200, 5)), 1.0, field),
        moves=3,
        rate=0.05,
        rng=rng,
        held_out=(H, np.linalg.eigvalsh(H)[0]),
        predict=lambda machine, H: reference.exact_energy(machine, H),
        metric=relative_error,
        at_most=0.005,
    )


# Lottery tickets


@check("prune", weight=2, hint="Try fractions of 0 and 1, and masks that are partly false.")
@pytest.mark.parametrize(
    ("shapes", "floor", "fraction"),
    [
        ([(4, 3), (5, 4), (2, 5)], -9.0, 0.3),
        ([(4, 3), (5, 4), (2, 5)], -0.2, 0.42),
        ([(6, 7)], 0.0, 0.61),
        ([(3, 2), (1, 3)], -0.4, 0.0),
        ([(3, 2), (1, 3)], -0.4, 1.0),
    ],
)
def test_prune(student, shapes, floor, fraction):
    """Removes the right number of the smallest survivors, across all the matrices."""
    weights = [matrix * 2**at for at, matrix in enumerate(tensors(42, *shapes))]
    assert_pruned(student, weights, [draws > floor for draws in tensors(43, *shapes)], fraction)


@check("prune", hint="Choose by rank, not by comparing with a cut-off value.")
@pytest.mark.parametrize("fraction", [0.1, 0.6])
def test_ties(student, fraction):
    """Removes the right number when magnitudes tie, and when survivors are zero."""
    shapes = (5, 6), (3, 5)
    masks = [draws > -0.4 for draws in tensors(44, *shapes)]
    weights = [
        matrix.round() * mask for matrix, mask in zip(tensors(45, *shapes), masks, strict=True)
    ]
    assert_pruned(student, weights, masks, fraction)


@check("train_masked", hint="Try no steps at all, and follow a pruned weight through two steps.")
@pytest.mark.parametrize(
    ("sizes", "steps", "rate"), [([3, 6, 5, 4], 6, 0.05), ([5, 2], 3, 0.2), ([4, 5, 3], 0, 0.1)]
)
def test_train_masked(student, reference, sizes, steps, rate):
    """Ends at the right weights, with the pruned ones at zero."""
    assert_same_training(reference.train_masked, student.train_masked, 46, sizes, (steps, rate))


def own_loop():
    """A right loop, so that a slip in the student's costs only once."""

    def sparse_descent(model, masks, X, y, steps, rate):
        weights = [p for p in model.parameters() if p.ndim == 2]
        adam = torch.optim.Adam(model.parameters(), rate)

        def zero_the_pruned():
            for weight, kept in zip(weights, masks, strict=True):
                weight.data *= kept

        for _ in range(steps):
            zero_the_pruned()
            adam.zero_grad()
            nn.CrossEntropyLoss()(model(X), y).backward()
            adam.step()
        zero_the_pruned()

    return {"train_masked": sparse_descent}


@check("find_ticket", weight=3, hint="Prune by the trained weights, then rewind, then train.")
@pytest.mark.parametrize(("rounds", "fraction"), [(0, 0.5), (1, 0.6), (3, 0.2)])
@with_spares(own_loop)
def test_find_ticket(student, reference, rounds, fraction):
    """Ends with the right masks and weights."""
    options = {"rounds": rounds, "fraction": fraction, "steps": 4, "rate": 0.08, "device": "cpu"}
    assert_same_training(reference.find_ticket, student.find_ticket, 48, [3, 6, 5, 4], options)


def ticket_of_new_model(find_ticket, steps):
    def train(X, y, **options):
        hidden = nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 24), nn.ReLU()
        return find_ticket(nn.Sequential(*hidden, nn.Linear(24, 3)), X, y, steps=steps, **options)[
            0
        ]

    return train


def weights_left(model):
    return sum(int(p.count_nonzero()) for p in model.parameters() if p.ndim == 2)


@check("find_ticket")
@with_spares(own_loop)
def test_ticket_learns(student, reference, rng, device):
    """With a quarter of its weights, reaches 95% on unseen points of spirals."""
    X, y = reference.spirals(2300, 0.05, int(rng.integers(2**32)))
    # Turned and relabelled, so that only the training data tell the arms apart.
    turn = torch.tensor(np.linalg.qr(rng.normal(size=(2, 2)))[0], dtype=X.dtype)
    X, y = X @ turn, torch.tensor(rng.permutation(3))[y]
    model = assert_learns(
        run_inside(ticket_of_new_model, student.find_ticket, 80),
        *(X[:300], y[:300]),
        rounds=2,
        fraction=0.5,
        rate=0.03,
        device=device,
        held_out=(X[300:], y[300:]),
        at_least=0.95,
        steps=240,
    )
    left = run_inside(weights_left, model)
    assert left <= 226, f"Only 226 of the 904 weights should be left, but {left} are not zero."
