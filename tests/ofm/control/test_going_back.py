"""A voluntary change is all or nothing, and goes back as carefully as it came."""

import pytest

from emulator.switch import Behavior
from ofm.errors import SubnetError, UpstreamError
from tests.support.fabrics import clos
from tests.support.rig import Rig


def test_the_subnet_converges_between_the_stages_of_a_rollback_and_is_told_of_its_end():
    rig = Rig(clos(leaves=6, spines=4, extra=0), behavior=Behavior(0, link_training_s=5))
    switch, mirrors, story = rig.switches["ocs1"], rig.mirrors(), []

    def converge(change):
        story.append("converge")
        if story.count("converge") == 3:
            raise SubnetError("The sweep failed.")

    def before_a_write(step):
        if step == "before_change":
            story.append("write" if not rig.emulated.training else "write while links train")

    rig.outside.on_converge, switch.on_step = converge, before_a_write
    assert (rig.ask("reshape", shape="ring").state, rig.mirrors()) == ("rolled_back", mirrors)
    assert story == ["write", "converge"] * 6
    assert {wire for wire, up in rig.outside.told.items() if up} == rig.outside.told.keys() & rig.emulated.links_up()


def test_with_the_subnet_down_a_rollback_waits_where_it_is_and_that_is_published():
    rig = Rig(clos(leaves=6, spines=4, extra=0))
    mirrors, switch, published = rig.mirrors(), rig.switches["ocs1"], rig.outside.topology
    rig.outside.on_converge = lambda change: setattr(rig.outside, "subnet_up", switch.changes < 3)
    operation = rig.ask("reshape", shape="ring")
    assert (operation.state, switch.changes) == ("needs_attention", 4)
    assert "holds some of the same devices" in rig.ask("replace", role="leaf1").reason
    rig.restart()
    rig.watch(60)
    assert (switch.changes, rig.state.all_drift()) == (4, [])
    rig.outside.on_converge, rig.outside.subnet_up = lambda change: None, True
    rig.until(lambda: not rig.journal.unfinished())
    assert (rig.history()[0].state, rig.mirrors(), rig.outside.topology) == ("rolled_back", mirrors, published)


@pytest.mark.parametrize("hung", [False, True])
def test_a_reload_during_a_drain_tells_the_caller_and_releases_the_hosts(hung):
    rig = Rig(clos())
    rig.outside.busy_hosts = {"host1"}
    asked = rig.begin("replace", role="leaf1", drain=True)
    rig.until(lambda: rig.outside.drained)
    rig.outside.scheduler_hung = hung
    rig.watch()
    rig.reload()
    assert asked.done() and (asked.result().state, "reloaded" in asked.result().reason) == ("refused", True)
    rig.outside.scheduler_hung = False
    rig.watch()
    assert (rig.outside.drained, rig.journal.unfinished(), rig.switches["ocs1"].changes) == ({}, [], 0)


class Step:
    def __init__(self, name, story, fails=False):
        self.name, self.story, self.fails = name, story, fails

    def applies_to(self, operation):
        return True

    def prepare(self, operation, hosts, waited_s):
        self.story.append(f"prepare {self.name}")
        if self.fails:
            raise UpstreamError("it said no.")
        return True

    def abort(self, operation):
        self.story.append(f"abort {self.name}")

    def finish(self, operation):
        self.story.append(f"finish {self.name}")


@pytest.mark.parametrize(("kind", "params"), [("replace", {"role": "leaf1"}), ("failover", {"target": "leaf1"})])
@pytest.mark.parametrize("fails", [False, True])
def test_prepare_steps_run_in_order_and_those_begun_are_wound_up_in_reverse(kind, params, fails):
    story, rig = [], Rig(clos(), start=False)
    rig.prepare_steps = [Step("a", story), Step("b", story, fails), Step("c", story)]
    rig.restart()
    operation = rig.ask(kind, **params)
    if fails:
        assert story == ["prepare a", "prepare b", "abort b", "abort a"]
        assert (operation.reason[:25], rig.switches["ocs1"].changes) == ("The b failed: it said no.", 0)
    else:
        assert story == [*(f"prepare {name}" for name in "abc"), *(f"finish {name}" for name in "cba")]
    assert (operation.pending, bool(rig.intent.failed)) == ({}, kind == "failover")
