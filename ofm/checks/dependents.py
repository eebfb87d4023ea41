"""What depends on a device, a port, its fiber, or a port of an OCS. Pure."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ofm.errors import NotFound
from ofm.model.intent import Intent
from ofm.model.plant import KINDS, Plant, Port, Wire
from ofm.names import natural


class Dependents(NamedTuple):
    links: list[Wire]
    hosts: list[str]
    hosts_losing_a_link: list[str]
    """The rest of `hosts` would only lose bandwidth."""
    rails: list[str]
    tenants: list[str]


def trace(plant: Plant, intent: Intent, target: str) -> Dependents:
    wires = {Wire.between(port, far) for port in _ports(plant, intent, target) if (far := intent.far_end(port))}
    direct = {end for wire in wires for end in wire if plant.kind(end.device) == "host"}
    trunks = (wire for wire in wires if direct.isdisjoint(wire))
    lower = {
        end.device for wire in trunks for end, other in (wire, wire[::-1]) if _rank(plant, end) <= _rank(plant, other)
    }
    below, waiting = set(direct), [intent.role_of(device) or device for device in lower]
    for role in waiting:
        for peer in intent.peers(role).values():
            if plant.kind(peer.device) == "host":
                below.add(intent.physical(peer))
            elif _rank(plant, peer) < KINDS.index(plant.kind(role)) and peer.device not in lower:
                lower.add(peer.device)
                waiting.append(peer.device)
    tenants = {intent.tenants.get(intent.role_of(port.device) or "", "") for port in below} - {""}
    return Dependents(
        sorted(wires),
        _sorted(p.device for p in below),
        _sorted(p.device for p in direct),
        _sorted(p.name for p in below),
        sorted(tenants),
    )


def _ports(plant: Plant, intent: Intent, target: str) -> list[Port]:
    device, name = plant.part(target)
    if plant.kind(device) == "ocs":
        ports = {**plant.senders[device], **plant.receivers[device]}
        found = [port for number, port in ports.items() if name in (None, str(number))]
    else:
        names = {*plant.fibered[device], *intent.links.get(device, ())}
        found = [Port(device, own) for own in names if name in (None, own)]
    if name is not None and not found:
        raise NotFound(f"The tables have nothing on port {name[:80]!r} of {device}.")
    return found


def _rank(plant: Plant, port: Port) -> int:
    return KINDS.index(plant.kind(port.device))


def _sorted(names: Iterable[str]) -> list[str]:
    return sorted(set(names), key=natural)
