"""From a posted log to what an engineer can see and find, and to what replay sends."""

import base64
import gzip
import json

import pytest

from errors.logs.models import ErrorLog
from tests.support.logs import record
from tests.support.replaying import add_target, replay
from tests.support.target import LedgerTarget

SECRET = "Rk7mP2vX9qLw4Tz8Yb3Nc6Hd"
JSON = "application/json"
MESSAGES = [
    "[SQL: INSERT INTO users (login, api_token) VALUES ($1, $2)]\n[parameters: ('u1', '§')]",
    "[parameters: {'login_m0': 'u1', 'token_m0': '§'}]",
    "DETAIL:  Key (token, user_id)=(§, 7) already exists.",
    '[{"type":"string_too_long","loc":["body","password"],"input":"§"}]',
    "Command '['dump', '--password', '§']' returned non-zero exit status 2.",
    "password=two §",
]
BODIES = [
    ('{"city":"Tula","password":"§"}', JSON, str.encode),
    ('[{"op":"replace","path":"/password","value":"§"}]', JSON, str.encode),
    ('{"type":"password","value":"§"}', JSON, str.encode),
    (
        '{"query":"mutation($new:String!){change(password:$new){id}}","variables":{"new":"§"}}',
        JSON,
        str.encode,
    ),
    ('{"пароль":"§"}', JSON, lambda text: text.encode("cp1251")),
    ("login,password\nu1,§", "text/csv", str.encode),
    ('{"password":"§"}', JSON, lambda text: gzip.compress(text.encode(), mtime=0)),
]


def with_body(body, content_type, **fields):
    encoded = base64.b64encode(body).decode()
    headers = {"Content-Encoding": "gzip"} if body.startswith(b"\x1f\x8b") else {}
    return record(
        raw_payload=None, raw_payload_base64=encoded, content_type=content_type, headers=headers, **fields
    )


@pytest.mark.django_db(transaction=True)
def test_a_secret_is_neither_shown_nor_found_and_replay_still_sends_it(http, actor):
    bodies = [encode(template.replace("§", SECRET)) for template, _, encode in BODIES]
    records = [record(message=f"findable {each}".replace("§", SECRET), raw_payload=None) for each in MESSAGES]
    records += [
        with_body(
            body, content_type, message=f"findable {SECRET} pas...{SECRET[2:]}", user_id=f"usr_{number}"
        )
        for number, (body, (_, content_type, _)) in enumerate(zip(bodies, BODIES, strict=True))
    ]
    assert http("ingest").post("/api/v1/error-logs", content=b"\n".join(records)).json()["accepted"] == len(
        records
    )

    engineer = http("engineer")
    found = engineer.get("/api/v1/error-logs", params={"q": "findable"}).json()["results"]
    assert len(found) == len(records)
    shown = [engineer.get(f"/api/v1/error-logs/{log['id']}").text for log in found]
    shown.append(engineer.get("/api/v1/error-logs/export?as=ndjson").text)
    stored = [bytes(log.payload or b"").decode() for log in ErrorLog.objects.all()]
    assert [text for text in shown + stored if SECRET[4:12] in text] == []
    for query in (SECRET, SECRET[2:], SECRET[:10]):
        assert engineer.get("/api/v1/error-logs", params={"q": query}).json()["results"] == []

    with LedgerTarget() as service:
        add_target(actor, service.url)
        replay(actor, ErrorLog.objects.filter(payload__isnull=False))
        assert sorted(each.body for each in service.requests) == sorted(bodies)


@pytest.mark.django_db(transaction=True)
def test_a_user_id_that_stands_in_a_cookie_still_finds_its_logs(http):
    auth = {"user": "customer-20417", "service": "food_fastapi", "stage": "production", "token": SECRET}
    records = [
        record(user_id="customer-20417", environment="production", **fields)
        for fields in ({"headers": {"Cookie": "ajs_user_id=customer-20417"}}, {"raw_payload": {"auth": auth}})
    ]
    http("ingest").post("/api/v1/error-logs", content=b"\n".join(records))

    found = http("engineer").get("/api/v1/error-logs", params={"user_id": "customer-20417"}).json()["results"]

    assert [(log["service_name"], log["environment"]) for log in found] == [
        ("food_fastapi", "production")
    ] * 2
    assert SECRET not in json.dumps(found)
