"""Compare a backward pass with finite differences of its forward pass.

Bundles store the labels that are passed to `run_with_label`, so those must not change.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from ..core.comparison import assert_close
from ..core.errors import CheckFailure
from ..core.formatting import describe_type, format_value
from ..rpc.client import Handle
from ..rpc.proxies import run_with_label

_STEP_SIZE = 1e-6
_MAX_PROBES = 48  # entries of each array that are tested singly; a random direction tests the rest


def assert_gradient(
    forward: Callable[..., Any],
    backward: Callable[..., Any],
    *inputs: Any,
    rtol: float = 1e-4,
    atol: float = 1e-6,
) -> None:
    """Fail the check unless `backward(upstream, *inputs)` is the gradient of `forward(*inputs)`.

    `upstream` is a random gradient with the shape of the output. Each input is a float64 array, a
    number, or a nested container of them. `backward` returns a sequence with one gradient for each
    input or, for a single input, that gradient alone. `rtol` and `atol` are the tolerances, and
    `atol` is scaled by the largest gradient above 1. A constant function passes with a zero
    gradient, so also check the value of `forward`.
    """
    import numpy as np

    rng = np.random.default_rng(0)
    point = _map_leaves(list(inputs), lambda leaf: np.array(leaf, dtype=float))

    def copy_point() -> list[Any]:
        return _map_leaves(point, lambda leaf: leaf.copy() if leaf.ndim else float(leaf))

    def run_forward() -> Any:
        output = forward(*copy_point())
        if output is None or np.asarray(output).dtype.kind not in "fiu":
            actual_type = describe_type(output)
            raise CheckFailure(f"The forward pass should return numbers, not {actual_type}.")
        return np.asarray(output, dtype=float)

    output_shape = run_forward().shape
    upstream = rng.normal(size=output_shape) if output_shape else float(rng.uniform(0.5, 2))
    gradients = backward(upstream, *copy_point())

    def estimate_derivative(leaf: Any, direction: Any) -> float:
        """Return the central difference of the weighted output as `leaf` moves in `direction`."""
        original, outputs = leaf.copy(), []
        for sign in (1, -1):
            leaf[...] = original + sign * _STEP_SIZE * direction
            outputs.append(run_forward())
        leaf[...] = original
        return float(np.sum((outputs[0] - outputs[1]) * upstream) / (2 * _STEP_SIZE))

    tree, tree_name = (point[0], "the input") if len(point) == 1 else (point, "")
    for gradient, leaf, leaf_name in _zip_leaves(gradients, tree, tree_name):
        name = f"the gradient for {leaf_name}"
        # Checks only the type and the shape: every finite value is within this tolerance.
        assert_close(gradient, leaf[()], atol=1e300, name=name)
        gradient = np.asarray(gradient, dtype=float)
        estimate = gradient.copy()
        for flat_index in rng.permutation(leaf.size)[:_MAX_PROBES]:
            direction = np.zeros(leaf.shape)
            direction.flat[flat_index] = 1
            estimate.flat[flat_index] = estimate_derivative(leaf, direction)
        scaled_atol = atol * max(1.0, float(np.abs(estimate).max(initial=0)))
        try:
            assert_close(gradient[()], estimate[()], rtol=rtol, atol=scaled_atol, name=name)
            if leaf.size > _MAX_PROBES:
                direction = rng.normal(size=leaf.shape)
                assert_close(
                    float(np.sum(gradient * direction)),
                    estimate_derivative(leaf, direction),
                    rtol=rtol,
                    atol=scaled_atol * leaf.size**0.5,
                    name=f"{name}, along a random direction,",
                )
        except CheckFailure as failure:
            message = (
                f"{failure} Expected values are finite differences of the forward pass, "
                "weighted by the upstream gradient."
            )
            explained_failure = CheckFailure(message, failure.expected, failure.actual)
            explained_failure.value = gradients
            raise explained_failure from None


def assert_module_gradient(module: Handle, *inputs: Any) -> None:
    """Fail the check unless autograd through `module(*inputs)` agrees with finite differences.

    The gradients of `inputs` and of every trainable parameter are compared, in float64 and in
    evaluation mode. This detects a detached graph or a wrong custom backward function.
    """
    parameters = run_with_label("_trainable", _get_trainable_parameters, module)
    input_count = len(inputs)

    def run_module(upstream: Any, *values: Any) -> Any:
        weights = dict(zip(parameters, values[input_count:], strict=True))
        arguments = module, upstream, values[:input_count], weights
        return run_with_label("_through", _evaluate_module, *arguments)

    def run_forward(*values: Any) -> Any:
        return run_module(None, *values)

    def run_backward(upstream: Any, *values: Any) -> Any:
        gradients = run_module(upstream, *values)
        return gradients[0] if len(values) == 1 else gradients

    arrays = [x.detach().numpy() if hasattr(x, "detach") else x for x in inputs]
    assert_gradient(run_forward, run_backward, *arrays, *parameters.values())


def _get_trainable_parameters(module: Any) -> dict[str, Any]:
    """In the sandbox, set `module` to float64 and evaluation mode, and return its parameters."""
    module.double().eval()
    return {name: p.detach().numpy() for name, p in module.named_parameters() if p.requires_grad}


def _evaluate_module(module: Any, upstream: Any, inputs: Any, weights: dict[str, Any]) -> Any:
    """In the sandbox, return the output of `module` or, given `upstream`, all its gradients."""
    import torch

    leaves = [torch.tensor(x, dtype=torch.float64) for x in (*inputs, *weights.values())]
    for leaf in leaves:
        leaf.requires_grad_(upstream is not None)
    parameters = dict(zip(weights, leaves[len(inputs) :], strict=True))
    output = torch.func.functional_call(module, parameters, tuple(leaves[: len(inputs)]))
    if upstream is None:
        return output.detach().numpy()
    if output.requires_grad:
        (output * torch.as_tensor(upstream)).sum().backward()
    return [(torch.zeros_like(x) if x.grad is None else x.grad).numpy() for x in leaves]


def _map_leaves(tree: Any, function: Callable[[Any], Any]) -> Any:
    if isinstance(tree, dict):
        return {key: _map_leaves(child, function) for key, child in tree.items()}
    if type(tree) in (list, tuple):
        return type(tree)(_map_leaves(child, function) for child in tree)
    return function(tree)


def _zip_leaves(gradients: Any, tree: Any, name: str) -> Iterator[tuple[Any, Any, str]]:
    """Yield the gradient, value and name of each leaf of `tree`. The list of inputs has no name."""
    if not isinstance(tree, (dict, list, tuple)):
        yield gradients, tree, name
        return
    keys = list(tree) if isinstance(tree, dict) else range(len(tree))
    try:
        children = [gradients[key] for key in keys] if len(gradients) == len(keys) else None
    except (TypeError, LookupError):
        children = None
    if children is None:
        unit = f"item of {name}" if name else "input"
        message = f"Expected {len(keys)} gradients, one for each {unit}."
        raise CheckFailure(message, actual=format_value(gradients))
    for key, child in zip(keys, children, strict=True):
        child_name = f"item {key!r} of {name}" if name else f"input {key + 1}"
        yield from _zip_leaves(child, tree[key], child_name)
