"""A part has failed, or has been mended."""

from __future__ import annotations

from dataclasses import replace

from ofm.errors import NotFound, Refused
from ofm.model.intent import CLEARED, Intent
from ofm.model.plant import Part, Plant, Port
from ofm.planning.policy import Decision, Degraded, Name, Params, Policy, Situation
from ofm.planning.spares import DoesNotFit, NoSpareFits, assign_role
from policies.maintenance import with_best_spare


class Failover(Params):
    target: Name
    force: bool = False


class Repair(Params):
    target: Name


def fail(now: Situation, params: Failover) -> Decision:
    part = now.plant.named_part(params.target)
    return fail_port(now, part) if isinstance(part, Port) else fail_over(now, part, params.force)


def fail_over(now: Situation, device: str, force: bool) -> Decision:
    """Give the failed device's role to the best spare that fits."""
    intent = now.intent
    if now.plant.kind(device) == "ocs":
        raise Refused(f"{device} is an optical switch, and no spare can stand in for one. Mend it, then `ofm sync`.")
    role, degraded = intent.role_of(device), _marked(now, device)
    if role is None and device in intent.failed:
        successor = f", and {intent.device_of(device)} has its role" if device in intent.bindings else ""
        raise Degraded(f"{device} was already reported as failed{successor}.", degraded)
    if role is None:
        return Decision(degraded, notes=(f"{device} had no role. It will not be used until it is repaired.",))
    if role in intent.quarantined:
        raise Degraded(f"{role} is in quarantine, so no spare takes its place.", degraded)
    try:
        after = with_best_spare(now, degraded, role, force)
    except NoSpareFits as error:
        raise Degraded(str(error), degraded) from None
    forced = after.device_of(role) in now.dark
    notes = (f"{after.device_of(role)} sends no light, and was used by force.",) if forced else ()
    return Decision(after, facts=degraded, forced=forced, notes=notes)


def fail_port(now: Situation, port: Port) -> Decision:
    """Move the one link on a failed port, transceiver or fiber to a spare port of the same device."""
    plant, intent = now.plant, now.intent
    _require_port(plant, intent, port)
    place, degraded = intent.role_port(port), _marked(now, port)
    in_use = place is not None and place.name in intent.ports_needed(place.device)
    if port in intent.failed_ports and not in_use:
        raise Degraded(f"{port} was already reported as failed, and carries no link.", degraded)
    if place is None or not in_use:
        return Decision(degraded, notes=(f"{port} had no link. It will not be used until it is repaired.",))
    if port not in plant.fibers:
        raise Degraded(f"{port} has a direct cable, which no OCS can move.", degraded)
    try:
        others = degraded.failed_ports - {port}
        moved = assign_role(plant, degraded, place.device, port.device, leave=others, taken=now.taken)
    except DoesNotFit:
        reason = f"{port.device} has no spare port on {plant.fibers[port].ocs}, so the link on {port} stays down."
        raise Degraded(reason, degraded) from None
    return Decision(moved, facts=degraded)


def _marked(now: Situation, part: Part) -> Intent:
    """A person's report takes over a mark of ofm's own, but never the other way round."""
    if now.evidence and now.intent.is_failed(part):
        return now.intent
    return now.intent.mark_failed(part, now.evidence)


def repair(now: Situation, params: Repair) -> Decision:
    """A mended device keeps its role if it still has one. Otherwise it joins the spares."""
    intent, part = now.intent, now.plant.named_part(params.target)
    if isinstance(part, Port):
        _require_port(now.plant, intent, part)
    if now.evidence:
        if intent.condemned.get(str(part)) != now.evidence:
            raise Refused(f"{part} was not marked on ofm's own evidence, so it is for a person to repair.")
        mended = _unmarked(intent, {part}).with_evidence([part], CLEARED)
        return Decision(mended, notes=(f"{part} has stayed up, so it is no longer marked.", *_place(mended, part)))
    parts = {part, *(port for port in intent.failed_ports if port.device == part)}
    mended = replace(_unmarked(intent, parts), parked=intent.parked - {part}).with_evidence(parts, None)
    if mended == intent:
        raise Refused(f"{part} is not marked as failed.")
    return Decision(mended, notes=_place(mended, part))


def _unmarked(intent: Intent, parts: set[Part]) -> Intent:
    return replace(intent, failed=intent.failed - parts, failed_ports=intent.failed_ports - parts)


def _place(intent: Intent, part: Part) -> tuple[str, ...]:
    if isinstance(part, Port):
        return ()
    role = intent.role_of(part)
    return (f"{part} plays {role} again." if role else f"{part} is now a spare.",)


def _require_port(plant: Plant, intent: Intent, port: Port) -> None:
    if port not in plant.fibers and port.name not in intent.links.get(port.device, {}):
        raise NotFound(f"{port.device} has no port {port.name[:200]!r} in the links or fibers table.")


FAILOVER = Policy("failover", Failover, fail, rolls_forward=True)
REPAIR = Policy("repair", Repair, repair)
