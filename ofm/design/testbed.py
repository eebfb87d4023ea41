"""The testbed that NVIDIA showed at OFC 2023: every link passes through one OCS."""

from __future__ import annotations

from ofm.model.fabric import Fabric
from ofm.model.plant import Device, Fiber, Link, Plant, Port

HOSTS, LEAVES, SPINES, OCS_SIZE = 4, 8, 4, 192


def testbed() -> Fabric:
    devices = [
        *(Device(f"host{n}", "host") for n in range(1, HOSTS + 1)),
        *(Device(f"leaf{n}", "leaf", "QM8700") for n in range(1, LEAVES + 1)),
        *(Device(f"spine{n}", "spine", "QM8700") for n in range(1, SPINES + 1)),
        Device("spare-leaf1", "leaf", "QM8700", spare=True),
        Device("spare-spine1", "spine", "QM8700", spare=True),
    ]
    links = []
    for leaf in range(1, LEAVES + 1):
        for host in range(1, HOSTS + 1):
            links.append(Link.between(Port(f"host{host}", f"mlx5_{leaf - 1}"), Port(f"leaf{leaf}", str(host))))
        for spine in range(1, SPINES + 1):
            links.append(Link.between(Port(f"leaf{leaf}", str(HOSTS + spine)), Port(f"spine{spine}", str(leaf))))
    ports = [Port(d.name, f"mlx5_{n}" if d.kind == "host" else str(n + 1)) for d in devices for n in range(8)]
    fibers = {port: Fiber("ocs1", number, OCS_SIZE + number) for number, port in enumerate(ports, 1)}
    return Fabric(Plant([*devices, Device("ocs1", "ocs", f"Polatis {OCS_SIZE}x{OCS_SIZE}")], fibers), tuple(links))
