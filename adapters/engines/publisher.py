"""Publishes the fabric's own topology to one configured engine."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import cache

from ofm.errors import OfmError, UpstreamError
from ofm.interfaces.publishing import Engine
from ofm.interfaces.superseding import give_way
from ofm.topology.canonical import Topology


@cache
def _turn_at(destination: str) -> threading.Lock:
    """After a reload, a slow publish of the old controller must not land on top of the new one's."""
    return threading.Lock()


class EnginePublisher:
    """One thread at a time calls it."""

    def __init__(self, name: str, engine: Engine, destination: str) -> None:
        self._name, self._engine, self._turn = name, engine, _turn_at(destination)
        self._told: Topology | None = None

    def publish(self, topology: Callable[[], Topology]) -> None:
        current = topology()
        if current.is_empty:
            raise UpstreamError("no host has a working link, so the last good topology stays published.")
        if self._told != current:
            self._told = None
            try:
                with self._turn:
                    give_way()
                    self._engine.publish(current)
            except OfmError as error:
                raise UpstreamError(f"{self._name}: {error}") from None
            self._told = current
