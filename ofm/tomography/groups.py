"""Groups of hosts that are faster among themselves than with the rest."""

from __future__ import annotations

import numpy as np

from ofm.tomography.matrix import Array, Matrix, median, row_medians, spread

MIN_SEPARATION = 0.1
SLOW_HOST = 0.15
MIN_FILLED = 0.5
"""With fewer pairs measured in either direction, clustering would only find the pattern of the gaps."""


def find_groups(matrix: Matrix) -> Array:
    """A group number for each host. All zero when the data shows no groups."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    n, none = matrix.hosts, np.zeros(matrix.hosts, int)
    if 2 * len(matrix.gbps) < MIN_FILLED * n * (n - 1):
        return none
    rates = _without_slow_hosts(np.log(matrix.square()))
    affinity = (np.where(np.isnan(rates), rates.T, rates) + np.where(np.isnan(rates.T), rates, rates.T)) / 2
    if n < 4 or np.isnan(affinity).sum() - n > (1 - MIN_FILLED) * n * (n - 1):
        return none
    typical = median(affinity)
    tree = linkage(squareform(np.nanmax(affinity) - np.nan_to_num(affinity, nan=typical), checks=False), "average")
    gaps = np.diff(tree[:, 2])
    for cut in np.argsort(-gaps)[:3]:
        labels = _adopt_loners(fcluster(tree, tree[cut, 2], "distance") - 1, affinity)
        same = labels[:, None] == labels
        if gaps[cut] < MIN_SEPARATION / 2 or same.all():
            continue
        inside, across = median(rates[same]), median(rates[~same])
        noise = spread(rates - np.where(same, inside, across))
        if inside - across > max(MIN_SEPARATION, 2.5 * noise):
            return labels
    return none


def _without_slow_hosts(rates: Array) -> Array:
    """A host that is slow to everyone would otherwise look like a group of its own."""
    for _ in ("senders", "receivers"):
        best = -np.sort(-rates, axis=1)[:, min(1, len(rates) // 8)]
        shortfall = np.nan_to_num(median(best) - best)
        rates = (rates + np.where(shortfall > SLOW_HOST, shortfall, 0)[:, None]).T
    return rates


def _adopt_loners(labels: Array, affinity: Array) -> Array:
    """A lone host joins the group that it is clearly fastest with. With under two real groups, there are none."""
    real = np.flatnonzero(np.bincount(labels) > 1)
    if len(real) < 2:
        return np.zeros_like(labels)
    loners = np.flatnonzero(~np.isin(labels, real))
    towards = np.nan_to_num([row_medians(affinity[loners][:, labels == g])[0] for g in real], nan=-1e9).T
    for host, scores in zip(loners, towards, strict=True):
        if scores.max() - np.median(scores) > MIN_SEPARATION / 2:
            labels[host] = real[scores.argmax()]
    numbered: Array = np.unique(labels, return_inverse=True)[1]
    return numbered


def separation(rates: Array, same: Array) -> float:
    """How much faster these log rates are inside groups than across them."""
    return median(rates[same]) - median(rates[~same])
