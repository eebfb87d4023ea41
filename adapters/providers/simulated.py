"""Topograph's `test` and `*-sim` providers, which read a model file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from adapters.files.topograph_model import hosts_of, read_model, two_leaves
from adapters.providers.base import BaseProvider, ProviderParams
from adapters.providers.clouds.numbering import numbered
from ofm.errors import OfmError, UpstreamError
from ofm.interfaces.publishing import Context, Node
from ofm.interfaces.uses import Plain, Use
from ofm.topology.canonical import Host, Topology

Status = Annotated[int, Field(ge=200, le=599)]
FIELD = "provider.params.modelFileName"


class Scripted(OfmError):
    """The answer that a request to the `test` provider asked for."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message or f"HTTP {status}, as the request asked.")
        self.status = status


class ScriptParams(ProviderParams):
    model_file_name: Annotated[str, Use.READS] = ""
    testcase_name: Plain[str] = ""
    description: Plain[str] = ""
    generate_response_code: Plain[Status] = 202
    topology_response_code: Plain[Status] = 200
    error_message: Plain[str] = ""


class ScriptedProvider(BaseProvider[ScriptParams]):
    Params = ScriptParams
    authoritative = True

    def __init__(self, params: ScriptParams, context: Context) -> None:
        super().__init__(params, context)
        if (code := params.generate_response_code) != 202:
            raise Scripted(code, params.error_message) if code >= 400 else Scripted(400, "Unsupported response code.")

    def discover(self, nodes: Sequence[Node]) -> Topology:
        if (code := self.params.topology_response_code) != 200:
            raise Scripted(code if code == 202 or code >= 400 else 400, self.params.error_message)
        if name := self.params.model_file_name:
            hosts = [
                replace(host, instance=f"i-{host.name}") for host in read_model(name, self.context.workspace, FIELD)
            ]
        else:
            model = two_leaves("Node[201-202,205]", "Node[304-306]", domains=False)
            hosts = [replace(host, instance=f"I{host.name[-3]}{host.name[-1]}") for host in hosts_of(model, "test")]
        return Topology(tuple(hosts), domains_as_labels=False)


class SimParams(ProviderParams):
    model_file_name: Annotated[str, Field(min_length=1), Use.READS]
    api_error: Plain[int] = 0


class SimProvider(BaseProvider[SimParams]):
    """The subclasses shape a model as each cloud's own API would."""

    Params = SimParams
    authoritative = True

    def discover(self, nodes: Sequence[Node]) -> Topology:
        if self.params.api_error:
            raise UpstreamError("The simulated API failed, as api_error asked.")
        return Topology(tuple(map(self.shaped, read_model(self.params.model_file_name, self.context.workspace, FIELD))))

    def shaped(self, host: Host) -> Host:
        return replace(host, sub_domain="")


class GcpSim(SimProvider):
    def shaped(self, host: Host) -> Host:
        tiers = host.tiers[:3] if len(host.tiers) >= 3 else ()
        return replace(host, tiers=tiers, domain="".join(tiers[:1]), sub_domain="")


class LambdaSim(SimProvider):
    def shaped(self, host: Host) -> Host:
        return replace(host, domain=host.domain and f"{host.domain}.simulation", sub_domain="")


class OciSim(SimProvider):
    def discover(self, nodes: Sequence[Node]) -> Topology:
        return numbered(super().discover(nodes).hosts)

    def shaped(self, host: Host) -> Host:
        return replace(host, tiers=host.tiers[:3], sub_domain=host.sub_domain and f"{host.domain}.{host.sub_domain}")
