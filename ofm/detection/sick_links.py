"""What to say of each link that works and is sick, and whether a spare port would help it."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ofm.detection.standing import MAX_OF_A_KIND
from ofm.health.assessment import Health
from ofm.health.diagnosis import Finding
from ofm.model.intent import BY_ERRORS, Intent
from ofm.model.operation import Operation
from ofm.model.plant import Port


def sick_links(
    health: Health, intent: Intent, preview: Callable[[str], Operation]
) -> Iterator[tuple[str, str, Finding | None]]:
    """Each alert's name and message, with its finding if a move would help."""
    for finding in health.findings[:MAX_OF_A_KIND]:
        port, advice, helps = finding.movable, "", False
        if port and finding.evidence == BY_ERRORS and _was_moved_for_errors(intent, port):
            advice = f" Its link was moved before, and that did not help: check {intent.far_end(port)} too."
        elif port and intent.far_end(port):
            helps = bool((plan := preview(str(port))).stages)
            advice = f" `ofm fault {port}` moves its link to a spare port." if helps else f" {plan.reason}"
        yield f"sick/{finding.part}", finding.message + advice, finding if helps else None
    if len(health.findings) > MAX_OF_A_KIND:
        yield "sick/more", f"{len(health.findings) - MAX_OF_A_KIND} more links are sick. `ofm health` lists them.", None


def _was_moved_for_errors(intent: Intent, port: Port) -> bool:
    place = intent.role_port(port)
    left = (each for each in intent.failed_ports if each.device == port.device)
    return bool(place and place.name != port.name) and any(intent.condemned.get(str(p)) == BY_ERRORS for p in left)
