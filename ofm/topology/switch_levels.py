"""Tells leaves from spines and cores when only the cabling is known."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

import networkx as nx

LEAF_HOST_SHARE = 0.25


def switch_levels(links: Iterable[tuple[str, str]], switches: Collection[str]) -> dict[str, int]:
    """0 for a leaf, and the distance from a leaf for the rest. A spine may carry a management host or two."""
    hosts: Counter[str] = Counter()
    trunks: dict[str, list[str]] = defaultdict(list)
    for a, b in links:
        for near, far in ((a, b), (b, a)):
            if far in switches:
                trunks[near].append(far)
            else:
                hosts[near] += 1
    levels: dict[str, int] = {}
    for switch in sorted((s for s in switches if hosts[s]), key=lambda s: (-hosts[s], s)):
        if hosts[switch] > LEAF_HOST_SHARE * (hosts[switch] + len(trunks[switch])) or levels.keys().isdisjoint(
            trunks[switch]
        ):
            levels[switch] = 0
    graph: nx.Graph[str] = nx.from_dict_of_lists({switch: trunks[switch] for switch in switches})
    levels = {switch: level for level, layer in enumerate(nx.bfs_layers(graph, list(levels))) for switch in layer}
    # A switch with no hosts that hangs on the spines just as a leaf does is an empty leaf, not a core.
    as_leaves_do = {frozenset(trunks[switch]) for switch in levels if levels[switch] == 0}
    return {s: 0 if levels.get(s) == 2 and frozenset(trunks[s]) in as_leaves_do else levels.get(s, 0) for s in switches}
