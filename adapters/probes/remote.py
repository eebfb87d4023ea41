"""Measures with real tools on the hosts, through ssh, srun or another launcher."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from adapters.clients.programs import run
from adapters.probes import parsers
from ofm.errors import BadInput, UpstreamError
from ofm.tomography.schedule import Flow, Reading

LAUNCHERS = {
    "ssh": ("ssh", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10", "{host}"),
    "srun": ("srun", "--overlap", "--nodes=1", "--ntasks=1", "--nodelist={host}"),
}
START_S = 20
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:-]*")


@dataclass(frozen=True)
class RemoteProber:
    tool: str
    launcher: str | Sequence[str] = "ssh"
    seconds: int = 2
    port: int = 18515
    latency: bool = False
    addresses: Mapping[str, str] = field(default_factory=dict)
    """By `HOST` or `HOST:RAIL`, where the host's name does not lead to the right interface."""

    def measure(self, flows: Sequence[Flow]) -> list[Reading]:
        for name in (name for flow in flows for name in (flow.src, flow.dst, flow.rail) if name):
            if not _NAME.fullmatch(name):
                raise BadInput(f"{name[:80]!r} is not a host or device name that can be put on a command line.")
        with ThreadPoolExecutor(len(flows)) as threads:
            return list(threads.map(self._one, flows, range(self.port, self.port + len(flows))))

    def _one(self, flow: Flow, port: int) -> Reading:
        try:
            if self.tool == "nccl":
                return Reading(self._nccl(flow))
            address = self.addresses.get(f"{flow.dst}:{flow.rail}") or self.addresses.get(flow.dst, flow.dst)
            if self.tool == "iperf3":
                client = [
                    "iperf3",
                    "-J",
                    "-p",
                    str(port),
                    "-t",
                    str(self.seconds),
                    *(("-l", str(flow.size)) if flow.size else ()),
                ]
                return Reading(
                    self._pair(
                        flow, ["iperf3", "-s", "-1", "-p", str(port)], [*client, "-c", address], parsers.iperf3_gbps
                    )
                )
            shared = ["-F", "-p", str(port), *(("-d", flow.rail) if flow.rail else ())]
            bandwidth = [
                "ib_write_bw",
                *shared,
                "--report_gbits",
                "-D",
                str(self.seconds),
                "-s",
                str(flow.size or 1 << 20),
            ]
            gbps, ping = (
                self._pair(flow, bandwidth, [*bandwidth, address], parsers.perftest_gbps),
                ["ib_write_lat", *shared],
            )
            return Reading(
                gbps, self._pair(flow, ping, [*ping, address], parsers.perftest_latency_us) if self.latency else None
            )
        except UpstreamError as error:
            return Reading(error=" ".join(str(error).split()))

    def _pair(self, flow: Flow, server: list[str], client: list[str], parse: Callable[[str], float]) -> float:
        quiet = subprocess.DEVNULL
        try:
            listener = subprocess.Popen(
                self._on(flow.dst, server), stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
            )
        except OSError as error:
            raise UpstreamError(f"The launcher cannot be run ({error.strerror}).") from None
        deadline, pause = time.monotonic() + START_S, 0.05
        try:
            while True:
                time.sleep(pause)
                try:
                    return parse(run(self._on(flow.src, client), self.seconds + 3 * START_S))
                except UpstreamError:
                    # Until the server is listening, the client fails at once.
                    if listener.poll() is not None or time.monotonic() > deadline:
                        raise
                    pause *= 2
        finally:
            with contextlib.suppress(ProcessLookupError):
                if listener.poll() is None:
                    os.killpg(listener.pid, signal.SIGTERM)
            listener.wait()

    def _on(self, host: str, command: list[str]) -> list[str]:
        """`timeout` ends the far process even if the launcher is cut off."""
        bounded = ["timeout", str(self.seconds + 2 * START_S), *command]
        prefix = [
            word.replace("{host}", host)
            for word in (LAUNCHERS[self.launcher] if isinstance(self.launcher, str) else self.launcher)
        ]
        return [*prefix, *([shlex.join(bounded)] if os.path.basename(prefix[0]) == "ssh" else bounded)]

    def _nccl(self, flow: Flow) -> float:
        size, pair = str(flow.size or 1 << 30), f"{flow.src},{flow.dst}"
        start = ["srun", "--overlap", "--nodes=2", "--ntasks-per-node=1", f"--nodelist={pair}"]
        test = [
            "env",
            *([f"NCCL_IB_HCA=={flow.rail}"] if flow.rail else []),
            "sendrecv_perf",
            "-b",
            size,
            "-e",
            size,
            "-g",
            "1",
        ]
        return parsers.nccl_gbps(
            run([*(start if self.launcher == "srun" else ["mpirun", "-np", "2", "-H", pair]), *test], 300)
        )
