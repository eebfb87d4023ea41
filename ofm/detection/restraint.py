"""Decides which findings to act on now. The time is an argument."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from ofm.detection.holds import Holds
from ofm.errors import some
from ofm.model.intent import Intent
from ofm.model.plant import Plant

Mode = Literal["off", "shadow", "approve", "auto"]


@dataclass(frozen=True)
class Rules:
    mode: Mode = "shadow"
    hold_down: float = 2
    flap_count: int = 3
    flap_window: float = 600
    flap_hold: float = 300
    max_swaps_per_hour: int = 4
    max_port_moves_per_hour: int = 16
    mass_failure_switches: int = 3
    mass_failure_hold: float = 600
    replace_hosts: bool = False
    mend_drift: bool = False
    move_sick_links: bool = False
    clear_after: float = 10

    @property
    def acts(self) -> bool:
        return self.mode in ("approve", "auto")


@dataclass
class Verdict:
    ripe: list[str] = field(default_factory=list)
    """Targets whose hold-down has run out."""
    alerts: dict[str, str] = field(default_factory=dict)
    flapping: list[str] = field(default_factory=list)
    next_due: float | None = None
    stopped: bool = False


class Restraint:
    """It belongs to the detector, and is used under the detector's lock."""

    def __init__(self, plant: Plant, rules: Rules, holds: Holds) -> None:
        self._plant, self._rules, self.holds = plant, rules, holds
        self._since: dict[str, float] = {}
        self._remnants: set[str] = set()
        """Ports that were still dark as their device came back. Its recovery is not theirs as well."""

    def hold_for(self, target: str, seconds: float) -> float:
        flapping = len(self.holds.recoveries.get(target, ())) >= self._rules.flap_count
        return max(seconds, self._rules.flap_hold if flapping else 0)

    def weigh(
        self, targets: Mapping[str, float | None], recovered: Callable[[str], bool], intent: Intent, now: float
    ) -> Verdict:
        """`targets` has since when each has looked dead, where that is known."""
        rules, verdict = self._rules, Verdict()
        self._count_recoveries(targets, recovered, now)
        self._since = {t: min(self._since.get(t, now), now if at is None else at) for t, at in sorted(targets.items())}
        for target, times in self.holds.recoveries.items():
            if len(times) >= rules.flap_count:
                cause = "its power supply or its software" if target in self._plant.devices else "its transceiver"
                verdict.flapping.append(target)
                verdict.alerts[f"flapping/{target}"] = (
                    f"{target} is flapping. The cause is likely {cause}, or a loose connector. It counts as dead only "
                    f"if it stays down for {rules.flap_hold:g} s."
                )
        if crowd := self._mass_failure(intent):
            self.holds = replace(self.holds, crowd=some(crowd), crowd_ended=math.inf)
        elif self.holds.crowd_ended == math.inf:
            self.holds = replace(self.holds, crowd_ended=now)
        if now < self.holds.crowd_ended + rules.mass_failure_hold:
            verdict.stopped = True
            verdict.alerts["mass-failure"] = (
                f"Many switches went down together ({self.holds.crowd}). That looks like a power or OCS failure, so "
                f"nothing moves automatically until {rules.mass_failure_hold:g} s after it ends, or `ofm resume`."
            )
            return verdict
        due = {target: since + self.hold_for(target, rules.hold_down) for target, since in self._since.items()}
        verdict.ripe = [target for target, at in due.items() if at <= now]
        verdict.next_due = min((at for at in due.values() if at > now), default=None)
        return verdict

    def forget(self, targets: Collection[str]) -> None:
        recoveries = {target: times for target, times in self.holds.recoveries.items() if target not in targets}
        self.holds = replace(self.holds, recoveries=recoveries)

    def lift_stop(self) -> None:
        self.holds = replace(self.holds, crowd="", crowd_ended=-math.inf)

    def _count_recoveries(self, targets: Collection[str], recovered: Callable[[str], bool], now: float) -> None:
        """A port that has become part of a dead device has not recovered."""
        rules, recoveries = self._rules, dict(self.holds.recoveries)
        device_of = {target: self._plant.part(target)[0] for target in (*self._since, *targets)}
        for target in sorted(self._since.keys() - set(targets) - self._remnants):
            if device_of[target] not in targets and recovered(target):
                recoveries[target] = [*recoveries.get(target, ()), now][-rules.flap_count :]
        ports = (target for target in targets if device_of[target] != target)
        self._remnants = {port for port in ports if port in self._remnants or device_of[port] in self._since}
        recent = {target: [at for at in times if now - at < rules.flap_window] for target, times in recoveries.items()}
        self.holds = replace(self.holds, recoveries={target: times for target, times in recent.items() if times})

    def _mass_failure(self, intent: Intent) -> list[str]:
        devices = self._plant.devices
        down = [name for name in self._since if name in devices and devices[name].is_switch]
        if len(down) >= self._rules.mass_failure_switches:
            return down
        for kind, count in Counter(devices[name].kind for name in down).items():
            if count >= 2 and 2 * count >= sum(devices[role].kind == kind for role in intent.links):
                return down
        return []


def worth(plant: Plant, intent: Intent, target: str) -> tuple[int, int]:
    """What a swap would restore: host links first, as nothing can be routed around those; then all links."""
    device, port = plant.part(target)
    role = intent.role_of(device)
    if port is not None or role is None:
        return 0, 0
    peers = [peer.device for peer in intent.peers(role).values() if intent.device_of(peer.device) not in intent.failed]
    return sum("host" in (plant.kind(role), plant.kind(peer)) for peer in peers), len(peers)
