"""A fabric as its tables describe it: a plant and the links wanted on it."""

from __future__ import annotations

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ofm.model.intent import Intent
from ofm.model.plant import KINDS, Link, Plant, Wire


@dataclass(frozen=True)
class Fabric:
    plant: Plant
    links: tuple[Link, ...]

    @cached_property
    def intent(self) -> Intent:
        """The intent before any operation."""
        return Intent.initial(self.plant, self.links)

    @cached_property
    def digest(self) -> str:
        """It is part of every saved plan's checksum, so how it is worked out must not change."""
        digest = hashlib.sha256()
        devices = ((d.name, d.kind, d.model, str(d.spare)) for d in self.plant.devices.values())
        fibers = ((*port, fiber.ocs, f"{fiber.ingress}>{fiber.egress}") for port, fiber in self.plant.fibers.items())
        for rows in (devices, ((*a, *b) for a, b in self.links), fibers):
            digest.update("\n".join(map("\0".join, rows)).encode())
        return digest.hexdigest()[:16]

    def wires(self) -> Iterator[Wire]:
        """Before any operation, each role is played by the device that it is named after."""
        return itertools.starmap(Wire, self.links)

    def counts(self) -> dict[str, int]:
        """Devices by kind, spares included, and links."""
        kinds = Counter(device.kind for device in self.plant.devices.values())
        return {
            **{kind: kinds[kind] for kind in KINDS},
            "spares": len(self.plant.spares),
            "links": len(self.links),
            "optical_links": sum(link.a in self.plant.fibers for link in self.links),
        }
