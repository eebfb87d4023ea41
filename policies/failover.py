"""A part has failed, or has been mended."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ofm.errors import NotFound, Refused
from ofm.model.intent import Intent
from ofm.model.plant import Plant, Port
from ofm.planning.policy import Decision, Degraded
from ofm.planning.spares import DoesNotFit, NoSpareFits, assign_best_spare, assign_role


def fail_over(plant: Plant, intent: Intent, device: str, doubtful: Collection[str] = ()) -> Decision:
    """Give the failed device's role to the best spare that fits."""
    if plant.kind(device) == "ocs":
        raise Refused(f"{device} is an optical switch, and no spare can stand in for one. Mend it, then `ofm sync`.")
    role = intent.role_of(device)
    if role is None and device in intent.failed:
        successor = f", and {intent.device_of(device)} has its role" if device in intent.bindings else ""
        raise Refused(f"{device} was already reported as failed{successor}.")
    degraded = intent.mark_failed(device)
    if role is None:
        return Decision(degraded, notes=(f"{device} had no role. It will not be used until it is repaired.",))
    if role in intent.quarantined:
        raise Degraded(f"{role} is in quarantine, so no spare takes its place.", degraded)
    try:
        return Decision(assign_best_spare(plant, degraded, role, doubtful), facts=degraded)
    except NoSpareFits as error:
        raise Degraded(str(error), degraded) from None


def fail_port(plant: Plant, intent: Intent, port: Port) -> Decision:
    """Move the one link on a failed port, transceiver or fiber to a spare port of the same device."""
    _require_port(plant, intent, port)
    place = intent.role_port(port)
    in_use = place is not None and place.name in intent.ports_needed(place.device)
    if port in intent.failed_ports and not in_use:
        raise Refused(f"{port} was already reported as failed, and carries no link.")
    degraded = replace(intent, failed_ports=intent.failed_ports | {port})
    if place is None or not in_use:
        return Decision(degraded, notes=(f"{port} had no link. It will not be used until it is repaired.",))
    if port not in plant.fibers:
        raise Degraded(f"{port} has a direct cable, which no OCS can move.", degraded)
    try:
        moved = assign_role(plant, degraded, place.device, port.device, leave=degraded.failed_ports - {port})
    except DoesNotFit:
        reason = f"{port.device} has no spare port on {plant.fibers[port].ocs}, so the link on {port} stays down."
        raise Degraded(reason, degraded) from None
    return Decision(moved, facts=degraded)


def repair(plant: Plant, intent: Intent, device: str) -> Decision:
    """A mended device keeps its role if it still has one. Otherwise it joins the spares."""
    ports = {port for port in intent.failed_ports if port.device == device}
    if device not in intent.failed and device not in intent.parked and not ports:
        raise Refused(f"{device} is not marked as failed.")
    mended = replace(
        intent,
        failed=intent.failed - {device},
        parked=intent.parked - {device},
        failed_ports=intent.failed_ports - ports,
    )
    role = mended.role_of(device)
    return Decision(mended, notes=(f"{device} plays {role} again." if role else f"{device} is now a spare.",))


def repair_port(plant: Plant, intent: Intent, port: Port) -> Decision:
    _require_port(plant, intent, port)
    if port not in intent.failed_ports:
        raise Refused(f"{port} is not marked as failed.")
    return Decision(replace(intent, failed_ports=intent.failed_ports - {port}))


def _require_port(plant: Plant, intent: Intent, port: Port) -> None:
    if port not in plant.fibers and port.name not in intent.links.get(port.device, {}):
        raise NotFound(f"{port.device} has no port {port.name[:200]!r} in the links or fibers table.")
