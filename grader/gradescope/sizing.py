"""Select the Gradescope settings that an assignment needs, from what its solution used."""

import math
from dataclasses import dataclass

from .platform_limits import MEMORY_RESERVE

DEFAULT_TIMEOUT_MINUTES, MAX_TIMEOUT_MINUTES = 10, 40
# The number of CPUs and the megabytes of each container size. The first is the default.
_CONTAINER_SIZES = ((0.5, 768), (1, 1536), (2, 3072), (4, 6144))
_START_SECONDS = 20  # of CPU time, for the imports of the judge and of the fork server
# A wrong answer is checked again with substitutions and on the solution, and CPUs differ.
_TIME_FACTOR = 4


@dataclass(frozen=True)
class SolutionCost:
    cpu_seconds: float  # of the judge and the sandbox together
    memory: int  # bytes, likewise


def describe_needs(cost: SolutionCost, timeout_minutes: int) -> str:
    """Name the smallest sufficient container, for a bundle built for `timeout_minutes`."""
    megabytes = 10 * math.ceil((cost.memory + MEMORY_RESERVE) / (10 << 20))
    cpu_minutes = (_START_SECONDS + _TIME_FACTOR * cost.cpu_seconds) / 60 / 0.9
    sizes = [size for size in _CONTAINER_SIZES if megabytes <= size[1]]
    if not sizes or cpu_minutes > MAX_TIMEOUT_MINUTES:
        usage = f"{megabytes} MB and {math.ceil(cpu_minutes)} min of CPU time"
        return f"needs about {usage}, which is more than Gradescope offers"
    # Grading uses one CPU at a time, so only the step from half a CPU makes it faster.
    cpu_count, size_megabytes = sizes[0]
    if cpu_minutes / cpu_count > timeout_minutes and cpu_count < 1:
        cpu_count, size_megabytes = sizes[1]
    minutes = math.ceil(cpu_minutes / min(cpu_count, 1))
    settings = []
    if (cpu_count, size_megabytes) != _CONTAINER_SIZES[0]:
        settings.append(f"{cpu_count:g} CPU with {size_megabytes / 1024:g} GB")
    if (timeout := max(timeout_minutes, 10 * math.ceil(minutes / 10))) > DEFAULT_TIMEOUT_MINUTES:
        settings.append(f"a timeout of {timeout} min")
    advice = f"select {' and '.join(settings)}" if settings else "the default settings suffice"
    if minutes > timeout_minutes:
        advice += f", and build with --gradescope-timeout {timeout}"
    return f"needs about {megabytes} MB and {minutes} min; {advice}"
