"""Asks Slurm about its nodes."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from adapters.clients.programs import run
from ofm.errors import UpstreamError
from ofm.names import compress, expand

_REASON = re.compile(r" Reason=(.*?)(?: \[[^ \]]+@[^\]]*\]| \w+=|\s*$)")
"""It may hold spaces, and ends with who gave it and when."""


class SlurmNode(NamedTuple):
    state: str
    reason: str


def slurm_nodes() -> dict[str, SlurmNode]:
    nodes = {}
    for line in run(["scontrol", "show", "nodes", "-o"]).splitlines():
        if name := re.match(r"NodeName=(\S+)", line):
            state, reason = re.search(r" State=(\S+)", line), _REASON.search(line)
            nodes[name[1]] = SlurmNode(state[1] if state else "", reason[1] if reason else "")
    return nodes


def update_nodes(nodes: Collection[str], *changes: str) -> None:
    if nodes:
        run(["scontrol", "update", f"NodeName={','.join(compress(nodes))}", *changes])


def partition_nodes(description: str, partition: str) -> list[str]:
    """From the output of `scontrol show partition`."""
    if not (listed := re.search(r"\sNodes=(\S+)", description)):
        raise UpstreamError(f"Slurm lists no nodes for partition {partition}.")
    return [] if listed[1] in ("NONE", "(null)") else expand(listed[1])
