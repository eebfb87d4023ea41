"""From the loss of light to the start of the failover, with notifications and no polling."""

import time
from collections.abc import Iterator
from datetime import datetime

import httpx

from benchmarks.report import timed_row
from benchmarks.stage import staged
from ofm.design.testbed import testbed
from tests.support.waiting import until

HOLD_DOWN_S = 0.5
ROUNDS = 12


def _created(operation: dict) -> float:
    return datetime.fromisoformat(operation["created"]).timestamp()


def run() -> Iterator[str]:
    detection = {"mode": "auto", "notifications": True, "interval": 3600, "hold_down": HOLD_DOWN_S}
    unrestrained = {"max_swaps_per_hour": 1000, "flap_count": 1000}
    times = []
    with staged(testbed(), "leaf3", "--protocol", "netconf", detection=detection | unrestrained) as bench:

        def finished_since(start: float) -> list[dict]:
            operations = httpx.get(f"{bench.url}/v1/operations?limit=1").json()
            return [op for op in operations if op["state"] == "done" and _created(op) > start]

        for _ in range(ROUNDS):
            time.sleep(0.3)
            dead, start = bench.device, time.time()
            bench.inject("kill", dead, settle=False)
            time.sleep(HOLD_DOWN_S + 0.3)
            (operation,) = until(lambda start=start: finished_since(start), 10)
            times.append((_created(operation) - start) * 1000)
            bench.swapped(dead, operation["bindings"]["leaf3"])
    yield timed_row("light lost to fault known", times, "the hold-down set", [HOLD_DOWN_S * 1000], 1.2)
