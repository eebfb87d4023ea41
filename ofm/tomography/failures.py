"""What the probes that ended in an error say: which rail, host or pair never worked."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ofm.tomography.matrix import Measurements
from ofm.tomography.suspects import MAX_PAIRS, Suspect

MIN_FAILED_PEERS = 2
"""One failure cannot tell a host from its pair."""


def never_worked(data: Measurements) -> Iterator[Suspect]:
    """A failure counts only against a far end that works with others. If none does, the tool may be at fault."""
    n = len(data.hosts)
    for rail in np.unique(data.errors[:, 0]).tolist() if len(data.gbps) else ():
        name, on_rail = data.rails[rail], data.rail == rail
        if not on_rail.any():
            yield Suspect("rail", name, 1.0, False, name)
            continue
        tried = data.errors[data.errors[:, 0] == rail]
        src, dst = np.divmod(np.setdiff1d(tried[:, 1] * n + tried[:, 2], (data.src * n + data.dst)[on_rail]), n)
        sends, receives = (np.bincount(ends[on_rail], minlength=n) > 0 for ends in (data.src, data.dst))
        mute = ~sends & (np.bincount(src[receives[dst]], minlength=n) >= MIN_FAILED_PEERS)
        deaf = ~receives & (np.bincount(dst[sends[src]], minlength=n) >= MIN_FAILED_PEERS)
        for kind, dead, other_way in (("sender", mute, deaf), ("receiver", deaf, mute)):
            for host in np.flatnonzero(dead):
                yield Suspect(kind, data.hosts[host], 1.0, False, name, one_way=not other_way[host])
        left = ~mute[src] & ~deaf[dst]
        failed = set(zip(src[left].tolist(), dst[left].tolist(), strict=True))
        for a, b in sorted((a, b) for a, b in failed if a < b or (b, a) not in failed)[:MAX_PAIRS]:
            arrow = "<->" if (b, a) in failed else "->"
            yield Suspect("pair", f"{data.hosts[a]}{arrow}{data.hosts[b]}", 1.0, False, name, one_way=arrow == "->")
