"""Resource limits for a submission, and what it has used."""

from dataclasses import dataclass
from typing import Protocol

from ..core.errors import CheckAborted
from ..core.outcomes import Outcome


class HostLimits(Protocol):
    """Limits that a platform imposes on the whole run. They are not the assignment's.

    A fault has the outcome `NOT_RUN`, so the points of the check that it ends are pending.
    """

    def get_time_fault(self) -> "SandboxFault | None": ...

    def get_memory_fault(self) -> "SandboxFault | None": ...


@dataclass(frozen=True)
class Limits:
    timeout: float  # seconds for one statement or check
    memory: int  # bytes
    disk: int = 1 << 30  # bytes
    files: int = 20_000
    processes: int = 100
    threads: int = 1000
    host: HostLimits | None = None


@dataclass
class ResourceUsage:
    """Totals over every sandbox of one submission."""

    seconds: float = 0.0
    longest_seconds: float = 0.0  # of one statement or check
    peak_memory: int = 0


class SandboxFault(CheckAborted):
    """The sandbox died or exceeded a limit, and cannot be used again."""

    def __init__(self, outcome: Outcome, message: str, limit: str = "") -> None:
        super().__init__(outcome, message)
        self.limit = limit  # the resource that was exceeded, such as "time"


def make_crash_fault() -> SandboxFault:
    message = "The Python process ended: it crashed, or the code made it exit."
    return SandboxFault(Outcome.CRASHED, message)
