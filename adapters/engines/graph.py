"""The `graph` engine: each instance with its switches, as JSON."""

from __future__ import annotations

import json
import re
from typing import Annotated

from adapters.engines.kubernetes.cluster import DOMAIN, INFERRED, SUB_DOMAIN, TENANT
from adapters.engines.output_file import OutputFile
from adapters.plugins.parameters import Parameters
from ofm.interfaces.publishing import Published
from ofm.interfaces.uses import Use
from ofm.interfaces.workspace import Workspace
from ofm.topology.canonical import Host, Topology


class GraphParams(Parameters):
    topology_config_path: Annotated[str, Use.WRITES] = ""


class GraphEngine:
    Params = GraphParams

    def __init__(self, params: GraphParams, workspace: Workspace) -> None:
        self.file = OutputFile(params.topology_config_path, workspace) if params.topology_config_path else None

    @staticmethod
    def only_reads(params: GraphParams) -> bool:
        return not params.topology_config_path

    def nodes(self) -> None:
        return None

    def placed(self) -> set[str]:
        return set(re.findall(r'"id":"([^"]*)","network_layers":\["', self.file.text())) if self.file else set()

    def publish(self, topology: Topology, dry_run: bool = False) -> Published:
        hosts = sorted(
            (h for h in topology.hosts if h.tiers or h.domain or h.labels), key=lambda h: h.instance or h.name
        )
        text = json.dumps({"instances": [_instance(host, topology) for host in hosts]}, separators=(",", ":"))
        return Published(changes=self.file.replace(text, dry_run)) if self.file else Published(text)


def _instance(host: Host, topology: Topology) -> dict[str, object]:
    own = {DOMAIN: host.domain, SUB_DOMAIN: host.sub_domain} if topology.domains_as_labels else {}
    own |= {TENANT: host.tenant, INFERRED: "true" if topology.inferred else ""}
    labels = {**{key: value for key, value in own.items() if value}, **host.labels}
    layers = [topology.display_names.get(tier, tier) for tier in host.tiers]
    return {"id": host.instance or host.name, "network_layers": layers, **({"labels": labels} if labels else {})}
