"""Slurm's `topology/tree`."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from adapters.engines.names import comment, slurm_name
from ofm.names import compress
from ofm.topology.canonical import Host

NO_TOPOLOGY = "no-topology"


@dataclass
class Switch:
    id: str
    name: str = ""
    children: dict[str, Switch] = field(default_factory=dict)
    nodes: list[str] = field(default_factory=list)


def switch_tree(hosts: Iterable[Host], display_names: Mapping[str, str]) -> list[Switch]:
    """The switches, breadth first. Built from the hosts up, so none is ever empty."""
    root = Switch("")
    for host in hosts:
        switch = root
        for tier in reversed(host.tiers or (NO_TOPOLOGY,)):
            switch = switch.children.get(tier) or switch.children.setdefault(tier, Switch(tier))
        switch.nodes.append(slurm_name(host.name))
    ordered, taken = [], set()
    queue = deque((root.children[key], "") for key in sorted(root.children, key=lambda k: (k == NO_TOPOLOGY, k)))
    while queue:
        switch, parent = queue.popleft()
        switch.name = slurm_name(display_names.get(switch.id, switch.id))
        if switch.name in taken:  # One id in two places, which Slurm would reject.
            switch.name = slurm_name(f"{switch.name} under {parent}")
        taken.add(switch.name)
        if switch.children and switch.nodes:  # A Slurm switch has nodes or switches, never both.
            direct = Switch(f"{switch.id} hosts", nodes=switch.nodes)
            switch.children[direct.id], switch.nodes = direct, []
        ordered.append(switch)
        queue.extend((child, switch.name) for _, child in sorted(switch.children.items()))
    return ordered


def hostlist(names: Iterable[str]) -> str:
    return ",".join(compress(names))


def tree_text(switches: Iterable[Switch], skeleton: bool = False) -> str:
    lines = []
    for switch in switches:
        if skeleton and not switch.children:
            continue
        if switch.name != switch.id:
            lines.append(f"# {switch.name}={comment(switch.id)}\n")
        if switch.children:
            lines.append(f"SwitchName={switch.name} Switches={hostlist(c.name for c in switch.children.values())}\n")
        else:
            lines.append(f"SwitchName={switch.name} Nodes={hostlist(switch.nodes)}\n")
    return "".join(lines)
