"""From a containerlab topology."""

from __future__ import annotations

from typing import Any

from adapters.files.importers.draft import SWITCH, Draft, kind_from_words

_NOT_NODES = ("host", "mgmt-net", "macvlan")


def import_containerlab(draft: Draft, document: dict[str, Any], source: str) -> None:
    topology = document["topology"]
    nodes, defaults = topology.get("nodes") or {}, topology.get("defaults") or {}
    for name, given in nodes.items():
        node = {**defaults, **((topology.get("groups") or {}).get((given or {}).get("group")) or {}), **(given or {})}
        by_kind = "host" if node.get("kind", "linux") == "linux" else SWITCH
        stated = kind_from_words(f"{name} {node.get('group', '')} {(node.get('labels') or {}).get('role', '')}")
        draft.device(str(name), stated or by_kind, str(node.get("type", "")))
    for index, link in enumerate(topology.get("links") or ()):
        where = f"{source}, topology.links[{index}]"
        ends = [_end(end) for end in link.get("endpoints") or ()]
        if len(ends) != 2:
            draft.skip(where, f"a {link.get('type', 'veth')} link without two endpoints")
        elif outside := [device for device, _ in ends if device not in map(str, nodes)]:
            draft.skip(
                where, f"{outside[0]} is {'outside the lab' if outside[0] in _NOT_NODES else 'not among the nodes'}"
            )
        else:
            draft.link(where, *ends)


def _end(given: Any) -> tuple[str, str]:
    if isinstance(given, dict):
        return str(given.get("node", "")), str(given.get("interface", ""))
    device, _, port = str(given).partition(":")
    return device, port
