import json
import os
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

import httpx
import pytest

from errors.base.core.problems import Invalid
from errors.ingest.batches import ingest
from errors.ingest.models import IgnoredCount, QuarantinedRecord
from errors.ingest.public import spend_allowance
from errors.ingest.sources.sentry.envelopes import parse_envelope
from errors.ingest.sources.sentry.logs import SERVER_EVENT
from errors.logs.models import ErrorLog, NoReplay
from errors.mobile.models import MobileLog
from errors.mobile.sentry import PUBLIC_EVENT
from errors.privacy.erasing import erase_user
from tests.errors.privacy.dumps import tables_with
from tests.support.logs import add_log, add_logs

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
    def run(*command, **environment):
        dsn = web.replace("://", f"://{key('ingest')}@") + "/1"
        environment |= {"PATH": os.environ["PATH"], "SENTRY_DSN": dsn}
        subprocess.run(command, env=environment, check=True, timeout=120)
        return ErrorLog.objects.get()

    return run


def test_the_python_sdk_needs_only_the_dsn(run_with_dsn):
    log = run_with_dsn(sys.executable, HERE / "python_service.py")

    assert (log.exception_class, log.message) == ("ValueError", "гречка is not a list")
    assert (log.error_code, log.correlation_id, log.user_id) == ("ERR-702", "c-python", "usr_204")
    assert (log.service_name, log.release, log.source) == ("food", "food@1.4.0", "sentry")
    assert (log.method, log.endpoint, log.route) == ("POST", "/api/v1/fridge/home?dry=1", "/fridge/{name}")
    assert "in add\n    raise ValueError(" in log.stack_trace
    assert log.group.frame.endswith("python_service.py in add")
    assert json.loads(bytes(log.payload))["price"] == 1.5
    assert "hunter2" not in f"{bytes(log.payload)} {log.extra} {log.stack_trace}"
    assert (log.no_replay, log.original) == (NoReplay.ALTERED, None)
    assert log.idempotency_key in ("", "k1")


def test_the_node_sdk_needs_only_the_dsn(node_programs, run_with_dsn):
    log = run_with_dsn("node", node_programs / "report.js")

    assert (log.exception_class, log.message) == ("TypeError", "the card has no number")
    assert (log.error_code, log.correlation_id, log.user_id) == ("ERR-602", "c-node", "204")
    assert (log.service_name, log.environment, log.endpoint) == ("orders", "staging", "/api/v1/pay?order=7")
    assert "in charge" in log.stack_trace
    assert (log.group.exception_class, "report.js" in log.group.frame) == ("RangeError", True)
    assert "RangeError: too short" in log.stack_trace
    assert (bytes(log.payload), log.no_replay) == (b'{"sum": 1.10}', NoReplay.ALTERED)


def test_the_older_python_sdk_posts_to_store_and_its_trail_is_masked_and_shown(
    run_with_dsn, tmp_path, signed_in
):
    uv = Path(sys.executable).with_name("uv")
    install = [uv, "pip", "install", "--quiet", "--no-deps", "--python", sys.executable, "--target", tmp_path]
    subprocess.run([*install, "sentry-sdk==1.45.1"], check=True)

    log = run_with_dsn(sys.executable, HERE / "older_service.py", PYTHONPATH=str(tmp_path))

    page = signed_in("engineer").get(f"/admin/logs/{log.pk}/").text
    assert (log.service_name, log.message) == ("orders", "order 7 was refused")
    assert json.loads(log.extra)["message_template"] == "order %s was refused"
    assert "in charge" in log.stack_trace
    assert "calling the bank with" in page.partition('id="breadcrumbs"')[2]
    assert "def charge(order):" in page.partition('id="source-context"')[2]
    assert "Rk7mP2vX9qLw4Tz8" not in page + log.extra


def test_an_id_in_the_envelopes_header_alone_deduplicates(post, key):
    for role in ("ingest", "mobile"):
        token = key(role)
        for event_id in "aab":
            body = b'{"event_id":"%b"}\n{"type":"event"}\n {"message":"boom","event_id":null}'
            assert post(body % (event_id * 32).encode(), params={"sentry_key": token}).status_code == 200

    for model in (ErrorLog, MobileLog):
        assert sorted(model.objects.values_list("event_id", flat=True)) == ["a" * 32, "b" * 32]


def test_store_quarantines_what_it_cannot_read_and_other_items_are_counted(api):
    def post(address, body):
        return api("ingest").generic("POST", f"/api/7/{address}/", body)

    stored = post("store", b'{"event_id": "e1", "message": "boom", "server_name": "3f0c9a526d1e"}')
    statuses = [post("store", body).status_code for body in (b"", b"{}", b'{"message": "cut')]
    post("envelope", b'{}\n{"type":"transaction"}\n{}\n{"type":"session"}\n{}')

    assert (stored.json(), statuses) == ({"id": "e1"}, [400, 200, 200])
    assert (ErrorLog.objects.get().service_name, QuarantinedRecord.objects.count()) == ("project-7", 2)
    assert IgnoredCount.objects.values_list("reason", "records").get() == ("not_an_event", 2)


def stack(function):
    return {"stacktrace": {"frames": [{"filename": "pay.py", "function": function, "lineno": 3}]}}


def stored(application, **event):
    return add_logs(application, [json.dumps(event).encode()], kind=SERVER_EVENT)[0]


@pytest.mark.parametrize(
    ("event", "message"),
    [
        (
            {"message": "boom", "threads": {"values": [stack("idle"), stack("charge") | {"current": True}]}},
            "boom",
        ),
        (
            {"threads": [stack("idle") | {"current": True}, stack("charge") | {"crashed": True}]},
            "charge in pay.py",
        ),
        (
            {
                "exception": [{"type": "E", "thread_id": 2}],
                "threads": [stack("idle"), stack("charge") | {"id": 2}],
            },
            "",
        ),
        ({"exception": {"values": [stack("charge")]}, "threads": [stack("idle")]}, "charge in pay.py"),
        (stack("charge"), "charge in pay.py"),
    ],
)
def test_the_failing_threads_stack_is_kept_and_is_enough(application, event, message):
    log = stored(application, **event)

    assert log.message == message
    assert 'File "pay.py", line 3, in charge' in log.stack_trace
    assert "idle" not in log.stack_trace


@pytest.mark.parametrize(
    ("event", "service_name"),
    [
        ({"release": "@shop/pay@1.0", "server_name": "web-1"}, "@shop/pay"),
        ({"tags": {"service": "pay"}, "server_name": "web-1"}, "pay"),
        ({"server_name": "pay-2.example.com"}, "pay"),
        ({"server_name": "pay-api-28871520-b7k9q"}, "pay-api"),
        ({"server_name": "ip-10-0-1-5.ec2.internal", "envelope": {"project": "4"}}, "project-4"),
    ],
)
def test_a_release_that_is_a_git_hash_leaves_the_service_named(application, event, service_name):
    log = stored(application, **{"message": "boom", "release": "4f2a9c1e7b3d"} | event)

    assert log.service_name == service_name


def test_an_events_own_frames_fingerprint_and_template_decide_its_group(application):
    def group_of(function, library, **event):
        frames = [{"filename": "pay.py", "function": function}, {"filename": library, "in_app": False}]
        failure = {"type": "E", "stacktrace": {"frames": frames}}
        return stored(application, exception=[failure], **event).group_id

    def logged(name):
        return stored(application, logentry={"message": "no %s left", "params": [name]}).group_id

    assert group_of("charge", "bank.py") == group_of("charge", "cards.py") != group_of("refund", "bank.py")
    assert group_of("charge", "a.py", fingerprint=["bank"]) == group_of(
        "refund", "a.py", fingerprint=["bank"]
    )
    assert logged("milk") == logged("rice")


def test_source_code_masks_nothing_in_the_message_but_the_requests_secrets_are_masked_in_the_trail(
    application,
):
    frame = {
        "context_line": "total + 1",
        "pre_context": ["def pay(token: Decimal):"],
        "post_context": ["Rk7mP2vX9q"],
    }
    failure = {"type": "TypeError", "value": "Decimal is not int", "stacktrace": {"frames": [frame]}}
    request, crumbs = {"data": {"pin": "Rk7mP2vX9q"}}, [{"message": "tried Rk7mP2vX9q"}]

    log = stored(application, exception=[failure], request=request, breadcrumbs=crumbs)

    extra = json.loads(log.extra)
    assert log.message == "Decimal is not int"
    assert (extra["breadcrumbs"], extra["source_context"][0]["after"]) == (
        [{"message": "tried [masked]"}],
        "[masked]",
    )


def test_erasing_the_events_user_takes_its_trail_too(application, actor):
    frame = {"context_line": "pay()", "pre_context": ["# qsource"]}
    event = {"message": "boom", "user": {"id": "maria.k"}, "stacktrace": {"frames": [frame]}}
    event["breadcrumbs"] = {"values": [{"message": "qcrumb", "data": {"user_id": "her friend"}}]}
    for kind in (SERVER_EVENT, PUBLIC_EVENT):
        ingest(application, [json.dumps(event).encode()], kind=kind)
    assert len(tables_with("qcrumb")) == len(tables_with("qsource")) == 2

    erase_user(actor, "maria.k")

    assert not tables_with("qcrumb")
    assert not tables_with("qsource")


def test_a_phone_keeps_the_newest_breadcrumbs_that_fit_and_shows_them_as_text(application, signed_in):
    crumbs = [
        {"timestamp": 1798797600 + n, "message": f"<tap {n}>", "data": {"x": "y" * 900}} for n in range(100)
    ]
    ingest(application, [json.dumps({"message": "boom", "breadcrumbs": crumbs}).encode()], kind=PUBLIC_EVENT)

    page = signed_in("engineer").get(f"/admin/mobile-logs/{MobileLog.objects.get().pk}/").text

    assert page.index("&lt;tap 99&gt;") < page.index("&lt;tap 90&gt;")
    assert "tap 0" not in page


@pytest.mark.parametrize(
    "odd", ["text", [1], [{"other": "kept"}], [{"timestamp": 1e300, "data": 7, "code": {}, "line": "²"}]]
)
def test_the_page_opens_whatever_a_sender_calls_breadcrumbs(application, signed_in, odd):
    log = add_log(application, breadcrumbs=odd, source_context=odd)

    page = signed_in("engineer").get(f"/admin/logs/{log.pk}/")

    assert page.status_code == 200
    assert ("Other fields" in page.text) == ("timestamp" not in str(odd))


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
    names += ("threads", "stacktrace", "breadcrumbs", "server_name", "envelope", "fingerprint")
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


def test_javas_frames_are_known_by_their_package(application):
    frames = [
        {"filename": "Cart.java", "module": "com.shop.Cart", "function": "lambda$total$0", "lineno": 9},
        {"filename": "ArrayList.java", "module": "java.util.ArrayList", "function": "get", "lineno": 427},
    ]
    event = {"exception": [{"type": "IndexOutOfBoundsException", "stacktrace": {"frames": frames}}]}

    ingest(application, [json.dumps(event).encode()], kind=SERVER_EVENT)

    assert ErrorLog.objects.get().group.frame == "com.shop.Cart in total"


@pytest.mark.parametrize(
    "text",
    [
        'password: str = "SECRET"',
        'api_token: SecretStr | None = SecretStr("SECRET")',
        "const apiKey: string = 'SECRET';",
        "https://hooks.slack.com/services/T0000000/B0000000/SECRET",
        "https://discord.com/api/webhooks/1234567890123456789/SECRET",
    ],
)
def test_source_code_and_breadcrumbs_show_no_secret(api, text):
    spelled = text.replace("SECRET", "Rk7mP2vX9qLw4Tz8Yb3Nc6Hd")
    for event in (
        {"stacktrace": {"frames": [{"filename": "a.py", "context_line": spelled}]}},
        {"message": "failed", "breadcrumbs": [{"data": {"url": spelled}}]},
    ):
        api("ingest").generic("POST", "/api/1/store/", json.dumps(event), "application/json")

        log = ErrorLog.objects.latest("id")
        assert json.dumps(text.replace("SECRET", "[masked]")) in log.extra
        assert "Rk7m" not in log.stack_trace
