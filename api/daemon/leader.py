"""One controller with its detector, its drivers and its periodic jobs. It lives while its fabric and term do."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from apscheduler.executors.pool import ThreadPoolExecutor as JobThreads
from apscheduler.schedulers.background import BackgroundScheduler

from api.config.build_adapters import open_engines, open_subnet, open_switches, schedulers_of
from api.config.schema import Config
from ofm.control.controller import Controller
from ofm.control.events import Events
from ofm.control.executor import Timeouts
from ofm.control.runtime import Runtime
from ofm.control.state import FabricState
from ofm.detection.detector import SUBNET, Detector
from ofm.errors import OfmError
from ofm.interfaces.journal import Journal
from ofm.model.fabric import Fabric
from policies.catalog import decide

RETRY_S = 2
KEEP_WARM_S = 30
log = logging.getLogger("ofm")
logging.getLogger("apscheduler").setLevel(logging.ERROR)


def new_scheduler() -> Any:
    defaults = {"coalesce": True, "misfire_grace_time": None}
    return BackgroundScheduler(timezone=UTC, job_defaults=defaults, executors={"default": JobThreads(32)})


def logged(job: Callable[[], object]) -> Callable[[], None]:
    """A job's expected failure is one line in the log, and is not repeated while it stays the same."""
    last = ""

    def run() -> None:
        nonlocal last
        try:
            job()
            last = ""
        except OfmError as error:
            if str(error) != last:
                log.warning("%s", error)
            last = str(error)
        except RuntimeError as error:
            if "shutdown" not in str(error):
                raise

    return run


class Leader:
    def __init__(self, config: Config, base: Path, fabric: Fabric, journal: Journal, events: Events) -> None:
        self.config = config
        self._runtime = Runtime()
        self._switches = open_switches(config, base, fabric.plant)
        self._monitors = open_switches(config, base, fabric.plant)
        self.engines = open_engines(config, base)
        self.state = FabricState(fabric, by_role=config.naming == "role")
        self.controller = Controller(
            self.state,
            journal,
            self._switches,
            decide,
            open_subnet(config.subnet, base),
            self.engines,
            self._runtime,
            schedulers_of(self.engines, config),
            timeouts=Timeouts(light_s=config.light_timeout, dark_dbm=config.dark_dbm),
            events=events,
        )
        self.detector = Detector(self.controller, self._monitors, config.detection.rules(), config.dark_dbm)
        self._jobs = new_scheduler()
        self._lookers = ThreadPoolExecutor(32, thread_name_prefix="look")
        self._queued: dict[str, Future[None]] = {}
        self._queueing = threading.Lock()
        self._turns = {ocs: threading.Lock() for ocs in self._monitors}
        self._decide = logged(self._decide_now)

    def start(self) -> None:
        """Settle the journal. Nothing else here moves light."""
        self.controller.settle()
        detection, units = self.config.detection, self.state.plant.ocs_units
        self._jobs.start()
        warming = [self._lookers.submit(job) for job in (self._keep_warm, lambda: self.detector.look([SUBNET]))]
        self.refresh(3)
        wait([*warming, self._lookers.submit(logged(self.controller.retry_pending))], 3)
        self._every(RETRY_S, self.controller.settle)
        self._every(RETRY_S, self.controller.retry_pending)
        self._every(KEEP_WARM_S, self._keep_warm)
        self._every(detection.interval, lambda: [self._look_soon(ocs) for ocs in units])
        self._every(detection.interval, self._decide)
        if detection.mode != "off":
            self._every(detection.subnet_interval, lambda: self.detector.look([SUBNET]))

    def refresh(self, wait_s: float) -> None:
        """Look at every switch now. One that is slow keeps its last reading."""
        wait([self._look_soon(ocs) for ocs in self.state.plant.ocs_units], wait_s)

    def decide_soon(self, delay_s: float = 0) -> None:
        when = datetime.now(UTC) + timedelta(seconds=delay_s)
        name = "due" if delay_s else "now"
        self._jobs.add_job(self._decide, "date", run_date=when, id=name, replace_existing=True, max_instances=2)

    def stop(self) -> None:
        if self._jobs.running:
            self._jobs.shutdown(wait=False)
        self.controller.retire()
        self._lookers.shutdown(wait=False, cancel_futures=True)
        for switch in (*self._switches.values(), *self._monitors.values()):
            switch.close()
        self._runtime.close()

    def _every(self, seconds: float, job: Callable[[], object]) -> None:
        self._jobs.add_job(logged(job), "interval", seconds=seconds)

    def _look_soon(self, ocs: str, then_decide: bool = False) -> Future[None]:
        """A look that has not started yet serves every caller, so a burst of alarms costs one."""

        def look() -> None:
            with self._turns[ocs]:
                with self._queueing:
                    del self._queued[ocs]
                self.detector.look([ocs])

        with self._queueing:
            if ocs not in self._queued:
                self._queued[ocs] = self._lookers.submit(look)
            future = self._queued[ocs]
        if then_decide:
            future.add_done_callback(lambda _: self.decide_soon())
        return future

    def _decide_now(self) -> None:
        self.detector.decide()
        if (due := self.detector.next_due) is not None:
            self.decide_soon(max(0.001, due - self._runtime.monotonic()))

    def _keep_warm(self) -> None:
        """Sessions are opened ahead of need, so that no failover waits for a handshake."""
        self.controller.executor.read(self.state.plant.ocs_units)
        if self.config.detection.notifications and self.config.detection.mode != "off":
            self.detector.subscribe(self._on_alarm)

    def _on_alarm(self, ocs: str) -> None:
        logged(lambda: self._look_soon(ocs, then_decide=ocs not in self._queued))()
