"""A failover whose spare, or spare port, does not come up."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ofm.control.ledger import Ledger
from ofm.errors import some
from ofm.model.edits import edits_between
from ofm.model.operation import Operation
from ofm.model.plant import Part, Port

MAX_SPARES_TRIED = 4


def condemn(ledger: Ledger, operation_id: str, dark: Collection[Port], evidence: str) -> None:
    """Mark what stayed dark as failed. Whoever asked for the failover decides whether to try the next spare."""
    with ledger.held() as now:
        operation = ledger.open[operation_id]
        operation = replace(operation, report={**operation.report, "dark_ports": sorted(dark)})
        note = f"{some(dark_parts(operation))} did not come up, and is now marked as failed."
        operation, marked = replace(operation, notes=(*operation.notes, note)), now.intent
        for part in dark_parts(operation):
            marked = marked if marked.is_failed(part) else marked.mark_failed(part, evidence)
        ledger.write([operation], edits_between(now.intent, marked))


def dark_parts(operation: Operation) -> list[Part]:
    dark = {Port(*port) for port in operation.report.get("dark_ports", ())}
    if dark and operation.bindings and dark == operation.new_ports:
        return list(operation.bindings.values())
    return [*sorted(dark)]
