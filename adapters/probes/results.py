"""Probe results as CSV. What cannot be a rate is reported and left out, never read as zero."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import numpy as np

from adapters.files.change_tables import FLOW_ALIASES
from adapters.files.tables import Columns, decimal_number, read_columns, read_table
from ofm.errors import BadInput, some
from ofm.names import natural
from ofm.tomography.campaign import Result
from ofm.tomography.matrix import Array, Measurements
from ofm.tomography.schedule import Flow, Reading

HEADER = ("src", "dst", "gbps", "latency_us", "rail", "size", "time", "retest", "error")
COLUMNS = Columns(HEADER[:3], HEADER[3:], {**FLOW_ALIASES, "gb_s": "gbps", "bandwidth_gbps": "gbps", "bw_gbps": "gbps"})
MAX_HOSTS = 8192
MAX_MATRIX_CELLS = 100_000_000
MAX_GBPS = 3200
_UNIT = re.compile(r"(.*?)\s*([kKmMgGtT])(bps|bits?/s(?:ec)?|b/s(?:ec)?|Bps|B/s(?:ec)?)")
_PREFIX = {"k": 1e-6, "m": 1e-3, "g": 1, "t": 1e3}


def result_row(result: Result, now: float) -> tuple[object, ...]:
    (src, dst, rail, size), (gbps, latency, error), retest = result
    return (
        src,
        dst,
        f"{gbps:.6g}" if gbps else "",
        latency or "",
        rail,
        size or "",
        f"{now:.3f}",
        "yes" if retest else "",
        error,
    )


def read_results(path: Path) -> list[Result]:
    """For resuming. A last row that was cut short has no time, and is measured again."""
    table = read_table(path, COLUMNS)
    if table.header != HEADER:
        raise BadInput(
            f"{path.name} was not written by `ofm probe run`, so it cannot be resumed. Choose another --out."
        )
    return [
        Result(
            Flow(src, dst, rail, int(size) if size.isdecimal() else 0),
            Reading(decimal_number(gbps), None, error),
            bool(retest),
        )
        for _, (src, dst, gbps, _, rail, size, time, retest, error) in table.rows
        if time
    ]


def read_measurements(path: Path) -> Measurements:
    rows, cells = read_columns(path, COLUMNS)
    return measurements_from(path.name, rows, cells)


def measurements_from(name: str, rows: Sequence[int], cells: dict[str, list[str]]) -> Measurements:
    problems: list[str] = []

    def report(chosen: Array, what: str) -> None:
        if count := int(chosen.sum()):
            problems.append(f"{name}: {count:,} rows {what} (row {some(rows[i] for i in np.flatnonzero(chosen)[:5])}).")

    hosts, (src, dst) = _indexed(len(rows), cells["src"], cells["dst"])
    (rails, (rail,)), (sizes, (size,)) = (_indexed(len(rows), cells.get(column)) for column in ("rail", "size"))
    if (
        len(hosts) > MAX_HOSTS
        or len(hosts) ** 2 * len(rails) * len(sizes) > MAX_MATRIX_CELLS
        or len(rails) * len(sizes) > 1024
    ):
        raise BadInput(
            f"{name}: more than {MAX_HOSTS:,} hosts, or too many rails and sizes for them. Analyze it in parts."
        )
    gbps, with_unit = _rates(cells["gbps"])
    report(with_unit, "name a unit, so the units are mixed. They were converted to Gb/s")
    failed = ~(np.isfinite(gbps) & (gbps > 0))
    report(failed, "are failed probes, or have no readable rate. They are left out, not counted as zero")
    too_fast = ~failed & (gbps > MAX_GBPS)
    if too_fast.sum() < (~failed).sum():
        report(too_fast, f"are above {MAX_GBPS} Gb/s, so the units look mixed. They are left out")
    else:
        report(too_fast, f"are above {MAX_GBPS} Gb/s, so the unit is probably not Gb/s")
        too_fast[:] = False
    nameless = (src == dst) | ((src == 0) | (dst == 0) if hosts[:1] == [""] else False)
    report(nameless & ~failed, "lack a host, or go from a host to itself. They are left out")
    keep, blank = ~(failed | too_fast | nameless), int(hosts[:1] == [""])
    time, latency = (_numbers(cells.get(column), len(rows))[keep] for column in ("time", "latency_us"))
    marks = cells.get("retest")
    retest = np.isin(np.char.lower(np.array(marks, str)), ["yes", "true", "1"]) if marks else np.zeros(len(rows), bool)
    columns = src[keep] - blank, dst[keep] - blank, gbps[keep], rail[keep], size[keep], time, latency, retest[keep]
    return Measurements(hosts[blank:], rails, sizes, *columns, problems)


def _indexed(count: int, *columns: list[str] | None) -> tuple[list[str], list[Array]]:
    """The distinct names, of which the first spelling stands for any other letter case, and each cell's index."""
    if not columns[0]:
        return [""], [np.zeros(count, int) for _ in columns]
    spellings = dict.fromkeys(text for column in columns for text in dict.fromkeys(column or ()))
    first = {text.casefold(): text for text in reversed(spellings)}
    names = sorted(first.values(), key=natural)
    position = {text: index for index, text in enumerate(names)}
    index = {text: position[first[text.casefold()]] for text in spellings}
    return names, [np.fromiter(map(index.__getitem__, column or ()), int, count) for column in columns]


def _rates(texts: list[str]) -> tuple[Array, Array]:
    gbps, with_unit = _numbers(texts, len(texts)), np.zeros(len(texts), bool)
    for index in np.flatnonzero(np.isnan(gbps)):
        if (match := _UNIT.fullmatch(texts[index][:40])) and (number := decimal_number(match[1])):
            gbps[index], with_unit[index] = number * _PREFIX[match[2].lower()] * (8 if match[3][0] == "B" else 1), True
    return gbps, with_unit


def _numbers(texts: list[str] | None, count: int) -> Array:
    if not texts:
        return np.full(count, np.nan)
    with contextlib.suppress(ValueError):
        numbers = np.fromiter(map(float, texts), float, count)
        return np.where(np.isfinite(numbers), numbers, np.nan)
    # One decimal comma that cannot be a thousands mark shows that all the commas in the column are decimal.
    commas = any(re.fullmatch(r"-?\d+,(\d{1,2}|\d{4,})", text) for text in texts[:10_000])
    return np.fromiter(
        (_number(text.replace(",", ".") if commas and "." not in text else text) for text in texts), float, count
    )


def _number(text: str) -> float:
    if not text or (number := decimal_number(text)) is not None:
        return number if text and number is not None else np.nan
    with contextlib.suppress(ValueError, OverflowError):
        return datetime.fromisoformat(text).timestamp() if ":" in text else np.nan
    return np.nan
