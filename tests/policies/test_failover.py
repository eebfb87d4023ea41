import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ofm.errors import NotFound
from ofm.model.fabric import Fabric
from ofm.model.plant import Device, Plant, Port
from ofm.planning.spares import unprotected
from tests.support.fabrics import OCS_SIZE, clos, random_fabric
from tests.support.rig import Rig


@given(st.integers(0, 10**6))
def test_a_failover_restores_the_same_topology_and_touches_nothing_else(seed):
    rng = random.Random(seed)
    rig = Rig(random_fabric(rng))
    for switch in rig.switches.values():
        switch.set_pairs({**switch.pairs, OCS_SIZE: 2 * OCS_SIZE})
    for _ in range(3):
        bare = unprotected(rig.plant, rig.intent)
        roles = [
            role for role in rig.plant.of_kind("leaf", "spine", "core") if role in rig.intent.links and role not in bare
        ]
        if not roles:
            break
        role = rng.choice(roles)
        dead, before = rig.intent.device_of(role), rig.mirrors()
        operation = rig.fail(dead)
        assert operation.state == "done"
        assert rig.lit_roles() == set(rig.fabric.links)
        for ocs, after in rig.mirrors().items():
            for ingress, egress in before[ocs].items() ^ after.items():
                ends = {rig.plant.senders[ocs][ingress].device, rig.plant.receivers[ocs][egress].device}
                assert ends & {dead, operation.bindings[role]}


def test_a_fault_reported_twice_moves_light_once():
    rig = Rig(clos(spares=2))
    rig.fail("leaf1")
    mirrors, again = rig.mirrors(), rig.fail("leaf1")
    assert (again.state, rig.mirrors()) == ("refused", mirrors)
    assert "already reported" in again.reason and "spare-leaf1" in again.reason


def test_with_no_spare_the_light_stays_and_the_degraded_topology_is_published():
    rig = Rig(clos(spares=0))
    mirrors, operation = rig.mirrors(), rig.fail("leaf1")
    assert (operation.state, rig.mirrors()) == ("refused", mirrors)
    assert "no free spare leaf" in operation.reason
    assert [host.name for host in rig.outside.topology.hosts if not host.tiers] == ["host1", "host2"]


def test_a_repaired_device_is_the_next_spare():
    rig = Rig()
    rig.fail("leaf1")
    assert rig.fail("leaf2").state == "refused"
    rig.emulated.mend("leaf1")
    rig.ask("repair", target="leaf1")
    assert rig.ask("failover", target="leaf2").bindings == {"leaf2": "leaf1"}
    assert rig.emulated.capacity() == 1


def test_a_spare_that_does_not_fit_says_why():
    fabric = clos(extra=0)
    fibers = {port: fiber for port, fiber in fabric.plant.fibers.items() if port != ("spare-leaf1", "1")}
    devices = [
        Device(d.name, d.kind, "old" if d.spare else "new", d.spare) if d.kind == "spine" else d
        for d in fabric.plant.devices.values()
    ]
    short = Fabric(Plant(devices, fibers), fabric.links)
    reasons = unprotected(short.plant, short.intent)
    assert reasons["leaf3"] == "No spare can fill leaf3. spare-leaf1 has 3 ports on ocs1, and leaf3 needs 4."
    assert "spare-spine1 is model old, and spine1 needs new" in reasons["spine1"]


def test_an_unknown_device_gets_a_suggestion():
    with pytest.raises(NotFound, match="Did you mean leaf3"):
        Rig().ask("failover", target="laef3")


def test_a_failed_port_moves_that_one_link_and_uses_no_spare_switch():
    rig = Rig(clos())
    operation = rig.fail("leaf1:3")
    assert (operation.state, operation.bindings, len(operation.added)) == ("done", {}, 1)
    assert Port("leaf1", "5") in operation.added[0]
    assert rig.lit_roles() == set(rig.fabric.links)
    assert "no spare port" in rig.fail("leaf1:4").reason


def test_schedulers_see_a_spare_server_in_the_failed_ones_place():
    rig = Rig(clos())
    assert rig.fail("host3").bindings == {"host3": "spare-host1"}
    topology = rig.outside.topology
    assert {host.name for host in topology.hosts if host.tiers[0] == "leaf2"} == {"spare-host1", "host4"}
    assert topology.retired == ("host3",)
