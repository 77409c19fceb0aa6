"""Copy resources from the client's cache to a worker's, so that workers need no internet access."""

import asyncio
import contextlib
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from ...errors import GraderError
from ...model.resources import Resource
from ...resources import cache

BATCH_BYTES = 16 << 20

Batch = list[tuple[str, bytes]]  # a file's name, and the next part of its content


def send_resources(client: Any, address: str, resources: Iterable[Resource]) -> None:
    """Send the worker at `address` those of `resources` that it lacks."""

    def run_on_worker(function: Callable[..., Any], *args: Any) -> Any:
        return client.run(_run_in_thread, function, *args, workers=[address]).get(address)

    for resource in resources:
        if run_on_worker(cache.is_cached, resource.digest):
            continue
        transfer_id = uuid.uuid4().hex
        try:
            for batch in _read_batches(cache.get_files_directory(resource.digest)):
                run_on_worker(_write_batch, transfer_id, batch)
            digest = run_on_worker(_commit_transfer, transfer_id)
        finally:
            with contextlib.suppress(OSError):
                run_on_worker(_remove_transfer, transfer_id)
        if digest != resource.digest:
            raise GraderError(f"{resource.label} changed during the transfer")


def _read_batches(directory: Path) -> Iterator[Batch]:
    batch: Batch = []
    free_bytes = BATCH_BYTES
    for name, path in cache.list_files(directory).items():
        with path.open("rb") as stream:
            while True:
                batch.append((name, stream.read(free_bytes)))
                if free_bytes := free_bytes - len(batch[-1][1]):
                    break
                yield batch
                batch, free_bytes = [], BATCH_BYTES
    yield batch


async def _run_in_thread(function: Callable[..., Any], *args: Any) -> Any:
    """Keep the worker's event loop, and so its heartbeat, running."""
    return await asyncio.to_thread(function, *args)


def _get_transfer_directory(transfer_id: str) -> Path:
    return cache.get_cache_directory() / f".transfer-{transfer_id}"


def _write_batch(transfer_id: str, batch: Batch) -> None:
    for name, content in batch:
        path = _get_transfer_directory(transfer_id) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as stream:
            stream.write(content)


def _commit_transfer(transfer_id: str) -> str:
    with cache.stage_entry() as directory:
        directory.rmdir()
        _get_transfer_directory(transfer_id).rename(directory)
        return cache.commit_entry(directory)


def _remove_transfer(transfer_id: str) -> None:
    shutil.rmtree(_get_transfer_directory(transfer_id), ignore_errors=True)
