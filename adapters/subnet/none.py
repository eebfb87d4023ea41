"""For a fabric whose routing needs no word from `ofm`."""

from ofm.interfaces.subnet import SubnetChange
from ofm.model.intent import Intent
from ofm.model.plant import Plant


class NoSubnetManager:
    def converge(self, change: SubnetChange) -> None:
        return None

    def links(self, plant: Plant, intent: Intent) -> None:
        return None
