"""Lets a slow call to the outside give way once there is newer work, so that the newer need not wait for it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_outdated: ContextVar[Callable[[], bool]] = ContextVar("outdated", default=lambda: False)


class Superseded(Exception):
    """Not an OfmError: nothing has failed, and no adapter should catch it."""


@contextmanager
def superseded_when(outdated: Callable[[], bool]) -> Iterator[None]:
    mark = _outdated.set(outdated)
    try:
        yield
    finally:
        _outdated.reset(mark)


def give_way() -> None:
    """An adapter calls this while it waits."""
    if _outdated.get()():
        raise Superseded
