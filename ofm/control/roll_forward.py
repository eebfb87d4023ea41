"""A failover. Its edits are committed first, each OCS takes its part as it can, and the rest stays owed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ofm.control.endings import Endings
from ofm.control.ledger import Ledger, debts_of
from ofm.control.runtime import Stopwatch
from ofm.control.state import Debt, FabricState, Snapshot
from ofm.errors import describe
from ofm.model.edits import edited, edits_between
from ofm.model.intent import Intent
from ofm.model.operation import Operation, ocs_ports, switch_step
from ofm.planning.cross_connects import stage_of
from ofm.planning.trails import carry_over, ports_in


class RollForward:
    """It keeps nothing. Each failover calls it from its own thread."""

    def __init__(self, state: FabricState, ledger: Ledger, endings: Endings) -> None:
        self._state, self._ledger, self._endings = state, ledger, endings

    def is_being_traded(self, device: str) -> bool:
        """A voluntary swap is moving this device's light. Whichever way that ends changes what must be done."""
        return any(op.trail and device in op.traded_devices for op in self._ledger.open.values())

    def run(self, operation: Operation, watch: Stopwatch) -> Operation | None:
        """None if the plan is stale."""
        devices = {edit.key[0] for edit in (*operation.facts, *operation.edits)}
        with self._ledger.held() as before:
            traded = any(map(self.is_being_traded, devices))
            if not traded:
                if operation.basis != before.fingerprint:
                    return None
                if not operation.stages and not self._has_links_on_a_trail(operation):
                    return self._endings.end(operation, watch)
                operation = self._commit(operation, before)
                after = self._state.now
        if traded:
            self._ledger.bell.wait(lambda: not any(map(self.is_being_traded, devices)))
            return None
        self._endings.announce(operation)
        return self.finish(operation, watch, None if before.in_force.interim else (before.intent, after))

    def _has_links_on_a_trail(self, operation: Operation) -> bool:
        """A role with no links in the intent may already have some from a change that is under way."""
        linked = {port.device for port in ports_in(self._ledger.trails().values())}
        return operation.state != "refused" and not linked.isdisjoint(operation.traded_devices)

    def _commit(self, operation: Operation, now: Snapshot) -> Operation:
        plant, others = self._state.plant, []
        if trails := self._ledger.trails():
            roles = sorted({edit.key[0] for edit in operation.edits if edit.section in ("bindings", "seats")})
            carried, step = carry_over(plant, now.intent, edited(now.intent, operation.edits), roles, trails)
            others = [replace(self._ledger.open[n], trail=t) for n, t in carried.items() if t != trails[n]]
            others = [op.passed(wire for past in op.trail for side in past for wire in side) for op in others]
            operation = replace(operation, stages=(stage_of(plant, step),), removed=step.gone, added=step.new)
        operation = replace(operation, state="running", owed=ocs_ports(operation.stages[0].pairs))
        self._ledger.write([operation, *others], operation.edits, debts_of(operation))
        return operation

    def finish(
        self, operation: Operation, watch: Stopwatch, commit: tuple[Intent, Snapshot] | None = None
    ) -> Operation:
        """`commit` is the intent before it and the snapshot after it, if it may still be taken back."""
        debts = self._state.now.debts.get(operation.id, {})
        self._await_writers(debts)
        with self._ledger.held() as now:
            unmoved = debts and not any(debt.touched for debt in debts.values())
            if unmoved and commit and now.in_force is commit[1].in_force:
                return self._take_back(operation, commit[0], debts, watch)
            owed = {ocs: ports for ocs, debt in debts.items() if (ports := debt.ports)}
            steps = {switch_step(ocs): debts[ocs].error or f"{ocs} has not answered yet." for ocs in owed}
            ended = replace(operation, state="done", owed=owed, pending={**steps, **operation.pending})
            return self._endings.write(ended, (), watch, moved=True, changed=True)

    def _await_writers(self, debts: Mapping[str, Debt]) -> None:
        """Until each has tried. Once light has moved, one that is silent, or lags behind the rest, is left to it."""
        bell, observed = self._ledger.bell, self._state.observed

        def waiting() -> list[str]:
            return [ocs for ocs, debt in debts.items() if not debt.tried]

        def moved() -> bool:
            return any(debt.touched and (debt.tried or debt.paid) for debt in debts.values())

        while not bell.wait(lambda: not waiting() or moved(), observed.timeouts.straggler_s):
            pass  # A writer marks its debt as paid a moment before it rings.
        while (left := waiting()) and not all(map(observed.is_silent, left)):
            if not bell.wait(lambda: len(waiting()) < len(left), observed.timeouts.straggler_s):
                return

    def _take_back(
        self, operation: Operation, before: Intent, debts: Mapping[str, Debt], watch: Stopwatch
    ) -> Operation:
        """No OCS took any part, so there is no swap to roll forward. The spare is freed, and the facts stay."""
        why = describe({ocs: debt.error or "" for ocs, debt in debts.items()})
        ended = replace(operation, owed={})
        if any(debt.sent for debt in debts.values()):
            ended = replace(ended.without_a_move(why), state="rolled_back")
        else:
            ended = ended.refused(why)
        edits = edits_between(self._state.intent, edited(before, operation.facts))
        return self._endings.write(ended, edits, watch, moved=False, changed=True)
