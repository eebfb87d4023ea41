import pytest

from ofm.errors import BadInput, StoreError
from ofm.interfaces.subnet import LinksDown
from ofm.model.fabric import Fabric
from ofm.model.operation import link_json
from ofm.model.plant import Link, Plant, Port
from tests.support.fabrics import OCS_SIZE, clos
from tests.support.rig import Rig


@pytest.fixture
def rig():
    return Rig(clos(units=2, spares=2))


def test_each_switch_gets_one_batched_change(rig):
    rig.fail("leaf1")
    assert [switch.changes for switch in rig.switches.values()] == [1, 1]


def test_a_dry_run_plans_the_same_change_and_leaves_no_trace(rig):
    mirrors, plan = rig.mirrors(), rig.ask("failover", dry_run=True, target="leaf1")
    assert (plan.state, rig.mirrors(), rig.journal.history(9)) == ("planned", mirrors, [])
    assert rig.fail("leaf1").stages == plan.stages


@pytest.mark.parametrize(
    ("fault", "state"), [("refusing", "rolled_back"), ("stuck", "rolled_back"), ("unreachable", "refused")]
)
def test_when_one_switch_fails_a_voluntary_change_is_put_back_on_the_others(rig, fault, state):
    mirrors = rig.mirrors()
    setattr(rig.switches["ocs2"].behavior, fault, True)
    operation = rig.ask("replace", role="leaf1")
    assert (operation.state, operation.bindings, rig.mirrors()) == (state, {}, mirrors)
    assert "ocs2" in operation.reason
    rig.emulated.mend("ocs2")
    assert rig.fail("leaf1").bindings == {"leaf1": "spare-leaf1"}


def test_a_lost_reply_does_not_use_a_second_spare(rig):
    rig.switches["ocs1"].behavior.lost_replies = 1
    assert rig.fail("leaf1").state == "done"
    assert "spare-leaf2" in rig.intent.free_spares(rig.plant)


def test_a_failed_undo_needs_attention_until_the_switch_returns(rig):
    mirrors, switch = rig.mirrors(), rig.switches["ocs2"]
    switch.on_step = lambda step: setattr(switch.behavior, "unreachable", step == "after_change")
    operation = rig.ask("replace", role="leaf1")
    assert operation.state == "needs_attention"
    switch.on_step = lambda step: None
    rig.restart()
    rig.emulated.mend("ocs2")
    rig.watch()
    assert (rig.journal.get(operation.id).state, rig.mirrors()) == ("rolled_back", mirrors)


def test_a_later_step_never_undoes_a_swap_and_survives_a_restart(rig):
    rig.outside.subnet_up = rig.outside.scheduler_up = False
    operation = rig.fail("leaf1")
    assert (operation.state, list(operation.pending), rig.emulated.capacity()) == ("done", ["subnet", "publish"], 1)
    rig.restart()
    rig.outside.subnet_up = rig.outside.scheduler_up = True
    rig.watch()
    assert not rig.journal.get(operation.id).pending
    assert rig.outside.topology.hosts[0].tiers[0] == "spare-leaf1"


def test_a_spare_that_stays_dark_is_followed_by_the_next(rig):
    rig.emulated.kill("spare-leaf1")
    assert rig.fail("leaf1").bindings == {"leaf1": "spare-leaf2"}
    assert (rig.intent.failed, rig.emulated.capacity()) == ({"leaf1", "spare-leaf1"}, 1)


def test_a_spare_with_light_but_no_links_is_followed_by_the_next(rig):
    def check(change):
        if down := set(change.up) - rig.emulated.links_up():
            raise LinksDown("down", down)

    rig.outside.on_converge = check
    rig.emulated.hang("spare-spine1")
    assert rig.fail("spine1").bindings == {"spine1": "spare-spine2"}


def test_blind_monitors_do_not_condemn_a_spare(rig):
    for switch in rig.switches.values():
        switch.behavior.blind = True
    assert rig.fail("leaf1").bindings == {"leaf1": "spare-leaf1"}


def test_a_foreign_cross_connect_on_a_needed_port_is_never_broken(rig):
    switch = rig.switches["ocs1"]
    switch.behavior.egress_in_use = "break"
    switch.set_pairs({**switch.pairs, OCS_SIZE: rig.plant.fibers["spare-leaf1", "1"].egress})
    assert "someone else's" in rig.ask("replace", role="leaf1").reason
    assert "someone else's" in rig.fail("leaf1").pending["switch:ocs1"]
    assert len(rig.emulated.links_up()) == len(rig.fabric.links) - 1
    mirrors = rig.mirrors()
    assert (rig.ask("sync").state, rig.mirrors()) == ("refused", mirrors)
    assert rig.ask("sync", force=True).state == "done"
    assert (OCS_SIZE in switch.pairs, rig.emulated.capacity()) == (False, 1)
    rig.until(lambda: not rig.journal.unfinished())


def test_starting_moves_no_light_and_sync_mends_a_reboot(rig):
    mirrors = rig.mirrors()
    rig.switches["ocs1"].reboot()
    rig.restart()
    rig.watch()
    assert not rig.switches["ocs1"].pairs
    assert len(rig.state.all_drift()) == len(mirrors["ocs1"])
    assert (rig.ask("sync").state, rig.mirrors(), rig.state.all_drift()) == ("done", mirrors, [])


def test_an_idempotency_key_gives_the_first_answer_again(rig):
    first = rig.ask("failover", key="k", target="leaf1")
    assert rig.ask("failover", key="k", target="leaf1").id == first.id
    with pytest.raises(BadInput, match="another request"):
        rig.ask("failover", key="k", target="leaf2")


def test_a_saved_plan_is_refused_once_the_fabric_has_changed(rig):
    plan = rig.ask("failover", dry_run=True, target="leaf1")
    rig.fail("spine1")
    assert "has changed" in rig.ask("failover", checksum=plan.checksum, target="leaf1").reason


def test_a_new_link_in_the_tables_keeps_the_bindings_and_reaches_the_spare(rig):
    rig.fail("spine1")
    free = [port for port in rig.plant.fibered["spine1"] if port not in rig.intent.links["spine1"]]
    rig.fabric = Fabric(rig.plant, (*rig.fabric.links, Link.between(Port("leaf1", "5"), Port("spine1", free[0]))))
    rig.restart()
    assert rig.intent.bindings == {"spine1": "spare-spine1"}
    assert [wire.b.device for wire in rig.ask("sync").added] == ["spare-spine1"]


def test_removing_a_spare_that_is_in_use_is_refused_with_the_reason(rig):
    rig.fail("leaf1")
    devices = [device for name, device in rig.plant.devices.items() if name != "spare-leaf1"]
    fibers = {port: fiber for port, fiber in rig.plant.fibers.items() if port.device != "spare-leaf1"}
    rig.fabric = Fabric(Plant(devices, fibers), rig.fabric.links)
    with pytest.raises(BadInput, match="spare-leaf1 was removed, but it plays leaf1"):
        rig.restart()


@pytest.mark.parametrize(
    ("fault", "state"), [("refusing", "rolled_back"), ("stuck", "rolled_back"), ("unreachable", "refused")]
)
def test_a_failover_that_can_move_nothing_is_not_done_and_keeps_its_spare_free(rig, fault, state):
    mirrors = rig.mirrors()
    for switch in rig.switches.values():
        setattr(switch.behavior, fault, True)
    operation = rig.fail("leaf1")
    assert (operation.state, operation.pending, rig.mirrors()) == (state, {}, mirrors)
    assert (rig.intent.bindings, rig.intent.failed) == ({}, {"leaf1"})


def test_a_sync_that_one_switch_refuses_puts_the_other_back(rig):
    for switch in rig.switches.values():
        switch.set_pairs(dict(list(switch.pairs.items())[2:]))
    mirrors, rig.switches["ocs2"].behavior.refusing = rig.mirrors(), True
    assert (rig.ask("sync").state, rig.mirrors()) == ("rolled_back", mirrors)


def test_the_only_spare_is_not_used_while_it_is_known_to_be_dark_unless_by_force():
    rig = Rig()
    rig.emulated.kill("spare-leaf1")
    rig.watch(2)
    mirrors, refused = rig.mirrors(), rig.fail("leaf3")
    assert (refused.state, rig.mirrors()) == ("refused", mirrors)
    assert "spare-leaf1 sends no light" in refused.reason
    forced = rig.ask("failover", target="leaf3", force=True)
    assert (forced.state, forced.bindings) == ("done", {"leaf3": "spare-leaf1"})
    assert "by force" in forced.all_notes[0]


def test_a_spare_that_was_dark_at_the_last_poll_is_looked_at_again():
    rig = Rig()
    rig.emulated.kill("spare-leaf1")
    rig.watch(2.1)
    rig.emulated.mend("spare-leaf1")
    assert rig.fail("leaf3").state == "done"


def test_a_key_replayed_after_a_dark_spare_gives_the_first_answer_and_moves_nothing():
    rig = Rig(clos(spares=3), mode="off")
    rig.emulated.kill("spare-leaf1")
    asked, at_once = (rig.begin("failover", key="k", target="leaf1") for _ in range(2))
    first = rig.answer(asked)
    assert (first.bindings, rig.answer(at_once).id) == ({"leaf1": "spare-leaf2"}, first.id)
    rig.restart()
    assert (rig.ask("failover", key="k", target="leaf1"), len(rig.history())) == (first, 2)


def test_the_failover_of_a_switch_with_no_links_uses_one_spare():
    rig = Rig(clos(spares=2))
    kept = [link_json(link) for link in rig.fabric.links if "spine2" not in (link.a.device, link.b.device)]
    assert rig.ask("apply", links=kept).state == "done"
    assert (rig.fail("spine2").bindings, rig.intent.failed) == ({"spine2": "spare-spine1"}, {"spine2"})


def test_a_change_whose_first_commit_was_in_doubt_keeps_its_turn(monkeypatch):
    rig = Rig(clos(leaves=4, spines=4))
    rig.planning_s, record = 1, rig.journal.record

    def store_and_lose_the_answer(operations, edits=()):
        monkeypatch.undo()
        record(operations, edits)
        raise StoreError("The connection was lost.")

    monkeypatch.setattr(rig.journal, "record", store_and_lose_the_answer)
    first, second = rig.begin("reshape", shape="ring"), rig.begin("reshape", shape="full-mesh")
    assert rig.answer(second).state == "done" and isinstance(first.exception(), StoreError)
    rig.watch(10)
    assert [operation.state for operation in rig.history()] == ["done", "done"]
    assert rig.matches_intent("ocs1") and len(rig.emulated.links_up()) == len(list(rig.intent.role_links()))
    assert {peer.device for peer in rig.intent.peers("leaf1").values()} >= {"leaf2", "leaf3", "leaf4"}
