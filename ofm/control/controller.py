"""The one loop: request, policy, plan, journal, light, subnet, publish."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ofm.control.events import Events
from ofm.control.executor import Executor, Timeouts, describe
from ofm.control.follow_up import FollowUp
from ofm.control.runtime import Runtime, Stopwatch, current_operation
from ofm.control.state import FabricState
from ofm.control.transaction import Transactions, new_ports, wires_in
from ofm.errors import BadInput, NotFound, NotLeader, OfmError, Refused, SwitchError, some
from ofm.interfaces.journal import Journal
from ofm.interfaces.optical import OpticalSwitch
from ofm.interfaces.scheduler import Publisher, Scheduler
from ofm.interfaces.subnet import SubnetManager
from ofm.model.edits import edits_between
from ofm.model.operation import Operation, Request, ocs_ports
from ofm.model.plant import Port, Wire
from ofm.planning import planner
from ofm.planning.drift import drift_on, sync_stage, wanted_on
from ofm.planning.policy import Degraded, Policy, Situation
from ofm.planning.stored_intent import stored_intent

MAX_SPARES_TRIED = 4


class Controller:
    def __init__(
        self,
        state: FabricState,
        journal: Journal,
        switches: Mapping[str, OpticalSwitch],
        policy: Policy,
        subnet: SubnetManager,
        publisher: Publisher,
        runtime: Runtime,
        schedulers: Sequence[Scheduler] = (),
        timeouts: Timeouts | None = None,
        events: Events | None = None,
    ) -> None:
        self.state = state
        self.journal = journal
        self.runtime = runtime
        self.events = events or Events(runtime)
        self.follow_up = FollowUp(state, journal, runtime, subnet, publisher, schedulers)
        self.executor = Executor(state.plant, switches, runtime, journal.require_leader, timeouts or Timeouts())
        self.dark_spares: frozenset[str] = frozenset()
        self.unsettled: dict[str, Operation] = {}
        self._policy = policy
        self._transactions = Transactions(state, journal, self.executor, subnet, self.events)
        self._writer = threading.Lock()
        self._retired = False
        self._in_doubt = True
        """Memory may be behind the journal: at start, and after a write that failed."""

    def settle(self) -> None:
        """Catch up with the journal, then finish or undo what it left open."""
        if self._in_doubt or self.unsettled:
            with self._writer:
                self._settle(retry_stuck=True)

    def submit(self, request: Request) -> Operation:
        """Run a request to its end. If the spare it chose stays dark, try the next."""
        operation = self._submit(request)
        for _ in range(MAX_SPARES_TRIED - 1):
            targets = self._dark_parts(operation) if not request.dry_run else []
            if not targets:
                break
            note = f"{some(targets)} did not come up in {operation.id}."
            for target in targets:
                operation = self._submit(Request("failover", {"target": target}, request.actor), (note,))
        return operation

    def retire(self, successor_check: Callable[[], object] = lambda: None) -> None:
        """Wait for the operation in flight, then take no more. If the check raises, carry on as before."""
        with self._writer:
            successor_check()
            self._retired = True

    def retry_pending(self) -> None:
        for operation in self.follow_up.retry():
            self.events.emit(
                "caught-up", f"{operation.kind} {operation.id}: no step is pending now.", operation=operation.id
            )

    def _submit(self, request: Request, notes: tuple[str, ...] = ()) -> Operation:
        watch = Stopwatch(self.runtime)
        operation = Operation(
            self.runtime.new_id(),
            request.kind,
            "planned",
            self.runtime.now(),
            request.actor,
            request.params,
            request.key,
        )
        operation = replace(operation, notes=notes)
        if request.dry_run:
            return replace(self._plan(operation, request), timings_ms=watch.lap("plan"))
        mark = current_operation.set(operation.id)
        self.follow_up.in_flight.add(operation.id)
        try:
            if known := self._answered(request):
                return known
            ended = self._move(self._drain(operation, request), request, watch)
            if ended.id != operation.id:
                return ended
            if not ended.unsettled and "dark_ports" not in ended.report:
                ended = self._finish(ended, watch)
            self._announce(ended)
            return ended
        finally:
            self.follow_up.in_flight.discard(operation.id)
            current_operation.reset(mark)

    def _move(self, operation: Operation, request: Request, watch: Stopwatch) -> Operation:
        with self._writer:
            self._settle(retry_stuck=False)
            if (known := self._answered(request)) and known.id != operation.id:
                return known
            if operation.state == "planned":
                operation = self._plan(operation, request)
            watch.lap("plan")
            self._in_doubt = True
            with self.state.moving():
                operation = self._fit_to_switches(operation)
                if operation.state == "planned" and operation.stages:
                    operation = replace(operation, state="running")
                    self.journal.record(operation)
                    self._announce(operation)
                    operation = self._transactions.forward(operation)
                else:
                    operation = self._transactions.end(operation, "refused" if operation.reason else "done")
            self._track(operation)
            self._in_doubt = False
            return replace(operation, timings_ms=watch.lap("switch"))

    def _plan(self, operation: Operation, request: Request) -> Operation:
        """Everything before the executor. A dry run is this alone."""
        plant, intent, fingerprint = self.state.plant, self.state.intent, self.state.fingerprint
        try:
            if request.kind == "sync":
                plan = self._plan_sync(request)
            else:
                decision = self._policy(
                    Situation(plant, intent, self.state.fabric.intent.links, self.dark_spares, self._earlier(request)),
                    request,
                )
                facts = edits_between(intent, decision.facts or intent)
                notes = operation.notes + decision.notes
                operation = replace(operation, facts=facts, notes=notes, report=decision.report)
                plan = planner.plan(plant, intent, decision)
        except Degraded as error:
            return _refused(replace(operation, facts=edits_between(intent, error.facts)), error)
        except (Refused, SwitchError) as error:
            return _refused(operation, error)
        checksum = plan.checksum(fingerprint)
        if request.checksum not in (None, checksum):
            return _refused(
                replace(operation, facts=()), "The fabric has changed since this plan was made. Plan again."
            )
        return replace(operation, **{**vars(plan), "notes": operation.notes + plan.notes}, checksum=checksum)

    def _plan_sync(self, request: Request) -> planner.Plan:
        plant, intent = self.state.plant, self.state.intent
        units = request.params.get("ocs") or plant.ocs_units
        if unknown := set(units) - set(plant.ocs_units):
            raise NotFound(f"The fabric has no OCS {some(sorted(unknown))}.")
        tables, errors = self.executor.read(units)
        if errors:
            raise Refused(describe(errors) + (" To sync the others, name them with --ocs." if tables else ""))
        drift = [d for ocs in sorted(tables) for d in drift_on(plant, ocs, wanted_on(plant, intent, ocs), tables[ocs])]
        stage, foreign = sync_stage(drift, bool(request.params.get("force")))
        left = f"Left alone: {some(foreign)}. One end is not in the fibers table; `ofm sync --force` takes it back."
        if foreign and not stage.pairs:
            raise Refused(left)
        removed, added = (tuple(wires_in(plant, side)) for side in (stage.disconnect, stage.connect))
        return planner.Plan((stage,) if stage.pairs else (), (), removed, added, notes=(left,) if foreign else ())

    def _fit_to_switches(self, operation: Operation) -> Operation:
        """Look before writing: the plan must start from what the switches really hold."""
        if operation.state != "planned" or not operation.stages:
            return operation
        try:
            ports = ocs_ports(operation.stages)
            self._require_free(ports)
            tables, errors = self.executor.read({ocs for ocs, _ in ports})
            if errors:
                raise Refused(describe(errors))
            stages = planner.fit(self.state.plant, operation.stages, tables, bool(operation.params.get("force")))
            self._require_free(ocs_ports(stages) if self.unsettled else set())
        except Refused as error:
            return _refused(operation, error)
        return replace(operation, stages=stages)

    def _require_free(self, ports: set[tuple[str, int]]) -> None:
        for stuck in list(self.unsettled.values()):
            if not ports.isdisjoint(ocs_ports(stuck.stages)):
                self._track(self._transactions.backward(stuck), announce=stuck)
                if stuck.id in self.unsettled:
                    raise Refused(f"Operation {stuck.id} needs attention, and holds some of the same ports.")

    def _settle(self, retry_stuck: bool) -> None:
        if self._retired:
            raise NotLeader("The controller is reloading or stopping. Send the request again.")
        if self._in_doubt:
            intent, corrections = stored_intent(self.state.fabric, self.journal.edits())
            if corrections:
                self.journal.record(None, corrections)
            self.state.reset(intent, self.journal.revision())
            open_ones = (op for op in self.journal.unfinished() if op.unsettled)
            self.unsettled = {op.id: op for op in open_ones if op.stages or op.id not in self.follow_up.in_flight}
        for operation in list(self.unsettled.values()):
            if operation.state == "running" or retry_stuck:
                self._in_doubt = True
                with self.state.moving():
                    self._track(self._resume(operation), announce=operation)
        self._in_doubt = False

    def _resume(self, operation: Operation) -> Operation:
        if not operation.stages:
            return self._transactions.end(_refused(operation, "The controller stopped while draining."), "refused")
        if operation.state == "needs_attention" or operation.reason:
            return self._transactions.backward(operation)
        noted = replace(operation, notes=(*operation.notes, "Resumed from the journal after an interruption."))
        return self._transactions.forward(noted, resumed=True)

    def _track(self, operation: Operation, announce: Operation | None = None) -> None:
        others = {name: other for name, other in self.unsettled.items() if name != operation.id}
        self.unsettled = {**others, operation.id: operation} if operation.unsettled else others
        if announce and announce.state != operation.state:
            self._announce(operation)

    def _drain(self, operation: Operation, request: Request) -> Operation:
        """Take the affected hosts out of service first. The journal knows, so that they are always released."""
        if not request.params.get("drain"):
            return operation
        preview = self._plan(operation, request)
        if preview.state != "planned" or not preview.hosts:
            return operation
        if not self.follow_up.schedulers:
            return _refused(operation, "There is nothing to drain: `publish` has no slurm or k8s engine.")
        operation = replace(operation, pending={"release": ""})
        self.journal.record(replace(operation, state="running"))
        intent = self.state.intent
        names = [(intent.role_of(host) or host) if self.state.by_role else host for host in preview.hosts]
        try:
            for scheduler in self.follow_up.schedulers:
                scheduler.drain(names, operation.id)
        except OfmError as error:
            return _refused(operation, f"Draining failed: {error}")
        return operation

    def _finish(self, operation: Operation, watch: Stopwatch) -> Operation:
        try:
            finished, down = self.follow_up.finish(operation, watch)
        except OfmError as error:  # The outcome is stored; only the record of the later steps is not.
            return replace(operation, notes=(*operation.notes, str(error)))
        fresh = new_ports(finished)
        if finished.kind == "failover" and finished.bindings and fresh and fresh <= _ends(down):
            finished = replace(finished, report={**finished.report, "dark_ports": sorted(fresh)})
        return finished

    def _dark_parts(self, operation: Operation) -> list[str]:
        dark = {Port(*port) for port in operation.report.get("dark_ports", ())}
        if operation.state != "done" or not dark:
            return []
        if operation.bindings and dark == new_ports(operation):
            return list(operation.bindings.values())
        return [str(port) for port in sorted(dark)]

    def _answered(self, request: Request) -> Operation | None:
        known = self.journal.by_key(request.actor, request.key) if request.key else None
        if known and (known.kind, dict(known.params)) != (request.kind, dict(request.params)):
            raise BadInput(f"That idempotency key was used for another request ({known.id}). Use a new key.")
        return known

    def _earlier(self, request: Request) -> Operation | None:
        if "operation" not in request.params:
            return None
        if found := self.journal.get(request.params["operation"]):
            return found
        raise NotFound(f"There is no operation {request.params['operation']!r}. `ofm history` lists them.")

    def _announce(self, operation: Operation) -> None:
        swaps = "".join(f" {role} is now {device}." for role, device in operation.bindings.items())
        message = f"{operation.kind} {operation.id}: {operation.state.replace('_', ' ')}."
        self.events.emit(
            "alert" if operation.state == "needs_attention" else "operation",
            message + (f" {operation.reason}" if operation.reason else swaps if operation.state == "done" else ""),
            operation=operation.id,
            kind=operation.kind,
            state=operation.state,
            changed=not operation.unsettled and (operation.state == "done" or operation.kind == "failover"),
            timings_ms=dict(operation.timings_ms),
            devices=sorted({end.device for wire in operation.added for end in wire}),
        )


def _refused(operation: Operation, why: object) -> Operation:
    reason = f"{why} Nothing was moved."
    return replace(operation, state="refused", reason=reason, stages=(), edits=(), removed=(), added=(), hosts=())


def _ends(wires: frozenset[Wire]) -> set[Port]:
    return {end for wire in wires for end in wire}
