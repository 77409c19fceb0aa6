"""Known wrong answers. Each must lose points, and gives its hint when a student repeats it."""

from grader.variants import equivalent, mistake

# The forward process

mistake(
    "linear_schedule",
    ".cumprod(dim=0)",
    "",
    hint="These are the alphas of single steps. `alpha_bar` is their running product.",
)
mistake(
    "linear_schedule",
    "torch.cat([betas.new_ones(1), (1 - betas).cumprod(dim=0)])",
    "(1 - betas).cumprod(dim=0)",
    hint="Every index is off by one. Put a 1 in front, for the clean data at step 0.",
)
mistake(
    "diffuse",
    "alpha_bar[t, None]",
    "alpha_bar[t - 1, None]",
    hint="The step is off by one. `alpha_bar` starts at step 0, so index it with `t` itself.",
)
mistake(
    "diffuse",
    "(1 - signal).sqrt()",
    "(1 - signal)",
    hint="1 - alpha_bar is the noise's variance. Multiply the noise by its square root.",
)
mistake(
    "diffuse",
    "alpha_bar[t, None]",
    "alpha_bar[t[0]]",
    hint="All the rows are taken to the first row's step. Each has its own.",
)
mistake(
    "forward_posterior",
    "alpha = now / before",
    "alpha = now",
    hint="The running product stands in for alpha_t. One step's alpha is a ratio of two products.",
)
mistake(
    "forward_posterior",
    "alpha.sqrt()",
    "now.sqrt()",
    hint="The factor on x_t has the root of one step's alpha, not of the running product.",
)
mistake(
    "forward_posterior",
    "before.sqrt()",
    "now.sqrt()",
    hint="A step is off by one: the factor on x_0 has the root of alpha_bar at t - 1.",
)
mistake(
    "forward_posterior",
    "* Xt, variance",
    "* Xt, variance.sqrt()",
    hint="Return the variance, not the standard deviation.",
)
mistake(
    "noise_loss",
    ".sum(dim=1).mean()",
    ".mean()",
    hint="This averages over the coordinates too. Sum over them, and average over the rows.",
)
mistake(
    "noise_loss",
    "diffuse(X0, t, alpha_bar, noise)",
    "X0",
    hint="The denoiser is shown the clean points, which say nothing about the noise.",
)
mistake(
    "noise_loss",
    "guess - noise",
    "guess - X0",
    hint="The target of this loss is the noise, not the clean point.",
)
mistake(
    "noise_to_clean",
    " / signal.sqrt()",
    "",
    hint="With the noise removed, the point is still shrunk. Undo that too.",
)
mistake(
    "noise_to_score",
    "-noise",
    "noise",
    hint="The score points back towards the data, against the noise.",
)
mistake(
    "noise_to_score",
    ".sqrt()",
    "",
    hint="The gradient has the variance below the line, but one root of it cancels: "
    "x_t - sqrt(alpha_bar) x_0 is the noise times its standard deviation.",
)

# Sampling

mistake(
    "ddpm_sample",
    "variance[:, None].sqrt()",
    "(1 - alpha_bar[step] / alpha_bar[step - 1]).sqrt()",
    hint="Noise is added on the last step too, and nothing is left to remove it. Return the mean.",
)
mistake(
    "ddpm_sample",
    "variance[:, None].sqrt()",
    "variance[:, None]",
    hint="The noise is multiplied by the variance. Multiply it by the standard deviation.",
)
mistake(
    "ddpm_sample",
    " + variance[:, None].sqrt() * torch.randn_like(X)",
    "",
    hint="Following the means alone gives samples with too little spread. Add the noise.",
)
mistake(
    "ddpm_sample",
    "denoiser(X, t)",
    "denoiser(X, t - 1)",
    hint="The denoiser's step is off by one. It is called at steps T, ..., 1.",
)
equivalent("ddpm_sample", "mean + variance", "mean - variance", reason="The noise is symmetric.")
mistake(
    "ddim_sample",
    "earlier, alpha_bar",
    "t - 1, alpha_bar",
    hint="Each stride goes to the next entry of `times`, which need not be t - 1.",
)
mistake(
    "ddim_sample",
    "denoiser(X, t)",
    "denoiser(X, earlier)",
    hint="Tell the denoiser the step at which the points are, not the one to which they are going.",
)
mistake(
    "train_diffusion",
    "randint(1, len(alpha_bar),",
    "randint(1, len(alpha_bar) - 1,",
    hint="Step T is never drawn: `torch.randint` leaves out its upper end.",
)
mistake(
    "train_diffusion",
    "noise_loss(network, batch, t, alpha_bar, torch.randn_like(batch))",
    "(network(diffuse(batch, t, alpha_bar, torch.randn_like(batch)), t) - batch).square().mean()",
    hint="The network learns the clean point, but is returned as if it gave the noise. Convert it.",
)

# Flows

mistake(
    "Coupling",
    "-log_scale.sum(dim=1)",
    "log_scale.sum(dim=1)",
    hint="The inverse shrinks where the layer stretches: its log-determinant has the other sign.",
)
mistake(
    "Coupling",
    'self.register_buffer("mask", mask)',
    "self.mask = nn.Parameter(mask)",
    hint="The mask would be trained. Once it leaves 0 and 1, the inverse and the log-determinant "
    "are both wrong. Use `register_buffer`.",
)
mistake(
    "Coupling",
    'self.register_buffer("mask", mask)',
    "self.mask = mask",
    hint="A plain attribute stays behind when the module is moved. Use `register_buffer`.",
)
mistake(
    "Coupling",
    "self.mask * X",
    "X",
    hint="The network sees the coordinates that it changes, so the layer cannot be undone.",
)
mistake(
    "Coupling",
    "(X - shift) / log_scale.exp()",
    "X / log_scale.exp() - shift",
    hint="Undo the two operations in reverse order: first the shift, then the scale.",
)
mistake(
    "flow_log_density",
    "total + log_det",
    "total - log_det",
    hint="`inverse` already returns the inverse's log-determinant. Add it; do not subtract it.",
)
mistake(
    "flow_log_density",
    "reversed(layers)",
    "layers",
    hint="Undo the layers from last to first.",
)
mistake(
    "flow_log_density",
    " + math.log(2 * math.pi)",
    "",
    hint="The Gaussian's constant is missing, so the density does not integrate to 1.",
)
mistake(
    "train_flow",
    "mask = 1 - mask",
    "pass",
    hint="Every layer has the same mask, so some coordinates stay Gaussian. Swap the roles.",
)
mistake(
    "train_flow",
    "-flow_log_density",
    "flow_log_density",
    hint="This drives the likelihood down. The loss is its negative.",
)
equivalent(
    "train_flow",
    ".mean()",
    ".sum()",
    reason="Batches have one size, and Adam's steps do not depend on the loss's scale.",
)
