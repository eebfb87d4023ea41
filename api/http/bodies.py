"""The bodies of `POST /v1/faults` and `POST /v1/operations`."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from adapters.plugins.parameters import Strict
from ofm.names import expand

Name = Annotated[str, Field(min_length=1, max_length=260)]


class Change(Strict):
    dry_run: bool = False
    checksum: Annotated[str, Field(max_length=64)] | None = None

    def params(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"kind", "dry_run", "checksum"}, exclude_defaults=True)


class Fault(Change):
    device: Name
    port: Name | None = None

    def params(self) -> dict[str, Any]:
        return {"target": f"{self.device}:{self.port}" if self.port else self.device}


class PartChange(Change):
    kind: Literal["failover", "repair", "release"]
    target: Name


class Sync(Change):
    kind: Literal["sync"]
    ocs: tuple[Name, ...] = ()
    force: bool = False


class Disruptive(Change):
    drain: bool = False


class Staged(Disruptive):
    min_capacity: Annotated[float, Field(ge=0, le=1)] | None = None


class Replace(Disruptive):
    kind: Literal["replace"]
    role: Name
    spare: Name | None = None


class Restore(Disruptive):
    kind: Literal["restore"]
    role: Name


class Roll(Disruptive):
    kind: Literal["roll"]
    tier: Literal["leaf", "spine", "core"]
    after: Name | None = None


class Row(Strict):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    where: Annotated[str, Field(max_length=400)] = ""


class LinkRow(Row):
    a_device: Name
    a_port: Annotated[str, Field(max_length=128)] = ""
    b_device: Name
    b_port: Annotated[str, Field(max_length=128)] = ""


class Apply(Staged):
    kind: Literal["apply"]
    links: Annotated[list[LinkRow], Field(min_length=1)]


class Undo(Staged):
    kind: Literal["undo"]
    operation: Name


class Reshape(Staged):
    kind: Literal["reshape"]
    shape: Literal["fat-tree", "ring", "torus-2d", "torus-3d", "full-mesh"]
    dimensions: Annotated[list[int], Field(max_length=3)] = Field(default_factory=list)
    tenant: Name | None = None


class Flow(Row):
    src: Name
    dst: Name
    gbps: Annotated[float, Field(ge=0, le=1e12)]


class Steer(Staged):
    kind: Literal["steer"]
    demand: Annotated[list[Flow], Field(min_length=1)]
    link_gbps: Annotated[float, Field(ge=0.001, le=1e6)] = 400
    tenant: Name | None = None


class Isolate(Disruptive):
    kind: Literal["isolate"]
    tenant: Annotated[str, Field(pattern=r"^[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?$")]
    hosts: Annotated[
        list[Name],
        BeforeValidator(lambda given: expand(given) if isinstance(given, str) else given),
        Field(min_length=1),
    ]


class Quarantine(Change):
    kind: Literal["quarantine"]
    host: Name


AnyChange = PartChange | Sync | Replace | Restore | Roll | Apply | Undo | Reshape | Steer | Isolate | Quarantine
