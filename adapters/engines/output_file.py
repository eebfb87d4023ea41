"""A published file: written atomically, and only when it differs."""

from __future__ import annotations

import difflib
import re
from pathlib import Path

from adapters.files.text import write_atomically
from ofm.errors import BadInput, UpstreamError
from ofm.interfaces.workspace import Workspace

_FULL_DIFF_LINES = 2000
_TOPOLOGY = re.compile(r'(?i)SwitchName=|Block(Name|Sizes)=|---$|- topology:|\{\s*"instances"')


def target_of(text: str, workspace: Workspace) -> Path | None:
    """A request over HTTP may replace a topology file, and nothing else that lies in an allowed directory."""
    field = "engine.params.topologyConfigPath"
    path = workspace.to_write(text, field) if text else None
    if path and not workspace.trusted:
        lines = (line.strip() for line in current_text(path).splitlines())
        if not _TOPOLOGY.match(next((line for line in lines if line and line[0] != "#"), "---")):
            raise BadInput(f"{field}: {text} exists, and is not a topology file. It is never replaced.")
    return path


def current_text(path: Path) -> str:
    try:
        return path.read_text(errors="replace") if path.is_file() else ""
    except OSError as error:
        raise BadInput(f"{path} cannot be read ({error.strerror}). Check its rights.") from None


def replace_file(path: Path, text: str, dry_run: bool) -> tuple[str, ...]:
    """Returns the lines that go and come."""
    old = current_text(path)
    try:
        if old != text and not dry_run:
            write_atomically(path, text)
    except OSError as error:
        raise UpstreamError(f"{path} cannot be written ({error.strerror}). The old file was left as it is.") from None
    return line_changes(old, text)


def line_changes(old: str, new: str) -> tuple[str, ...]:
    before, after = old.splitlines(), new.splitlines()
    if len(before) + len(after) > _FULL_DIFF_LINES:  # difflib is quadratic.
        was, now = set(before), set(after)
        return (*(f"-{line}" for line in before if line not in now), *(f"+{line}" for line in after if line not in was))
    return tuple(line for line in list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:] if line[:2] != "@@")
