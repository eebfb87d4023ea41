"""What a store for the state must offer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from ofm.model.edits import Edit
from ofm.model.operation import Operation


class Journal(Protocol):
    """Durable state. Writes raise StoreError or NotLeader, and are all or nothing."""

    def record(self, operations: Sequence[Operation], edits: Sequence[Edit] = ()) -> None:
        """Store the operations, and with them commit these edits to the intent."""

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
