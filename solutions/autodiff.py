"""Reverse-mode automatic differentiation of numpy expressions."""

from collections.abc import Callable, Sequence

import numpy as np

from solutions.activations import tanh_backward


def unbroadcast(gradient: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The gradient for an array of this `shape`, given the gradient for its broadcast copy."""
    added = tuple(range(np.ndim(gradient) - len(shape)))
    stretched = tuple(axis for axis, length in enumerate(shape) if length == 1)
    return np.sum(gradient, axis=added).sum(axis=stretched, keepdims=True)


class Node:
    """An array that remembers how it was computed.

    `parents` has a pair `(operand, pull)` for each operand. `pull` turns the gradient for this
    node into this node's contribution to the gradient for that operand.
    """

    def __init__(
        self, value: np.ndarray | float, parents: Sequence[tuple["Node", Callable]] = ()
    ) -> None:
        self.value = np.asarray(value, dtype=float)
        self.parents = parents
        self.grad = np.zeros_like(self.value)

    def sin(self) -> "Node":
        """The sine of each entry. Follow this pattern."""
        return Node(np.sin(self.value), [(self, lambda grad: grad * np.cos(self.value))])

    def tanh(self) -> "Node":
        """The hyperbolic tangent of each entry."""
        # BEGIN SOLUTION
        return Node(np.tanh(self.value), [(self, lambda grad: tanh_backward(grad, self.value))])
        # END SOLUTION

    def sum(self) -> "Node":
        """The sum of all entries, with shape `()`."""
        # BEGIN SOLUTION
        return Node(self.value.sum(), [(self, lambda grad: np.full(self.value.shape, grad))])
        # END SOLUTION

    def __add__(self, other: "Node") -> "Node":
        """`self + other`, with broadcasting."""
        # BEGIN SOLUTION
        a, b = self.value, other.value
        return Node(
            a + b,
            [
                (self, lambda grad: unbroadcast(grad, a.shape)),
                (other, lambda grad: unbroadcast(grad, b.shape)),
            ],
        )
        # END SOLUTION

    def __mul__(self, other: "Node") -> "Node":
        """`self * other`, entry by entry, with broadcasting."""
        # BEGIN SOLUTION
        a, b = self.value, other.value
        return Node(
            a * b,
            [
                (self, lambda grad: unbroadcast(grad * b, a.shape)),
                (other, lambda grad: unbroadcast(grad * a, b.shape)),
            ],
        )
        # END SOLUTION

    def __matmul__(self, other: "Node") -> "Node":
        """`self @ other`, for two matrices."""
        # BEGIN SOLUTION
        a, b = self.value, other.value
        return Node(a @ b, [(self, lambda grad: grad @ b.T), (other, lambda grad: a.T @ grad)])
        # END SOLUTION

    def backward(self, upstream: np.ndarray | float) -> None:
        """Set `grad` here and in every node that this one depends on, replacing what was there.

        `upstream` is the gradient for this node, and has the shape of its value.
        """
        # BEGIN SOLUTION
        finished: dict[Node, None] = {}  # an ordered set: each node comes after its operands

        def visit(node: Node) -> None:
            if node not in finished:
                for operand, _ in node.parents:
                    visit(operand)
                node.grad = np.zeros_like(node.value)
                finished[node] = None

        visit(self)
        self.grad = np.asarray(upstream, dtype=float)
        # In reverse, a node's gradient is complete by the time that it is passed on.
        for node in reversed(finished):
            for operand, pull in node.parents:
                operand.grad += pull(node.grad)
        # END SOLUTION

    def __repr__(self) -> str:
        return f"Node(value={self.value}, grad={self.grad})"


def count_operations(output: Node) -> tuple[int, int]:
    """How many operations computed `output`, and how many pulls its backward pass calls."""
    calls = []

    def counted(pull: Callable) -> Callable:
        def call(grad: np.ndarray) -> np.ndarray:
            calls.append(pull)
            return pull(grad)

        return call

    waiting, operations = [output], set()
    while waiting:
        node = waiting.pop()
        if node.parents and node not in operations:
            operations.add(node)
            node.parents = [(operand, counted(pull)) for operand, pull in node.parents]
            waiting += [operand for operand, _ in node.parents]
    output.backward(np.ones_like(output.value))
    return len(operations), len(calls)
