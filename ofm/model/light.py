"""What the power monitors of one OCS say about the ports that are fibered to it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ofm.model.plant import Plant, Port


@dataclass(frozen=True)
class Light:
    seen: frozenset[Port] = frozenset()
    """The ports whose light could be measured."""
    dark: frozenset[Port] = frozenset()
    blind: bool = False


def read_light(
    plant: Plant,
    ocs: str,
    cross_connects: Mapping[int, int],
    power: Mapping[int, float],
    dark_dbm: float,
    skip: Collection[Port] = (),
    training: Collection[Port] = (),
) -> Light:
    """A port is measured at its ingress, or else at the egress that the mirrors really send it to.

    An egress with no cross-connect says nothing, so darkness that `ofm` caused is never blamed on a port.
    If every port is dark the monitors are taken to be blind, unless links that are `training` explain it.
    """
    seen, dark = [], []
    for ingress, port in plant.senders[ocs].items():
        dbm = power.get(ingress, power.get(cross_connects.get(ingress, 0)))
        if dbm is not None and port not in skip:
            seen.append(port)
            if dbm < dark_dbm:
                dark.append(port)
    if dark and len(dark) == len(seen) and len({port.device for port in dark if port not in training}) > 1:
        return Light(blind=True)
    return Light(frozenset(seen), frozenset(dark))
