"""Keeps a server or an emulator running until the process is told to stop."""

from __future__ import annotations

import gc
import signal
import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from api.daemon.daemon import Daemon


def stop_signal() -> threading.Event:
    """Set by SIGINT or SIGTERM, so that everything is closed in order."""
    stopped = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopped.set())
    return stopped


def serve_until_stopped(daemon: Daemon, announce: Callable[[str], None]) -> None:
    from api.config.address import local_url
    from api.http.connections import listen
    from api.http.server import http_server

    http = daemon.config.http
    server = http_server(daemon)
    with listen(http) as listener:
        stopped = stop_signal()
        announce(local_url(http.host, http.port, daemon.config.tls is not None))
        # The plant lives as long as the process. Left to the collector, it would be walked in mid-failover.
        gc.freeze()
        # A failover waits on sockets dozens of times, and after each must win the interpreter back from readers.
        # But each thread that waits for it wakes that often, so with hundreds of switches it must be less often.
        sys.setswitchinterval(min(0.005, max(0.0005, 0.00005 * len(daemon.config.switches))))
        if not stopped.is_set():
            server.run([listener])
