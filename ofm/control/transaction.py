"""Carries a journaled operation to an end: done, rolled back, or in need of attention."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ofm.control.events import Events
from ofm.control.executor import Executor
from ofm.control.state import FabricState
from ofm.errors import SubnetError, SwitchError, some
from ofm.interfaces.journal import Journal
from ofm.interfaces.subnet import SubnetChange, SubnetManager
from ofm.model.edits import Edit, edited
from ofm.model.operation import Operation, State
from ofm.model.plant import CrossConnect, Plant, Port, Wire


class Transactions:
    def __init__(
        self, state: FabricState, journal: Journal, executor: Executor, subnet: SubnetManager, events: Events
    ) -> None:
        self._state = state
        self._journal = journal
        self._executor = executor
        self._subnet = subnet
        self._events = events

    def forward(self, operation: Operation, resumed: bool = False) -> Operation:
        """Apply the stages from the one in flight. Ends committed, or undone as far as it can be."""
        try:
            for index in range(operation.stage, len(operation.stages)):
                if index > operation.stage:
                    self._converge_after(operation)
                    operation = self._at_stage(operation, index)
                if index == 0 and not resumed:
                    self._executor.apply(operation.stages[0])
                else:
                    self._executor.reach(operation.stages[index])
        except (SwitchError, SubnetError) as error:
            return self.backward(replace(operation, reason=str(error)))
        dark = self._executor.dark_ports(operation.added, new_ports(operation))
        if dark and operation.kind != "failover":
            # What it replaces still works, so a dark newcomer would only make things worse.
            return self.backward(replace(operation, reason=f"No light comes from {some(sorted(dark))}."))
        report = {**operation.report, "dark_ports": sorted(dark)} if dark else operation.report
        return self.end(replace(operation, report=report), "done")

    def backward(self, operation: Operation) -> Operation:
        cause = (operation.reason or "").partition(" Undoing it failed too:")[0]
        try:
            for index in range(operation.stage, -1, -1):
                if index < operation.stage:
                    operation = self._at_stage(operation, index)
                self._executor.reach(operation.stages[index].reversed())
        except SwitchError as error:
            reason = f"{cause} Undoing it failed too: {error} It will be undone when the switch answers."
            return self.end(replace(operation, reason=reason), "needs_attention")
        return self.end(replace(operation, reason=f"{cause} Every switch was put back."), "rolled_back")

    def end(self, operation: Operation, state: State) -> Operation:
        """Store the outcome together with its edits, then let the rest of the controller see them."""
        edits: tuple[Edit, ...] = operation.edits if state == "done" else operation.facts
        pending = {"subnet": ""} if state == "done" and (operation.added or operation.removed) else {}
        if edits or (state == "done" and operation.stages):
            pending["publish"] = ""
        ended = replace(operation, state=state, facts=(), pending={**pending, **operation.pending})
        self._journal.record(ended, edits)
        self._state.commit(edits, operation.stages if state == "done" else ())
        return ended

    def _at_stage(self, operation: Operation, index: int) -> Operation:
        operation = replace(operation, stage=index)
        self._journal.record(operation)
        message = f"{operation.kind} {operation.id}: stage {index + 1} of {len(operation.stages)}."
        self._events.emit("stage", message, operation=operation.id)
        return operation

    def _converge_after(self, operation: Operation) -> None:
        plant, stage = self._state.plant, operation.stages[operation.stage]
        after = edited(self._state.intent, operation.edits)
        up = [wire for wire in wires_in(plant, stage.connect) if after.works(wire)]
        try:
            self._subnet.converge(SubnetChange(operation.id, plant, after, up, wires_in(plant, stage.disconnect)))
        except SubnetError as error:
            raise SubnetError(f"The subnet did not converge after stage {operation.stage + 1}: {error}") from None


def wires_in(plant: Plant, pairs: Iterable[CrossConnect]) -> list[Wire]:
    ours = (pair for pair in pairs if plant.owns(pair))
    return sorted({Wire.between(plant.senders[p.ocs][p.ingress], plant.receivers[p.ocs][p.egress]) for p in ours})


def new_ports(operation: Operation) -> set[Port]:
    """The spare's ports, or the spare port, that the operation brings into use."""
    if not any(edit.section in ("bindings", "seats") for edit in operation.edits) or len(operation.stages) > 1:
        return set()
    before = {end for wire in operation.removed for end in wire}
    return {end for wire in operation.added if not before.isdisjoint(wire) for end in wire} - before
