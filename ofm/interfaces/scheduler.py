"""What the controller needs from the schedulers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

from ofm.topology.canonical import Topology


class Publisher(Protocol):
    def publish(self, topology: Callable[[], Topology]) -> None:
        """Tell every configured scheduler. Raises UpstreamError if any could not be told."""


class Scheduler(Protocol):
    def drain(self, hosts: Sequence[str], operation: str) -> None:
        """Take hosts out of service, marked with the operation's id."""

    def release(self, operation: str) -> None:
        """Return the hosts that carry this mark, and no others."""
