"""Continue a tensor's autograd graph in the other process. Import this only where torch is.

The copy of a tensor gets one graph node, whose backward pass calls the sender. Its inputs are the
leaves that both sides have. Gradients of the sender's other leaves accumulate at the sender.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch

# The name of the graph node, a function from the output's gradient to the inputs', and the inputs.
History = tuple[str, Callable[[Any], Any], tuple[Any, ...]]


def export_history(tensor: Any, is_shared: Callable[[Any], bool]) -> History:
    """Return the history of `tensor`, which is not a leaf, for `attach_history`."""
    with torch.enable_grad():
        output = tensor.clone()  # an in-place operation would replace the graph of `tensor`
    leaves = _find_leaves(output)
    shared = [leaf for leaf in leaves if is_shared(leaf)]
    private = [leaf for leaf in leaves if not is_shared(leaf)]

    def backpropagate(output_gradient: Any) -> tuple[Any, ...]:
        is_higher_order = torch.is_grad_enabled()
        gradients = torch.autograd.grad(
            output,
            shared + private,
            output_gradient,
            retain_graph=True,
            create_graph=is_higher_order,
            allow_unused=True,
        )
        for leaf, gradient in zip(private, gradients[len(shared) :], strict=True):
            if gradient is not None and not is_higher_order:
                leaf.grad = gradient.clone() if leaf.grad is None else leaf.grad + gradient
        return gradients[: len(shared)]

    return type(tensor.grad_fn).__name__, backpropagate, tuple(shared)


def attach_history(tensor: Any, history: History) -> None:
    """Make `tensor`, in place, the output of a node that has the exported `history`."""
    name, backpropagate, inputs = history
    # Makes `tensor` require a gradient even if it depends only on the sender's own leaves.
    dummy_input = torch.zeros((), requires_grad=True)
    with torch.enable_grad():
        _create_node_class(name).apply(tensor, backpropagate, dummy_input, *inputs)


def _find_leaves(tensor: Any) -> list[Any]:
    nodes, stack = {tensor.grad_fn: None}, [tensor.grad_fn]  # an ordered set, and the unvisited
    while stack:
        for node, _ in stack.pop().next_functions:
            if node is not None and node not in nodes:
                nodes[node] = None
                stack.append(node)
    return [node.variable for node in nodes if isinstance(node, torch._C._functions.AccumulateGrad)]  # type: ignore[attr-defined]


@functools.lru_cache(maxsize=256)
def _create_node_class(name: str) -> Any:
    class RemoteHistory(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, tensor: Any, backpropagate: Any, *_: Any) -> Any:
            context.backpropagate = backpropagate
            context.mark_dirty(tensor)
            return tensor

        @staticmethod
        def backward(context: Any, output_gradient: Any) -> Any:
            return None, None, None, *context.backpropagate(output_gradient)

    RemoteHistory._backward_cls.__name__ = name  # `repr` shows it
    return RemoteHistory
