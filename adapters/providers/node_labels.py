"""Providers that read Node labels: DRA's cliques, and Crusoe's pods and partitions."""

from __future__ import annotations

from collections.abc import Sequence

from adapters.engines.kubernetes.cluster import Cluster, ClusterParams
from adapters.providers.accelerators import CLIQUE, Accelerator
from adapters.providers.base import BaseProvider, ProviderParams
from ofm.errors import BadInput, UpstreamError
from ofm.interfaces.publishing import Node
from ofm.interfaces.uses import Plain
from ofm.topology.canonical import Host, Topology


class LabelSource(ProviderParams, ClusterParams):
    accelerator: Plain[Accelerator | None] = None


class DraProvider(BaseProvider[LabelSource]):
    Params = LabelSource

    def discover(self, nodes: Sequence[Node]) -> Topology:
        accelerator = self.params.accelerator
        if accelerator and not accelerator.kubernetes_label:
            raise BadInput("provider.params.accelerator.source: only kubernetes-label is supported here.")
        key = accelerator.kubernetes_label.key if accelerator and accelerator.kubernetes_label else CLIQUE
        hosts = tuple(
            Host(node.name, self.tiers(node), node.instance, (node.labels or {}).get(key, "").strip())
            for node in Cluster(self.params, self.context.workspace).nodes()
        )
        if Topology(hosts).is_empty:
            raise UpstreamError(f"No Node has the labels that this provider reads, such as {key}. Check nodeSelector.")
        return Topology(hosts)

    def tiers(self, node: Node) -> tuple[str, ...]:
        return ()


class CrusoeProvider(DraProvider):
    def tiers(self, node: Node) -> tuple[str, ...]:
        """No root is made up: partitions have no InfiniBand path between them."""
        tiers = tuple((node.labels or {}).get(f"crusoe.ai/{key}.id", "") for key in ("pod", "ib.partition"))
        return tiers if all(tiers) else ()
