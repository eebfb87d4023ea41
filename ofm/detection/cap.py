"""The hourly caps on what ofm moves by itself."""

from __future__ import annotations

from ofm.control.runtime import Runtime
from ofm.detection.holds import monotonic_time_of
from ofm.detection.restraint import Rules
from ofm.interfaces.journal import Journal
from ofm.model.operation import Operation

HOUR_S = 3600


class Cap:
    """It belongs to the detector, and is used under the detector's lock. Only what moved light counts."""

    def __init__(self, rules: Rules, journal: Journal, runtime: Runtime, actor: str) -> None:
        """It starts from the journal, so that a restart does not reset it."""
        self._rules, self._runtime = rules, runtime
        self._moves: list[tuple[float, bool]] = []
        for operation in journal.by_actor(actor, runtime.now() - HOUR_S):
            self.count(operation, monotonic_time_of(runtime, operation.created))

    def count(self, operation: Operation, at: float) -> None:
        if operation.state in ("done", "running") and operation.sections & {"bindings", "seats"}:
            self._moves.append((at, "bindings" not in operation.sections))

    def left(self, for_port: bool) -> int:
        self._moves = [move for move in self._moves if self._runtime.monotonic() - move[0] < HOUR_S]
        limit = self._rules.max_port_moves_per_hour if for_port else self._rules.max_swaps_per_hour
        return limit - sum(was_port == for_port for _, was_port in self._moves)
