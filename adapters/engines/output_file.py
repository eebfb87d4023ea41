"""A published file: written atomically, and only when it differs."""

from __future__ import annotations

import difflib
from pathlib import Path

from adapters.files.text import write_atomically
from ofm.errors import UpstreamError

_FULL_DIFF_LINES = 2000


def replace_file(path: Path, text: str, dry_run: bool) -> tuple[str, ...]:
    """Returns the lines that go and come."""
    try:
        old = path.read_text(errors="replace") if path.is_file() else ""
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
