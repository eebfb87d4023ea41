"""Tells the subnet manager how an operation's wires stand now, and waits until it has converged."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ofm.control.runtime import Runtime
from ofm.control.state import FabricState
from ofm.errors import SubnetError
from ofm.interfaces.subnet import LinksDown, SubnetChange, SubnetManager
from ofm.interfaces.superseding import Superseded, superseded_when
from ofm.model.plant import Wire

PAUSE_S = 0.25


class Standing(NamedTuple):
    up: list[Wire]
    down: list[Wire]


class Convergence:
    """It keeps nothing. Each operation calls it from its own thread, so one slow link holds up no other's proof."""

    def __init__(self, state: FabricState, subnet: SubnetManager | None, runtime: Runtime) -> None:
        self._state, self.subnet, self._runtime = state, subnet, runtime

    def standing(self, operation_id: str, wires: Iterable[Wire]) -> Standing:
        """A later operation may have replaced some of the wires. One that is owed, or has a failed end, is neither."""
        now, listed = self._state.now, list(dict.fromkeys(wires))
        owed = {port for debt in now.debts.get(operation_id, {}).values() for port in self._state.ports_of(debt)}
        wanted = {wire for wire in listed if now.in_force.has_wire(wire)}
        up = [wire for wire in listed if wire in wanted and now.intent.works(wire) and owed.isdisjoint(wire)]
        return Standing(up, [wire for wire in listed if wire not in wanted])

    def converge(self, operation_id: str, wires: Callable[[], Iterable[Wire]]) -> tuple[Standing, str | None]:
        """Returns what was told, and the manager's note. If the wires change meanwhile, it is told again."""
        while True:
            version, told = self._state.view_version, self.standing(operation_id, wires())
            if self.subnet is None:
                return told, None

            def outdated(version: int = version, told: Standing = told) -> bool:
                moved = self._state.view_version != version and self.standing(operation_id, wires()) != told
                return moved or self._runtime.closed

            try:
                with superseded_when(outdated):
                    note = self.subnet.converge(
                        SubnetChange(operation_id, self._state.plant, self._state.now.in_force, *told)
                    )
                if not outdated():
                    self._state.observed.came_up(told.up)
                    return told, note
            except Superseded:
                pass
            except SubnetError as error:
                if not outdated() and not self._still_training(error):
                    raise
                self._runtime.sleep(PAUSE_S)
            self._runtime.sleep(0)

    def _still_training(self, error: SubnetError) -> bool:
        down = error.links if isinstance(error, LinksDown) else ()
        return not self._state.observed.linking().isdisjoint(end for wire in down for end in wire)
