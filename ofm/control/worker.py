"""One job that runs apart from all others, when it is woken or due."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable

from ofm.control.runtime import Runtime
from ofm.errors import OfmError, Stopped

RETRY_S = 2
SHORTEST_REST_S, LONGEST_REST_S = 0.005, 0.1
log = logging.getLogger("ofm")


class Worker:
    """Any thread may `wake` it. The job never overlaps itself, and one run serves all the wakes before it.

    The job returns the seconds until it wants to run again, or None to wait for a wake. If it raises, it runs
    again after `retry_s`, and its error is logged unless it is the same as the last.
    """

    def __init__(self, runtime: Runtime, name: str, job: Callable[[], float | None], retry_s: float = RETRY_S) -> None:
        self._runtime, self._name, self._job, self._retry_s = runtime, name, job, retry_s
        self._bell = runtime.bell()
        self._flags = threading.Lock()
        self._woken = self._has_thread = False
        self._last_error = ""

    def wake(self) -> None:
        with self._flags:
            had_thread, self._woken, self._has_thread = self._has_thread, True, True
        if had_thread:
            self._bell.ring()
        else:
            self._runtime.spawn(self._name, self._serve)

    def _serve(self) -> None:
        while not self._runtime.closed:
            self._woken = False
            if (delay := self._run()) is not None:
                self._bell.wait(lambda: self._woken, max(0, delay))
                continue
            with self._flags:
                if not self._woken:
                    self._has_thread = False
                    return

    def _run(self) -> float | None:
        try:
            delay = self._job()
        except Stopped:
            raise
        except OfmError as error:
            if str(error) != self._last_error:
                log.warning("%s", error)
            self._last_error = str(error)
            return self._retry_s
        except Exception as error:
            self._runtime.report_bug(error)
            return self._retry_s
        self._last_error = ""
        return delay


def sparingly(runtime: Runtime, job: Callable[[], float | None]) -> Callable[[], float | None]:
    """For a job that is woken by every change. After a long run it rests, so that a burst of changes costs one more."""

    def run() -> float | None:
        began = runtime.monotonic()
        delay = job()
        if (rest_s := min(LONGEST_REST_S, 5 * (runtime.monotonic() - began))) < SHORTEST_REST_S:
            return delay
        runtime.sleep(rest_s)
        return None if delay is None else delay - rest_s

    return run


def every(runtime: Runtime, seconds: float, job: Callable[[], object]) -> Worker:
    """The first run is `seconds` from now."""

    def run() -> float:
        job()
        return seconds

    def begin() -> None:
        runtime.sleep(seconds)
        worker.wake()

    worker = Worker(runtime, job.__name__, run, seconds)
    runtime.spawn(job.__name__, begin)
    return worker
