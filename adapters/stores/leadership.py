"""One controller holds the fabric: by a file lock on SQLite, and by a lease on PostgreSQL."""

from __future__ import annotations

import fcntl
import os
import secrets
import socket
import time
from pathlib import Path
from typing import IO, Protocol

import sqlalchemy as sa

from adapters.stores.database import Database
from adapters.stores.schema import control
from ofm.errors import NotLeader, StoreError


class Leadership(Protocol):
    def acquire(self) -> bool:
        """Become the leader if no one else is. False means wait and ask again."""

    def confirm(self, connection: sa.Connection | None = None) -> None:
        """Raise NotLeader unless this is still the leader. With a connection, fence that transaction."""

    def resign(self) -> None: ...


class FileLock:
    def __init__(self, state: Path) -> None:
        self._state = state
        self._file: IO[str] | None = None

    def acquire(self) -> bool:
        if self._file:
            return True
        try:
            file = Path(f"{self._state.resolve()}.lock").open("a+")  # noqa: SIM115 - held until resign
        except OSError as error:
            raise StoreError(
                f"The state {self._state} cannot be opened ({error.strerror}). Check its folder."
            ) from None
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            raise NotLeader(
                f"Another controller is using {self._state}. Stop it first, or use PostgreSQL for a standby pair."
            ) from None
        self._file = file
        return True

    def confirm(self, connection: sa.Connection | None = None) -> None:
        if not self._file:
            raise NotLeader("This controller has stopped.")

    def resign(self) -> None:
        if self._file:
            self._file.close()
            self._file = None


class Lease:
    """Timed by the database's clock, so the controllers' clocks need not agree.

    One thread calls `acquire` and `resign`. Any may call `confirm`.
    """

    _NOW = sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)

    def __init__(self, database: Database, seconds: float) -> None:
        self._database = database
        self._seconds = seconds
        self._term = ""
        self._last_seen = 0.0, time.monotonic()

    def acquire(self) -> bool:
        term = f"{socket.gethostname()}/{os.getpid()}/{secrets.token_hex(4)}"
        with self._database.writing() as connection:
            until = connection.execute(sa.select(control.c.lease_until)).scalar_one()
            if until != self._last_seen[0]:
                self._last_seen = until, time.monotonic()
            free = control.c.lease_until < self._NOW
            if time.monotonic() - self._last_seen[1] > self._seconds:
                # No one has renewed it, and it ends later than a lease can: the database's clock has stepped back.
                free |= (control.c.lease_until == until) & (control.c.lease_until > self._NOW + 2 * self._seconds)
            claim = control.update().where(free)
            won = connection.execute(claim.values(leader=term, lease_until=self._NOW + self._seconds)).rowcount
        self._term = term if won else ""
        return bool(won)

    def confirm(self, connection: sa.Connection | None = None) -> None:
        if connection is None:
            with self._database.writing() as own:
                return self.confirm(own)
        renewal = control.update().where(control.c.leader == self._term).values(lease_until=self._NOW + self._seconds)
        if not self._term or not connection.execute(renewal).rowcount:
            raise NotLeader("This controller is the standby. Send the request to the leader.")
        return None

    def resign(self) -> None:
        term, self._term = self._term, ""
        if term:
            with self._database.writing() as connection:
                connection.execute(control.update().where(control.c.leader == term).values(leader="", lease_until=0))
