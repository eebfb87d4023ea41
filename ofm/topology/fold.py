"""Folds a fabric, where a host has many paths, into the tree that schedulers understand.

Tier 0 is the set of leaves that hosts share. Each tier above joins the groups that reach a
common switch. Islands with no link between them stay separate trees.
"""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from ofm.model.intent import Intent
from ofm.model.plant import SWITCH_KINDS, Plant, Port
from ofm.names import natural
from ofm.paths.components import components
from ofm.topology.canonical import Host, Topology

MAX_NAME = 63  # A Kubernetes label value.
Group = frozenset[str]


def fabric_topology(plant: Plant, intent: Intent, by_role: bool = False, dark: Collection[Port] = ()) -> Topology:
    """The topology that works now: without failed parts, and without links on `dark` ports."""
    suspect = {port.device for port in (*dark, *intent.failed_ports, *intent.interim)} | intent.failed
    suspect_roles = {intent.role_of(device) for device in suspect}

    def reached_from(role: str) -> set[str]:
        wires = (w for w in intent.wires_of(role) if intent.works(w) and w.a not in dark and w.b not in dark)
        return {far for wire in wires for end in wire if (far := intent.role_of(end.device)) and far != role}

    def shown(role: str) -> str:
        return role if by_role else intent.device_of(role)

    neighbors = {}
    for role in intent.links:
        near = {peer.device for peer in intent.peers(role).values()}
        if role in suspect_roles or not near.isdisjoint(suspect_roles):
            near = reached_from(role)
        neighbors[shown(role)] = near if by_role or not intent.bindings else set(map(shown, near))
    levels = {shown(r): SWITCH_KINDS.index(plant.kind(r)) for r in intent.links if plant.devices[r].is_switch}
    paths = fold(neighbors, levels, stand_ins=() if by_role else set(intent.bindings.values()))
    hosts = []
    for role in intent.links:
        if plant.kind(role) == "host":
            details = plant.devices[intent.device_of(role)].details
            hosts.append(
                Host(
                    shown(role),
                    paths[shown(role)],
                    domain=details.get("accelerator_domain", "") if paths[shown(role)] or not levels else "",
                    tenant=intent.tenants.get(role, ""),
                )
            )
    idle = () if by_role else (name for name in (*plant.spares, *intent.bindings) if intent.role_of(name) is None)
    return Topology(tuple(hosts), retired=tuple(name for name in idle if plant.kind(name) == "host"))


def fold(
    neighbors: Mapping[str, Collection[str]], levels: Mapping[str, int], stand_ins: Collection[str] = ()
) -> dict[str, tuple[str, ...]]:
    """Each host's path to its root. `levels` has every switch (0 for a leaf); the rest are hosts."""
    attached = {
        node: frozenset(n for n in near if n in levels) for node, near in neighbors.items() if node not in levels
    }
    home = _mostly_shared(set(attached.values()) - {frozenset()})
    bottom = sorted(set(home.values()), key=sorted)
    paths: dict[Group, list[Group]] = {group: [group] for group in bottom}
    for level in range(1, max(levels.values(), default=0) + 1):
        above = {
            top: frozenset(n for switch in top for n in (switch, *neighbors[switch]) if levels.get(n) == level)
            for top in {path[-1] for path in paths.values()}
        }
        parent = _join_overlapping(above.values())
        for path in paths.values():
            if above[path[-1]]:
                path.append(parent[above[path[-1]]])
    names = _unique_names({group for path in paths.values() for group in path}, stand_ins)
    named = {group: [names[step] for step in path] for group, path in paths.items()}
    _add_common_roots(named, neighbors, levels, set(names.values()))
    return {host: tuple(named[home[group]]) if group else () for host, group in attached.items()}


def _mostly_shared(groups: set[Group]) -> dict[Group, Group]:
    """A host that has lost a rail stays with the hosts that it shares most of its leaves with."""
    merged: list[set[str]] = []
    holding: dict[str, list[int]] = {}
    home = {}
    for group in sorted(groups, key=lambda g: (-len(g), sorted(g))):
        overlap = Counter(index for switch in group for index in holding.get(switch, ()))
        best = min(overlap, key=lambda index: (-overlap[index], index), default=-1)
        if 2 * overlap[best] <= len(group):
            best = len(merged)
            merged.append(set())
        for switch in group - merged[best]:
            holding.setdefault(switch, []).append(best)
        merged[best] |= group
        home[group] = best
    return {group: frozenset(merged[index]) for group, index in home.items()}


def _join_overlapping(groups: Iterable[Group]) -> dict[Group, Group]:
    distinct = {group for group in groups if group}
    root = components((first, switch) for group in distinct for first in [min(group)] for switch in group)
    members: dict[str, set[str]] = {}
    for switch, label in root.items():
        members.setdefault(label, set()).add(switch)
    joined = {label: frozenset(switches) for label, switches in members.items()}
    return {group: joined[root[min(group)]] for group in distinct}


def _add_common_roots(
    paths: dict[Group, list[str]], neighbors: Mapping[str, Collection[str]], levels: Mapping[str, int], taken: set[str]
) -> None:
    """A ring, torus or mesh has no top switch, yet its leaves do reach each other."""
    if len({path[-1] for path in paths.values()}) < 2:
        return
    island = components((s, n) for s in levels for n in (s, *neighbors[s]) if n in levels)
    reaches: dict[str, Group] = {}
    for group, path in paths.items():
        reaches[path[-1]] = reaches.get(path[-1], frozenset()) | {island[switch] for switch in group}
    joined = _join_overlapping(reaches.values())
    siblings: dict[Group, list[str]] = {}
    for top in sorted(reaches, key=natural):
        siblings.setdefault(joined[reaches[top]], []).append(top)
    for path in paths.values():
        if len(family := siblings[joined[reaches[path[-1]]]]) > 1:
            name = f"fabric-{family[0]}"
            path.append(name if len(name) <= MAX_NAME and name not in taken else f"fabric-{_digest(family)}")


def _unique_names(groups: set[Group], stand_ins: Collection[str]) -> dict[Group, str]:
    names: dict[Group, str] = {}
    taken = set()
    for group in sorted(groups, key=lambda g: (len(g), sorted(g))):
        members = sorted(group, key=natural)
        name = "_".join(members)
        if len(members) > 1 and (len(name) > MAX_NAME or name in taken):
            # A spare leads a shortened name, so that the swap shows.
            lead = min(members, key=lambda member: member not in stand_ins)
            name = f"{lead[:44]}_{len(members) - 1}more_{_digest(members)}"
        names[group] = name
        taken.add(name)
    return names


def _digest(names: list[str]) -> str:
    return hashlib.sha256("\0".join(names).encode()).hexdigest()[:8]
