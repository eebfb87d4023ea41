from adapters.clients.kube import NODES
from adapters.clients.scontrol import slurm_nodes
from tests.support.fabrics import clos
from tests.support.waiting import until

HOSTS = ["host1", "host2", "host3"]
PODS = "/api/v1/namespaces/default/pods"


def draining(site, engine):
    health = {"drain": True, "max_drained": 1, "drain_after": 0.2, "release_after": 0.2}
    detection = {"mode": "approve", "interval": 0.1, "flap_count": 100}
    return site(clos(leaves=3, hosts=1, rails=2, spares=0), publish=[engine], health=health, detection=detection)


def slurm_site(site, slurm, *settings):
    slurm.topology.write_text("SwitchName=old Nodes=host[1-3]\n")
    slurm.start(HOSTS, *settings)
    return draining(site, {"engine": "slurm", "params": {"topologyConfigPath": str(slurm.topology)}})


def test_slurm_places_no_job_on_a_host_that_lost_a_rail_until_it_is_mended(site, slurm):
    running = slurm_site(site, slurm)
    process = running.spawn()
    for host in HOSTS:
        slurm.start_node(host)
    until(lambda: {node.state for node in slurm_nodes().values()} == {"IDLE"})
    slurm.scontrol("update", "NodeName=host3", "State=DRAIN", "Reason=bad DIMM")
    running.plant.kill("host1:2")
    running.plant.kill("host3:2")
    until(lambda: running.ofm("status")["drained"] == ["host1"])

    def submit(name, *options):
        slurm.run("sbatch", "-o", name, *options, "--wrap", "echo $SLURMD_NODENAME")
        return lambda: (slurm.folder / name).exists() and (slurm.folder / name).read_text().strip()

    assert until(submit("anywhere")) == "host2"
    ran_on = submit("pinned", "-w", "host1")
    until(lambda: "PENDING ReqNodeNotAvail" in slurm.run("squeue", "-h", "-o", "%T %r"))
    process.kill()
    process.wait()
    running.plant.mend("host1")
    running.plant.mend("host3")
    running.spawn()
    assert until(ran_on) == "host1"
    assert slurm_nodes()["host3"] == ("IDLE+DRAIN", "bad DIMM")


def test_a_node_that_is_not_responding_is_drained_and_then_left_to_slurm(site, slurm):
    running = slurm_site(site, slurm, "SlurmdTimeout=0", "ReturnToService=1").serve()
    slurm.scontrol("update", "NodeName=host[1-2]", "State=DOWN", "Reason=Not responding")
    for host in HOSTS[:2]:
        running.plant.kill(host)
    until(lambda: running.ofm("status")["drained"] == HOSTS[:2])
    slurm.start_node("host1")
    until(lambda: "Version=" in slurm.scontrol("show", "node", "host1"), what="its registration")
    assert "DRAIN" in slurm_nodes()["host1"].state, "without the drain, it would be back in service now"
    running.plant.mend("host2")
    until(lambda: slurm_nodes()["host2"].reason == "Not responding")
    assert "DRAIN" not in slurm_nodes()["host2"].state


def test_kubernetes_places_no_pod_on_a_host_that_lost_a_rail_until_it_is_mended(site, cluster, request):
    scheduler = cluster.start_scheduler()
    request.addfinalizer(lambda: cluster.end(scheduler))
    theirs = {"key": "example.com/slow", "effect": "PreferNoSchedule"}
    for host in HOSTS:
        status = {"allocatable": {"pods": "9"}, "capacity": {"pods": "9"}}
        cluster.admin.call("POST", NODES, {"metadata": {"name": host, "labels": {"name": host}}, "status": status})
        cluster.admin.patch(f"{NODES}/{host}", {"spec": {"taints": [theirs]}})
    running = draining(site, {"engine": "k8s"}).serve()
    running.plant.kill("host1:2")
    until(lambda: running.ofm("status")["drained"] == ["host1"])
    until(lambda: [cluster.labels()[host].get("ofm.io/health") for host in HOSTS] == ["degraded", "up", "up"])
    name = "job"
    spec = {"containers": [{"name": "job", "image": "job"}], "nodeSelector": {"name": "host1"}}
    cluster.admin.call("POST", PODS, {"metadata": {"name": name}, "spec": spec})
    request.addfinalizer(lambda: cluster.admin.call("DELETE", f"{PODS}/{name}", {"gracePeriodSeconds": 0}))
    until(lambda: "untolerated taint" in str(cluster.admin.get(f"{PODS}/{name}")["status"]))
    running.plant.mend("host1")
    assert until(lambda: cluster.admin.get(f"{PODS}/{name}")["spec"].get("nodeName")) == "host1"
    assert (cluster.admin.get(f"{NODES}/host1")["spec"]["taints"], cluster.labels()["host1"]["ofm.io/health"]) == (
        [theirs],
        "up",
    )
