"""Compares the plan with the light and with the subnet manager's view, and names each wrong fiber. Pure."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from ofm.model.intent import Intent
from ofm.model.plant import Plant, Port, Wire


class Fault(NamedTuple):
    kind: str
    ports: tuple[str, ...]
    message: str


def cabling_faults(
    plant: Plant,
    intent: Intent,
    tables: Mapping[str, Mapping[int, int]],
    power: Mapping[str, Mapping[int, float]],
    seen: Collection[Wire] | None,
    dark_dbm: float,
) -> list[Fault]:
    reached = {near: far for a, b in seen or () for near, far in ((a, b), (b, a)) if near.name != "?"}
    faults = list(_of_light(plant, intent, tables, power, reached, dark_dbm))
    explained = {port for fault in faults for port in fault.ports}
    for wire in sorted(intent.wires()) if seen is not None else ():
        if (
            not intent.works(wire)
            or explained & {*map(str, wire)}
            or any(_same(reached.get(a), b) for a, b in (wire, wire[::-1]))
        ):
            continue
        fault = _of_link(plant, intent, tables, reached, wire)
        explained.update(fault.ports)
        faults.append(fault)
    return faults


def _same(seen: Port | None, wanted: Port | None) -> bool:
    """An adapter's description may not say which of its host's ports it is."""
    return seen is not None and wanted is not None and seen.device == wanted.device and seen.name in ("?", wanted.name)


def _of_light(
    plant: Plant,
    intent: Intent,
    tables: Mapping[str, Mapping[int, int]],
    power: Mapping[str, Mapping[int, float]],
    reached: Mapping[Port, Port],
    dark_dbm: float,
) -> Iterator[Fault]:
    sources = {ocs: {egress: ingress for ingress, egress in table.items()} for ocs, table in tables.items()}
    for port, (ocs, ingress, egress) in sorted(plant.fibers.items()):
        dbm = power.get(ocs, {})
        sent = dbm.get(ingress, dbm.get(tables[ocs].get(ingress, 0)))
        if sent is None or sent >= dark_dbm or port.device in intent.failed or port in intent.failed_ports:
            continue
        # A switch only loses light. More at an egress than entered it must be coming in the wrong way.
        entering = dbm.get(sources[ocs][egress]) if egress in sources[ocs] else dark_dbm
        backwards = entering is not None and dbm.get(egress, dark_dbm) > max(dark_dbm, entering - 0.1)
        if backwards or port in reached:
            yield Fault(
                "crossed",
                (str(port),),
                f"{port}: Tx and Rx are crossed. Exchange its fibers at {ocs} {ingress} and {egress}.",
            )
        else:
            advice = "The fiber is missing, the laser is off, or Tx and Rx are crossed."
            yield Fault("missing", (str(port),), f"{port}: no light reaches {ocs} ingress {ingress}. {advice}")


def _of_link(
    plant: Plant, intent: Intent, tables: Mapping[str, Mapping[int, int]], reached: Mapping[Port, Port], wire: Wire
) -> Fault:
    ends = tuple(map(str, wire))
    if any(tables[ocs].get(ingress) != egress for ocs, ingress, egress in plant.cross_connects(wire)):
        return Fault("unconnected", ends, f"{wire}: its cross-connects are not on the switch. Run `ofm sync`.")
    for near, far in (wire, wire[::-1]):
        if found := reached.get(near):
            home = intent.far_end(found)
            if home and _same(reached.get(far), home):
                message = (
                    f"{far} and {found} are swapped, or else {near} and {home} are: {near} reaches {found}, not {far}."
                )
                return Fault("swapped", tuple(map(str, (far, found, near, home))), message)
            return Fault(
                "swapped", ends, f"{near} reaches {found}, not {far}. The fibers of those two are probably swapped."
            )
    where = "Check the fibers from the OCS to both ends." if wire.a in plant.fibers else "Check the cable."
    return Fault("missing", ends, f"{wire}: the subnet manager does not see this link. {where}")
