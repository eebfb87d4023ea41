from adapters.clients.kube import NODES
from tests.support.fabrics import clos
from tests.support.site import ofm


def test_a_saved_plan_applies_once_and_is_then_stale(site):
    running = site().serve()
    plan, links = running.folder / "plan.json", running.folder / "wanted.csv"
    links.write_text(ofm("links", "-c", running.config).replace("leaf1,5,spine1,1\n", "").replace(",", ";"))
    text = ofm("apply", links, "--save", plan, "-c", running.config)
    assert "- leaf1:5 <-> spine1:1" in text and "hosts affected (4): host[1-4]" in text and "lowest" in text
    assert running.plant.capacity() == 1
    operation = running.ofm("apply", plan)
    assert "has changed" in running.ofm("apply", plan, expect=1)["reason"]
    running.ofm("undo", operation["id"])
    assert running.plant.capacity() == 1
    links.write_text("a_device,b_device\nleaf1,spine1\nleaf1,spin2\n")
    assert "wanted.csv, row 3" in running.ofm("apply", links, expect=2)["error"]


def test_a_roll_takes_each_switch_out_in_turn_and_stops_at_a_failure(site):
    running = site(clos()).serve()
    steps = running.ofm("roll", "spine", "--run", f"touch {running.folder}/{{}}")
    assert [step["bindings"] for step in steps] == [{r: d} for r in ("spine1", "spine2") for d in ("spare-spine1", r)]
    assert (running.folder / "spine2").exists()
    running.ofm("roll", "leaf", "--run", "false", expect=1)
    assert running.ofm("status")["maintenance"] == ["leaf1"]


def test_verify_fails_on_a_bridge_and_on_a_switch_it_cannot_read(site):
    running = site(clos()).serve()
    switch = running.lab.switches["ocs1"]
    running.ofm("isolate", "a", "--hosts", "host[1-4]")
    assert running.ofm("verify")["isolated"]
    switch.set_pairs({**switch.pairs, 1: 384})
    assert "an unlisted port" in running.ofm("verify", expect=1)["violations"][0]
    switch.behavior.unreachable = True
    assert running.ofm("verify", expect=1)["unreadable"]


def test_hosts_are_drained_while_the_light_moves_and_only_ours_are_released(site, slurm, cluster):
    hosts = [f"host{n}" for n in range(1, 9)]
    cluster.add_nodes(hosts)
    cluster.admin.patch(f"{NODES}/host2", {"spec": {"unschedulable": True}})
    slurm.topology.write_text("SwitchName=old Nodes=host[1-8]\n")
    slurm.start(hosts)
    for state in (["State=DOWN", "Reason=new"], ["State=RESUME"]):  # With no slurmd, this is how a node gets to IDLE.
        slurm.scontrol("update", "NodeName=host[1-8]", *state)
    slurm.scontrol("update", "NodeName=host2", "State=DRAIN", "Reason=fan")
    running = site(clos(), publish=[{"engine": "slurm"}, {"engine": "k8s"}]).serve()

    def out_of_service():
        drained = [
            line.split()[0][9:] for line in slurm.scontrol("show", "nodes", "-o").splitlines() if "DRAIN" in line
        ]
        return drained, [
            node["metadata"]["name"] for node in cluster.admin.items(NODES) if node["spec"].get("unschedulable")
        ]

    during = []
    running.lab.switches["ocs1"].on_step = lambda step: step == "before_change" and during.append(out_of_service())
    assert running.ofm("replace", "leaf1", "--drain")["pending"] == []
    assert during == [(["host1", "host2"],) * 2]
    assert out_of_service() == (["host2"],) * 2
    running.ofm("isolate", "acme", "--hosts", "host[5-8]")
    assert [name for name, labels in cluster.labels().items() if labels.get("ofm.io/tenant") == "acme"] == hosts[4:]
