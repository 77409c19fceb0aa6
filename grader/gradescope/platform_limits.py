"""The limits of Gradescope's container. It ends a run that exceeds one, which then scores 0."""

import contextlib
import re
import time
from pathlib import Path

import psutil

from ..core.outcomes import Outcome
from ..execution.limits import SandboxFault

# For mapped libraries, and for what a sandbox allocates between two polls.
MEMORY_RESERVE = 96 << 20  # bytes


class PlatformLimits:
    """Implements `execution.limits.HostLimits`. The deadline is `seconds` from now.

    `cgroup_directory` is the mount point of the container's control group, of version 1 or 2.
    """

    def __init__(self, seconds: float, cgroup_directory: Path = Path("/sys/fs/cgroup")) -> None:
        self.exceeded: set[str] = set()  # "time" and "memory", once they have stopped something
        self._seconds, self._deadline = seconds, time.monotonic() + seconds
        version_1_directory = cgroup_directory / "memory"
        self._directory = version_1_directory if version_1_directory.is_dir() else cgroup_directory
        limits = [
            *self._read_numbers("memory.max", ""),
            *self._read_numbers("memory.stat", "hierarchical_memory_limit "),
        ]
        self.memory = min([psutil.virtual_memory().total, *limits])  # bytes
        self._kill_count = self._count_kills()

    @property
    def remaining_fraction(self) -> float:
        """The fraction of the time that is left; negative after the deadline."""
        return (self._deadline - time.monotonic()) / self._seconds

    def get_time_fault(self) -> SandboxFault | None:
        if self.remaining_fraction > 0:
            return None
        self.exceeded.add("time")
        return SandboxFault(Outcome.NOT_RUN, "The autograder ran out of time.")

    def get_memory_fault(self) -> SandboxFault | None:
        """The kernel may kill the sandbox between two polls, which would look like a crash."""
        previous_kill_count, self._kill_count = self._kill_count, self._count_kills()
        used = sum(self._read_numbers("memory.stat", "(?:anon|shmem|total_rss|total_shmem) "))
        if used < self.memory - MEMORY_RESERVE and self._kill_count == previous_kill_count:
            return None
        self.exceeded.add("memory")
        message = f"The autograder ran out of memory: it has {self.memory >> 20} MB in all."
        return SandboxFault(Outcome.NOT_RUN, message)

    def _count_kills(self) -> int:
        names = "memory.events", "memory.oom_control"
        return sum(count for name in names for count in self._read_numbers(name, "oom_kill "))

    def _read_numbers(self, file_name: str, key_pattern: str) -> list[int]:
        """Return the values of the matching lines. Each cgroup version lacks the other's files."""
        with contextlib.suppress(OSError):
            text = (self._directory / file_name).read_text()
            return list(map(int, re.findall(rf"(?m)^{key_pattern}(\d+)$", text)))
        return []
