"""Check torch models: load given weights, score a training run, and compare devices.

Bundles store the labels that are passed to `run_with_label`, so those must not change.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypedDict

from ..core.comparison import assert_close
from ..core.errors import CheckFailure
from ..core.formatting import describe_type
from ..rpc.client import Handle
from ..rpc.proxies import run_with_label
from .model import get_current_result

_MAX_CURVE_POINTS = 60


class _Trace(TypedDict, total=False):
    """What a training run recorded. Stored fingerprints depend on these keys and their order."""

    losses: list[float]  # one for each backward pass
    devices: set[str]  # the device types of those losses
    stale: int  # how many of the first 10 backward passes started with nonzero gradients
    over_budget: bool  # whether the run exceeded its limit on steps
    frozen: bool  # whether the monitored parameter kept its initial value; absent without torch


def with_weights(module: Handle, weights: Sequence[Any]) -> Handle:
    """Load `weights` into the torch `module`, in the order of `parameters()`, and return it.

    Parameter names are ignored, so students can name their layers freely. The module takes the
    dtype of `weights` and is left in evaluation mode. The check fails if the shapes differ.
    """
    expected_shapes = [tuple(weight.shape) for weight in weights]
    shapes = run_with_label("_load", _load_weights, module, list(weights), expected_shapes)
    if shapes != expected_shapes:
        message = "The module's parameters have the wrong shapes, or are in the wrong order."
        raise CheckFailure(message, str(expected_shapes), str(shapes)[:600])
    return module


def assert_learns(
    train: Handle,
    *args: Any,
    held_out: tuple[Any, Any],
    at_least: float | None = None,
    at_most: float | None = None,
    steps: int | None = None,
    metric: Callable[[Any, Any], float] | None = None,
    like: Handle | None = None,
    predict: Callable[[Any, Any], Any] | None = None,
    **kwargs: Any,
) -> Any:
    """Return the model `train(*args, **kwargs)`. Fail the check unless it meets a threshold.

    The model is a torch module, a function from inputs to predictions, or data for
    `predict(model, inputs)`. It is scored on `held_out = (inputs, labels)`, and never receives the
    labels. The score is `metric(predictions, labels)` on numpy arrays. The default metric is
    accuracy for the threshold `at_least`, and mean squared error for `at_most`. `steps` limits the
    number of backward passes. `like` is the reference's training function, whose learning curve is
    plotted with the student's.
    """
    import numpy as np

    if (at_least is None) == (at_most is None):
        raise ValueError("pass exactly one of at_least and at_most")
    inputs, labels = held_out[0], np.asarray(held_out[1])
    result = get_current_result()
    if like is not None:  # without the model the reply is plain data, which the judge caches
        _, reference_trace = run_with_label(
            "_watch", _trace_training, like, steps, args, kwargs, seed=None, return_model=False
        )
        result.curves["reference"] = _downsample_losses(reference_trace["losses"])
    model, trace = _train_model(train, steps, args, kwargs)
    result.curves["yours"] = _downsample_losses(trace["losses"])
    if predict is None:
        predictions, repeated_predictions = _request_predictions(model, inputs)
    else:
        predictions = repeated_predictions = predict(model, inputs)
    if np.asarray(predictions).dtype.kind not in "biuf":
        raise CheckFailure(f"The model should predict numbers, not {describe_type(predictions)}.")

    metric = metric or (_compute_accuracy if at_most is None else _compute_mean_squared_error)
    score = float(metric(np.asarray(predictions), labels))
    threshold, sign = (at_most, -1) if at_least is None else (at_least, 1)
    assert threshold is not None
    margin = sign * (score - threshold)
    if not math.isfinite(score):
        result.margin = None
    else:  # the smallest margin of all the check's runs
        result.margin = margin if result.margin is None else min(margin, result.margin)
    if not np.allclose(predictions, repeated_predictions, rtol=1e-3, atol=1e-4, equal_nan=True):
        raise CheckFailure(
            "The model gives different predictions for the same input, so dropout is still on. "
            "Call `model.eval()` before you return it."
        )
    if not margin >= 0:
        message = (
            f"On held-out data the {_describe_metric(metric)} is {score:.4g}; "
            f"it should be at {'least' if sign > 0 else 'most'} {threshold:.4g}."
        )
        raise CheckFailure(" ".join([message, *_diagnose_training(trace)]))
    return model


def assert_same_on_device(
    train: Handle, *args: Any, inputs: Any, device: str, rtol: float = 1e-3, **kwargs: Any
) -> None:
    """Fail the check unless `train(*args, **kwargs)` gives the same model on `device` and the CPU.

    Both runs start from one seed, and their predictions for `inputs` must agree within `rtol`. The
    check also fails if a loss was not computed on `device`. Keep the run short and free of dropout,
    because devices round differently and draw different random numbers.
    """
    predictions = []
    for run_device in (device, "cpu"):
        model, _ = _train_model(train, None, args, {**kwargs, "device": run_device}, seed=0)
        predictions.append(_request_predictions(model, inputs)[0])
    atol = rtol * float(abs(predictions[1]).max())
    assert_close(*predictions, rtol=rtol, atol=atol, name=f"the predictions trained on {device}")


def _train_model(
    train: Handle, max_steps: int | None, args: Any, kwargs: dict[str, Any], seed: int | None = None
) -> tuple[Any, _Trace]:
    """Return the model and the trace. Fail if the run takes too many steps or ignores the GPU."""
    model, trace = run_with_label(
        "_watch", _trace_training, train, max_steps, args, kwargs, seed, return_model=True
    )
    if trace["over_budget"] is not False:
        raise CheckFailure(f"Training exceeded the limit of {max_steps:,} steps (backward passes).")
    if str(kwargs.get("device")).startswith("cuda") and trace["devices"] != {"cuda"}:
        raise CheckFailure(
            "Training did not run on the GPU. Move the model and the data to `device`."
        )
    return model, trace


def _request_predictions(model: Any, inputs: Any) -> list[Any]:
    if not isinstance(model, Handle):
        raise CheckFailure(f"Training should return the trained model, not {describe_type(model)}.")
    return run_with_label("_predict", _repeat_prediction, model, inputs)


def _load_weights(module: Any, weights: list[Any], expected_shapes: list[Any]) -> list[Any]:
    """In the sandbox, return the parameters' shapes, and load `weights` if they are as expected."""
    import torch

    shapes = [tuple(parameter.shape) for parameter in module.parameters()]
    if shapes == expected_shapes:
        for parameter, weight in zip(module.parameters(), weights, strict=True):
            parameter.data = torch.as_tensor(weight).clone()
    module.eval()
    return shapes


def _trace_training(
    train: Any, max_steps: int | None, args: Any, kwargs: Any, seed: int | None, return_model: bool
) -> tuple[Any, _Trace]:
    """In the sandbox, return the model from `train`, and a trace of its backward passes."""
    import sys

    trace: _Trace = {"losses": [], "devices": set(), "stale": 0, "over_budget": False}
    if "torch" not in sys.modules:
        return train(*args, **kwargs) if return_model else None, trace
    import torch

    class StepLimitExceeded(BaseException):
        pass

    original_backward = torch.autograd.backward
    parameter: Any = None  # the one nearest to the first loss; it represents the whole model
    initial_value: Any = None

    @functools.wraps(original_backward)
    def traced_backward(tensors: Any, *backward_args: Any, **backward_kwargs: Any) -> None:
        nonlocal parameter, initial_value
        if max_steps is not None and len(trace["losses"]) >= max_steps:
            raise StepLimitExceeded
        loss = tensors if isinstance(tensors, torch.Tensor) else tensors[0]
        trace["losses"].append(float(loss.detach().sum()))
        trace["devices"].add(loss.device.type)
        queue: list[Any] = [loss.grad_fn] if parameter is None else []
        while queue and parameter is None:
            node = queue.pop(0)
            if hasattr(node, "variable"):
                parameter, initial_value = node.variable, node.variable.detach().clone()
            queue += [child for child, _ in getattr(node, "next_functions", ()) if child]
        if parameter is not None and parameter.grad is not None and len(trace["losses"]) <= 10:
            trace["stale"] += bool(parameter.grad.any())
        original_backward(tensors, *backward_args, **backward_kwargs)

    if seed is not None:
        torch.manual_seed(seed)
    torch.autograd.backward = traced_backward
    try:
        model = train(*args, **kwargs)
    except StepLimitExceeded:
        model, trace["over_budget"] = None, True
    finally:
        torch.autograd.backward = original_backward
    trace["frozen"] = parameter is not None and torch.equal(parameter, initial_value)
    return model if return_model else None, trace


def _repeat_prediction(model: Any, inputs: Any) -> list[Any]:
    """In the sandbox, return two predictions for `inputs`, without changing the model's mode."""
    import sys

    torch = sys.modules.get("torch")
    if torch is None or not isinstance(model, torch.nn.Module):
        outputs = [model(inputs), model(inputs)]
    else:
        parameter, inputs = next(model.parameters(), torch.zeros(0)), torch.as_tensor(inputs)
        dtype = parameter.dtype if inputs.is_floating_point() else inputs.dtype
        with torch.no_grad():
            outputs = [model(inputs.to(parameter.device, dtype, copy=True)) for _ in range(2)]
    return [x.detach().cpu().numpy() if hasattr(x, "detach") else x for x in outputs]


def _diagnose_training(trace: _Trace) -> list[str]:
    """Return a sentence for each common mistake that `trace` shows."""
    losses = trace["losses"]
    causes = []
    if not all(math.isfinite(loss) for loss in losses):
        causes.append("The loss became NaN or infinite: try a smaller learning rate.")
    if trace.get("frozen") is True:
        causes.append("The weights never changed: is `optimiser.step()` missing?")
    if len(losses) > 2 and trace["stale"] >= min(len(losses), 10) - 1:
        causes.append(
            "Gradients are never cleared, so they accumulate: call `optimiser.zero_grad()`."
        )
    return causes


def _downsample_losses(losses: list[float]) -> list[tuple[float, float]]:
    """Return the last step and the mean loss of each window of `losses` whose mean is finite."""
    window_size = max(1, math.ceil(len(losses) / _MAX_CURVE_POINTS))
    points = []
    for start in range(0, len(losses), window_size):
        window = losses[start : start + window_size]
        points.append((float(start + len(window)), sum(map(float, window)) / len(window)))
    return [(step, loss) for step, loss in points if math.isfinite(loss)]


def _describe_metric(metric: Callable[[Any, Any], float]) -> str:
    """Return the name of `metric` as words, such as "mean squared error"."""
    name = metric.__name__.removeprefix("_compute_").strip("_<>")
    return name.replace("_", " ").replace("lambda", "score")


def _compute_accuracy(predictions: Any, labels: Any) -> float:
    if predictions.ndim == labels.ndim + 1 and predictions.shape[-1] > 1:
        predictions = predictions.argmax(-1)
    if predictions.shape != labels.shape:
        raise CheckFailure(
            "Wrong shape: predict one label, or one row of class scores, for each input."
        )
    return float((predictions == labels).mean())


def _compute_mean_squared_error(predictions: Any, labels: Any) -> float:
    if predictions.size != labels.size or len(predictions) != len(labels):
        raise CheckFailure(
            f"Wrong shape: the predictions have shape {predictions.shape}, "
            f"and the labels {labels.shape}."
        )
    return float(((predictions.reshape(labels.shape) - labels) ** 2).mean())
