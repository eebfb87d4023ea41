"""Nscale's Radar API."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import SecretStr

from adapters.clients.paged_api import Pages, Url, open_api
from adapters.plugins.parameters import Parameters
from adapters.providers.clouds.cloud import CloudParams, CloudProvider, instance
from ofm.interfaces.publishing import Node
from ofm.interfaces.uses import Use
from ofm.topology.canonical import Host


class NscaleParams(CloudParams):
    radar_api_url: Annotated[Url, Use.ADDRESS]
    instance_api_url: Annotated[Url | None, Use.ADDRESS] = None


class _Account(Parameters):
    org: str
    token: SecretStr
    region: str = ""

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token.get_secret_value()}"}


class NscaleProvider(CloudProvider[NscaleParams]):
    Params = NscaleParams
    cloud = "nscale"

    def identify(self, nodes: Sequence[Node]) -> list[Node]:
        account = self.creds(_Account)
        if any(node.instance for node in nodes) or not self.params.instance_api_url:
            return list(nodes)
        query = {"organizationID": account.org, "regionID": account.region}
        with open_api("Nscale", self.context.workspace) as api:
            listed = api.json(
                "GET", f"{self.params.instance_api_url.rstrip('/')}/v2/instances", params=query, headers=account.headers
            )
            ids = {item["metadata"]["name"]: item["metadata"]["id"] for item in listed}
        return [replace(node, instance=ids.get(node.name, ""), region=account.region) for node in nodes]

    def in_region(self, region: str, instances: set[str]) -> Iterator[Host]:
        account, url = self.creds(_Account), f"{self.params.radar_api_url.rstrip('/')}/v1/topology"
        headers = {**account.headers, "X-Organization": account.org, "X-Region": region}
        pages, offset = Pages("Nscale"), 0
        with open_api("Nscale", self.context.workspace) as api:
            # A short page is not the last: only an empty one is.
            while page := api.json(
                "GET", url, params={"limit": self.context.page_size or 100, "offset": offset}, headers=headers
            )["results"]:
                pages.more(page[0]["instance_id"])
                offset += len(page)
                yield from (
                    instance(i["instance_id"], (i.get("network_node_path") or [])[::-1], i.get("block_id"))
                    for i in page
                )
