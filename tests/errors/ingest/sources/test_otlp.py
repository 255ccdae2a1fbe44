import base64
import gzip
import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest
from google.protobuf.json_format import ParseDict
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from errors.ingest import quarantine
from errors.ingest.models import IgnoredCount, QuarantinedRecord
from errors.ingest.queues import LIGHT
from errors.logs.models import ErrorLog, NoReplay

JSON, PROTOBUF = "application/json", "application/x-protobuf"
TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"
HAPPENED, NANOSECONDS = datetime(2026, 1, 1, 10, tzinfo=UTC), "1767261600000000000"


def value(plain):
    if isinstance(plain, dict):
        return {"kvlistValue": {"values": attributes(plain)}}
    if isinstance(plain, list):
        return {"arrayValue": {"values": [value(item) for item in plain]}}
    kinds = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}
    return {kinds[type(plain)]: str(plain) if type(plain) is int else plain}


def attributes(plain):
    return [{"key": name, "value": value(each)} for name, each in plain.items()]


def log(body, severity=17, more=None, **members):
    record = {"timeUnixNano": NANOSECONDS, "severityNumber": severity, "body": value(body)}
    return record | {"attributes": attributes(more or {})} | members


def span(*exceptions, trace_id=TRACE_ID, **members):
    events = [
        {"name": "exception", "timeUnixNano": NANOSECONDS, "attributes": attributes(e)} for e in exceptions
    ]
    return {"traceId": trace_id, "name": "pay", "events": [{"name": "retry"}, *events]} | members


def encoded(signal, items, media_type, resource=None):
    if media_type == PROTOBUF:
        items = [
            item | {"traceId": base64.b64encode(bytes.fromhex(item.get("traceId", ""))).decode()}
            for item in items
        ]
    part, listed = ("Logs", "logRecords") if signal == "logs" else ("Spans", "spans")
    origin = {"resource": {"attributes": attributes({"service.name": "pay"} | (resource or {}))}}
    request = {f"resource{part}": [origin | {f"scope{part}": [{listed: items}]}]}
    if media_type == JSON:
        return json.dumps(request).encode()
    message = ExportLogsServiceRequest() if signal == "logs" else ExportTraceServiceRequest()
    return ParseDict(request, message).SerializeToString()


@pytest.fixture(params=[JSON, PROTOBUF])
def media_type(request):
    return request.param


@pytest.fixture
def export(api, media_type):
    client = api("ingest")

    def post(signal, *items, resource=None):
        answer = client.generic(
            "POST", f"/v1/{signal}", encoded(signal, items, media_type, resource), media_type
        )
        assert (answer.status_code, answer["Content-Type"]) == (200, media_type), answer.content
        return answer.content

    return post


@pytest.fixture
def run_exporter(web, key):
    def run(*command):
        settings = {
            "ENDPOINT": web,
            "HEADERS": f"Authorization=Bearer%20{key('ingest')}",
            "COMPRESSION": "gzip",
            "TIMEOUT": "60000",
        }
        environment = {f"OTEL_EXPORTER_OTLP_{name}": each for name, each in settings.items()}
        environment["OTEL_RESOURCE_ATTRIBUTES"] = "service.name=food,deployment.environment.name=staging"
        subprocess.run(command, env=environment | {"PATH": os.environ["PATH"]}, check=True, timeout=120)
        return list(ErrorLog.objects.order_by("timestamp"))

    return run


def ignored():
    return set(IgnoredCount.objects.values_list("source", "service_name", "reason", "records"))


def test_the_python_exporters_send_one_exception_three_times_and_it_is_one_log(run_exporter):
    logged, raised = run_exporter(sys.executable, Path(__file__).with_name("python_exporter.py"))

    assert (logged.message, logged.user_id, logged.error_code) == ("гречка is out", "usr_204", "ERR-702")
    assert json.loads(logged.extra)["password"] == "[masked]"
    assert (raised.service_name, raised.environment, raised.source) == ("food", "staging", "otlp")
    assert (raised.exception_class, len(raised.trace_id), raised.bad_timestamp) == ("KeyError", 32, "")
    assert "in charge" in raised.stack_trace
    assert ignored() == {("otlp", "food", "info", 1), ("otlp", "food", "span", 1)}


@pytest.mark.parametrize("exporters", ["http", "proto"])
def test_the_node_exporters_send_one_exception_both_ways_and_it_is_one_log(
    run_exporter, node_programs, exporters
):
    [raised] = run_exporter("node", node_programs / "export.js", exporters)

    assert (raised.service_name, raised.release) == ("orders", "2.1.0")
    assert (raised.exception_class, raised.message) == ("TypeError", "the card has no number")
    assert (raised.method, raised.endpoint, raised.http_status) == ("POST", "/pay", 502)
    assert "at charge" in raised.stack_trace
    # This line came in one request with the exception's log.
    assert ignored() == {("otlp", "orders", "info", 1)}


def test_the_severity_or_else_the_body_says_whether_a_record_is_an_error(export):
    records = [
        *(log(f"level {number}", number) for number in (1, 12, 16, 17, 24)),
        log("named", 0, severityText="Error"),
        log("plain", 0),
        log("ERROR in a container's line", 0),
        log('{"level": 50, "msg": "a logger\'s line"}', 0),
        log({"event": "structured", "user_id": 7}),
        log("warned", 13, {"exception.type": "Timeout"}),
        log("observed", timeUnixNano="0", observedTimeUnixNano=NANOSECONDS),
    ]

    assert export("logs", *records) in (b"", b"{}")
    export("logs", *records)

    logs = list(ErrorLog.objects.order_by("id"))
    assert [each.message for each in logs] == [
        *("level 17", "level 24", "named", "ERROR in a container's line", "a logger's line", "structured"),
        *("warned", "observed"),
    ]
    assert {each.timestamp for each in logs} == {HAPPENED}
    assert {each[2:] for each in ignored()} == {("debug", 2), ("info", 2), ("warning", 2), ("no_level", 2)}


def test_attributes_are_kept_and_masked_and_a_body_among_them_is_never_replayed(export):
    more = {"sum": 1.5, "paid": False, "tries": [0, {"token": "Rk7mP2vX9qLw4Tz8"}], "fingerprint": ["cards"]}
    more |= {"{OriginalFormat}": "no {Item}", "Item": "milk", "raw_payload": "{}"}
    more |= {"request_context": {"endpoint": "/pay"}}
    resource = {"process.command_line": "pay -p hunter2", "k8s.pod.name": "pay-0", "k8s.large": "x" * 3000}

    export("logs", log("no {Item}", more=more, traceId=TRACE_ID.upper()), resource=resource)

    stored = ErrorLog.objects.get()
    extra = json.loads(stored.extra)
    assert (stored.message, stored.trace_id, stored.no_replay) == ("no milk", TRACE_ID, NoReplay.ALTERED)
    assert (extra["sum"], extra["paid"], extra["tries"]) == (1.5, False, [0, {"token": "[masked]"}])
    assert (extra["fingerprint"], extra["message_template"]) == (["cards"], "no {Item}")
    assert extra.keys() & resource.keys() == {"k8s.pod.name"}


def test_only_the_same_exception_in_the_same_trace_is_one_failure(export):
    declined = {"exception.type": "shop.CardError", "exception.message": "declined"}
    others = [declined | {"exception.type": "Timeout"}, declined | {"exception.message": "expired"}]

    export("logs", log("charge failed", more=declined | {"exception.type": "CardError"}, traceId=TRACE_ID))
    export("traces", span(declined, *others), span(declined), span(declined, trace_id="1" * 32), span())

    assert list(ErrorLog.objects.order_by("id").values_list("exception_class", "message")) == [
        ("CardError", "charge failed: declined"),
        ("Timeout", "declined"),
        ("shop.CardError", "expired"),
        ("shop.CardError", "declined"),
    ]


def test_a_warning_does_not_hide_the_error_that_follows_it(export):
    declined = {"exception.type": "CardError", "exception.message": "declined"}

    export("logs", log("trying again", 13, declined, traceId=TRACE_ID))
    export("traces", span(declined))

    assert [json.loads(each.extra)["level"] for each in ErrorLog.objects.order_by("id")] == [
        "warning",
        "error",
    ]


def test_an_applications_masked_key_covers_the_attributes_under_it(application, export):
    application.masked_keys = ["passport"]
    application.save()

    export("logs", log("failed", more={"user.passport.number": "4510 123456", "passport.status": "expired"}))

    extra = json.loads(ErrorLog.objects.get().extra)
    assert (extra["user.passport.number"], extra["passport.status"]) == ("[masked]", "expired")


def test_a_refused_record_is_quarantined_alone_and_can_be_resubmitted(export, media_type, actor, settings):
    settings.MAX_NESTING = 4
    deep = {"exception.type": "Deep", "order": [[[[[1]]]]]}

    answer = export("traces", span(deep, {"exception.type": "Shallow"}))

    if media_type == JSON:
        assert json.loads(answer)["partialSuccess"]["rejectedSpans"] == "1"
    else:
        assert ExportTraceServiceResponse.FromString(answer).partial_success.rejected_spans == 1
    assert b"nested deeper" in answer
    settings.MAX_NESTING = 200
    assert quarantine.resubmit(actor, None).stored == 1
    assert set(ErrorLog.objects.values_list("exception_class", "service_name")) == {
        ("Deep", "pay"),
        ("Shallow", "pay"),
    }
    assert not QuarantinedRecord.objects.exists()


def test_json_may_hold_half_an_emoji_nulls_and_unknown_members(api):
    records = [
        log("cut \ud83d", severityText=None, future={"a": 1}),
        log("nan", more={"ratio": float("nan")}),
    ]

    answer = api("ingest").generic(
        "POST", "/v1/logs", encoded("logs", records, JSON), f"{JSON}; charset=utf-8"
    )

    assert answer.status_code == 200
    assert sorted(ErrorLog.objects.values_list("message", flat=True)) == ["cut ?", "nan"]


def test_the_front_and_django_refuse_alike_in_the_requests_encoding(web, api, key, media_type):
    cases = [("", b"", 401), (key("mobile"), b"", 403), (key("ingest"), b"\x0a\xff", 400)]
    for token, body, status in cases:
        headers = {"Authorization": f"Bearer {token}".strip(), "Content-Type": media_type}
        fast = httpx.post(f"{web}/v1/logs", content=body, headers=headers, trust_env=False, timeout=60)
        slow = api().generic(
            "POST",
            "/v1/logs",
            body,
            media_type,
            HTTP_AUTHORIZATION=headers["Authorization"],
            CONTENT_TYPE=media_type,
        )

        assert (fast.status_code, fast.headers["Content-Type"]) == (status, media_type)
        assert (slow.status_code, slow.content) == (status, fast.content)
        assert fast.json()["message"] if media_type == JSON else Status.FromString(fast.content).message
    assert api("ingest").generic("POST", "/v1/logs", b"{}", "text/plain").status_code == 415


def test_many_tiny_records_are_too_heavy_for_the_web_process_and_a_reader_stores_them(http, media_type):
    body = encoded("logs", [{"severityNumber": 17, "body": value(str(n))} for n in range(400)], media_type)
    headers = {"Content-Type": media_type, "Content-Encoding": "gzip"}

    assert http("ingest").post("/v1/logs", content=gzip.compress(body), headers=headers).status_code == 200

    assert LIGHT.body_within(body, "") is None
    assert ErrorLog.objects.count() == 400


@pytest.mark.parametrize("limit", [{"MAX_RECORDS": 9}, {"MAX_REQUEST_BYTES": 2000}])
def test_a_request_of_too_many_records_is_refused_whole(api, media_type, settings, limit):
    for name, most in limit.items():
        setattr(settings, name, most)
    body = encoded("logs", [{"severityNumber": 17}] * 10, media_type, {"service.version": "v" * 900})

    assert api("ingest").generic("POST", "/v1/logs", body, media_type).status_code == 413


def test_a_record_of_too_many_attributes_is_quarantined_alone(api):
    wide = log("wide", more={f"order.{number}": 1 for number in range(10_001)})

    api("ingest").generic("POST", "/v1/logs", encoded("logs", [wide, log("narrow")], JSON), JSON)

    assert ErrorLog.objects.get().message == "narrow"
    assert "10,000 attributes" in QuarantinedRecord.objects.get().reason


def test_the_web_application_loads_without_protobuf():
    program = "import sys, portal.asgi; sys.exit('google.protobuf' in sys.modules)"

    subprocess.run([sys.executable, "-c", program], check=True)
