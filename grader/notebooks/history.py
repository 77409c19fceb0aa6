"""The names through which code reads IPython's history of inputs and outputs."""

import re
from collections.abc import Iterable

HISTORY_NAMES = {"In", "Out", "_", "__", "___", "_i", "_ii", "_iii", "_ih", "_oh"}

_NUMBERED_NAME = re.compile(r"_i?\d+")


def has_history_name(names: Iterable[str]) -> bool:
    return any(name in HISTORY_NAMES or _NUMBERED_NAME.fullmatch(name) for name in names)
