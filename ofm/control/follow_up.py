"""The steps after the light has moved. They are retried until they succeed, and never undo it."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

from ofm.control.runtime import Runtime, Stopwatch
from ofm.control.state import FabricState
from ofm.errors import OfmError
from ofm.interfaces.journal import Journal
from ofm.interfaces.scheduler import Publisher, Scheduler
from ofm.interfaces.subnet import LinksDown, SubnetChange, SubnetManager
from ofm.model.operation import Operation
from ofm.model.plant import Wire

log = logging.getLogger("ofm")


class FollowUp:
    def __init__(
        self,
        state: FabricState,
        journal: Journal,
        runtime: Runtime,
        subnet: SubnetManager,
        publisher: Publisher,
        schedulers: Sequence[Scheduler] = (),
    ) -> None:
        self._state = state
        self._journal = journal
        self._runtime = runtime
        self.subnet = subnet
        self._publisher = publisher
        self.schedulers = schedulers
        self._publishing = threading.Lock()
        self._published: int | None = None
        self.publish_error: str | None = None
        self.in_flight: set[str] = set()
        """Operations that a request is still working on. The retry job leaves them alone."""

    def finish(self, operation: Operation, watch: Stopwatch | None = None) -> tuple[Operation, frozenset[Wire]]:
        """Try each pending step once. Also returns the links that the subnet found down."""
        if not operation.pending:
            return operation, frozenset()
        steps: dict[str, Callable[[Operation], str | None]] = {
            "subnet": self._converge,
            "publish": lambda _: self.publish(),
            "release": self._release,
        }
        pending, notes, timings = {}, list(operation.notes), operation.timings_ms
        down: frozenset[Wire] = frozenset()
        for step in operation.pending:
            try:
                if step == "release" and "subnet" in pending:
                    raise OfmError("the hosts stay drained until the subnet has converged.")
                if note := steps[step](operation):
                    notes.append(note)
            except Exception as error:  # A plug-in's bug must not lose the step.
                pending[step] = _explain(error)
                down = error.links if isinstance(error, LinksDown) else down
            timings = watch.lap(step) if watch else timings
        finished = replace(operation, pending=pending, notes=tuple(notes), timings_ms=timings)
        if finished != operation:
            self._journal.record(finished)
        return finished, down

    def retry(self) -> list[Operation]:
        """Try everything that is owed. Returns the operations that it completed."""
        completed = []
        busy = set(self.in_flight)
        for operation in self._journal.unfinished():
            if not operation.unsettled and operation.id not in busy | self.in_flight:
                finished, _ = self.finish(self._journal.get(operation.id) or operation)
                if not finished.pending:
                    completed.append(finished)
        if self._published != self._state.view_version and not self.in_flight:
            known = self.publish_error
            try:
                self.publish()
            except Exception as error:
                if str(error) != known:
                    log.warning("Publishing failed, and will be retried: %s", _explain(error))
        return completed

    def publish(self) -> None:
        with self._publishing:
            version = self._state.view_version
            if version == self._published:
                return
            self._journal.require_leader()
            try:
                self._publisher.publish(self._state.topology)
            except Exception as error:
                self.publish_error = str(error)
                raise
            self._published, self.publish_error = version, None

    def _converge(self, operation: Operation) -> str | None:
        intent = self._state.intent
        # A later operation may have replaced some of these links; those can never be proved.
        up = [wire for wire in operation.added if intent.far_end(wire.a) == wire.b and intent.works(wire)]
        down = [wire for wire in operation.removed if intent.far_end(wire.a) != wire.b]
        return self.subnet.converge(SubnetChange(operation.id, self._state.plant, intent, up, down))

    def _release(self, operation: Operation) -> None:
        for scheduler in self.schedulers:
            scheduler.release(operation.id)


def _explain(error: Exception) -> str:
    if isinstance(error, OfmError):
        return str(error)
    log.error("A later step failed unexpectedly.", exc_info=error)
    return f"{type(error).__name__}: {error}"
