"""The `slurm` engine."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from adapters.clients.programs import run
from adapters.clients.scontrol import partition_nodes, slurm_nodes
from adapters.engines.output_file import OutputFile
from adapters.engines.slurm.config import placed_nodes, render
from adapters.engines.slurm.params import NamedTopology, SlurmShape
from ofm.errors import OfmError, UpstreamError, some
from ofm.interfaces.publishing import Node, Published
from ofm.interfaces.uses import Plain, Use
from ofm.interfaces.workspace import Workspace
from ofm.topology.canonical import Host, Topology

HEADER = "# Written by ofm. Changes made by hand will be overwritten.\n"
INFERRED = "# Inferred from measurements: these are groups of hosts that behave alike, not known switches.\n"


class SlurmParams(SlurmShape):
    topologies: Plain[dict[str, NamedTopology]] = Field(default_factory=dict)
    topology_config_path: Annotated[str, Use.WRITES] = ""
    reconfigure: Plain[bool] = False


class SlurmEngine:
    Params = SlurmParams

    def __init__(self, params: SlurmParams, workspace: Workspace) -> None:
        self._params = params
        self.file = OutputFile(params.topology_config_path, workspace) if params.topology_config_path else None
        self._known: set[str] | None = None
        self._partitions: dict[str, list[str]] = {}
        """What Slurm said last."""

    @staticmethod
    def only_reads(params: SlurmParams) -> bool:
        return not params.topology_config_path

    def nodes(self) -> list[Node]:
        return [Node(name) for name in slurm_nodes()]

    def placed(self) -> set[str]:
        return placed_nodes(self.file.text()) if self.file else set()

    def publish(self, topology: Topology, dry_run: bool = False) -> Published:
        if self.file is None:
            return Published(self._text(topology, self._ask_for_members))
        if not self._params.reconfigure:
            return Published(changes=self.file.replace(HEADER + self._text(topology, self._ask_for_members), dry_run))
        early: tuple[str, ...] = ()
        if self._known is not None and not dry_run:
            # scontrol may hang, and the file should be right for when slurmctld returns. So it does not wait.
            with suppress(OfmError):
                text = self._text(_as_slurm_knows_it(topology, self._known), self._last_members)
                early = self.file.replace(HEADER + text, dry_run)
        self._known = self._known or set()
        with suppress(UpstreamError):
            self._known = set(slurm_nodes())
        text = self._text(_as_slurm_knows_it(topology, self._known), self._ask_for_members)
        changes = early + self.file.replace(HEADER + text, dry_run)
        if not dry_run:
            run(["scontrol", "reconfigure"])
        return Published(changes=changes)

    def _text(self, topology: Topology, members: Callable[[NamedTopology], list[str] | None]) -> str:
        config = render(topology, self._params, self._params.topologies, members)
        return (INFERRED if topology.inferred else "") + config.text

    def _ask_for_members(self, entry: NamedTopology) -> list[str] | None:
        if name := entry.partition:
            self._partitions[name] = partition_nodes(run(["scontrol", "show", "partition", name]), name)
        return self._last_members(entry)

    def _last_members(self, entry: NamedTopology) -> list[str] | None:
        if entry.partition and entry.partition not in self._partitions:
            raise UpstreamError(f"Slurm has not yet said which nodes are in partition {entry.partition}.")
        return self._partitions.get(entry.partition)


def _as_slurm_knows_it(topology: Topology, known: set[str]) -> Topology:
    """Slurm complains of nodes that it lacks, and of its own nodes that the file leaves out."""
    hosts = [host for host in topology.hosts if host.name in known or not known]
    if not hosts:
        raise UpstreamError(
            f"Slurm knows none of the hosts, such as {some((h.name for h in topology.hosts), 3)}. Use its node names."
        )
    return replace(topology, hosts=(*hosts, *map(Host, sorted(known - {host.name for host in hosts}))))
