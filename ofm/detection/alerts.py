"""The detector's words."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from ofm.control.controller import Controller
from ofm.detection.evidence import dark_by_device
from ofm.errors import some
from ofm.model.intent import Intent
from ofm.model.operation import Operation

MAX_LINK_ALERTS = 50


def standing_alerts(controller: Controller, suspects: Collection[str]) -> dict[str, str]:
    """What is wrong, apart from the parts that the detector may act on."""
    state, observed, alerts = controller.state, controller.observed, {}
    intent = state.now.in_force
    for name in filter(intent.is_free, dark_by_device(intent, observed)):
        alerts[f"dark-spare/{name}"] = f"Spare {name} has dark ports. Check it before it is needed."
    alerts |= {f"unreachable/{ocs}": why for ocs, why in observed.unreachable.items()}
    for ocs in (ocs for ocs, reading in observed.units.items() if reading.light.blind):
        alerts[f"blind/{ocs}"] = f"{ocs} reads every port as dark. Its monitors are ignored until that ends."
    missing = (w for w in observed.subnet.missing if intent.has_wire(w) and all(str(end) not in suspects for end in w))
    for wire in sorted(filter(intent.works, missing))[:MAX_LINK_ALERTS]:
        alerts[f"link/{wire}"] = f"{wire} is down, and the light does not show which end. Use `ofm fault DEVICE:PORT`."
    if observed.subnet.error:
        alerts["subnet"] = f"The subnet cannot be read. {observed.subnet.error}"
    if drifted := sorted({entry.pair.ocs for entry in state.all_drift()}):
        alerts["drift"] = f"The cross-connects of {some(drifted)} differ from the intent. See `ofm status`."
    for operation in controller.ledger.open.values():
        for ocs in operation.owed if operation.state == "done" else ():
            alerts[f"owed/{ocs}"] = f"Some links stay down until {ocs} takes its part of {operation.id}."
    return alerts


def marked(target: str, intent: Intent, plan: Operation) -> str:
    until = "it has stayed up, or " if target in intent.condemned else ""
    return f"{target} is marked as failed until {until}`ofm repair {target}`. {plan.reason}"


def rebooting(target: str) -> str:
    return f"{target} is down. It may be rebooting; `ofm fault {target}` replaces it."


def capped(target: str) -> str:
    return f"{target} is down, and left to you: this hour's automatic moves are used up."


def proposed(target: str, plan: Operation, mode: str, paused: bool) -> tuple[str, dict[str, Any]]:
    """The alert, and the proposal."""
    swaps = ", ".join(f"give {role} to {spare}" for role, spare in plan.bindings.items()) or "move its link"
    would = f"ofm would {swaps}." if plan.state == "planned" else plan.reason
    how = (
        "It is paused."
        if paused
        else f"Run `ofm approve {target}`."
        if mode == "approve"
        else "Shadow mode moves nothing."
    )
    proposal = {"target": target, "would": would, "bindings": plan.bindings, "checksum": plan.checksum}
    return f"{target} is down. {would} {how}", proposal


def not_moved(target: str) -> str:
    return f"{target} is down, and the last try to move it failed. `ofm history` says why. It will be tried again."


def coming_back(target: str) -> str:
    return f"{target} is up again. It stays marked as failed until it has stayed up for a while."


def idle(controller: Controller, waiting: bool, alerting: bool) -> str:
    if waiting:
        return "No action: waiting out the hold-down."
    if alerting:
        return "No action: see the alerts."
    if unfinished := list(controller.ledger.open):
        return f"No action: no new fault is seen, but some work is unfinished ({some(unfinished, 3)})."
    return "No action: all is well."
