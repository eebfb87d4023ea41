"""Commands that work on the fabric tables alone."""

from __future__ import annotations

from api.cli.app import FabricPath, Json, app, show
from api.cli.describe import count_line
from ofm.errors import some

PANEL = "Work on the tables"


@app.command(rich_help_panel=PANEL)
def check(fabric: FabricPath, as_json: Json = False) -> None:
    """Report every error in the tables, and each switch role that no spare can fill."""
    from adapters.files.fabric_reader import read_fabric
    from ofm.seating import unprotected

    loaded = read_fabric(fabric)
    bare = unprotected(loaded.plant, loaded.intent)
    lines = [f"The tables are valid: {count_line(loaded.counts())}."]
    lines += [f"! {reason}" for reason in list(bare.values())[:50]]
    lines += [
        f"{len(bare)} roles are unprotected: {some(bare, 12)}." if bare else "Every switch role has a spare that fits."
    ]
    show({"counts": loaded.counts(), "unprotected": list(bare), "reasons": bare}, as_json, lines)
