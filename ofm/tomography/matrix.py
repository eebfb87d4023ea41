"""Measurements as arrays, and as one matrix for each rail and message size."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Measurements:
    """One entry for each probe that gave a rate. `src`, `dst`, `rail` and `size` index the lists of names."""

    hosts: list[str]
    rails: list[str]
    sizes: list[str]
    src: Array
    dst: Array
    gbps: Array
    rail: Array
    size: Array
    time: Array
    latency_us: Array
    retest: Array
    problems: list[str]


class Matrix(NamedTuple):
    rail: str
    size: str
    gbps: Array
    """NaN where nothing was measured."""
    samples: Array
    retested: Array
    first: Array
    """Where a retest replaced it, the rate before that."""


def matrices(data: Measurements) -> Iterator[Matrix]:
    n, stratum = len(data.hosts), data.rail * len(data.sizes) + data.size
    for key in np.flatnonzero(np.bincount(stratum)):
        chosen = stratum == key
        cells, gbps, retest = (data.src * n + data.dst)[chosen], data.gbps[chosen], data.retest[chosen]
        (first, counts), (again, recounts) = (_cell_medians(cells[rows], gbps[rows], n) for rows in (~retest, retest))
        retested = recounts > 0
        rail, size = divmod(int(key), len(data.sizes))
        yield Matrix(
            data.rails[rail],
            data.sizes[size],
            np.where(retested, again, first),
            np.where(retested, recounts, counts),
            retested,
            first,
        )


def _cell_medians(cells: Array, values: Array, n: int) -> tuple[Array, Array]:
    """Of two readings the faster counts: a pair that recovered is not a slow pair."""
    counts, result = np.bincount(cells, minlength=n * n), np.full(n * n, np.nan)
    if counts.max(initial=0) <= 1:
        result[cells] = values
    else:
        present = np.flatnonzero(counts)
        result[present] = values[np.lexsort((values, cells))][(np.cumsum(counts) - counts + counts // 2)[present]]
    return result.reshape(n, n), counts.reshape(n, n)


def row_medians(matrix: Array) -> tuple[Array, Array]:
    """Each row's median without its NaNs, and how many values it has. Sorting is far quicker than nanmedian."""
    counts, ordered = (~np.isnan(matrix)).sum(axis=1), np.sort(matrix, axis=1)
    rows = np.arange(len(matrix))
    return (ordered[rows, np.maximum(counts - 1, 0) // 2] + ordered[rows, counts // 2 % matrix.shape[1]]) / 2, counts


def median(values: Array) -> float:
    """NaN if there are none. Of a very large set, an even sample is enough."""
    values = values[~np.isnan(values)]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return float(np.median(values[:: len(values) // 100_000 | 1]))


def spread(residuals: Array) -> float:
    """A standard deviation that outliers do not inflate."""
    return 1.4826 * median(np.abs(residuals - median(residuals)))
