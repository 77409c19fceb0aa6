"""Seed the random number generators of `random`, numpy and torch."""

from __future__ import annotations

import hashlib
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from .library_types import is_instance

ENTROPY = random.Random(0)  # replaces the system's entropy for unseeded generators in the sandbox


def derive_seed(*keys: object) -> int:
    """Return a 32-bit hash of `repr(keys)`. Bundles depend on it, so it must never change."""
    return int.from_bytes(hashlib.sha256(repr(keys).encode()).digest()[:4], "little")


def seed_all(seed: int) -> None:
    """Seed `ENTROPY` and the global generator of each library that is imported."""
    random.seed(seed)
    ENTROPY.seed(seed + 1)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed_all(seed)


def find_generators(*values: Any) -> list[Any]:
    """Return the numpy generators among `values`."""
    return [value for value in values if is_instance(value, "numpy.random", "Generator")]


def advance_generators(originals: list[Any], copies: list[Any]) -> None:
    """Give each generator in `originals` the state of its copy, which a remote call has used."""
    for original, copy in zip(originals, copies, strict=True):
        original.bit_generator.state = copy.bit_generator.state


@contextmanager
def use_seed(seed: int) -> Iterator[None]:
    """Seed the global generators with `seed` within the block, then restore their states."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        if numpy_random := sys.modules.get("numpy.random"):
            stack.callback(numpy_random.set_state, numpy_random.get_state())
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
        seed_all(seed)
        yield
