"""Monitor one statement or check, and raise `SandboxFault` when it exceeds a limit."""

import contextlib
import os
import re
import stat
import time
from collections.abc import Callable, Collection
from pathlib import Path

import psutil

from ..core.outcomes import Outcome
from .limits import Limits, SandboxFault, make_crash_fault

POLL_INTERVAL = 0.05  # seconds
_MIN_SECONDS_TO_INSPECT = 0.015  # nothing can fill the disk or the process table in less time
_WALL_CLOCK_FACTOR = 20
_RUNNABLE_STATES = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)


class ResourceMonitor:
    """Charges CPU time plus time spent sleeping, so that load on the machine changes no result.

    `pid` is the process that serves the request. The others in `snapshot_pids` are idle.
    """

    def __init__(
        self,
        pid: int,
        list_processes: Callable[[], list[psutil.Process]],
        snapshot_pids: Collection[int],
        directory: Path,
        limits: Limits,
    ) -> None:
        self.seconds = 0.0
        self.peak_memory = 0
        self._pid, self._list_processes, self._snapshot_pids = pid, list_processes, snapshot_pids
        self._directory, self._limits = directory, limits
        self._start_time = time.monotonic()
        self._next_poll_time = self._start_time + POLL_INTERVAL
        self._waited_seconds = 0.0  # since the previous poll
        self._cpu_seconds_by_pid: dict[int, float] = {}
        self._preexisting_pids: set[int] | None = None

    def poll(self, waited_seconds: float) -> None:
        """Check the limits if a poll is due. The judge has just waited `waited_seconds`."""
        self._waited_seconds += waited_seconds
        if (now := time.monotonic()) < self._next_poll_time:
            return
        host = self._limits.host
        if host and (fault := host.get_time_fault() or host.get_memory_fault()):
            raise fault
        processes = self._list_processes()
        self._check_process_count(processes)
        self._check_memory(processes)
        self._check_time(processes, now)
        self._check_disk(processes)
        self._waited_seconds = 0.0
        self._next_poll_time = time.monotonic() + max(POLL_INTERVAL, 4 * (time.monotonic() - now))

    def finish(self) -> None:
        """Check once more, so that an excess is charged to its cause however the polls fell."""
        with contextlib.suppress(OSError):
            if match := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self._pid}/status").read_text()):
                self.peak_memory = int(match[1]) << 10
        if self.peak_memory > self._limits.memory:
            raise self._make_memory_fault()
        if time.monotonic() - self._start_time > _MIN_SECONDS_TO_INSPECT:
            processes = self._list_processes()
            self._check_process_count(processes)
            self._check_disk(processes)

    def _is_active(self, process: psutil.Process) -> bool:
        return process.pid == self._pid or process.pid not in self._snapshot_pids

    def _check_process_count(self, processes: list[psutil.Process]) -> None:
        if len(processes) - len(self._snapshot_pids) > self._limits.processes:
            message = f"It started more than {self._limits.processes} processes."
            raise SandboxFault(Outcome.CRASHED, message, "processes")

    def _check_time(self, processes: list[psutil.Process], now: float) -> None:
        """Processes that earlier statements left running are not charged."""
        if self._preexisting_pids is None:
            cutoff = time.time() - (now - self._start_time) - 1
            older_pids = {process.pid for process in processes if process.create_time() < cutoff}
            self._preexisting_pids = older_pids - {self._pid}
        cpu_seconds, thread_count, is_alive, is_runnable = 0.0, 0, False, False
        for process in processes:
            with contextlib.suppress(psutil.Error), process.oneshot():
                status = process.status()
                is_alive |= process.pid == self._pid and status != psutil.STATUS_ZOMBIE
                is_runnable |= status in _RUNNABLE_STATES
                thread_count += process.num_threads()
                if process.pid not in self._preexisting_pids:
                    total = sum(process.cpu_times()[:2])
                    cpu_seconds += total - self._cpu_seconds_by_pid.get(process.pid, total)
                    self._cpu_seconds_by_pid[process.pid] = total
        if not is_alive:
            raise make_crash_fault()
        if thread_count > self._limits.threads:
            message = f"It started more than {self._limits.threads:,} threads."
            raise SandboxFault(Outcome.CRASHED, message, "threads")
        is_sleeping = not is_runnable and cpu_seconds <= self._waited_seconds / 10
        self.seconds += self._waited_seconds if is_sleeping else cpu_seconds
        timeout = self._limits.timeout
        if self.seconds > timeout or now - self._start_time > _WALL_CLOCK_FACTOR * max(timeout, 3):
            message = f"It ran for more than {timeout:g} s. Is there an endless loop?"
            raise SandboxFault(Outcome.TIMED_OUT, message, "time")

    def _check_memory(self, processes: list[psutil.Process]) -> None:
        """The limit applies to each idle snapshot, and to the sum of all other processes."""
        resident_bytes = {}
        for process in processes:
            with contextlib.suppress(psutil.Error):
                resident_bytes[process] = process.memory_info().rss
        self.peak_memory = max([self.peak_memory, *resident_bytes.values()])
        if self.peak_memory > self._limits.memory:
            raise self._make_memory_fault()
        active = list(filter(self._is_active, resident_bytes))
        if sum(resident_bytes[process] for process in active) > self._limits.memory:
            proportional_bytes = 0  # slower to read, but counts shared pages once
            for process in active:
                with contextlib.suppress(psutil.Error):
                    info = process.memory_full_info()
                    proportional_bytes += getattr(info, "pss", info.uss)
            if proportional_bytes > self._limits.memory:
                raise self._make_memory_fault()

    def _make_memory_fault(self) -> SandboxFault:
        message = f"It used more than {self._limits.memory / 2**30:.3g} GB of memory."
        return SandboxFault(Outcome.CRASHED, message, "memory")

    def _check_disk(self, processes: list[psutil.Process]) -> None:
        limits = self._limits
        sizes_by_inode: dict[int, int] = {}
        directories = [str(self._directory)]
        while directories and len(sizes_by_inode) <= limits.files:
            try:
                for entry in os.scandir(directories.pop()):
                    info = entry.stat(follow_symlinks=False)
                    sizes_by_inode[entry.inode()] = _get_allocated_size(info)
                    if entry.is_dir(follow_symlinks=False):
                        directories.append(entry.path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                message = "It made a directory that cannot be measured."
                raise SandboxFault(Outcome.CRASHED, message) from None
        for process in filter(self._is_active, processes):  # files that are deleted but still open
            with contextlib.suppress(OSError):
                for entry in os.scandir(f"/proc/{process.pid}/fd"):
                    info = os.stat(entry)
                    if stat.S_ISREG(info.st_mode) and not info.st_nlink:
                        sizes_by_inode[info.st_ino] = _get_allocated_size(info)
        if sum(sizes_by_inode.values()) > limits.disk or len(sizes_by_inode) > limits.files:
            message = f"It wrote more than {limits.disk / 2**30:.2g} GB or {limits.files:,} files."
            raise SandboxFault(Outcome.CRASHED, message, "disk")


def _get_allocated_size(info: os.stat_result) -> int:
    """Return the bytes that a file occupies, which for a sparse file are fewer than its size."""
    return min(info.st_size, 512 * getattr(info, "st_blocks", info.st_size))
