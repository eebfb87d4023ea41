"""EC2's DescribeInstanceTopology."""

from __future__ import annotations

from collections.abc import Iterator

from pydantic import SecretStr

from adapters.plugins.parameters import Parameters
from adapters.providers.clouds.cloud import CloudParams, CloudProvider, instance
from ofm.topology.canonical import Host

MAX_IDS = 100


class _Keys(Parameters):
    access_key_id: str | None = None
    secret_access_key: SecretStr | None = None
    token: SecretStr | None = None


class AwsProvider(CloudProvider[CloudParams]):
    Params = CloudParams
    cloud = "aws"

    def in_region(self, region: str, instances: set[str]) -> Iterator[Host]:
        import boto3
        from botocore.config import Config

        keys = self.creds(_Keys)
        secrets = (secret and secret.get_secret_value() for secret in (keys.secret_access_key, keys.token))
        session = boto3.Session(keys.access_key_id, *secrets, region_name=region)
        ec2 = session.client(
            "ec2", endpoint_url=self.params.endpoint or None, config=Config(retries={"mode": "standard"})
        )
        # The API takes either up to 100 ids or a page size, not both.
        paged = {"PaginationConfig": {"PageSize": min(self.context.page_size or MAX_IDS, MAX_IDS)}}
        options = {"InstanceIds": sorted(instances)} if len(instances) <= MAX_IDS else paged
        for page in ec2.get_paginator("describe_instance_topology").paginate(**options):
            for item in page.get("Instances", ()):
                block = item.get("CapacityBlockId")
                yield instance(item["InstanceId"], item.get("NetworkNodes", [])[::-1], "" if block == "null" else block)
