"""For a fabric whose routing needs no word from `ofm`."""

from ofm.intent import Intent
from ofm.plant import Plant
from ofm.protocols import SubnetChange


class NoSubnetManager:
    def converge(self, change: SubnetChange) -> None:
        return None

    def links(self, plant: Plant, intent: Intent) -> None:
        return None
