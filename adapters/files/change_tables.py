"""The tables that operators hand to `ofm apply` and `ofm steer`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from adapters.files.fabric_reader import LINKS, port_name
from adapters.files.numbers import Ambiguous
from adapters.files.tables import Columns, Problems, Table, read_table
from ofm.errors import BadInput

WANTED_LINKS = Columns(("a_device", "b_device"), ("a_port", "b_port"))
FLOW_ALIASES = {"source": "src", "from": "src", "destination": "dst", "target": "dst", "to": "dst"}
DEMAND = Columns(("src", "dst", "gbps"), aliases={**FLOW_ALIASES, "demand": "gbps", "gb_s": "gbps"})


def read_wanted_links(path: Path) -> list[dict[str, Any]]:
    return link_rows_wanted(read_table(path, WANTED_LINKS, "links"))


def link_rows_wanted(table: Table) -> list[dict[str, Any]]:
    problems, rows = Problems(), []
    for row, (a_device, a_port, b_device, b_port) in table.select(*LINKS.required):
        if not a_device or not b_device:
            problems.add(table.name, row, "a device name is blank. Only ports may be left blank.")
        cells = a_device, port_name(a_port), b_device, port_name(b_port)
        rows.append({**dict(zip(LINKS.required, cells, strict=True)), "where": f"{table.name}, row {row}"})
    return _whole(rows, table.name, problems)


def read_demand(path: Path) -> list[dict[str, Any]]:
    return demand_rows(read_table(path, DEMAND))


def demand_rows(table: Table) -> list[dict[str, Any]]:
    problems, rows, rates = Problems(), [], table.numbers("gbps")
    for row, (source, target, text) in table.select(*DEMAND.required):
        try:
            gbps = rates.read(text)
        except Ambiguous as doubt:
            problems.add(table.name, row, f"gbps {doubt}")
            continue
        if not source or not target:
            problems.add(table.name, row, "src or dst is blank. Name both ends, or delete the row.")
        elif gbps is None or gbps < 0:
            problems.add(table.name, row, f"gbps is {text[:20]!r}, which is not a rate. Write it like 1500.5.")
        rows.append({"src": source, "dst": target, "gbps": gbps, "where": f"{table.name}, row {row}"})
    return _whole(rows, table.name, problems)


def _whole(rows: list[dict[str, Any]], name: str, problems: Problems) -> list[dict[str, Any]]:
    problems.raise_any()
    if not rows:
        raise BadInput(f"{name}: there are no rows below the header.")
    return rows
