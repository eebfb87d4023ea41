"""Nebius: each instance's InfiniBand path, over gRPC."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from pydantic import SecretStr

from adapters.clients.paged_api import Pages
from adapters.plugins.parameters import Parameters
from adapters.providers.clouds.cloud import CloudParams, CloudProvider, instance
from adapters.providers.clouds.metadata import SERVICES
from ofm.topology.canonical import Host


class _Account(Parameters):
    project_id: str = ""
    service_account_id: str = ""
    public_key_id: str = ""
    private_key: SecretStr | None = None


class NebiusProvider(CloudProvider[CloudParams]):
    Params = CloudParams
    cloud = "nebius"

    def in_region(self, region: str, instances: set[str]) -> Iterator[Host]:
        from nebius.api.nebius.compute.v1 import InstanceServiceClient, ListInstancesRequest

        account = self.creds(_Account)
        project = account.project_id or SERVICES["nebius"].read_here("/instance-data/parent_id")[0]
        sdk, pages, token = self._sdk(account), Pages("Nebius"), ""
        try:
            while True:
                request = ListInstancesRequest(
                    parent_id=project, page_size=self.context.page_size or 200, page_token=token
                )
                reply = InstanceServiceClient(sdk).list(request, timeout=60).wait()
                for item in reply.items:
                    path = item.status.infiniband_topology_path
                    yield instance(
                        item.metadata.id, list(path.path)[::-1] if path else (), item.spec.nvl_instance_group_id
                    )
                if not pages.more(token := reply.next_page_token):
                    return
        finally:
            sdk.sync_close()

    def _sdk(self, account: _Account) -> Any:
        from cryptography.hazmat.primitives.serialization import load_pem_private_key
        from nebius.base.options import INSECURE
        from nebius.base.resolver import Constant
        from nebius.base.service_account.service_account import ServiceAccount
        from nebius.sdk import SDK

        if account.private_key:
            key = load_pem_private_key(account.private_key.get_secret_value().encode(), None)
            credentials = ServiceAccount(key, account.public_key_id, account.service_account_id)
        else:
            credentials = os.environ.get("IAM_TOKEN") or SERVICES["nebius"].read_here("/iam/sa/token/access_token")[0]
        scheme, _, address = self.params.endpoint.rpartition("://")
        options = [(INSECURE, True)] if scheme == "http" else None
        return SDK(
            credentials=credentials,
            resolver=Constant(address) if address else None,
            options=options,
            user_agent_prefix="ofm",
        )
