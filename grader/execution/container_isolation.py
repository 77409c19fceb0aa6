"""Isolation in a container that grades one submission at a time, whose kernel may lack Landlock."""

import os
from pathlib import Path

from ..errors import GraderError
from .isolation import Isolation
from .read_allowlist import get_confinement_error

_NOBODY_USER_ID = 65534


def select_container_isolation(
    denied_paths: tuple[Path, ...] = (), use_landlock: bool = True
) -> Isolation:
    """Without Landlock, submissions run as `nobody`, so `denied_paths` must be private to root."""
    if use_landlock and not get_confinement_error():
        return Isolation(denied_paths=denied_paths)
    if os.geteuid() == 0:
        return Isolation(confined=False, user_id=_NOBODY_USER_ID)
    raise GraderError(
        "Submissions cannot be confined: Landlock is unavailable, and this process is not root."
    )
