"""One seeded schedule: the real controller under random faults, checked after every step."""

import contextlib
import json
import random

from adapters.stores.memory import MemoryJournal
from emulator.in_process_driver import DirectSwitch
from emulator.switch import Behavior
from ofm.errors import BadInput, StoreError, SwitchError
from ofm.model.edits import edited, edits_between
from ofm.model.operation import Operation
from tests.simulation.requests import random_request
from tests.support.fabrics import OCS_SIZE, random_fabric
from tests.support.rig import Rig

STEPS = 14
FOREIGN = {OCS_SIZE: 2 * OCS_SIZE}


class Crash(BaseException):
    """kill -9: nothing in the controller can catch it."""


class ShakyJournal(MemoryJournal):
    def __init__(self, world):
        super().__init__()
        self.world = world

    def record(self, operation, edits=()):
        self.world.maybe_fail(StoreError("The disk is full."))
        super().record(operation, edits)
        self.world.maybe_fail(StoreError("The commit's answer was lost."))


class ShakySwitch(DirectSwitch):
    def __init__(self, switch, world):
        super().__init__(switch)
        self.switch, self.world = switch, world

    def read(self, ingresses=None):
        self.world.maybe_fail(SwitchError("The reply was garbled."))
        return super().read(ingresses)

    def change(self, disconnect, connect):
        world = self.world
        world.maybe_fail(SwitchError("The request was lost."))
        if world.chance(world.shakiness):
            super().change(disconnect, {})
            world.maybe_fail(SwitchError("It stopped half way."), 1)
        super().change(disconnect, connect)
        if world.chance(world.shakiness):
            self.switch.behavior.unreachable = True
        if world.chance(0.1):
            world.rig.detector.look(world.rig.switches)
        world.maybe_fail(SwitchError("The reply was lost."))


class World:
    def __init__(self, seed, trace=None):
        self.rng = rng = random.Random(seed)
        self.trace = trace or (lambda line: None)
        self.shakiness, self.answers, self.tampered, self.nested = 0, {}, set(), False
        behavior = Behavior(
            0, rng.choice(["refuse", "break"]), monitors=rng.choice(["both", "ingress", "egress", "none"])
        )
        mode = rng.choice(["auto", "auto", "shadow"])
        self.rig = rig = Rig(random_fabric(rng), ShakyJournal(self), behavior, mode=mode, hold_down=0.5)
        self.foreign = {name: dict(FOREIGN) for name in rig.switches}
        for name, switch in rig.switches.items():
            switch.set_pairs({**switch.pairs, **FOREIGN})
            rig.drivers[name] = ShakySwitch(switch, self)
        rig.outside.on_converge = self.cut_in
        self.parts = [*(name for name in rig.plant.devices if name not in rig.switches)]
        self.shakiness = rng.choice([0, 0.02, 0.05, 0.12])

    def chance(self, probability):
        return self.rng.random() < probability

    def maybe_fail(self, error, probability=None):
        if self.chance(self.shakiness / 2):
            raise Crash
        if self.chance(probability or self.shakiness):
            raise error

    def run(self):
        steps = [self.request] * 7 + [
            self.break_part,
            self.mend_part,
            self.upset_switch,
            self.tamper,
            self.upset_outside,
        ]
        steps += [self.tick, self.tick, self.crash]
        for _ in range(STEPS):
            step = self.rng.choice(steps)
            self.trace(step.__name__)
            try:
                with contextlib.suppress(StoreError):
                    step()
            except Crash:
                self.crash()
            self.check()
        self.calm_down()

    def request(self):
        kind, params = random_request(self.rng, self.rig)
        key = f"key{self.rng.randrange(4)}{kind}{params}" if self.chance(0.3) else None
        with contextlib.suppress(BadInput):
            operation = self.rig.ask(kind, key=key, **params)
            self.trace(f"  {kind} {params}: {operation.id} {operation.state} {operation.reason or ''}")
            self.answers[operation.id] = operation

    def cut_in(self, _):
        """A second request arrives while the first is waiting on the subnet."""
        if not self.nested and not self.rig.controller._writer.locked() and self.chance(0.2):
            self.nested = True
            try:
                self.request()
            finally:
                self.nested = False

    def break_part(self):
        self.rig.emulated.kill(self.rng.choice(self.parts if self.chance(0.7) else [*map(str, self.rig.plant.fibers)]))

    def mend_part(self):
        self.rig.emulated.mend(self.rng.choice([*sorted(self.rig.emulated.dead_devices), *self.rig.switches]))

    def upset_switch(self):
        switch = self.rng.choice(list(self.rig.switches.values()))
        setattr(switch.behavior, self.rng.choice(["unreachable", "refusing", "stuck", "blind", "lost_replies"]), 1)

    def upset_outside(self):
        self.rig.outside.subnet_up, self.rig.outside.scheduler_up = self.chance(0.5), self.chance(0.5)

    def tamper(self):
        """Someone pulls a cross-connect, or points one of their own ports at one of ours."""
        name, switch = self.rng.choice(list(self.rig.switches.items()))
        egress = self.rng.choice(sorted(self.rig.plant.receivers[name]))
        pairs = {i: e for i, e in switch.pairs.items() if e != egress or i in self.foreign[name]}
        if self.chance(0.5) and OCS_SIZE - 1 not in pairs:
            pairs[OCS_SIZE - 1] = self.foreign[name][OCS_SIZE - 1] = egress
        switch.set_pairs(pairs)
        self.tampered.add(name)

    def tick(self):
        self.rig.controller.settle()
        self.rig.controller.retry_pending()
        self.rig.watch(2)

    def crash(self):
        self.trace("  restart")
        while True:
            with contextlib.suppress(Crash, StoreError):
                return self.rig.restart()

    def check(self):
        rig = self.rig
        stored = edited(rig.fabric.intent, rig.journal.edits())
        ends = [end for wire in stored.wires() for end in wire]
        assert len(ends) == len(set(ends)), "a port is in two circuits"
        players = [stored.device_of(role) for role in stored.links]
        assert len(players) == len(set(players)), "a spare is bound twice"
        for name, switch in rig.switches.items():
            assert self.foreign[name].items() <= switch.pairs.items(), "a foreign cross-connect was touched"
        for operation_id, answer in self.answers.items():
            kept = rig.journal.get(operation_id)
            assert kept and (answer.unsettled or kept.state == answer.state), "an accepted operation was lost"
        if rig.controller._in_doubt:
            return
        assert not edits_between(stored, rig.intent), "memory and the journal disagree"
        open_units = {
            p.ocs for op in rig.journal.unfinished() if op.unsettled for stage in op.stages for p in stage.pairs
        }
        for name in rig.switches.keys() - open_units - self.tampered:
            assert rig.matches_intent(name), f"{name} differs from the intent, and no operation owns up to it"
        for a, b in rig.emulated.links_up() if stored.tenants or stored.quarantined else ():
            if a not in rig.plant.fibers or rig.plant.fibers[a].ocs not in open_units:
                roles = [stored.role_of(end.device) for end in (a, b)]
                assert stored.may_join(*roles), f"light between {a} and {b} breaks an isolation"

    def calm_down(self):
        rig = self.rig
        self.shakiness, rig.outside.on_converge = 0, lambda change: None
        rig.outside.subnet_up = rig.outside.scheduler_up = True
        for name, switch in rig.switches.items():
            rig.emulated.mend(name)
            switch.set_pairs({i: e for i, e in switch.pairs.items() if i != OCS_SIZE - 1})
            self.foreign[name] = FOREIGN
        rig.controller.settle()
        self.check()
        if self.tampered:
            assert rig.ask("sync").state == "done"
            self.tampered = set()
        rig.controller.retry_pending()
        self.check()
        assert not rig.journal.unfinished(), "an operation never finished"
        assert rig.outside.topology, "nothing was published"
        for operation in list(rig.journal.operations.values())[-1:]:
            assert Operation.from_record(json.loads(json.dumps(operation.to_record()))).stages == operation.stages


def failure_of(seed):
    try:
        World(seed).run()
    except Exception as error:
        return f"seed {seed}: {type(error).__name__}: {error}"
    return None
