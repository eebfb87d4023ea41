import re

import pytest

HOSTS = [f"host{n}" for n in range(1, 5)]


@pytest.mark.parametrize("protocol", ["netconf", "restconf"])
def test_opensm_slurm_and_kubernetes_all_learn_of_the_spare(site, slurm, cluster, protocol):
    cluster.add_nodes(HOSTS)
    slurm.topology.write_text("SwitchName=old Nodes=host[1-4]\n")
    slurm.start(HOSTS)
    to_slurm = {"engine": "slurm", "params": {"topologyConfigPath": str(slurm.topology), "reconfigure": True}}
    running = site(None, protocol, opensm=True, publish=[to_slurm, {"engine": "k8s"}])
    running.spawn()
    subnet, adapter = running.lab.subnet, running.lab.manager_port
    discovered = subnet.run(adapter, "ibnetdiscover").stdout
    lids = [re.search(rf'"{host} mlx5_2" lid (\d+)', discovered)[1] for host in ("host2", "host3")]

    running.plant.kill("leaf3")
    assert subnet.run(adapter, "ibtracert", *lids).returncode != 0
    operation = running.ofm("fault", "leaf3")

    assert (operation["state"], operation["pending"]) == ("done", [])
    traced = subnet.run(adapter, "ibtracert", *lids)
    assert traced.returncode == 0 and '"spare-leaf1"' in traced.stdout
    shown = slurm.scontrol("show", "topology")
    assert re.search(r"SwitchName=\S*spare-leaf1\S* Level=0 .*Nodes=host\[1-4\]", shown) and "leaf3" not in shown
    for labels in cluster.labels().values():
        assert "spare-leaf1" in labels["fabric.topograph.run/tier-0"]
        assert labels["fabric.topograph.run/tier-1"] == "spine1_spine2_spine3_spine4"
