"""OCI: its compute hosts API, or each node's own metadata."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import SecretStr

from adapters.clients.paged_api import Pages
from adapters.plugins.parameters import Parameters
from adapters.providers.base import BaseProvider, ProviderParams
from adapters.providers.clouds.cloud import CloudParams, CloudProvider, instance
from adapters.providers.clouds.metadata import SERVICES, parsed
from adapters.providers.clouds.numbering import numbered
from ofm.interfaces.publishing import Node
from ofm.topology.canonical import Host, Topology


class _ApiKey(Parameters):
    tenancy_id: str
    user_id: str
    fingerprint: str
    private_key: SecretStr
    passphrase: SecretStr | None = None


class OciProvider(CloudProvider[CloudParams]):
    Params = CloudParams
    cloud = "oci"

    def discover(self, nodes: Sequence[Node]) -> Topology:
        return numbered(super().discover(nodes).hosts)

    def in_region(self, region: str, instances: set[str]) -> Iterator[Host]:
        client, tenancy = self._client(region)
        pages, options = Pages("OCI"), {"limit": min(self.context.page_size or 100, 1000)}
        while True:
            reply = client.list_compute_hosts(tenancy, **options)
            for host in reply.data.items or ():
                if host.instance_id not in instances:
                    continue
                fabric, rack = host.gpu_memory_fabric_id, None
                if fabric:  # Only the full record names the rack.
                    rack = (
                        (client.get_compute_host(host.id).data.additional_data or {}).get("locationDetails") or {}
                    ).get("rack")
                tiers = host.local_block_id, host.network_block_id, host.hpc_island_id
                yield instance(host.instance_id, tiers, fabric, f"{fabric}.{rack}" if rack else "")
            if not pages.more(reply.next_page):
                return
            options["page"] = reply.next_page

    def _client(self, region: str) -> tuple[Any, str]:
        import oci

        options = {"retry_strategy": oci.retry.DEFAULT_RETRY_STRATEGY, "service_endpoint": self.params.endpoint or None}
        if not self.context.creds:
            signer = oci.auth.signers.InstancePrincipalsSecurityTokenSigner()
            return oci.core.ComputeClient({"region": region}, signer=signer, **options), signer.tenancy_id
        key = self.creds(_ApiKey)
        config = {
            "region": region,
            "tenancy": key.tenancy_id,
            "user": key.user_id,
            "fingerprint": key.fingerprint,
            "key_content": key.private_key.get_secret_value(),
            "pass_phrase": key.passphrase and key.passphrase.get_secret_value(),
        }
        return oci.core.ComputeClient(config, **options), key.tenancy_id


class OciMetadataProvider(BaseProvider[ProviderParams]):
    Params = ProviderParams
    needs_nodes = True

    @staticmethod
    def only_reads(params: object) -> bool:
        return False

    def discover(self, nodes: Sequence[Node]) -> Topology:
        hosts = []
        for name, (text,) in SERVICES["oci"].read_on(nodes, "/host/rdmaTopologyData").items():
            data = parsed(text)
            tiers = (data.get(f"customer{tier}") for tier in ("LocalBlock", "NetworkBlock", "HPCIslandId"))
            hosts.append(instance(name, tiers, data.get("customerGpuMemoryFabric")))
        return numbered(hosts)
