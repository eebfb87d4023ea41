"""The bodies of `POST /v1/faults` and `POST /v1/operations`."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field

from adapters.parameters import Strict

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
    kind: Literal["failover", "repair"]
    target: Name


class Sync(Change):
    kind: Literal["sync"]
    ocs: tuple[Name, ...] = ()
    force: bool = False


AnyChange = PartChange | Sync
