"""From `ibnetdiscover` output."""

from __future__ import annotations

from collections import defaultdict

from adapters.files.ibnetdiscover import identify, parse_ibnetdiscover
from adapters.files.importers.draft import SWITCH, Draft


def import_ibnetdiscover(draft: Draft, text: str, source: str) -> None:
    nodes = parse_ibnetdiscover(text, source)
    names = identify(nodes)
    guids: dict[str, list[str]] = defaultdict(list)

    def end(node: str, number: int) -> tuple[str, str]:
        name, adapter, _ = names[node]
        return name, (adapter if nodes[node].size == 1 else f"{adapter}/{number}") if adapter else str(number)

    for key, node in nodes.items():
        guids[names[key].name].append(node.guid)
        size = str(node.size) if node.is_switch else ""
        draft.device(
            names[key].name,
            SWITCH if node.is_switch else "host",
            node.model,
            ports=size,
            guid=" ".join(guids[names[key].name]).strip(),
        )
        for number, far in node.ports.items():
            if far[0] in nodes:
                draft.link(f"{source}, line {node.line}", end(key, number), end(*far))
    if unnamed := sum(not identity.named for identity in names.values()):
        draft.notes.append(
            f"{unnamed} nodes do not say which machine they are. Each became a device named by its GUID."
        )
