"""Pods: selecting them, and running a command in one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from adapters.clients.kube import Kube, Object, selector_of
from adapters.plugins.parameters import Parameters
from ofm.errors import UpstreamError

EXEC_TIMEOUT_S = 300
ObjectName = Annotated[str, Field(pattern=r"^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$")]


class Requirement(Parameters):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.operator in ("In", "NotIn"):
            return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"
        return self.key if self.operator == "Exists" else f"!{self.key}"


class LabelSelector(Parameters):
    match_labels: dict[str, str] = Field(default_factory=dict)
    match_expressions: tuple[Requirement, ...] = ()

    def __str__(self) -> str:
        return ",".join(filter(None, (selector_of(self.match_labels), *map(str, self.match_expressions))))


def pods_path(namespace: str = "") -> str:
    return f"/api/v1/namespaces/{namespace}/pods" if namespace else "/api/v1/pods"


def is_ready(item: Object) -> bool:
    return any(c["type"] == "Ready" and c["status"] == "True" for c in item.get("status", {}).get("conditions") or ())


def run_in_pod(kube: Kube, pod: Object, command: Sequence[str]) -> str:
    from kubernetes import client, stream

    name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
    container = pod["spec"]["containers"][0]["name"]
    try:
        api = client.CoreV1Api(client.ApiClient(kube.api_client.configuration))
        channel = stream.stream(
            api.connect_get_namespaced_pod_exec,
            name,
            namespace,
            container=container,
            command=list(command),
            stdout=True,
            stderr=True,
            _preload_content=False,
        )
        channel.run_forever(timeout=EXEC_TIMEOUT_S)
        output, code = str(channel.read_stdout(timeout=0)), channel.returncode
        channel.close()
    except Exception as error:  # The client lets websocket, TLS and API errors through.
        raise UpstreamError(f"{command[0]} cannot be run in pod {namespace}/{name} ({type(error).__name__}).") from None
    if code != 0:
        raise UpstreamError(f"{command[0]} failed in pod {namespace}/{name}.")
    return output
