"""What the controller needs from a scheduler that it publishes to."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from ofm.topology.canonical import Topology


class Publisher(Protocol):
    """One scheduler. It is called by one thread at a time."""

    def publish(self, topology: Callable[[], Topology]) -> None:
        """Raises UpstreamError if the scheduler could not be told."""
