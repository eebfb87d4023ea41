import pytest

from emulator.switch import Behavior
from tests.support.fabrics import clos
from tests.support.rig import Rig


@pytest.mark.parametrize("monitors", ["both", "ingress", "egress"])
def test_a_dead_leaf_is_swapped_after_the_hold_down_and_not_before(monitors):
    rig = Rig(clos(units=2), behavior=Behavior(0, monitors=monitors), hold_down=3)
    rig.emulated.kill("leaf2")
    rig.watch(3)
    assert not rig.intent.bindings
    rig.watch(30)
    assert rig.intent.bindings == {"leaf2": "spare-leaf1"}
    assert len(rig.journal.history(9)) == 1


def test_one_dark_port_is_a_port_fault():
    rig = Rig(clos())
    rig.emulated.cut("leaf1:3")
    rig.watch()
    assert (rig.intent.bindings, rig.intent.failed_ports, rig.emulated.capacity()) == ({}, {("leaf1", "3")}, 1)


@pytest.mark.parametrize("down_s", [1, 4])
def test_a_thousand_flaps_use_no_spare_leaf(down_s):
    rig = Rig(clos())
    for _ in range(1000):
        rig.emulated.kill("leaf1:3")
        rig.watch(down_s)
        rig.emulated.mend("leaf1:3")
        rig.watch(1)
    assert not rig.intent.bindings
    assert len(rig.journal.history(9)) == (down_s > rig.rules.hold_down)


def test_a_flapping_port_must_stay_down_for_longer():
    rig = Rig(clos(), flap_hold=60)
    for _ in range(3):
        rig.emulated.kill("leaf1:3")
        rig.watch(1)
        rig.emulated.mend("leaf1:3")
        rig.watch(1)
    rig.emulated.kill("leaf1:3")
    rig.watch(50)
    assert "flapping/leaf1:3" in rig.detector.alerts and not rig.intent.failed_ports
    rig.watch(15)
    assert rig.intent.failed_ports


@pytest.mark.parametrize("leaves", [4, 8])
def test_half_the_leaves_going_dark_moves_nothing_even_as_they_return(leaves):
    rig = Rig(clos(leaves))
    mirrors = rig.mirrors()
    for n in range(1, leaves // 2 + 1):
        rig.emulated.kill(f"leaf{n}")
    rig.watch(30)
    for n in range(2, leaves // 2 + 1):
        rig.emulated.mend(f"leaf{n}")
    rig.watch(30)
    assert rig.mirrors() == mirrors and "mass-failure" in rig.detector.alerts
    rig.detector.pause(None)
    rig.watch(1)
    assert rig.intent.bindings == {"leaf1": "spare-leaf1"}


def test_a_blind_ocs_is_not_a_dead_fabric():
    rig = Rig(clos(units=2))
    rig.switches["ocs1"].behavior.blind = True
    rig.watch()
    assert list(rig.detector.alerts) == ["blind/ocs1"] and not rig.journal.history(9)


def test_a_rebooted_ocs_is_drift_and_is_mended_only_by_choice():
    for mend_drift in (False, True):
        rig = Rig(clos(), behavior=Behavior(0, monitors="egress"), mend_drift=mend_drift)
        rig.outside.sees_links = True
        rig.watch(1)
        rig.switches["ocs1"].reboot()
        rig.watch()
        assert (rig.emulated.capacity(), rig.intent.failed) == (mend_drift, set())


def test_a_switch_that_vanishes_from_the_subnet_with_its_lasers_on_is_swapped():
    rig = Rig(clos())
    rig.outside.sees_links = True
    rig.watch(1)
    rig.emulated.hang("spine1")
    rig.emulated.cut("leaf1:4", "rx")
    rig.watch()
    assert rig.intent.bindings == {"spine1": "spare-spine1"}
    assert "link/leaf1:4 - spine2:1" in rig.detector.alerts


@pytest.mark.parametrize("mode", ["shadow", "approve"])
def test_shadow_and_approve_say_what_they_would_do(mode):
    rig = Rig(mode=mode)
    rig.emulated.kill("leaf3")
    rig.watch()
    assert "would give leaf3 to spare-leaf1" in rig.detector.alerts["down/leaf3"]
    assert not rig.journal.history(9)


def test_a_pause_outlasts_a_restart():
    rig = Rig()
    rig.detector.pause("recabling")
    rig.restart()
    rig.emulated.kill("leaf3")
    rig.watch()
    assert not rig.intent.bindings


def test_the_hourly_cap_outlasts_a_restart():
    rig = Rig(max_swaps_per_hour=1)
    rig.emulated.kill("leaf3")
    rig.watch()
    rig.restart()
    rig.emulated.kill("spine1")
    rig.watch()
    assert list(rig.intent.bindings) == ["leaf3"] and "cap/spine1" in rig.detector.alerts
    rig.watch(4200, 600)
    assert "spine1" in rig.intent.bindings


def test_the_last_spare_goes_to_the_role_that_restores_the_most():
    rig = Rig(clos(leaves=6, spares=1))
    rig.ask("failover", target="spare-host1")
    rig.fail("host1")
    rig.emulated.kill("leaf1")
    rig.emulated.kill("leaf2")
    rig.watch()
    assert rig.intent.bindings == {"leaf2": "spare-leaf1"}


def test_a_dark_spare_raises_an_alert_and_is_chosen_last():
    rig = Rig(clos(spares=2))
    rig.emulated.kill("spare-leaf1")
    rig.watch()
    assert list(rig.detector.alerts) == ["dark-spare/spare-leaf1"]
    assert rig.ask("failover", dry_run=True, target="leaf1").bindings == {"leaf1": "spare-leaf2"}


def test_a_rebooting_host_is_not_replaced():
    rig = Rig()
    rig.emulated.kill("host1")
    rig.watch()
    assert "rebooting" in rig.detector.alerts["down/host1"] and not rig.journal.history(9)


def test_a_repaired_leaf_that_dies_again_at_once_is_swapped_again():
    rig = Rig(clos())
    for dead, heir in (("leaf2", "spare-leaf1"), ("spare-leaf1", "leaf2"), ("leaf2", "spare-leaf1")):
        rig.emulated.kill(dead)
        rig.watch(4)
        assert rig.intent.device_of("leaf2") == heir
        rig.emulated.mend(dead)
        rig.ask("repair", target=dead)
