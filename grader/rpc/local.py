"""An RPC client whose server is in the same process: for the reference and for self-checks."""

from __future__ import annotations

import hashlib
from typing import Any

from ..core.seeding import use_seed
from .client import RpcClient
from .protocol import Operation
from .server import RpcServer

MAX_CACHE_BYTES = 128 << 20
_ENTRY_OVERHEAD_BYTES = 200


class ReplyCache:
    """Encoded replies by seed and request digest. Accepts no more entries once it is full."""

    def __init__(self) -> None:
        self.replies: dict[tuple[int, bytes], bytes] = {}
        self._size = 0

    def add(self, key: tuple[int, bytes], reply: bytes) -> None:
        if self._size + len(reply) < MAX_CACHE_BYTES:
            self.replies[key] = reply
            self._size += len(reply) + _ENTRY_OVERHEAD_BYTES


class LocalRpcClient(RpcClient):
    """With a `cache`, a request whose operands and reply are plain data is executed only once."""

    def __init__(
        self, namespace: dict[str, Any], cache: ReplyCache | None = None, seed: int = 0
    ) -> None:
        super().__init__(RpcServer(namespace, self.handle_callback).handle_request)
        self._cache, self._seed = cache, seed

    def send(self, operation: Operation, label: str, *operands: Any) -> Any:
        if self._cache is None:
            return super().send(operation, label, *operands)
        initial_count = self.reference_count
        request = self.encode_request(operation, *operands)
        key = self._seed, hashlib.sha256(request).digest()
        if self.reference_count == initial_count and key in self._cache.replies:
            return self.decode_reply(self._cache.replies[key], label)
        with use_seed(self._seed):  # a cached reply must equal a fresh one
            reply = self.transport(request)
        value = self.decode_reply(reply, label)
        if self.reference_count == initial_count:
            self._cache.add(key, reply)
        return value
