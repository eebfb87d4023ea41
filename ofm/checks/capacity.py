"""How much of the fabric works."""

from __future__ import annotations

from collections.abc import Collection

from ofm.model.intent import Intent
from ofm.model.plant import Port, Wire


def capacity(intent: Intent, dark: Collection[Port] = ()) -> float:
    """The share of the links in force that have two working ends and their light."""
    total = sum(len(intent.peers(role)) for role in intent.links) // 2
    return 1 - len(broken_wires(intent, dark)) / total if total else 1.0


def broken_wires(intent: Intent, dark: Collection[Port] = ()) -> set[Wire]:
    broken = {wire for device in intent.failed if (role := intent.role_of(device)) for wire in intent.wires_of(role)}
    broken.update(Wire.between(port, far) for port in (*intent.failed_ports, *dark) if (far := intent.far_end(port)))
    return broken
