"""HTTP calls to outside services: TLS checked, replies bounded, and no secret in an error."""

from __future__ import annotations

import json
import ssl
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import httpx

from ofm.errors import BadInput

MAX_REPLY_BYTES = 256 << 20


class NoAnswer(Exception):
    """The service could not be reached, or its reply was cut short, endless or garbled."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    """Look them up in lower case."""
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            raise NoAnswer("its reply is not valid JSON") from None


@lru_cache
def tls_context(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise BadInput(f"ca_file: {ca_file} is not a readable PEM certificate ({error.strerror}).") from None


def call(client: httpx.Client, method: str, url: str, limit: int = MAX_REPLY_BYTES, **options: Any) -> Reply:
    """The client's read timeout bounds the whole reply, so that one that trickles still ends."""
    seconds = client.timeout.read or 60
    deadline = time.monotonic() + seconds
    try:
        with client.stream(method, url, **options) as response:
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > limit:
                    raise NoAnswer(f"its reply ran past the limit of {limit >> 20} MiB")
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
            return Reply(response.status_code, response.headers, bytes(body))
    except httpx.TimeoutException:
        raise NoAnswer(f"it did not answer within {seconds:g} s") from None
    except (httpx.LocalProtocolError, httpx.InvalidURL, UnicodeError):
        raise NoAnswer("its address or credentials hold a character that HTTP does not allow") from None
    except httpx.HTTPError as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise NoAnswer("its TLS certificate is not trusted. Set ca_file to the CA that signed it") from None
        raise NoAnswer(str(error).rstrip(".") or type(error).__name__) from None
