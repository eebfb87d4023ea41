import ssl
import stat
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from adapters.stores.access import token_hash
from tests.support.fabrics import clos
from tests.support.services import certificate
from tests.support.waiting import until


def test_nothing_moves_without_a_token_and_each_role_has_its_limits(site):
    running = site().serve()
    assert stat.S_IMODE((running.folder / "ofm.token").stat().st_mode) == 0o600
    tokens = {
        role: running.ofm("token", "create", role, "--role", role)["token"]
        for role in ("viewer", "reporter", "operator")
    }
    calls = [
        ("GET", "/v1/fabric", None),
        ("POST", "/v1/faults", {"device": "leaf1", "dry_run": True}),
        ("POST", "/v1/operations", {"kind": "sync"}),
        ("GET", "/v1/audit", None),
    ]

    def statuses(token):
        return [running.http(method, path, token, json=body).status_code for method, path, body in calls]

    assert statuses(None) == [200, 401, 401, 401]
    assert statuses("wrong") == [401] * 4
    assert statuses(tokens["viewer"]) == [200, 403, 403, 403]
    assert statuses(tokens["reporter"]) == [200, 200, 403, 403]
    assert statuses(tokens["operator"]) == [200, 200, 200, 403]
    running.ofm("token", "revoke", "operator")
    assert statuses(tokens["operator"]) == [401] * 4
    trail = {(entry["actor"], entry["action"], entry["status"]) for entry in running.ofm("audit")}
    assert {("operator", "POST /v1/operations", 200), ("viewer", "POST /v1/faults", 403)} <= trail
    stored = b"".join(path.read_bytes() for path in running.folder.glob("ofm.db*"))
    assert not any(token.encode() in stored for token in (running.token, *tokens.values()))


def test_an_auth_section_closes_reading_too(site):
    running = site(auth={"tokens": [{"name": "ci", "role": "viewer", "sha256": token_hash("abc")}]}).serve()
    assert [running.http("GET", "/v1/fabric", token).status_code for token in (None, "abc")] == [401, 200]
    assert running.http("GET", "/healthz", None).text == "OK\n"
    assert not (running.folder / "ofm.token").exists()


def test_bodies_and_rates_past_their_limits_are_refused(site):
    running = site()
    running.edit(lambda settings: settings["http"].update(max_body_mib=1, changes_per_second=1))
    running.serve()
    assert running.http("POST", "/v1/faults", content=b" " * (1 << 20) + b"{}").status_code == 413
    assert running.http("POST", "/v1/faults", content="[" * 100_000).status_code == 400
    assert "body.device" in running.http("POST", "/v1/faults", json={}).json()["error"]
    assert 429 in {running.http("POST", "/v1/resume").status_code for _ in range(30)}
    assert running.http("GET", "/v1/fabric").status_code == 200


def test_concurrent_reports_share_out_the_spares(site):
    running = site(clos(spares=2), switching_s=0.01).serve()

    def report(n):
        key = {"Idempotency-Key": f"leaf{n % 4}"} if n < 8 else {}
        return running.http("POST", "/v1/faults", json={"device": f"leaf{n % 4 + 1}"}, headers=key).json()

    with ThreadPoolExecutor(16) as threads:
        answers = list(threads.map(report, range(16)))
    assert [answer["id"] for answer in answers[:4]] == [answer["id"] for answer in answers[4:8]]
    status = running.ofm("status")
    assert (sorted(status["bindings"].values()), status["drift"]) == (["spare-leaf1", "spare-leaf2"], [])


def test_tls_can_demand_a_client_certificate(site, tmp_path):
    authority = certificate(tmp_path, "ca")
    (cert, key), (client_cert, client_key) = (certificate(tmp_path, name, authority) for name in ("server", "client"))
    files = {"cert": cert, "key": key, "ca_cert": authority[0], "client_ca": authority[0]}
    files |= {"client_cert": client_cert, "client_key": client_key}
    running = site(ssl={name: str(path) for name, path in files.items()}).serve()
    assert running.ofm("status")["capacity"] == 1
    with pytest.raises(httpx.TransportError):
        httpx.get(f"https://127.0.0.1:{running.port}/healthz", verify=ssl.create_default_context(cafile=authority[0]))


def test_an_alertmanager_alert_waits_for_approval(site):
    running = site(detection={"mode": "approve", "hold_down": 0}).serve()
    alerts = [{"status": "firing", "labels": {"device": name}} for name in ("leaf3", "printer")]
    assert running.http("POST", "/v1/alertmanager", json={"version": "4", "alerts": alerts}).json()["ignored"] == [
        "printer"
    ]
    until(lambda: running.ofm("status")["proposals"])
    assert running.ofm("history") == []
    assert running.ofm("approve", "leaf3")["bindings"] == {"leaf3": "spare-leaf1"}
    assert {"alert", "operation"} <= {event["type"] for event in running.http("GET", "/v1/events").json()}


def test_one_resolved_alert_does_not_clear_another_and_both_outlast_a_restart(site):
    running = site(detection={"mode": "shadow"})
    process = running.spawn()

    def send(status, *fingerprints):
        alerts = [{"status": status, "labels": {"device": "leaf3"}, "fingerprint": each} for each in fingerprints]
        running.http("POST", "/v1/alertmanager", json={"alerts": alerts}).raise_for_status()
        return running.ofm("health", "leaf3")["devices"][0]["state"]

    assert send("firing", "a1", "b2") == "down"
    process.kill()
    process.wait()
    running.spawn()
    assert (send("resolved", "a1"), send("resolved", "b2"), send("firing", "a1")) == ("down", "up", "down")
    running.ofm("repair", "leaf3")
    assert running.ofm("status")["capacity"] == 1, "a person can take back a report whose end never came"


@pytest.mark.parametrize("recovered", [True, False])
def test_an_approval_stands_only_while_the_switch_is_still_dead(site, recovered):
    running = site(detection={"mode": "approve", "hold_down": 0, "interval": 3600}).serve()
    running.plant.kill("leaf3")
    (proposal,) = until(lambda: running.ofm("status")["proposals"])
    body = {"device": "leaf3", "checksum": proposal["checksum"]}
    reviewed = running.http("POST", "/v1/faults", json={**body, "dry_run": True}).json()["checksum"]
    running.plant.mend("leaf3") if recovered else None
    for _ in range(2):
        key = {"Idempotency-Key": "once"}
        reply = running.http("POST", "/v1/faults", json={**body, "checksum": reviewed}, headers=key)
        assert ("Nothing is proposed" in reply.text, reply.status_code) == (recovered, 404 if recovered else 200)
    assert len(running.ofm("history")) == (not recovered)
