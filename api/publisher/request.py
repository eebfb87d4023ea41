"""The body of `POST /v1/generate`."""

from __future__ import annotations

import hashlib
import json
from typing import Annotated, Any

from pydantic import Field

from adapters.plugins.parameters import Parameters
from ofm.interfaces.publishing import Node
from ofm.names import MAX_NAME_LENGTH

_Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]


class EngineChoice(Parameters):
    name: str = ""
    params: dict[str, Any] = Field(default_factory=dict)


class ProviderChoice(EngineChoice):
    creds: dict[str, Any] = Field(default_factory=dict, repr=False)


class Region(Parameters):
    region: _Name = ""
    instances: dict[_Name, _Name] = Field(default_factory=dict)


class TopologyRequest(Parameters):
    provider: ProviderChoice = ProviderChoice()
    engine: EngineChoice = EngineChoice()
    nodes: tuple[Region, ...] = ()

    @property
    def uid(self) -> str:
        """Requests that differ only in nodes or credentials are one request, and the last of them wins."""
        identity = [self.provider.name, self.provider.params, self.engine.name, self.engine.params]
        return hashlib.sha256(json.dumps(identity, sort_keys=True, default=str).encode()).hexdigest()[:16]

    def listed_nodes(self) -> list[Node]:
        return [
            Node(name, instance, group.region) for group in self.nodes for instance, name in group.instances.items()
        ]
