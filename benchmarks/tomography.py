"""Precision and recall beside a plain threshold, and the time to analyze 1,024 hosts."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from adapters.probes.results import read_measurements
from benchmarks.report import milliseconds, row, timed_row
from ofm.tomography.analysis import analyze
from tests.support.matrices import as_measurements, random_case, write_matrix

CASES = 200


def threshold(gbps: np.ndarray) -> set[tuple[str, str]]:
    """Under 75% of the overall median is slow. A host is named if most of its pairs are."""
    slow = gbps < 0.75 * np.nanmedian(gbps)
    senders, receivers = slow.mean(axis=1) > 0.5, slow.mean(axis=0) > 0.5
    slow[senders, :] = slow[:, receivers] = False
    named = {
        (kind, f"h{h}") for kind, hosts in (("sender", senders), ("receiver", receivers)) for h in np.flatnonzero(hosts)
    }
    return named | {
        ("pair", f"h{a}<->h{b}" if slow[b, a] else f"h{a}->h{b}")
        for a, b in np.argwhere(slow)
        if a < b or not slow[b, a]
    }


def run() -> Iterator[str]:
    tallies = {"ofm": Counter(), "threshold": Counter()}
    for seed in range(CASES):
        gbps, truth = random_case(seed, healthy=seed % 3 == 0)
        ours = {(s["kind"], s["name"]) for s in analyze(as_measurements(gbps)).report["suspects"]}
        for tally, named in zip(tallies.values(), (ours, threshold(gbps)), strict=True):
            tally.update(
                right=len(named & truth),
                named=len(named),
                faults=len(truth),
                healthy=not truth,
                accused=bool(named and not truth),
            )
    for what, top, bottom, goal in (
        ("precision", "right", "named", 0.95),
        ("recall", "right", "faults", 0.95),
        ("healthy fabrics accused", "accused", "healthy", 0.01),
    ):
        ours, plain = (tally[top] / tally[bottom] for tally in tallies.values())
        met, sign = (ours >= goal, "≥") if goal > 0.5 else (ours <= goal, "≤")
        yield row(
            f"tomography: {what}, {CASES} synthetic cases",
            f"{ours:.3f}",
            "a plain threshold",
            f"{plain:.3f}",
            "",
            f"{sign} {goal}",
            met,
        )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "pairs.csv"
        write_matrix(path, random_case(1, False, hosts=1024, group=32)[0])

        def read() -> None:
            table = np.loadtxt(path, dtype=[("src", "U16"), ("dst", "U16"), ("gbps", float)], delimiter=",", skiprows=1)
            assert len(table) == 1024 * 1023

        times = [(milliseconds(lambda: analyze(read_measurements(path))), milliseconds(read)) for _ in range(8)][1:]
    yield timed_row(
        "read and analyze 1,024 hosts",
        [t[0] for t in times],
        "numpy.loadtxt of the same file",
        [t[1] for t in times],
        3,
    )
