"""Each cloud's metadata service, which tells a machine its own instance id and region."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import httpx

from adapters.clients.http import NoAnswer, call
from adapters.clients.pdsh import on_nodes
from ofm.errors import UpstreamError
from ofm.interfaces.publishing import Node

_AWS_TOKEN = {"X-aws-ec2-metadata-token-ttl-seconds": "60"}


@dataclass(frozen=True)
class MetadataService:
    url: str
    instance: str
    region: str
    headers: Mapping[str, str]
    token: str = ""

    def read_here(self, *paths: str) -> list[str]:
        with httpx.Client(timeout=5, trust_env=False) as client:

            def fetch(method: str, path: str, headers: Mapping[str, str]) -> str:
                try:
                    reply = call(client, method, self.url + path, 1 << 20, headers=headers)
                except NoAnswer as error:
                    raise UpstreamError(f"The metadata service cannot be reached: {error}.") from None
                if not reply.ok or not reply.body.strip():
                    raise UpstreamError(f"The metadata service answered HTTP {reply.status} with nothing for {path}.")
                return reply.body.decode(errors="replace").strip()

            headers = {"X-aws-ec2-metadata-token": fetch("PUT", self.token, _AWS_TOKEN)} if self.token else self.headers
            return [fetch("GET", path, headers) for path in paths]

    def read_on(self, nodes: Sequence[Node], *paths: str) -> dict[str, list[str]]:
        """One line for each path, from each node that gives them all."""

        def curl(path: str, headers: Mapping[str, str], *options: str) -> str:
            flags = [part for name, value in headers.items() for part in ("-H", f"{name}: {value}")]
            return shlex.join(["curl", "-sf", "-m", "5", *options, *flags, self.url + path])

        token = f' -H "X-aws-ec2-metadata-token: $({curl(self.token, _AWS_TOKEN, "-X", "PUT")})"' if self.token else ""
        command = "; ".join(f"{curl(path, self.headers)}{token} | tr -d '\\n'; echo" for path in paths)
        answers = {name: text.split("\n") for name, text in on_nodes(command, (node.name for node in nodes)).items()}
        return {name: lines for name, lines in answers.items() if len(lines) == len(paths) and all(lines)}

    def identify(self, nodes: Sequence[Node]) -> list[Node]:
        """Slurm knows only names, so ask each node who it is. Kubernetes nodes have the broker for that."""
        if any(node.instance or node.annotations is not None for node in nodes):
            return list(nodes)
        answers = self.read_on(nodes, self.instance, self.region)
        return [
            replace(n, instance=answers[n.name][0], region=answers[n.name][1].rpartition("/")[2])
            if n.name in answers
            else n
            for n in nodes
        ]


def parsed(text: str) -> dict[str, str]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        raise UpstreamError("A metadata service sent something other than a JSON object.") from None


SERVICES = {
    "aws": MetadataService(
        "http://169.254.169.254/latest", "/meta-data/instance-id", "/meta-data/placement/region", {}, "/api/token"
    ),
    "gcp": MetadataService(
        "http://metadata.google.internal/computeMetadata/v1",
        "/instance/id",
        "/instance/zone",
        {"Metadata-Flavor": "Google"},
    ),
    "oci": MetadataService(
        "http://169.254.169.254/opc/v2", "/instance/id", "/instance/region", {"Authorization": "Bearer Oracle"}
    ),
    "nebius": MetadataService(
        "http://metadata.nebius.internal/v1", "/instance-data/id", "/instance-data/region", {"Metadata": "true"}
    ),
}
