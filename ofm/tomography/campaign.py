"""Runs a schedule within its limits, then measures the slow pairs again, alone."""

from __future__ import annotations

import random
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ofm.errors import UpstreamError
from ofm.tomography.schedule import Flow, Prober, Reading

RETEST_BELOW = 0.85
RETESTS = 2
SHARED_SLOWDOWN = 0.15


class Result(NamedTuple):
    flow: Flow
    reading: Reading
    retest: bool = False


@dataclass(frozen=True)
class Limits:
    seconds: float = 3600
    concurrency: int = 32
    errors: int = 20
    retested_flows: int = 2000


class Campaign:
    def __init__(
        self,
        prober: Prober,
        limits: Limits,
        earlier: Iterable[Result] = (),
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._prober, self._limits, self._clock = prober, limits, clock
        self._deadline = clock() + limits.seconds
        self.results = list(earlier)
        self.errors = 0
        self.stopped = ""
        """Why it ended early."""

    def run(self, batches: Iterable[Sequence[Flow]]) -> Iterator[list[Result]]:
        """Yields results as they come, so that the caller can store them. What is already measured is passed over."""
        done = {result.flow for result in self.results if result.reading.gbps}
        step = self._limits.concurrency
        todo = ([flow for flow in batch if flow not in done] for batch in batches)
        yield from self._measure(
            (flows[at : at + step] for flows in todo for at in range(0, len(flows), step)), retest=False
        )
        yield from self._measure(([flow] for flow in self._doubtful()), retest=True)

    def _measure(self, batches: Iterable[Sequence[Flow]], retest: bool) -> Iterator[list[Result]]:
        for flows in batches:
            if self._clock() > self._deadline:
                self.stopped = self.stopped or f"the limit of {self._limits.seconds:g} s was reached"
            if self.stopped:
                return
            results = [Result(*pair, retest) for pair in zip(flows, self._prober.measure(flows), strict=True)]
            self.results += results
            failures = [result.reading.error for result in results if result.reading.error]
            self.errors += len(failures)
            if self.errors > self._limits.errors:
                self.stopped = (
                    f"more than {self._limits.errors} probes failed, the last with: {failures[-1].rstrip('.')}"
                )
            yield results

    def _doubtful(self) -> Iterator[Flow]:
        """Flows of one round can share a link, so a slow one may only have been unlucky."""
        alike: dict[tuple[str, int], list[tuple[float, Flow]]] = defaultdict(list)
        retested: dict[Flow, int] = defaultdict(int)
        for flow, reading, retest in self.results:
            if reading.gbps and retest:
                retested[flow] += 1
            elif reading.gbps:
                alike[flow.rail, flow.size].append((reading.gbps, flow))
        slow = []
        for measured in map(sorted, alike.values()):
            good = measured[len(measured) * 9 // 10][0]
            slow += [(gbps / good, flow) for gbps, flow in measured if gbps < RETEST_BELOW * good]
        for attempt in range(RETESTS):
            yield from (flow for _, flow in sorted(slow)[: self._limits.retested_flows] if retested[flow] <= attempt)


def shared_bottleneck(
    prober: Prober, target: Flow, rival: Flow, control: Flow, repeats: int, seed: int
) -> dict[str, object]:
    """The target alone, beside the rival, and beside a control that should share nothing, in random order."""
    trials = {"alone": [target], "with_rival": [target, rival], "with_control": [target, control]}
    rates: dict[str, list[float]] = defaultdict(list)
    for name in random.Random(seed).sample(list(trials) * repeats, 3 * repeats):
        readings = prober.measure(trials[name])
        if failed := next((reading for reading in readings if not reading.gbps), None):
            raise UpstreamError(f"A probe failed, so there is no verdict: {failed.error}")
        rates[name].append(readings[0].gbps or 0)
    alone, rivaled, controlled = (statistics.median(rates[name]) for name in trials)
    if controlled < (1 - SHARED_SLOWDOWN) * alone:
        verdict, why = (
            "cannot tell",
            "The control slowed the target too. Choose a control further away, or a quieter time.",
        )
    elif max(rates["with_rival"]) < (1 - SHARED_SLOWDOWN) * min(alone, controlled):
        verdict, why = "shared", "Only the rival slows the target, so they share something. This does not say what."
    elif rivaled < (1 - SHARED_SLOWDOWN) * alone:
        verdict, why = "cannot tell", "The rival slowed the target in some runs and not in others. Use more repeats."
    else:
        verdict, why = "not shared", "The rival does not slow the target."
    return {"verdict": verdict, "reason": why, "gbps": dict(zip(trials, (alone, rivaled, controlled), strict=True))}
