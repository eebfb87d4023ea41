"""Drives the optical switches: all at once, one change each, and always read back."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from ofm.control.runtime import Runtime
from ofm.errors import Refused, SwitchError, SwitchRefused, some
from ofm.interfaces.optical import OpticalSwitch
from ofm.model.operation import Stage
from ofm.model.plant import Plant, Port, Wire
from ofm.planning.planner import fit

R = TypeVar("R")


@dataclass(frozen=True)
class Timeouts:
    settle_s: float = 1.0
    """How long to keep looking for a write that was acknowledged, or that timed out."""
    light_s: float = 2.0
    """How long a new port may stay dark. Power monitors average over 80 ms by default."""
    dark_dbm: float = -35.0


class Executor:
    def __init__(
        self,
        plant: Plant,
        switches: Mapping[str, OpticalSwitch],
        runtime: Runtime,
        require_leader: Callable[[], None],
        timeouts: Timeouts,
    ) -> None:
        self._plant = plant
        self._switches = switches
        self._runtime = runtime
        self._require_leader = require_leader
        self._timeouts = timeouts

    def read(self, units: Iterable[str]) -> tuple[dict[str, dict[int, int]], dict[str, str]]:
        """The table of each switch that answers, and the error of each that does not."""
        return self._on_each(lambda ocs: self._switches[ocs].read(), sorted(units))

    def apply(self, stage: Stage) -> None:
        """Make a change that was fitted to a fresh reading of the switches."""
        parts = stage.by_ocs()
        self._all_or_raise(lambda ocs: self._write(ocs, parts[ocs]), list(parts))

    def reach(self, stage: Stage) -> None:
        """Look at the switches, and do whatever is still missing of the stage. Safe to repeat."""
        parts = stage.by_ocs()

        def reach_one(ocs: str) -> None:
            for rest in fit(self._plant, [parts[ocs]], {ocs: self._switches[ocs].read()}):
                self._write(ocs, rest)

        self._all_or_raise(reach_one, list(parts))

    def _write(self, ocs: str, change: Stage) -> None:
        switch = self._switches[ocs]
        wanted = {pair.ingress: pair.egress for pair in change.connect}
        trouble: SwitchError | None = None
        self._require_leader()
        try:
            switch.change({pair.ingress: pair.egress for pair in change.disconnect}, wanted)
        except SwitchError as error:
            trouble = error  # Not yet a failure: the reply may be all that was lost.
        ingresses = {pair.ingress for pair in change.pairs}
        wait_s = 0 if isinstance(trouble, SwitchRefused) else self._timeouts.settle_s
        for _ in self._attempts(wait_s):
            try:
                table = switch.read(ingresses)
            except SwitchError as error:
                finding = trouble or error
                continue
            if table == wanted:
                return
            wrong = sorted(port for port in ingresses if table.get(port) != wanted.get(port))
            finding = trouble or SwitchError(f"{ocs} accepted the change, but ingress {some(wrong)} did not move.")
        raise finding

    def dark_ports(self, wires: Collection[Wire], fresh: Collection[Port]) -> set[Port]:
        """Which of the `fresh` ports send no light. Ports that cannot be measured count as lit."""
        paths = {port: other for a, b in wires for port, other in ((a, b), (b, a)) if port in fresh}
        dark: set[Port] = set()
        for _ in self._attempts(self._timeouts.light_s):
            dark = self._unlit(paths)
            if not dark:
                return dark
        # If the far ends look dark too, the monitors are blind and say nothing about these ports.
        far = {paths[port]: port for port in dark}
        return dark if self._unlit(far) != far.keys() else set()

    def _unlit(self, paths: Mapping[Port, Port]) -> set[Port]:
        fibers = self._plant.fibers
        monitors: dict[str, list[int]] = {}
        for sender, receiver in paths.items():
            monitors.setdefault(fibers[sender].ocs, []).extend((fibers[sender].ingress, fibers[receiver].egress))
        readings, _ = self._on_each(lambda ocs: self._switches[ocs].power(monitors[ocs]), sorted(monitors))
        dark = set()
        for sender, receiver in paths.items():
            power = readings.get(fibers[sender].ocs, {})
            dbm = power.get(fibers[receiver].egress, power.get(fibers[sender].ingress))
            if dbm is not None and dbm < self._timeouts.dark_dbm:
                dark.add(sender)
        return dark

    def _attempts(self, seconds: float) -> Iterable[None]:
        deadline, pause = self._runtime.monotonic() + seconds, 0.01
        yield None
        while self._runtime.monotonic() < deadline:
            self._runtime.sleep(pause)
            pause *= 2
            yield None

    def _on_each(self, work: Callable[[str], R], units: list[str]) -> tuple[dict[str, R], dict[str, str]]:
        results: dict[str, R] = {}
        errors: dict[str, str] = {}

        def attempt(ocs: str) -> None:
            try:
                results[ocs] = work(ocs)
            except (SwitchError, Refused) as error:
                errors[ocs] = str(error)

        self._runtime.each(attempt, units)
        return results, errors

    def _all_or_raise(self, work: Callable[[str], None], units: list[str]) -> None:
        if errors := self._on_each(work, units)[1]:
            raise SwitchError(describe(errors))


def describe(errors: Mapping[str, str]) -> str:
    shown = [errors[ocs] for ocs in sorted(errors)[:3]]
    return " ".join(shown + ([f"{len(errors) - 3} more switches failed."] if len(errors) > 3 else []))
