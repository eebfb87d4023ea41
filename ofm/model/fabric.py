"""A fabric as its tables describe it: a plant and the links wanted on it."""

from __future__ import annotations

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
