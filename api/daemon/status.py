"""What `ofm status` and `GET /v1/fabric` show."""

from __future__ import annotations

import threading
from functools import lru_cache
from typing import Any

from api.daemon.leader import Leader
from ofm.checks.capacity import capacity
from ofm.control.state import FabricState
from ofm.names import natural
from ofm.planning.spares import unprotected

_working = threading.Lock()


def status_of(leader: Leader) -> dict[str, Any]:
    state, detector = leader.state, leader.detector
    owed = list(leader.controller.ledger.open.values())
    return {
        **summary(state),
        "view": f"{state.fingerprint}:{state.view_version}:{hash(detector.down)}",
        "down": sorted(detector.down),
        "unreachable": leader.observed.unreachable,
        "mode": detector.rules.mode,
        "paused": detector.paused,
        "last_cycle": detector.verdict,
        "alerts": [{"name": name, "message": message} for name, message in sorted(detector.alerts.items())],
        "proposals": list(detector.proposals.values()),
        "unsettled": [{"id": op.id, "state": op.state, "reason": op.reason} for op in owed if op.unsettled],
        "pending": [
            {"operation": op.id, "step": step, "error": error} for op in owed for step, error in op.pending.items()
        ],
        "publish_error": leader.controller.publishing.error,
    }


def summary(state: FabricState) -> dict[str, Any]:
    """The part that takes time on a large fabric. One reader works it out for each version; the others wait."""
    with _working:
        return _summary(state, state.view_version)


@lru_cache(maxsize=2)
def _summary(state: FabricState, version: int) -> dict[str, Any]:
    plant, intent = state.plant, state.intent
    tenants: dict[str, list[str]] = {}
    for role in sorted(intent.tenants, key=natural):
        tenants.setdefault(intent.tenants[role], []).append(role)
    return {
        "counts": state.fabric.counts(),
        "ocs": plant.ocs_units,
        "revision": state.now.revision,
        "capacity": capacity(state.now.shown, state.unconnected()),
        "bindings": dict(sorted(intent.bindings.items())),
        "spares": intent.free_spares(plant),
        "failed": sorted([*intent.failed, *map(str, intent.failed_ports)], key=natural),
        "maintenance": sorted(intent.parked, key=natural),
        "unprotected": list(unprotected(plant, intent)),
        "tenants": tenants,
        "quarantined": sorted(intent.quarantined, key=natural),
        "drift": [entry.to_json(plant) for entry in state.all_drift()],
    }
