"""The path that traffic takes from one host port to another."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache

import networkx as nx

from ofm.model.plant import Plant, Port, Wire
from ofm.names import natural

NextPort = Callable[[str, Port], str | None]
"""From a switch and a destination host port to the port that the switch sends on."""
MAX_HOPS = 64


class Routing:
    def __init__(self, plant: Plant, wires: Iterable[Wire]) -> None:
        self.plant = plant
        self.far = {end: other for a, b in wires for end, other in ((a, b), (b, a))}
        self.ports: dict[str, list[Port]] = {}
        for port in sorted(self.far, key=lambda p: (natural(p.device), natural(p.name))):
            self.ports.setdefault(port.device, []).append(port)
        self._number = {port: n for n, port in enumerate(sorted(self.far, key=self.far.__getitem__))}
        trunks = ((a.device, b.device) for a, b in self.far.items())
        self._switches = nx.Graph(pair for pair in trunks if all(plant.devices[end].is_switch for end in pair))
        self.hops_to = cache(self._hops_to)

    def host_port(self, host: str, rail: str) -> Port | None:
        """The port of that name, else the one at that position, else the first."""
        ports = self.ports.get(host, [])
        if rail and Port(host, rail) not in self.far:
            return ports[int(rail)] if rail.isdecimal() and int(rail) < len(ports) else None
        return Port(host, rail) if rail else next(iter(ports), None)

    def path(self, src: Port, dst: Port, next_port: NextPort) -> list[Port] | None:
        """The ports that it leaves by, from the source's own."""
        path = [src]
        while (arrival := self.far.get(path[-1])) and arrival != dst and len(path) < MAX_HOPS:
            if (name := next_port(arrival.device, dst)) is None:
                return None
            path.append(Port(arrival.device, name))
        return path if arrival == dst else None

    def onward(self, switch: str, leaf: str) -> list[Port]:
        """The switch's ports that lie on a shortest path to the leaf."""
        hops = self.hops_to(leaf)
        return [port for port in self.ports[switch] if hops.get(self.far[port].device, MAX_HOPS) < hops.get(switch, 0)]

    def shortest(self, switch: str, dst: Port) -> str | None:
        """Destinations are dealt out in turn over the equal ports, much as OpenSM's minhop does."""
        last = self.far[dst]
        choices = [last] if switch == last.device else self.onward(switch, last.device)
        return choices[self._number[dst] % len(choices)].name if choices else None

    def _hops_to(self, leaf: str) -> dict[str, int]:
        return (
            dict(nx.single_source_shortest_path_length(self._switches, leaf)) if leaf in self._switches else {leaf: 0}
        )
