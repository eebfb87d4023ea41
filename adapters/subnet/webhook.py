"""Tells an Ethernet or NVLink controller what changed. Its 200 is taken as "converged"."""

from __future__ import annotations

import time

import httpx

from adapters.clients.http import NoAnswer, call
from ofm.errors import SubnetError
from ofm.interfaces.subnet import Quality, SubnetChange
from ofm.interfaces.superseding import give_way
from ofm.model.intent import Intent
from ofm.model.operation import link_json
from ofm.model.plant import Plant, Port

POLL_S = 0.25


class Webhook:
    def __init__(self, client: httpx.Client, url: str, timeout_s: float) -> None:
        self._client = client
        self._url = url
        self._timeout_s = timeout_s

    def survey(self, plant: Plant, intent: Intent) -> None:
        return None

    def quality(self, plant: Plant, intent: Intent) -> dict[Port, Quality]:
        return {}

    def converge(self, change: SubnetChange) -> None:
        body = {
            "operation": change.operation,
            "up": [*map(link_json, change.up)],
            "down": [*map(link_json, change.down)],
        }
        deadline = time.monotonic() + self._timeout_s
        while True:
            try:
                reply = call(self._client, "POST", self._url, 1 << 20, json=body)
            except NoAnswer as error:
                raise SubnetError(f"The subnet webhook cannot be reached: {error}.") from None
            if not reply.ok:
                raise SubnetError(f"The subnet webhook answered HTTP {reply.status}.")
            if reply.status != 202:
                return
            if time.monotonic() > deadline:
                raise SubnetError(f"The subnet webhook still answers 202 after {self._timeout_s:g} s.")
            give_way()
            time.sleep(POLL_S)
