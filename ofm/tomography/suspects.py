"""Slow senders, receivers and pairs in one matrix.

A rate is judged against its peers: those inside a group, or those between the same two groups.
It must fall short by a real margin, and by more than noise would give in so many comparisons.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ofm.tomography.matrix import Array, Matrix, median, row_medians, spread

MIN_SHORTFALL = 0.18
FALSE_ALARMS = 0.001
"""The chance that noise alone accuses something of one kind."""
MIN_PEERS = 3
MAX_PAIRS = 1000
MAX_GROUPS_COMPARED = 64
MEDIAN_NOISE = 1.25


class Suspect(NamedTuple):
    kind: str
    name: str
    shortfall: float
    retested: bool
    rail: str = ""
    size: str = ""
    one_way: bool = False
    cannot_tell_from: tuple[str, ...] = ()


def beyond_noise(comparisons: int, samples: int) -> float:
    """In standard deviations. Student's t, as the deviation is itself estimated."""
    from scipy.special import stdtrit

    return float(-stdtrit(max(4, samples / 2.5), FALSE_ALARMS / max(comparisons, 1)))


def find_suspects(matrix: Matrix, hosts: Sequence[str], labels: Array) -> list[Suspect]:
    same = labels[:, None] == labels
    inside, across = median(matrix.gbps[same]), median(matrix.gbps[~same])
    relative = matrix.gbps / np.where(same, inside, across)
    by_block = matrix.gbps / _block_levels(matrix.gbps, labels, np.where(same, inside, across))
    noise, measured = spread(by_block), int((matrix.samples > 0).sum())
    found, blamed = [], []
    for kind, rates, retested in (("sender", relative, matrix.retested), ("receiver", relative.T, matrix.retested.T)):
        shortfalls = _host_shortfalls(rates, same, noise * beyond_noise(len(hosts), measured))
        blamed.append(shortfalls > 0)
        found += [
            Suspect(kind, hosts[h], float(shortfalls[h]), bool(retested[h].any()))
            for h in np.flatnonzero(shortfalls).tolist()
        ]
    missing = 1 - by_block
    missing[blamed[0], :] = missing[:, blamed[1]] = np.nan
    found += _slow_pairs(matrix, hosts, missing, noise * beyond_noise(measured, measured))
    both_ways = {s.name for s in found if s.kind == "sender"} & {s.name for s in found if s.kind == "receiver"}
    return [
        s._replace(
            rail=matrix.rail, size=matrix.size, one_way=s.one_way if s.kind == "pair" else s.name not in both_ways
        )
        for s in found
    ]


def _block_levels(gbps: Array, labels: Array, usual: Array) -> Array:
    count = labels.max() + 1
    if not 1 < count <= MAX_GROUPS_COMPARED:
        return usual
    members = [np.flatnonzero(labels == group) for group in range(count)]
    levels = np.full((count, count), np.nan)
    for a, rows in enumerate(members):
        band = gbps[rows]
        for b, columns in enumerate(members):
            if len(rows) * len(columns) >= 9:
                levels[a, b] = median(band[:, columns].ravel())
    chosen = levels[labels[:, None], labels]
    return np.where(np.isnan(chosen), usual, chosen)


def _host_shortfalls(rates: Array, same: Array, limit: float) -> Array:
    """A host that is fine within its group is not slow itself, however slow its group is to the rest."""

    def shortfall(chosen: Array) -> tuple[Array, Array, Array]:
        middle, counts = row_medians(chosen)
        gap = 1 - middle
        return gap, counts, gap > np.maximum(MIN_SHORTFALL, MEDIAN_NOISE * limit / np.sqrt(np.maximum(counts, 1)))

    gap, counts, slow = shortfall(rates)
    slow &= counts >= MIN_PEERS
    if not same.all():
        near_gap, near_counts, near_slow = shortfall(np.where(same, rates, np.nan))
        slow = (slow & ~(near_gap < MIN_SHORTFALL / 2)) | (near_slow & (near_counts >= MIN_PEERS))
        gap = np.fmax(gap, near_gap)
    return np.where(slow, gap, 0)


def _slow_pairs(matrix: Matrix, hosts: Sequence[str], missing: Array, limit: float) -> Iterator[Suspect]:
    one = missing > np.maximum(
        MIN_SHORTFALL, limit * np.minimum(1, MEDIAN_NOISE / np.sqrt(np.maximum(matrix.samples, 1)))
    )
    both = ((missing + missing.T) / 2 > max(MIN_SHORTFALL, limit / np.sqrt(2))) & (
        np.minimum(missing, missing.T) > MIN_SHORTFALL
    )
    cells = np.argwhere(np.triu(both) | (one & ~both))
    for a, b in cells[np.argsort(-missing[cells[:, 0], cells[:, 1]])[:MAX_PAIRS]]:
        name = f"{hosts[a]}{'<->' if both[a, b] else '->'}{hosts[b]}"
        yield Suspect("pair", name, float(missing[a, b]), bool(matrix.retested[a, b]), one_way=not both[a, b])
