"""Fake Nodes for KWOK, to try schedulers without the machines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from adapters.clients.kube import Object
from adapters.engines.kubernetes.cluster import INSTANCE, REGION
from adapters.engines.names import object_name
from adapters.files import topograph_model
from ofm.topology.canonical import Host

FAKE = {"kwok.x-k8s.io/node": "fake"}


def fake_nodes(hosts: Iterable[Host], capacity: Mapping[str, str]) -> Object:
    ordered = sorted(hosts, key=lambda host: host.name)
    taken = {host.name for host in ordered}
    items = []
    for host in ordered:
        name = host.name.lower()
        if not re.fullmatch(r"[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?", name) or (name != host.name and name in taken):
            name = object_name(host.name)
        taken.add(name)
        notes = {INSTANCE: host.instance or host.name, REGION: host.labels.get(topograph_model.REGION, "none")}
        domains = {topograph_model.DOMAIN: host.domain, topograph_model.SUB_DOMAIN: host.sub_domain}
        notes |= {key: value for key, value in domains.items() if value}
        labels = {**host.labels, **FAKE, "kubernetes.io/hostname": name}
        items.append(
            {
                "apiVersion": "v1",
                "kind": "Node",
                "metadata": {"name": name, "labels": labels, "annotations": {**FAKE, **notes}},
                "spec": {"providerID": f"kwok://{name}"},
                "status": {"capacity": dict(capacity), "allocatable": dict(capacity)},
            }
        )
    return {"apiVersion": "v1", "kind": "List", "items": items}
