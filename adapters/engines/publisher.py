"""Publishes the fabric's own topology to one configured engine."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

from adapters.clients.rate_limit import RateLimit
from adapters.engines.output_file import OutputFile
from ofm.errors import OfmError, UpstreamError
from ofm.interfaces.publishing import Engine
from ofm.interfaces.superseding import give_way
from ofm.topology.canonical import Topology

MENDS_PER_MINUTE = 6
"""Two writers that disagree must not have Slurm reconfigured without pause."""


@cache
def _turn_at(destination: str) -> threading.Lock:
    """After a reload, a slow publish of the old controller must not land on top of the new one's."""
    return threading.Lock()


class EnginePublisher:
    """One thread at a time publishes. Another may look at the file."""

    def __init__(self, name: str, engine: Engine, destination: str) -> None:
        self._name, self._engine, self._turn = name, engine, _turn_at(destination)
        self._told: Topology | None = None
        self._mending = RateLimit(MENDS_PER_MINUTE / 60, MENDS_PER_MINUTE)

    def spoiled_file(self) -> Path | None:
        """Its file, if someone else has changed or removed it. The next publish then writes it again."""
        file = getattr(self._engine, "file", None)
        if isinstance(file, OutputFile) and self._told is not None and self._turn.acquire(blocking=False):
            try:
                if file.was_changed() and self._mending.admits():
                    self._told = None
                    return file.path
            finally:
                self._turn.release()
        return None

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
