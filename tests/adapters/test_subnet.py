import json
import signal

import pytest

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
        assert request.path == "/ufmRestV3/resources/links"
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
