"""Publishes the fabric's own topology to every configured engine."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ofm.errors import OfmError, UpstreamError
from ofm.interfaces.publishing import Engine
from ofm.topology.canonical import Topology


class Engines:
    def __init__(self, engines: Sequence[tuple[str, Engine]]) -> None:
        self.engines = engines
        self._told: dict[int, Topology] = {}

    def publish(self, topology: Callable[[], Topology]) -> None:
        """One engine that is down does not hold up the others, nor make them repeat their work."""
        if not self.engines:
            return
        current = topology()
        if current.is_empty:
            raise UpstreamError("no host has a working link, so the last good topology stays published.")
        failures = []
        for index, (name, engine) in enumerate(self.engines):
            try:
                if self._told.get(index) != current:
                    self._told.pop(index, None)
                    engine.publish(current)
                    self._told[index] = current
            except OfmError as error:
                failures.append(f"{name}: {error}")
        if failures:
            raise UpstreamError(" ".join(failures))
