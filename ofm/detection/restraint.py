"""Decides which findings to act on now. The time is an argument."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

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


@dataclass
class Verdict:
    ripe: list[str] = field(default_factory=list)
    """Targets whose hold-down has run out."""
    alerts: dict[str, str] = field(default_factory=dict)
    next_due: float | None = None
    stopped: bool = False


class Restraint:
    def __init__(self, plant: Plant, rules: Rules) -> None:
        self._plant = plant
        self._rules = rules
        self._since: dict[str, float] = {}
        self._recoveries: dict[str, list[float]] = {}
        self._stopped_until = float("-inf")
        self._stop_reason = ""

    def due(self, target: str) -> float:
        flapping = len(self._recoveries.get(target, ())) >= self._rules.flap_count
        return self._since[target] + max(self._rules.hold_down, self._rules.flap_hold if flapping else 0)

    def weigh(self, targets: Collection[str], intent: Intent, now: float) -> Verdict:
        rules, verdict = self._rules, Verdict()
        for target in self._since.keys() - set(targets):
            self._recoveries[target] = [*self._recoveries.get(target, ()), now][-rules.flap_count :]
        self._since = {target: self._since.get(target, now) for target in sorted(targets)}
        recent = {t: [at for at in times if now - at < rules.flap_window] for t, times in self._recoveries.items()}
        self._recoveries = {target: times for target, times in recent.items() if times}
        for target, times in self._recoveries.items():
            if len(times) >= rules.flap_count:
                verdict.alerts[f"flapping/{target}"] = (
                    f"{target} is flapping. It will be moved only if it stays down for {rules.flap_hold:g} s."
                )
        if crowd := self._mass_failure(intent):
            self._stopped_until, self._stop_reason = now + rules.mass_failure_hold, some(crowd)
        if now < self._stopped_until or crowd:
            verdict.stopped = True
            verdict.alerts["mass-failure"] = (
                f"Many switches went down together ({self._stop_reason}). That looks like a power or OCS failure, so "
                f"nothing moves automatically until {rules.mass_failure_hold:g} s after it ends, or `ofm resume`."
            )
            return verdict
        verdict.ripe = [target for target in self._since if self.due(target) <= now]
        verdict.next_due = min((self.due(target) for target in self._since if self.due(target) > now), default=None)
        return verdict

    def lift_stop(self) -> None:
        self._stopped_until = float("-inf")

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
