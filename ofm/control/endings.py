"""Stores how an operation ended, with the steps that must follow, and says so."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ofm.control.events import Events
from ofm.control.follow_up import FollowUp
from ofm.control.ledger import Ledger
from ofm.control.runtime import Stopwatch
from ofm.model.edits import Edit
from ofm.model.operation import STEPS, Operation


class Endings:
    """It keeps nothing. `end` and `write` need the ledger held."""

    def __init__(self, ledger: Ledger, follow_up: FollowUp, events: Events) -> None:
        self._ledger, self._follow_up, self._events = ledger, follow_up, events

    def end(self, operation: Operation, watch: Stopwatch) -> Operation:
        """For a refusal, and for a plan that moves no light."""
        if operation.state == "refused":
            ended, edits = operation.refused(operation.reason), operation.facts
        else:
            ended, edits = replace(operation, state="done"), operation.edits
        return self.write(ended, edits, watch, moved=False, changed=bool(edits))

    def write(
        self, ended: Operation, edits: Sequence[Edit], watch: Stopwatch, *, moved: bool, changed: bool
    ) -> Operation:
        pending = self._follow_up.due(ended, moved, changed)
        ended = replace(ended, facts=(), pending=pending, timings_ms=watch.lap("switch"))
        self._ledger.write([ended], edits)
        return ended

    def announce(self, operation: Operation) -> None:
        swaps = "".join(f" {role} is now {device}." for role, device in operation.bindings.items())
        owes = f" It still owes {', '.join(operation.owed)}." if operation.owed else ""
        outcome = f" {operation.reason}" if operation.reason else swaps + owes if operation.state == "done" else ""
        skipped = dict.fromkeys(STEPS, 0.0) if operation.state == "done" and operation.stages else {}
        self._events.emit(
            "alert" if operation.state == "needs_attention" else "operation",
            f"{operation.kind} {operation.id}: {operation.state.replace('_', ' ')}.{outcome}",
            operation=operation.id,
            kind=operation.kind,
            state=operation.state,
            changed=not operation.unsettled and (operation.state == "done" or operation.rolls_forward),
            timings_ms={**skipped, **operation.timings_ms},
            devices=sorted({end.device for wire in operation.added for end in wire}),
        )
