import contextlib
import os
import resource
import signal
import threading

import httpx
import pytest

from tests.support.fabrics import clos
from tests.support.mock_http import mock_http
from tests.support.site import answers, ofm
from tests.support.waiting import until

SWAPPED = {"leaf1": "spare-leaf1"}


def report(running, device="leaf1", url=None):
    with contextlib.suppress(httpx.HTTPError):
        return running.http("POST", "/v1/faults", url=url, json={"device": device})


def finished(running, url=None):
    return [
        op
        for op in running.http("GET", "/v1/operations", url=url).json()
        if not op["pending"] and op["state"] != "running"
    ]


@pytest.mark.parametrize("step", ["before_change", "after_change", "read_back", "subnet", "publish", "undo"])
def test_after_kill_9_at_any_step_the_next_start_finishes_or_undoes(site, tmp_path, step):
    victims = []

    def strike(now):
        if now == step and victims:
            process = victims.pop()
            process.kill()
            process.wait()

    def at_switch(now):
        changed = first.changes > 0
        strike("read_back" if now == "read" and changed else "undo" if now == "before_change" and changed else now)

    scontrol = tmp_path / "scontrol"
    scontrol.write_text(f'#!/bin/sh\nif rm "{tmp_path}/armed" 2>/dev/null; then kill -9 $PPID; fi\n')
    scontrol.chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    publish = [{"engine": "slurm", "params": {"topologyConfigPath": "topology.conf", "reconfigure": True}}]
    with mock_http(lambda request: (strike("subnet"), (200, {}))[1]) as hook:
        running = site(clos(units=2), subnet={"kind": "webhook", "url": hook.url}, publish=publish)
        first, mirrors = running.lab.switches["ocs1"], running.mirrors()
        victims.append(process := running.spawn(env=env))
        first.on_step, running.lab.switches["ocs2"].behavior.refusing = at_switch, step == "undo"
        if step == "publish":
            (tmp_path / "armed").touch()
        if step == "undo":
            running.ofm("replace", "leaf1", expect=1)
        else:
            running.plant.kill("leaf1")
            assert report(running) is None
        assert process.wait() == -signal.SIGKILL
        victims.clear()
        running.spawn(env=env)
        (operation,) = until(lambda: finished(running))
    assert running.ofm("status")["drift"] == []
    if step == "undo":
        assert (operation["state"], running.mirrors()) == ("rolled_back", mirrors)
    else:
        assert (operation["state"], operation["bindings"], running.plant.capacity()) == ("done", SWAPPED, 1)
        assert "spare-leaf1" in running.published()


def test_on_a_full_disk_no_light_moves_and_no_history_is_lost(site):
    running = site(clos())
    process = running.spawn()
    running.ofm("fault", "spine1")
    mirrors = running.mirrors()
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    assert "cannot be used" in running.ofm("fault", "leaf1", expect=1)["error"]
    assert running.mirrors() == mirrors
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert running.ofm("fault", "leaf1")["bindings"] == SWAPPED
    assert len(running.ofm("history")) == 2


@pytest.fixture
def pair(site, postgres):
    running = site(clos(spares=2), state=postgres.url, lease=2)
    leader = running.spawn()
    config, url = running.twin()
    running.spawn(config, url)
    assert not answers(f"{url}/readyz") and report(running, url=url).status_code == 503
    return running, leader, url


def test_the_standby_finishes_what_a_killed_leader_began(pair, monkeypatch):
    running, leader, standby = pair
    running.lab.switches["ocs1"].on_step = lambda step: step == "after_change" and leader.kill()
    report(running)
    (operation,) = until(lambda: finished(running, standby))
    assert (operation["state"], operation["bindings"]) == ("done", SWAPPED)
    monkeypatch.setenv("OFM_URL", f"{running.url},{standby}")
    until(lambda: answers(f"{standby}/readyz"))
    assert ofm("fault", "leaf2", "-c", running.config, "--json")["bindings"] == {"leaf2": "spare-leaf2"}


def test_a_frozen_leader_that_wakes_in_mid_operation_moves_no_light(pair):
    running, leader, standby = pair
    switch, frozen = running.lab.switches["ocs1"], threading.Event()

    def freeze_on_its_first_look(step):
        if not frozen.is_set():
            leader.send_signal(signal.SIGSTOP)
            frozen.set()

    running.edit(lambda settings: settings["detection"].update(interval=3600))
    running.ofm("reload")
    switch.on_step = freeze_on_its_first_look
    outcome = []
    asker = threading.Thread(target=lambda: outcome.append(report(running, "leaf1")))
    asker.start()
    until(lambda: answers(f"{standby}/readyz") and finished(running, standby))
    assert report(running, "leaf2", standby).json()["bindings"] == {"leaf2": "spare-leaf2"}
    changes = switch.changes
    leader.send_signal(signal.SIGCONT)
    asker.join()
    until(lambda: not answers(f"{running.url}/readyz"))
    assert [outcome[0].status_code, report(running, "leaf3").status_code] == [503, 503]
    assert switch.changes == changes


def test_the_standby_reads_the_tables_that_the_leader_was_reloaded_with(pair):
    running, leader, standby = pair
    devices, fibers = (running.folder / "fabric" / name for name in ("devices.csv", "fibers.csv"))
    devices.write_text(devices.read_text() + "new-leaf,leaf,,yes\n")
    fibers.write_text(fibers.read_text() + "".join(f"new-leaf,{n},ocs1,{150 + n},{350 + n}\n" for n in range(1, 5)))
    running.ofm("reload")
    running.ofm("replace", "leaf1", "--with", "new-leaf", "--force")
    leader.kill()
    until(lambda: answers(f"{standby}/readyz"))
    assert running.http("GET", "/v1/fabric", url=standby).json()["bindings"] == {"leaf1": "new-leaf"}
