"""Which pairs to measure together, and the prober that measures them."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol


class Flow(NamedTuple):
    src: str
    dst: str
    rail: str = ""
    size: int = 0


class Reading(NamedTuple):
    gbps: float | None = None
    latency_us: float | None = None
    error: str = ""


class Prober(Protocol):
    def measure(self, flows: Sequence[Flow]) -> list[Reading]:
        """Run these flows at the same time. A failure is a Reading with an error."""


def matchings(hosts: Sequence[str], rounds: Sequence[int] | None = None) -> Iterator[list[tuple[str, str]]]:
    """The circle method: every pair once, and no host twice in a round."""
    seats = len(hosts) + len(hosts) % 2 - 1
    for turn in range(seats) if rounds is None else rounds:
        pairs = [(turn, seats), *(((turn + k) % seats, (turn - k) % seats) for k in range(1, seats // 2 + 1))]
        yield [(hosts[a], hosts[b]) for a, b in pairs if b < len(hosts)]


class Schedule:
    """Each batch is one direction of one round, on one rail and at one size, so that no NIC has two flows."""

    def __init__(
        self, hosts: Sequence[str], rails: Sequence[str], sizes: Sequence[int], seed: int, sample: int | None = None
    ) -> None:
        rng = random.Random(seed)
        self._hosts = rng.sample(sorted(hosts), len(hosts))
        every = len(hosts) + len(hosts) % 2 - 1
        turns = rng.sample(range(every), min(every, sample or every))
        self._order = [
            (turn, step, rail, size) for turn in turns for step in (1, -1) for rail in rails for size in sizes
        ]
        rng.shuffle(self._order)
        self.flows = len(self._order) * (len(hosts) // 2)

    def __iter__(self) -> Iterator[list[Flow]]:
        for turn, step, rail, size in self._order:
            yield [Flow(pair[::step][0], pair[::step][1], rail, size) for pair in next(matchings(self._hosts, [turn]))]
