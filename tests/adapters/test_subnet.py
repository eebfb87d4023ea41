import json
import signal

import pytest

from ofm.model.plant import Port
from tests.support.fabrics import clos
from tests.support.mock_http import mock_http
from tests.support.waiting import until


def test_the_webhook_is_told_the_links_and_is_asked_until_it_has_converged(site):
    statuses = iter([202, 200])
    with mock_http(lambda request: (next(statuses), {})) as hook:
        running = site(subnet={"kind": "webhook", "url": hook.url, "token": "s3"}).serve()
        assert running.ofm("fault", "leaf3")["pending"] == []
    told = json.loads(hook.requests[-1].body)
    assert (len(told["up"]), len(told["down"]), len(hook.requests)) == (8, 8, 2)
    assert hook.requests[0].headers["Authorization"] == "Bearer s3"


def test_ufm_is_pending_until_it_lists_the_new_links(site):
    links = []

    def listing(request):
        if request.path != "/ufmRestV3/resources/links":
            return 404, {}
        return 200, [
            {
                f"{side}_{key}": value
                for side, end in zip(("source", "destination"), link, strict=True)
                for key, value in (
                    ("guid", "0c42a1"),
                    ("port", end.name),
                    ("port_node_description", f"{end.device}:1/1/1"),
                )
            }
            for link in links
        ]

    with mock_http(listing) as ufm:
        running = site(clos(), subnet={"kind": "ufm", "url": ufm.url, "token": "t", "timeout": 0.3}).serve()
        links[:] = running.plant.links_up()
        operation = running.ofm("fault", "leaf3")
        assert operation["pending"] == ["subnet"]
        links[:] = running.plant.links_up()
        until(lambda: not running.ofm("history", operation["id"])["pending"])


def test_a_frozen_opensm_is_not_taken_for_a_converged_one(site):
    running = site(opensm=True)
    running.edit(lambda settings: settings["subnet"].update(timeout=1.5))
    running.serve()
    opensm = running.lab.subnet.managers[0]
    opensm.send_signal(signal.SIGSTOP)
    operation = running.ofm("fault", "leaf3")
    assert (operation["state"], operation["pending"], operation["bindings"]) == (
        "done",
        ["subnet"],
        {"leaf3": "spare-leaf1"},
    )
    opensm.send_signal(signal.SIGCONT)
    until(lambda: not running.ofm("history", operation["id"])["pending"])


@pytest.mark.parametrize("victim", ["leaf1", "spine2", "leaf1:1", "core1"])
def test_opensm_converges_even_when_its_own_leaf_or_link_moves(site, victim):
    running = site(clos(units=2, cores=2), opensm=True).serve()
    running.plant.kill(victim)
    operation = running.ofm("fault", victim)
    assert (operation["state"], operation["pending"], operation["notes"]) == ("done", [], [])


def test_under_real_opensm_a_hung_switch_is_found_and_a_hung_spare_is_passed_over(site):
    detection = {"mode": "auto", "subnet_interval": 0.3, "interval": 0.1, "hold_down": 0.2}
    running = site(clos(spares=2), opensm=True, detection=detection, light_timeout=2)
    running.edit(lambda settings: settings["subnet"].update(timeout=3))
    running.serve().plant.hang("spare-leaf1")
    running.plant.hang("leaf3")
    until(lambda: running.ofm("status")["bindings"] == {"leaf3": "spare-leaf2"})


def alerts_of(running):
    return {alert["name"]: alert["message"] for alert in running.ofm("status")["alerts"]}


def test_real_diagnostics_show_errors_a_narrow_link_and_a_dead_direct_cable(site):
    quick = {"detection": {"mode": "shadow", "subnet_interval": 0.5}, "health": {"counter_interval": 0.5}}
    running = site(clos(direct_hosts=True, spines=3), opensm=True, **quick).serve()
    until(lambda: running.daemon.leader.health.sickness.counters_at)
    assert running.ofm("status")["capacity"] == 1
    running.plant.damage("leaf2:3", 500)
    running.plant.cut("host8:1")
    until(lambda: len(alerts_of(running)) == 2)
    running.lab.subnet.managers[0].send_signal(signal.SIGSTOP)  # Its next sweep would widen the link again.
    running.lab.subnet.run(running.lab.manager_port, "ibportstate", "-D", "0,1", "4", "width", "1")
    until(lambda: len(alerts_of(running)) == 3)
    alerts = alerts_of(running)
    assert "500 errors" in alerts["sick/leaf2:3"] and "(1x 2.5), not 10" in alerts["sick/leaf1:4 - spine2:1"]
    assert "no OCS can help" in alerts["link/host8:1 - leaf4:2"] and running.ofm("status")["hosts"]["cut"] == ["host8"]


def test_ufms_counters_and_rates_are_read_and_a_host_that_it_cannot_name_is_still_up(site):
    fabric, errors = clos(direct_hosts=True, spines=3), {}
    guids = {name: f"{number:016x}" for number, name in enumerate(fabric.plant.devices, 1)}
    names = {end: f"{guids[end.device]}_{end.name}" for link in fabric.links for end in link}

    def end(side, port):
        description = "MT4129 ConnectX7" if port.device.startswith("host") else f"{port.device}:1"
        return {
            f"{side}_guid": guids[port.device],
            f"{side}_port": port.name,
            f"{side}_port_node_description": description,
        }

    def ufm(request):
        counters = {n: {"statistics": {"Infiniband_SymbolErrors": errors.get(str(p), 7)}} for p, n in names.items()}
        speeds = {name: "HDR" if str(port) in ("leaf1:4", "spine2:1") else "NDR" for port, name in names.items()}
        return 200, {
            "resources/links": [end("source", a) | end("destination", b) for a, b in fabric.links],
            "resources/ports": [{"name": n, "active_speed": s, "active_width": "4x"} for n, s in speeds.items()],
            "monitoring/session/0/data": {"2026-01-01 00:00:00": {"Port": counters}},
        }[request.path.removeprefix("/ufmRestV3/")]

    with mock_http(ufm) as server:
        running = site(
            fabric, subnet={"kind": "ufm", "url": server.url, "token": "t"}, health={"counter_interval": 0.2}
        )
        running.serve()
        assert "200 Gb/s (4x 50), not 400" in until(lambda: alerts_of(running))["sick/leaf1:4 - spine2:1"]
        errors["host3:1"] = 307
        assert "host3:1 has received 300" in until(lambda: alerts_of(running).get("sick/host3:1 - leaf2:1"))
        assert running.ofm("status")["capacity"] == 1


WATCHING = {"mode": "auto", "subnet_interval": 0.5, "interval": 0.1, "hold_down": 0.5}


def test_links_that_a_dead_opensm_has_not_put_into_service_are_down_and_one_alert(site):
    running = site(clos(), opensm=True, detection=WATCHING).serve()
    running.lab.subnet.managers[0].kill()
    assert "sminfo" in until(lambda: alerts_of(running).get("subnet"))
    for action in (running.plant.hang, running.plant.mend):
        action("spine2")
    until(lambda: "not put them into service" in alerts_of(running)["subnet"])
    assert (list(alerts_of(running)), running.ofm("status")["capacity"], running.ofm("history")) == (
        ["subnet"],
        0.75,
        [],
    )


def test_losing_the_port_that_reads_the_subnet_is_an_alert(site):
    running = site(clos(), opensm=True, detection=WATCHING).serve()
    running.ofm("quarantine", running.lab.manager_port.device)
    assert "shows none of the fabric's links" in until(lambda: alerts_of(running).get("subnet"))


def test_a_leaf_that_cuts_the_subnet_manager_off_condemns_no_spine(site):
    running = site(clos(spines=3), opensm=True, detection=WATCHING).serve()
    running.plant.cut_fibers |= {(Port("leaf1", name), "rx") for name in "34"}
    running.plant.cut("leaf1:5", "rx")
    until(lambda: set(alerts_of(running)) == {"subnet", "link/leaf1"})
    status = running.ofm("status")
    assert (status["capacity"], status["hosts"]["cut"]) == (running.plant.capacity(), ["host1", "host2"])
    running.plant.kill("leaf3")
    until(lambda: running.ofm("status")["bindings"] == {"leaf3": "spare-leaf1"})


def test_opensm_converges_when_its_own_host_trades_leaves_with_another(site):
    running = site(clos(spines=4, extra=0, spares=0), opensm=True)
    running.edit(lambda settings: settings["subnet"].update(timeout=10))
    running.serve()
    assert running.ofm("isolate", "t1", "--hosts", "host2,host8")["pending"] == []
    assert running.ofm("release", "t1")["pending"] == []
