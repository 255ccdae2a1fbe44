"""The published vectors hold for the SDK and for the portal."""

import base64
import json
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from pathlib import Path

import pytest
from fastapi import FastAPI, Response

from errata_sdk import ErrataMiddleware, InvalidReplayError, set_user, verify_replay
from errata_sdk.chains import derived_key, seed_of
from errata_sdk.digests import body_sha256
from replay.models import Operation
from replay.operations.folding import catch_up
from replay.transport.signing import header_signature, webhook_id
from tests.sdk.peers import serving

VECTORS = json.loads((Path(__file__).parents[2] / "docs/reference/protocol-vectors.json").read_text())


def without(record, *names):
    return {name: value for name, value in record.items() if name not in names}


def test_the_sdk_makes_the_report_the_count_and_the_success_of_the_request(make_errata, portal):
    request, app, statuses = VECTORS["request"], FastAPI(), iter([500, 201])
    errata = make_errata(service=request["service_name"], environment=request["environment"])
    app.add_middleware(ErrataMiddleware, errata=errata)

    @app.post("/orders")
    def order():
        set_user(request["user_id"])
        return Response(status_code=next(statuses))

    with serving(app) as client:
        for _ in range(2):
            connection = HTTPConnection(client.base_url.host, client.base_url.port)
            connection.request(request["method"], request["target"], request["body"], request["headers"])
            connection.getresponse().read()
            connection.close()
        [log], [success] = portal.wait_for_logs(), portal.wait_for_successes()
        errata.close(60)

    context = without(log["request_context"], "started_at")
    context["headers"] = without(context["headers"], "accept-encoding", "content-length")
    assert without(log, "event_id", "timestamp") | {"request_context": context} == VECTORS["report"]
    assert without(success, "started_at") == VECTORS["success"]
    for count in portal.counts:
        assert without(count, "event_id", "minute") | {"attempts": 1} == VECTORS["count"]
    assert sum(count["attempts"] for count in portal.counts) == 2


def test_the_portal_matches_the_report_with_its_success_and_its_counts(api):
    client, now = api(), datetime.now(UTC)
    times = {"timestamp": (now - timedelta(seconds=1)).isoformat()}
    count = VECTORS["count"] | {"minute": times["timestamp"]}

    for resource, records in {
        "successes": [VECTORS["success"] | {"started_at": now.isoformat()}],
        "error-logs": [VECTORS["report"] | times],
        "operation-counts": [count | {"event_id": name} for name in "ab"],
    }.items():
        assert client.post(f"/api/v1/{resource}", records, format="json").json()["accepted"] == len(records)
    catch_up()

    assert Operation.objects.get().state == "recovered"
    assert client.get("/api/v1/metrics/report-success-rate/report").json()["value"] == 50


@pytest.mark.parametrize("change", VECTORS["forged_replays"], ids=str)
def test_a_changed_replay_is_refused(monkeypatch, change):
    monkeypatch.setattr("errata_sdk.replay.TOLERANCE_SECONDS", float("inf"))
    replay = VECTORS["replay"] | change
    headers = VECTORS["replay"]["headers"] | change.get("headers", {})

    with pytest.raises(InvalidReplayError):
        verify_replay(**replay | {"body": replay["body"].encode(), "headers": headers})


@pytest.mark.parametrize("vector", VECTORS["bodies"])
def test_body_digests(vector):
    body = vector["body"].encode() if "body" in vector else base64.b64decode(vector["body_base64"])

    digest = body_sha256(body, vector.get("content_type", ""), vector.get("content_encoding", ""))

    assert digest == vector["sha256"]


def test_seeds_and_derived_keys():
    for each in VECTORS["seeds"]:
        request = {"method": each["method"], "target": each["target"], "tenant": each["tenant"]}
        headers = {"idempotency-key": each["idempotency_key"]}
        assert seed_of(**request, headers=headers, user=each["user_id"]) == each["seed"]
    for each in VECTORS["derived_keys"]:
        assert derived_key(each["seed"], each["method"], each["url"], each["ordinal"]) == each["key"]


def test_the_portal_makes_the_signed_replay_and_the_sdk_accepts_it(monkeypatch):
    vector = VECTORS["replay"]
    headers, now = vector["headers"], int(vector["headers"]["webhook-timestamp"])
    monkeypatch.setattr("errata_sdk.replay.TOLERANCE_SECONDS", float("inf"))

    message_id = webhook_id(
        headers["x-replay-id"],
        method=vector["method"],
        request_target=vector["target"],
        user=headers["x-replay-user"],
        idempotency_key=headers["idempotency-key"],
    )
    signed = {name: headers[name] for name in ("x-tenant-id", "errata-seed")}
    made = header_signature([vector["secret"]], message_id, signed, now=now)

    assert {name.lower(): value for name, value in made.items()}.items() <= headers.items()
    assert verify_replay(**vector | {"body": vector["body"].encode()}).user == "usr_204"
