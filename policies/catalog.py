"""Which policy answers which kind of request."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ofm.errors import BadInput
from ofm.operation import Request
from ofm.plant import Port
from ofm.policy import Decision, Situation
from policies import failover

Params = Mapping[str, Any]


def _failover(now: Situation, params: Params) -> Decision:
    device, port = now.plant.part(params["target"])
    if port is None:
        return failover.fail_over(now.plant, now.intent, device, now.dark_spares)
    return failover.fail_port(now.plant, now.intent, Port(device, port))


def _repair(now: Situation, params: Params) -> Decision:
    device, port = now.plant.part(params["target"])
    if port is None:
        return failover.repair(now.plant, now.intent, device)
    return failover.repair_port(now.plant, now.intent, Port(device, port))


POLICIES: dict[str, Callable[[Situation, Params], Decision]] = {
    "failover": _failover,
    "repair": _repair,
}


def decide(now: Situation, request: Request) -> Decision:
    if request.kind not in POLICIES:
        raise BadInput(f"There is no operation of kind {request.kind!r}.")
    return POLICIES[request.kind](now, request.params)
