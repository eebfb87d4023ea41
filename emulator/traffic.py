"""Flows on the emulated fabric. They follow fixed shortest paths, and share links max-min fairly."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Mapping, Sequence

from emulator.fiber_plant import EmulatedPlant
from ofm.model.plant import Port
from ofm.paths.routing import Routing
from ofm.tomography.schedule import Flow, Reading

LINK_GBPS = 400.0
HOP_US = 0.6


class Traffic:
    def __init__(self, emulated: EmulatedPlant, noise: float = 0.01, seed: int = 0) -> None:
        self._emulated, self._noise, self._rng = emulated, noise, random.Random(seed)
        self._routing: Routing | None = None
        emulated.listeners.append(lambda: setattr(self, "_routing", None))

    def measure(self, flows: Sequence[Flow]) -> list[Reading]:
        routing = self._routing = self._routing or Routing(self._emulated.plant, self._emulated.links_up())
        paths = {}
        for index, flow in enumerate(flows):
            src, dst = (routing.host_port(host, flow.rail) for host in flow[:2])
            if src and dst and (path := routing.path(src, dst, routing.shortest)):
                paths[index] = path
        capacity = {port: LINK_GBPS * self._share(port, routing.far[port]) for path in paths.values() for port in path}
        rates = max_min_fair(paths, capacity)
        return [
            Reading(rates[n] * max(0.01, self._rng.gauss(1, self._noise)), round(HOP_US * len(paths[n]), 2))
            if rates.get(n)
            else Reading(error="no path")
            for n in range(len(flows))
        ]

    def _share(self, *ends: Port) -> float:
        return min(self._emulated.throttled.get(part, 1) for end in ends for part in (end.device, str(end)))


def max_min_fair(paths: Mapping[int, Sequence[Port]], capacity: Mapping[Port, float]) -> dict[int, float]:
    """Fill the tightest link first; its flows then keep that rate."""
    left, rates = dict(capacity), dict[int, float]()
    while len(rates) < len(paths):
        users = Counter(port for flow, path in paths.items() if flow not in rates for port in path)
        level = min(left[port] / count for port, count in users.items())
        full = {port for port, count in users.items() if left[port] / count <= level + 1e-9}
        for flow, path in paths.items():
            if flow not in rates and not full.isdisjoint(path):
                rates[flow] = level
                left.update((port, left[port] - level) for port in path)
    return rates
