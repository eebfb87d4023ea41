from dataclasses import replace

import pytest

from ofm.errors import UpstreamError
from ofm.health.holding import Draining
from tests.support.fabrics import clos
from tests.support.rig import Rig

HURT = frozenset({"cut", "degraded", "quarantined"})


class Scheduler:
    name = "Test"

    def __init__(self):
        self.states, self.drained, self.ever, self.up = {}, set(), set(), True

    def tell(self, states, choose):
        if not self.up:
            raise UpstreamError("It is down.")
        self.states = dict(states)
        if choose:
            self.drained = set(choose(self.drained, states.keys() - self.drained))
            self.ever |= self.drained


def keeping(mode="approve", fabric=None, **draining):
    rig, scheduler = Rig(fabric or clos(hosts=1, rails=2), start=False, mode=mode), Scheduler()
    rig.keepers, rig.draining = [scheduler], Draining(**{"states": HURT, "max_drained": 1, **draining})
    rig.restart()
    rig.watch()
    return rig, scheduler


@pytest.mark.parametrize("mode", ["off", "shadow", "approve"])
def test_hosts_are_labeled_in_every_mode_and_drained_only_where_ofm_may_act(mode):
    rig, scheduler = keeping(mode)
    rig.emulated.kill("host1:2")
    rig.emulated.kill("host2")
    rig.ask("quarantine", host="host3")
    rig.watch()
    assert list(scheduler.states.values()) == ["degraded", "cut", "quarantined", "up", "spare"]
    assert scheduler.drained == ({"host1", "host2", "host3"} if mode == "approve" else set())
    rig.emulated.mend("host1")
    rig.emulated.mend("host2")
    rig.ask("release", target="host3")
    rig.watch(15)
    assert (scheduler.drained, set(scheduler.states.values())) == (set(), {"up", "spare"})


def test_the_cap_takes_the_worst_first_and_names_the_rest():
    rig, scheduler = keeping(max_drained=0.25)
    for part in ("host1:2", "host2"):
        rig.emulated.kill(part)
        rig.watch()
    assert scheduler.drained == {"host2"} and "jobs to host1" in rig.detector.alerts["drain-cap/Test"]
    rig.emulated.mend("host2")
    rig.watch(15)
    assert scheduler.drained == {"host1"} and "drain-cap/Test" not in rig.detector.alerts


def test_neither_a_swap_nor_a_blink_drains_a_host():
    rig, scheduler = keeping("auto")
    rig.ask("replace", role="leaf1")
    rig.emulated.kill("host3:1")
    rig.watch(1.2)
    rig.emulated.mend("host3:1")
    rig.watch(30)
    assert not scheduler.ever


def test_a_swap_by_the_detector_drains_no_host():
    rig, scheduler = keeping("auto")
    rig.emulated.kill("leaf1")
    rig.watch(30)
    assert rig.intent.bindings and not scheduler.ever


def test_a_host_is_not_released_for_being_out_of_sight_nor_by_a_restart():
    rig, scheduler = keeping()
    rig.emulated.kill("host2")
    rig.watch()
    rig.switches["ocs1"].behavior.unreachable = True
    rig.restart()
    rig.watch(120)
    assert (scheduler.states["host2"], scheduler.ever, scheduler.drained) == ("unknown", {"host2"}, {"host2"})


def test_a_host_whose_link_flaps_stays_drained_until_that_has_ended():
    rig, scheduler = keeping()
    for action in (rig.emulated.kill, rig.emulated.mend) * 3:
        action("leaf1:1")
        rig.watch(6)
    rig.watch(300)
    assert scheduler.drained == {"host1"}
    rig.watch(320)
    assert not scheduler.drained


def test_a_pause_neither_drains_nor_releases():
    rig, scheduler = keeping()
    rig.emulated.kill("host2")
    rig.watch()
    rig.detector.pause("wait")
    rig.emulated.mend("host2")
    rig.emulated.kill("host1")
    rig.watch(60)
    assert scheduler.drained == {"host2"}
    rig.detector.pause(None)
    rig.watch(1)
    assert scheduler.drained == {"host1"}


def test_turning_it_off_releases_what_was_drained_once_the_scheduler_is_back():
    rig, scheduler = keeping()
    rig.emulated.kill("host2")
    rig.watch()
    rig.draining, scheduler.up = replace(rig.draining, states=frozenset()), False
    rig.restart()
    rig.watch(10)
    assert "It is down." in rig.detector.alerts["scheduler/Test"]
    scheduler.up = True
    rig.watch()
    assert not scheduler.drained and "scheduler/Test" not in rig.detector.alerts


def test_a_host_that_mends_while_a_change_counts_on_its_drain_stays_drained():
    rig, scheduler = keeping()
    rig.emulated.kill("host1:2")
    rig.watch()
    rig.outside.busy_hosts = {"host4"}
    asked = rig.begin("replace", role="leaf1", drain=True)
    rig.emulated.mend("host1")
    rig.watch(60)
    assert scheduler.drained == {"host1"}
    rig.outside.busy_hosts = set()
    assert rig.answer(asked).state == "done"
    rig.watch()
    assert not scheduler.drained


def test_a_host_that_gave_its_role_to_a_spare_stays_drained():
    rig, scheduler = keeping()
    rig.fail("host1")
    rig.watch(30)
    assert (scheduler.drained, scheduler.states["spare-host1"]) == ({"host1"}, "up")
