import base64
import csv
import io
import json

from errors.base.access.models import AuditEntry
from errors.logs.originals import original_of
from errors.logs.recovery import Recovery, save_recoveries
from errors.search import positions
from tests.support.logs import add_log, add_logs, record

EXPORT = "/api/v1/error-logs/export"
BODIES = [
    b'{"price": 1.10, "id": 9007199254740993, "nul": "\\u0000", "half": "\\ud800"}',
    b'{\n  "lines": 2\n}',
    b' {"padded": true} ',
    b'{"odd": NaN}',
    b"[" * 300 + b"]" * 300,
    b"\xff\xd8\xff\x00",
    "текст\u2028\x00".encode(),
    b"",
]


def content(answer):
    assert answer.status_code == 200
    return b"".join(answer.streaming_content)


def test_ndjson_ingests_again_as_the_same_requests(application, other_application, api, monkeypatch):
    monkeypatch.setattr(positions, "BATCH_BYTES", 200)
    common = {
        "content_type": "application/json",
        "headers": {"X-Shop": "7"},
        "tenant": {"n": 1},
        "raw_payload": None,
    }
    logs = add_logs(
        application,
        [record(raw_payload_base64=base64.b64encode(body).decode(), **common) for body in BODIES[:-1]],
    )
    logs.append(add_log(application, raw_payload=""))

    lines = content(api("engineer").get(EXPORT, {"as": "ndjson"})).splitlines()[::-1]

    assert all(json.loads(line)["id"] == log.id for line, log in zip(lines, logs, strict=True))
    copies = add_logs(other_application, lines)
    assert [bytes(copy.payload) for copy in copies] == BODIES
    assert [original_of(copy) for copy in copies] == [original_of(log) for log in logs]
    assert [(copy.timestamp, copy.no_replay) for copy in copies] == [(log.timestamp, "") for log in logs]
    assert json.loads(copies[0].extra)["tenant"] == {"n": 1}


def test_an_export_never_brings_back_a_mask_or_a_recovered_request_for_replay(
    application, other_application, api
):
    add_log(application, raw_payload={"password": "hunter2-secret"})
    add_log(application, endpoint="/api/v1/pay?token=hunter2-secret")
    done = add_log(application)
    save_recoveries(
        [
            Recovery(
                done.id,
                application.id,
                done.series_id,
                1,
                done.received_at,
                done.timestamp,
                None,
                True,
                "recovered",
            )
        ]
    )

    exported = content(api().get(EXPORT, {"as": "ndjson"}))

    assert b"hunter2" not in exported
    assert [bool(copy.no_replay) for copy in add_logs(other_application, exported.splitlines())] == [True] * 3


def test_csv_opens_as_text_in_a_spreadsheet(application, signed_in):
    add_log(application, message="=HYPERLINK(1)\nГРЕЧКА", service_name="pay", raw_payload=b'{"price": 1.10}')
    add_log(application, service_name="pay", raw_payload={"text": "long " * 9000})
    add_log(application, service_name="other")

    data = content(
        signed_in("engineer").post("/admin/logs/export/", {"as": "csv", "filter": "service_name=pay"})
    )

    assert data.startswith(b"\xef\xbb\xbf")
    cut, whole = csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline=""))
    assert (whole["message"], whole["raw_payload"]) == ("'=HYPERLINK(1)\nГРЕЧКА", '{"price": 1.10}')
    assert (whole["replayable"], cut["replayable"], cut["raw_payload"][-1]) == ("true", "false", "…")


def test_an_export_is_audited_with_its_filter_before_it_streams(api):
    api("engineer").get(EXPORT, {"as": "ndjson", "error_code": "ERR-702"})

    [entry] = AuditEntry.objects.filter(action="log.export")
    assert (entry.subject, entry.after) == ("ndjson", {"error_code": "ERR-702"})
    assert api("viewer").get(EXPORT).status_code == 403
