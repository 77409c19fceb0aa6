"""Patch `multiprocessing` and torch so that process pools work without /dev/shm.

The whole machine shares that directory. With access to it, submissions could exchange hidden
inputs, read other programs' memory and leave files behind. Semaphores use an eventfd instead, and
shared memory uses a file in the sandbox's temporary directory.
"""

import _multiprocessing
import _posixshmem
import multiprocessing.context
import multiprocessing.heap
import os
import select
import tempfile
import threading
import time
from multiprocessing.reduction import ForkingPickler
from typing import Any

from wrapt import when_imported

_RECURSIVE_MUTEX = 0  # the `kind` of a `multiprocessing.RLock`


def install_shims() -> None:
    """Apply the patches. The fork server calls this once, before it imports any library."""
    vars(_multiprocessing)["SemLock"] = _Semaphore
    vars(_posixshmem).update(
        shm_open=lambda name, flags, mode=0o600: os.open(_get_backing_path(name), flags, mode),
        shm_unlink=lambda name: os.unlink(_get_backing_path(name)),
    )
    multiprocessing.heap.Arena._dir_candidates = []  # type: ignore[attr-defined]
    # Only a forked child inherits these semaphores and the notebook's functions.
    contexts = vars(multiprocessing.context)["_concrete_contexts"]
    contexts.update(dict.fromkeys(contexts, contexts["fork"]))
    multiprocessing.set_start_method("fork", force=True)
    default_context: Any = multiprocessing.context.DefaultContext
    default_context.set_start_method = _ignore_start_method
    multiprocessing.set_start_method = _ignore_start_method
    when_imported("torch")(_patch_tensor_sharing)


def _ignore_start_method(*args: Any, **kwargs: Any) -> None:
    pass


def _get_backing_path(name: str) -> str:
    return os.path.join(tempfile.gettempdir(), "shm" + name.replace("/", "-"))


def _patch_tensor_sharing(torch: Any) -> None:
    """Pickle tensors by value, and back explicitly shared tensors with temporary files."""
    reducers = vars(ForkingPickler)["_extra_reducers"]
    for torch_class in [cls for cls in reducers if cls.__module__.startswith("torch")]:
        del reducers[torch_class]

    def copy_to_shared_file(storage: Any) -> Any:
        with tempfile.NamedTemporaryFile() as file:
            shared = torch.UntypedStorage.from_file(file.name, True, storage.nbytes())
        return shared.copy_(storage)

    def share_memory_(tensor: Any) -> Any:
        if tensor.numel() and not tensor.is_shared():
            layout = tensor.storage_offset(), tensor.size(), tensor.stride()
            storage = copy_to_shared_file(tensor.untyped_storage())
            tensor.data = tensor.new_empty(0).set_(storage, *layout)
        return tensor

    torch.UntypedStorage._new_shared = classmethod(lambda cls, size, device="cpu": cls(size))
    torch.Tensor.share_memory_ = share_memory_


class _Semaphore:
    """Implements the interface of `_multiprocessing.SemLock`, and its names, with an eventfd."""

    SEM_VALUE_MAX = 2**31 - 1
    name = None

    def __init__(self, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> None:
        self.kind, self.maxvalue = kind, maxvalue
        self.handle = os.eventfd(value, os.EFD_SEMAPHORE | os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        # This file object closes the descriptor when the semaphore is garbage-collected.
        self._file = open(self.handle, "rb", buffering=0)  # noqa: SIM115
        self._acquire_count = self._owner_thread_id = 0

    def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
        deadline = None if timeout is None else time.monotonic() + timeout
        while not (self.kind == _RECURSIVE_MUTEX and self._is_mine()):
            try:
                os.eventfd_read(self.handle)
                break
            except BlockingIOError:
                remaining = None if deadline is None else deadline - time.monotonic()
                if not block or (remaining is not None and remaining <= 0):
                    return False
                select.select([self.handle], [], [], remaining)
        self._acquire_count, self._owner_thread_id = self._acquire_count + 1, threading.get_ident()
        return True

    def release(self) -> None:
        self._acquire_count -= 1
        if self.kind != _RECURSIVE_MUTEX or self._acquire_count == 0:
            os.eventfd_write(self.handle, 1)

    def __enter__(self) -> bool:
        return self.acquire()

    def __exit__(self, *_: Any) -> None:
        self.release()

    def _after_fork(self) -> None:
        self._acquire_count, self._owner_thread_id = 0, 0

    def _count(self) -> int:
        return self._acquire_count

    def _is_mine(self) -> bool:
        return self._acquire_count > 0 and self._owner_thread_id == threading.get_ident()

    def _is_zero(self) -> bool:
        return not select.select([self.handle], [], [], 0)[0]

    def _get_value(self) -> int:
        value = 0
        while value < 10_000 and not self._is_zero():
            value += os.eventfd_read(self.handle)
        os.eventfd_write(self.handle, value)
        return value
