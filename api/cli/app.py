"""The command group, and the options and output that all commands share."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from ofm import __version__

app = typer.Typer(
    no_args_is_help=True, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document, and nothing else.")]
ConfigPath = Annotated[Path, typer.Option("-c", "--config", envvar="OFM_CONFIG", help="The controller's ofm.yaml.")]
FabricPath = Annotated[Path, typer.Argument(metavar="FABRIC", help="A folder of three CSV tables, or one .xlsx.")]
Out = Annotated[Path, typer.Option("--out", help="The folder to write.")]
Force = Annotated[bool, typer.Option("--force", help="Replace files that are already there.")]
DEFAULT_CONFIG = Path("ofm.yaml")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"ofm {__version__}")
        raise typer.Exit


@app.callback()
def _root(version: Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True)] = False) -> None:
    """The optical fabric manager. Start with `ofm demo`.

    Exit codes: 0 done; 1 refused, rolled back or found wanting; 2 bad input.
    """


def printable(text: str) -> str:
    """Names come from files and switches, and must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in text)


def show(document: object, as_json: bool, lines: Iterable[str], ok: bool = True) -> None:
    if as_json:
        print(json.dumps(document, indent=2), flush=True)
    else:
        say(lines)
    if not ok:
        raise typer.Exit(1)


def say(lines: Iterable[str]) -> None:
    for line in lines:
        color = {"+": "green", "-": "red", "!": "yellow"}.get(line.lstrip()[:1])
        typer.secho(printable(line), fg=color)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Plain columns that never wrap, so that grep and awk work on them."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
