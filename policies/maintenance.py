"""Taking a healthy device out of service, and bringing it back."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ofm.errors import BadInput, Refused
from ofm.model.intent import Intent
from ofm.model.plant import Plant
from ofm.names import natural
from ofm.planning.policy import Decision
from ofm.planning.spares import assign_best_spare, assign_role


def role_named(plant: Plant, intent: Intent, name: str) -> str:
    """A role, by its own name or by that of the spare which plays it."""
    role = name if plant.device(name).name in intent.links else intent.role_of(name)
    if role is None:
        raise BadInput(f"{name} plays no role: it is {'an OCS' if plant.kind(name) == 'ocs' else 'a spare'}.")
    return role


def require_available(intent: Intent, role: str, device: str) -> None:
    if role in intent.quarantined or device in intent.quarantined:
        raise Refused(f"{role if role in intent.quarantined else device} is in quarantine. Release it first.")
    if device in intent.failed:
        raise Refused(f"{device} is marked as failed. Run `ofm repair {device}` once it is mended.")
    if other := intent.role_of(device):
        raise Refused(f"{device} already plays {other}.")


def replace_role(
    plant: Plant, intent: Intent, role: str, spare: str | None, doubtful: Collection[str] = ()
) -> Decision:
    """The device that leaves is kept out of the spares until it is restored or repaired."""
    leaving = intent.device_of(role)
    if spare is None:
        spare = assign_best_spare(plant, intent, role, doubtful).device_of(role)
    require_available(intent, role, plant.device(spare).name)
    parked = intent.parked - {spare} | ({leaving} - intent.failed)
    note = (
        f"{leaving} is out of service. `ofm restore {role}` brings {role} back; "
        f"`ofm repair {leaving}` makes it a spare."
    )
    return Decision(replace(assign_role(plant, intent, role, spare), parked=parked), notes=(note,))


def restore_role(plant: Plant, intent: Intent, role: str) -> Decision:
    """Give the role back to the device that it is named after."""
    require_available(intent, role, role)
    return Decision(replace(assign_role(plant, intent, role, role), parked=intent.parked - {role}))


def roll_step(plant: Plant, intent: Intent, tier: str, after: str | None, doubtful: Collection[str] = ()) -> Decision:
    """The next move of a roll: bring back the switch that is out, or else take out the one after `after`."""
    roles = sorted((role for role in intent.links if plant.kind(role) == tier), key=natural)
    if out := next((role for role in roles if role in intent.parked and role in intent.bindings), None):
        role, action, decision = out, "restore", restore_role(plant, intent, out)
    else:
        waiting = (r for r in roles if r not in intent.bindings and (after is None or natural(r) > natural(after)))
        role, action = next(waiting, ""), "replace"
        if not role:
            raise Refused(f"No {tier} is left to take out.")
        decision = replace_role(plant, intent, role, None, doubtful)
    remaining = [r for r in roles if natural(r) > natural(role) and r not in intent.bindings]
    return replace(decision, notes=(), report={"role": role, "action": action, "remaining": remaining})
