"""The code that runs on a Dask worker: validate the machine, then keep judges until a run ends."""

import asyncio
import contextlib
import importlib.metadata
import importlib.util
import os
import pickle
import platform
import shutil
import sys
import tempfile
import threading
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...environment import get_package_digest
from ...errors import GraderError
from ...execution.gpus import find_gpus
from ...execution.read_allowlist import get_confinement_error
from ...judge.judge import Judge
from ...model.grades import Grade
from ..payload import grade_payload
from ..worker_pool import WorkerPool
from ..worker_process import WorkerFailure

_ENGINE_PACKAGES = ("IPython", "msgspec", "numpy")


class UnknownRun(Exception):
    """The run has ended, or this is a new worker at the address of an old one."""


@dataclass(frozen=True)
class WorkerRequirements:
    modules: list[str]
    versions: dict[str, str]  # `get_versions(modules)` on the client
    confined: bool
    device: str


@dataclass
class _Run:
    judges: WorkerPool
    cleanup_task: asyncio.Task[None]  # the event loop holds only a weak reference


_runs: dict[str, _Run] = {}  # by run id


def get_versions(modules: list[str]) -> dict[str, str]:
    """Return the versions that must be equal on every machine for the scores to be equal."""
    versions = {"Python": platform.python_version(), "grader's code": get_package_digest()[:12]}
    packages = {module.partition(".")[0] for module in (*modules, *_ENGINE_PACKAGES)}
    third_party = sorted(packages - sys.stdlib_module_names)
    return versions | {package: _get_release(package) for package in third_party}


async def validate_worker(requirements: WorkerRequirements) -> tuple[str, ...] | GraderError:
    """Return this worker's GPU ids, or the reason why it must not grade."""
    if requirements.confined and (reason := get_confinement_error()):
        return GraderError(f"Submissions cannot be confined there: {reason}.")
    actual = await asyncio.to_thread(get_versions, requirements.modules)
    if differences := [
        f"{name} is {actual.get(name, 'missing')} there and {expected} here"
        for name, expected in requirements.versions.items()
        if actual.get(name) != expected
    ]:
        return GraderError(f"{'; '.join(differences)}. Install the same on both.")
    try:
        return await asyncio.to_thread(find_gpus, requirements.device, "there")
    except GraderError as error:
        return error


async def start_run(
    run_id: str, setup: bytes, gpus_by_address: dict[str, tuple[str, ...]], dask_worker: Any
) -> None:
    """Prepare to grade. `setup` is the pickled bundle and judge settings."""
    if run_id in _runs:
        return
    bundle, settings = pickle.loads(setup)
    security, temporary = dask_worker.security, tempfile.gettempdir()
    keys = security.tls_worker_key, security.tls_scheduler_key, security.tls_client_key
    private = *settings.isolation.denied_paths, *keys, dask_worker.local_directory, temporary
    denied_paths = tuple(Path(path).absolute() for path in private if path and os.path.exists(path))
    lock_root, gpus = Path(temporary, run_id), gpus_by_address[dask_worker.address]
    settings = replace(
        settings,
        isolation=replace(settings.isolation, denied_paths=denied_paths),
        gpus=gpus,
        gpu_lock_directory=lock_root.joinpath(*gpus),  # shared by local workers with these GPUs
    )
    judges = WorkerPool(dask_worker.state.nthreads, Judge, bundle, settings)
    cleanup = _clean_up_after_run(run_id, dask_worker.scheduler, lock_root)
    _runs[run_id] = _Run(judges, asyncio.create_task(cleanup))


def grade_submission(run_id: str, payload: bytes) -> Grade | Exception:
    """Errors are returned, because Dask would log a raised one with the student's work."""
    try:
        return _runs[run_id].judges.submit(grade_payload, pickle.loads(payload)).result()
    except WorkerFailure as error:
        return error
    except (GraderError, OSError) as error:
        return GraderError(str(error))
    except (KeyError, RuntimeError, CancelledError):  # the pool does not exist, or is closed
        return UnknownRun()


async def _clean_up_after_run(run_id: str, scheduler: Any, lock_root: Path) -> None:
    """The scheduler forgets the task named `run_id` when its client disconnects or dies."""
    try:
        with contextlib.suppress(OSError):
            while (await scheduler.get_task_status(keys=[run_id]))[run_id]:
                await asyncio.sleep(0.5)
    finally:
        threading.Thread(target=_runs.pop(run_id).judges.close).start()
        shutil.rmtree(lock_root, ignore_errors=True)


def _get_release(package: str) -> str:
    """Return the version without its local part, so that torch's +cpu and +cu126 are equal."""
    if not importlib.util.find_spec(package):
        return "missing"
    distributions = importlib.metadata.distributions(name=package)
    if any(f"\n{package}/" in (d.read_text("RECORD") or "") for d in distributions):
        providers = [package]
    else:  # slow, because it reads the file list of every distribution
        providers = importlib.metadata.packages_distributions().get(package, [])
    releases = {importlib.metadata.version(name).partition("+")[0] for name in providers}
    return ", ".join(sorted(releases)) or "unversioned"
