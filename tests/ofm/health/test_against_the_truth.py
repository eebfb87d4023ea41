"""What is reported, against what the emulator knows, after any faults and in every mode."""

import random
from collections import Counter

import pytest

from emulator.faults import inject
from emulator.switch import Behavior
from ofm.model.plant import Port
from tests.support.fabrics import random_fabric
from tests.support.rig import Rig

SEEDS, STEPS = 60, 10


class Truth:
    """It reads the emulator and the intent, and nothing that the controller has observed."""

    def __init__(self, rig):
        self.rig, self.emulated, self.plant, self.intent = rig, rig.emulated, rig.plant, rig.state.now.in_force
        self.up = rig.emulated.links_up()
        self.linked = {end.device for wire in self.up for end in wire}

    def sends(self, port):
        e = self.emulated
        return not (port.device in e.dead_devices or port in e.dead_ports or (port, "tx") in e.cut_fibers)

    def monitored(self, port):
        if port not in self.plant.fibers:
            return False
        switch = self.emulated.switches[self.plant.fibers[port].ocs]

        def has_monitor(ingress):
            kind = switch.behavior.monitors
            return kind in ("both", "ingress") or (kind == "egress" and ingress in switch.pairs)

        seen = [sender for ingress, sender in self.plant.senders[switch.name].items() if has_monitor(ingress)]
        looks_blind = switch.behavior.blind or not any(map(self.sends, seen))
        return port in seen and not (switch.behavior.unreachable or looks_blind)

    def subnet_sees(self, wire):
        switches = (end.device for end in wire if self.plant.devices[end.device].is_switch)
        return self.rig.outside.sees_links and not self.linked.isdisjoint(switches)

    def hidden_from_light(self, wire):
        return any(end.device in self.emulated.hung_devices or (end, "rx") in self.emulated.cut_fibers for end in wire)

    def taken_for_dead(self, wire):
        """A mark that nothing seen contradicts, or a device that shows no sign of life wherever it can be seen."""
        blind = wire.a in self.plant.fibers and self.rig.switches[self.plant.fibers[wire.a].ocs].behavior.blind
        if blind and not self.subnet_sees(wire) and any(wire in op.wires for op in self.rig.history()[-3:]):
            return True  # Blind monitors look just like a link that is still training.
        for end in wire:
            for part in filter(self.intent.is_failed, (end, end.device)):
                by = self.intent.condemned.get(str(part))
                if not by or not (self.subnet_sees(wire) or (by == "light" and all(map(self.monitored, wire)))):
                    return True
            seen = [p for name in self.plant.fibered[end.device] if self.monitored(p := Port(end.device, name))]
            if len(seen) > 1 and not any(map(self.sends, seen)) and not self.subnet_sees(wire):
                return True
        return False

    def covered_roles(self, spare):
        ports = (Port(spare, name) for name in self.plant.fibered[spare])
        good = (p for p in ports if self.monitored(p) and self.sends(p) and p not in self.marked_by_a_person())
        have = Counter(self.plant.fibers[port].ocs for port in good)
        for role, links in self.intent.links.items():
            fibers = [self.plant.fibers.get(Port(role, name)) for name in links]
            if self.plant.kind(role) == self.plant.kind(spare) and all(fibers):
                yield from [role] if Counter(fiber.ocs for fiber in fibers) <= have else []

    def marked_by_a_person(self):
        return {port for port in self.intent.failed_ports if str(port) not in self.intent.condemned}


def check(rig):
    health, truth = rig.health.now(), Truth(rig)
    states = {wire: health.wires[wire].state if wire in health.wires else "up" for wire in truth.intent.wires()}
    for wire, state in states.items():
        said = wire, health.judge.wire(wire)
        assert said[1].state == state, said
        if state == "down":
            assert wire not in truth.up or truth.taken_for_dead(wire), said
        elif state == "unknown":
            assert not all(map(truth.monitored, wire)) and not truth.subnet_sees(wire), said
        else:
            assert all(map(truth.monitored, wire)) or truth.subnet_sees(wire), said
            assert wire in truth.up or (truth.hidden_from_light(wire) and not truth.subnet_sees(wire)), said
    assert health.capacity == sum(state in ("up", "degraded") for state in states.values()) / len(states)
    assert {role: host.state for role, host in health.hosts.items()} == dict(hurt_hosts(truth, states))
    cover = {spare: set(truth.covered_roles(spare)) for spare in truth.intent.free_spares(truth.plant)}
    assert {name: set(spare.roles) for name, spare in health.protection.spares.items()} == cover
    switches = {role for role in truth.intent.links if truth.plant.devices[role].is_switch}
    assert set(health.protection.unprotected) == switches.difference(*cover.values())
    assert "all is well" not in rig.detector.verdict or set(states.values()) == {"up"}
    return states.values()


def hurt_hosts(truth, states):
    def lost(wire):
        (leaf,) = (end.device for end in wire if truth.plant.kind(end.device) == "leaf")
        uplinks = [w for w in states if {truth.plant.kind(e.device) for e in w} == {"leaf", "spine"}]
        return states[wire] == "down" or {states[w] for w in uplinks if leaf in (w.a.device, w.b.device)} == {"down"}

    for role in (role for role in truth.intent.links if truth.plant.kind(role) == "host"):
        wires = truth.intent.wires_of(role)
        if any(map(lost, wires)):
            yield role, "cut" if all(map(lost, wires)) else "degraded"
        elif any(states[wire] == "unknown" for wire in wires):
            yield role, "unknown"


def disturb(rig, rng, broken):
    device = rng.choice(rig.plant.of_kind("host", "leaf", "spine", "core"))
    port = f"{device}:{rng.choice(sorted({*rig.plant.fibered[device], *rig.fabric.intent.links.get(device, ())}))}"
    ocs, host = rng.choice(rig.plant.ocs_units), rng.choice([r for r in rig.intent.links if r.startswith("host")])
    faults = [(fault, device) for fault in ("kill", "kill", "hang")] + [(f, port) for f in ("kill", "cut-tx", "cut-rx")]
    faults += [(fault, ocs) for fault in ("kill", "unreachable", "reboot", "blind")]
    requests = [("failover", {"target": device}), ("repair", {"target": device}), ("sync", {})]
    requests += [("quarantine", {"host": host}), ("replace", {"role": "leaf1"})]
    if (draw := rng.random()) < 0.5:
        inject(rig.emulated, *(fault := rng.choice(faults)))
        broken.append(fault[1])
    elif draw < 0.75 and broken:
        rig.emulated.mend(broken.pop(rng.randrange(len(broken))))
    elif draw < 0.95:
        kind, params = rng.choice(requests)
        rig.begin(kind, **params)
    else:
        rig.restart()


def settle(rig):
    """Until nothing has changed for as long as the slowest source needs."""
    last = None
    while last != (last := (rig.mirrors(), rig.state.now.in_force, rig.emulated.links_up())):
        rig.watch(6)


@pytest.mark.parametrize("mode", ["off", "shadow", "approve", "auto"])
def test_health_capacity_and_protection_are_what_the_emulator_knows(mode):
    seen = Counter()
    for seed in range(SEEDS):
        rng, broken = random.Random(f"{mode} {seed}"), []
        monitors = rng.choice(["both", "both", "ingress", "egress", "none"])
        rig = Rig(random_fabric(rng, rails=rng.randint(1, 2)), behavior=Behavior(0, monitors=monitors), mode=mode)
        rig.outside.sees_links = rng.random() < 0.5
        for step in range(STEPS):
            disturb(rig, rng, broken)
            settle(rig)
            try:
                seen.update(check(rig))
            except AssertionError as error:
                raise AssertionError(f"seed {seed}, step {step}, {monitors}, broken: {broken}") from error
    assert min(seen[state] for state in ("up", "down", "unknown")) > 500, "each answer was really put to the test"
