import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

import httpx
import pytest

from errors.base.core.problems import Invalid
from errors.ingest.batches import ingest
from errors.ingest.models import QuarantinedRecord
from errors.ingest.public import spend_allowance
from errors.ingest.sources.sentry.envelopes import parse_envelope
from errors.ingest.sources.sentry.logs import SERVER_EVENT
from errors.logs.models import ErrorLog, NoReplay
from errors.mobile.models import MobileLog
from errors.mobile.sentry import PUBLIC_EVENT

HERE = Path(__file__).parent


def envelope(header=None, **event):
    event = {"event_id": uuid4().hex, "message": "boom"} | event
    lines = [{"event_id": event["event_id"]} | (header or {}), {"type": "event"}, event]
    return "\n".join(map(json.dumps, lines)).encode()


@pytest.fixture
def post(web):
    with httpx.Client(base_url=web, trust_env=False, verify=False, timeout=60) as client:
        yield lambda content, method="POST", **more: client.request(
            method, "/api/1/envelope/", content=content, **more
        )


@pytest.fixture
def run_with_dsn(web, key):
    def run(*command):
        dsn = web.replace("://", f"://{key('ingest')}@") + "/1"
        subprocess.run(command, env={"PATH": os.environ["PATH"], "SENTRY_DSN": dsn}, check=True, timeout=120)
        return ErrorLog.objects.get()

    return run


@pytest.fixture
def node_service(tmp_path):
    folder = shutil.copytree(HERE / "node", tmp_path / "node")
    install = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"]
    subprocess.run(install, cwd=folder, check=True)
    yield folder / "report.js"
    shutil.rmtree(folder)


def test_the_python_sdk_needs_only_the_dsn(run_with_dsn):
    log = run_with_dsn(sys.executable, HERE / "python_service.py")

    assert (log.exception_class, log.message) == ("ValueError", "гречка is not a list")
    assert (log.error_code, log.correlation_id, log.user_id) == ("ERR-702", "c-python", "usr_204")
    assert (log.service_name, log.release, log.source) == ("food", "food@1.4.0", "sentry")
    assert (log.method, log.endpoint, log.route) == ("POST", "/api/v1/fridge/home?dry=1", "/fridge/{name}")
    assert "in add\n    raise ValueError(" in log.stack_trace
    assert json.loads(bytes(log.payload))["price"] == 1.5
    assert "hunter2" not in f"{bytes(log.payload)} {log.extra} {log.stack_trace}"
    assert (log.no_replay, log.original) == (NoReplay.ALTERED, None)
    assert log.idempotency_key in ("", "k1")


def test_the_node_sdk_needs_only_the_dsn(node_service, run_with_dsn):
    log = run_with_dsn("node", node_service)

    assert (log.exception_class, log.message) == ("TypeError", "the card has no number")
    assert (log.error_code, log.correlation_id, log.user_id) == ("ERR-602", "c-node", "204")
    assert (log.service_name, log.environment, log.endpoint) == ("orders", "staging", "/api/v1/pay?order=7")
    assert "in charge" in log.stack_trace
    assert "RangeError: too short" in log.stack_trace
    assert (bytes(log.payload), log.no_replay) == (b'{"sum": 1.10}', NoReplay.ALTERED)


def test_the_key_may_be_in_a_header_the_query_or_the_envelope(post, key):
    token = key("ingest")
    repeated = envelope(event_id="a" * 32)

    answers = [
        post(repeated, headers={"X-Sentry-Auth": f"Sentry sentry_version=7, sentry_key={token}"}),
        post(repeated, params={"sentry_key": token}),
        post(envelope({"dsn": f"https://{token}@errata.example/1"})),
    ]

    assert [answer.status_code for answer in answers] == [200] * 3
    assert answers[0].json() == {"id": "a" * 32}
    assert ErrorLog.objects.count() == 2


def test_a_browser_can_read_every_refusal(post, key):
    answers = [
        post(b"", "OPTIONS"),
        post(envelope()),
        post(envelope({"dsn": "https://unknown@errata.example/1"})),
        post(envelope(), params={"sentry_key": key("viewer")}),
        post(b"nonsense", params={"sentry_key": key("ingest")}),
    ]

    assert [answer.status_code for answer in answers] == [204, 401, 401, 403, 400]
    assert {answer.headers["access-control-allow-origin"] for answer in answers} == {"*"}


def test_a_mobile_key_writes_only_mobile_logs_within_their_allowance(post, key, application, settings):
    public = {"sentry_key": key("mobile")}
    device = {"model": "Pixel 6", "battery_level": 4, "charging": False}

    post(envelope(tags={"service_name": "payments"}, contexts={"device": device}), params=public)
    spend_allowance(application.pk, "127.0.0.1", logs=settings.MOBILE_LOGS_PER_MINUTE // 5 - 1, size=0)

    assert post(envelope(), params=public).status_code == 429
    log = MobileLog.objects.get()
    assert (log.system_message, log.device_model, log.battery_level) == ("boom", "Pixel 6", 0.04)
    assert not ErrorLog.objects.exists()


def test_items_are_cut_by_their_length_and_only_events_are_kept():
    attachment = b'\xff\n{"type":"event"}\n{}'
    body = b'{}\n{"type":"attachment","length":%d}\n%b\n' % (len(attachment), attachment)
    body += b'{"type":"session"}\n{}\n\n{"type":"event","length":9}\n{\n"a": 1}'

    assert parse_envelope(body).events == [b'{\n"a": 1}']
    assert parse_envelope(body + b"\ndamage").events == [b'{\n"a": 1}']


@pytest.mark.parametrize(
    "body", [b"", b"[]", b'{"dsn":"//["}', b"{}\n7", b'{}\n{"length":-1}\n', b"{}\n\xff"]
)
def test_a_malformed_envelope_is_refused(body):
    with pytest.raises(Invalid):
        parse_envelope(body)


@pytest.mark.parametrize("kind", [SERVER_EVENT, PUBLIC_EVENT])
def test_members_of_the_wrong_type_count_as_absent(application, kind):
    names = ("exception", "tags", "user", "request", "contexts", "logentry", "timestamp", "release")
    odd = [7, "x\0\ud800", [[1, 2], None, {"stacktrace": {"frames": [3, {"filename": [1]}]}}], {"values": 1}]
    events = [json.dumps({"message": "boom"} | dict.fromkeys(names, value)).encode() for value in odd]

    summary = ingest(application, [*events, b'{"level": "error"}'], kind=kind, source="sentry")

    assert summary.accepted == len(odd)
    assert "needs an exception" in QuarantinedRecord.objects.get().reason


def test_a_filtered_idempotency_key_does_not_fold_different_requests(application):
    def event(body):
        request = {"url": "http://a/pay", "headers": [["Idempotency-Key", "[Filtered]"]], "data": body}
        return json.dumps({"message": "boom", "user": {"id": 1}, "request": request}).encode()

    ingest(application, [event("first"), event("second")], kind=SERVER_EVENT, source="sentry")

    assert len({log.fingerprint for log in ErrorLog.objects.all()}) == 2


def test_a_secret_named_in_a_public_event_is_masked_wherever_it_is_echoed(application):
    frames = [{"filename": "app.kt", "function": "send_Rk7mP2vX9qLw4Tz8", "lineno": 1}]
    failure = {"type": "E", "value": "password=Rk7mP2vX9qLw4Tz8", "stacktrace": {"frames": frames}}
    ingest(application, [json.dumps({"exception": {"values": [failure]}}).encode()], kind=PUBLIC_EVENT)

    stored = str(MobileLog.objects.values().get())
    assert "app.kt" in stored
    assert "Rk7mP2vX9qLw4Tz8" not in stored
