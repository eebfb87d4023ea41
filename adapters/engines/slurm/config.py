"""A whole Slurm topology configuration: `topology.conf`, or `topology.yaml` with one for each partition."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

import yaml

from adapters.engines.names import slurm_name
from adapters.engines.slurm.blocks import MAX_BLOCKS, Layout, block_layout, block_text
from adapters.engines.slurm.params import BLOCK, FLAT, MAX_LISTED_NODES, TREE, NamedTopology, SlurmShape
from adapters.engines.slurm.tree import NO_TOPOLOGY, Switch, hostlist, switch_tree, tree_text
from ofm.errors import BadInput
from ofm.names import MAX_CHARACTERS, each_name, require_within
from ofm.topology.canonical import Host, Topology

N = TypeVar("N", bound=NamedTopology)


class SlurmConfig(NamedTuple):
    text: str
    places: dict[str, list[str]]
    """For each node, `TOPOLOGY:SWITCH:SWITCH` or `TOPOLOGY:BLOCK` in each topology that holds it."""


def render(
    topology: Topology,
    shape: SlurmShape,
    named: Mapping[str, N],
    members: Callable[[N], Iterable[str] | None],
    skeleton: bool = False,
) -> SlurmConfig:
    """`members` finds the nodes of an entry that does not list them."""
    places: dict[str, list[str]] = defaultdict(list)
    if not named and not shape.tenant_topologies:
        if shape.plugin == FLAT:
            return SlurmConfig("# topology/flat has no switches and no blocks.\n", places)
        if shape.plugin != BLOCK:
            switches = switch_tree(topology.hosts, topology.display_names)
            _place_in_tree(places, "default", switches)
            return SlurmConfig(tree_text(switches, skeleton), places)
        if not any(host.domain for host in topology.hosts):
            raise BadInput(f"engine.params.plugin: {BLOCK} needs accelerator domains, and the provider gave none.")
        layout = block_layout(topology.hosts, shape.block_sizes, shape.block_name, digits=3)
        _place_in_blocks(places, "default", layout)
        return SlurmConfig(block_text(layout, skeleton), places)
    units: dict[str, tuple[NamedTopology, list[Host]]] = {}
    position = {host.name: index for index, host in enumerate(topology.hosts)}
    for name, entry in named.items():
        listed = (
            each_name(",".join(entry.nodes))
            if entry.nodes is not None
            else ()
            if entry.plugin == FLAT
            else members(entry)
        )
        if listed is None:
            raise BadInput(f"engine.params.topologies.{name}: give its nodes, or a partition to take them from.")
        units[name] = entry, [topology.hosts[i] for i in sorted({position[n] for n in listed if n in position})]
    for tenant in {host.tenant for host in topology.hosts if host.tenant or not named}:
        entry_for_tenant = NamedTopology.model_construct(
            plugin=shape.plugin or TREE,
            block_sizes=shape.block_sizes,
            block_name=shape.block_name,
            cluster_default=not tenant,
        )
        hosts = [host for host in topology.hosts if host.tenant == tenant]
        units.setdefault(f"tenant-{tenant}" if tenant else "default", (entry_for_tenant, hosts))
    documents, lines = [], 0
    for name in sorted(units):
        documents.append(unit := _unit(slurm_name(name), *units[name], places, skeleton))
        lines += len(unit.get("block", {}).get("blocks", ())) + len(unit.get("tree", {}).get("switches", ()))
        if lines > MAX_BLOCKS:
            raise BadInput(f"engine.params.topologies: together they have over {MAX_BLOCKS:,} blocks and switches.")
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return SlurmConfig(yaml.dump(documents, Dumper=dumper, sort_keys=False, width=1 << 30), places)


def _unit(
    name: str, entry: NamedTopology, hosts: list[Host], places: dict[str, list[str]], skeleton: bool
) -> dict[str, Any]:
    unit: dict[str, Any] = {"topology": name, "cluster_default": entry.cluster_default}

    def listing(key: str, names: Iterable[str]) -> dict[str, str]:
        text = "" if skeleton and key == "nodes" else hostlist(names)
        return {key: text} if text else {}

    if entry.plugin == TREE and hosts:
        switches = switch_tree(hosts, {})
        _place_in_tree(places, name, switches)
        rows = (
            {
                "switch": s.name,
                **listing("children", (c.name for c in s.children.values())),
                **listing("nodes", s.nodes),
            }
            for s in switches
        )
        return {**unit, "tree": {"switches": list(rows)}}
    if entry.plugin == BLOCK and any(host.domain for host in hosts):
        layout = block_layout(hosts, entry.block_sizes, entry.block_name, digits=1)
        _place_in_blocks(places, name, layout)
        blocks = [{"block": block.name, **listing("nodes", block.nodes)} for block in layout.blocks]
        return {**unit, "block": {"block_sizes": list(layout.sizes), "blocks": blocks}}
    return {**unit, "flat": True}


def _place_in_tree(places: dict[str, list[str]], name: str, switches: list[Switch]) -> None:
    above: dict[str, str] = {}
    for switch in switches:
        path = f"{above.get(switch.name, name)}:{switch.name}"
        above.update((child.name, path) for child in switch.children.values())
        for node in switch.nodes:
            places[node].append(path)


def _place_in_blocks(places: dict[str, list[str]], name: str, layout: Layout) -> None:
    for block in layout.blocks:
        for node in block.nodes:
            places[node].append(f"{name}:{block.name}")


def placed_nodes(text: str) -> set[str]:
    """The nodes that an existing file, of either form, gives a place."""
    known = re.sub(rf"(?m)^#.*|^SwitchName={NO_TOPOLOGY} .*|switch: {NO_TOPOLOGY}\n.*", "", text)
    lists = set(re.findall(r"(?:Nodes=|nodes: )'?([^\s']+)", known))
    require_within(lists, MAX_LISTED_NODES, MAX_CHARACTERS)
    return {node for listed in lists for node in each_name(listed)}
