"""From two intents to the cross-connects that take the fabric from one to the other. Pure."""

from __future__ import annotations

import hashlib
from collections import Counter
from dataclasses import dataclass

from ofm.errors import Refused
from ofm.model.edits import MARKS, Edit, edits_between
from ofm.model.intent import Intent
from ofm.model.operation import Stage, Step
from ofm.model.plant import Plant, Wire
from ofm.names import natural
from ofm.planning.cross_connects import stage_of, step_of
from ofm.planning.policy import Decision
from ofm.planning.staging import NoSafeOrder, stage_safely
from ofm.planning.trails import Trail, ports_in, step_between, with_trails


@dataclass(frozen=True)
class Plan:
    stages: tuple[Stage, ...] = ()
    edits: tuple[Edit, ...] = ()
    removed: tuple[Wire, ...] = ()
    added: tuple[Wire, ...] = ()
    lowest_capacity: float | None = None
    hosts: tuple[str, ...] = ()
    tenants: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def checksum(self, revision: str) -> str:
        return hashlib.sha256(repr((revision, self.stages, self.edits)).encode()).hexdigest()[:16]


def plan(plant: Plant, before: Intent, decision: Decision, trail: Trail = ()) -> Plan:
    """The stages start where `trail` has left the light. All else describes the whole change."""
    if decision.correction:
        return Plan((decision.correction,), (), *step_of(plant, decision.correction))
    after = decision.intent
    edits = edits_between(before, after)
    roles = {edit.key[0] for edit in edits if edit.section not in MARKS} & before.links.keys()
    old = {wire for role in roles for wire in before.wires_of(role)}
    new = {wire for role in roles for wire in after.wires_of(role)}
    removed, added = sorted(old - new), sorted(new - old)
    _require_safe(plant, before, after, removed, added)
    start, rest = with_trails(before, [trail]), Step(tuple(removed), tuple(added))
    if trail:
        rest = step_between(start, after, ports_in([(rest,)]))
    stages: tuple[Stage, ...] = (stage_of(plant, rest),) if any(rest) else ()
    lowest = _capacity_in_one_step(plant, decision.facts or before, after, removed, added)
    notes: tuple[str, ...] = ()
    if decision.staged and stages:
        try:
            steps, lowest, notes = stage_safely(plant, before, start, rest, decision.min_capacity)
            stages = tuple(stage_of(plant, step) for step in steps)
        except NoSafeOrder:
            if not decision.best_effort:
                raise
            notes = ("No order of stages keeps every host connected, so this goes in one step.",)
    devices = {end.device for wire in (*removed, *added) for end in wire}
    tenants = {i.tenants.get(i.role_of(device) or "") for device in devices for i in (before, after)}
    return Plan(
        stages,
        edits,
        tuple(removed),
        tuple(added),
        lowest,
        _hosts_affected(plant, before, devices),
        tuple(sorted(tenant for tenant in tenants if tenant)),
        notes,
    )


def _require_safe(plant: Plant, before: Intent, after: Intent, removed: list[Wire], added: list[Wire]) -> None:
    """The last line of defense: whatever a policy decided, these never reach a switch."""
    for wire in (*removed, *added):
        if wire.a not in plant.fibers or wire.b not in plant.fibers:
            raise Refused(f"{wire} is a direct cable, which no OCS can change.")
    for wire in added:
        if plant.fibers[wire.a].ocs != plant.fibers[wire.b].ocs:
            raise Refused(f"{wire} would cross from one OCS to another.")
        if after.far_end(wire.a) != wire.b or after.far_end(wire.b) != wire.a:
            raise Refused(f"{wire} would share a port with another link, or break an isolation.")
    if after.bindings is not before.bindings:
        for device, count in Counter(after.bindings.values()).items():
            if count > 1 or (device in after.links and device not in after.bindings):
                raise Refused(f"{device} would play two roles at once.")


def _capacity_in_one_step(
    plant: Plant, before: Intent, after: Intent, removed: list[Wire], added: list[Wire]
) -> float | None:
    """The smallest share of its uplinks that a leaf keeps while the light moves."""
    gone = set(removed)
    shares = []
    for device in {end.device for wire in (*removed, *added) for end in wire}:
        if plant.kind(device) == "leaf" and (role := before.role_of(device)):
            old, new = (uplinks(plant, intent, role) for intent in (before, after))
            if full := min(len(old), len(new)):
                shares.append(min(1.0, sum(before.works(w) and w not in gone for w in old) / full))
    return min(shares, default=None)


def uplinks(plant: Plant, intent: Intent, role: str) -> list[Wire]:
    """A role's wires to other switches."""
    return [w for w in intent.wires_of(role) if "host" not in (plant.kind(w.a.device), plant.kind(w.b.device))]


def _hosts_affected(plant: Plant, intent: Intent, devices: set[str]) -> tuple[str, ...]:
    """Hosts that lose a link for a moment, or whose leaf does."""
    hosts = {device for device in devices if plant.kind(device) == "host"}
    for device in devices:
        if plant.kind(device) == "leaf" and (role := intent.role_of(device)):
            below = (peer.device for peer in intent.peers(role).values())
            hosts.update(intent.device_of(name) for name in below if plant.kind(name) == "host")
    return tuple(sorted(hosts, key=natural))
