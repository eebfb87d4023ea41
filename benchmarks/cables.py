"""A year of cable faults, replayed through the real controller and detector on a virtual clock.

The times and hosts of the lasting faults are from InfiniteHBD's public trace. All optical readings are modeled.
"""

import json
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.report import row
from emulator.switch import DARK_DBM, LOSS_DB
from ofm.model.plant import Port
from tests.support.fabrics import clos
from tests.support.rig import Rig
from tests.support.samples import SAMPLES

TRACE = SAMPLES / "traces/infinitehbd-faults.json"
SEED, LEAVES, HOSTS_PER_LEAF, RAILS = 1, 50, 8, 8
DAY_S, PLAYED_S = 86_400, 26
LAUNCH_DBM, LAUNCH_SPREAD_DB, JITTER_DB, DAILY_SWING_DB, AGING_DB_A_YEAR = 1, 1, 0.15, 0.4, 0.3
BAD_READINGS_A_YEAR, DIPS_A_YEAR = 12, 1
"""For each port."""
FADES, FLAPS = 60, 60
THRESHOLD_DBM = -3
OUT_DB = 99


@dataclass
class Fault:
    kind: str
    port: Port
    first_day: int
    days: int
    depth_db: float = OUT_DB
    found: bool = False
    crossed: bool = False

    def lasts(self, day: int) -> bool:
        return self.first_day <= day < self.first_day + self.days


class Light:
    """What the monitors read. It also counts what a fixed threshold on the same readings would say."""

    def __init__(self, rig: Rig) -> None:
        self._rig, self._noise = rig, np.random.default_rng(SEED)
        self.index = {port: number for number, port in enumerate(rig.plant.fibers)}
        self._launch = self._noise.normal(LAUNCH_DBM, LAUNCH_SPREAD_DB, len(self.index))
        self._launch = self._launch.clip(LAUNCH_DBM - 2, LAUNCH_DBM + 2)
        self._phase = self._noise.uniform(0, 2 * math.pi, len(self.index))
        self._below = np.zeros(len(self.index), bool)
        self.crossings = np.zeros(len(self.index), int)
        self.begin_day(0, [])
        for ocs, switch in rig.switches.items():
            ingresses = sorted(switch.pairs)
            rows = np.array([self.index[rig.plant.senders[ocs][number]] for number in ingresses])
            switch.power = partial(self._power, rows, ingresses + [switch.pairs[number] for number in ingresses])

    def begin_day(self, day: int, losses: list[tuple[Port, float, float, float]]) -> None:
        """Each loss is a port, its first and last second, and its dB. The day is played at a random hour."""
        swing = DAILY_SWING_DB * np.sin(self._phase + self._noise.uniform(0, 2 * math.pi))
        self._level, self._began = self._launch + swing - AGING_DB_A_YEAR * day / 365, self._rig.clock.time
        self._rows = np.array([self.index[port] for port, *_ in losses], int)
        self._losses = np.array([loss[1:] for loss in losses]).reshape(-1, 3).T
        self.crossings[:] = 0

    def _power(self, rows: np.ndarray, monitors: list[int], ports: object = None) -> dict[int, float]:
        now, (start, end, db), level = self._rig.clock.time - self._began, self._losses, self._level.copy()
        active = (start <= now) & (now < end)
        level[self._rows[active]] -= db[active]
        read = np.concatenate([level[rows], level[rows] - LOSS_DB]) + self._noise.normal(0, JITTER_DB, 2 * len(rows))
        below = read[: len(rows)] < THRESHOLD_DBM
        self.crossings[rows] += below & ~self._below[rows]
        self._below[rows] = below
        return dict(zip(monitors, read.clip(DARK_DBM).tolist(), strict=True))


def lasting_faults(rig: Rig, events: list[dict], days: int, rng: random.Random) -> list[Fault]:
    """Each has a link of its own. The trace does not say which rail failed, or at which end."""
    hosts = dict(zip(sorted({event["node_id"] for event in events}), rig.plant.of_kind("host"), strict=False))
    links, faults, began = rng.sample(rig.fabric.links, len(rig.fabric.links)), [], {}
    for event in (event for event in events if event["fault_type"]["Class"] == "Parameter Plane Cable"):
        if event["event_type"] == "fault_start":
            began.setdefault(event["node_id"], []).append(int(event["event_time"]))
        else:
            first = began[event["node_id"]].pop(0)
            links.remove(link := next(link for link in links if link.a.device == hosts[event["node_id"]]))
            faults.append(Fault("cut", rng.choice(link), first, max(1, int(event["event_time"]) - first)))
    for _ in range(FADES):
        length = rng.randint(2, 60)
        faults.append(
            Fault("fade", rng.choice(links.pop()), rng.randrange(1, days - length), length, rng.uniform(5, 10))
        )
    return faults + [Fault("flap", rng.choice(links.pop()), rng.randrange(1, days), 1) for _ in range(FLAPS)]


def losses_of(fault: Fault, day: int, rng: random.Random) -> list[tuple[Port, float, float, float]]:
    if fault.kind == "fade":
        return [(fault.port, 0, math.inf, fault.depth_db * (day - fault.first_day + 1) / fault.days)]
    if fault.kind == "flap":
        return [(fault.port, 4 * n + 1, 4 * n + 1 + rng.uniform(1, 2), OUT_DB) for n in range(rng.randint(3, 6))]
    return [(fault.port, rng.uniform(0, 10) if day == fault.first_day else 0, math.inf, OUT_DB)]


def harmless_losses(ports: list[Port], rng: random.Random) -> Iterator[tuple[Port, float, float, float]]:
    bad, dips = (round(len(ports) * rate / 365) for rate in (BAD_READINGS_A_YEAR, DIPS_A_YEAR))
    for number, port in enumerate(rng.sample(ports, bad + dips)):
        start = rng.uniform(0, PLAYED_S - 12)
        length, db = (
            (1, rng.choice([rng.uniform(3, 20), OUT_DB])) if number < bad else (rng.uniform(1, 8), rng.uniform(1, 10))
        )
        yield port, start, start + length, db


def run() -> Iterator[str]:
    if not TRACE.exists():
        yield f"| cable faults | not run: {TRACE.name} is not beside the checkout | | | | |"
        return
    events, rng = json.loads(TRACE.read_text()), random.Random(SEED)
    days = math.ceil(events[-1]["event_time"])
    rig = Rig(clos(LEAVES, 0, HOSTS_PER_LEAF, units=RAILS, spares=0, extra=0, rails=RAILS), start=False, mode="shadow")
    light, faults, alerts = Light(rig), lasting_faults(rig, events, days, rng), []
    rig.restart()
    rig.controller.events.listeners.append(lambda event: event["type"] == "alert" and alerts.append(event["alert"]))
    false_alarms = false_crossings = 0
    for day in range(days):
        now = [fault for fault in faults if fault.lasts(day)]
        well = sorted(light.index.keys() - {fault.port for fault in now})
        light.begin_day(day, [*(loss for f in now for loss in losses_of(f, day, rng)), *harmless_losses(well, rng)])
        rig.controller.readers.read(rig.switches, power=True)  # Or the readings would be a day old.
        rig.watch(PLAYED_S)
        named = [alert.partition("/")[2] for alert in alerts]
        for fault in now:
            fault.found |= str(fault.port) in named
            fault.crossed |= bool(light.crossings[light.index[fault.port]])
        false_alarms += sum(name not in {str(fault.port) for fault in now} for name in named)
        false_crossings += light.crossings[[light.index[port] for port in well]].sum()
        alerts.clear()
        rig.clock.skip(DAY_S - PLAYED_S)
    beside, link_years = f"any reading under {THRESHOLD_DBM} dBm", len(rig.fabric.links) * days / 365
    for kind, what in (("cut", "cable faults of the trace"), ("fade", "modeled fades"), ("flap", "modeled flaps")):
        own = [fault for fault in faults if fault.kind == kind]
        ours, theirs = (f"{sum(getattr(f, mark) for f in own)} of {len(own)}" for mark in ("found", "crossed"))
        yield row(f"{what} found", ours, beside, theirs, "", "all", all(fault.found for fault in own))
    ours, theirs = (f"{1000 * count / link_years:,.1f}" for count in (false_alarms, false_crossings))
    what = f"false alarms in 1,000 link-years, over {link_years:,.0f} with modeled noise"
    yield row(what, ours, beside, theirs, "", "≤ 1", false_alarms <= link_years / 1000)
