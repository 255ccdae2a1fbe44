import csv
import gzip
import io
import json
import subprocess
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from errors.base.core.problems import Invalid
from errors.ingest.models import QuarantinedRecord
from errors.ingest.sources.files import json_stream
from errors.ingest.sources.files.importer import import_file
from errors.ingest.sources.files.reading import JoinedChunks
from errors.logs.models import ErrorLog
from tests.support.logs import add_logs, record
from tests.support.processes import ERRATA

MOMENT = datetime(2026, 1, 14, 9, 15, 2, tzinfo=UTC)
BODY = '{"price": 1.10,\r\n "products": ["ГРЕЧКА"]}'
HEADER = ["timestamp", "error_code", "message", "request_context", "raw_payload"]
ROW = ["2026-01-14 09:15:02+00", "ERR-702", "a, b; c", '{"endpoint": "/fridge", "user_id": "u1"}', BODY]


@pytest.fixture
def load(actor):
    def run(content):
        stream = JoinedChunks(iter([content if isinstance(content, bytes) else content.encode()]))
        return list(import_file(actor, "logs", stream))[-1]

    return run


def table(*rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        table(HEADER, ROW),
        gzip.compress(table(HEADER, ROW).encode()),
        "\ufeffsep=;\r\n" + table(HEADER, ROW, delimiter=";"),
        table(["Failures in January"], [], HEADER, [""] * 5, ROW, HEADER, delimiter="\t"),
        table([" Timestamp", "Error Code", "MESSAGE", "requestContext", "Raw-Payload", ""], [*ROW, ""]),
        table([*HEADER[:3], "user_id", "endpoint", "raw_payload"], [*ROW[:3], "u1", "/fridge", BODY]),
    ],
    ids=["plain", "gzip", "excel", "title and gaps", "spelling", "flat"],
)
def test_a_csv_as_people_save_it_gives_the_same_log(load, content):
    assert load(content).records == 1

    log = ErrorLog.objects.get()
    assert (log.timestamp, log.error_code, log.message) == (MOMENT, "ERR-702", "a, b; c")
    assert (log.user_id, log.endpoint, bytes(log.payload)) == ("u1", "/fridge", BODY.encode())
    assert (log.source, log.no_replay, log.extra) == ("file", "", "")


@pytest.mark.parametrize(
    ("content", "messages"),
    [
        ('{\n"fact_error_logs": [\n\t{"message": "a"},\n\t{"message": "b"}\n]}\n', ["a", "b"]),
        ('{"results": [{"message": "a"}], "next": 2}\n{"results": [{"message": "b"}]}', ["a", "b"]),
        ('{"causes": [{"message": "inner"}], "message": "a"}\n{"message": "b"}', ["a", "b"]),
    ],
    ids=["database tool", "pages of an API", "a log that holds an array"],
)
def test_rows_saved_inside_an_object_are_imported_one_by_one(load, content, messages):
    assert load(content).quarantined == 0

    assert sorted(ErrorLog.objects.values_list("message", flat=True)) == messages


def test_every_usual_spelling_of_a_time_is_read(load):
    spellings = [
        *("2026-01-14T09:15:02Z", "2026-01-14 12:15:02+03", "1768382102", "1768382102000"),
        *("14.01.2026 9:15:02", "1/14/2026 9:15:02 AM", "14/01/2026 09:15:02", "2026/01/14 09:15:02"),
        *("14-Jan-2026 09:15:02", "January 14, 2026 9:15:02 AM"),
    ]

    load(table(["timestamp", "message"], *([time, time] for time in spellings)))

    assert list(ErrorLog.objects.values_list("timestamp", flat=True)) == [MOMENT] * len(spellings)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"01/02/2026 09:15,x", "either way round"),
        (b"46036.38,x", "spreadsheet"),
        (b"last Tuesday,x", "cannot be read"),
        (b"2026-01-14,x,y", "more cells"),
        (b'2026-01-14,"x"y', "quote"),
        ("2026-01-14,ошибка".encode("cp1251"), "not UTF-8"),
    ],
)
def test_a_doubtful_row_is_quarantined_with_its_cause_and_its_neighbours_are_stored(load, line, cause):
    totals = load(b"timestamp,message\n2026-01-14,before\n%b\n2026-01-14,after\n" % line)

    assert (totals.accepted, totals.refusals[0]["index"]) == (2, 1)
    assert cause in QuarantinedRecord.objects.get().reason


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (table(ROW), "HEADER"),
        (table(HEADER, ROW).encode("utf-16"), "UTF-8"),
        ("message,Message\na,b", "twice"),
        (gzip.compress(record())[:-30], "cut short"),
    ],
    ids=["empty", "no header", "utf-16", "repeated column", "cut"],
)
def test_an_unreadable_file_is_refused_with_its_cause(load, content, cause):
    with pytest.raises(Invalid, match=cause):
        load(content)


@pytest.mark.parametrize("content", ['{"message": "same"}\n' * 3, "message\n" + "same\n" * 3])
def test_importing_twice_adds_nothing_even_without_times_or_ids(load, content):
    assert load(content).accepted == 3
    assert load(content).duplicates == 3
    assert ErrorLog.objects.count() == 3


def test_a_copy_of_an_existing_table_imports(load):
    query = (
        "SELECT 7 AS id, '2026-01-14 09:15:02.118+00'::timestamptz AS timestamp, NULL AS error_code, "
        """E'two\\nlines' AS message, '{"endpoint": "/a"}'::jsonb AS request_context, """
        """'{"price": 1.10}'::jsonb AS raw_payload"""
    )
    with connection.cursor() as cursor, cursor.copy(f"COPY ({query}) TO STDOUT (FORMAT csv, HEADER)") as copy:
        content = b"".join(map(bytes, copy))

    load(content)

    log = ErrorLog.objects.get()
    assert (log.timestamp, log.message) == (MOMENT.replace(microsecond=118_000), "two\nlines")
    assert (bytes(log.payload), json.loads(log.extra)) == (b'{"price": 1.10}', {"id": "7"})


@pytest.mark.parametrize("file_format", ["csv", "ndjson"])
def test_our_own_export_imports_and_only_its_exact_requests_are_replayable(
    load, api, other_application, file_format
):
    bodies = [BODY, "=1+1", '"quoted"', "null", "\\x00", '{"password": "hunter2-secret"}']
    records = [record(timestamp=MOMENT, message="-1 rows", raw_payload=body) for body in bodies]
    originals = add_logs(other_application, [*records, record(raw_payload_base64="/wA=")])
    export = api("admin", other_application).get("/api/v1/error-logs/export", {"as": file_format})
    content = b"".join(export.streaming_content)

    assert (load(content).accepted, load(content).accepted) == (7, 0)

    copies = {log.correlation_id: log for log in ErrorLog.objects.filter(source="file")}
    for original in originals:
        copy = copies[original.correlation_id]
        assert (copy.message, copy.user_id, copy.route) == (
            original.message,
            original.user_id,
            original.route,
        )
        assert bytes(copy.payload) == bytes(original.payload)
        assert copy.no_replay == ("altered" if original.original else "")


AWKWARD = st.text('{}[],"\\\n a', max_size=8)
VALUES = st.recursive(
    AWKWARD, lambda inner: st.lists(inner, max_size=3) | st.fixed_dictionaries({"m": inner})
)
LAYOUTS = [
    json.dumps,
    lambda records: json.dumps(records, indent=2),
    lambda records: json.dumps(records, indent=0),
    lambda records: "\r\n".join(map(json.dumps, records)),
    lambda records: "".join(map(json.dumps, records)),
    lambda records: "\n".join(json.dumps(each, indent=1) for each in records),
]


@given(
    st.lists(st.fixed_dictionaries({"m": VALUES}), max_size=8), st.sampled_from(LAYOUTS), st.integers(8, 60)
)
def test_where_a_json_file_is_cut_into_pieces_changes_no_record(records, layout, piece_bytes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "PIECE_BYTES", piece_bytes)

        found = list(json_stream.json_records(io.BytesIO(layout(records).encode())))

    assert [json.loads(each) for each in found] == records


def test_a_broken_line_in_a_long_file_costs_no_other_and_no_memory(monkeypatch, settings):
    monkeypatch.setattr(json_stream, "PIECE_BYTES", 256)
    settings.MAX_REQUEST_BYTES = 1024
    records = [b'{"message": "%d"}' % number for number in range(2000)]
    records[100] = b'{"message": "no end}'
    file = io.BytesIO(b"\n".join(records))

    stream = json_stream.json_records(file)
    head = [next(stream) for _ in range(200)]

    assert file.tell() < 10_000
    assert [*head, *stream] == records


def test_a_broken_array_is_kept_from_its_broken_record_on_or_stops_the_import(monkeypatch, settings):
    monkeypatch.setattr(json_stream, "PIECE_BYTES", 256)
    records = [b'{"message": "%d"}' % number for number in range(2000)]
    records[100] = b'{"message": "no end}'
    content = b"[%b]" % b",".join(records)

    found = list(json_stream.json_records(io.BytesIO(content)))
    assert found == [*records[:100], b"[%b]" % b",".join(records[100:])]

    settings.MAX_REQUEST_BYTES = 1024
    with pytest.raises(Invalid, match="is not JSON"):
        list(json_stream.json_records(io.BytesIO(content)))


def test_the_command_names_what_went_wrong(db, tmp_path):
    (tmp_path / "bad.ndjson").write_text('{"other": 1}')

    with pytest.raises(CommandError, match="No such file"):
        call_command("import", str(tmp_path / "missing"))
    with pytest.raises(CommandError, match="needs a `message`"):
        call_command("import", str(tmp_path / "bad.ndjson"))


def test_the_command_reads_standard_input_into_the_chosen_application(roles, other_application):
    content = gzip.compress(b"\n".join([record(), b"{broken", record()]))

    output = subprocess.check_output(
        [ERRATA, "import", "-", "--app", "other"], input=content, env=roles.environment()
    )

    assert output.startswith(b"2 accepted, 0 duplicates, 1 quarantined, 0 ignored\nRecord 2: ")
    assert ErrorLog.objects.filter(application=other_application).count() == 2
