"""What `ofm health` and `GET /v1/health` show."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from api.daemon.leader import Leader
from ofm.health.assessment import Health
from ofm.health.verdicts import DEGRADED, DOWN, Verdict
from ofm.model.plant import Wire
from ofm.names import natural

Json = dict[str, Any]


def health_of(leader: Leader, device: str | None) -> Json:
    """All that is not up, or else all about one device."""
    health = leader.health.now()
    judge, hosts = health.judge, hosts_of(leader, health)
    if device is None:
        devices, wires = health.unwell_devices, health.wires
        own = {port: judge.port(port) for name in devices for port in judge.ports_of(name)}
        ports = {p: v for p, v in own.items() if v.state in (DOWN, DEGRADED) and devices[p.device].state != DOWN}
    else:
        devices = {device: judge.device(judge.plant.device(device).name)}
        ports = {port: judge.port(port) for port in judge.ports_of(device)}
        ends = {Wire.between(port, far) for port in ports if (far := judge.intent.far_end(port))}
        wires = {wire: judge.wire(wire) for wire in (judge.wires_on(device) if device in judge.plant.senders else ends)}
        hosts = [host for host in hosts if device in (host["device"], host["role"])]

    def listed(verdicts: Mapping[Any, Verdict]) -> list[Json]:
        entries = ({"name": str(part), **verdict_json(leader, verdict)} for part, verdict in verdicts.items())
        return sorted(entries, key=lambda entry: natural(entry["name"]))

    return {"devices": listed(devices), "ports": listed(ports), "links": listed(wires), "hosts": hosts}


def verdict_json(leader: Leader, verdict: Verdict) -> Json:
    return {
        "state": verdict.state,
        "evidence": verdict.evidence,
        "source": verdict.source,
        "age_s": leader.health.age_s(verdict),
    }


def hosts_of(leader: Leader, health: Health) -> list[Json]:
    """Those that are not up, named as the schedulers know them."""
    intent = health.judge.intent
    hosts: list[Json] = [
        {
            "name": role if leader.state.by_role else intent.device_of(role),
            "role": role,
            "device": intent.device_of(role),
            "state": host.state,
            "bandwidth": host.bandwidth,
            "rails": [{"name": name, **verdict_json(leader, verdict)} for name, verdict in host.rails.items()],
        }
        for role, host in health.hosts.items()
    ]
    return sorted(hosts, key=lambda host: natural(host["name"]))


def spares_of(health: Health) -> dict[str, Json]:
    return {
        name: {"state": spare.verdict.state, "roles": list(spare.roles), "unproven": list(spare.unproven)}
        for name, spare in health.protection.spares.items()
    }
