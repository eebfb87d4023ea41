"""Where a provider or an engine may read and write."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ofm.errors import BadInput


@dataclass(frozen=True)
class Workspace:
    """Where a request's paths lead, and how far it is trusted."""

    base: Path
    readable: Sequence[Path] | None = None
    writable: Sequence[Path] | None = None
    """None lifts the limit: the request came from the operator's own file."""
    reserved: Sequence[Path] = ()
    """The controller's own files, which no request may write."""

    @property
    def trusted(self) -> bool:
        return self.writable is None

    def to_read(self, text: str, field: str) -> Path:
        return self._within(text, field, self.readable, "read_dirs")

    def to_write(self, text: str, field: str) -> Path:
        path = self._within(text, field, self.writable, "write_dirs")
        if any(path.is_relative_to(os.path.realpath(own)) for own in self.reserved):
            raise BadInput(f"{field}: {text} belongs to the controller. Choose another file.")
        return path

    def _within(self, text: str, field: str, allowed: Sequence[Path] | None, key: str) -> Path:
        if not text.isprintable() or len(text) > 2000 or any(len(part.encode()) > 200 for part in text.split("/")):
            raise BadInput(f"{field}: not a usable path.")
        path = Path(os.path.realpath(self.base / text))
        if allowed is not None and not any(path.is_relative_to(os.path.realpath(place)) for place in allowed):
            raise BadInput(f"{field}: {text} is outside the allowed directories. Add its directory to `{key}`.")
        return path
