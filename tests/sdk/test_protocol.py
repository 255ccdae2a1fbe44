"""The published vectors hold for the SDK and for the portal."""

import base64
import json
from pathlib import Path

import pytest

from errata_sdk import verify_replay
from errata_sdk.chains import derived_key, seed_of
from errata_sdk.digests import body_sha256
from replay.transport.signing import header_signature, webhook_id

VECTORS = json.loads((Path(__file__).parents[2] / "docs/reference/protocol-vectors.json").read_text())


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
