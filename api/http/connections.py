"""Limits the connections that are open, and ends those that say nothing.

It works on the sockets, because a client that never finishes its TLS handshake is never shown to uvicorn.
"""

from __future__ import annotations

import resource
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from api.config.schema import HttpSection
from ofm.errors import Refused

FIRST_REQUEST_S = 10
AFTER_ANSWER_S = 60
"""Time to take a long answer. With nothing left to send, uvicorn closes an idle connection sooner."""
BACKLOG = 1024


class _Connection(socket.socket):
    open: dict[object, _Connection]
    peer: object = None
    deadline: float | None = None
    """None while a request is being served."""
    known_caller = False
    ended = False

    def end(self) -> None:
        """The event loop sees the end of the stream, and closes it."""
        self.ended = True
        with suppress(OSError):
            self.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        if self.open.get(self.peer) is self:
            del self.open[self.peer]
        super().close()


class Listener(socket.socket):
    """Only the event loop's thread may use it."""

    def __init__(self, listening: socket.socket, most: int) -> None:
        super().__init__(fileno=listening.detach())
        # Half of the open files are left for the switches and the state.
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self.most = most if files == resource.RLIM_INFINITY else min(most, files // 2)
        self._open: dict[object, _Connection] = {}

    def accept(self) -> tuple[socket.socket, Any]:
        accepted, address = super().accept()
        if len(self._open) >= self.most and not self._make_room():
            accepted.close()
            raise ConnectionAbortedError
        connection = _Connection(fileno=accepted.detach())
        connection.open, connection.peer = self._open, (address[:2], connection.getsockname()[0])
        connection.deadline = time.monotonic() + FIRST_REQUEST_S
        self._open[connection.peer] = connection
        return connection, address

    def _make_room(self) -> bool:
        """The newcomer may be a fault report, so the oldest caller without a token gives way."""
        staying = [connection for connection in self._open.values() if not connection.ended]
        if len(staying) < self.most:
            return True
        strangers = [connection for connection in staying if not connection.known_caller]
        idle = (connection for connection in staying if connection.deadline is not None)
        if oldest := next(iter(strangers), None) or next(idle, None):
            oldest.end()
        return oldest is not None

    def end_idle(self) -> None:
        now = time.monotonic()
        for connection in self._open.values():
            if connection.deadline is not None and now > connection.deadline:
                connection.end()

    @contextmanager
    def serving(self, client: tuple[str, int], local_host: str, known_caller: bool) -> Iterator[None]:
        if connection := self._open.get((tuple(client), local_host)):
            connection.deadline, connection.known_caller = None, known_caller
        try:
            yield
        finally:
            if connection:
                connection.deadline = time.monotonic() + AFTER_ANSWER_S


def listen(http: HttpSection) -> Listener:
    family = socket.AF_INET6 if ":" in http.host else socket.AF_INET
    try:
        listening = socket.create_server((http.host, http.port), family=family, backlog=BACKLOG)
    except OSError as error:
        raise Refused(
            f"Cannot listen on {http.host}:{http.port} ({error.strerror}). Free it, or change `http`."
        ) from None
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return Listener(listening, http.max_connections)
