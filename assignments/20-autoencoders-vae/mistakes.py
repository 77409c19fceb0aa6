"""Known wrong answers. Each must lose points, and gives its hint when a student repeats it."""

from grader.variants import equivalent, mistake

# Autoencoders

mistake(
    "reconstruction_error",
    ".sum(dim=1).mean()",
    ".mean()",
    hint="This averages over the features too. Sum over the features, and average over the rows.",
)
mistake(
    "reconstruction_error",
    ".sum(dim=1).mean()",
    ".sum()",
    hint="This sums over the rows. Average over them, so that the batch size does not matter.",
)
mistake(
    "linear_floor",
    "X - X.mean(dim=0)",
    "X",
    hint="Centre the data first: the biases let the flat pass through the mean at no cost.",
)
mistake(
    "linear_floor",
    "[k:]",
    "[:k]",
    hint="This is the variance that the code keeps. The floor is what it leaves out.",
)
mistake("linear_floor", "/ len(X)", "/ (len(X) - 1)", hint="Divide by n, as the error does.")
mistake(
    "minimise",
    "optimiser.zero_grad()",
    "pass",
    hint="Gradients are never cleared, so each step uses the sum of all so far.",
)
mistake(
    "minimise",
    "torch.randperm(len(X), device=device)",
    "torch.arange(len(X), device=device)",
    hint="Every step uses the same first rows. Pick a new random batch each time.",
)
mistake(
    "train_linear",
    "nn.Sequential(encoder, decoder)",
    "nn.Sequential(encoder, nn.Tanh(), decoder)",
    hint="A linear autoencoder has no activation between its two layers.",
)
mistake(
    "train_linear",
    "minimise(model,",
    "minimise(decoder,",
    hint="Only the decoder is being trained. Put both layers in one module, and train that.",
)
mistake(
    "Autoencoder",
    "return self.encoder(X)",
    "return self.encoder(X).tanh()",
    hint="No tanh follows the encoder's last layer.",
)
mistake(
    "Autoencoder",
    "return self.decoder(Z)",
    "return self.decoder(Z).tanh()",
    hint="No tanh follows the decoder's last layer: the data may lie outside (-1, 1).",
)
mistake(
    "train_autoencoder",
    "model(batch))",
    "model.decode(model.encode(batch).detach()))",
    hint="The code is detached, so the encoder never learns.",
)
mistake(
    "sparse_loss",
    "Z.abs().sum(dim=1).mean()",
    "Z.abs().mean()",
    hint="Sum the penalty over the code's entries, and average it over the rows only.",
)
mistake(
    "sparse_loss",
    "Z.abs()",
    "Z.square()",
    hint="Squares make all entries small. It takes absolute values to push some to zero.",
)
mistake(
    "denoising_loss",
    "reconstruction_error(X,",
    "reconstruction_error(X + noise,",
    hint="The target is the clean input. With the noisy one as target, copying still wins.",
)
mistake(
    "contractive_loss",
    "create_graph=True",
    "retain_graph=True",
    hint="The value is right, but the penalty has no gradient. Pass `create_graph=True`.",
)
mistake(
    "contractive_loss",
    "in Z.sum(dim=0)]",
    "in [Z.sum()]]",
    hint="Differentiating the sum of the code's entries adds their slopes before they are "
    "squared. Take one entry at a time.",
)

# The variational autoencoder

mistake(
    "bernoulli_log_likelihood",
    ".sum(dim=-1)",
    ".mean(dim=-1)",
    hint="Sum over the pixels. Averaging them would make the KL count far too heavily.",
)
mistake(
    "bernoulli_log_likelihood",
    "nn.functional.logsigmoid((2 * X - 1) * logits)",
    "(X * logits.sigmoid().log() + (1 - X) * (1 - logits.sigmoid()).log())",
    hint="A sigmoid rounds to 0 or 1 for large logits, and its logarithm is then lost. "
    "Use `logsigmoid`, and note that 1 - sigmoid(a) = sigmoid(-a).",
)
mistake(
    "gaussian_kl",
    "log_var.exp() - 1 - log_var",
    "log_var.square() - 1 - log_var.square().log()",
    hint="`log_var` is being used as a standard deviation. The variance is `log_var.exp()`.",
)
mistake(
    "gaussian_kl",
    "log_var.exp() - 1 - log_var",
    "(2 * log_var).exp() - 1 - 2 * log_var",
    hint="`log_var` is the logarithm of the variance, not of the standard deviation.",
)
mistake("gaussian_kl", ".sum(dim=-1)", ".mean(dim=-1)", hint="Sum over the latents.")

mistake(
    "elbo",
    "(log_var / 2).exp()",
    "log_var",
    hint="`log_var` is being used as a standard deviation, which is `exp(log_var / 2)`.",
)
mistake(
    "elbo",
    "(log_var / 2).exp()",
    "log_var.exp()",
    hint="The noise is multiplied by the variance. Multiply it by the standard deviation.",
)
mistake(
    "elbo",
    "model.decode(Z), X)",
    "model.decode(Z), X) / X.shape[1]",
    hint="The pixels are averaged while the KL is summed, so the KL counts far too heavily.",
)
mistake(
    "elbo",
    "model.decode(Z)",
    "model.decode(Z.detach())",
    hint="The sample is detached, so the encoder learns from the KL alone and falls to the prior.",
)
mistake(
    "elbo",
    "- gaussian_kl",
    "+ gaussian_kl",
    hint="The KL is a cost: subtract it from the log-likelihood.",
)
mistake(
    "importance_bound",
    "log_weights.logsumexp(dim=0) - math.log(len(noise))",
    "log_weights.mean(dim=0)",
    hint="The mean of the logarithms is just the ELBO again. Take the logarithm of the mean.",
)
mistake(
    "importance_bound",
    " - math.log(len(noise))",
    "",
    hint="`logsumexp` gives the logarithm of a sum. For that of a mean, subtract log K.",
)
mistake(
    "importance_bound",
    "+ log_ratio",
    "- gaussian_kl(mu, log_var)",
    hint="Each weight needs log p(z) - log q(z | x) at its own z. The KL is only their average.",
)
mistake(
    "importance_bound",
    "log_weights.logsumexp(dim=0)",
    "log_weights.exp().sum(dim=0).log()",
    hint="The weights round to 0 when you exponentiate them. Use `torch.logsumexp`.",
)
mistake(
    "train_vae",
    "-elbo(",
    "elbo(",
    hint="This drives the ELBO down. The loss is its negative.",
)
mistake(
    "train_vae",
    "torch.randn(",
    "torch.rand(",
    hint="`torch.rand` is uniform. Standard normal noise comes from `torch.randn`.",
)
mistake(
    "train_vae",
    "-elbo(model, batch, noise).mean()",
    "-(elbo(model, batch, noise) + gaussian_kl(*model.encode(batch))).mean()",
    hint="The loss lacks the KL, so the codes drift far from the prior.",
)
equivalent(
    "train_vae",
    ".mean()",
    ".sum()",
    reason="Batches have one size, and Adam's steps do not depend on the loss's scale.",
)
mistake(
    "generate",
    "torch.bernoulli(",
    "(",
    hint="These are the pixels' probabilities. Draw a 0 or a 1 from each.",
)
mistake(
    "generate",
    "torch.bernoulli(",
    "torch.round(",
    hint="Rounding gives the likeliest image for each z. Draw each pixel at random instead.",
)
mistake(
    "generate",
    "torch.randn(n, model.latents)",
    "torch.randn(1, model.latents).repeat(n, 1)",
    hint="All the images share one z. Draw new latents for each.",
)
mistake(
    "interpolate",
    "model.decode(first + shares[:, None] * (last - first)).sigmoid()",
    "torch.lerp(model.decode(first).sigmoid(), model.decode(last).sigmoid(), shares[:, None])",
    hint="This fades one image into the other. Blend the latents, and decode afterwards.",
)
mistake("interpolate", ".sigmoid()", "", hint="The decoder gives logits. Return probabilities.")
mistake(
    "inpaint",
    "torch.where(known, X, model.decode(mu).sigmoid())",
    "model.decode(mu).sigmoid()",
    hint="The known pixels are overwritten too. Put them back in every round.",
)
mistake(
    "inpaint",
    "torch.where(known, X, 0.5)",
    "X",
    hint="The missing pixels hold junk. Replace it with 0.5 before the first round.",
)
