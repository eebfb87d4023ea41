"""Posts events to a webhook, in order, without ever holding up the controller."""

from __future__ import annotations

import logging
import queue
import threading
from collections.abc import Collection

import httpx

from adapters.clients.http import NoAnswer, call
from ofm.control.events import Event

MAX_WAITING = 1000
ATTEMPTS = 5
log = logging.getLogger("ofm")


class Notifier:
    def __init__(self, name: str, client: httpx.Client, url: str, types: Collection[str]) -> None:
        self._name, self._client, self._url, self._types = name, client, url, types
        self._waiting: queue.Queue[Event] = queue.Queue(MAX_WAITING)
        self._closed = threading.Event()
        threading.Thread(target=self._deliver, name="notify", daemon=True).start()

    def tell(self, event: Event) -> None:
        try:
            if event["type"] in self._types and event.get("state") != "running":
                self._waiting.put_nowait(event)
        except queue.Full:
            log.warning("%s is %d events behind, so event %s is dropped.", self._name, MAX_WAITING, event["id"])

    def close(self) -> None:
        self._closed.set()

    def _deliver(self) -> None:
        with self._client:
            while not self._closed.is_set():
                try:
                    self._post(self._waiting.get(timeout=1))
                except queue.Empty:
                    continue

    def _post(self, event: Event) -> None:
        # Chat services show `text`, and read angle brackets in it as mentions and links.
        text = event["message"].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        for attempt in range(ATTEMPTS):
            try:
                reply = call(self._client, "POST", self._url, 1 << 20, json={**event, "text": text})
                if reply.ok:
                    return
                trouble = f"HTTP {reply.status}"
            except NoAnswer as error:
                trouble = str(error)
            if self._closed.wait(0.25 * 2**attempt):
                break
        log.warning("%s did not take event %s: %s.", self._name, event["id"], trouble)
