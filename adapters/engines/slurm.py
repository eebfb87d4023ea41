"""The `slurm` engine."""

from __future__ import annotations

from typing import Literal

from adapters.engines.output_file import replace_file
from adapters.engines.slurm_tree import switch_tree, tree_text
from adapters.parameters import Parameters, Workspace
from adapters.programs import run
from ofm.publishing import Node, Published
from ofm.topology import Topology

HEADER = "# Written by ofm. Changes made by hand will be overwritten.\n"


class SlurmEngine:
    class Params(Parameters):
        plugin: Literal["topology/tree"] = "topology/tree"
        topology_config_path: str = ""
        reconfigure: bool = False

    def __init__(self, params: Params, workspace: Workspace) -> None:
        self._params = params
        path = params.topology_config_path
        self.path = workspace.to_write(path, "engine.params.topologyConfigPath") if path else None

    def nodes(self) -> list[Node] | None:
        return None

    def publish(self, topology: Topology, dry_run: bool = False) -> Published:
        text = tree_text(switch_tree(topology.hosts, topology.display_names))
        if self.path is None:
            return Published(text)
        changes = replace_file(self.path, HEADER + text, dry_run)
        if self._params.reconfigure and not dry_run:
            run(["scontrol", "reconfigure"])
        return Published(changes=changes)
