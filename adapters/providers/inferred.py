"""The `inferred` provider: groups of hosts that behave alike, from probe results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from adapters.probes.results import read_measurements
from adapters.providers.base import BaseProvider, ProviderParams
from ofm.errors import UpstreamError
from ofm.interfaces.publishing import Node
from ofm.interfaces.uses import Use
from ofm.tomography.analysis import analyze
from ofm.topology.canonical import Host, Topology


class InferredParams(ProviderParams):
    file: Annotated[str, Use.READS]


class InferredProvider(BaseProvider[InferredParams]):
    Params = InferredParams

    def discover(self, nodes: Sequence[Node]) -> Topology:
        report = analyze(
            read_measurements(self.context.workspace.to_read(self.params.file, "provider.params.file"))
        ).report
        if len(report["groups"]) < 2 or "unstable" in report["group_stability"].values():
            raise UpstreamError("The measurements show no stable groups, so there is nothing to publish.")
        groups = enumerate(report["groups"], 1)
        return Topology(
            tuple(Host(host, (f"inferred-{n}", "inferred")) for n, group in groups for host in group), inferred=True
        )
