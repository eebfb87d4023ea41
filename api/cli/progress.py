"""A progress bar on standard error, shown only on a terminal."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")


def tracked(items: Iterable[T], label: str, total: int) -> Iterable[T]:
    console = Console(stderr=True)
    return track(items, label, total, console=console, transient=True) if console.is_terminal else items
