"""Turns readings into findings: a dead device, a dead port, or something that only a person can judge."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from ofm.control.observed import Observed
from ofm.model.intent import BY_LIGHT, BY_SUBNET, Intent
from ofm.model.plant import Plant, Port, Wire


class Suspicion(NamedTuple):
    evidence: str | None
    """None for a report, which is not ofm's own evidence."""
    since: float | None = None


def suspects(plant: Plant, intent: Intent, observed: Observed) -> dict[str, Suspicion]:
    """What looks dead, and is not yet marked as failed."""
    vanished = (name for name in observed.subnet.vanished if intent.role_of(name) and name not in intent.failed)
    found = dict.fromkeys(sorted(vanished), Suspicion(BY_SUBNET))
    every_dark_port = observed.dark_ports()
    for device, dark in dark_by_device(intent, observed).items():
        in_use = [port for port in dark if intent.far_end(port)]
        if device in intent.failed or not in_use:
            continue
        # What an OCS said before it fell silent does not vouch for a device that has gone dark on the others.
        lit = observed.lit_ports(device) - intent.failed_ports
        no_light = all(map(observed.is_silent, {plant.fibers[port].ocs for port in lit}))
        others = {Port(device, name) for name in plant.fibered[device]} - dark.keys()
        if no_light and len(dark) + len(others & intent.failed_ports & every_dark_port.keys()) > 1:
            found[device] = Suspicion(BY_LIGHT, max(dark.values()))
        elif no_light and observed.training_of(others - every_dark_port.keys()):
            continue  # Only the end of their training will tell one dead port from a dead device.
        elif device not in found:
            found |= {str(port): Suspicion(BY_LIGHT, dark[port]) for port in in_use}
    reported = (target for target in sorted(observed.reported) if not intent.is_failed(plant.named_part(target)))
    return found | {target: Suspicion(None, found[target].since if target in found else None) for target in reported}


def dark_by_device(intent: Intent, observed: Observed) -> dict[str, dict[Port, float]]:
    found: dict[str, dict[Port, float]] = {}
    for port, since in sorted(observed.dark_ports().items()):
        if port not in intent.failed_ports:
            found.setdefault(port.device, {})[port] = since
    return found


def looks_well(plant: Plant, observed: Observed, target: str, evidence: str) -> bool:
    """Whether the kind of evidence that condemned a part now speaks for it."""
    device, port = plant.part(target)
    if evidence == BY_SUBNET:
        return device in observed.subnet.visible
    lit = observed.lit_ports(device)
    if port is not None:
        return (device, port) in lit
    dark = (port for ocs in plant.units_of(device) for port in observed.units[ocs].light.dark)
    return len(lit) > sum(port.device == device for port in dark)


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
