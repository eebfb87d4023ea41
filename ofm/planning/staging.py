"""Orders a change of links into stages that keep hosts connected and leaves above a capacity floor.

While a stage runs, the links that it removes are already down and those that it adds are not yet
up. That is the state which each stage is judged on.
"""

from __future__ import annotations

import bisect
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ofm.errors import Refused
from ofm.model.intent import Intent
from ofm.model.operation import Step
from ofm.model.plant import Plant, Wire
from ofm.paths.components import components
from ofm.paths.reachability import Mesh, parted_pair
from ofm.planning.uplinks import percent

DEFAULT_FLOOR = 0.75
MAX_BACKTRACKS = 2000
"""The search for an order is exhaustive for small changes, and gives up after this many dead ends."""


class NoSafeOrder(Refused):
    pass


class Staging(NamedTuple):
    steps: list[Step]
    lowest_capacity: float | None
    notes: tuple[str, ...]


def stage_safely(plant: Plant, origin: Intent, start: Intent, whole: Step, floor: float | None) -> Staging:
    """A floor is a share of the uplinks that a leaf had at the origin, which is `start` unless the change is half done.

    With none given, aim for the default, and settle for the best that can be had. If a leaf is meant to end
    below it, each is held to that share of what it ends with.
    """
    change = _Change(plant, origin, start, whole, floor is not None)
    wanted = DEFAULT_FLOOR if floor is None else floor
    steps, notes = change.order(wanted), change.warnings()
    if steps is None:
        lower = sorted(
            {n / full for full in change.full.values() for n in range(full) if n / full < wanted} | {0}, reverse=True
        )
        index = bisect.bisect_left(lower, True, key=lambda candidate: change.order(candidate) is not None)
        if index == len(lower):
            raise NoSafeOrder(
                "No order of stages was found that keeps the hosts connected, at any "
                "--min-capacity. Add a link to a free port first, or make the change in two steps."
            )
        if floor is not None:
            best = math.floor(lower[index] * 100) / 100
            raise NoSafeOrder(
                f"No order of stages keeps each leaf at {floor:.0%} of its uplinks. --min-capacity {best:g} would work."
            )
        steps = change.order(lower[index]) or []
    lowest = change.lowest(steps)
    if lowest is not None and lowest < wanted - 1e-9:
        notes.append(f"No order keeps each leaf at {wanted:.0%} of its uplinks. This one keeps {percent(lowest)}.")
    return Staging(steps, lowest, tuple(notes))


class _Change:
    def __init__(self, plant: Plant, origin: Intent, start: Intent, whole: Step, floor_given: bool) -> None:
        self._works = start.works
        working = [wire for wire in start.wires() if start.works(wire)]
        self._mesh = Mesh(plant, working)
        self._whole, removed = whole, whole.gone
        at_origin = self._mesh if start is origin else Mesh(plant, [w for w in origin.wires() if origin.works(w)])
        first, uplinks_before = self._mesh.islands(), at_origin.uplinks.copy()
        self._play(self._whole)
        self._promised = first, self._mesh.islands()
        leaves = {end.device for wire in removed for end in wire if plant.kind(end.device) == "leaf"}
        self._had = {leaf: had for leaf in leaves if (had := uplinks_before[leaf])}
        kept = {leaf: min(had, count) for leaf, had in self._had.items() if (count := self._mesh.uplinks[leaf])}
        within_default = all(kept.get(leaf, 0) >= DEFAULT_FLOOR * had for leaf, had in self._had.items())
        self.full = self._had if floor_given or within_default else kept
        self._rewind(self._whole)
        degree = Counter(end.device for wire in working for end in wire)
        # A host with one link cannot move it and stay up. It has to be back by the end of the same stage.
        self._blinking = {
            end.device for wire in removed for end in wire if end.device in first and degree[end.device] == 1
        }
        self._floor = 0.0

    def warnings(self) -> list[str]:
        before, after = self._promised
        notes = []
        if pair := parted_pair([before], after, before):
            notes.append(f"Afterwards some hosts can no longer reach each other, such as {pair[0]} and {pair[1]}.")
        if blinking := self._blinking & after.keys():
            notes.append(f"{len(blinking)} hosts have a single link, and lose it for the moment that it moves.")
        return notes

    def order(self, floor: float) -> list[Step] | None:
        self._floor = floor
        steps: list[Step] = []
        chains = _chains(self._whole)
        while chains and (found := self._whole_chains(chains) or self._one_chain(chains)):
            steps += found
            for step in found:
                self._play(step)
        for step in reversed(steps):
            self._rewind(step)
        if chains:  # Working chain by chain led into a corner. Search over all the links at once.
            return self._walk(self._whole)
        return steps

    def lowest(self, steps: Sequence[Step]) -> float | None:
        shares = []
        for step in steps:
            self._play(Step(step.gone))
            shares += [min(1.0, self._mesh.uplinks[leaf] / had) for leaf, had in self._had.items()]
            self._play(Step((), step.new))
        self._rewind(self._whole)
        return min(shares, default=None)

    def _whole_chains(self, chains: list[Step]) -> list[Step]:
        """One stage of as many complete chains as fit. They are taken off the list."""
        stage, left = Step(), []
        for chain in chains:
            # A chain that only takes capacity away waits for those that can still use the slack.
            waits = not chain.new and any(other.new for other in chains[:1])
            if not waits and self._is_safe(stage.plus(chain), played=stage):
                stage = stage.plus(chain)
                self._play(Step(chain.gone))
            else:
                left.append(chain)
        self._rewind(Step(stage.gone))
        chains[:] = left
        return [stage] if any(stage) else []

    def _one_chain(self, chains: list[Step]) -> list[Step]:
        for chain in chains[:8]:
            if steps := self._walk(chain):
                chains.remove(chain)
                return steps
        return []

    def _walk(self, change: Step) -> list[Step] | None:
        """Depth-first search for an order of single moves, which are then packed into stages."""
        holder = {end: wire for wire in change.gone for end in wire}
        loose = set(change.gone) - {holder.get(end) for wire in change.new for end in wire}
        done: set[Wire] = set()

        comeback = {end.device: wire for wire in change.new for end in wire if end.device in self._blinking}

        def move_for(wire: Wire) -> Step:
            """Add the link, remove what holds its ports, and bring back any host that this would cut off."""
            gone: list[Wire] = []
            new = [wire]
            for added in new:
                for old in (holder[end] for end in added if end in holder and holder[end] not in done):
                    gone += {old} - set(gone)
                    new += {comeback[end.device] for end in old if end.device in comeback} - {*new, *done}
            return Step(tuple(gone), tuple(new))

        def moves() -> Iterator[Step]:
            to_add = sorted((move_for(wire) for wire in change.new if wire not in done), key=lambda m: len(m.gone))
            return iter([*to_add, *(Step((wire,)) for wire in sorted(loose - done))])

        path: list[Step] = []
        options, dead_ends = [moves()], set[frozenset[Wire]]()
        while options and len(done) < len(change.gone) + len(change.new) and len(dead_ends) < MAX_BACKTRACKS:
            fresh = (m for m in options[-1] if not dead_ends or frozenset(done.union(*m)) not in dead_ends)
            if move := next(filter(self._is_safe, fresh), None):
                self._play(move)
                done.update(*move)
                path.append(move)
                options.append(moves())
                continue
            dead_ends.add(frozenset(done))
            options.pop()
            if path:
                self._rewind(path[-1])
                done.difference_update(*path.pop())
        for move in reversed(path):
            self._rewind(move)
        return self._packed(path) if len(done) == len(change.gone) + len(change.new) else None

    def _packed(self, moves: list[Step]) -> list[Step]:
        steps = moves[:1]
        for move in moves[1:]:
            if self._is_safe(steps[-1].plus(move)):
                steps[-1] = steps[-1].plus(move)
            else:
                self._play(steps[-1])
                steps.append(move)
        for step in reversed(steps[:-1]):
            self._rewind(step)
        return steps

    def _is_safe(self, step: Step, played: Step | None = None) -> bool:
        """`played` is a first part of the step whose removals the mesh already shows."""
        gone = Step(step.gone[len(played.gone) if played else 0 :])
        parted = self._play(gone)
        leaves = {end.device for wire in gone.gone for end in wire} & self.full.keys()
        safe = all(self._mesh.uplinks[leaf] >= self._floor * self.full[leaf] - 1e-9 for leaf in leaves)
        if safe and parted:
            hosts = self._promised[0].keys()
            blinking = self._blinking & {end.device for wire in step.gone for end in wire}
            safe = not parted_pair(self._promised, self._mesh.islands(), hosts - blinking)
            if safe and blinking:
                self._play(Step((), step.new))
                safe = not parted_pair(self._promised, self._mesh.islands(), hosts)
                self._rewind(Step((), step.new))
        self._rewind(gone)
        return safe

    def _play(self, step: Step) -> bool:
        parted = self._mesh.change([wire for wire in step.gone if self._works(wire)], -1)
        self._mesh.change([wire for wire in step.new if self._works(wire)], 1)
        return parted

    def _rewind(self, step: Step) -> None:
        self._play(Step(step.new, step.gone))


def _chains(change: Step) -> list[Step]:
    """Links that hand their ports on to one another. Those that add the most come first."""
    label = components((repr(wire.a), repr(wire.b)) for wire in (*change.gone, *change.new))
    sides: dict[str, tuple[list[Wire], list[Wire]]] = {}
    for side, wires in enumerate(change):
        for wire in wires:
            sides.setdefault(label[repr(wire.a)], ([], []))[side].append(wire)
    chains = [Step(tuple(gone), tuple(new)) for gone, new in sides.values()]
    return sorted(chains, key=lambda chain: (not chain.new, len(chain.gone) - len(chain.new)))
