"""Read the state of a random number generator as comparable data, and restore untrusted data."""

import array
import random
import sys
from typing import Any

from ..core.library_types import is_instance

_MERSENNE_TWISTER_WORDS = 624


def get_random_state(generator: Any) -> tuple[Any, ...]:
    """`generator` is a `random.Random`, a numpy `RandomState` or a torch `Generator`."""
    if isinstance(generator, random.Random):
        version, words, gaussian = generator.getstate()
        return version, array.array("I", words).tobytes(), gaussian
    if is_instance(generator, "numpy.random", "RandomState"):
        name, words, *fields = generator.get_state()
        return name, words.tobytes(), *fields
    return (generator.get_state().numpy().tobytes(),)


def set_random_state(generator: Any, state: tuple[Any, ...]) -> None:
    if isinstance(generator, random.Random):
        version, words, gaussian = state
        generator.setstate((version, tuple(array.array("I", words)), gaussian))
    elif is_instance(generator, "numpy.random", "RandomState"):
        name, words, position, *fields = state
        if not 0 <= position <= _MERSENNE_TWISTER_WORDS:  # numpy would read outside its buffer
            raise ValueError(f"invalid generator position {position}")
        words = sys.modules["numpy"].frombuffer(words, "uint32")
        generator.set_state((name, words, position, *fields))
    else:
        torch = sys.modules["torch"]
        generator.set_state(torch.frombuffer(bytearray(state[0]), dtype=torch.uint8))
