"""The console in a real Chromium. Set OFM_SCREENSHOTS to a folder to keep pictures."""

import json
import os
import subprocess
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright

from adapters.files.fabric_writer import write_fabric
from api.lab.emulated_site import free_port
from ofm.design.clos import Design, build
from ofm.model.fabric import Fabric
from ofm.model.plant import Device, Link, Plant, Port
from tests.support.services import program
from tests.support.site import OFM, answers, ofm
from tests.support.waiting import until

SIZES = {"phone": (390, 844), "tablet": (820, 1180), "desktop": (1600, 1000)}
expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=flags)
        opened, errors, addresses = browser.new_page(viewport={"width": 1600, "height": 1000}), [], []
        opened.on("pageerror", lambda error: errors.append(error))
        opened.on("request", lambda request: addresses.append(request.url))
        yield opened
        browser.close()
    assert not errors and all(url.startswith("http://127.0.0.1:") for url in addresses)


def photograph(page, name):
    if folder := os.environ.get("OFM_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def sign_in(page, token):
    page.get_by_role("button", name="Sign in").click()
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def box(page, label):
    return page.locator("#picture").get_by_role("button", name=label, exact=True)


def test_an_operator_signs_in_kills_a_leaf_and_isolates_a_tenant(page):
    command = [OFM, "demo", "--serve", "--json", "--subnet", "none", "--port", str(free_port())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            links = json.loads("".join(iter(demo.stdout.readline, "}\n")) + "}")
            until(lambda: answers(links["url"]))
            page.goto(links["url"])
            expect(page.get_by_text("Sign in as an operator")).to_be_visible()
            sign_in(page, links["console"].partition("#token=")[2])
            page.get_by_label("a click kills").check()
            box(page, "leaf3").click()
            expect(box(page, "spare-leaf1, as leaf3, stand-in")).to_be_visible()
            expect(box(page, "leaf3, failed")).to_be_visible()
            expect(page.locator("#timeline")).to_contain_text("failover leaf3: done")
            photograph(page, "failover")

            page.get_by_label("a click kills").uncheck()
            box(page, "spine1").focus()
            page.keyboard.press("ArrowRight")
            page.keyboard.press("Enter")
            expect(page.locator("#details")).to_contain_text("spare-leaf1:6")
            page.get_by_label("Optical switch").select_option("ocs1")
            expect(page.locator("#pairs tbody tr")).to_have_count(128)

            page.get_by_label("Action").select_option("isolate")
            page.get_by_label("Tenant", exact=True).fill("acme")
            page.get_by_label("Hosts, such as").fill("host[1-2]")
            page.get_by_role("button", name="Plan", exact=True).click()
            expect(page.locator("#review")).to_contain_text("subnet of its own")
            assert ofm("status", "-c", links["config"], "--json")["tenants"] == {}
            photograph(page, "plan")
            page.get_by_role("button", name="Apply", exact=True).click()
            expect(box(page, "host1, tenant acme")).to_be_visible()
            for name, (width, height) in SIZES.items():
                page.set_viewport_size({"width": width, "height": height})
                page.emulate_media(color_scheme="dark" if name == "tablet" else "light")
                until(
                    lambda: page.evaluate(
                        "Math.abs(document.querySelector('svg').viewBox.baseVal.width - picture.clientWidth) < 2"
                    )
                )
                assert page.evaluate("document.documentElement.scrollWidth") <= width
                photograph(page, name)
        finally:
            demo.terminate()


def test_a_name_is_text_a_viewer_only_views_and_a_lost_connection_catches_up(page, site):
    name = "<script>throw 1</script>"
    devices = [Device(name, "leaf"), Device("host1", "host")]
    running = site(Fabric(Plant(devices, {}), (Link.between(Port(name, "1"), Port("host1", "<img>")),)))
    server = running.spawn()
    page.goto(running.url)
    sign_in(page, running.ofm("token", "create", "guest")["token"])
    expect(page.get_by_role("button", name="Sign out guest (viewer)")).to_be_visible()
    box(page, f"{name}, unknown").click()
    expect(page.locator("#details h2")).to_have_text(name)
    expect(page.locator("#details button, #action:visible, main script, main img")).to_have_count(0)
    server.kill()
    expect(page.locator("#lost")).to_contain_text("Connection lost")
    running.spawn()
    running.ofm("fault", "host1", expect=1)
    expect(box(page, "host1, failed")).to_be_visible()
    expect(page.locator("#lost")).to_be_hidden()


@pytest.mark.parametrize("gpus", [1024, 16384])
def test_a_large_fabric_is_grouped_and_can_be_opened(page, site, gpus):
    running = site(build(Design(gpus)))
    running.spawn()
    running.ofm("fault", "leaf7")
    page.goto(running.url)
    page.locator("#picture").get_by_role("button", name="host1 to").click()
    page.locator("#details").get_by_role("button", name="host2", exact=True).click()
    expect(page.locator("#details tbody tr")).to_have_count(8)
    assert page.locator("#picture *").count() < 2000
    photograph(page, f"gpus-{gpus}")


def test_draw_writes_the_same_picture_as_a_file(tmp_path):
    write_fabric(Fabric(Plant([Device("<script>", "leaf")], {}), ()), tmp_path)
    root = ElementTree.fromstring(ofm("draw", tmp_path))
    assert "<script>" in "".join(root.itertext()) and root.find(".//{*}script") is None
