"""A token bucket on the monotonic clock, so that a step of the wall clock neither opens nor shuts it."""

from __future__ import annotations

import time
from typing import cast

from pyrate_limiter import MonotonicClock, Rate, RateItem, StateBucket

_PERIOD_S = 1_000_000
"""Rates are whole numbers, so a long period keeps a slow one exact."""


class RateLimit:
    """Any thread may call it."""

    def __init__(self, per_second: float, burst: float) -> None:
        self._clock = MonotonicClock()
        rate = Rate(max(1, round(per_second * _PERIOD_S)), _PERIOD_S * 1000, max(1, int(burst)))
        self._bucket = StateBucket([rate], clock=self._clock)

    def admits(self) -> bool:
        return bool(self._bucket.put(RateItem("", self._clock.now())))

    def wait(self) -> None:
        while not self._bucket.put(turn := RateItem("", self._clock.now())):
            time.sleep(max(1, cast(int, self._bucket.waiting(turn))) / 1000)
