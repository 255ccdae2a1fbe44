"""Each parser that we wrote, as a function of bytes that raises only for a bug, with inputs to start from."""

import contextlib
import io
import json
from datetime import UTC, datetime
from functools import cache
from unittest import mock

from errors.base.access.models import Application
from errors.base.core.problems import Problem
from errors.base.core.text import is_storable
from errors.base.jsontext import is_json, split_records
from errors.base.masking import Masker, Report
from errors.ingest.intake import Arrival, Ignored, Refused
from errors.ingest.kinds import SERVER_LOG
from errors.ingest.rules import Rules
from errors.ingest.sources.files.csv_stream import csv_records
from errors.ingest.sources.files.json_stream import json_records
from errors.ingest.sources.files.reading import FILE_RECORD, FILE_ROW
from errors.ingest.sources.otlp.formats import JSON, PROTOBUF, format_of
from errors.ingest.sources.otlp.logs import OTLP_LINE
from errors.ingest.sources.otlp.requests import lines_in
from errors.ingest.sources.sentry.envelopes import parse_envelope
from errors.ingest.sources.sentry.logs import SERVER_EVENT
from errors.ingest.writing import LogRow
from errors.mobile.sentry import PUBLIC_EVENT
from errors.search.query import parse_query
from replay.deadletters.kinds import DEAD_LETTER, Consumed, pack
from tests.support.logs import record

NOW = datetime(2027, 1, 4, tzinfo=UTC)
CONTENT_TYPES = [
    "application/json",
    "application/x-www-form-urlencoded",
    "multipart/form-data; boundary=b",
    "",
]


@cache
def arrival():
    with mock.patch("errors.ingest.rules.live_codes", return_value={}):
        return Arrival(Rules(Application(pk=1)), "http", NOW)


def read(kind, raw):
    """A row must be one that PostgreSQL takes, or it would fail its neighbours' commit."""
    with contextlib.suppress(Refused, Ignored):
        row = kind.read(raw, arrival())
        if row is not None:
            values = row if isinstance(row, LogRow) else vars(row.log).values()
            assert all(is_storable(value) for value in values if isinstance(value, str))


def envelopes(data):
    with contextlib.suppress(Problem):
        for event in parse_envelope(data).events:
            read(SERVER_EVENT, event)
            read(PUBLIC_EVENT, event)


def otlp(data):
    for signal in ("logs", "traces"):
        with contextlib.suppress(Problem):
            for line in lines_in(data, signal, format_of(JSON if data.startswith(b"{") else PROTOBUF))[0]:
                read(OTLP_LINE, line)


def dead_letters(data):
    value, *lines = data.split(b"\n")
    pairs = (line.partition(b"=") for line in lines)
    headers = tuple((name.decode(errors="replace"), rest if sign else None) for name, sign, rest in pairs)
    place = {"topic": "dlq", "partition": 0, "offset": 0, "timestamp": 1}
    read(
        DEAD_LETTER,
        pack(
            Consumed(service_name="s", origin_topic="", key=value[:3], value=value, headers=headers, **place)
        ),
    )


def wrappers(data):
    read(SERVER_LOG, data)
    read(
        SERVER_LOG, json.dumps({"log": data.decode(errors="surrogateescape"), "date": 1798880000.5}).encode()
    )


def records(data):
    for raw in split_records(data, limit=len(data) + 1):
        read(SERVER_LOG, raw)


def files(data):
    with contextlib.suppress(Problem), mock.patch("errors.ingest.sources.files.json_stream.PIECE_BYTES", 32):
        kind, reader = (
            (FILE_RECORD, json_records) if data.startswith((b"[", b"{")) else (FILE_ROW, csv_records)
        )
        for raw in reader(io.BytesIO(data)):
            read(kind, raw)


def masking(data):
    content_type = CONTENT_TYPES[len(data) % len(CONTENT_TYPES)]
    text = data.decode(errors="surrogateescape")
    Masker().mask(Report(fields={"message": text}, endpoint=text[:80], headers={"x": text[-40:]}))
    masked = Masker().mask_body(data, content_type)
    if data.startswith((b"{", b"[")) and is_json(data) and masked != b"[masked]":
        assert is_json(masked)


def search(data):
    with contextlib.suppress(Problem):
        parse_query(data.decode(errors="surrogateescape"))


_RECORD = record(timestamp=NOW, http_status=500, headers={"Cookie": "a=1"}, raw_payload={"token": "abc"})
_EVENT = {
    "timestamp": 1798880000.5,
    "release": "a@1",
    "exception": {"values": [{"type": "E", "value": "v", "stacktrace": {"frames": [{"lineno": 1}]}}]},
    "tags": [["error_code", "ERR-702"]],
    "request": {"url": "http://a/b", "query_string": {"a": "1"}, "headers": {"A": "b"}, "data": {"a": 1}},
    "contexts": {"response": {"status_code": 500}, "device": {"battery_level": 5, "free_storage": 1e9}},
}
SEEDS = {
    envelopes: [
        b'{"dsn":"http://k@h/1"}\n{"type":"a","length":1}\nx\n{"type":"event"}\n'
        + json.dumps(_EVENT).encode()
    ],
    otlp: [
        b'{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"severityNumber":17,"body":{"stringValue":"m"}}]}]}]}',
        b"\n\x0b\x12\t\x12\x07\x10\x11*\x03\n\x01m",
    ],
    dead_letters: [
        b'{"a":1}\nX-Original-Topic=t\nX-Exception-Message=m\ncontent-type=text/plain\nX-Correlation-ID',
        b"v\nkafka_dlt-original-topic=t\nkafka_dlt-original-timestamp=\0\0\1\1\1\1\1\1\n__connect.errors.offset=5",
    ],
    wrappers: [
        _RECORD,
        b'{"level":"error","msg":"m","time":1}',
        b'{"message":"{\\"error_code\\":1}","source_type":"file","kubernetes":{"container_name":"c"}}',
    ],
    records: [b"[%b,%b]" % (_RECORD, b'{"message":"m","raw_payload_base64":"AA=="}'), _RECORD + b"\n{}"],
    files: [
        b'timestamp;message;headers;request_context;raw_payload\n1.2.2027 9:15 PM;m;[];"{""a"":1}";\\x00\n',
        b'[{"message":"a","user_id":1,"timestamp":"4 Jan 2027"},{"message":"b","x":[{},{}]}]',
    ],
    masking: [
        b'{"password":"hunter2","a":["Bearer abc.123",4111111111111111],"m":"{\\"token\\": \\"hunter2\\"}"}',
        b"a=1&api_key=x%20y&u=db://u:pw1@h <secret>abc</secret> {'pin': 123}",
        b'--b\r\nContent-Disposition: form-data; name="password"\r\n\r\nhunter2\r\n--b--\r\n',
    ],
    search: [
        b'code:ERR-702,ERR-9* -status:5xx payload.a[0].b:"x y" is:recovered group:12 id:7 domain:7 word'
    ],
}
