"""What the core needs from the outside world. Adapters implement these."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from ofm.errors import SubnetError
from ofm.model.edits import Edit
from ofm.model.intent import Intent
from ofm.model.operation import Operation
from ofm.model.plant import Link, Plant
from ofm.topology.canonical import Topology


class OpticalSwitch(Protocol):
    """One OCS. Every method raises SwitchError, and nothing else, when the switch fails."""

    def read(self, ingresses: Collection[int] | None = None) -> dict[int, int]:
        """Ingress to egress, for these ingress ports or for all."""

    def change(self, disconnect: Mapping[int, int], connect: Mapping[int, int]) -> None:
        """Remove and add pairs, in as few calls as the switch allows."""

    def power(self, ports: Collection[int] | None = None) -> dict[int, float]:
        """Optical power in dBm. Ports without a monitor are left out."""

    def identity(self) -> dict[str, str]:
        """Manufacturer, model, serial number and software version."""

    def subscribe(self, ports: Collection[int], dark_dbm: float, on_alarm: Callable[[], None]) -> bool:
        """Call `on_alarm` when light comes or goes. Safe to repeat. False if the protocol cannot."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class SubnetChange:
    operation: str
    plant: Plant
    intent: Intent
    """The fabric once the whole operation is done."""
    up: Sequence[Link]
    down: Sequence[Link]


class LinksDown(SubnetError):
    """The subnet answers, and these links have not come up at all."""

    def __init__(self, message: str, links: Collection[Link]) -> None:
        super().__init__(message)
        self.links = frozenset(links)


class SubnetManager(Protocol):
    def converge(self, change: SubnetChange) -> str | None:
        """Return once the new links carry routes, with a note on any that are out of reach."""

    def links(self, plant: Plant, intent: Intent) -> set[Link] | None:
        """The links that it sees now, or None if it cannot say."""


class Publisher(Protocol):
    def publish(self, topology: Callable[[], Topology]) -> None:
        """Tell every configured scheduler. Raises UpstreamError if any could not be told."""


class Scheduler(Protocol):
    def drain(self, hosts: Sequence[str], operation: str) -> None:
        """Take hosts out of service, marked with the operation's id."""

    def release(self, operation: str) -> None:
        """Return the hosts that carry this mark, and no others."""


class Journal(Protocol):
    """Durable state. Writes raise StoreError or NotLeader, and are all or nothing."""

    def record(self, operation: Operation | None, edits: Sequence[Edit] = ()) -> None:
        """Store the operation, and with it commit these edits to the intent."""

    def edits(self) -> list[Edit]:
        """Each entry in which the intent differs from the tables, with the tables' value as `old`."""

    def revision(self) -> int:
        """How many times the intent has changed."""

    def get(self, operation_id: str) -> Operation | None: ...

    def by_key(self, actor: str, key: str) -> Operation | None: ...

    def history(self, limit: int, before: str | None = None) -> list[Operation]:
        """The newest operations, oldest first."""

    def by_actor(self, actor: str, since: float) -> list[Operation]: ...

    def unfinished(self) -> list[Operation]:
        """Operations that are unsettled, or have a step pending."""

    def setting(self, name: str) -> str | None: ...

    def set_setting(self, name: str, value: str | None) -> None: ...

    def require_leader(self) -> None:
        """Raise NotLeader unless this controller holds the fabric right now."""
