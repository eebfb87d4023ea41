"""Providers that read `ibnetdiscover`: from a file or this host, through pdsh, or in a pod."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated

from adapters.clients.kube import selector_of
from adapters.clients.kube_pods import pods_path, run_in_pod
from adapters.clients.pdsh import on_nodes
from adapters.clients.programs import run
from adapters.engines.kubernetes.cluster import Cluster, ClusterParams
from adapters.files.ibnetdiscover import IbNode, identify, parse_ibnetdiscover
from adapters.files.text import read_text
from adapters.providers.accelerators import CLUSTER_ID, NVIDIA_SMI, Accelerator, nvlink_domain
from adapters.providers.base import BaseProvider, ProviderParams, hosts_from_links
from ofm.errors import BadInput, OfmError, UpstreamError
from ofm.interfaces.publishing import Node
from ofm.interfaces.uses import Plain, Use
from ofm.topology.canonical import Host, Topology
from ofm.topology.switch_levels import switch_levels

MAX_FAILED_NODES = 16


def hosts_in(nodes: dict[str, IbNode]) -> list[Host]:
    """Adapters that do not say which machine they are in count for the tiers, but are not listed."""
    names = identify(nodes)
    links = [(names[n].name, names[far].name) for n, node in nodes.items() for far, _ in node.ports.values() if n < far]
    levels = switch_levels(links, {names[n].name for n, node in nodes.items() if node.is_switch})
    named = {names[n].name for n, node in nodes.items() if names[n].named and not node.is_switch}
    return hosts_from_links(
        (link for link in links if all(end in levels or end in named for end in link)), levels, named
    )


class FileParams(ProviderParams):
    file: Annotated[str, Use.READS] = ""


class IbnetdiscoverProvider(BaseProvider[FileParams]):
    Params = FileParams

    @staticmethod
    def only_reads(params: object) -> bool:
        return bool(getattr(params, "file", ""))

    def discover(self, nodes: Sequence[Node]) -> Topology:
        if self.params.file:
            path = self.context.workspace.to_read(self.params.file, "provider.params.file")
            return Topology(tuple(hosts_in(parse_ibnetdiscover(read_text(path), path.name))))
        return Topology(tuple(hosts_in(parse_ibnetdiscover(run(["ibnetdiscover"], 600), "ibnetdiscover"))))


def _survey(nodes: Sequence[Node], discover_on: Callable[[str], str]) -> list[Host]:
    """One run covers a whole subnet, so only nodes that no earlier run saw are asked."""
    found: dict[str, IbNode] = {}
    seen: set[str] = set()
    failures: list[str] = []
    for node in nodes:
        if node.name.partition(".")[0].lower() in seen or (len(failures) > MAX_FAILED_NODES and found):
            continue
        try:
            found |= parse_ibnetdiscover(discover_on(node.name), f"ibnetdiscover on {node.name}")
            seen = {identity.name.partition(".")[0].lower() for identity in identify(found).values()}
        except OfmError as error:
            failures.append(str(error))
    if not found:
        raise UpstreamError(f"ibnetdiscover ran on none of the {len(nodes)} nodes. {''.join(failures[:1])}")
    return hosts_in(found)


class BareMetalParams(ProviderParams):
    accelerator: Plain[Accelerator] = Accelerator()


class BareMetalProvider(BaseProvider[BareMetalParams]):
    Params = BareMetalParams
    needs_nodes = True

    @staticmethod
    def only_reads(params: object) -> bool:
        return False

    def discover(self, nodes: Sequence[Node]) -> Topology:
        if self.params.accelerator.source == "kubernetes-label":
            raise BadInput("provider.params.accelerator.source: kubernetes-label needs the provider infiniband-k8s.")
        hosts = _survey(nodes, lambda name: on_nodes("sudo ibnetdiscover", [name]).get(name, ""))
        if self.params.accelerator.source == "nvidia-smi":
            outputs = on_nodes(" ".join(NVIDIA_SMI), (node.name for node in nodes))
            hosts = [replace(host, domain=nvlink_domain(outputs.get(host.name, ""), host.name)) for host in hosts]
        return Topology(tuple(hosts))


class PodParams(BareMetalParams, ClusterParams):
    pass


class PodProvider(BaseProvider[PodParams]):
    Params = PodParams

    @staticmethod
    def only_reads(params: object) -> bool:
        return False

    def discover(self, nodes: Sequence[Node]) -> Topology:
        cluster, accelerator = Cluster(self.params, self.context.workspace), self.params.accelerator
        name, namespace = (os.environ.get(f"NODE_DATA_BROKER_{key}", "") for key in ("NAME", "NAMESPACE"))
        if not name or not namespace:
            raise BadInput(
                "provider: infiniband-k8s needs the variables NODE_DATA_BROKER_NAME and NODE_DATA_BROKER_NAMESPACE."
            )
        daemons = cluster.kube.call("GET", f"/apis/apps/v1/namespaces/{namespace}/daemonsets/{name}")
        pods = cluster.kube.items(pods_path(namespace), selector_of(daemons["spec"]["selector"]["matchLabels"]))
        brokers = {pod["spec"].get("nodeName"): pod for pod in pods}
        members = {node.name: node for node in cluster.nodes()}
        reachable = [node for node in members.values() if node.name in brokers]
        hosts = _survey(reachable, lambda node: run_in_pod(cluster.kube, brokers[node], ["ibnetdiscover"]))

        def domain(node: Node) -> str:
            if accelerator.source == "kubernetes-label" and accelerator.kubernetes_label:
                return (node.labels or {}).get(accelerator.kubernetes_label.key, "")
            return (node.annotations or {}).get(CLUSTER_ID, "") if accelerator.source == "nvidia-smi" else ""

        return Topology(tuple(replace(host, domain=domain(members.get(host.name, Node("")))) for host in hosts))
