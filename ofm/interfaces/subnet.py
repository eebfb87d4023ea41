"""What a subnet manager's adapter must offer."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from ofm.errors import SubnetError
from ofm.model.intent import Intent
from ofm.model.plant import Plant, Wire


@dataclass(frozen=True)
class SubnetChange:
    operation: str
    plant: Plant
    intent: Intent
    """The fabric as it is lit now."""
    up: Sequence[Wire]
    down: Sequence[Wire]


class LinksDown(SubnetError):
    """The subnet answers, and these links have not come up at all."""

    def __init__(self, message: str, links: Collection[Wire]) -> None:
        super().__init__(message)
        self.links = frozenset(links)


class SubnetManager(Protocol):
    """Several threads call it at once."""

    def converge(self, change: SubnetChange) -> str | None:
        """Return once the new links carry routes, with a note on any that are out of reach.

        It may be told the same again. While it waits, it calls `give_way`.
        """

    def links(self, plant: Plant, intent: Intent) -> set[Wire] | None:
        """The links that it sees now, or None if it cannot say."""
