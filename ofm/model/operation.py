"""A request, and the operation that records what came of it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from ofm.model.edits import Edit
from ofm.model.plant import CrossConnect, Port, Wire

State = Literal["planned", "running", "done", "refused", "rolled_back", "needs_attention"]
STEPS = ("plan", "switch", "subnet", "publish", "total")


@dataclass(frozen=True)
class Request:
    kind: str
    params: Mapping[str, Any] = field(default_factory=dict)
    actor: str = "ofm"
    dry_run: bool = False
    key: str | None = None
    """An idempotency key: the same actor and key get the first answer again."""
    checksum: str | None = None
    """From a saved plan. The request is refused if it now plans anything else."""


@dataclass(frozen=True)
class Stage:
    disconnect: tuple[CrossConnect, ...] = ()
    connect: tuple[CrossConnect, ...] = ()

    @property
    def pairs(self) -> tuple[CrossConnect, ...]:
        return self.disconnect + self.connect

    def reversed(self) -> Stage:
        return Stage(self.connect, self.disconnect)

    def by_ocs(self) -> dict[str, Stage]:
        sides: dict[str, tuple[list[CrossConnect], list[CrossConnect]]] = {}
        for side, pairs in enumerate((self.disconnect, self.connect)):
            for pair in pairs:
                sides.setdefault(pair.ocs, ([], []))[side].append(pair)
        return {ocs: Stage(tuple(gone), tuple(new)) for ocs, (gone, new) in sorted(sides.items())}


def ocs_ports(stages: Iterable[Stage]) -> set[tuple[str, int]]:
    return {(p.ocs, number) for stage in stages for p in stage.pairs for number in (p.ingress, p.egress)}


@dataclass(frozen=True)
class Operation:
    id: str
    kind: str
    state: State
    created: float
    actor: str = "ofm"
    params: Mapping[str, Any] = field(default_factory=dict)
    key: str | None = None
    reason: str | None = None
    stages: tuple[Stage, ...] = ()
    stage: int = 0
    """The stage in flight. Those before it are applied, and those after it are not."""
    edits: tuple[Edit, ...] = ()
    facts: tuple[Edit, ...] = ()
    removed: tuple[Wire, ...] = ()
    added: tuple[Wire, ...] = ()
    lowest_capacity: float | None = None
    hosts: tuple[str, ...] = ()
    tenants: tuple[str, ...] = ()
    checksum: str | None = None
    pending: Mapping[str, str] = field(default_factory=dict)
    """Each later step still to do, with its last error."""
    notes: tuple[str, ...] = ()
    report: Mapping[str, Any] = field(default_factory=dict)
    timings_ms: Mapping[str, float] = field(default_factory=dict)

    @property
    def unsettled(self) -> bool:
        return self.state in ("running", "needs_attention")

    @property
    def bindings(self) -> dict[str, str]:
        """The roles that this operation gives to another device."""
        if self.state not in ("planned", "running", "done"):
            return {}
        return {edit.key[0]: edit.new or edit.key[0] for edit in self.edits if edit.section == "bindings"}

    def to_json(self) -> dict[str, Any]:
        """The form that commands and routes show."""
        return {
            "id": self.id,
            "kind": self.kind,
            "state": self.state,
            "reason": self.reason,
            "bindings": self.bindings,
            "stages": [
                {"disconnect": [p._asdict() for p in s.disconnect], "connect": [p._asdict() for p in s.connect]}
                for s in self.stages
            ],
            "pending": list(self.pending),
            "timings_ms": {step: round(self.timings_ms.get(step, 0), 2) for step in STEPS},
            "created": datetime.fromtimestamp(self.created, UTC).isoformat(timespec="milliseconds"),
            "actor": self.actor,
            "params": {k: v for k, v in self.params.items() if not isinstance(v, list) or len(v) <= 64},
            "links": {"removed": [*map(link_json, self.removed)], "added": [*map(link_json, self.added)]},
            "lowest_capacity": self.lowest_capacity,
            "affected": {"hosts": list(self.hosts), "tenants": list(self.tenants)},
            "checksum": self.checksum,
            "notes": [*self.notes, *(f"{step} is pending: {why}" for step, why in self.pending.items() if why)],
            "report": dict(self.report),
        }

    def to_record(self) -> dict[str, Any]:
        """The form that the journal stores. Tuples become JSON lists."""
        record = {**vars(self), "stages": [(stage.disconnect, stage.connect) for stage in self.stages]}
        record["regardless"] = record.pop("facts")
        return record

    @staticmethod
    def from_record(record: Mapping[str, Any]) -> Operation:
        values = dict(record)
        values["facts"] = values.pop("regardless")
        values["stages"] = tuple(
            Stage(*(tuple(CrossConnect(*pair) for pair in side) for side in stage)) for stage in record["stages"]
        )
        for name in ("edits", "facts"):
            values[name] = tuple(Edit.from_json(*edit) for edit in values[name])
        for name in ("removed", "added"):
            values[name] = tuple(Wire(Port(*a), Port(*b)) for a, b in record[name])
        for name in ("hosts", "tenants", "notes"):
            values[name] = tuple(record[name])
        return Operation(**values)


def link_json(link: Wire) -> dict[str, str]:
    return {"a_device": link.a.device, "a_port": link.a.name, "b_device": link.b.device, "b_port": link.b.name}
