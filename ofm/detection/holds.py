"""The holds that protect the fabric. They are stored, so that a reload, a restart or a takeover keeps them."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, field

from ofm.control.runtime import Runtime
from ofm.interfaces.journal import Journal

SETTING = "holds"


@dataclass(frozen=True)
class Holds:
    """Times are on the monotonic clock."""

    crowd: str = ""
    """The switches of the last mass failure."""
    crowd_ended: float = -math.inf
    """Infinite while it lasts."""
    recoveries: dict[str, list[float]] = field(default_factory=dict)


def store_holds(journal: Journal, runtime: Runtime, holds: Holds) -> None:
    """As ages, beside the time of day: another process has another monotonic clock."""
    now = runtime.monotonic()
    record = {
        "saved": runtime.now(),
        "crowd": holds.crowd,
        "crowd_lasts": holds.crowd_ended == math.inf,
        "crowd_age": now - holds.crowd_ended if math.isfinite(holds.crowd_ended) else None,
        "recovery_ages": {target: [now - at for at in times] for target, times in holds.recoveries.items()},
    }
    journal.set_setting(SETTING, json.dumps(record))


def load_holds(journal: Journal, runtime: Runtime) -> Holds:
    if (text := journal.setting(SETTING)) is None:
        return Holds()
    record = json.loads(text)
    saved = monotonic_time_of(runtime, record["saved"])
    ended = -math.inf if record["crowd_age"] is None else saved - record["crowd_age"]
    recoveries = {target: [saved - age for age in ages] for target, ages in record["recovery_ages"].items()}
    return Holds(record["crowd"], math.inf if record["crowd_lasts"] else ended, recoveries)


def monotonic_time_of(runtime: Runtime, time_of_day: float) -> float:
    """If the clock has stepped back since, what seems to lie in the future has only just happened."""
    return runtime.monotonic() - max(0, runtime.now() - time_of_day)
