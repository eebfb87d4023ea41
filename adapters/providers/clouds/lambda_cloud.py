"""Lambda's topology API, with a token or a workload identity."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import SecretStr

from adapters.clients.paged_api import Api, Pages, Url, open_api
from adapters.files.text import read_plain_text
from adapters.plugins.parameters import Parameters
from adapters.providers.clouds.cloud import CloudParams, CloudProvider, instance
from ofm.errors import BadInput
from ofm.interfaces.uses import Plain, Use
from ofm.topology.canonical import Host

SERVICE_ACCOUNT_TOKEN = "/var/run/secrets/lambda.ai/serviceaccount/token"


class LambdaParams(CloudParams):
    url: Annotated[Url, Use.ADDRESS]
    workspace_id: Plain[str] = ""


class _Account(Parameters):
    workspace_id: str = ""
    token: SecretStr | None = None


class LambdaProvider(CloudProvider[LambdaParams]):
    Params = LambdaParams
    cloud = "lambdai"

    def in_region(self, region: str, instances: set[str]) -> Iterator[Host]:
        account, base, pages = self.creds(_Account), self.params.url.rstrip("/"), Pages("Lambda")
        query = {"workspace_id": account.workspace_id or self.params.workspace_id, "region": region}
        if not query["workspace_id"]:
            raise BadInput("provider.creds.workspaceId: required.")
        if not account.token and not self.context.own_identity:
            raise BadInput("provider.creds.token: required. The server's own credentials go only to a configured url.")
        if self.context.page_size:
            query["page_size"] = str(self.context.page_size)
        with open_api("Lambda", self.context.workspace) as api:
            token = account.token.get_secret_value() if account.token else _exchanged(api, base)
            while True:
                page = api.json(
                    "GET",
                    f"{base}/api/v1/topology/instance",
                    params=query,
                    headers={"Authorization": f"Bearer {token}"},
                )
                for item in page["data"] or ():
                    parts = [(item.get("nvlink") or {}).get(key) or "" for key in ("domain_id", "clique_id")]
                    yield instance(
                        item["id"],
                        (hop["id"] for hop in item.get("networkPath") or ()),
                        ".".join(parts) if all(parts) else "",
                    )
                if not pages.more(page.get("page_token")):
                    return
                query["page_token"] = page["page_token"]


def _exchanged(api: Api, base: str) -> str:
    identity = os.environ.get("LAMBDA_IDENTITY_LRN") or os.environ.get("LAMBDA_ROLE_LRN")
    if not identity:
        raise BadInput("provider.creds.token: required, unless LAMBDA_IDENTITY_LRN names a workload identity.")
    proof = read_plain_text(Path(os.environ.get("LAMBDA_WORKLOAD_IDENTITY_TOKEN_FILE", SERVICE_ACCOUNT_TOKEN))).strip()
    return str(
        api.json("POST", f"{base}/api/v1/oidc/token", json={"token": proof, "identity_lrn": identity})["data"][
            "access_token"
        ]
    )
