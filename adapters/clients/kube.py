"""The Kubernetes API as plain JSON.

The `kubernetes` package finds the cluster and its credentials. Its typed models are bypassed:
building them for a thousand Nodes takes longer than the request does.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlencode

import urllib3

from adapters.clients.rate_limit import RateLimit
from ofm.errors import BadInput, UpstreamError

T = TypeVar("T")
Object = dict[str, Any]
NODES = "/api/v1/nodes"
PARALLEL = 16
PAGE = 2000
TIMEOUT_S = 30
_METADATA_ONLY = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1,application/json"


class KubeError(UpstreamError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Kube:
    def __init__(self, kubeconfig: str | None = None) -> None:
        self._kubeconfig = kubeconfig
        self._pace = _pace()

    @cached_property
    def api_client(self) -> Any:
        from kubernetes import client, config

        settings = client.Configuration()
        path = self._kubeconfig or os.environ.get("KUBECONFIG")
        try:
            if not path and "KUBERNETES_SERVICE_HOST" in os.environ:
                config.load_incluster_config(client_configuration=settings)
            else:
                config.load_kube_config(path, client_configuration=settings, persist_config=False)
        except Exception as error:  # It raises YAML, OS and its own errors, some of which quote secrets.
            raise KubeError(f"No usable Kubernetes credentials ({type(error).__name__}). Set KUBECONFIG.") from None
        settings.connection_pool_maxsize = PARALLEL
        return client.ApiClient(settings)

    def items(self, path: str, selector: str = "", metadata_only: bool = False) -> list[Object]:
        return self.snapshot(path, selector, metadata_only)[0]

    def snapshot(self, path: str, selector: str = "", metadata_only: bool = False) -> tuple[list[Object], str]:
        """Every object, and the resource version to watch from."""
        found: list[Object] = []
        query = {"labelSelector": selector, "limit": PAGE, "continue": ""}
        while True:
            page = self.call("GET", path, query=query, accept=_METADATA_ONLY.format("List") if metadata_only else None)
            found += page.get("items") or []
            query["continue"] = page["metadata"].get("continue", "")
            if not query["continue"]:
                return found, page["metadata"].get("resourceVersion", "")

    def get(self, path: str) -> Object | None:
        try:
            return self.call("GET", path)
        except KubeError as error:
            if error.status == 404:
                return None
            raise

    def patch(self, path: str, change: Object) -> None:
        """A merge patch. An object that has just been deleted needs none."""
        try:
            self.call("PATCH", path, change, accept=_METADATA_ONLY.format(""))
        except KubeError as error:
            if error.status != 404:
                raise

    def each(self, work: Callable[[T], object], items: Sequence[T]) -> None:
        with ThreadPoolExecutor(PARALLEL) as threads:
            list(threads.map(work, items))

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        query: Mapping[str, object] | None = None,
        accept: str | None = None,
    ) -> Object:
        try:
            document: Object = json.loads(self._open(method, path, body, query, accept, TIMEOUT_S).data)
        except (ValueError, urllib3.exceptions.HTTPError):
            raise KubeError(f"The Kubernetes API sent a broken reply to {method} {path}.") from None
        return document

    def watch(self, path: str, selector: str, version: str, seconds: int) -> Iterator[Object]:
        query = {"watch": 1, "labelSelector": selector, "resourceVersion": version, "timeoutSeconds": seconds}
        response = self._open("GET", path, None, {**query, "allowWatchBookmarks": "true"}, None, seconds + TIMEOUT_S)
        try:
            yield from (json.loads(line) for line in response if line.strip())
        except (ValueError, urllib3.exceptions.HTTPError) as error:
            raise KubeError(f"The watch on {path} broke ({type(error).__name__}).") from None
        finally:
            response.close()

    def _open(
        self, method: str, path: str, body: object, query: Mapping[str, object] | None, accept: str | None, timeout: int
    ) -> Any:
        settings = self.api_client.configuration
        headers = {auth["key"]: auth["value"] for auth in settings.auth_settings().values() if auth["value"]}
        headers["Accept"] = accept or "application/json"
        headers["Content-Type"] = "application/merge-patch+json" if method == "PATCH" else "application/json"
        url = f"{settings.host}{path}?{urlencode({key: value for key, value in (query or {}).items() if value})}"
        if self._pace:
            self._pace.wait()
        try:
            response = self.api_client.rest_client.pool_manager.request(
                method,
                url,
                body=None if body is None else json.dumps(body),
                headers=headers,
                preload_content=False,
                timeout=urllib3.Timeout(connect=5, read=timeout),
                retries=urllib3.Retry(
                    4, connect=1, read=1, status_forcelist=[429], allowed_methods=None, raise_on_status=False
                ),
            )
        except urllib3.exceptions.HTTPError as error:
            why = type(getattr(error, "reason", None) or error).__name__
            raise KubeError(f"The Kubernetes API at {settings.host} cannot be reached ({why}).") from None
        if response.status >= 300:
            try:
                message = json.loads(response.data)["message"]
            except (ValueError, LookupError, TypeError):
                message = f"HTTP {response.status}"
            raise KubeError(f"Kubernetes refused {method} {path}: {message[:300]}.", response.status)
        return response


def _pace() -> RateLimit | None:
    """KUBE_QPS and KUBE_BURST, as Topograph reads them. Unset, the API server's own fairness applies."""
    try:
        per_second, burst = float(os.environ.get("KUBE_QPS") or 0), float(os.environ.get("KUBE_BURST") or 10)
        return RateLimit(per_second, burst) if per_second > 0 else None
    except (ValueError, OverflowError):
        raise BadInput("KUBE_QPS and KUBE_BURST must be numbers.") from None


def selector_of(labels: Mapping[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in labels.items())


def labels_of(item: Object) -> dict[str, str]:
    return item["metadata"].get("labels") or {}


def annotations_of(item: Object) -> dict[str, str]:
    return item["metadata"].get("annotations") or {}
