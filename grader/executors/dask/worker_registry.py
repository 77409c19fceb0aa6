"""Track which workers of a Dask cluster may grade, as they join and leave."""

import ipaddress
import logging
import os
import pickle
import threading
import time
import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ...errors import GraderError
from ...judge.settings import JudgeSettings
from ...model.bundle import Bundle
from ...model.text import escape_surrogates
from ...progress import Progress
from .resource_transfer import send_resources
from .worker_runtime import WorkerRequirements, get_versions, start_run, validate_worker

if TYPE_CHECKING:
    from distributed import Client

logger = logging.getLogger(__name__)

WORKER_WAIT_TIMEOUT = 120.0  # seconds to wait for a first worker, or for one to replace the last
EXPOSED_MESSAGE = (
    "It listens on the network without TLS, so anyone there could read the solutions. Set up TLS "
    "(see docs/cluster.md), or start it with `--host 127.0.0.1`."
)


def is_exposed(address: str) -> bool:
    """Return whether other machines can connect to `address` without authentication.

    Setting Dask's `require-encryption` to false declares the network trusted.
    """
    import dask

    url = urlsplit(address)
    is_trusted = dask.config.get("distributed.comm.require-encryption") is False
    if url.scheme in ("tls", "wss", "inproc") or is_trusted:
        return False
    try:
        return not ipaddress.ip_address(url.hostname or "").is_loopback
    except ValueError:
        return url.hostname != "localhost"


@dataclass(eq=False)
class WorkerInfo:
    address: str
    name: str
    thread_count: int
    gpus: tuple[str, ...] = ()
    has_bundle: bool = False


class WorkerRegistry:
    """A worker receives the bundle only after it has been validated."""

    def __init__(
        self,
        client: "Client",
        bundle: Bundle,
        settings: JudgeSettings,
        device: str,
        progress: Progress,
    ) -> None:
        self.run_id = f"grader-{uuid.uuid4().hex}"
        self.workers: dict[str, WorkerInfo] = {}  # the accepted ones, by address
        self.rejections: dict[str, str] = {}  # by address
        self.uses_gpus: bool | None = None  # the first workers decide it for the whole run
        self._client, self._bundle, self._progress = client, bundle, progress
        denied_paths = settings.isolation.denied_paths
        if os.path.exists(key := client.security.tls_client_key or ""):
            denied_paths += (Path(key).absolute(),)  # a worker may share this file system
        isolation = replace(settings.isolation, denied_paths=denied_paths)
        self._settings = replace(settings, isolation=isolation)
        modules = bundle.manifest.modules
        self._requirements = WorkerRequirements(
            modules, get_versions(modules), isolation.confined, device
        )
        self._known_addresses: set[str] = set()
        self._deadline = 0.0
        self._lease = client.submit(int, key=self.run_id)  # workers keep judges while it exists
        while self._lease.status == "pending" and not self._is_lease_registered():
            time.sleep(0.01)

    def wait_for_workers(self, stop_event: threading.Event) -> None:
        """Poll until at least one worker may grade, or until `stop_event` is set."""
        self.poll_workers()
        if not self._known_addresses and not self._deadline:
            self._deadline = time.monotonic() + WORKER_WAIT_TIMEOUT
        while not self.workers:
            if time.monotonic() > self._deadline:
                message = (
                    "The cluster has no worker that can grade. Start one with `dask worker`, "
                    "then run the same command to resume."
                )
                raise GraderError("\n  ".join([message, *self.rejections.values()]))
            self._progress("waiting for a worker", 0, 0)
            if stop_event.wait(0.5):
                return
            self.poll_workers()

    def poll_workers(self) -> None:
        """Remove the workers that have left, and validate those that have joined."""
        if self._client.status != "running":
            raise ConnectionError
        addresses = set(self._client.nthreads())
        for address in self._known_addresses - addresses:
            self.remove_worker(address)
        if new_addresses := addresses - self._known_addresses:
            self._validate_workers(new_addresses)

    def send_bundle(self) -> None:
        """Send the resources and the bundle to the accepted workers that do not have it."""
        for worker in [worker for worker in self.workers.values() if not worker.has_bundle]:
            try:
                send_resources(self._client, worker.address, self._bundle.manifest.resources)
            except (GraderError, OSError) as cause:
                self.reject_worker(worker.address, f"It did not take the resources ({cause}).")
        gpus = {w.address: w.gpus for w in self.workers.values() if not w.has_bundle}
        if not gpus:
            return
        setup = pickle.dumps((self._bundle, self._settings))
        errors = self._client.run(
            start_run, self.run_id, setup, gpus, workers=list(gpus), on_error="return"
        )
        for address, error in errors.items():
            self.workers[address].has_bundle = True
            if error:
                self.reject_worker(address, f"It did not take the bundle ({error!r}).")

    def reject_worker(self, address: str, reason: str) -> None:
        name = self.workers.pop(address).name
        self.rejections[address] = escape_surrogates(f"Refused the worker {name}: {reason}")
        self._progress(self.rejections[address], 0, 0)

    def remove_worker(self, address: str) -> None:
        """A worker that appears at `address` later is validated as a new one."""
        self._known_addresses.discard(address)
        if self.workers.pop(address, None):
            logger.info("The worker at %s left", address)
            self._deadline = time.monotonic() + WORKER_WAIT_TIMEOUT

    def _is_lease_registered(self) -> bool:
        statuses = self._client.sync(self._client.scheduler.get_task_status, keys=[self.run_id])
        return bool(statuses[self.run_id])

    def _validate_workers(self, addresses: set[str]) -> None:
        details = self._client.scheduler_info(n_workers=-1)["workers"]
        present = sorted(addresses & set(details))
        self._known_addresses.update(present)
        replies = self._client.run(
            validate_worker, self._requirements, workers=present, on_error="return"
        )
        for address, reply in replies.items():
            name = details[address]["name"]
            label = address if name == address else f"{name} ({address})"
            self.workers[address] = WorkerInfo(address, label, details[address]["nthreads"])
            if is_exposed(address):
                self.reject_worker(address, EXPOSED_MESSAGE)
            elif isinstance(reply, GraderError):
                self.reject_worker(address, str(reply))
            elif isinstance(reply, OSError):
                self.reject_worker(address, f"The scheduler cannot reach it ({reply}).")
            elif isinstance(reply, Exception):
                self.reject_worker(address, f"Install this version of grader there ({reply!r}).")
            else:
                logger.info("Accepted the worker %s", label)
                self.workers[address].gpus = tuple(reply)
        self._require_uniform_devices()

    def _require_uniform_devices(self) -> None:
        if self.workers and self.uses_gpus is None:
            self.uses_gpus = any(worker.gpus for worker in self.workers.values())
        for worker in list(self.workers.values()):
            if not self.uses_gpus:
                worker.gpus = ()
            elif not worker.gpus:
                reason = "It has no GPU, and this run grades on those that have."
                self.reject_worker(worker.address, reason)
