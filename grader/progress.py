"""The callback with which long operations report their progress."""

from collections.abc import Callable

# Called as `progress(description, completed, total)`. `total` is 0 if it is unknown.
Progress = Callable[[str, int, int], None]


def ignore_progress(description: str, completed: int, total: int) -> None:
    pass
