"""What the state of the links means for each host. A host's rails are its links."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from ofm.health.verdicts import DOWN, UNKNOWN, Verdict
from ofm.model.intent import Intent
from ofm.model.plant import Plant, Port, Wire
from ofm.names import natural

HURT = ("cut", "degraded", "unknown")
_BETWEEN_STAGES = Verdict(DOWN, "Its link is being moved.", "cross-connects")


class HostHealth(NamedTuple):
    state: Literal["cut", "degraded", "unknown"]
    bandwidth: float
    """The share that is seen to work."""
    rails: Mapping[str, Verdict]
    """Those that are lost, slow or out of sight, by the role's port."""


def hurt_hosts(plant: Plant, intent: Intent, wires: Mapping[Wire, Verdict]) -> dict[str, HostHealth]:
    """By role. `wires` has those that are not up. A rail into a leaf that has lost every uplink is lost too."""
    stranded = _stranded(plant, intent, wires)
    near = [end.device for wire in wires for end in wire] + [port.device for port in intent.interim]
    near += (end.device for leaf in stranded for wire in _wires_of(intent, leaf) for end in wire)
    roles = {role for name in set(near) if plant.kind(name) == "host" and (role := intent.role_of(name))}

    def rail(port: Port) -> Verdict | None:
        if (far := intent.far_end(port)) is None:
            return _BETWEEN_STAGES
        own = wires.get(Wire.between(port, far))
        verdict = own if own and own.state == DOWN else stranded.get(far.device, own)
        return None if verdict is None or (verdict.works and verdict.share == 1) else verdict

    hurt = {}
    for role in roles:
        names = sorted(intent.peers(role), key=natural)
        if rails := {name: verdict for name in names if (verdict := rail(intent.physical(Port(role, name))))}:
            hurt[role] = _host(rails, len(names))
    return hurt


def _host(rails: Mapping[str, Verdict], count: int) -> HostHealth:
    states = [verdict.state for verdict in rails.values()]
    bandwidth = (count - len(rails) + sum(verdict.share for verdict in rails.values() if verdict.works)) / count
    if states.count(DOWN) == count:
        return HostHealth("cut", 0, rails)
    return HostHealth("unknown" if set(states) == {UNKNOWN} else "degraded", bandwidth, rails)


def _stranded(plant: Plant, intent: Intent, wires: Mapping[Wire, Verdict]) -> dict[str, Verdict]:
    def is_trunk(wire: Wire) -> bool:
        return all(plant.devices[end.device].is_switch for end in wire)

    down = {wire for wire, verdict in wires.items() if verdict.state == DOWN and is_trunk(wire)}
    found = {}
    for leaf in {end.device for wire in down for end in wire if plant.kind(end.device) == "leaf"}:
        if (trunks := set(filter(is_trunk, _wires_of(intent, leaf)))) and trunks <= down:
            found[leaf] = wires[min(trunks)]._replace(evidence=f"{leaf} has no link to another switch.")
    return found


def _wires_of(intent: Intent, device: str) -> set[Wire]:
    return intent.wires_of(role) if (role := intent.role_of(device)) else set()
