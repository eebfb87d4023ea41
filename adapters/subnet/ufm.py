"""NVIDIA UFM, through its REST API. UFM sweeps by itself on a trap; this waits until it lists the links."""

from __future__ import annotations

import time

import httpx

from adapters.clients.http import NoAnswer, call
from adapters.subnet.islands import in_one_subnet, out_of_reach_note
from ofm.errors import SubnetError, some
from ofm.interfaces.subnet import SubnetChange
from ofm.interfaces.superseding import give_way
from ofm.model.infiniband_names import Directory
from ofm.model.intent import Intent
from ofm.model.plant import Plant, Port, Wire

POLL_S = 0.25


class Ufm:
    def __init__(self, client: httpx.Client, url: str, by_token: bool, timeout_s: float) -> None:
        self._client = client
        self._url = f"{url.rstrip('/')}/{'ufmRestV3' if by_token else 'ufmRest'}/resources/links"
        self._timeout_s = timeout_s

    def links(self, plant: Plant, intent: Intent) -> set[Wire]:
        directory = Directory(plant, intent)

        def end(entry: dict[str, str], side: str) -> Port | None:
            description = entry.get(f"{side}_port_node_description", "")
            device = directory.device(int(entry[f"{side}_guid"], 16), description)
            return directory.port(device, int(entry[f"{side}_port"]), description) if device else None

        try:
            reply = call(self._client, "GET", self._url)
            if not reply.ok:
                raise SubnetError(f"UFM answered HTTP {reply.status}. Check subnet.url and its credentials.")
            pairs = [(end(entry, "source"), end(entry, "destination")) for entry in reply.json()]
        except NoAnswer as error:
            raise SubnetError(f"UFM cannot be reached: {error}.") from None
        except (LookupError, TypeError, ValueError, AttributeError):
            raise SubnetError("UFM's list of links is not in the documented form.") from None
        return {Wire.between(a, b) for a, b in pairs if a and b}

    def converge(self, change: SubnetChange) -> str | None:
        deadline = time.monotonic() + self._timeout_s
        wanted, skipped = list(change.up), list[Wire]()
        while True:
            seen = self.links(change.plant, change.intent)
            # A host's port is seldom named in UFM, so a link is matched by a port and the far device.
            reached = {(near, far.device) for a, b in seen for near, far in ((a, b), (b, a))}
            missing = [w for w in wanted if (w.a, w.b.device) not in reached and (w.b, w.a.device) not in reached]
            wanted, beyond = (
                in_one_subnet(change, missing, (port.device for port, _ in reached)) if missing else ([], [])
            )
            skipped += beyond
            if not wanted:
                return out_of_reach_note(skipped)
            if time.monotonic() > deadline:
                raise SubnetError(f"After {self._timeout_s:g} s UFM does not list {some(wanted, 3)}.")
            give_way()
            time.sleep(POLL_S)
