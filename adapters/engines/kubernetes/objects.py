"""Keeps a set of Kubernetes objects as wanted, writing only those that differ."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from adapters.clients.kube import Kube, Object, selector_of
from ofm.errors import UpstreamError

MANAGED_BY = "app.kubernetes.io/managed-by"


def served_version(kube: Kube, group: str, plural: str) -> str:
    """The group's most preferred version that has this resource, such as `kueue.x-k8s.io/v1beta1`."""
    for version in (kube.get(f"/apis/{group}") or {}).get("versions", ()):
        resources = (kube.get(f"/apis/{version['groupVersion']}") or {}).get("resources", ())
        if any(resource["name"] == plural for resource in resources):
            return str(version["groupVersion"])
    raise UpstreamError(f"The cluster has no {plural}.{group}. Install the scheduler that defines it.")


def reconcile(
    kube: Kube,
    path: str,
    wanted: Sequence[Object],
    owner: Mapping[str, str],
    dry_run: bool,
    prune: bool = True,
    immutable: bool = False,
) -> list[str]:
    """Only objects that carry the `owner` labels are ever changed or deleted."""
    existing = {item["metadata"]["name"]: item for item in kube.items(path, selector_of(owner))}
    new = {item["metadata"]["name"]: item for item in wanted}
    differing = [name for name in new if name not in existing or existing[name].get("spec") != new[name]["spec"]]
    stale = [name for name in existing if name not in new and prune]

    def write(name: str) -> None:
        metadata = {**new[name]["metadata"], "labels": {**new[name]["metadata"].get("labels", {}), **owner}}
        if name in existing and not immutable:
            kube.call("PUT", f"{path}/{name}", {**existing[name], "spec": new[name]["spec"]})
            return
        if name in existing:
            kube.call("DELETE", f"{path}/{name}")
        kube.call("POST", path, {**new[name], "metadata": metadata})

    if not dry_run:
        kube.each(write, differing)
        kube.each(lambda name: kube.call("DELETE", f"{path}/{name}"), stale)
    plural = path.rpartition("/")[2]
    return [*(f"{'~' if n in existing else '+'} {plural}/{n}" for n in differing), *(f"- {plural}/{n}" for n in stale)]
