"""What to buy, and what to plug where."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ofm.model.fabric import Fabric
from ofm.model.infiniband_names import port_numbers
from ofm.model.plant import Plant, Port

SERVERS_PER_OPG = 16
CONNECTION_COLUMNS = (
    *("node", "nic", "node_branch", "switch", "switch_port", "cage", "branch"),
    *("ocs", "node_ingress", "node_egress", "switch_ingress", "switch_egress"),
)


class Item(NamedTuple):
    network: str
    item: str
    quantity: int
    basis: str = ""


def cage_and_branch(number: int) -> tuple[int, int]:
    """Each cage breaks out into two logical ports."""
    return (number + 1) // 2, 2 - number % 2


def connection_map(plant: Plant, rows: Iterable[tuple[str, ...]]) -> Iterator[tuple[object, ...]]:
    """One row for each link, lower end first, and one for each port of a spare."""

    def ocs_ports(port: Port) -> tuple[object, ...]:
        return plant.fibers[port][1:] if port in plant.fibers else ("", "")

    ends = [(Port(a, a_port), Port(b, b_port)) for a, a_port, b, b_port in rows]
    ends += [(Port("", ""), Port(spare, name)) for spare in plant.spares for name in plant.fibered[spare]]
    for near, far in ends:
        branch = cage_and_branch(int(near.name))[1] if near.name.isdecimal() else ""
        cage = cage_and_branch(int(far.name) if far.name.isdecimal() else port_numbers([far.name])[far.name])
        yield (
            *near,
            branch,
            *far,
            *cage,
            plant.fibers[far].ocs if far in plant.fibers else "",
            *ocs_ports(near),
            *ocs_ports(far),
        )


def bill_of_materials(fabric: Fabric, link_gbps: int) -> list[Item]:
    plant, rate = fabric.plant, f"{link_gbps}G"
    kinds = Counter((d.kind, d.model, d.spare) for d in plant.devices.values())
    items = [
        Item(
            "scale-out",
            " ".join(filter(None, ("spare" * spare, {"host": "GPU server", "ocs": "OCS"}.get(kind, kind), model))),
            count,
        )
        for (kind, model, spare), count in kinds.items()
    ]
    optical: Counter[str] = Counter(port.device for port in plant.fibers)
    copper: Counter[str] = Counter()
    for a, b in (link for link in fabric.links if link.a not in plant.fibers):
        switches = [end.device for end in (a, b) if plant.devices[end.device].is_switch]
        (optical if len(switches) == 2 else copper).update(switches)
    hosts = plant.of_kind("host")
    nic_optics = sum(optical.pop(host, 0) for host in hosts)
    items += [
        Item("scale-out", f"NIC port {rate}", sum(len(fabric.intent.links.get(host, ())) for host in hosts)),
        Item(
            "scale-out",
            f"optic 2x{rate} FR4, switch side",
            sum(math.ceil(n / 2) for n in optical.values()),
            "one for each cage",
        ),
        Item("scale-out", f"optic {rate} FR4, NIC side", nic_optics),
        Item(
            "scale-out",
            f"breakout DAC 2x{rate}",
            sum(math.ceil(n / 2) for n in copper.values()),
            "host links with no OCS",
        ),
        Item(
            "scale-out",
            "duplex single-mode fiber",
            len(plant.fibers) + (optical.total() + nic_optics - len(plant.fibers)) // 2,
        ),
    ]
    boxes = len(plant.devices) - len(hosts)
    return [item for item in (*items, *_other_networks(len(hosts), boxes)) if item.quantity]


def _other_networks(servers: int, boxes: int) -> Iterator[Item]:
    """Scaled from OPG-128: 16 servers, 5 storage and 2 metadata servers, and 36 PDUs."""
    share = servers / SERVERS_PER_OPG
    storage, metadata, pdus = (math.ceil(count * share) for count in (5, 2, 36))
    machines = servers + storage + metadata
    yield Item("storage", "storage server", storage, "5 for 16 servers")
    yield Item("storage", "metadata server", metadata, "2 for 16 servers")
    yield Item("storage", "link 100G", 2 * servers, "2 for each server")
    yield Item(
        "storage", "link 400G", 4 * storage + 2 * metadata, "4 for each storage server, 2 for each metadata server"
    )
    yield Item("converged", "link 100G", 2 * servers, "2 for each server")
    yield Item("in-band", "link 25G", machines, "1 for each machine")
    yield Item("in-band", "uplink 100G", math.ceil(machines / 4), "1:1")
    switches = {
        "storage": (2 * servers + 4 * (4 * storage + 2 * metadata), 128, "25.6T, half of it uplinks"),
        "converged": (2 * servers, 64, "12.8T, half of it uplinks"),
        "in-band": (machines, 48, "48x25G"),
    }
    for network, (ports, each, model) in switches.items():
        boxes += math.ceil(ports / each)
        yield Item(network, "access switch", math.ceil(ports / each), f"assumes {model}")
    managed = machines + boxes + pdus
    yield Item("out-of-band", "link 1G", managed, "each machine, switch, OCS and PDU")
    yield Item("out-of-band", "uplink 10G", math.ceil(managed / 10), "1:1")
    yield Item("out-of-band", "access switch", math.ceil(managed / 48), "assumes 48x1G")
