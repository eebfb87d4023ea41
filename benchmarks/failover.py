"""Fault report to restored fabric, beside a bare script that makes the same calls."""

from collections.abc import Iterator

from benchmarks.report import timed_row
from benchmarks.stage import staged
from ofm.design.clos import Design, build
from ofm.design.testbed import testbed


def run() -> Iterator[str]:
    for protocol in ("restconf", "netconf"):
        with staged(testbed(), "leaf3", "--protocol", protocol, publish=[]) as bench:
            ours, floor = bench.alternate(100)
        yield timed_row(f"fault to light verified, {protocol.upper()}", ours, "the same switch calls", floor, 1.2)
    for gpus, fabric, rounds in ((32, testbed(), 20), (1024, build(Design(1024, radix=64)), 10)):
        with staged(fabric, "leaf3", "--subnet", "opensm", settle_s=0.3) as bench:
            ours, floor = bench.alternate(rounds)
        what = f"fault to routes proven and published, {gpus:,} GPUs"
        yield timed_row(what, ours, "the same calls, sweep and proof", floor, 1.2)
