"""Known wrong answers. `grader audit` requires each to lose points and to get its hint."""

import torch

from grader.variants import equivalent, mistake
from solutions.input_derivatives import as_field
from solutions.pinns import hard_loss, minimise, new_layers

# Jets

mistake(
    "tanh_jet",
    "-2 * value * slope",
    "-2 * value",
    hint="The derivative of -tanh² z needs the chain rule: multiply by the slope of tanh.",
)
mistake(
    "tanh_jet",
    "torch.tanh(z)",
    "(z.exp() - (-z).exp()) / (z.exp() + (-z).exp())",
    hint="The exponentials overflow, and inf / inf is NaN. Use `torch.tanh`.",
)
mistake("sin_jet", "-value", "value", hint="The second derivative of sin z is -sin z.")
mistake(
    "network_jet",
    "curvature * dz.square() + slope * d2z",
    "slope * d2z",
    hint="The term φ''(Z) (Z')² is missing. In A' = φ'(Z) Z', both factors depend on the input.",
)
mistake(
    "network_jet",
    "curvature * dz.square() + slope * d2z",
    "curvature * dz.square()",
    hint="The term φ'(Z) Z'' is missing. It is zero in the first hidden layer, but not later.",
)
mistake(
    "network_jet",
    "dz.square()",
    "dz",
    hint="Differentiating φ'(Z) brings out a second factor of Z', so that term has (Z')².",
)
mistake(
    "network_jet",
    "da @ W,",
    "da @ W + b,",
    hint="A bias is constant, so it does not appear in the derivatives.",
)
mistake(
    "network_jet",
    "W[axis]",
    "W.sum(0)",
    hint="Every input is being varied at once. Only column `axis` has a derivative of 1.",
)
mistake(
    "network_jet",
    "dz[:, 0], d2z[:, 0]",
    "dz[:, 0].detach(), d2z[:, 0].detach()",
    hint="The derivatives are detached from the graph, so a loss built on them cannot train.",
)
mistake(
    "autograd_jet",
    "du.sum(), X, create_graph=True",
    "du.sum(), X, retain_graph=True",
    hint="The second derivative is detached from the graph. It needs `create_graph=True` too.",
)
mistake(
    "autograd_jet",
    "grad(u.sum()",
    "grad(u.mean()",
    hint="Differentiating the mean divides every derivative by n. Use the sum.",
)


@mistake("autograd_jet", hint="Mixed derivatives crept in. Take column `axis` after each gradient.")
def with_mixed_derivatives(function, X, axis):
    u = function(X.requires_grad_())
    (du,) = torch.autograd.grad(u.sum(), X, create_graph=True)
    (d2u,) = torch.autograd.grad(du.sum(), X, create_graph=True)
    return u, du[:, axis], d2u[:, axis]


# Losses

mistake(
    "trial_jet",
    "-2 * N + 2 * d_bubble * dN + bubble * d2N",
    "bubble * d2N",
    hint="The product rule is skipped. The factor x (1 - x) has derivatives of its own.",
)
mistake(
    "trial_jet",
    "2 * d_bubble * dN",
    "d_bubble * dN",
    hint="The cross term arises twice: (pq)'' = p''q + 2p'q' + pq''.",
)
mistake(
    "trial_jet",
    "right - left + d_bubble",
    "d_bubble",
    hint="The straight line between the ends adds its slope to u'.",
)
mistake(
    "hard_loss",
    "trial_jet(x, field(x[:, None], 0), ends)",
    "field(x[:, None], 0)",
    hint="This is the residual of N. The equation is for the trial function.",
)
mistake("hard_loss", "d2u + f", "d2u - f", hint="The equation is -u'' = f. Check the sign.")
mistake(
    "hard_loss",
    "d2u + f",
    "d2u[:, None] + f",
    hint="Shapes (n, 1) and (n,) broadcast to (n, n), which pairs every point with every load.",
)
mistake(
    "soft_loss",
    "field(x.new_tensor([[0], [1]]), 0)",
    "field(x[[0, -1], None], 0)",
    hint="The first and last collocation points need not be the ends. Use 0 and 1 themselves.",
)
mistake(
    "soft_loss",
    "(ends)).square().mean()",
    "(ends)).square().sum()",
    hint="The penalty is the mean over the two ends, not their sum.",
)
mistake(
    "soft_loss",
    "(at_ends -",
    "(at_ends.detach() -",
    hint="The boundary values have left the graph, so the penalty cannot move the weights.",
)
mistake(
    "diffusion_loss",
    "field(points, 0)[2], field(points, 1)[1]",
    "field(points, 1)[2], field(points, 0)[1]",
    hint="Space and time are swapped. Axis 0 is x, and axis 1 is t.",
)
mistake(
    "diffusion_loss",
    "u_t - D * u_xx",
    "u_t - D.item() * u_xx",
    hint="D has left the graph, so training would never change it.",
)
mistake(
    "pendulum_loss",
    "angle.sin()",
    "angle",
    hint="This is the small-angle equation. Wide swings are slower, so keep the sine.",
)
mistake("pendulum_loss", "omega**2", "omega", hint="The restoring term has omega squared.")

# Finite differences

mistake(
    "finite_differences",
    "/ n**2",
    "/ (n + 1) ** 2",
    hint="n + 1 points make n intervals, so h is 1 / (len(f) - 1).",
)
mistake("finite_differences", "-f[1:-1]", "f[1:-1]", hint="The equation is -u'' = f, not u'' = f.")
mistake(
    "finite_differences",
    "ends[0], ends[1] - u[-1]",
    "0, -u[-1]",
    hint="The boundary values are ignored. They enter the first and the last equation.",
)

# Training. A run is recognised only if its design is ours, so the checks have hints too.


@mistake(
    "solve_poisson",
    hint="ReLU has no second derivative to offer: the residual cannot see its kinks. Use a smooth "
    "activation.",
)
def with_relu(source, ends, steps, device):
    layers = new_layers([1, 20, 20, 1], device)
    x = torch.linspace(0, 1, 40, dtype=torch.float64, device=device)
    field = as_field(layers, lambda z: (z.relu(), (z > 0).double(), 0 * z))
    minimise(lambda: hard_loss(field, x, source(x), ends), layers, steps, 0.02)
    return layers, "relu", "hard"


mistake(
    "solve_poisson",
    "torch.linspace(0, 1, 40,",
    "torch.linspace(0, 1, 3,",
    hint="The residual is tiny at a few points and large between them. Use more points.",
)
mistake(
    "recover_diffusion",
    "[*layers, (D,)]",
    "layers",
    hint="D never moves from its start. Give it to `minimise` along with the layers.",
)
mistake(
    "fit_pendulum",
    "torch.linspace(0, horizon,",
    "torch.linspace(0, float(times.max()),",
    hint="Beyond the last collocation time nothing guides the network. Go as far as `horizon`.",
)
mistake(
    "fit_pendulum",
    "weight=100",
    "weight=0",
    hint="A pendulum at rest satisfies the equation too. Only the readings can rule it out.",
)

equivalent(
    "diffusion_loss",
    "(sensors, 0)",
    "(sensors, 1)",
    reason="Only the field's value is used, and that is the same along either axis.",
)

# The handout leaves the design of each solver to the student, and asks only for accuracy.
SIZES = [("20, 20", "21, 20"), ("20, 20", "20, 21")]
DESIGNS = {
    "solve_poisson": [*SIZES, ("0, 1, 40", "0, 2, 40"), ("40", "41")],
    "recover_diffusion": [
        *SIZES,
        ("scale=2", "scale=3"),
        ("torch.ones", "torch.zeros"),
        ("0, 1, 8", "0, 2, 8"),
        ("0, 1, 8", "0, 1, 9"),
        ("=30", "=31"),
    ],
    "fit_pendulum": [
        *SIZES,
        ("scale=2", "scale=3"),
        ("(0, horizon", "(1, horizon"),  # the readings hold the first second in place
        ("50", "51"),
        ("=100", "=101"),
    ],
}
for solver, changes in DESIGNS.items():
    for old, new in changes:
        equivalent(solver, old, new, reason="Another design that reaches the stated accuracy.")
