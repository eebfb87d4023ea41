"""Posts events to a webhook, in order, without ever holding up the controller."""

from __future__ import annotations

import logging
import queue
import threading
from collections.abc import Collection

import httpx
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, stop_when_event_set, wait_exponential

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
        retrying = Retrying(
            retry=retry_if_exception_type(NoAnswer),
            stop=stop_after_attempt(ATTEMPTS) | stop_when_event_set(self._closed),
            wait=wait_exponential(0.25),
            reraise=True,
        )
        try:
            retrying(self._send, {**event, "text": text})
        except NoAnswer as error:
            log.warning("%s did not take event %s: %s.", self._name, event["id"], error)

    def _send(self, body: Event) -> None:
        if not (reply := call(self._client, "POST", self._url, 1 << 20, json=body)).ok:
            raise NoAnswer(f"HTTP {reply.status}")
