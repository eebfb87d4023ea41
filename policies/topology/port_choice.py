"""Picks OCS units and ports for links whose ports were left blank, keeping every link that can stay."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence

from ofm.errors import Refused, some
from ofm.model.intent import Intent
from ofm.model.plant import Link, Plant, Port
from ofm.names import natural
from policies.topology.linear_program import Program

Pair = tuple[str, str]
Slot = tuple[str, str]
"""A role, and an OCS."""


class TooFewPorts(Refused):
    pass


def choose_ports(
    plant: Plant,
    intent: Intent,
    fixed: Collection[Link],
    half_open: Sequence[tuple[Port, str]],
    wanted: Mapping[Pair, int],
    reusable: Collection[Link],
) -> set[Link]:
    """`fixed` links, one from each `half_open` port to its role, and `wanted` links between pairs of roles."""
    links = set(fixed)
    taken = {end for link in links for end in link} | {port for port, _ in half_open}
    current = {end: other for a, b in reusable for end, other in ((a, b), (b, a))}
    unplaced = []
    for port, role in half_open:
        if (peer := current.get(port)) and peer.device == role and peer not in taken:
            links.add(Link.between(port, peer))
            taken.add(peer)
        else:
            unplaced.append((port, role))
    roles = {role for pair in wanted for role in pair} | {role for _, role in unplaced}
    room = free_room(plant, intent, roles, taken)
    for port, role in unplaced:
        room[role, plant.fibers[port].ocs] -= 1
    existing: dict[tuple[Pair, str], list[Link]] = defaultdict(list)
    for link in sorted(reusable):
        if taken.isdisjoint(link):
            existing[(link.a.device, link.b.device), plant.fibers[link.a].ocs].append(link)
    counts = _spread(plant, wanted, room, {key: len(found) for key, found in existing.items()})
    for key, count in counts.items():
        links.update(existing[key][:count])
    taken.update(end for link in links for end in link)
    free = _free_ports(plant, intent, roles, taken, current.keys())
    links.update(Link.between(port, free[role, plant.fibers[port].ocs].pop()) for port, role in unplaced)
    for ((a, b), ocs), count in counts.items():
        links.update(
            Link.between(free[a, ocs].pop(), free[b, ocs].pop()) for _ in range(count - len(existing[(a, b), ocs]))
        )
    return links


def free_room(plant: Plant, intent: Intent, roles: Collection[str], taken: Collection[Port]) -> Counter[Slot]:
    """Free ports, counted on the role's own device and on the one that plays it now, whichever has fewer."""
    room: Counter[Slot] = Counter()
    for role in roles:
        device, home = intent.device_of(role), plant.fibered[role]
        ports = (Port(device, name) for name in plant.fibered[device])
        working = Counter(plant.fibers[p].ocs for p in ports if p not in intent.failed_ports or intent.far_end(p))
        for ocs, count in (working & Counter(fiber.ocs for fiber in home.values())).items():
            room[role, ocs] = count
        room.subtract((role, fiber.ocs) for name, fiber in home.items() if (role, name) in taken)
    return room


def _spread(
    plant: Plant, wanted: Mapping[Pair, int], room: Counter[Slot], existing: Mapping[tuple[Pair, str], int]
) -> dict[tuple[Pair, str], int]:
    """How many links of each pair go through each OCS. Ports that would have to be added cost the most."""
    program = Program()
    penalty = sum(wanted.values()) + 1
    usage: dict[Slot, dict[Hashable, float]] = {slot: {} for slot, left in room.items() if left < 0}
    options = []
    for pair, count in sorted(wanted.items()):
        near, far = ({fiber.ocs for fiber in plant.fibered[role].values()} for role in pair)
        if not near & far:
            raise TooFewPorts(
                f"{pair[0]} and {pair[1]} are not fibered to a common OCS, and light cannot cross between units."
            )
        for ocs in sorted(near & far):
            options.append((pair, ocs))
            total = program.variable((pair, ocs), count)
            if (pair, ocs) in existing:
                program.require({program.variable(("kept", pair, ocs), existing[pair, ocs], -1): 1, total: -1}, most=0)
            for role in pair:
                usage.setdefault((role, ocs), {})[total] = 1
        program.require({(pair, ocs): 1 for ocs in near & far}, count, count)
    for slot, terms in sorted(usage.items()):
        program.require({**terms, program.variable(("short", slot), cost=penalty): -1}, most=room[slot])
    solution = program.minimize()
    if solution is None:
        raise Refused("The solver found no choice of ports in time. Give some of the ports yourself.")
    if short := [
        f"{role} needs {solution['short', (role, ocs)]} more on {ocs}"
        for role, ocs in sorted(usage)
        if solution["short", (role, ocs)]
    ]:
        raise TooFewPorts(f"The plant has too few fibered ports for this topology: {some(short, 8)}.")
    return {option: solution[option] for option in options if solution[option]}


def _free_ports(
    plant: Plant, intent: Intent, roles: Collection[str], taken: Collection[Port], freed: Collection[Port]
) -> dict[Slot, list[Port]]:
    """The best port is last. An idle one lets the new link come up before the old one goes."""

    def merit(port: Port) -> tuple[object, ...]:
        held_for_later = port not in freed and port.name in intent.links[port.device]
        return held_for_later, intent.physical(port) in intent.failed_ports, port in freed, natural(port.name)

    free: dict[Slot, list[Port]] = defaultdict(list)
    for role in roles:
        for port in sorted((Port(role, name) for name in plant.fibered[role]), key=merit, reverse=True):
            if port not in taken:
                free[role, plant.fibers[port].ocs].append(port)
    return free
