"""The options of a judge."""

from dataclasses import dataclass, field
from pathlib import Path

from ..execution.isolation import Isolation
from ..execution.limits import Limits


@dataclass(frozen=True)
class JudgeSettings:
    limits: Limits
    isolation: Isolation = field(default_factory=Isolation)
    gpus: tuple[str, ...] = ()  # device ids
    gpu_lock_directory: Path = Path()
