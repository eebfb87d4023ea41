"""Link loads under shortest-path routing that spreads evenly over equal links, as minhop does."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import networkx as nx

from ofm.model.plant import Link

Demand = Mapping[tuple[str, str], float]


def worst_load(trunks: Iterable[Link], demand: Demand) -> float:
    """The most traffic on one direction of one link. Infinite if some traffic has no path."""
    graph: nx.Graph[str] = nx.Graph()
    for (a, b), count in Counter((link.a.device, link.b.device) for link in trunks).items():
        graph.add_edge(a, b, links=count)
    inbound: dict[str, dict[str, float]] = defaultdict(dict)
    for (source, target), amount in demand.items():
        inbound[target][source] = amount
    per_link: dict[tuple[str, str], float] = defaultdict(float)
    for target, sources in inbound.items():
        hops = nx.single_source_shortest_path_length(graph, target) if target in graph else {}
        if not sources.keys() <= hops.keys():
            return math.inf
        waiting = defaultdict(float, sources)
        for node in sorted(hops.keys() - {target}, key=lambda name: (-hops[name], name)):
            onward = {near: edge["links"] for near, edge in graph[node].items() if hops[near] < hops[node]}
            share = waiting[node] / sum(onward.values())
            for near, count in onward.items():
                per_link[node, near] += share
                waiting[near] += share * count
    return max(per_link.values(), default=0.0)
