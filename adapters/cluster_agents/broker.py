"""The node data broker: writes on a Node what only that machine can find out."""

from __future__ import annotations

import shutil

from adapters.clients.kube import NODES, Kube, labels_of, selector_of
from adapters.clients.kube_pods import pods_path, run_in_pod
from adapters.clients.programs import run
from adapters.engines.kubernetes.cluster import INSTANCE, REGION
from adapters.providers.accelerators import CLUSTER_ID, NVIDIA_SMI, Accelerator, nvlink_domain
from adapters.providers.clouds.metadata import SERVICES
from ofm.errors import UpstreamError


def annotate_node(kube: Kube, node: str, provider: str, accelerator: Accelerator) -> dict[str, str]:
    instance, region = node, "local"
    if service := SERVICES.get(provider.removesuffix("-imds")):
        instance, region = service.read_here(service.instance, service.region)
    elif provider == "lambdai":
        own = kube.call("GET", f"{NODES}/{node}")
        instance = own["spec"].get("providerID", "").removeprefix("lambda://")
        region = labels_of(own).get("topology.kubernetes.io/region", "")
        if not instance or not region:
            raise UpstreamError(f"Node {node} has no providerID or region label yet.")
    annotations = {INSTANCE: instance, REGION: region.rpartition("/")[2]}
    if accelerator.source == "nvidia-smi" and (domain := nvlink_domain(_nvidia_smi(kube, node, accelerator), node)):
        annotations[CLUSTER_ID] = domain
    kube.call("PATCH", f"{NODES}/{node}", {"metadata": {"annotations": annotations}})
    return annotations


def _nvidia_smi(kube: Kube, node: str, accelerator: Accelerator) -> str:
    """Here if it is installed, and otherwise in the GPU Operator's device plugin on this Node."""
    if shutil.which(NVIDIA_SMI[0]):
        return run(NVIDIA_SMI)
    namespace, name = accelerator.nvidia_smi.gpu_operator_namespace, accelerator.nvidia_smi.device_plugin_daemon_set
    daemons = kube.call("GET", f"/apis/apps/v1/namespaces/{namespace}/daemonsets/{name}")
    pods = kube.items(pods_path(namespace), selector_of(daemons["spec"]["selector"]["matchLabels"]))
    return next((run_in_pod(kube, pod, NVIDIA_SMI) for pod in pods if pod["spec"].get("nodeName") == node), "")
