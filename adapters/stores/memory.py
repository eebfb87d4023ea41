"""A journal that lasts as long as the process, for drills and simulations."""

from __future__ import annotations

from collections.abc import Sequence

from ofm.model.edits import Edit
from ofm.model.operation import Operation


class MemoryJournal:
    """Any thread may read it. Only one may write at a time, as the ledger ensures."""

    def __init__(self, edits: Sequence[Edit] = ()) -> None:
        self.operations: dict[str, Operation] = {}
        self._edits = {edit[:2]: edit for edit in edits}
        self._revision = 0
        self._settings: dict[str, str | None] = {}

    def record(self, operations: Sequence[Operation], edits: Sequence[Edit] = ()) -> None:
        self.operations = self.operations | {operation.id: operation for operation in operations}
        for edit in edits:
            merged = edit._replace(old=self._edits.pop(edit[:2], edit).old)
            if merged.old != merged.new:
                self._edits[edit[:2]] = merged
        self._revision += bool(edits)

    def edits(self) -> list[Edit]:
        return list(self._edits.values())

    def revision(self) -> int:
        return self._revision

    def get(self, operation_id: str) -> Operation | None:
        return self.operations.get(operation_id)

    def by_key(self, actor: str, key: str) -> Operation | None:
        return next((op for op in self.operations.values() if (op.actor, op.key) == (actor, key)), None)

    def history(self, limit: int, before: str | None = None) -> list[Operation]:
        end = list(self.operations).index(before) if before else None
        return list(self.operations.values())[:end][-limit:]

    def by_actor(self, actor: str, since: float) -> list[Operation]:
        return [op for op in self.operations.values() if op.actor == actor and op.created >= since]

    def unfinished(self) -> list[Operation]:
        return [op for op in self.operations.values() if op.unsettled or op.pending]

    def setting(self, name: str) -> str | None:
        return self._settings.get(name)

    def set_setting(self, name: str, value: str | None) -> None:
        self._settings[name] = value

    def require_leader(self) -> None:
        """No one else can have it."""
