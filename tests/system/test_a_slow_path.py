import contextlib
import json
import os
import subprocess

import pytest

from api.offline.probing import routes_of
from api.offline.site_view import SiteView
from ofm.model.plant import Port
from tests.support.fabrics import clos
from tests.support.services import program
from tests.support.site import ofm


def named(report, *kinds):
    return [suspect["name"] for suspect in report["suspects"] if suspect["kind"] in kinds]


def test_real_iperf3_finds_a_throttled_host(tmp_path):
    ip, tc, _ = (program(name) for name in ("ip", "tc", "iperf3"))
    if os.geteuid():
        pytest.skip("network namespaces need root")
    hub, hosts = f"ofm{os.getpid()}-hub", [f"ofm{os.getpid()}-{n}" for n in range(4)]

    def sh(command):
        subprocess.run(command.split(), check=True)

    with contextlib.ExitStack() as stack:
        for name in (hub, *hosts):
            sh(f"{ip} netns add {name}")
            stack.callback(sh, f"{ip} netns del {name}")
        sh(f"{ip} -n {hub} link add br0 up type bridge")
        for n, name in enumerate(hosts):
            sh(f"{ip} -n {hub} link add v{n} up master br0 type veth peer name eth0 netns {name}")
            sh(f"{ip} -n {name} address add 198.18.0.{n + 1}/24 dev eth0")
            sh(f"{ip} -n {name} link set eth0 up")
            sh(f"{tc} -n {name} qdisc add dev eth0 root tbf rate {15 if n == 2 else 50}mbit burst 64k latency 20ms")
        addresses = {name: f"198.18.0.{n + 1}" for n, name in enumerate(hosts)}
        probe = {"tool": "iperf3", "launcher": [ip, "netns", "exec", "{host}"], "seconds": 1, "addresses": addresses}
        (tmp_path / "ofm.yaml").write_text(json.dumps({"probe": probe}))
        ofm("probe", "run", "--hosts", ",".join(hosts), "--out", tmp_path / "r.csv", "-c", tmp_path / "ofm.yaml")
    report = ofm("probe", "analyze", tmp_path / "r.csv", "--json")
    assert named(report, "sender", "receiver") == [hosts[2]] and report["evidence"][0]["retested"]


def test_a_slow_link_is_named_moved_and_proved_restored(site):
    running = site(clos(leaves=4, spines=4, hosts=4)).serve()
    results = running.folder / "r.csv"
    running.plant.throttle("leaf2:6", 0.5)
    assert "limit" in running.ofm("probe", "run", "--out", results, "--max-seconds", "0", expect=1)["stopped"]
    running.ofm("probe", "run", "--out", results, "--sample", "5")
    assert running.ofm("probe", "run", "--out", results)["resumed"] >= 5 * 16
    assert running.ofm("probe", "run", "--out", results)["measured"] == 0
    assert named(running.ofm("probe", "analyze", results), "link", "switch") == ["leaf2:6 - spine2:2"]
    without_routes = ofm("probe", "analyze", results, "--fabric", running.folder / "fabric", "--json")
    assert named(without_routes, "link", "switch") == [f"leaf2:{4 + n} - spine{n}:2" for n in range(1, 5)]
    mirrors = running.mirrors()
    assert not running.ofm("probe", "confirm", "spine2:2", expect=1)["kept"]
    assert (running.mirrors(), running.ofm("status")["failed"]) == (mirrors, [])
    assert running.ofm("probe", "confirm", "leaf2:6")["gbps"] == pytest.approx({"before": 200, "after": 400}, rel=0.03)


def test_a_slow_switch_is_named_and_an_operation_can_end_with_a_probe(site):
    running = site(clos(leaves=4, spines=4, hosts=4)).serve()
    running.plant.throttle("spine3", 0.4)
    running.ofm("probe", "run", "--out", running.folder / "r.csv")
    assert named(running.ofm("probe", "analyze", running.folder / "r.csv"), "link", "switch") == ["spine3"]
    assert running.ofm("replace", "spine3", "--probe")["report"]["probe"]["verdict"] == "restored"
    assert running.ofm("restore", "spine3", "--probe", expect=1)["report"]["probe"]["verdict"] == "slow"


def test_a_shared_bottleneck_needs_its_control_and_errors_stop_a_run(site):
    running = site(clos(leaves=4, spines=1, hosts=4))

    def verdict(rival, control):
        return running.ofm("probe", "bottleneck", "host1,host5", rival, "--control", control)["verdict"]

    assert verdict("host2,host6", "host9,host13") == "shared"
    assert verdict("host9,host13", "host10,host14") == "not shared"
    assert verdict("host2,host6", "host3,host7") == "cannot tell"
    running.plant.kill("spine1")
    assert (
        "no path"
        in running.ofm("probe", "run", "--out", running.folder / "r.csv", "--max-errors", "3", expect=1)["stopped"]
    )


def test_opensms_own_routes_give_the_path(site):
    running = site(clos(), opensm=True, probe={"tool": "perftest"})
    routing, routes = routes_of(SiteView(running.config))
    path = routing.path(Port("host1", "1"), Port("host8", "1"), routes)
    assert [port.device.rstrip("12345") for port in path] == ["host", "leaf", "spine", "leaf"]
