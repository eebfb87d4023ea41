"""Each engine and agent on a real kube-apiserver, with only the rights that the chart would grant it."""

import contextlib
import json
import secrets
import subprocess
import threading

import pytest
import yaml

from adapters.clients.kube import NODES, Kube, KubeError
from adapters.cluster_agents import observer
from tests.support.mock_http import mock_http
from tests.support.publishing import run_request
from tests.support.samples import ROOT
from tests.support.site import OFM, ofm
from tests.support.waiting import until

RIGHTS = yaml.safe_load((ROOT / "deploy/helm/ofm/files/rights.yaml").read_text())
RBAC = "/apis/rbac.authorization.k8s.io/v1"
TIER = "fabric.topograph.run/tier-"
PODS = "/api/v1/namespaces/default/pods"


@pytest.fixture
def act_as(cluster, monkeypatch):
    def switch(*parts):
        name, call = f"t{secrets.token_hex(4)}", cluster.admin.call
        metadata, accounts = {"metadata": {"name": name}}, "/api/v1/namespaces/default/serviceaccounts"
        call("POST", accounts, metadata)
        for scope, kind, base in (
            ("cluster", "ClusterRole", RBAC),
            ("namespace", "Role", f"{RBAC}/namespaces/default"),
        ):
            call(
                "POST",
                f"{base}/{kind.lower()}s",
                {**metadata, "rules": [r for p in parts for r in RIGHTS[p].get(scope, ())]},
            )
            subjects = [{"kind": "ServiceAccount", "name": name, "namespace": "default"}]
            call(
                "POST",
                f"{base}/{kind.lower()}bindings",
                {**metadata, "roleRef": {"kind": kind, "name": name}, "subjects": subjects},
            )
        token = call("POST", f"{accounts}/{name}/token", {"spec": {}})["status"]["token"]
        monkeypatch.setenv("KUBECONFIG", str(cluster.kubeconfig(name, token)))
        with pytest.raises(KubeError, match="forbidden"):
            Kube().items("/api/v1/secrets")

    return switch


@pytest.fixture
def publish(cluster, tmp_path):
    cluster.add_nodes(["n1", "n2", "n3"])

    def to(engine, second_leaf="l2", top=True, **params):
        domain = {"accelerator.topology.test/domain": "nvl1"}
        blocks = [
            {"switch": "l1", "nodes": ["N[1-2]"], "annotations": domain},
            {"switch": second_leaf, "nodes": ["n3", "absent"]},
        ]
        switches = {"top": {"switches": ["l1", second_leaf]}} if top else {"l1": {}, second_leaf: {}}
        (tmp_path / "m.yaml").write_text(json.dumps({"switches": switches, "blocks": blocks}))
        return run_request("test", engine, engine_params=params, modelFileName=str(tmp_path / "m.yaml"))

    return to


def define(cluster, group, version, kind, plural, scope="Cluster"):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
    spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": versions}
    cluster.admin.call(
        "POST",
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
        {"metadata": {"name": f"{plural}.{group}"}, "spec": spec},
    )
    until(
        lambda: (
            f'"{plural}"' in json.dumps(cluster.admin.get(f"/apis/{group}/{version}"))
            and cluster.admin.get(f"/apis/{group}")
        )
    )
    return lambda: {
        item["metadata"]["name"]: item["spec"] for item in cluster.admin.items(f"/apis/{group}/{version}/{plural}")
    }


def add_pod(cluster, name, node, labels):
    spec = {"nodeName": node, "hostname": name, "containers": [{"name": "c", "image": "none"}]}
    cluster.admin.call("POST", PODS, {"metadata": {"name": name, "labels": labels}, "spec": spec})
    cluster.admin.patch(f"{PODS}/{name}/status", {"status": {"conditions": [{"type": "Ready", "status": "True"}]}})


def test_labels_change_only_where_they_differ_and_stale_ones_go(cluster, act_as, publish):
    cluster.admin.patch(f"{NODES}/n1", {"metadata": {"labels": {f"{TIER}2": "stale", "mine": "kept"}}})
    act_as("k8s")
    publish("k8s")
    assert cluster.labels()["n1"] == {
        f"{TIER}0": "l1",
        f"{TIER}1": "top",
        "accelerator.topograph.run/domain": "nvl1",
        "mine": "kept",
    }
    assert publish("k8s").changes == ()
    (change,) = publish("k8s", "odd name/2").changes
    assert change.startswith(f"n3: {TIER}0=odd-name-2-")
    publish(
        "k8s", fabricLabels=["example.com/rack"], acceleratorDomainSourceLabel="mine", nodeSelector={"mine": "kept"}
    )
    assert cluster.labels()["n1"] == {"example.com/rack": "l1", "mine": "kept"} and f"{TIER}0" in cluster.labels()["n2"]


def test_nfd_objects_follow_the_topology(cluster, act_as, publish, monkeypatch):
    features, groups = (
        define(cluster, "nfd.k8s-sigs.io", "v1alpha1", k, f"{k.lower()}s", "Namespaced")
        for k in ("NodeFeature", "NodeFeatureGroup")
    )
    monkeypatch.setenv("NFD_NAMESPACE", "default")
    act_as("nfd")
    assert publish("nfd").text == "OK nodeFeatures=3 nodeFeatureGroups=4\n"
    assert sorted(line[0] for line in publish("nfd", "spare").changes) == ["+", "-", "~"]
    assert "spare" in json.dumps([features(), groups()]) and '"l2"' not in json.dumps([features(), groups()])


@pytest.mark.parametrize(
    ("engine", "group", "version"), [("kai", "kai.scheduler", "v1alpha1"), ("kueue", "kueue.x-k8s.io", "v1beta1")]
)
def test_a_topology_object_has_the_labels_as_its_levels(cluster, act_as, publish, engine, group, version):
    topologies = define(cluster, group, version, "Topology", "topologies")
    act_as(engine)
    for top, tiers in ((True, [f"{TIER}1", f"{TIER}0"]), (False, [f"{TIER}0"])):
        publish(engine, top=top)
        assert [level["nodeLabel"] for level in topologies()["cluster-topology"]["levels"]] == [
            *tiers,
            "kubernetes.io/hostname",
        ]
    assert publish(engine, top=False).changes == ()


def test_hypernodes_form_the_tree(cluster, act_as, publish):
    hypernodes = define(cluster, "topology.volcano.sh", "v1alpha1", "HyperNode", "hypernodes")
    act_as("volcano")
    publish("volcano")
    publish("volcano", "spare")
    found = {
        name: (spec["tier"], [m["selector"]["exactMatch"]["name"] for m in spec["members"]])
        for name, spec in hypernodes().items()
    }
    assert found == {"l1": (1, ["n1", "n2"]), "spare": (1, ["n3"]), "top": (2, ["l1", "spare"])}


def test_slinky_writes_its_configmap_and_annotates_dynamic_nodes(cluster, act_as, publish):
    for n in (1, 3):
        add_pod(cluster, f"slurmd-{n}", f"n{n}", {"app": "slurmd", "part": str(n)})
    act_as("slinky")
    params = {
        "namespace": "default",
        "podSelector": {"matchLabels": {"app": "slurmd"}},
        "topologyConfigmapName": "slurm",
        "topologyConfigPath": "t",
    }

    def stored():
        return cluster.admin.get("/api/v1/namespaces/default/configmaps/slurm")["data"]["t"]

    publish("slinky", **params)
    assert stored() == "SwitchName=top Switches=l[1-2]\nSwitchName=l1 Nodes=slurmd-1\nSwitchName=l2 Nodes=slurmd-3\n"
    third = {
        "plugin": "topology/tree",
        "podSelector": {"matchExpressions": [{"key": "part", "operator": "In", "values": ["3"]}]},
    }
    publish("slinky", **params, topologies={"b": third}, useDynamicNodes=True, configUpdateMode="skeleton-only")
    assert "switch: l2" in stored() and "slurmd" not in stored()
    assert cluster.admin.get(f"{NODES}/n3")["metadata"]["annotations"]["topology.slinky.slurm.net/spec"] == "b:top:l2"


def test_dra_and_crusoe_read_node_labels(cluster, act_as):
    cluster.add_nodes(
        ["a1", "a2"],
        labels={"nvidia.com/gpu.clique": "u.1", "crusoe.ai/pod.id": "p", "crusoe.ai/ib.partition.id": "ib"},
    )
    cluster.add_nodes(["cpu"])
    act_as("dra")
    assert "block001 Nodes=a[1-2]" in run_request("dra", "slurm", engine_params={"plugin": "topology/block"}).text
    assert (
        run_request("crusoe", "slurm").text
        == "SwitchName=ib Switches=p\nSwitchName=no-topology Nodes=cpu\nSwitchName=p Nodes=a[1-2]\n"
    )


def test_ibnetdiscover_runs_in_the_brokers_pod(cluster, act_as, monkeypatch):
    """There is no kubelet here, so the command's output is given; finding the pod is real."""
    cluster.add_nodes(["n1"], annotations={"topograph.run/cluster-id": "u.7"})
    template = {"metadata": {"labels": {"app": "broker"}}, "spec": {"containers": [{"name": "c", "image": "none"}]}}
    daemons = {
        "metadata": {"name": "broker"},
        "spec": {"selector": {"matchLabels": {"app": "broker"}}, "template": template},
    }
    cluster.admin.call("POST", "/apis/apps/v1/namespaces/default/daemonsets", daemons)
    add_pod(cluster, "broker-1", "n1", {"app": "broker"})
    outputs = {"broker-1": 'Switch 8 "leaf"\n[1] "n1 HCA-1"[1]\nCa 1 "n1 HCA-1"\n[1] "leaf"[1]\n'}
    monkeypatch.setattr(
        "adapters.providers.infiniband.run_in_pod", lambda kube, pod, command: outputs[pod["metadata"]["name"]]
    )
    monkeypatch.setenv("NODE_DATA_BROKER_NAME", "broker")
    monkeypatch.setenv("NODE_DATA_BROKER_NAMESPACE", "default")
    act_as("infiniband-k8s")
    run = run_request("infiniband-k8s", accelerator={"source": "nvidia-smi"})
    assert json.loads(run.text)["instances"] == [
        {"id": "n1", "network_layers": ["leaf"], "labels": {"accelerator.topograph.run/domain": "u.7"}}
    ]


def test_kwok_nodes_are_accepted_and_the_broker_annotates_one(cluster, act_as, tmp_path, monkeypatch):
    for node in ofm("kwok-nodes", ROOT / "examples/testbed", "--gpus", "8", "--json")["items"]:
        cluster.admin.call("POST", NODES, node)
    (tmp_path / "broker.yaml").write_text("provider: {name: dra}")
    monkeypatch.setenv("NODE_NAME", "host2")
    act_as("broker")
    ofm("broker", "-c", tmp_path / "broker.yaml", "--once")
    node = cluster.admin.get(f"{NODES}/host2")
    assert (node["metadata"]["annotations"]["topograph.run/region"], node["status"]["capacity"]["nvidia.com/gpu"]) == (
        "local",
        "8",
    )


def test_the_observer_outlives_an_api_server_restart_and_a_refusing_publisher(cluster, act_as, tmp_path):
    act_as("observer", "observer-pods")
    statuses = [503]
    with mock_http(lambda request: (statuses.pop() if statuses else 202, "")) as api:
        trigger = {"nodeSelector": {}, "podSelector": {"matchLabels": {"app": "watched"}}}
        config = {"generateTopologyUrl": api.url, "trigger": trigger, "engine": {"name": "k8s"}, "retryDelay": "100ms"}
        (tmp_path / "observer.yaml").write_text(json.dumps(config))
        with (
            subprocess.Popen([OFM, "observe", "-c", tmp_path / "observer.yaml"]) as process,
            contextlib.ExitStack() as stack,
        ):
            stack.callback(process.terminate)
            until(lambda: len(api.requests) >= 2)
            cluster.end(cluster.server)
            cluster.start()
            for change in (
                lambda: cluster.add_nodes(["new"]),
                lambda: add_pod(cluster, "watched", "new", {"app": "watched"}),
            ):
                api.requests.clear()
                change()
                assert json.loads(until(lambda: api.requests)[0].body)["engine"]["name"] == "k8s"


def test_an_expired_watch_is_followed_by_a_new_list_and_our_own_labels_trigger_nothing(cluster):
    cluster.add_nodes(["n1"])
    kube, changes, stopped, versions = Kube(), [], threading.Event(), []

    def expiring(path, selector, version, seconds):
        versions.append(version)
        if len(versions) == 1:
            cluster.admin.patch(f"{NODES}/n1", {"metadata": {"labels": {f"{TIER}0": "l1"}}})
        elif len(versions) == 2:
            cluster.add_nodes(["missed"])
        else:
            stopped.set()
        yield {"type": "ERROR", "object": {"code": 410}}

    kube.watch = expiring
    observer.observe(kube, NODES, "", lambda: changes.append(len(versions)), stopped)
    assert changes == [0, 2]
