"""Drains Slurm nodes for the length of an operation."""

from __future__ import annotations

import re
from collections.abc import Sequence

from adapters.clients.scontrol import slurm_nodes
from adapters.schedulers import slurm_marks
from ofm.errors import UpstreamError, some
from ofm.names import compress


class SlurmDrain:
    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s

    def drain(self, hosts: Sequence[str], operation: str, waited_s: float) -> bool:
        """True once their jobs have ended. A node that someone else drained keeps its reason."""
        nodes = slurm_nodes()
        slurm_marks.drain([h for h in hosts if h in nodes and slurm_marks.is_unclaimed(nodes[h])], f"ofm:{operation}")
        busy = [h for h in hosts if h in nodes and re.search("ALLOCATED|MIXED|COMPLETING", nodes[h].state)]
        if busy and waited_s > self._timeout_s:
            raise UpstreamError(
                f"jobs still run on {some(compress(busy))} after {self._timeout_s:g} s (drain_timeout)."
            )
        return not busy

    def release(self, operation: str) -> None:
        slurm_marks.release({name: node for name, node in slurm_nodes().items() if node.reason == f"ofm:{operation}"})
