"""Which policy answers which kind of request."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ofm.errors import BadInput
from ofm.model.operation import Request
from ofm.model.plant import Port
from ofm.planning.policy import Decision, Situation
from policies import failover, isolation, maintenance, undo
from policies.topology import reshape, rewire, steering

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


def _role(now: Situation, params: Params) -> str:
    return maintenance.role_named(now.plant, now.intent, params["role"])


def _apply(now: Situation, params: Params) -> Decision:
    name = _any_case(now)

    def end(row: Params, side: str) -> Port:
        return Port(name(row[f"{side}_device"]), row.get(f"{side}_port", ""))

    rows = [(_where(row, "links", index), end(row, "a"), end(row, "b")) for index, row in enumerate(params["links"])]
    return rewire.apply_links(now.plant, now.intent, rows, params.get("min_capacity"))


def _undo(now: Situation, params: Params) -> Decision:
    assert now.earlier
    return undo.undo(now.plant, now.intent, now.earlier, params.get("min_capacity"))


def _layer(now: Situation, params: Params) -> reshape.LeafLayer:
    return reshape.LeafLayer.of(now.plant, now.intent, now.as_cabled, params.get("tenant"))


def _steer(now: Situation, params: Params) -> Decision:
    name = _any_case(now)
    flows = [
        (_where(row, "demand", i), name(row["src"]), name(row["dst"]), row["gbps"])
        for i, row in enumerate(params["demand"])
    ]
    return steering.steer(_layer(now, params), flows, params.get("link_gbps", 400), params.get("min_capacity"))


def _where(row: Params, field: str, index: int) -> str:
    return row.get("where") or f"{field}[{index}]"


def _any_case(now: Situation) -> Callable[[str], str]:
    names = {name.casefold(): name for name in now.plant.devices}
    return lambda given: names.get(given.casefold(), given)


POLICIES: dict[str, Callable[[Situation, Params], Decision]] = {
    "failover": _failover,
    "repair": _repair,
    "replace": lambda now, p: maintenance.replace_role(
        now.plant, now.intent, _role(now, p), p.get("spare"), now.dark_spares
    ),
    "restore": lambda now, p: maintenance.restore_role(now.plant, now.intent, _role(now, p)),
    "roll": lambda now, p: maintenance.roll_step(now.plant, now.intent, p["tier"], p.get("after"), now.dark_spares),
    "apply": _apply,
    "undo": _undo,
    "reshape": lambda now, p: reshape.reshape(
        _layer(now, p), p["shape"], p.get("dimensions", ()), p.get("min_capacity")
    ),
    "steer": _steer,
    "isolate": lambda now, p: isolation.isolate(now.plant, now.intent, p["tenant"], p["hosts"]),
    "release": lambda now, p: isolation.release(now.plant, now.intent, p["target"]),
    "quarantine": lambda now, p: isolation.quarantine(now.plant, now.intent, p["host"]),
}


def decide(now: Situation, request: Request) -> Decision:
    if request.kind not in POLICIES:
        raise BadInput(f"There is no operation of kind {request.kind!r}.")
    return POLICIES[request.kind](now, request.params)
