"""HTTP to one device, over connections that stay open.

Hundreds of switches are polled each second, and a call through httpx costs four times the CPU of one through
http.client.
"""

from __future__ import annotations

import http.client
import select
import ssl
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress

from adapters.clients.http import NoAnswer, Reply


class KeptConnections:
    """Any thread may call it. A call has a connection to itself."""

    def __init__(self, host: str, port: int, tls: ssl.SSLContext | None, timeout_s: float, limit: int) -> None:
        self._host, self._port, self._tls, self._timeout_s, self._limit = host, port, tls, timeout_s, limit
        self._idle: deque[http.client.HTTPConnection] = deque()
        self._closed = False

    def call(self, method: str, path: str, headers: Mapping[str, str], body: bytes | None = None) -> Reply:
        connection = self._take()
        try:
            connection.request(method, path, body, headers)
            with connection.getresponse() as response:
                content = self._body_of(response)
        except (OSError, ValueError, http.client.HTTPException, NoAnswer) as error:
            connection.close()
            raise NoAnswer(self._explain(error)) from None
        self._idle.append(connection)
        if self._closed:
            self.close()
        return Reply(response.status, {name.lower(): value for name, value in response.getheaders()}, content)

    def close(self) -> None:
        self._closed = True
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _take(self) -> http.client.HTTPConnection:
        with suppress(IndexError):
            connection, watch = self._idle.pop(), select.poll()
            if connection.sock:
                watch.register(connection.sock, select.POLLIN)
                if watch.poll(0):  # The device has closed it. The next request opens it again.
                    connection.close()
            return connection
        if self._tls:
            return http.client.HTTPSConnection(self._host, self._port, timeout=self._timeout_s, context=self._tls)
        return http.client.HTTPConnection(self._host, self._port, timeout=self._timeout_s)

    def _body_of(self, response: http.client.HTTPResponse) -> bytes:
        """The timeout bounds the whole body, so that one which trickles still ends."""
        body, deadline = bytearray(), time.monotonic() + self._timeout_s
        while response.length != 0 and (chunk := response.read1(1 << 16)):
            body += chunk
            if len(body) > self._limit:
                raise NoAnswer(f"its reply ran past the limit of {self._limit >> 20} MiB")
            if time.monotonic() > deadline:
                raise TimeoutError
        if response.length:
            raise NoAnswer("its reply was cut short")
        return bytes(body)

    def _explain(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return f"it did not answer within {self._timeout_s:g} s"
        if isinstance(error, ssl.SSLCertVerificationError):
            return "its TLS certificate is not trusted. Set ca_file to the CA that signed it"
        return str(error).rstrip(".")[:200] or type(error).__name__
