"""Where NVLink domains come from."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import model_validator

from adapters.engines.kubernetes.cluster import LabelKey
from adapters.plugins.parameters import Parameters
from ofm.errors import UpstreamError

CLIQUE = "nvidia.com/gpu.clique"
CLUSTER_ID = "topograph.run/cluster-id"
NVIDIA_SMI = ("nvidia-smi", "--query-gpu=fabric.clusterUuid,fabric.cliqueId", "--format=csv,noheader")


class _Label(Parameters):
    key: LabelKey


class _Plugin(Parameters):
    gpu_operator_namespace: str = "gpu-operator"
    device_plugin_daemon_set: str = "nvidia-device-plugin-daemonset"


class Accelerator(Parameters):
    source: Literal["nvidia-smi", "kubernetes-label", "none"] = "none"
    kubernetes_label: _Label | None = None
    nvidia_smi: _Plugin = _Plugin()

    @model_validator(mode="after")
    def _label_is_named(self) -> Self:
        if self.source == "kubernetes-label" and not self.kubernetes_label:
            raise ValueError("source kubernetes-label needs kubernetesLabel.key")
        return self


def nvlink_domain(output: str, node: str) -> str:
    """`CLUSTER.CLIQUE` from NVIDIA_SMI's output, or nothing for GPUs outside any NVLink fabric."""
    found = {
        ".".join(map(str.strip, line.split(","))) for line in output.splitlines() if "," in line and "N/A" not in line
    }
    if len(found) > 1:
        raise UpstreamError(f"The GPUs of {node} are in {len(found)} NVLink partitions, and a node can have one.")
    return "".join(found)
