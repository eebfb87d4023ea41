"""Requests as a careless operator might make them."""


def random_request(rng, rig):
    plant, intent = rig.plant, rig.intent
    devices = [name for name in plant.devices if name not in rig.switches]
    kind = rng.choice(["failover"] * 4 + ["repair", "repair", "sync"])
    if kind == "failover":
        return kind, {"target": rng.choice(devices if rng.random() < 0.8 else [*map(str, plant.fibers)])}
    if kind == "repair":
        return kind, {"target": rng.choice(sorted(intent.failed) or devices)}
    return kind, {}
