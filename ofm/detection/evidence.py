"""Turns readings into findings: a dead device, a dead port, or something that only a person can judge. Pure."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ofm.model.intent import Intent
from ofm.model.plant import Plant, Port, Wire


@dataclass(frozen=True)
class Light:
    """One look at one OCS."""

    at: float
    seen: frozenset[Port]
    """The ports whose light could be measured."""
    dark: frozenset[Port]
    blind: bool = False


def read_light(
    plant: Plant, ocs: str, table: Mapping[int, int], power: Mapping[int, float], dark_dbm: float, now: float
) -> Light:
    """A port is measured at its ingress, or else at the egress that the mirrors really send it to.

    An egress with no cross-connect says nothing, so darkness that `ofm` caused is never blamed on a port.
    """
    seen, dark = [], []
    for ingress, port in plant.senders[ocs].items():
        dbm = power.get(ingress, power.get(table.get(ingress, 0)))
        if dbm is not None:
            seen.append(port)
            if dbm < dark_dbm:
                dark.append(port)
    if dark and len(dark) == len(seen) and len({port.device for port in dark}) > 1:
        return Light(now, frozenset(), frozenset(), blind=True)
    return Light(now, frozenset(seen), frozenset(dark))


@dataclass
class Findings:
    devices: set[str] = field(default_factory=set)
    ports: set[Port] = field(default_factory=set)
    spares: set[str] = field(default_factory=set)
    """Free spares with a dark port."""


def judge_light(plant: Plant, intent: Intent, lights: Mapping[str, Light]) -> Findings:
    """All the measurable ports of a device dark: the device. Some of them: those ports."""
    found = Findings()
    dark_by_device: dict[str, set[Port]] = {}
    for light in lights.values():
        for port in light.dark - intent.failed_ports:
            dark_by_device.setdefault(port.device, set()).add(port)
    for device, dark in dark_by_device.items():
        if intent.is_free(device):
            found.spares.add(device)
        in_use = {port for port in dark if intent.far_end(port)}
        if device in intent.failed or not in_use:
            continue
        fibers = plant.fibered[device]
        seen = {
            Port(device, name) for name, f in fibers.items() if f.ocs in lights and (device, name) in lights[f.ocs].seen
        }
        if len(dark) > 1 and seen - intent.failed_ports <= dark:
            found.devices.add(device)
        else:
            found.ports |= in_use
    return found


def judge_subnet(
    plant: Plant, intent: Intent, seen: Collection[Wire], known: Collection[str], unconnected: Collection[Port]
) -> tuple[set[str], set[Wire]]:
    """The switches that have vanished, and the links that are missing between devices still there.

    Only a switch that was `known` to the subnet manager can vanish, and only if a neighboring switch
    is still seen: whatever lies behind a dead switch is out of sight, not dead.
    """
    reached = {(near, far.device) for a, b in seen for near, far in ((a, b), (b, a))}
    visible = {port.device for port, _ in reached}
    vanished, missing = set(), set()
    for role in intent.links:
        device = intent.device_of(role)
        if not plant.devices[device].is_switch or device in intent.failed or device not in known:
            continue
        for wire in intent.wires_of(role):
            near, far = wire if wire.a.device == device else wire[::-1]
            if far.device not in visible or not intent.works(wire) or near in unconnected or far in unconnected:
                continue
            if device not in visible:
                vanished.add(device)
            elif (near, far.device) not in reached:
                missing.add(wire)
    return vanished, missing
