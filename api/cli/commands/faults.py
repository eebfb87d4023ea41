"""Commands that report faults, repairs and drift."""

from __future__ import annotations

from typing import Annotated

import typer

from api.cli.client import Client
from api.cli.sending import DarkSpare, Sending, change, forced
from ofm.errors import NotFound

Part = Annotated[str, typer.Argument(metavar="DEVICE[:PORT]")]


@change
def fault(sending: Sending, target: Part, force: DarkSpare = False) -> None:
    """Report a dead device or port, and move its light to a spare."""
    sending.run({"kind": "failover", "target": target, **forced(force)})


@change
def repair(sending: Sending, target: Part) -> None:
    """Return a mended device or port to the spares."""
    sending.run({"kind": "repair", "target": target})


@change
def sync(
    sending: Sending,
    ocs: Annotated[list[str] | None, typer.Option(help="Only this OCS. May be repeated.")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Also take our ports back from foreign cross-connects.")
    ] = False,
) -> None:
    """Make the switches match the intent."""
    sending.run({"kind": "sync", "ocs": ocs or [], "force": force})


@change
def approve(sending: Sending, target: Part) -> None:
    """Run a failover that the detector proposes, exactly as proposed."""
    proposals = {p["target"]: p for p in Client(sending.config).call("GET", "/v1/fabric")["proposals"]}
    if target not in proposals:
        raise NotFound(f"Nothing is proposed for {target}. Proposed now: {', '.join(proposals) or 'nothing'}.")
    sending.run({"kind": "failover", "target": target, "checksum": proposals[target]["checksum"]})
