"""Dependency analysis of top-level statements. Every slice of a program is computed here."""

import ast
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from .mutations import find_mutations
from .name_analysis import NameUsage, analyze_names
from .symbol_index import list_stored_names

Node = TypeVar("Node", bound=Hashable)


def find_dependencies(
    roots: Iterable[Node], get_direct_dependencies: Callable[[Node], Iterable[Node]]
) -> list[Node]:
    """Return `roots` and their transitive dependencies, each after the nodes that it depends on."""
    ordered: list[Node] = []
    visited: set[Node] = set()
    path: list[Node] = []
    iterators = [iter(roots)]
    while iterators:
        for node in iterators[-1]:
            if node not in visited:
                visited.add(node)
                path.append(node)
                iterators.append(iter(get_direct_dependencies(node)))
                break
        else:
            iterators.pop()
            if path:
                ordered.append(path.pop())
    return ordered


def index_definitions(usages: Iterable[NameUsage]) -> dict[str, list[int]]:
    """Map each name to the indices of the statements that bind or alter it."""
    indices: dict[str, list[int]] = defaultdict(list)
    for index, usage in enumerate(usages):
        for name in usage.binds | usage.alters:
            indices[name].append(index)
    return dict(indices)


def slice_statements(
    names: Iterable[str], statements: Sequence[ast.stmt], *, are_tests: bool = False
) -> list[ast.stmt]:
    """Return the `statements` that determine the values of `names`, in their original order.

    Every statement that may mutate a required name is included. If the statements `are_tests`,
    the slice must not repeat their assertions or their effects on the student's objects, so only
    known mutations of the objects that they create are included.
    """
    usages = [analyze_names([statement]) for statement in statements]
    mutations = find_mutations(statements)
    if are_tests:
        test_names = {name for usage in usages for name in usage.binds}
        # Without the assertion in `push(x); assert pop() == x`, the `push` must be omitted too.
        test_names -= {name for m in mutations if m.has_assertion for name in m.known}
        mutated_names = [mutation.known & test_names for mutation in mutations]
    else:
        mutated_names = [mutation.possible for mutation in mutations]
    for usage, mutated in zip(usages, mutated_names, strict=True):
        usage.alters |= mutated
    definitions = index_definitions(usages)

    def get_used_names(name: str) -> list[str]:
        return [used for index in definitions.get(name, ()) for used in usages[index].uses]

    required_names = find_dependencies(names, get_used_names)
    indices = {index for name in required_names for index in definitions.get(name, ())}
    return [statements[index] for index in sorted(indices)]


def find_free_names(usages: Iterable[NameUsage], *, include_possible: bool = False) -> set[str]:
    """Return the names that a sequence of statements reads before it binds them.

    `include_possible` adds those that one compound statement both reads and binds, in any order.
    """
    free: set[str] = set()
    bound: set[str] = set()
    for usage in usages:
        uses = usage.uses if include_possible else usage.uses - usage.self_references
        free |= uses - bound
        bound |= usage.binds
    return free


def find_input_names(node: ast.stmt) -> set[str]:
    """Return the globals whose previous values `node` may read.

    A `for` or `with` statement does not read those of its targets, or of names that it first sets.
    """
    match node:
        case ast.For(target, iterable, body, orelse=[]):
            header: list[ast.AST] = [iterable, target]
        case ast.With(items, body):
            header = [part for item in items for part in ast.iter_child_nodes(item)]
        case _:
            return analyze_names([node]).uses
    inputs: set[str] = set()
    bound: set[str] = set()
    for part in header:
        inputs |= analyze_names([part]).uses - bound - set(list_stored_names(part))
        bound.update(list_stored_names(part))
    for statement in body:
        inputs |= find_input_names(statement) - bound
        if isinstance(statement, ast.Assign):
            bound |= analyze_names([statement]).binds
    return inputs
