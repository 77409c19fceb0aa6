"""Length-prefixed messages over a socket. A side that awaits a reply can also serve requests."""

import os
import socket
import struct
from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import Any, NoReturn

from ..core.codec import MAX_BYTES

_HEADER = struct.Struct("<BI")  # the message type, and the size of the payload in bytes
_MAX_PAYLOAD_BYTES = MAX_BYTES + 4  # an encoded value, with the length of its tree
_MAX_READ_BYTES = 1 << 20


class MessageType(IntEnum):
    REQUEST = 0
    REPLY = 1
    SIGNAL = 2  # asks the judge to signal a process in the sandbox; payload: pid, signal number
    INCIDENTS = 3  # payload: a report of `sandbox.incidents`
    PROXY = 4  # a request of `proxy.connection`, which the judge relays without decoding it


# By message type, the function that maps a payload to the payload of its reply.
Handlers = Mapping[MessageType, Callable[[bytes], bytes]]


class Channel:
    """One end of a connection. Its methods raise `OSError` if the peer exits or sends garbage.

    `on_wait(seconds)` is called with 0 before each socket operation, and with the socket's timeout
    whenever that expires. It can raise an exception to stop waiting.
    """

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self.on_wait: Callable[[float], None] = lambda seconds: None

    def request(
        self,
        payload: bytes,
        handlers: Handlers | None = None,
        message_type: MessageType = MessageType.REQUEST,
    ) -> bytes:
        """Send `payload` and return the reply. `handlers` serve the peer in the meantime."""
        self.send(message_type, payload)
        return self.serve(handlers or {})

    def serve(self, handlers: Handlers) -> bytes:
        """Pass the peer's messages to `handlers` until a reply arrives, and return its payload."""
        while True:
            message_type, size = _HEADER.unpack(self._read_exactly(_HEADER.size))
            is_reply = message_type == MessageType.REPLY
            if size > _MAX_PAYLOAD_BYTES or not (is_reply or message_type in handlers):
                raise ConnectionError(f"invalid message of type {message_type} and size {size}")
            payload = self._read_exactly(size)
            if is_reply:
                return payload
            self.send(MessageType.REPLY, handlers[message_type](payload))

    def serve_until_exit(self, handlers: Handlers) -> NoReturn:
        """Signal that this sandbox process is ready, and exit it when the peer disconnects."""
        try:
            self.send(MessageType.REPLY, b"")
            self.serve(handlers)
        finally:
            os._exit(0)

    def send(self, message_type: MessageType, payload: bytes) -> None:
        unsent = memoryview(_HEADER.pack(message_type, len(payload)) + payload)
        while unsent:
            unsent = unsent[self._retry_on_timeout(self.socket.send, unsent) :]

    def request_with_socket(self, payload: bytes) -> tuple[socket.socket, bytes]:
        """Send a request and one socket of a new pair. Return the other socket, and the reply."""
        local_socket, remote_socket = socket.socketpair()
        with remote_socket:
            self.send(MessageType.REQUEST, payload)
            socket.send_fds(self.socket, [b"."], [remote_socket.fileno()])
        try:
            return local_socket, self.serve({})
        except BaseException:
            local_socket.close()
            raise

    def receive_socket(self) -> socket.socket:
        """Return the socket that the peer sent with `request_with_socket`."""
        _, (descriptor,), _, _ = socket.recv_fds(self.socket, 1, 1)
        connection = socket.socket(fileno=descriptor)
        connection.set_inheritable(False)
        connection.setblocking(True)
        return connection

    def _read_exactly(self, size: int) -> bytes:
        chunks = []
        while size:
            chunks.append(self._retry_on_timeout(self.socket.recv, min(size, _MAX_READ_BYTES)))
            if not chunks[-1]:
                raise ConnectionError("the peer closed the connection")
            size -= len(chunks[-1])
        return b"".join(chunks)

    def _retry_on_timeout(self, operation: Callable[[Any], Any], argument: Any) -> Any:
        self.on_wait(0)
        while True:
            try:
                return operation(argument)
            except TimeoutError:
                self.on_wait(self.socket.gettimeout() or 0)
