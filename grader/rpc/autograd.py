"""Propagate torch gradients through RPC calls, so that the reference can replace a loss function.

Each process keeps its part of the autograd graph. The caller's part has one node for each remote
call. The backward pass of that node is another remote call, so derivatives of any order work.
"""

from __future__ import annotations

import functools
import inspect
import itertools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from ..core.library_types import is_instance

_MAX_CACHE_BYTES, _GRAPH_OVERHEAD_BYTES = 256 << 20, 64 << 10

# Calls `GraphCache.serve_call` in the other process, with the arguments that follow `function`.
RemoteFunction = Callable[..., Any]


class _Graph(NamedTuple):
    inputs: list[Any]
    outputs: list[Any]
    size: int  # estimated, in bytes


class GraphCache:
    """Keeps the callee's autograd graphs of recent calls, and evicts the oldest when it is full."""

    def __init__(self) -> None:
        self._graphs: dict[int, _Graph] = {}
        self._keys, self._size = itertools.count(), 0

    def serve_call(
        self,
        function: Any,
        graph_key: int | None,
        is_grad_enabled: bool,
        /,
        *args: Any,
        **kwargs: Any,
    ) -> tuple[Any, int | None]:
        """Call `function`, or with a `graph_key`, backpropagate `args` through that earlier call.

        Return the result, and the key of its graph or None if it requires no gradient.
        """
        if "torch" not in sys.modules:
            return function(*args, **kwargs), None
        inputs = _find_tracked_tensors((args, kwargs))
        if graph_key is not None:
            graph = self._graphs[graph_key]
            function = functools.partial(_backpropagate, graph)
            inputs += graph.inputs
        with sys.modules["torch"].set_grad_enabled(is_grad_enabled):
            result = function(*args, **kwargs)
        if is_grad_enabled and (outputs := _find_tracked_tensors(result)):
            return result, self._add_graph(inputs, outputs)
        return result, None

    def _add_graph(self, inputs: list[Any], outputs: list[Any]) -> int:
        size = _GRAPH_OVERHEAD_BYTES + sum(tensor.nbytes for tensor in inputs + outputs)
        self._size += size
        while self._graphs and self._size > _MAX_CACHE_BYTES:
            self._size -= self._graphs.pop(next(iter(self._graphs))).size
        key = next(self._keys)
        self._graphs[key] = _Graph(inputs, outputs, size)
        return key


def call_with_gradients(remote: RemoteFunction, /, *args: Any, **kwargs: Any) -> Any:
    """Call `remote`. Return its result, connected to the autograd graph of the arguments."""
    return _call_and_connect(remote, None, [], args, kwargs)


def _call_and_connect(
    remote: RemoteFunction, graph_key: int | None, graph_inputs: list[Any], args: Any, kwargs: Any
) -> Any:
    """For a backward pass, `graph_key` and `graph_inputs` are those of the forward call."""
    torch = sys.modules.get("torch")
    result, result_key = remote(graph_key, bool(torch and torch.is_grad_enabled()), *args, **kwargs)
    if not torch or result_key is None:
        return result
    inputs = _find_tracked_tensors((args, kwargs)) + graph_inputs
    # Makes the outputs require gradients even if only the callee's own parameters do.
    dummy_input = torch.zeros((), requires_grad=True)

    def call_backward(output_gradients: Any) -> Any:
        return _call_and_connect(remote, result_key, inputs, output_gradients, {})

    outputs = _find_tracked_tensors(result)
    connected = iter(_get_node_class().apply(outputs, call_backward, dummy_input, *inputs))
    return torch.utils._pytree.tree_map(lambda x: next(connected) if _is_tracked(x) else x, result)


@functools.cache
def _get_node_class() -> Any:
    import torch

    class RemoteCall(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, outputs: list[Any], call_backward: Any, *_: Any) -> Any:
            context.call_backward = call_backward
            return tuple(output.detach() for output in outputs)

        @staticmethod
        def backward(context: Any, *output_gradients: Any) -> Any:
            return None, None, None, *context.call_backward(output_gradients)

    return RemoteCall


def _backpropagate(graph: _Graph, *output_gradients: Any) -> Any:
    """Return the gradient of each input of `graph`."""
    torch = sys.modules["torch"]
    if graph.inputs and torch.is_grad_enabled():  # the gradients will be differentiated too
        return torch.autograd.grad(
            graph.outputs, graph.inputs, output_gradients, create_graph=True, allow_unused=True
        )
    for tensor in graph.inputs:
        tensor.grad = None
    # `assert_learns` wraps `backward` to count training steps, and this call is not one.
    inspect.unwrap(torch.autograd.backward)(graph.outputs, output_gradients, retain_graph=True)
    return [tensor.grad for tensor in graph.inputs]


def _find_tracked_tensors(value: Any) -> list[Any]:
    return list(filter(_is_tracked, sys.modules["torch"].utils._pytree.tree_leaves(value)))


def _is_tracked(value: Any) -> bool:
    return is_instance(value, "torch", "Tensor") and value.requires_grad
