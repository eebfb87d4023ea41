"""What a policy is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ofm.errors import Refused
from ofm.model.intent import Intent, Wiring
from ofm.model.operation import Operation, Request
from ofm.model.plant import Plant


@dataclass(frozen=True)
class Situation:
    plant: Plant
    intent: Intent
    as_cabled: Wiring
    """The links as the fabric's tables have them."""
    dark_spares: frozenset[str] = frozenset()
    earlier: Operation | None = None
    """The operation that the request names, for an undo."""


@dataclass(frozen=True)
class Decision:
    intent: Intent
    facts: Intent | None = None
    """What is true even if no light can be moved: a dead leaf is dead either way."""
    staged: bool = False
    best_effort: bool = False
    """If no safe order of stages exists, go in one step instead of refusing."""
    min_capacity: float | None = None
    notes: tuple[str, ...] = ()
    report: Mapping[str, Any] = field(default_factory=dict)


class Degraded(Refused):
    """A refusal that still has a fact to record and publish."""

    def __init__(self, reason: str, facts: Intent) -> None:
        super().__init__(reason)
        self.facts = facts


Policy = Callable[[Situation, Request], Decision]
