"""The plans that `ofm fault` would make."""

from __future__ import annotations

from ofm.control.controller import Controller
from ofm.detection.attempts import ACTOR
from ofm.model.operation import Operation, Request


class Previews:
    """It belongs to the detector. A plan is kept while each cycle asks for it, and nothing that it rests on changes."""

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._plans: dict[tuple[object, ...], Operation] = {}
        self._last: dict[tuple[object, ...], Operation] = {}

    def begin_cycle(self) -> None:
        self._last, self._plans = self._plans, {}

    def of(self, target: str, evidence: str | None = None) -> Operation:
        state, observed = self._controller.state, self._controller.observed
        dark = frozenset(port for port in observed.dark_ports() if state.intent.is_free(port.device))
        key = target, evidence, state.fingerprint, tuple(self._controller.ledger.trails()), dark, observed.suspected()
        request = Request("failover", {"target": target}, ACTOR, evidence=evidence)
        self._plans[key] = self._plans.get(key) or self._last.get(key) or self._controller.preview(request)
        return self._plans[key]
