"""A failover over many switches, a failover under load, and the start-up of the command."""

import asyncio
import multiprocessing
import subprocess
import sys
import time
from collections.abc import Iterator

import httpx

from benchmarks.report import milliseconds, timed_row
from benchmarks.stage import staged
from ofm.design.clos import Design, build
from ofm.design.testbed import testbed
from tests.support.fabrics import clos
from tests.support.site import OFM

CLIENTS = 50
POLL_S = 1


def run() -> Iterator[str]:
    times = {}
    for units in (16, 1):
        with staged(clos(spines=16, hosts=16, units=units), "leaf3", publish=[]) as bench:
            times[units], floor = bench.alternate(40)
        if units == 16:
            yield timed_row("16 OCS units in one operation", times[16], "the same switch calls", floor, 1.2)
    yield timed_row("16 OCS units in one operation", times[16], "the same links on one unit", times[1], 2)
    with staged(build(Design(1024)), "leaf3", requestAggregationDelay=0) as bench:
        idle = [bench.with_ofm() for _ in range(31)][1:]
        crowd = multiprocessing.get_context("spawn").Process(target=_crowd, args=(bench.url, bench.token))
        crowd.start()
        try:
            time.sleep(2)
            busy = [bench.with_ofm() for _ in range(30)]
            assert crowd.is_alive(), "the load stopped early"
        finally:
            crowd.terminate()
    yield timed_row(f"failover with {CLIENTS} clients polling and publishing, 1,024 GPUs", busy, "idle", idle, 1.5)
    with staged(testbed(), "leaf3") as bench:
        commands = [OFM, "status", "-c", bench.config], [sys.executable, "-c", "import httpx"]
        pairs = [[_run(command) for command in commands] for _ in range(20)]
    yield timed_row("`ofm status`", [a for a, _ in pairs], '`python -c "import httpx"`', [b for _, b in pairs], 2)


def _run(command: list) -> float:
    return milliseconds(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))


def _crowd(url: str, token: str) -> None:
    async def poll(client: httpx.AsyncClient, delay_s: float) -> None:
        await asyncio.sleep(delay_s)
        while (await client.get("/v1/fabric")).raise_for_status():
            await asyncio.sleep(POLL_S)

    async def publish(client: httpx.AsyncClient) -> None:
        request = {"provider": {"name": "fabric"}, "engine": {"name": "slurm"}}
        while uid := (await client.post("/v1/generate", json=request)).raise_for_status().text:
            while (await client.get("/v1/topology", params={"uid": uid})).raise_for_status().status_code == 202:
                await asyncio.sleep(0.05)

    async def together() -> None:
        async with httpx.AsyncClient(base_url=url, headers={"Authorization": f"Bearer {token}"}) as client:
            await asyncio.gather(publish(client), *(poll(client, n * POLL_S / CLIENTS) for n in range(CLIENTS)))

    asyncio.run(together())
