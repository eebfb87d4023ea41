"""Reads the optical switches, over sessions that no writer uses."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial

from ofm.control.observed import Observed
from ofm.control.runtime import Runtime
from ofm.errors import SwitchError
from ofm.interfaces.optical import OpticalSwitch


class Readers:
    """It keeps nothing, so any thread may use it. All that it reads is also noted in `observed`."""

    def __init__(self, switches: Mapping[str, OpticalSwitch], observed: Observed, runtime: Runtime) -> None:
        self.switches, self._observed, self._runtime = switches, observed, runtime

    def look(self, ocs: str, power: bool = True, cross_connects: bool = True) -> Mapping[int, int] | SwitchError | None:
        """The cross-connects are read anyway when the light has changed, as they may be the cause."""
        observed, switch = self._observed, self.switches[ocs]
        version, last = observed.ask(ocs), observed.units[ocs]
        try:
            dbm = switch.power() if power else None
            table = switch.read() if cross_connects or observed.low_monitors(dbm or {}) != last.low else None
        except Exception as error:
            observed.no_answer(ocs, version, str(error))
            if isinstance(error, SwitchError):
                return error
            raise
        observed.answer(ocs, version, table, dbm)
        return table

    def read(self, units: Iterable[str], power: bool = False) -> tuple[dict[str, Mapping[int, int]], dict[str, str]]:
        """The cross-connects of each switch that answers, and the error of each that does not."""
        names = sorted(units)
        answers = dict(zip(names, self._runtime.each(partial(self.look, power=power), names), strict=True))
        tables = {ocs: answer for ocs, answer in answers.items() if isinstance(answer, Mapping)}
        return tables, {ocs: str(answer) for ocs, answer in answers.items() if ocs not in tables}

    def glance(self, units: Iterable[str], wait_s: float, power: bool = True) -> None:
        """Look now. A switch that is slow keeps its last reading."""
        bell = self._runtime.bell()
        looks = [self._runtime.begin("look", partial(self.look, ocs, power), bell) for ocs in sorted(units)]
        bell.wait(lambda: all(look.done() for look in looks), wait_s)
