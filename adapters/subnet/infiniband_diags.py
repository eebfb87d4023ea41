"""Asks the switches themselves, through infiniband-diags.

Directed routes need no forwarding table, so they work before the subnet manager has swept.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from adapters.clients.programs import run
from ofm.errors import SubnetError, UpstreamError

Route = tuple[int, ...]
_LINK = re.compile(
    r'0x(?P<guid>[0-9a-f]+) +"(?P<name>.*?)" +\d+ +(?P<port>\d+)\[.*?\] ==\(.*?(?P<state>\w+)/ '
    r"*(?P<physical>\w+).*?\)==>"
    r'(?: +0x(?P<far_guid>[0-9a-f]+) +(?P<lid>\d+) +(?P<far_port>\d+)\[.*?\] "(?P<far_name>.*)")?'
)
_RATE = re.compile(r"==\( *(\d+)X +([0-9.]+) Gbps")
_COUNTERS = re.compile(r"^ +GUID 0x([0-9a-f]+) port (\d+):(.*)", re.MULTILINE)


class End(NamedTuple):
    guid: int
    description: str
    port: int


class PortState(NamedTuple):
    near: End
    state: str
    far: End | None
    far_lid: int
    lanes: int | None = None
    lane_gbps: float | None = None


def parse_link_lines(text: str) -> list[PortState]:
    return [
        PortState(
            End(int(m["guid"], 16), m["name"].strip(), int(m["port"])),
            m["state"],
            End(int(m["far_guid"], 16), m["far_name"].strip(), int(m["far_port"])) if m["far_guid"] else None,
            int(m["lid"] or 0),
            *((int(rate[1]), float(rate[2])) if (rate := _RATE.search(m[0])) else (None, None)),
        )
        for m in map(_LINK.match, text.splitlines())
        if m
    ]


@dataclass(frozen=True)
class Diagnostics:
    prefix: Sequence[str] = ()
    options: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: Path | None = None

    def run(self, program: str, *arguments: str, good_exits: Collection[int] = (0,)) -> str:
        try:
            return run([*self.prefix, program, *self.options, *arguments], 300, self.env, self.cwd, good_exits)
        except UpstreamError as error:
            raise SubnetError(str(error)) from None

    def all_ports(self) -> list[PortState]:
        return parse_link_lines(self.run("iblinkinfo", "-l"))

    def ports(self, route: Route) -> list[PortState]:
        return parse_link_lines(self.run("iblinkinfo", "-l", "-D", _path(route)))

    def counters(self) -> dict[tuple[int, int], dict[str, int]]:
        """The error counters that are not zero, by GUID and port number."""
        # It exits with 1 if it has found any. A site's thresholds would hide a counter, and then make it leap.
        text = self.run("ibqueryerrors", "--skip-sl", "--threshold-file", "/dev/null", good_exits=(0, 1))
        if "## Summary" not in text:
            raise SubnetError("ibqueryerrors did not finish its report.")
        return {
            (int(guid, 16), int(port)): {name: int(count) for name, count in re.findall(r"\[(\w+) == (\d+)", counts)}
            for guid, port, counts in _COUNTERS.findall(text)
        }

    def forwarding(self, route: Route) -> dict[int, int]:
        """The switch's table: destination LID, then the port it leaves by."""
        text = self.run("ibroute", "-n", "-D", _path(route))
        return {int(lid, 16): int(port) for lid, port in re.findall(r"^0x([0-9a-f]+) (\d+)", text, re.MULTILINE)}


def _path(route: Route) -> str:
    return ",".join(map(str, (0, *route)))
