"""Small input that once cost gigabytes. Each command runs with 2 GiB of address space, and is ended if it spins."""

import json
import os
import random
import resource
import socket
import subprocess
import time
import zipfile

import openpyxl
import pytest

from ofm.model.operation import Operation
from tests.support.services import certificate
from tests.support.site import OFM
from tests.support.waiting import until

DEVICES = [("name", "kind"), *((f"h{n}", "host") for n in range(20_000))]
LINKS = "a_device,a_port,b_device,b_port\n"


def capped(*arguments, expect=0):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    env = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [OFM, *map(str, arguments), "--json"], capture_output=True, text=True, preexec_fn=cap, env=env
    )
    assert done.returncode == expect and "Traceback" not in done.stderr, done.stderr[-2000:]
    return json.loads(done.stdout)


def tree(*nodes):
    return {"plugin": "topology/tree", "nodes": nodes}


@pytest.mark.parametrize(
    ("topologies", "message"),
    [
        ({"a": tree("x" * 1500 + "[1-999999]")}, "more than 255 characters"),
        ({f"t{n}": tree(f"n{n}x[1-999999]") for n in range(60)}, "more than 5,000,000 hosts"),
        ({"a": tree("[1-9]" * 100_000)}, "brackets"),
        (
            {f"t{n}": {**tree("I21"), "plugin": "topology/block", "blockSizes": [1, 65536]} for n in range(900)},
            "blocks",
        ),
        ({f"t{n}": tree("x" * 240 + "[1-999999]", "I21") for n in range(4)}, ""),
    ],
    ids=["long names", "many lists", "many brackets", "padding", "within the limits"],
)
def test_a_small_request_cannot_cost_much(tmp_path, topologies, message):
    request = {"provider": {"name": "test", "params": {"modelFileName": "small-tree.yaml"}}}
    (tmp_path / "r.json").write_text(json.dumps({**request, "engine": {"params": {"topologies": topologies}}}))
    answer = capped("publish", tmp_path / "r.json", expect=2 if message else 0)
    assert message in answer["error"] if message else answer["output"].count("nodes: I21") == 4


@pytest.mark.parametrize("stray", ["formatted", "in every row", "in one row"])
def test_a_workbook_with_a_cell_in_the_last_column_reads_or_names_the_row(tmp_path, stray):
    book = openpyxl.Workbook()
    book.create_sheet("links").append(LINKS.strip().split(","))
    sheet = book.create_sheet("devices")
    for number, row in enumerate(DEVICES, 1):
        sheet.cell(number, 1, row[0]), sheet.cell(number, 2, row[1])
        if stray == "formatted":
            sheet.cell(number, 16384).number_format = "0.00"
        elif stray == "in every row" or number == 7:
            sheet.cell(number, 16384, "note")
    book.save(tmp_path / "fabric.xlsx")
    if stray == "in one row":
        assert "sheet devices, row 7" in capped("check", tmp_path / "fabric.xlsx", expect=2)["error"]
    else:
        assert capped("check", tmp_path / "fabric.xlsx")["counts"]["host"] == 20_000


def test_a_workbook_that_unpacks_out_of_all_proportion_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "fabric.xlsx", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("xl/sharedStrings.xml", "<si/>" * 10_000_000)
    assert "unpacks to 47 MiB" in capped("check", tmp_path / "fabric.xlsx", expect=2)["error"]


@pytest.mark.parametrize("delimiter", ",;")
def test_thousands_of_trailing_delimiters_cost_nothing(tmp_path, delimiter):
    tail = delimiter * 16_000
    rows = "".join(f"h{n}{delimiter}host{tail * (n < 50)}\n" for n in range(30_000))
    (tmp_path / "devices.csv").write_text(f"Hall B{tail}\n" * 6 + f"name{delimiter}kind{tail}\n{rows}")
    (tmp_path / "links.csv").write_text(LINKS)
    assert capped("check", tmp_path)["counts"]["host"] == 30_000


@pytest.mark.parametrize(("peers", "suspects"), [(1, []), (6, [{"kind": "sender", "name": "h17"}])])
def test_probes_among_many_hosts_cost_what_their_rows_do(tmp_path, peers, suspects):
    noise = random.Random(1)
    rows = (
        f"h{a},h{(a + step) % 8000},{noise.gauss(380, 5) / (2 if a == 17 else 1):.1f}\n"
        for a in range(8000)
        for step in range(1, peers + 1)
    )
    (tmp_path / "r.csv").write_text("src,dst,gbps\n" + "".join(rows))
    report = capped("probe", "analyze", tmp_path / "r.csv", "--html", tmp_path / "r.html", expect=0)
    assert (report["hosts"], report["suspects"]) == (8000, suspects)


def test_a_long_history_needs_a_token_and_then_comes_whole(site):
    running = site().serve()
    made = [Operation(f"op-{n}", "sync", "done", n) for n in range(1205)]
    running.daemon.journal.record(made)

    def ids(query, token=""):
        return [operation["id"] for operation in running.http("GET", f"/v1/operations?{query}", token).json()]

    assert running.http("GET", "/v1/operations?limit=10000", None).status_code == 401
    assert ids("limit=10000") == [operation.id for operation in made]
    assert ids("limit=45&before=op-1000", None) == [f"op-{n}" for n in range(955, 1000)]


def test_strangers_cannot_crowd_out_the_sites_own_request(site):
    running = site(requestAggregationDelay="1h").serve()

    def ask(body):
        return running.http("POST", "/v1/generate", None, json=body).status_code

    bulky = [{"provider": {"name": "test", "params": {"description": f"{n}" + "x" * (7 << 20)}}} for n in range(3)]
    assert [*map(ask, bulky), ask({"nodes": "x" * (9 << 20)})] == [202, 202, 429, 413]
    assert {ask({"provider": {"name": "test", "params": {"description": str(n)}}}) for n in range(101)} == {202, 429}
    assert ask({"engine": {"params": {"topologyConfigPath": "topology.conf"}}}) == 202


@pytest.mark.parametrize("tls", [False, True])
def test_idle_connections_neither_stop_a_failover_nor_stay(site, tmp_path, tls):
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard := resource.getrlimit(resource.RLIMIT_NOFILE)[1], hard))
    cert, key = certificate(tmp_path, "server")
    running = site(**({"ssl": {"cert": str(cert), "key": str(key), "ca_cert": str(cert)}} if tls else {}))
    url = running.url.replace("http", "https" if tls else "http")
    process = running.spawn(url=url, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)))
    idle = [socket.create_connection(("127.0.0.1", running.port)) for _ in range(1050)]
    try:
        for connection in () if tls else idle[-10:]:
            connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: loc")
        assert running.http("POST", "/v1/faults", url=url, json={"device": "leaf3"}).json()["state"] == "done"
        assert "Too many open files" not in (running.folder / "serve.log").read_text()
        until(lambda: time.sleep(0.2) or len(os.listdir(f"/proc/{process.pid}/fd")) < 100, 60)
    finally:
        for connection in idle:
            connection.close()
