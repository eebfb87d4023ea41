"""Keeps a web page from using a browser that can reach this server. A token is proof enough: a page has none."""

from __future__ import annotations

import ipaddress
import socket
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache
from urllib.parse import urlsplit

from api.config.schema import Config

_PRIVATE_NAMES = ("*.localhost", "*.svc", "*.local", "*.internal")
"""Nobody can register these, and so nobody can point one at this server from outside."""


def foreign(headers: Mapping[bytes, bytes], config: Config) -> str | None:
    """Why a request without a token seems to come from another site."""
    host, origin = (headers.get(name, b"").decode("latin-1") for name in (b"host", b"origin"))
    if origin and origin.partition("://")[2].casefold() != host.casefold():
        return f"A page at {origin[:100]!r} needs a token to call this server."
    # Under TLS a browser has already checked the name against the certificate.
    if not config.tls and not _is_own(host, config):
        return f"Without a token, this server does not answer to {host[:100]!r}. Add the name to http.allowed_hosts."
    return None


def _is_own(host: str, config: Config) -> bool:
    try:
        name = (urlsplit(f"//{host}").hostname or "").rstrip(".")
    except ValueError:
        return False
    http = config.http
    listed = (http.host, *http.allowed_hosts, *(urlsplit(url).hostname or "" for url in http.urls), *_PRIVATE_NAMES)
    if "." not in name or _is_address(name) or any(fnmatchcase(name, own.casefold()) for own in listed):
        return True
    return name in _machine_names()


@cache
def _machine_names() -> set[str]:
    return {socket.gethostname().casefold(), socket.getfqdn().casefold()}


def _is_address(name: str) -> bool:
    try:
        return bool(ipaddress.ip_address(name))
    except ValueError:
        return False
