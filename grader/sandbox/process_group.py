"""Terminate a sandbox. Its first process leads a process group that no descendant can leave."""

import contextlib
import os
import signal


def kill_process_group(leader_pid: int) -> None:
    """The leader is also killed by id, because it may not have created its group yet."""
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(leader_pid, signal.SIGKILL)
