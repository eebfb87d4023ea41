"""Hedgehog's wiring resources, in both directions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from adapters.files.importers.draft import MANAGEMENT, SWITCH, Draft, kind_from_words
from ofm.design.materials import cage_and_branch
from ofm.model.fabric import Fabric
from ofm.model.plant import Port

API = "wiring.githedgehog.com/v1beta1"


def import_hedgehog(draft: Draft, documents: Iterable[Any], source: str) -> None:
    for item in (
        i for document in documents if isinstance(document, dict) for i in document.get("items") or [document]
    ):
        name, spec = str((item.get("metadata") or {}).get("name", "")), item.get("spec") or {}
        if item.get("kind") == "Switch":
            draft.device(
                name,
                kind_from_words(str(spec.get("role", "")).replace("server-", "")) or SWITCH,
                str(spec.get("profile", "")),
            )
        elif item.get("kind") == "Server":
            draft.device(name, MANAGEMENT if spec.get("type") == "control" else "host")
        elif item.get("kind") == "Connection":
            for ends in list(_links(spec)) or [[]]:
                if len(ends) == 2:
                    draft.link(f"{source}, Connection {name}", *ends)
                else:
                    draft.skip(f"{source}, Connection {name}", "it does not name a port at both ends")


def _links(value: Any) -> Iterator[list[tuple[str, str]]]:
    """Every kind of Connection holds links of the form `{SIDE: {port: DEVICE/PORT}, SIDE: ...}`."""
    children = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    if ports := [
        str(child["port"]).partition("/") for child in children if isinstance(child, dict) and "port" in child
    ]:
        yield [(device, port) for device, _, port in ports]
    else:
        yield from (link for child in children for link in _links(child))


def hedgehog_wiring(fabric: Fabric, link_gbps: int) -> str:
    """For a two-tier design. Spares and OCS units are left out: Hedgehog sees only the links."""
    plant, roles = fabric.plant, fabric.intent.links

    def resource(kind: str, name: str, spec: dict[str, Any]) -> dict[str, Any]:
        return {"apiVersion": API, "kind": kind, "metadata": {"name": name}, "spec": spec}

    def port(end: Port) -> dict[str, str]:
        name = "E1/{}/{}".format(*cage_and_branch(int(end.name))) if end.name.isdecimal() else end.name
        return {"port": f"{end.device}/{name}"}

    documents, trunks = [], defaultdict(list)
    for role, ports in roles.items():
        if plant.kind(role) == "host":
            documents.append(resource("Server", role, {}))
        else:
            breakouts = {f"E1/{cage_and_branch(int(name))[0]}": f"2x{link_gbps}G" for name in sorted(ports, key=int)}
            documents.append(
                resource(
                    "Switch",
                    role,
                    {"role": "spine" if plant.kind(role) == "spine" else "server-leaf", "portBreakouts": breakouts},
                )
            )
    for a, b in fabric.links:  # Hosts sort before leaves, and leaves before spines.
        if plant.kind(a.device) == "host":
            name = f"{a.device}-{a.name.replace('_', '-')}--unbundled--{b.device}"
            documents.append(
                resource("Connection", name, {"unbundled": {"link": {"server": port(a), "switch": port(b)}}})
            )
        else:
            trunks[f"{b.device}--fabric--{a.device}"].append({"leaf": port(a), "spine": port(b)})
    documents += (resource("Connection", name, {"fabric": {"links": links}}) for name, links in trunks.items())
    return str(yaml.dump_all(documents, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), sort_keys=False))
