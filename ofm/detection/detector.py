"""Looks at the switches and the subnet, and reports what it finds to the controller."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from ofm.control.controller import Controller
from ofm.detection.evidence import Light, judge_light, judge_subnet, read_light
from ofm.detection.restraint import Restraint, Rules, worth
from ofm.errors import SubnetError, SwitchError, some
from ofm.interfaces.optical import OpticalSwitch
from ofm.model.operation import Request
from ofm.model.plant import Wire

ACTOR = "detector"
RETRY_S = 30
SUBNET = ""  # Stands among the OCS names for "look at the subnet too".


class Detector:
    def __init__(
        self, controller: Controller, switches: Mapping[str, OpticalSwitch], rules: Rules, dark_dbm: float = -35
    ) -> None:
        """`switches` are sessions of its own, so that a poll never holds up an operation."""
        self._controller = controller
        self._state, self._runtime = controller.state, controller.runtime
        self._plant = controller.state.plant
        self._switches = switches
        self.rules = rules
        self._dark_dbm = dark_dbm
        self._restraint = Restraint(self._plant, rules)
        self._deciding = threading.Lock()
        self._looking = {ocs: threading.Lock() for ocs in switches}
        self._lights: dict[str, Light] = {}
        self._known_to_subnet: set[str] = set()
        self._subnet_look: tuple[float, set[str], set[Wire]] = (0, set(), set())
        self._subnet_error = ""
        self._tried: dict[str, float] = {}
        self.reported: set[str] = set()
        """Targets that Alertmanager says are down."""
        self.down: frozenset[str] = frozenset()
        """What looks dead now, and is not yet marked as failed."""
        self.power: dict[str, dict[int, float]] = {}
        self.tables: dict[str, dict[int, int]] = {}
        self.alerts: dict[str, str] = {}
        self.proposals: dict[str, dict[str, Any]] = {}
        self.paused = controller.journal.setting("paused")
        self.verdict = "No action: nothing has been looked at yet."
        self.next_due: float | None = None

    def pause(self, reason: str | None) -> None:
        """None resumes, and also ends the wait after a mass failure."""
        self._controller.journal.set_setting("paused", reason)
        self.paused = reason
        if reason is None:
            self._restraint.lift_stop()
        self._controller.events.emit("mode", f"Automatic action is paused: {reason}" if reason else "Resumed.")

    def look(self, units: Iterable[str]) -> None:
        self._runtime.each(lambda ocs: self._look_at(ocs) if ocs != SUBNET else self._look_at_subnet(), sorted(units))

    def subscribe(self, on_alarm: Callable[[str], None]) -> None:
        def subscribe_one(ocs: str) -> None:
            ports = [*self._plant.senders[ocs], *self._plant.receivers[ocs]]
            try:
                self._switches[ocs].subscribe(ports, self._dark_dbm, lambda: on_alarm(ocs))
            except SwitchError as error:
                if ocs not in self._state.unreachable:
                    self._controller.events.emit("watch", f"No notifications, so polling only. {error}")

        self._runtime.each(subscribe_one, sorted(self._switches))

    def _look_at(self, ocs: str) -> None:
        with self._looking[ocs]:
            moves, now, switch = self._state.moves, self._runtime.monotonic(), self._switches[ocs]
            try:
                table = switch.read()
                power = switch.power() if self.rules.mode != "off" else {}
            except SwitchError as error:
                self._state.unreachable[ocs] = str(error)
                self._lights.pop(ocs, None)
                self.power.pop(ocs, None)
                return
            if self._state.observe(ocs, table, moves):
                self.tables[ocs], self.power[ocs] = table, power
                self._lights[ocs] = read_light(self._plant, ocs, table, power, self._dark_dbm, now)

    def _look_at_subnet(self) -> None:
        moves, intent, now = self._state.moves, self._state.intent, self._runtime.monotonic()
        if self._controller.follow_up.in_flight:
            return
        try:
            seen = self._controller.follow_up.subnet.links(self._plant, intent)
            self._subnet_error = ""
        except SubnetError as error:
            seen, self._subnet_error = None, str(error)
        if seen is None or moves != self._state.moves or moves % 2:
            self._subnet_look = now, set(), set()
            return
        self._known_to_subnet |= {end.device for link in seen for end in link}
        # A switch that lost its role or its links to us must be seen again before it can vanish.
        playing = (name for name in self._known_to_subnet if (role := intent.role_of(name)) and intent.peers(role))
        self._known_to_subnet = set(playing)
        self._subnet_look = (
            now,
            *judge_subnet(self._plant, intent, seen, self._known_to_subnet, self._state.unconnected()),
        )

    def decide(self) -> None:
        """One cycle. It ends with a sentence, in `verdict`, that says what was done and why."""
        with self._deciding:
            alerts: dict[str, str] = {}
            ripe = self._weigh(alerts)
            if stale := {source for target in ripe for source in self._stale_sources(target)}:
                self.look(stale)  # Never act on a reading from before the hold-down ran out.
                alerts.clear()
                ripe = [target for target in self._weigh(alerts) if not self._stale_sources(target)]
            done = self._act(ripe, alerts)
            for name in alerts.keys() - self.alerts.keys():
                self._controller.events.emit("alert", alerts[name], alert=name)
            for name in self.alerts.keys() - alerts.keys():
                self._controller.events.emit("cleared", f"Cleared: {name}.", alert=name)
            self.alerts = alerts
            idle = "waiting out the hold-down" if self.next_due else "see the alerts" if alerts else "all is well"
            self.verdict = " ".join(done) or f"No action: {idle}."

    def _weigh(self, alerts: dict[str, str]) -> list[str]:
        intent, lights = self._state.intent, dict(self._lights)
        found = judge_light(self._plant, intent, lights)
        _, vanished, missing = self._subnet_look
        reported = {
            t for t in set(self.reported) if t not in intent.failed and self._plant.part(t) not in intent.failed_ports
        }
        devices = found.devices | {name for name in vanished if intent.role_of(name) and name not in intent.failed}
        targets = devices | reported | {str(port) for port in found.ports if port.device not in devices}
        verdict = self._restraint.weigh(targets, intent, self._runtime.monotonic())
        if news := targets - self.down:
            self._controller.events.emit("suspect", f"{some(sorted(news))} looks dead.", targets=sorted(news))
        self.down = frozenset(targets)
        self.next_due = verdict.next_due
        self._controller.dark_spares = frozenset(found.spares)
        alerts |= verdict.alerts
        alerts |= {
            f"dark-spare/{name}": f"Spare {name} has dark ports. Check it before it is needed." for name in found.spares
        }
        alerts |= {f"unreachable/{ocs}": why for ocs, why in self._state.unreachable.copy().items()}
        for ocs in (ocs for ocs, light in lights.items() if light.blind):
            alerts[f"blind/{ocs}"] = f"{ocs} reads every port as dark. Its monitors are ignored until that ends."
        for wire in sorted(w for w in missing if found.ports.isdisjoint(w) and intent.far_end(w.a) == w.b)[:50]:
            alerts[f"link/{wire}"] = (
                f"{wire} is down, and the light does not show which end. Use `ofm fault DEVICE:PORT`."
            )
        if self._subnet_error:
            alerts["subnet"] = f"The subnet cannot be read. {self._subnet_error}"
        if drifted := self._drifted():
            alerts["drift"] = f"The cross-connects of {some(drifted)} differ from the intent. See `ofm status`."
        return verdict.ripe if verdict.stopped else verdict.ripe + self._waiting_for_a_spare()

    def _waiting_for_a_spare(self) -> list[str]:
        intent = self._state.intent
        return sorted(name for name in intent.failed if intent.role_of(name))

    def _stale_sources(self, target: str) -> set[str]:
        device, _ = self._plant.part(target)
        if device in self._state.intent.failed or target in self.reported:
            return set()
        due, lights = self._restraint.due(target), dict(self._lights)
        units = {fiber.ocs for fiber in self._plant.fibered[device].values()} - self._state.unreachable.keys()
        stale = {ocs for ocs in units if ocs not in lights or lights[ocs].at < due}
        dark = any(port.device == device for ocs in units & lights.keys() for port in lights[ocs].dark)
        return stale if dark or self._subnet_look[0] >= due else stale | {SUBNET}

    def _drifted(self) -> list[str]:
        return sorted({entry.pair.ocs for entry in self._state.all_drift()})

    def _act(self, ripe: list[str], alerts: dict[str, str]) -> list[str]:
        done, proposals = [], {}
        automatic = self.rules.mode == "auto" and not self.paused
        for target in sorted(ripe, key=lambda t: worth(self._plant, self._state.intent, t), reverse=True):
            request = Request("failover", {"target": target}, ACTOR)
            device, port = self._plant.part(target)
            plan = self._controller.submit(replace(request, dry_run=True))
            swaps = ", ".join(f"give {role} to {spare}" for role, spare in plan.bindings.items()) or "move its link"
            if device in self._state.intent.failed and plan.state != "planned":
                alerts[f"down/{target}"] = f"{target} is marked as failed until `ofm repair {target}`. {plan.reason}"
            elif self._plant.kind(device) == "host" and port is None and not self.rules.replace_hosts:
                alerts[f"down/{target}"] = f"{target} is down. It may be rebooting; `ofm fault {target}` replaces it."
            elif automatic and plan.stages and self._cap_reached(for_port=port is not None):
                alerts[f"cap/{target}"] = f"{target} is down, and left to you: this hour's automatic moves are used up."
            elif automatic:
                done += self._try(target, request)
            elif self.rules.mode != "off":
                would = f"ofm would {swaps}." if plan.state == "planned" else plan.reason
                how = (
                    "It is paused."
                    if self.paused
                    else f"Run `ofm approve {target}`."
                    if self.rules.mode == "approve"
                    else "Shadow mode moves nothing."
                )
                alerts[f"down/{target}"] = f"{target} is down. {would} {how}"
                proposals[target] = {
                    "target": target,
                    "would": would,
                    "bindings": plan.bindings,
                    "checksum": plan.checksum,
                }
        self.proposals = proposals
        mendable = sorted(
            {d.pair.ocs for d in self._state.all_drift() if d.problem != "foreign"} - self._state.unreachable.keys()
        )
        if automatic and self.rules.mend_drift and mendable and not self._controller.unsettled:
            done += self._try("", Request("sync", {"ocs": mendable}, ACTOR))
        return done

    def _try(self, target: str, request: Request) -> list[str]:
        now = self._runtime.monotonic()
        self._tried = {name: at for name, at in self._tried.items() if now - at < RETRY_S}
        if target in self._tried:
            return []
        self._tried[target] = now
        operation = self._controller.submit(request)
        if target and operation.state == "done" and operation.stages:
            del self._tried[target]  # Only what failed has to wait before it is tried again.
        return [f"{request.kind} {target or 'of the drift'}: {operation.state} ({operation.id})."]

    def _cap_reached(self, for_port: bool) -> bool:
        """Counted from the journal, so that a restart does not reset it."""
        earlier = self._controller.journal.by_actor(ACTOR, self._runtime.now() - 3600)
        moved = [op for op in earlier if op.kind == "failover" and op.stages]
        count = sum(any(edit.section == "bindings" for edit in op.edits) != for_port for op in moved)
        limit = self.rules.max_port_moves_per_hour if for_port else self.rules.max_swaps_per_hour
        return count >= limit
