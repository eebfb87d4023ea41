"""Relabeling 1,000 Nodes on a real kube-apiserver, beside Topograph's method."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from adapters.clients.kube import NODES, Kube, labels_of
from adapters.engines.kubernetes.cluster import place_labels
from adapters.plugins.registry import make_engine
from benchmarks.report import milliseconds, row, timed_row
from ofm.interfaces.workspace import Workspace
from ofm.topology.canonical import Host, Topology
from tests.support.services import KubeApiServer

COUNT, PER_LEAF, ROUNDS = 1000, 25, 5


def topology(tag: str) -> Topology:
    return Topology(tuple(Host(f"node{n}", (f"{tag}-leaf{n // PER_LEAF}", f"{tag}-spine")) for n in range(COUNT)))


def in_turn(kube: Kube, wanted: Topology) -> None:
    """One list, then a patch for each Node that differs, one after another, with no client rate limit."""
    current = {node["metadata"]["name"]: labels_of(node) for node in kube.items(NODES)}
    for host in wanted.hosts:
        if not (labels := place_labels(host)).items() <= current[host.name].items():
            kube.call("PATCH", f"{NODES}/{host.name}", {"metadata": {"labels": labels}})


def run() -> Iterator[str]:
    with KubeApiServer() as server:
        server.add_nodes(f"node{n}" for n in range(COUNT))
        engine = make_engine("k8s", {"kubeconfig": str(server.kubeconfig("admin"))}, Workspace(Path.cwd()))
        engine.nodes()
        theirs, ours = [], []
        for n in range(ROUNDS):
            theirs.append(milliseconds(partial(in_turn, server.admin, topology(f"old{n}"))))
            ours.append(milliseconds(partial(engine.publish, last := topology(f"new{n}"))))
        yield timed_row("relabel 1,000 Nodes", ours, "one list, then patches in turn", theirs, 1 / 1.5)

        def versions() -> set[str]:
            return {node["metadata"]["resourceVersion"] for node in server.admin.items(NODES)}

        swapped = (replace(h, tiers=("spare", h.tiers[1])) if n < PER_LEAF else h for n, h in enumerate(last.hosts))
        changed = Topology(tuple(swapped))
        for what, expected in (("after one leaf changes", PER_LEAF), ("with no change", 0)):
            before = versions()
            patched = {line.partition(":")[0] for line in engine.publish(changed).changes}
            written = len(versions() - before)
            yield row(
                f"Nodes written {what}",
                str(written),
                "Nodes that differ",
                str(expected),
                "",
                "equal",
                len(patched) == written == expected,
            )
