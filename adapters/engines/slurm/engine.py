"""The `slurm` engine."""

from __future__ import annotations

from dataclasses import replace

from pydantic import Field

from adapters.clients.programs import run
from adapters.clients.scontrol import partition_nodes, slurm_nodes
from adapters.engines.output_file import current_text, replace_file, target_of
from adapters.engines.slurm.config import placed_nodes, render
from adapters.engines.slurm.params import NamedTopology, SlurmShape
from adapters.plugins.parameters import Workspace
from ofm.errors import UpstreamError, some
from ofm.interfaces.publishing import Node, Published
from ofm.topology.canonical import Host, Topology

HEADER = "# Written by ofm. Changes made by hand will be overwritten.\n"
INFERRED = "# Inferred from measurements: these are groups of hosts that behave alike, not known switches.\n"


class SlurmParams(SlurmShape):
    topologies: dict[str, NamedTopology] = Field(default_factory=dict)
    topology_config_path: str = ""
    reconfigure: bool = False


class SlurmEngine:
    Params = SlurmParams

    def __init__(self, params: SlurmParams, workspace: Workspace) -> None:
        self._params = params
        self.path = target_of(params.topology_config_path, workspace)

    def nodes(self) -> list[Node]:
        return [Node(name) for name in slurm_nodes()]

    def placed(self) -> set[str]:
        return placed_nodes(current_text(self.path)) if self.path else set()

    def publish(self, topology: Topology, dry_run: bool = False) -> Published:
        live = self._params.reconfigure and self.path is not None
        config = render(
            _as_slurm_knows_it(topology) if live else topology, self._params, self._params.topologies, _members
        )
        text = (INFERRED if topology.inferred else "") + config.text
        if self.path is None:
            return Published(text)
        changes = replace_file(self.path, HEADER + text, dry_run)
        if live and not dry_run:
            run(["scontrol", "reconfigure"])
        return Published(changes=changes)


def _members(entry: NamedTopology) -> list[str] | None:
    return (
        partition_nodes(run(["scontrol", "show", "partition", entry.partition]), entry.partition)
        if entry.partition
        else None
    )


def _as_slurm_knows_it(topology: Topology) -> Topology:
    """Slurm complains of nodes that it lacks, and of its own nodes that the file leaves out."""
    try:
        known = slurm_nodes()
    except UpstreamError:
        return topology  # The file should be right for when slurmctld returns.
    hosts = [host for host in topology.hosts if host.name in known or not known]
    if not hosts:
        raise UpstreamError(
            f"Slurm knows none of the hosts, such as {some((h.name for h in topology.hosts), 3)}. Use its node names."
        )
    return replace(topology, hosts=(*hosts, *map(Host, sorted(known.keys() - {host.name for host in hosts}))))
