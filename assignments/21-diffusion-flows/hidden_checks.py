"""Only the judge sees these. They carry the points."""

import pytest
import torch

from grader.checks import assert_close, assert_distribution, check, run_inside, with_spares

from .public_checks import (
    DRAWS,
    LAST_STEP,
    MASKS,
    STEPS,
    assert_denoiser_learns,
    assert_direction,
    assert_fixed_mask,
    assert_flow,
    assert_flow_learns,
    assert_fresh_draws,
    assert_same,
    assert_sound_flow,
    assert_with_denoiser,
    doubles,
    normal_cdf,
    path_of,
    standardised,
    tensors,
    toy_denoiser,
)

ALPHA_BAR = doubles(1, 0.9995, 0.93, 0.71, 0.55, 0.2, 0.03, 0.0004)
# The step of each row, and the number of coordinates. A square batch hides a wrong broadcast.
BATCHES = [([4, 1, 7, 2, 4], 3), ([5], 4), ([6, 3], 1), ([2, 7, 5], 3)]
EDGES = "Try a single row, a single coordinate, a square batch, and the first and last steps."


def batch(seed, steps, d):
    return *tensors(seed, *[(len(steps), d)] * 2), torch.tensor(steps)


# The forward process


@check("schedule", hint="Try two steps, and a thousand. Keep to float64 throughout.")
@pytest.mark.parametrize("settings", [(200, 1e-4, 0.02), (2, 0.2, 0.7), (1000, 3e-4, 0.01)])
def test_schedule(student, reference, settings):
    """Gives the running products for short and long schedules."""
    assert_close(student.linear_schedule(*settings), reference.linear_schedule(*settings))


@check("diffuse", hint=f"{EDGES} Try step 0 too.")
@pytest.mark.parametrize(("steps", "d"), [*BATCHES, ([0, 3, 0], 2)])
def test_diffuse(student, reference, steps, d):
    """Takes each row to its own step."""
    X0, noise, t = batch(20, steps, d)
    assert_same(student, reference, "diffuse", X0, t, ALPHA_BAR, noise)


@check("posterior", hint=EDGES)
@pytest.mark.parametrize(("steps", "d"), BATCHES)
def test_posterior_mean(student, reference, steps, d):
    """Gives each row's mean."""
    arguments = *batch(21, steps, d), ALPHA_BAR
    mean, _ = student.forward_posterior(*arguments)
    assert_close(mean, reference.forward_posterior(*arguments)[0], name="the mean")


@check("posterior", hint=EDGES)
@pytest.mark.parametrize(("steps", "d"), BATCHES)
def test_posterior_variance(student, reference, steps, d):
    """Gives each row's variance."""
    arguments = *batch(22, steps, d), ALPHA_BAR
    _, variance = student.forward_posterior(*arguments)
    assert_close(variance, reference.forward_posterior(*arguments)[1], name="the variance")


@check("loss", hint=EDGES)
@pytest.mark.parametrize(("steps", "d"), BATCHES)
def test_loss(student, reference, steps, d):
    """The loss has the right value and gradient."""
    X0, noise, t = batch(23, steps, d)
    assert_with_denoiser(student, reference, "noise_loss", X0, t, ALPHA_BAR, noise, gradients=True)


@check("conversions", hint=EDGES)
@pytest.mark.parametrize(("steps", "d"), BATCHES)
def test_clean(student, reference, steps, d):
    """Recovers the clean points from the noisy ones and their noise."""
    Xt, noise, t = batch(24, steps, d)
    assert_same(student, reference, "noise_to_clean", Xt, t, ALPHA_BAR, noise)


@check("conversions", hint=EDGES)
@pytest.mark.parametrize(("steps", "d"), BATCHES)
def test_score(student, reference, steps, d):
    """Turns noise into a score."""
    _, noise, t = batch(25, steps, d)
    assert_same(student, reference, "noise_to_score", t, ALPHA_BAR, noise)


# Sampling


@check("ddpm", hint=LAST_STEP)
@pytest.mark.parametrize(("shape", "kept"), [((5, 3), 0.45), ((1, 4), 0.9999)])
def test_last_step(student, reference, shape, kept):
    """With a single step, returns the guess at the clean point."""
    assert_with_denoiser(student, reference, "ddpm_sample", *tensors(26, shape), doubles(1, kept))


@check("ddpm", weight=3, hint=f"{DRAWS} {LAST_STEP}")
def test_every_step(student, reference):
    """Every step draws from the right Gaussian, with new noise and either variance."""
    (X, W), alpha_bar = tensors(27, (2000, 3), (3, 3)), doubles(1, 0.85, 0.6, 0.3, 0.1)
    path, denoiser, noises = path_of(student, W, X, alpha_bar), toy_denoiser(None, W), []
    for step, now, after in zip([4, 3, 2, 1], path[:-1], path[1:], strict=True):
        t = torch.full((len(X),), step)
        clean = reference.noise_to_clean(now, t, alpha_bar, denoiser(now, t).detach())
        mean, variance = reference.forward_posterior(now, clean, t, alpha_bar)
        if step == 1:
            assert_close(after, mean, name="the result of the last step")
        else:
            beta = 1 - alpha_bar[step] / alpha_bar[step - 1]
            noises.append(standardised(after - mean, [float(variance[0]), float(beta)]))
            assert_distribution(noises[-1], size=6000, mean=0, variance=1)
    # Noise that is shared between steps or coordinates would add up too fast.
    assert_distribution(sum(noises).sum(dim=1) / 3, size=2000, mean=0, variance=1)
    assert_distribution(torch.cat(noises), size=18000, cdf=normal_cdf)


def two_cluster_denoiser(_beside, alpha_bar):
    """Exact for 30% of N(-1, 0.25) and 70% of N(2, 0.25)."""

    def denoiser(X, t):
        kept = alpha_bar[t][:, None]
        offsets, variance = X - kept.sqrt() * torch.tensor([-1.0, 2]), 1 - 0.75 * kept
        shares = (torch.tensor([0.3, 0.7]).log() - offsets**2 / (2 * variance)).softmax(dim=1)
        return (1 - kept).sqrt() * (shares * offsets).sum(dim=1, keepdim=True) / variance

    return denoiser


def assert_two_clusters(reference, sample, rng, *rest):
    """The schedule ends near 0, and its steps are so fine that their error is far below chance."""
    alpha_bar = reference.linear_schedule(150, 1e-4, 0.14)
    denoiser = run_inside(two_cluster_denoiser, sample, alpha_bar)
    assert_distribution(
        sample(denoiser, torch.tensor(rng.normal(size=(1000, 1))), alpha_bar, *rest),
        size=1000,
        cdf=lambda x: 0.3 * normal_cdf(2 * (x + 1)) + 0.7 * normal_cdf(2 * (x - 2)),
        false_failure=1e-8,
    )


@check("ddpm", hint=DRAWS)
def test_ddpm_mixture(student, reference, rng):
    """With the exact denoiser, draws from a mixture of two Gaussians."""
    assert_two_clusters(reference, student.ddpm_sample, rng)


@check("ddim", weight=3, hint="Try uneven strides, a start below T and an end above 0.")
@pytest.mark.parametrize(
    ("shape", "times"),
    [((5, 3), [7, 4, 3, 0]), ((1, 4), [5, 2]), ((6, 1), [6, 5, 4, 3, 2, 1, 0]), ((3, 3), [4, 0])],
)
def test_ddim(student, reference, shape, times):
    """Visits the given steps, and ends at the right points."""
    assert_with_denoiser(student, reference, "ddim_sample", *tensors(28, shape), ALPHA_BAR, times)


@check("ddim")
def test_ddim_mixture(student, reference, rng):
    """With the exact denoiser, draws from a mixture of two Gaussians."""
    assert_two_clusters(reference, student.ddim_sample, rng, list(range(150, -1, -3)))


@check("train_diffusion", hint=STEPS)
def test_training_draws(student):
    """Each row of each batch gets a new step and new noise."""
    assert_fresh_draws(student, 1500, ALPHA_BAR[[0, 2, 3, 4, 5, 6]])


@check("train_diffusion", weight=3)
def test_denoiser_learns(student, rng, device):
    """Beats the baseline by 5% on new points of other moons, within 400 steps."""
    assert_denoiser_learns(student, rng, device)


LARGE, SMALL = (1024, 512, 1000), (8, 6, 2)  # hidden units, batch size, steps


def train_and_sample(train, ddpm, ddim, network, X, alpha_bar, batch_size, steps, device):
    """Every device on which the network ran, and samples from both samplers."""
    places = set()
    network.register_forward_hook(lambda _, __, output: places.add(output.device.type))
    settings = {"steps": steps, "batch_size": batch_size, "rate": 1e-3, "device": device}
    denoiser = train(network, X, alpha_bar, **settings)
    arguments = denoiser, torch.randn(X.shape, device=device), alpha_bar.to(device)
    samples = ddpm(*arguments), ddim(*arguments, [50, 30, 10, 0])
    return sorted(places | {drawn.device.type for drawn in samples}), samples


@check("train_diffusion", gpu_only=True, hint="Make the steps `t` and the noise on the device too.")
def test_images_on_gpu(student, reference, device):
    """Trains a wide denoiser on the GPU, and runs both samplers there."""
    hidden, batch_size, steps = LARGE if device == "cuda" else SMALL
    X, alpha_bar = tensors(29, (2 * batch_size, 64))[0], reference.linear_schedule(50, 1e-3, 0.2)
    places, samples = run_inside(
        train_and_sample,
        *(student.train_diffusion, student.ddpm_sample, student.ddim_sample),
        *(student.NoiseNetwork(64, hidden, 50), X.float(), alpha_bar.float()),
        *(batch_size, steps, device),
    )
    assert places == [device], f"The work should run on {device}, but ran on {places}."
    for drawn in samples:
        assert (drawn.shape, drawn.dtype) == (X.shape, torch.float32), "Wrong shape or dtype."
        assert drawn.isfinite().all(), "The samples are not finite."


# Flows

LAYERS = [([0, 1], 5), ([1, 0, 0, 1, 0], 3), ([0, 0, 1], 1), ([1, 1, 0, 0], 4)]  # mask, rows
ANY_MASK = "Try a single row, and masks that do not alternate."


@check("coupling", weight=2, hint=ANY_MASK)
@pytest.mark.parametrize(("mask", "n"), LAYERS)
def test_forward(student, reference, mask, n):
    """`forward` gives the right points, log-determinants and gradients."""
    assert_direction(student, reference, "forward", mask, n, 30)


@check("coupling", weight=2, hint=ANY_MASK)
@pytest.mark.parametrize(("mask", "n"), LAYERS)
def test_inverse(student, reference, mask, n):
    """`inverse` gives the right points, log-determinants and gradients."""
    assert_direction(student, reference, "inverse", mask, n, 31)


@check("coupling", hint="Store the network as an attribute, and the mask with `register_buffer`.")
def test_mask(student):
    """The mask follows the module, and is not trained."""
    assert_fixed_mask(student, [0, 1, 1])


FLOWS = [(5, 2, 3), (1, 4, 2), (6, 3, 1), (3, 1, 4)]  # rows, coordinates, layers
ANY_FLOW = "Try a single row, a single layer, and other numbers of coordinates."


@check("density", hint=ANY_FLOW)
@pytest.mark.parametrize("sizes", FLOWS)
def test_flow_sample(student, reference, sizes):
    """Passes base points through the layers in order."""
    assert_flow(student, reference, "flow_sample", *sizes, 32)


@check("density", weight=3, hint=ANY_FLOW)
@pytest.mark.parametrize("sizes", FLOWS)
def test_flow_density(student, reference, sizes):
    """Gives each row's log-density, with gradients for every layer."""
    assert_flow(student, reference, "flow_log_density", *sizes, 33)


def own_layer():
    """A right layer, so that a slip in the student's costs only once."""

    class Affine(torch.nn.Module):
        def __init__(self, mask, network):
            super().__init__()
            self.network = network
            self.register_buffer("mask", mask)

        def forward(self, X, sign=1):
            raw, shift = (
                half * (1 - self.mask) for half in self.network(X * self.mask).chunk(2, 1)
            )
            scale = raw.tanh().exp()
            return X * scale + shift if sign > 0 else (X - shift) / scale, sign * raw.tanh().sum(1)

        def inverse(self, X):
            return self(X, -1)

    return {"Coupling": Affine}


@check("train_flow", hint=MASKS)
@pytest.mark.parametrize(("d", "depth"), [(2, 3), (5, 2)])
@with_spares(own_layer)
def test_sound_flow(student, d, depth):
    """The trained layers are invertible, and between them change every coordinate."""
    assert_sound_flow(student, d, depth)


@check("train_flow", weight=3)
@with_spares(own_layer)
def test_flow_learns(student, rng, device):
    """Reaches a log-density of -2.4 on other moons within 150 steps, and integrates to 1."""
    assert_flow_learns(student, rng, device)
