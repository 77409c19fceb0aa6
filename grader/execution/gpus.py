"""Find the GPUs, and divide each into a fixed number of slots."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import GraderError

SLOTS_PER_GPU = 4
_USABLE_MEMORY_FRACTION = 0.85  # the rest holds each process's CUDA context
_COUNT_DEVICES = (
    "import torch; print(torch.cuda.device_count() if torch.cuda.is_available() else 0)"
)


@dataclass(frozen=True)
class GpuSlot:
    device_id: str  # a value for CUDA_VISIBLE_DEVICES
    memory_fraction: float


def find_gpus(device: str, location: str = "here") -> tuple[str, ...]:
    """Return the ids of the GPUs that `--device` selects. `location` names this machine."""
    if device not in ("auto", "cpu", "cuda"):
        raise GraderError(f"The device is auto, cpu or cuda, not {device!r}.")
    count = 0
    if device != "cpu" and (Path("/dev/nvidiactl").exists() or shutil.which("nvidia-smi")):
        command = [sys.executable, "-c", _COUNT_DEVICES]
        process = subprocess.run(command, capture_output=True, check=False)
        count = int(process.stdout.split()[-1]) if process.returncode == 0 else 0
    if device == "cuda" and not count:
        raise GraderError(
            f"torch finds no CUDA device {location}. Use --device auto or --device cpu."
        )
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return tuple(visible.split(",") if visible else map(str, range(count)))[:count]


@contextlib.contextmanager
def acquire_slot(device_ids: tuple[str, ...], lock_directory: Path) -> Iterator[GpuSlot]:
    """Wait for a free slot, filling the GPUs evenly. All judges share `lock_directory`."""
    import filelock

    while True:
        for slot_index in range(SLOTS_PER_GPU):
            for gpu_index, device_id in enumerate(device_ids):
                path = lock_directory / f".gpu-{gpu_index}-{slot_index}.lock"
                lock = filelock.FileLock(path, blocking=False)
                try:
                    lock.acquire()
                except filelock.Timeout:
                    continue
                try:
                    yield GpuSlot(device_id, _USABLE_MEMORY_FRACTION / SLOTS_PER_GPU)
                finally:
                    lock.release()
                return
        time.sleep(0.1)
