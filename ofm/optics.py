"""Whether light that leaves one port is still strong enough when it reaches another."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from ofm.plant import Plant, Port

OCS_LOSS_DB = 1.5
CONNECTOR_LOSS_DB = 0.25
CONNECTORS_PER_FIBER = 2
FIBER_LOSS_DB_PER_M = 0.0005
_BUDGETS_DB = {"FR": 4.0, "CWDM": 5.0, "LR": 6.3, "ER": 15.0}
_UNFIT = (
    (r"DAC|AEC|ACC|COPPER|BASE-?T|CR\d*", "copper"),
    (r"AOC", "a sealed active optical cable"),
    (r"(SR|VR|SWDM|OM)\d*|MMF?|MULTIMODE", "multimode"),
    (r"(DR|PSM|PLR)[248]|MPO\d*", "parallel fibers on one port"),
)


class Path(NamedTuple):
    loss_db: float
    budget_db: float | None
    """None when the tables do not name the optics."""
    flaw: str = ""

    @property
    def margin_db(self) -> float | None:
        return None if self.budget_db is None else round(self.budget_db - self.loss_db, 2)


def path_between(plant: Plant, a: Port, b: Port) -> Path:
    loss = float(plant.devices[plant.fibers[a].ocs].details.get("loss_db", OCS_LOSS_DB))
    budgets = []
    for port in (a, b):
        given = plant.fiber_details.get(port, {})
        device = plant.devices[port.device].details
        cable = float(given.get("connectors", CONNECTORS_PER_FIBER)) * CONNECTOR_LOSS_DB
        loss += float(given.get("loss_db", cable + float(given.get("length_m", 0)) * FIBER_LOSS_DB_PER_M))
        optic = given.get("optic") or device.get("optic", "")
        usual, unfit = _describe(optic)
        if unfit:
            return Path(loss, None, f"{port} has {optic}, which is {unfit} and cannot pass an OCS")
        if budget := given.get("budget_db") or device.get("budget_db") or usual:
            budgets.append(float(budget))
    if budgets and loss > min(budgets) + 1e-9:
        return Path(
            loss, min(budgets), f"the path from {a} to {b} loses {loss:.2f} dB, and its optics allow {min(budgets):g}"
        )
    return Path(loss, min(budgets, default=None))


@lru_cache(maxsize=256)
def _describe(optic: str) -> tuple[float | None, str]:
    name = optic.upper()
    unfit = next((what for pattern, what in _UNFIT if re.search(rf"(?<![A-WYZ])({pattern})(?![A-Z])", name)), "")
    return next(
        (db for kind, db in _BUDGETS_DB.items() if re.search(rf"(?<![A-WYZ]){kind}\d*(?![A-Z])", name)), None
    ), unfit
