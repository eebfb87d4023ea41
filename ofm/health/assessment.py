"""The health of the whole fabric at one moment. It lists what is not well; the judge answers for the rest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from ofm.health.diagnosis import Finding, diagnose
from ofm.health.hosts import HostHealth, hurt_hosts
from ofm.health.judge import Judge
from ofm.health.protection import Protection, Protector
from ofm.health.verdicts import DEGRADED, DOWN, UNKNOWN, UP, State, Verdict
from ofm.model.fabric import Fabric
from ofm.model.intent import Intent
from ofm.model.plant import Wire


@dataclass(frozen=True, eq=False)
class Health:
    judge: Judge
    wires: Mapping[Wire, Verdict]
    """Those that are not up."""
    links: Mapping[State, int]
    hosts: Mapping[str, HostHealth]
    """Those that are not up, by role."""
    protection: Protection
    findings: list[Finding]
    subnet_outdated: bool
    """The subnet manager may by now have something else to say."""
    version: int = 0
    """It changes when any of the above does."""

    @property
    def capacity(self) -> float:
        """The share of the links in force that are seen to work."""
        total = sum(self.links.values())
        return (self.links[UP] + self.links[DEGRADED]) / total if total else 1.0

    @cached_property
    def unwell_devices(self) -> dict[str, Verdict]:
        plant, ailing = self.judge.plant, (port.device for port in (*self.judge.dark, *self.judge.ailments))
        near = {*(end.device for wire in self.wires for end in wire), *ailing, *self.judge.intent.failed}
        verdicts = {name: self.judge.device(name) for name in (*near, *self.protection.spares, *plant.ocs_units)}
        return {name: verdict for name, verdict in verdicts.items() if verdict.state != UP}


class Assessor:
    """One thread at a time uses it."""

    def __init__(self, fabric: Fabric) -> None:
        self._plant, self._protector = fabric.plant, Protector(fabric)
        self._cables = frozenset(wire for wire in fabric.wires() if wire.a not in fabric.plant.fibers)
        self._counted: tuple[object, int] = None, 0
        self._last: Health | None = None

    def assess(self, judge: Judge) -> Health:
        doubtful = judge.doubtful(self._cables)
        wires = {wire: verdict for wire in doubtful if (verdict := judge.wire(wire)).state != UP}
        states = Counter(verdict.state for verdict in wires.values())
        total, between_stages = self._count(judge.intent)
        links = {DEGRADED: states[DEGRADED], DOWN: states[DOWN] + between_stages, UNKNOWN: states[UNKNOWN]}
        health = Health(
            judge,
            wires,
            {UP: total - sum(links.values()), **links},
            hurt_hosts(self._plant, judge.intent, wires),
            self._protector.protection(judge),
            diagnose(judge),
            any(judge.subnet_may_know_more(wire, wires.get(wire)) for wire in doubtful),
        )
        if last := self._last:
            same = all(getattr(health, name) == getattr(last, name) for name in ("wires", "hosts", "protection"))
            health = replace(health, version=last.version + (not same or health.findings != last.findings))
        self._last = health
        return health

    def _count(self, intent: Intent) -> tuple[int, int]:
        """The links in force, and how many of them a change has taken down and not yet made again."""
        basis = intent.links, intent.tenants, intent.detours, intent.quarantined
        if basis != self._counted[0]:
            self._counted = basis, sum(len(intent.peers(role)) for role in intent.links) // 2
        settled = replace(intent, interim={})
        left = {Wire.between(port, far) for port in intent.interim if (far := settled.far_end(port))}
        gained = sum(far is not None for far in intent.interim.values()) // 2 - len(left)
        return self._counted[1] + max(0, gained), max(0, -gained)
