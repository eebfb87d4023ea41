"""The output of perftest, nccl-tests and iperf3."""

from __future__ import annotations

import json
import re

from ofm.errors import UpstreamError

_TO_GBPS = {"Gb/sec": 1, "MB/sec": 8 * 2**20 / 1e9, "MiB/sec": 8 * 2**20 / 1e9}  # perftest's MB is 2^20 bytes.


def perftest_gbps(text: str) -> float:
    unit = re.search(r"BW average\[(Gb/sec|Mi?B/sec)\]", text)
    if not unit:
        raise _no_result("ib_write_bw", text)
    return _last_row(text[unit.end() :], 5, "ib_write_bw")[3] * _TO_GBPS[unit[1]]


def perftest_latency_us(text: str) -> float:
    if "t_typical" not in text:
        raise _no_result("ib_write_lat", text)
    return _last_row(text.partition("t_typical")[2], 5, "ib_write_lat")[4]


def nccl_gbps(text: str) -> float:
    """The out-of-place bus bandwidth at the last size. The columns before it differ between versions."""
    rows = re.findall(
        r"(?m)^\s*\d+\s+\d+\s+\w+(?:\s+[a-z]+)?(?:\s+-?\d+(?=(?:\s+\S+){8}\s*$))?\s+\S+\s+\S+\s+([\d.]+)(?:\s+\S+){5}\s*$",
        text,
    )
    if not rows or "Avg bus bandwidth" not in text or re.search(r"Out of bounds values\s*:\s*[1-9]", text):
        raise _no_result("nccl-tests", text)
    return float(rows[-1]) * 8


def iperf3_gbps(text: str) -> float:
    try:
        report = json.loads(text)
        if "error" in report:
            raise UpstreamError(f"iperf3: {report['error']}")
        return float(report["end"]["sum_received"]["bits_per_second"]) / 1e9
    except (ValueError, LookupError, TypeError):
        raise _no_result("iperf3", text) from None


def _last_row(text: str, columns: int, tool: str) -> list[float]:
    """Warnings may come between the heading and the figures."""
    rows = [
        cells
        for cells in map(str.split, text.splitlines())
        if len(cells) >= columns and all(re.fullmatch(r"\d+(\.\d+)?", c) for c in cells)
    ]
    if not rows:
        raise _no_result(tool, text)
    return [*map(float, rows[-1])]


def _no_result(tool: str, text: str) -> UpstreamError:
    return UpstreamError(f"{tool} gave no valid result: {''.join(text.strip().splitlines()[-1:])[:120]}")
