"""ofm's watch on itself: that it can store its state, and that its detector still runs."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from contextlib import suppress

import sqlalchemy as sa

from adapters.stores.database import Database
from api.daemon.leader import Leader
from ofm.control.events import Events
from ofm.control.runtime import Runtime
from ofm.control.worker import every
from ofm.errors import NotLeader, StoreError
from ofm.interfaces.journal import Journal

EVERY_S = 2
STALLED_S = 15
LEAST_FREE_BYTES = 256 << 10
"""About what one failover of a large switch writes."""


class Vitals:
    """One thread tries the state, and another announces, so that a try that hangs is announced too. Any may ask."""

    def __init__(
        self,
        database: Database,
        journal: Journal,
        runtime: Runtime,
        events: Events,
        leader: Callable[[], Leader | None],
    ) -> None:
        self._database, self._journal, self._runtime = database, journal, runtime
        self._events, self._leader = events, leader
        self._error: str | None = None
        self._tried_at: float | None = None
        self._announced: dict[str, str] = {}

    def start(self) -> None:
        self._tried_at = self._runtime.monotonic()
        every(self._runtime, EVERY_S, self._try_the_state)
        every(self._runtime, EVERY_S / 2, self._announce)

    def troubles(self) -> dict[str, str]:
        found, leader = {}, self._leader()
        hung = self._tried_at is not None and self._runtime.monotonic() - self._tried_at > STALLED_S
        if error := self._error or (hung and f"The state {self._database.name} has not answered for {STALLED_S} s."):
            found["state"] = f"{error} No failover can run meanwhile."
        if leader and leader.detector.cycle_age_s > STALLED_S:
            found["stalled"] = f"The detector has ended no cycle for over {STALLED_S} s. Read the log, and restart ofm."
        return found

    def _try_the_state(self) -> None:
        try:
            self._check_the_disk()
            with suppress(NotLeader):
                if self._leader():
                    self._journal.set_setting("heartbeat", str(self._runtime.now()))
            with self._database.reading() as connection:
                connection.execute(sa.select(1))
            self._error = None
        except StoreError as error:
            self._error = str(error)
        self._tried_at = self._runtime.monotonic()

    def _check_the_disk(self) -> None:
        """A small write may still fit into SQLite's log on a full disk."""
        path = self._database.path
        if path and path.exists() and shutil.disk_usage(path).free < LEAST_FREE_BYTES:
            raise StoreError(f"The disk of the state {path} is full.")

    def _announce(self) -> None:
        before, self._announced = self._announced, self.troubles()
        self._events.announce(before, self._announced)
