"""What the controller has to say, in order. Recent events are kept in memory for the API."""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from ofm.control.runtime import Runtime

KEPT = 2000
log = logging.getLogger("ofm")
log.addHandler(logging.NullHandler())
Event = dict[str, Any]


class Events:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._recent: deque[Event] = deque(maxlen=KEPT)
        self._lock = threading.Lock()
        # Ids start from the clock, so that a client's last id is still in the past after a restart.
        self.last_id = int(runtime.now() * 1000)
        self.listeners: list[Callable[[Event], None]] = []

    def emit(self, kind: str, message: str, /, **details: Any) -> None:
        with self._lock:
            event = {"id": self.last_id + 1, "time": self._runtime.now(), "type": kind, "message": message, **details}
            self._recent.append(event)
            self.last_id += 1
        log.log(
            logging.WARNING if kind == "alert" else logging.INFO, message, extra={"operation": details.get("operation")}
        )
        for listener in self.listeners:
            listener(event)

    def announce(self, before: Mapping[str, str], alerts: Mapping[str, str]) -> None:
        for name in sorted(alerts.keys() - before.keys()):
            self.emit("alert", alerts[name], alert=name)
        for name in sorted(before.keys() - alerts.keys()):
            self.emit("cleared", f"Cleared: {name}.", alert=name)

    def after(self, last_seen: int) -> list[Event]:
        with self._lock:
            return [event for event in self._recent if event["id"] > last_seen] if last_seen < self.last_id else []
