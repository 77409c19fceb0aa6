"""Known wrong answers. Each must lose points, and a student who makes it gets its hint."""

import numpy as np

from grader.variants import mistake

# Sizes

mistake(
    "output_size",
    "2 * p",
    "p",
    hint="Padding goes on both sides of the image, so it counts twice.",
)
mistake(
    "output_size",
    "// s + 1",
    "// s",
    hint="You have counted the moves of the window. Its first position gives an output too.",
)
mistake(
    "output_size",
    "(n + 2 * p - k) // s + 1",
    "(n + 2 * p - k + s - 1) // s + 1",
    hint="A window that hangs over the far edge gives no output, so round down.",
)
mistake(
    "output_size",
    "return height, width",
    "return width, height",
    hint="Height and width are swapped. In every pair, the vertical axis comes first.",
)
mistake("parameter_count", " + 1)", ")", hint="Each filter has a bias as well as its weights.")
mistake(
    "parameter_count",
    "in_channels * kernel[0]",
    "kernel[0]",
    hint="A filter has separate weights for each input channel.",
)

# Convolution

SWAPPED = "Height and width are swapped. The first number of `{}` is for the rows."
mistake(
    "conv2d",
    "windows, W)",
    "windows, W[:, :, ::-1, ::-1])",
    hint="The kernel is flipped. Lay it on the image as it stands: W[..., 0, 0] meets the "
    "window's top left pixel.",
)
mistake("conv2d", "W.shape[2:], stride", "W.shape[2:], stride[::-1]", hint=SWAPPED.format("stride"))
mistake("conv2d", "_pad(X, padding)", "_pad(X, padding[::-1])", hint=SWAPPED.format("padding"))
mistake("conv2d", " + b[:, None, None]", "", hint="Add each filter's bias to all of its outputs.")
mistake(
    "conv2d",
    "+ b[:, None, None]",
    "+ X.shape[1] * b[:, None, None]",
    hint="The bias is added once for each input channel. Add it once, outside that sum.",
)
mistake("edge_kernels", "/ 8", "/ 4", hint="The pixels on either side of the centre are 2 apart.")
mistake("edge_kernels", "/ 8", "/ -8", hint="The kernel is not flipped, and rows count downwards.")

OVERWRITTEN = "Where windows overlap, one gradient overwrites another. Add them, with `+=`."


def overwriting_by_window(d_windows, shape, stride):
    dX, (height, width) = np.zeros(shape), d_windows.shape[4:]
    for i, j in np.ndindex(d_windows.shape[2:4]):
        top, left = i * stride[0], j * stride[1]
        dX[:, :, top : top + height, left : left + width] = d_windows[:, :, i, j]
    return dX


def overwriting_by_pixel(d_windows, shape, stride):
    dX, (height, width) = np.zeros(shape), d_windows.shape[2:4]
    for u, v in np.ndindex(d_windows.shape[4:]):
        dX[:, :, u :: stride[0], v :: stride[1]][:, :, :height, :width] = d_windows[..., u, v]
    return dX


def gradients_by(put_back, upstream, X, W, stride, padding):
    (top, left), (height, width) = padding, X.shape[2:]
    padded = np.pad(X, [(0, 0), (0, 0), (top, top), (left, left)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, W.shape[2:], axis=(2, 3))
    dW = np.einsum("noij,ncijuv->ocuv", upstream, windows[:, :, :: stride[0], :: stride[1]])
    dX = put_back(np.einsum("noij,ocuv->ncijuv", upstream, W), padded.shape, stride)
    return dX[:, :, top : top + height, left : left + width], dW, upstream.sum(axis=(0, 2, 3))


@mistake("conv2d_backward", hint=OVERWRITTEN)
def last_window_wins(upstream, X, W, stride, padding):
    return gradients_by(overwriting_by_window, upstream, X, W, stride, padding)


@mistake("conv2d_backward", hint=OVERWRITTEN)
def last_weight_wins(upstream, X, W, stride, padding):
    return gradients_by(overwriting_by_pixel, upstream, X, W, stride, padding)


mistake(
    "conv2d_backward",
    "upstream, W)",
    "upstream, W[:, :, ::-1, ::-1])",
    hint="The kernel is flipped in dX. A pixel's gradient uses the weight that multiplied it.",
)
mistake(
    "conv2d_backward",
    "return dX,",
    "return d_padded,",
    hint="dX still includes the padding. Cut it off, so that dX has the shape of X.",
)
mistake(
    "conv2d_backward",
    "top : top + height, left : left + width",
    "top:-top, left:-left",
    hint="With no padding, `0:-0` is an empty slice. Count from the start instead.",
)
mistake(
    "conv2d_backward",
    "dX, dW, upstream.sum(axis=(0, 2, 3))",
    "dX, dW / len(X), upstream.sum(axis=(0, 2, 3)) / len(X)",
    hint="Sum over the images. Any averaging belongs to the loss, and is already in `upstream`.",
)

# Pooling

mistake(
    "max_pool",
    "axis=(4, 5)",
    "axis=(4, 5), initial=0",
    hint="A window of negative numbers has a negative maximum. Do not start the search from 0.",
)
mistake(
    "max_pool",
    "X, kernel, stride)",
    "X, kernel, kernel)",
    hint="The window moves by `stride`, which need not equal its size.",
)
mistake("max_pool", "X, kernel, stride)", "X, kernel[::-1], stride)", hint=SWAPPED.format("kernel"))
mistake(
    "max_pool_backward",
    "winners / winners.sum(axis=(4, 5), keepdims=True)",
    "winners",
    hint="Every tied maximum gets the full gradient, which multiplies it. Pick one, or divide it.",
)


@mistake("max_pool_backward", hint=OVERWRITTEN)
def last_gradient_wins(upstream, X, kernel, stride):
    dX = np.zeros_like(X)
    for n, c, i, j in np.ndindex(upstream.shape):
        top, left = i * stride[0], j * stride[1]
        window = X[n, c, top : top + kernel[0], left : left + kernel[1]]
        u, v = np.unravel_index(window.argmax(), kernel)
        dX[n, c, top + u, left + v] = upstream[n, c, i, j]
    return dX


# Equivariance


@mistake("shift", hint="Pixels that leave the frame come back on the other side. Fill with zeros.")
def wrapping(X, offset):
    return np.roll(X, offset, axis=(2, 3))


mistake(
    "shift",
    "abs(down) - down, abs(right) - right",
    "abs(down) + down, abs(right) + right",
    hint="The image moves the wrong way. Positive offsets move it down and to the right.",
)
mistake(
    "equivariance_error",
    "shift(layer(X), output_offset)",
    "layer(X)",
    hint="That measures invariance. For equivariance, the output must be shifted too.",
)
mistake(
    "equivariance_error",
    "shift(layer(X), output_offset)",
    "shift(layer(X), offset)",
    hint="A layer with a stride shrinks distances, so its output moves by `offset // stride`.",
)
mistake(
    "equivariance_error",
    "margin : height - margin, margin : width - margin",
    "margin:-margin, margin:-margin",
    hint="With a margin of 0, `0:-0` is an empty slice. Count from the start instead.",
)

# torch

mistake(
    "ConvNet",
    "nn.ReLU()",
    "nn.Identity()",
    hint="Each stage needs a ReLU between its convolution and its pooling.",
)
mistake(
    "ConvNet",
    "self.head(self.stages(X).flatten(start_dim=1))",
    "self.head(self.stages(X).flatten(start_dim=1)).softmax(1)",
    hint="Return the logits. The cross-entropy applies the softmax itself.",
)
mistake(
    "fit",
    "optimiser.zero_grad()",
    "pass",
    hint="torch adds each gradient to the last. Call `optimiser.zero_grad()` before every step.",
)
mistake(
    "fit",
    "optimiser.step()",
    "pass",
    hint="`backward` only computes the gradients. `optimiser.step()` is what changes the weights.",
)
mistake(
    "fit",
    "torch.randperm(",
    "torch.arange(",
    hint="Every epoch has the same batches. Shuffle the images anew in each.",
)
mistake(
    "fit",
    ", lr=rate",
    "",
    hint="Pass `rate` to the optimiser. Without it, Adam uses its own default of 0.001.",
)
