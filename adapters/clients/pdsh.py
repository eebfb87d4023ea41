"""Runs a command on nodes through pdsh."""

from __future__ import annotations

import re
from collections.abc import Iterable

from adapters.clients.programs import run
from ofm.errors import BadInput
from ofm.names import compress

TIMEOUT_S = 600


def on_nodes(command: str, nodes: Iterable[str]) -> dict[str, str]:
    """Each node's output. One that does not answer is left out."""
    names = list(nodes)
    if odd := [name for name in names if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]*", name)]:
        raise BadInput(f"nodes: {odd[0][:80]!r} is not a host name that pdsh can be given.")
    lines: dict[str, list[str]] = {}
    for line in run(["pdsh", "-R", "ssh", "-w", ",".join(compress(names)), command], TIMEOUT_S).splitlines():
        node, _, text = line.partition(":")
        lines.setdefault(node, []).append(text.removeprefix(" "))
    return {node: "\n".join(texts) for node, texts in lines.items()}
