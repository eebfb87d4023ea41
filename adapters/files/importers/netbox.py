"""From NetBox: a cable export or import table, or its API."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from adapters.clients.paged_api import Api, Pages, open_api
from adapters.files.importers.draft import Draft, kind_from_words
from adapters.files.tables import Columns, read_table
from ofm.interfaces.workspace import Workspace

_SPELLINGS = {
    **{
        f"{long}_{side}": f"side_{side}_{short}"
        for side in "ab"
        for long, short in (("device", "device"), ("termination", "name"))
    },
    **{
        f"{side}_{long}": f"side_{side}_{short}"
        for side in "ab"
        for long, short in (("terminations", "name"), ("port", "name"), ("device", "device"))
    },
    **{f"side_{side}": f"side_{side}_device" for side in "ab"},
    **{f"termination_{side}_{part}": f"side_{side}_{part}" for side in "ab" for part in ("device", "name", "type")},
}
CABLES = Columns(
    ("side_a_device", "side_a_name", "side_b_device", "side_b_name"), ("side_a_type", "side_b_type", "type"), _SPELLINGS
)
PAGE = 1000


def import_cable_table(draft: Draft, path: Path) -> None:
    table = read_table(path, CABLES, "cables")
    for row, cells in table.records():
        ends = [tuple(cells.get(f"side_{side}_{part}", "") for part in ("device", "name", "type")) for side in "ab"]
        _cable(draft, f"{table.name}, row {row}", ends, cells.get("type", ""), cells.get("status", ""))


def import_cable_list(draft: Draft, cables: list[Any], source: str) -> None:
    for index, cable in enumerate(cables):
        where = f"{source}, cable {cable.get('id', index)}"
        sides = [cable.get(f"{side}_terminations") or [] for side in "ab"]
        if not sides[0] or len(sides[0]) != len(sides[1]):
            draft.skip(where, "its two sides have different numbers of terminations, or none")
            continue
        for pair in zip(*sides, strict=True):
            objects = [end.get("object") or {} for end in pair]
            ends = [
                ((o.get("device") or {}).get("name") or "", o.get("name") or "", e.get("object_type", ""))
                for o, e in zip(objects, pair, strict=True)
            ]
            _cable(draft, where, ends, cable.get("type") or "", str(cable.get("status") or ""))


def _cable(draft: Draft, where: str, ends: list[Any], kind: str, status: str) -> None:
    if other := next((end[2] for end in ends if end[2] and not end[2].casefold().endswith("interface")), ""):
        draft.skip(where, f"it ends on a {other}, not an interface")
    elif "power" in kind.casefold() or "decommission" in status.casefold():
        draft.skip(where, "it is a power cable, or is being decommissioned")
    elif any("," in end[1] for end in ends):
        draft.skip(where, "one side has several terminations. Split the breakout into a row for each branch")
    else:
        draft.link(where, ends[0][:2], ends[1][:2])


def import_api(draft: Draft, url: str, token: str, site: str | None, ca_file: str) -> None:
    scheme = "Bearer" if token.startswith("nbt_") else "Token"
    headers = {"Authorization": f"{scheme} {token}"} if token else {}

    def listing(api: Api, what: str) -> Iterator[Any]:
        # Offsets are counted here, so that the token is never sent to an address that a reply names.
        pages, offset = Pages("NetBox"), 0
        while True:
            query = {"limit": PAGE, "offset": offset, **({"site": site} if site else {})}
            page = api.json(
                "GET", f"{url.rstrip('/').removesuffix('/api')}/api/dcim/{what}/", params=query, headers=headers
            )
            yield from page["results"]
            offset += len(page["results"])
            if not page["results"] or not pages.more(page.get("next")):
                return

    with open_api("NetBox", Workspace(Path.cwd()), ca_file) as api:
        cables = list(listing(api, "cables"))
        import_cable_list(draft, cables, "NetBox")
        for device in listing(api, "devices"):
            if draft.has(device.get("name") or ""):
                role, rack = (device.get("role") or device.get("device_role") or {}), device.get("rack") or {}
                draft.device(
                    device["name"],
                    kind_from_words(role.get("slug", "")),
                    device["device_type"]["model"],
                    rack=rack.get("name", ""),
                )
