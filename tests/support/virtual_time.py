"""A runtime whose threads are greenlets on one virtual clock. The real code runs on it, the same way every time."""

import heapq
import itertools
import math

from greenlet import GreenletExit, getcurrent, greenlet

from ofm.control.runtime import Runtime
from ofm.errors import Stopped

START = 1000.0
LONGEST_WAIT_S = 5000


class Clock:
    """The test itself is the main greenlet: whenever it waits, the others run. With `rng`, they take random turns."""

    def __init__(self, rng=None):
        self.time, self.wall_offset = START, 0.0
        self.bugs = []
        self.ids = itertools.count(1)
        self._rng, self._main = rng, getcurrent()
        self._ready, self._timers, self._order = [], [], itertools.count()

    @property
    def in_a_thread(self):
        return getcurrent() is not self._main

    def spawn(self, work):
        task = greenlet(work, self._main)
        self._ready.append([task])
        return task

    def later(self, seconds, work):
        self.spawn(lambda: (self.sleep(seconds), work()))

    def sleep(self, seconds):
        self.block([getcurrent()], self.time + seconds)
        if runtime := getattr(getcurrent(), "runtime", None):
            runtime.require_alive()

    def skip(self, seconds):
        """Time passes, and nothing runs."""
        self.time += seconds
        self._timers = [(due + seconds, *rest) for due, *rest in self._timers]

    def wake(self, waiter):
        if waiter:
            self._ready.append(waiter)

    def block(self, waiter, deadline):
        """`waiter` is a list that holds the current greenlet, until `wake` or the deadline takes it out."""
        if deadline < math.inf:
            heapq.heappush(self._timers, (max(deadline, self.time + 1e-6), next(self._order), waiter))
        if self.in_a_thread:
            return self._main.switch()
        limit = max(self.time + LONGEST_WAIT_S, deadline if deadline < math.inf else 0)
        while waiter:
            if not self._ready:
                assert self._timers and self.time <= limit, "the test waits for something that never happens"
                self.time, _, due = heapq.heappop(self._timers)
                self.wake(due)
            elif (turn := self._ready.pop(self._rng.randrange(len(self._ready)) if self._rng else 0)) and (
                task := turn.pop()
            ) is not self._main:
                task.switch()
            if self.bugs:
                raise self.bugs.pop()


class VirtualBell:
    def __init__(self, runtime, stops=True):
        self._runtime, self._stops, self._waiters = runtime, stops, []

    def ring(self):
        waiters, self._waiters = self._waiters, []
        for waiter in waiters:
            self._runtime.clock.wake(waiter)

    def wait(self, condition, timeout_s=None):
        runtime, clock, waited = self._runtime, self._runtime.clock, False
        deadline = math.inf if timeout_s is None else clock.time + timeout_s
        while True:
            runtime.require_alive()
            if runtime.closed and self._stops:
                raise Stopped
            if (met := condition()) or (waited and clock.time >= deadline):
                return bool(met)
            waiter, waited = [getcurrent()], True
            self._waiters = [*filter(None, self._waiters), waiter]
            runtime.waiters[getcurrent()] = waiter
            clock.block(waiter, deadline)


class VirtualLock:
    def __init__(self, runtime):
        self._bell, self._held = VirtualBell(runtime, stops=False), False

    def __enter__(self):
        self._bell.wait(lambda: not self._held)
        self._held = True

    def __exit__(self, *_):
        self._held = False
        self._bell.ring()


class VirtualRuntime(Runtime):
    """One life of one controller."""

    def __init__(self, clock):
        self.clock, self.closed, self.killed = clock, False, False
        self.waiters = {}

    def now(self):
        return self.clock.time + self.clock.wall_offset

    def monotonic(self):
        return self.clock.time

    def new_id(self):
        return f"op-{next(self.clock.ids)}"

    def lock(self):
        return VirtualLock(self)

    def bell(self):
        return VirtualBell(self)

    def spawn(self, name, work):
        def run():
            if not self.killed:
                self._guarded(work)
            self.waiters.pop(getcurrent(), None)

        self.clock.spawn(run).runtime = self

    def report_bug(self, error):
        self.clock.bugs.append(error)

    def close(self):
        self.closed = True
        self._wake_all()

    def kill(self):
        """kill -9: no thread of it gets past its next wait, or its next call to the outside."""
        self.killed = True
        self._wake_all()

    def require_alive(self):
        if self.killed:
            raise GreenletExit

    def _wake_all(self):
        for waiter in self.waiters.values():
            self.clock.wake(waiter)
