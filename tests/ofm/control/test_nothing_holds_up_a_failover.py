"""Several things go wrong at once. Times are virtual: the hold-down is 2 s, and the switches are polled each second."""

import pytest

from emulator.switch import Behavior
from tests.support.fabrics import clos
from tests.support.rig import Rig

ALONE_S = 3.1


def links_of(rig, device):
    return sum(device in (wire.a.device, wire.b.device) for wire in rig.emulated.links_up())


def time_to_restore(rig, dead, spare, links=None):
    wanted = links or links_of(rig, dead)
    rig.emulated.kill(dead)
    return rig.until(lambda: links_of(rig, spare) == wanted)


def on_four_units(**rules):
    return Rig(clos(spines=4, hosts=4, units=4, spares=2), **rules)


@pytest.mark.parametrize(("fault", "amount"), [("unreachable", True), ("delay_s", 600), ("refusing", True)])
@pytest.mark.parametrize("reported", [True, False])
def test_six_links_return_at_once_and_the_other_two_when_their_ocs_answers(fault, amount, reported):
    rig = on_four_units(mode="shadow" if reported else "auto")
    setattr(rig.switches["ocs4"].behavior, fault, amount)
    asked = rig.begin("failover", target="leaf1") if reported else None
    assert time_to_restore(rig, "leaf1", "spare-leaf1", 6) < (0.1 if reported else ALONE_S)
    assert rig.until(lambda: sum(rig.outside.told.values()) == 6 and (not asked or asked.done())) < 1.2
    rig.restart()
    rig.watch(60)
    (operation,) = rig.history()
    assert (operation.state, list(operation.pending)) == ("done", ["switch:ocs4"])
    assert [host.tiers[:1] for host in rig.outside.topology.hosts[:4]] == [("spare-leaf1",)] * 3 + [()]
    rig.emulated.mend("ocs4")
    rig.until(lambda: not rig.journal.unfinished(), 15)
    assert (rig.emulated.capacity(), sum(rig.outside.told.values())) == (1, 8)
    assert all(host.tiers for host in rig.outside.topology.hosts)


def test_what_is_owed_goes_to_the_newest_spare():
    rig = on_four_units()
    rig.switches["ocs4"].behavior.unreachable = True
    rig.fail("leaf1")
    rig.fail("spare-leaf1")
    rig.emulated.mend("ocs4")
    rig.watch()
    assert (links_of(rig, "spare-leaf2"), rig.switches["ocs4"].changes, rig.journal.unfinished()) == (8, 1, [])


@pytest.mark.parametrize("hung", ["subnet_hung", "scheduler_hung"])
def test_a_hung_subnet_manager_or_scheduler_delays_no_second_failover(hung):
    rig = Rig(clos(leaves=8, spares=2), mode="auto")
    setattr(rig.outside, hung, True)
    assert time_to_restore(rig, "leaf1", "spare-leaf1") < ALONE_S
    assert time_to_restore(rig, "leaf2", "spare-leaf2") < ALONE_S
    rig.watch(0.1)
    if hung == "subnet_hung":
        assert rig.outside.topology.hosts[2].tiers[0] == "spare-leaf2"
    else:
        assert sum(rig.outside.told.values()) == 8


def test_a_long_plan_delays_no_failover_and_is_then_made_again():
    rig = Rig(clos(leaves=9, spines=4, extra=0), mode="auto")
    rig.planning_s = 45
    asked = rig.begin("reshape", shape="torus-2d")
    assert time_to_restore(rig, "leaf1", "spare-leaf1") < ALONE_S
    assert (rig.answer(asked).state, links_of(rig, "spare-leaf1")) == ("done", 6)
    assert rig.lit_roles() == set(rig.intent.role_links())


def test_a_switch_that_hangs_during_a_drain_is_seen_and_swapped():
    rig = Rig(clos(), mode="auto")
    rig.outside.sees_links, rig.outside.busy_hosts = True, {"host1"}
    asked = rig.begin("replace", role="leaf1", drain=True)
    rig.watch()
    rig.emulated.hang("spine1")
    assert rig.until(lambda: links_of(rig, "spare-spine1") == 4) < 5
    assert not asked.done() and set(rig.outside.drained) == {"host1", "host2"}
    rig.outside.busy_hosts = set()
    assert (rig.answer(asked).state, rig.outside.drained, rig.emulated.capacity()) == ("done", {}, 1)


def held_after_stage(rig, stage, **request):
    """Starts a ring, and leaves it waiting for the subnet after that stage."""
    told = []

    def hold(change):
        told.append(change)
        rig.outside.subnet_hung |= len(told) == stage

    rig.outside.on_converge = hold
    asked = rig.begin("reshape", shape="ring", **request)
    rig.until(lambda: rig.outside.subnet_hung)
    return asked


@pytest.mark.parametrize("idle_ports", [0, 2])
@pytest.mark.parametrize("reviewed", [False, True])
def test_a_leaf_that_dies_between_two_stages_gets_the_links_it_has_then(idle_ports, reviewed):
    rig = Rig(clos(leaves=6, spines=4, extra=idle_ports), mode="auto")
    checksum = rig.ask("reshape", dry_run=True, shape="ring").checksum if reviewed else None
    asked = held_after_stage(rig, 1, checksum=checksum)

    def neighbors(device):
        ends = (ends for wire in rig.emulated.links_up() for ends in (wire, wire[::-1]))
        return {far for near, far in ends if near.device == device}

    before = neighbors("leaf2")
    assert time_to_restore(rig, "leaf2", "spare-leaf1") < ALONE_S
    assert neighbors("spare-leaf1") == before and not asked.done()
    rig.outside.subnet_hung = False
    operation = rig.answer(asked)
    assert rig.lit_roles() == set(rig.intent.role_links())
    if operation.state == "done":
        assert "planned again" in operation.notes[0] and not links_of(rig, "spine1")
    else:
        assert reviewed and "has changed" in operation.reason and rig.lit_roles() == set(rig.fabric.links)


def test_a_change_that_a_failover_makes_impossible_goes_back_onto_the_spare():
    rig = Rig(clos(leaves=6, spines=4, extra=0))
    asked = held_after_stage(rig, 2)
    failover = rig.begin("failover", target="leaf2")
    rig.until(lambda: links_of(rig, "spare-leaf1"))
    rig.switches["ocs1"].behavior.refusing, rig.outside.subnet_hung = True, False
    assert (rig.answer(failover).state, rig.answer(asked).state) == ("done", "needs_attention")
    rig.emulated.mend("ocs1")
    rig.until(lambda: not rig.journal.unfinished())
    assert (rig.history()[0].state, rig.lit_roles()) == ("rolled_back", set(rig.fabric.links))


def test_a_failover_does_not_take_the_spare_that_a_replace_is_moving_to():
    rig = Rig(clos(spares=2), behavior=Behavior(0, link_training_s=10))
    asked = rig.begin("replace", role="leaf1")
    rig.watch(1)
    failover = rig.begin("failover", target="leaf2")
    assert rig.until(lambda: rig.switches["ocs1"].changes == 2) < 0.1
    assert {**rig.answer(asked).bindings, **rig.answer(failover).bindings} == rig.intent.bindings
    assert (rig.intent.bindings, rig.emulated.capacity()) == ({"leaf1": "spare-leaf1", "leaf2": "spare-leaf2"}, 1)


def test_an_operation_stuck_on_a_hung_ocs_delays_no_write_to_another():
    rig = Rig(clos(spines=2, units=2))
    behavior = rig.switches["ocs2"].behavior
    rig.switches["ocs2"].on_step = lambda step: step == "after_change" and setattr(behavior, "delay_s", 600)
    assert rig.ask("replace", role="spine2").state == "needs_attention"
    for kind, params in [("failover", {"target": "spine1"}), ("quarantine", {"host": "host1"})]:
        rig.watch(31)
        start = rig.clock.time
        assert (rig.ask(kind, **params).state, rig.clock.time - start < 0.1) == ("done", True)


def test_a_switch_that_a_silent_ocs_still_wires_into_a_tenant_is_no_spare_for_another():
    rig = Rig(clos(spines=4, hosts=4, units=4))
    assert rig.ask("isolate", tenant="red", hosts=[f"host{n}" for n in range(1, 5)]).state == "done"
    rig.switches["ocs1"].behavior.refusing = True
    assert list(rig.fail("leaf1").pending) == ["switch:ocs1"]
    rig.emulated.mend("leaf1")
    rig.ask("repair", target="leaf1")
    for refused in (rig.ask("replace", role="leaf2", spare="leaf1", dry_run=True), rig.fail("leaf3")):
        assert refused.state == "refused" and "would break an isolation" in refused.reason
    rig.emulated.mend("ocs1")
    rig.watch(5)
    assert rig.ask("failover", target="leaf3").bindings == {"leaf3": "leaf1"}


def test_after_a_restart_a_dark_spare_still_gives_way_and_the_key_gives_the_last_answer():
    rig = Rig(clos(spares=2), behavior=Behavior(0, link_training_s=5))
    rig.emulated.kill("leaf1")
    rig.begin("failover", key="once", target="leaf1")
    rig.watch(1)
    rig.emulated.kill("spare-leaf1")
    rig.restart()
    answer = rig.ask("failover", key="once", target="leaf1")
    assert (answer.bindings, answer.pending, links_of(rig, "spare-leaf2")) == ({"leaf1": "spare-leaf2"}, {}, 4)


def test_a_replace_whose_switch_dies_during_the_drain_leaves_the_spare_in_place():
    rig = Rig(clos(spares=2), mode="auto")
    rig.outside.busy_hosts = {"host1"}
    asked = rig.begin("replace", role="leaf1", drain=True)
    time_to_restore(rig, "leaf1", "spare-leaf1")
    rig.outside.busy_hosts = set()
    assert rig.answer(asked).reason.startswith("leaf1 has lost its role meanwhile.")
    assert (rig.intent.bindings, rig.outside.drained) == ({"leaf1": "spare-leaf1"}, {})


def test_hosts_that_two_changes_drain_stay_drained_until_both_have_ended():
    rig = Rig(clos(spares=2), behavior=Behavior(0, link_training_s=5, dark_while_training=False))
    rig.outside.proves_links = True
    rig.begin("replace", role="spine1", drain=True)
    rig.watch(2)
    rig.begin("replace", role="spine2", drain=True)
    rig.watch(4)
    assert rig.emulated.training and "host1" in rig.outside.drained
    rig.until(lambda: not rig.outside.drained, 5)
