"""Short names for switches whose ids are too long to read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from ofm.topology.canonical import Host, Topology


def numbered(hosts: Iterable[Host]) -> Topology:
    """`switch.TIER.N`, counted from the root down, as Topograph names OCI's."""
    ordered = sorted(hosts, key=lambda host: (host.tiers[::-1], host.instance))
    names: dict[str, str] = {}
    counts: Counter[int] = Counter()
    for host in ordered:
        for tier, switch in enumerate(host.tiers, 1):
            if switch not in names:
                counts[tier] += 1
                names[switch] = f"switch.{tier}.{counts[tier]}"
    return Topology(tuple(ordered), names)
