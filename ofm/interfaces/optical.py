"""What a driver for an optical switch must offer."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Protocol


class OpticalSwitch(Protocol):
    """One OCS. Every method raises SwitchError, and nothing else, when the switch fails."""

    def read(self, ingresses: Collection[int] | None = None) -> dict[int, int]:
        """Ingress to egress, for these ingress ports or for all."""

    def change(self, disconnect: Mapping[int, int], connect: Mapping[int, int]) -> None:
        """Remove and add pairs, in as few calls as the switch allows."""

    def power(self, ports: Collection[int] | None = None) -> dict[int, float]:
        """Optical power in dBm. Ports without a monitor are left out."""

    def identity(self) -> dict[str, str]:
        """Manufacturer, model, serial number and software version."""

    def subscribe(self, ports: Collection[int], dark_dbm: float, on_alarm: Callable[[], None]) -> bool:
        """Call `on_alarm` when light comes or goes. Safe to repeat. False if the protocol cannot."""

    def close(self) -> None: ...
