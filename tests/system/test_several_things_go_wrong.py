"""The real daemon, drivers and programs. What hangs here hangs for longer than a test waits."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ofm.errors import StoreError
from tests.support.fabrics import clos
from tests.support.site import ofm
from tests.support.waiting import until

QUICK = {"mode": "auto", "interval": 0.1, "hold_down": 0.2}
TO_SLURM = [{"engine": "slurm", "params": {"topologyConfigPath": "topology.conf", "reconfigure": True}}]


def links_of(running, device):
    return sum(device in (wire.a.device, wire.b.device) for wire in running.plant.links_up())


@pytest.fixture
def scontrol(tmp_path, monkeypatch):
    """Shows a job on host1, and keeps a log. It hangs while the file `hang` exists."""
    (tmp_path / "scontrol").write_text(f"""#!/bin/sh
cd "{tmp_path}"
echo "$@" >> calls
while [ -e hang ]; do sleep 0.1; done
[ "$1" = show ] || exit 0
reason=$(grep -o 'Reason=.*' calls | head -n 1)
for n in $(seq 16); do echo "NodeName=host$n State=$([ $n = 1 ] && echo ALLOCATED || echo IDLE) $reason"; done
""")
    (tmp_path / "scontrol").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    yield tmp_path
    (tmp_path / "hang").unlink(missing_ok=True)


@pytest.mark.parametrize("protocol", ["restconf", "netconf"])
def test_a_hung_ocs_keeps_back_only_its_own_links(site, protocol):
    running = site(clos(spines=4, hosts=4, units=4), protocol)
    running.edit(lambda settings: settings["switches"]["ocs4"].update(timeout=600))
    running.serve()
    release = running.hold("ocs4", "read")
    running.plant.kill("leaf1")
    operation = running.ofm("fault", "leaf1")
    assert (operation["state"], operation["pending"], links_of(running, "spare-leaf1")) == ("done", ["switch:ocs4"], 6)
    assert running.ofm("status")["capacity"] == running.plant.capacity() < 1
    release()
    until(lambda: not running.ofm("status")["pending"])
    assert running.plant.capacity() == 1 and "host[1-4]" in running.published()


def test_a_failover_is_finished_when_the_reply_to_one_restconf_delete_is_lost(site):
    running = site()
    behavior = running.lab.switches["ocs1"].behavior
    behavior.patch = "none"
    running.serve().plant.kill("leaf3")
    behavior.lost_replies = 1
    operation = running.ofm("fault", "leaf3")
    assert (operation["state"], operation["pending"], behavior.lost_replies) == ("done", [], 0)
    assert running.plant.capacity() == 1


def test_a_second_leaf_is_restored_and_published_while_opensm_is_frozen(site):
    running = site(clos(leaves=8, spares=2), opensm=True, detection=QUICK)
    running.edit(lambda settings: settings["subnet"].update(timeout=600))
    running.serve()
    running.lab.subnet.managers[0].send_signal(signal.SIGSTOP)
    for dead, spare in (("leaf3", "spare-leaf1"), ("leaf4", "spare-leaf2")):
        running.plant.kill(dead)
        until(lambda spare=spare: spare in running.published(), 40)
    assert [entry["step"] for entry in running.ofm("status")["pending"]].count("subnet") == 2
    running.lab.subnet.managers[0].send_signal(signal.SIGCONT)
    until(lambda: not running.ofm("status")["pending"])


def test_a_second_leaf_is_restored_and_the_file_is_written_while_scontrol_hangs(site, scontrol):
    running = site(clos(leaves=8, spares=2), detection=QUICK, publish=TO_SLURM).serve()
    (scontrol / "hang").touch()
    for dead, spare in (("leaf3", "spare-leaf1"), ("leaf4", "spare-leaf2")):
        running.plant.kill(dead)
        until(lambda spare=spare: spare in running.published(), 40)
    (scontrol / "hang").unlink()
    until(lambda: not running.ofm("status")["pending"])
    assert (scontrol / "calls").read_text().splitlines()[-1] == "reconfigure"


def test_a_failover_passes_a_plan_that_does_not_end_and_a_dead_planner_is_a_refusal(site):
    running = site(clos(spines=4))
    process = running.spawn()
    running.ofm("reshape", "ring", "--dry-run")
    threads = Path(f"/proc/{process.pid}/task").iterdir()
    (planner,) = [int(child) for thread in threads for child in (thread / "children").read_text().split()]
    os.kill(planner, signal.SIGSTOP)
    with ThreadPoolExecutor() as callers:
        asked = callers.submit(running.http, "POST", "/v1/operations", json={"kind": "reshape", "shape": "ring"})
        assert running.ofm("fault", "leaf1")["state"] == "done" and not asked.done()
        os.kill(planner, signal.SIGKILL)
        assert "The planner ended" in asked.result().json()["reason"]
    assert running.ofm("reshape", "ring")["state"] == "done"


def test_a_reload_during_a_drain_tells_the_caller_and_releases_the_hosts(site, scontrol):
    running = site(clos(leaves=8), publish=TO_SLURM).serve()
    with ThreadPoolExecutor() as callers:
        body = {"kind": "replace", "role": "leaf1", "drain": True}
        asked = callers.submit(running.http, "POST", "/v1/operations", json=body)
        until(lambda: "State=DRAIN" in (scontrol / "calls").read_text())
        running.ofm("reload")
        reply = asked.result(60)
    assert (reply.status_code, reply.json()["state"], "reloaded" in reply.json()["reason"]) == (409, "refused", True)
    until(lambda: "State=UNDRAIN" in (scontrol / "calls").read_text())


def test_sigterm_during_a_drain_tells_the_caller(site, scontrol):
    running = site(clos(leaves=8), publish=TO_SLURM)
    process = running.spawn()
    with ThreadPoolExecutor() as callers:
        body = {"kind": "replace", "role": "leaf1", "drain": True}
        asked = callers.submit(running.http, "POST", "/v1/operations", json=body)
        until(lambda: "State=DRAIN" in (scontrol / "calls").read_text())
        process.terminate()
        assert (asked.result(60).status_code, asked.result().json()["state"]) == (409, "refused")
    process.wait(60)
    assert "Traceback" not in (running.folder / "serve.log").read_text()


def test_a_clock_that_steps_back_an_hour_stops_nothing(site, tmp_path):
    if not (library := next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)):
        pytest.skip("libfaketime is not installed; see .ci/services")
    (offset := tmp_path / "offset").write_text("+0")
    faked = {"FAKETIME_TIMESTAMP_FILE": str(offset), "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    running = site(detection=QUICK)
    running.spawn(env={"LD_PRELOAD": str(library), **faked})
    before = running.ofm("fault", "spine1")
    request = {"provider": {"name": "fabric"}, "engine": {"name": "slurm"}}
    uid = running.http("POST", "/v1/generate", json=request).text
    offset.write_text("-1h")
    running.plant.kill("leaf3")
    until(lambda: "spare-leaf1" in running.published())
    until(lambda: running.http("GET", f"/v1/topology?uid={uid}").status_code == 200)
    assert running.ofm("history")[-1]["created"] < before["created"]


def test_the_demo_waits_for_links_that_train():
    operation = ofm("demo", "--fail", "leaf3", "--link-training", "3", "--json")
    assert (operation["bindings"], operation["pending"]) == ({"leaf3": "spare-leaf1"}, [])
    assert operation["report"]["capacity"]["after"] == 1 and operation["timings_ms"]["total"] > 2900


def test_a_controller_that_has_lost_its_state_still_stops(site, monkeypatch):
    running = site().serve()
    controller = running.daemon.leader.controller

    def gone(*_):
        raise StoreError("The state is gone.")

    for call in ("record", "get"):
        monkeypatch.setattr(running.daemon.journal, call, gone)
    assert running.http("POST", "/v1/faults", json={"device": "leaf3"}).status_code >= 500
    running.daemon.retire()
    assert controller.runtime.closed
