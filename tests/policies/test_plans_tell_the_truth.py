"""What a plan, or its result, says of itself."""

import pytest

from ofm.design.clos import Design, build
from ofm.model.operation import link_json
from tests.support.fabrics import clos
from tests.support.rig import Rig


def uplinks(rig, leaf):
    trunks = (wire for wire in rig.emulated.links_up() if not any(end.device.startswith("host") for end in wire))
    return sum(leaf in (wire.a.device, wire.b.device) for wire in trunks)


def leaving(rig, leaf, count):
    """The links table, with only so many of the leaf's uplinks."""
    own = [link for link in rig.fabric.links if link.a.device == leaf and link.b.device.startswith("spine")]
    return [link_json(link) for link in rig.fabric.links if link not in own[count:]]


def test_a_change_that_leaves_a_leaf_4_of_64_uplinks_is_6_percent_and_is_refused_under_a_floor():
    rig = Rig(build(Design(1024)))
    links = leaving(rig, "leaf1", 4)
    refused = rig.ask("apply", links=links, min_capacity=0.9)
    assert (refused.state, uplinks(rig, "leaf1")) == ("refused", 64)
    assert "leaf1 has 4 of its 64 uplinks (6%)" in refused.reason
    done = rig.ask("apply", links=links)
    assert (done.lowest_capacity, done.report["lasting_capacity"], uplinks(rig, "leaf1")) == (4 / 64, 4 / 64, 4)


def test_isolating_gives_the_true_low_point_and_the_lasting_loss():
    rig, seen = Rig(build(Design(1024))), []
    leaves = [role for role in rig.intent.links if rig.plant.kind(role) == "leaf"]
    rig.outside.on_converge = lambda change: seen.append(min(uplinks(rig, leaf) for leaf in leaves))
    operation = rig.ask("isolate", tenant="a", hosts="host[1-40]")
    left = min(uplinks(rig, leaf) for leaf in leaves)
    assert (operation.state, operation.report["lasting_capacity"]) == ("done", left / 64) and left < 64
    assert operation.lowest_capacity <= min(seen) / 64
    assert any(f"{left} of its 64 uplinks" in note for note in operation.all_notes)


def test_a_dark_uplink_that_is_not_marked_is_no_capacity_to_count_on():
    rig = Rig(clos(spines=2))
    rig.emulated.kill("spine1")
    rig.watch()
    assert rig.ask("replace", role="spine2", dry_run=True).lowest_capacity == 0


def test_undoing_a_swap_minds_the_floor():
    rig = Rig(clos(spines=2))
    swap = rig.ask("replace", role="spine1")
    assert "50%" in rig.ask("undo", operation=swap.id, min_capacity=0.75).reason
    assert rig.ask("undo", operation=swap.id, min_capacity=0.5).state == "done"


@pytest.mark.parametrize(
    ("fault", "state", "words"),
    [(None, "planned", "would be kept out"), ("unreachable", "refused", ""), ("stuck", "rolled_back", "")],
)
def test_a_replace_that_did_not_happen_takes_nothing_out_of_service(fault, state, words):
    rig = Rig()
    if fault:
        setattr(rig.switches["ocs1"].behavior, fault, True)
    operation = rig.ask("replace", role="spine1", dry_run=not fault).to_json()
    assert (operation["state"], len(operation["notes"])) == (state, bool(words))
    assert words in str(operation["notes"]) and "is out of service" not in str(operation)
    rig.emulated.mend("ocs1")
    assert "spine1 is out of service" in rig.ask("replace", role="spine1").all_notes[0]


def test_a_reviewed_fault_plan_whose_spare_has_gone_changes_nothing():
    rig = Rig()
    plan = rig.ask("failover", target="leaf3", dry_run=True)
    rig.fail("leaf1")
    before, operation = rig.intent, rig.ask("failover", target="leaf3", checksum=plan.checksum)
    assert (operation.state, rig.intent) == ("refused", before) and "Plan again" in operation.reason


def test_a_fault_that_only_marks_says_so():
    rig = Rig()
    rig.fail("leaf1")
    assert "leaf3 would be marked as failed" in rig.ask("failover", target="leaf3", dry_run=True).reason
    first, again = rig.fail("leaf3"), rig.fail("leaf3")
    assert "leaf3 is now marked as failed" in first.reason and first.report == {"marked": ["leaf3"]}
    assert again.reason.endswith("Nothing was moved.") and again.report == {}


@pytest.mark.parametrize("part", ["leaf3", "host1:mlx5_0"])
def test_repairing_a_part_says_if_it_is_still_dark(part):
    rig = Rig()
    rig.fail("leaf1")
    rig.fail(part)
    assert rig.ask("repair", target=part).all_notes == [
        f"{part} is still dark, and does not count as working until its light is seen."
    ]
    rig.fail(part)
    rig.emulated.mend(part)
    assert "dark" not in str(rig.ask("repair", target=part).all_notes)


def test_only_the_hosts_that_lose_something_are_affected():
    rig = Rig(clos(hosts=4))
    assert rig.ask("quarantine", host="host2").hosts == ("host2",)
    assert rig.ask("release", target="host2").hosts == ("host2",)
    assert rig.fail("leaf1:1").hosts == ("host1",)
    assert rig.fail("leaf2:5").hosts == ("host5", "host6", "host7", "host8")


def test_a_failover_onto_a_spare_that_stays_dark_keeps_its_times_and_says_what_happened():
    rig = Rig(clos(spares=2))
    rig.switches["ocs1"].behavior.delay_s = 0.05
    rig.emulated.kill("spare-leaf1")
    rig.fail("leaf1")
    first = rig.history()[0].to_json()
    assert first["timings_ms"]["switch"] >= 50 and first["timings_ms"]["total"] >= 30_000
    assert first["notes"] == ["spare-leaf1 did not come up, and is now marked as failed."]


def test_a_spare_with_a_dark_port_to_spare_is_used_without_it():
    rig = Rig(clos(extra=2))
    rig.emulated.kill("leaf1:5")
    rig.watch()
    rig.fail("leaf1:1")
    assert (len(rig.history()), rig.emulated.capacity()) == (1, 1)
