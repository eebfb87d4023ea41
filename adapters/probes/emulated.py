"""Measures on a running emulator, through its control port."""

from __future__ import annotations

from collections.abc import Sequence

import httpx

from ofm.errors import UpstreamError
from ofm.tomography.schedule import Flow, Reading


class EmulatorProber:
    def __init__(self, url: str) -> None:
        self._client = httpx.Client(base_url=url, timeout=120, trust_env=False)

    def measure(self, flows: Sequence[Flow]) -> list[Reading]:
        try:
            return [Reading(*entry) for entry in self._client.post("/flows", json=flows).raise_for_status().json()]
        except httpx.HTTPError:
            raise UpstreamError("The emulator does not answer. Is `ofm emulate` running?") from None
