"""One controller with its observers, detector and drivers. It lives while its fabric and term do."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from adapters.engines.publisher import EnginePublisher
from api.config.build_adapters import open_engines, open_subnet, open_switches, prepare_steps
from api.config.schema import Config
from api.daemon.planners import Planners
from ofm.control.controller import Controller, Outside
from ofm.control.events import Events
from ofm.control.runtime import Runtime
from ofm.control.timeouts import Timeouts
from ofm.detection.detector import Detector
from ofm.detection.poller import Poller
from ofm.errors import UpstreamError
from ofm.interfaces.journal import Journal
from ofm.model.fabric import Fabric
from policies.catalog import POLICIES

START_WAIT_S = 3


class Leader:
    """The daemon starts and stops it, from one thread at a time. Its parts say who may use them."""

    def __init__(self, config: Config, base: Path, fabric: Fabric, journal: Journal, events: Events) -> None:
        self.config = config
        engines, self._planners = open_engines(config, base), Planners()
        self._outside = Outside(
            journal,
            switches=open_switches(config, base, fabric.plant),
            monitors=open_switches(config, base, fabric.plant),
            subnet=None if config.subnet.kind == "none" else open_subnet(config.subnet, base),
            publishers=[
                EnginePublisher(name, engine, f"{base} {n} {name}") for n, (name, engine) in enumerate(engines)
            ],
            prepare=prepare_steps(engines, config),
            plan_apart=self._planners.propose,
        )
        timeouts = Timeouts(light_s=config.light_timeout, dark_dbm=config.dark_dbm)
        self.controller = Controller(
            fabric, POLICIES, self._outside, Runtime(), timeouts, config.naming == "role", events
        )
        self.state, self.observed = self.controller.state, self.controller.observed
        self._poller = Poller(self.controller, config.detection.schedule())

    def start(self) -> None:
        """Afterwards it takes requests. It calls no switch, so none that hangs can delay that."""
        self.controller.start()
        self.detector = Detector(self.controller, self._poller, self.config.detection.rules())

    def watch(self) -> None:
        """Look at everything, and publish. What is slow is not waited for."""
        self.controller.warm_up()
        self._poller.start(START_WAIT_S)
        self.detector.start()
        with suppress(UpstreamError):  # It is retried, and shows in the status.
            self.controller.publishing.publish(START_WAIT_S)

    def refresh(self, wait_s: float) -> None:
        self.controller.readers.glance(self.state.plant.ocs_units, wait_s, self._poller.schedule.for_faults)

    def stop(self, check: Callable[[], object] = lambda: None, wait: bool = True) -> None:
        self.controller.retire(check, wait)
        self._planners.close()
        for switch in (*self._outside.switches.values(), *self._outside.monitors.values()):
            switch.close()
