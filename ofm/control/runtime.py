"""Time, ids and threads. They are arguments, so that the simulation runs the real code."""

from __future__ import annotations

import contextvars
import secrets
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
MAX_PARALLEL_SWITCHES = 128

current_operation: contextvars.ContextVar[str | None] = contextvars.ContextVar("operation", default=None)


class Runtime:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(MAX_PARALLEL_SWITCHES, thread_name_prefix="switch")

    def now(self) -> float:
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def new_id(self) -> str:
        return "op-" + secrets.token_hex(6)

    def each(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Run the work on all items at once. Waits for every one before it raises."""
        if not items:
            return []
        others = [self._threads.submit(contextvars.copy_context().run, work, item) for item in items[1:]]
        try:
            first = work(items[0])
        finally:
            wait(others)
        return [first, *(future.result() for future in others)]

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


class Stopwatch:
    """Adds up the milliseconds spent in each step of an operation."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._start = self._last = runtime.monotonic()
        self._steps: dict[str, float] = {}

    def lap(self, step: str) -> dict[str, float]:
        now = self._runtime.monotonic()
        self._steps[step] = self._steps.get(step, 0) + (now - self._last) * 1000
        self._last = now
        return {**self._steps, "total": (now - self._start) * 1000}
