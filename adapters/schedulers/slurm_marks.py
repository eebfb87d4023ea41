"""Drains Slurm nodes under a reason of ofm's own, and gives them back as they were."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from adapters.clients.scontrol import SlurmNode, update_nodes

NOT_RESPONDING = "Not responding"


def is_unclaimed(node: SlurmNode) -> bool:
    """No one has drained it. One that is only not responding would take jobs again as soon as it answers."""
    return "DRAIN" not in node.state and node.reason in ("", NOT_RESPONDING)


def drain(names: Collection[str], reason: str) -> None:
    update_nodes(names, "State=DRAIN", f"Reason={reason}")


def release(nodes: Mapping[str, SlurmNode]) -> None:
    """A node that is also DOWN gets Slurm's own reason back, so that `ReturnToService` decides on it as usual."""
    down = [name for name, node in nodes.items() if "DOWN" in node.state.split("+")]
    update_nodes([name for name, node in nodes.items() if "DRAIN" in node.state or name not in down], "State=UNDRAIN")
    update_nodes(down, "State=DOWN", f"Reason={NOT_RESPONDING}")
