"""What the controller knows now: the plant, the committed intent, and the last look at the switches."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from ofm.model.edits import Edit, edited
from ofm.model.fabric import Fabric
from ofm.model.intent import Intent
from ofm.model.operation import Stage, ocs_ports
from ofm.model.plant import Port
from ofm.planning.drift import Drift, drift_on, wanted_on
from ofm.topology.canonical import Topology
from ofm.topology.fold import fabric_topology


class FabricState:
    def __init__(self, fabric: Fabric, by_role: bool = False) -> None:
        self.fabric = fabric
        self.plant = fabric.plant
        self.by_role = by_role
        self.intent = fabric.intent
        self.revision = 0
        self.view_version = 0
        """Rises whenever the published topology may have changed."""
        self.moves = 0
        """Odd while light is moving. A reading taken across a change in it is discarded."""
        self.drift: dict[str, list[Drift]] = {}
        self.unreachable: dict[str, str] = {}
        self._wanted: dict[str, dict[int, int]] = {}
        self._topology: tuple[int, Topology] | None = None
        self._lock = threading.Lock()
        self._tables_digest = _digest(fabric)

    @property
    def fingerprint(self) -> str:
        return f"{self._tables_digest}:{self.revision}"

    def reset(self, intent: Intent, revision: int) -> None:
        with self._lock:
            self.intent, self.revision, self._wanted = intent, revision, {}
            self.view_version += 1
            self.moves += 2

    def commit(self, edits: Sequence[Edit], verified: Sequence[Stage] = ()) -> None:
        """Take on journaled edits. The ports of `verified` were read back, so they have no drift."""
        with self._lock:
            if edits:
                self.intent = edited(self.intent, edits)
                self.revision += 1
            ports = ocs_ports(verified)
            for ocs in {ocs for ocs, _ in ports}:
                self._wanted.pop(ocs, None)
                self.drift[ocs] = [
                    d
                    for d in self.drift.get(ocs, ())
                    if {(ocs, d.pair.ingress), (ocs, d.pair.egress)}.isdisjoint(ports)
                ]
            if edits and not verified:
                self._wanted = {}
            if edits or verified:
                self.view_version += 1

    @contextmanager
    def moving(self) -> Iterator[None]:
        with self._lock:
            self.moves += 1
        try:
            yield
        finally:
            with self._lock:
                self.moves += 1

    def observe(self, ocs: str, table: Mapping[int, int], moves: int) -> bool:
        """Note a switch's table, read when `self.moves` was `moves`. False if it came too late."""
        with self._lock:
            if moves != self.moves or moves % 2:
                return False
            if ocs not in self._wanted:
                self._wanted[ocs] = wanted_on(self.plant, self.intent, ocs)
            found = drift_on(self.plant, ocs, self._wanted[ocs], table)
            if found != self.drift.get(ocs, []):
                self.view_version += 1
            self.drift[ocs] = found
            self.unreachable.pop(ocs, None)
            return True

    def all_drift(self) -> list[Drift]:
        return [entry for _, entries in sorted(self.drift.copy().items()) for entry in entries]

    def unconnected(self) -> set[Port]:
        """Ports whose cross-connect is missing from the switch."""
        missing = (entry.pair for entry in self.all_drift() if entry.problem == "missing")
        return {self.plant.senders[pair.ocs][pair.ingress] for pair in missing}

    def topology(self) -> Topology:
        version, cached = self.view_version, self._topology
        if cached is None or cached[0] != version:
            cached = version, fabric_topology(self.plant, self.intent, self.by_role, self.unconnected())
            self._topology = cached
        return cached[1]


def _digest(fabric: Fabric) -> str:
    digest = hashlib.sha256()
    devices = ((d.name, d.kind, d.model, str(d.spare)) for d in fabric.plant.devices.values())
    fibers = ((*port, fiber.ocs, f"{fiber.ingress}>{fiber.egress}") for port, fiber in fabric.plant.fibers.items())
    for rows in (devices, ((*a, *b) for a, b in fabric.links), fibers):
        digest.update("\n".join(map("\0".join, rows)).encode())
    return digest.hexdigest()[:16]
