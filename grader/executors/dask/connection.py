"""Connect to a Dask scheduler, and convert Dask's errors to `GraderError`."""

import contextlib
import logging
import warnings
from collections.abc import Iterator

from ...errors import GraderError
from .worker_registry import EXPOSED_MESSAGE, is_exposed

try:
    import distributed
except ImportError:
    raise GraderError(
        '--cluster needs Dask. In a clone of this project, run: pip install ".[cluster]"'
    ) from None


class _Client(distributed.Client):
    def __del__(self) -> None:
        """Dask's finalizer blocks, then prints a traceback, for a client that never connected."""


@contextlib.contextmanager
def connect_to_scheduler(address: str) -> Iterator[distributed.Client]:
    if not address.rpartition(":")[2].isdigit():
        raise GraderError(f"A scheduler's address is like tls://HOST:8786, not {address!r}.")
    with _silence_dask():
        try:
            client = _Client(address, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise GraderError(
                f"Cannot reach a Dask scheduler at {address} ({error}). Give the address that "
                "`dask scheduler` printed and, for tls://, the certificates (see docs/cluster.md)."
            ) from None
        with contextlib.closing(client):
            with convert_scheduler_errors():
                listen_address = client.scheduler_info()["address"]
            if is_exposed(listen_address):
                raise GraderError(f"Refused the scheduler at {listen_address}: {EXPOSED_MESSAGE}")
            yield client


@contextlib.contextmanager
def convert_scheduler_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, distributed.CancelledError, distributed.client.ClosedClientError):
        raise GraderError(
            "The connection to the scheduler was lost. Once it is back, run the same command to "
            "resume."
        ) from None


@contextlib.contextmanager
def _silence_dask() -> Iterator[None]:
    """Dask warns about large tasks, and logs tracebacks of errors that we report ourselves."""
    with warnings.catch_warnings(), contextlib.ExitStack() as stack:
        warnings.filterwarnings("ignore", module="distributed")
        for logger in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield
