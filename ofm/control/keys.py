"""Idempotency keys: the same actor and key get the first answer again, and move no light."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from ofm.control.ledger import Ledger
from ofm.errors import BadInput
from ofm.interfaces.journal import Journal
from ofm.model.operation import Operation, Request


class Keys:
    """Any thread may call it. Requests with the same key pass one at a time."""

    def __init__(self, ledger: Ledger, journal: Journal) -> None:
        self._ledger, self._journal = ledger, journal
        self._in_flight: set[tuple[str, str]] = set()
        self._lock = threading.Lock()

    @contextmanager
    def first_answer(self, request: Request) -> Iterator[Operation | None]:
        """None if the request is new. Its key is then held until the block ends."""
        if not request.key:
            yield None
            return
        key = request.actor, request.key
        while not self._claim(key):
            self._ledger.bell.wait(lambda: key not in self._in_flight)
        try:
            yield self._stored(request, *key)
        finally:
            self._release(key)

    def claim_for(self, operation: Operation) -> Callable[[], None]:
        """Holds its key, if that is free, until what is returned is called."""
        key = operation.actor, operation.key or ""
        return partial(self._release, key) if operation.key and self._claim(key) else lambda: None

    def _release(self, key: tuple[str, str]) -> None:
        self._in_flight.discard(key)
        self._ledger.bell.ring()

    def _claim(self, key: tuple[str, str]) -> bool:
        with self._lock:
            free = key not in self._in_flight
            self._in_flight.add(key)
            return free

    def _stored(self, request: Request, actor: str, key: str) -> Operation | None:
        if (known := self._journal.by_key(actor, key)) is None:
            return None
        if (known.kind, dict(known.params)) != (request.kind, dict(request.params)):
            raise BadInput(f"That idempotency key was used for another request ({known.id}). Use a new key.")
        answer = known.answered_by or known.id
        self._ledger.bell.wait(lambda: (op := self._ledger.open.get(answer)) is None or op.state != "running")
        return self._journal.get(answer) or known
