"""Requests as a careless operator might make them."""

from ofm.model.operation import link_json
from ofm.model.plant import Link
from policies.topology.rewire import planned_links


def random_request(rng, rig):
    plant, intent = rig.plant, rig.intent
    devices = [name for name in plant.devices if name not in rig.switches]
    kind = rng.choice(
        ["failover"] * 4
        + ["repair", "repair", "sync", "replace", "restore", "apply", "undo", "isolate", "release", "quarantine"]
    )
    roles = sorted(intent.links)
    hosts = [role for role in roles if plant.kind(role) == "host"]
    if kind == "failover":
        return kind, {"target": rng.choice(devices if rng.random() < 0.8 else [*map(str, plant.fibers)])}
    if kind == "repair":
        return kind, {"target": rng.choice(sorted(intent.failed) or devices)}
    if kind in ("replace", "restore"):
        return kind, {"role": rng.choice((kind == "restore" and sorted(intent.bindings)) or roles)}
    if kind == "apply":
        return kind, {"links": [*map(link_json, shuffled(rng, plant, planned_links(intent), 2))]}
    if kind == "undo":
        return kind, {"operation": rng.choice([op.id for op in rig.journal.history(4)] or ["none"])}
    if kind == "isolate":
        start = rng.randrange(len(hosts))
        return kind, {"tenant": rng.choice("ab"), "hosts": hosts[start : start + rng.choice([1, 2, 4])]}
    if kind == "release":
        return kind, {"target": rng.choice(sorted({*intent.tenants.values(), *intent.quarantined}) or hosts)}
    return kind, {"host": rng.choice(hosts)} if kind == "quarantine" else {}


def shuffled(rng, plant, links, swaps):
    """The links, after some pairs on the same OCS have traded far ends."""
    links = sorted(links)
    optical = [index for index, link in enumerate(links) if link.a in plant.fibers]
    for _ in range(swaps if len(optical) > 1 else 0):
        i, j = rng.sample(optical, 2)
        (a, b), (c, d) = links[i], links[j]
        if plant.fibers[a].ocs == plant.fibers[c].ocs and a.device != d.device and c.device != b.device:
            links[i], links[j] = Link.between(a, d), Link.between(c, b)
    return links
