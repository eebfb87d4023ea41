"""The real controller and detector on emulated switches, with no sockets, threads or real time."""

import itertools

from adapters.stores.memory import MemoryJournal
from emulator.fiber_plant import EmulatedPlant
from emulator.in_process_driver import DirectSwitch
from emulator.switch import Behavior
from ofm.control.controller import Controller
from ofm.control.executor import Timeouts
from ofm.control.runtime import Runtime
from ofm.control.state import FabricState
from ofm.design import testbed
from ofm.detection.detector import SUBNET, Detector
from ofm.detection.restraint import Rules
from ofm.errors import SubnetError, UpstreamError
from ofm.model.operation import Request
from ofm.model.plant import Link
from ofm.planning.drift import wanted_on
from policies.catalog import decide


class VirtualTime(Runtime):
    def __init__(self):
        self.time = 1000.0
        self._ids = itertools.count(1)

    def now(self):
        return self.time

    monotonic = now

    def sleep(self, seconds):
        self.time += seconds

    def new_id(self):
        return f"op-{next(self._ids)}"

    def each(self, work, items):
        return [work(item) for item in items]


class Outside:
    """The subnet manager and the scheduler, either of which can be down."""

    def __init__(self, emulated):
        self.emulated = emulated
        self.subnet_up = self.scheduler_up = True
        self.sees_links = False
        self.topology = None
        self.on_converge = lambda change: None

    def converge(self, change):
        self.on_converge(change)
        if not self.subnet_up:
            raise SubnetError("The subnet manager is down.")

    def links(self, plant, intent):
        return self.emulated.links_up() if self.sees_links else None

    def publish(self, topology):
        if not self.scheduler_up:
            raise UpstreamError("The scheduler is down.")
        self.topology = topology


class Rig:
    def __init__(self, fabric=None, journal=None, behavior=None, **rules):
        self.fabric = fabric or testbed.testbed()
        self.plant = self.fabric.plant
        self.emulated = EmulatedPlant(self.fabric, behavior or Behavior(switching_s=0))
        self.switches = self.emulated.switches
        self.drivers = {name: DirectSwitch(switch) for name, switch in self.switches.items()}
        self.monitors = dict(self.drivers)
        self.journal, self.clock, self.outside = journal or MemoryJournal(), VirtualTime(), Outside(self.emulated)
        self.rules = Rules(**{"mode": "auto", **rules})
        self.restart()

    def restart(self):
        self.state = FabricState(self.fabric)
        parts = self.journal, self.drivers, decide, self.outside, self.outside, self.clock
        self.controller = Controller(self.state, *parts, timeouts=Timeouts(0.03, 0.01))
        self.detector = Detector(self.controller, self.monitors, self.rules)
        self.controller.settle()

    @property
    def intent(self):
        return self.state.intent

    def ask(self, kind, dry_run=False, key=None, checksum=None, **params):
        return self.controller.submit(Request(kind, params, "test", dry_run, key, checksum))

    def fail(self, target):
        self.emulated.kill(target)
        return self.ask("failover", target=target)

    def watch(self, seconds=5, step=1):
        for _ in range(round(seconds / step)):
            self.detector.look([*self.switches, SUBNET])
            self.detector.decide()
            self.clock.sleep(step)

    def mirrors(self):
        return {name: dict(switch.pairs) for name, switch in self.switches.items()}

    def matches_intent(self, ocs):
        ours = {i: e for i, e in self.switches[ocs].pairs.items() if i in self.plant.senders[ocs]}
        return ours == wanted_on(self.plant, self.intent, ocs)

    def lit_roles(self):
        """The links that carry light, in the roles' own names."""
        return {Link.between(*map(self.intent.role_port, link)) for link in self.emulated.links_up()}
