from ofm.design.clos import Design, build
from ofm.detection.schedule import Schedule


def test_past_the_rate_every_switch_is_still_seen_each_interval():
    fabric = build(Design(4096))
    plant = fabric.plant
    assert set(Schedule().periods(plant).values()) == {1}
    periods = Schedule(polls_per_second=25).periods(plant)
    assert round(sum(1 / period for period in periods.values())) == 25 < len(plant.ocs_units)
    switches = [role for role in fabric.intent.links if plant.devices[role].is_switch]
    assert {min(map(periods.get, plant.units_of(role))) for role in switches} == {1}
