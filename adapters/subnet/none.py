"""For a fabric whose routing needs no word from `ofm`."""

from ofm.interfaces.subnet import Quality, SubnetChange
from ofm.model.intent import Intent
from ofm.model.plant import Plant, Port


class NoSubnetManager:
    def converge(self, change: SubnetChange) -> None:
        return None

    def survey(self, plant: Plant, intent: Intent) -> None:
        return None

    def quality(self, plant: Plant, intent: Intent) -> dict[Port, Quality]:
        return {}
