import json
import os
import re

import pytest

from adapters.files.fabric_reader import read_fabric
from ofm.model.plant import Port
from tests.adapters.test_kubernetes import PODS, add_pod
from tests.support.fabrics import clos
from tests.support.mock_http import mock_http
from tests.support.samples import sample
from tests.support.site import ofm

FILES = {
    "topology.dot": (
        'graph G {\n/* hall B */ "a" [function="leaf"]\n"gpu1":"eth1" -- "a":"swp1" [speed=400];\n'
        'a:swp49 -- b:swp1 // uplink\n"a":"swp1" -- "b":"swp2"\n}\n',
        "line 5: a:swp1 is already linked",
    ),
    "lab.clab.yml": (
        "name: x\ntopology:\n  defaults: {kind: nokia_srlinux}\n  nodes: {a: , b: , gpu1: {kind: linux}}\n  links:\n"
        '    - endpoints: ["gpu1:eth1", "a:swp1"]\n    - endpoints: [{node: a, interface: '
        "swp49}, {node: b, interface: swp1}]\n"
        '    - endpoints: ["host:x", "a:swp2"]\n',
        "links[2]: host is outside the lab",
    ),
    "export.csv": (
        "ID;Device A;Termination A;Device B;Termination "
        "B;Type\n1;gpu1;eth1;a;swp1;SMF\n2;a;swp49;b;swp1;\n3;a;PSU1;p;1;Power\n",
        "row 4: it is a power cable",
    ),
    "wiring.yaml": (
        "apiVersion: v\nkind: Connection\nmetadata: {name: x}\nspec: {bundled: {links: [{server: "
        "{port: gpu1/eth1}, switch: {port: a/swp1}}]}}\n"
        "---\nkind: Connection\nmetadata: {name: y}\nspec: {fabric: {links: [{leaf: {port: "
        "a/swp49}, spine: {port: b/swp1}}]}}\n"
        "---\nkind: Connection\nmetadata: {name: z}\nspec: {external: {link: {switch: {port: a/swp2}}}}\n",
        "Connection z: it does not name a port at both ends",
    ),
}


def assert_the_small_fabric(folder):
    fabric = read_fabric(folder)
    assert {name: device.kind for name, device in fabric.plant.devices.items()} == {
        "gpu1": "host",
        "a": "leaf",
        "b": "spine",
    }
    assert sorted(map(str, fabric.links)) == ["a:swp1 - gpu1:eth1", "a:swp49 - b:swp1"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_fabric_and_names_the_row_it_left(tmp_path, name, encoding):
    (tmp_path / name).write_bytes(FILES[name][0].replace("\n", "\r\n").encode(encoding))
    (skipped,) = ofm("import", tmp_path / name, "--out", tmp_path / "out", "--json")["skipped"]
    assert FILES[name][1] in skipped
    assert_the_small_fabric(tmp_path / "out")


def test_netboxs_api_is_paged_with_its_token(tmp_path, monkeypatch):
    def end(device, name):
        return [{"object_type": "dcim.interface", "object": {"name": name, "device": {"name": device}}}]

    cables = [
        {"a_terminations": end("gpu1", "eth1"), "b_terminations": end("a", "swp1")},
        {"a_terminations": end("a", "swp49"), "b_terminations": end("b", "swp1")},
    ]

    def netbox(request):
        assert request.headers["Authorization"] == "Token t"
        items = (
            cables
            if "cables" in request.path
            else [{"name": "b", "role": {"slug": "spine"}, "device_type": {"model": "SN5600"}}]
        )
        offset = int(request.query["offset"])
        return 200, {"results": items[offset : offset + 1], "next": "more" if offset + 1 < len(items) else None}

    monkeypatch.setenv("NETBOX_TOKEN", "t")
    with mock_http(netbox) as api:
        ofm("import", api.url, "--out", tmp_path)
    assert_the_small_fabric(tmp_path)
    assert read_fabric(tmp_path).plant.devices["b"].model == "SN5600"


def test_a_real_cluster_imports_and_once_retrofitted_survives_a_dead_leaf(tmp_path):
    report = ofm("import", sample("ibnetdiscover/ndr-rails.out"), "--out", tmp_path / "as-is", "--json")
    assert (report["counts"]["leaf"], report["counts"]["spine"], report["skipped"]) == (31, 9, [])
    fabric = read_fabric(tmp_path / "as-is")
    assert sum(len(fabric.intent.links[host]) for host in fabric.plant.of_kind("host")) == 582 - 40
    steps = ofm("retrofit", tmp_path / "as-is", "--out", tmp_path / "new", "--json")["recabling"]
    assert sum(bool(step["unplug_from"]) for step in steps) == 2 * len(fabric.links)
    assert ofm("check", tmp_path / "new", "--json")["unprotected"] == []
    operation = ofm("demo", tmp_path / "new", "--fail", "A09-P1-IBLEAF-04-04", "--json")
    assert (operation["report"]["capacity"]["after"], operation["pending"]) == (1, [])


def test_cabling_names_swapped_missing_and_crossed_fibers(site):
    running = site(clos(), opensm=True)
    assert running.ofm("cabling")["faults"] == []
    running.plant.swap(Port("leaf2", "3"), Port("leaf2", "4"))
    running.plant.cut("host5:1")
    running.plant.cut("leaf4:3", "rx")
    running.plant.cross("leaf3:4")
    faults = sorted(
        (fault["kind"], *sorted(fault["ports"])[:2]) for fault in running.ofm("cabling", expect=1)["faults"]
    )
    assert faults == [
        ("crossed", "leaf3:4"),
        ("missing", "host5:1"),
        ("missing", "leaf4:3", "spine1:4"),
        ("swapped", "leaf2:3", "leaf2:4"),
    ]


def test_trace_goes_from_an_ocs_port_to_the_tenant_jobs_and_pods(site, cluster, tmp_path, monkeypatch):
    (tmp_path / "squeue").write_text("#!/bin/sh\necho '7|train|host[2-3]|llm'; echo '8|train|host8|other'\n")
    (tmp_path / "squeue").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    add_pod(cluster, "trainer", "host1", {})
    cluster.admin.patch(f"{PODS}/trainer/status", {"status": {"phase": "Running"}})
    running = site(clos(), publish=[{"engine": "slurm"}, {"engine": "k8s"}]).serve()
    running.ofm("isolate", "acme", "--hosts", "host[1-4]")
    found = running.ofm("trace", f"ocs1:{running.fabric.plant.fibers['leaf1', '3'].egress}")
    assert (found["hosts"], found["hosts_losing_a_link"], found["tenants"]) == (["host1", "host2"], [], ["acme"])
    assert [job["id"] for job in found["jobs"]] == ["7"] and "trainer" in json.dumps(found["pods"])
    assert running.ofm("trace", "spare-leaf1")["hosts"] == []


def test_dot_is_read_as_graphviz_reads_it(tmp_path):
    (file := tmp_path / "t.dot").write_text(
        'strict graph "hall" {\nrankdir = LR; node [shape=record]\n'
        "subgraph cluster_1 { node [function=host]; a; b }\n"
        "sw-1:Ethernet1/1 -- {a:eth0 b:eth0}\n"
        'sw-1 -- b [tailport=swp2, headport="eth" + "1"]\n'
        "sw-1 -- {a b}\n"
        "c:eth0:n -- sw-1:swp3 [label=<<b>x -- y</b>>]\n}\n"
    )
    skipped = ofm("import", file, "--out", tmp_path / "out", "--json")["skipped"]
    assert [re.sub(r"^t\.dot, line | \(.*", "", line) for line in sorted(skipped)] == [
        "4: sw-1:Ethernet1/1 is already linked",
        "6: an end of sw-1 -- a has no port.",
        "6: an end of sw-1 -- b has no port.",
    ]
    fabric = read_fabric(tmp_path / "out")
    assert sorted(map(str, fabric.links)) == ["a:eth0 - sw-1:Ethernet1/1", "b:eth1 - sw-1:swp2", "c:eth0 - sw-1:swp3"]
    file.write_text(file.read_text()[:-3])
    assert "t.dot, line 7: not valid DOT" in ofm("import", file, "--out", tmp_path / "cut", expect=2)
