"""The `fabric` provider: this controller's own verified topology, or a fabric's tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from adapters.files.fabric_reader import read_fabric
from adapters.providers.base import BaseProvider, ProviderParams
from ofm.errors import BadInput
from ofm.interfaces.publishing import Node
from ofm.interfaces.uses import Use
from ofm.topology.canonical import Topology
from ofm.topology.fold import fabric_topology


class FabricParams(ProviderParams):
    fabric: Annotated[str, Use.SITE_ONLY] = ""


class FabricProvider(BaseProvider[FabricParams]):
    Params = FabricParams
    authoritative = True

    def discover(self, nodes: Sequence[Node]) -> Topology:
        if self.params.fabric:
            fabric = read_fabric(self.context.workspace.to_read(self.params.fabric, "provider.params.fabric"))
            return fabric_topology(fabric.plant, fabric.intent)
        if self.context.own_topology is None:
            raise BadInput("provider.name: there is no fabric here. Name a provider, or set provider.params.fabric.")
        return self.context.own_topology()
