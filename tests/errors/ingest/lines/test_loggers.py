"""The files in `loggers` were written by the real loggers; `loggers/record` writes them again."""

import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from django.db import transaction

from errors.ingest.batches import ingest
from errors.ingest.ignored import recently_ignored
from errors.ingest.kinds import SERVER_LOG
from errors.ingest.lines.exceptions import exception_in
from errors.ingest.lines.names import TOP_NAMES
from errors.ingest.models import IgnoredCount, QuarantinedRecord
from errors.ingest.retention import expire
from errors.ingest.sources.files.reading import FILE_RECORD
from errors.logs.grouping import stored_bug
from errors.logs.models import ErrorLog
from errors.logs.traces.reading import read_trace
from tests.support.logs import add_log, add_logs

LOGGERS = Path(__file__).with_name("loggers")
PRINTED = Path(__file__).parents[2] / "logs/corpus/printed"
SECRET = "Rk7mP2vX9qLw4Tz8Yb3Nc6Hd"
TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"
HAPPENED = datetime(2027, 1, 1, 10, tzinfo=UTC)
RECEIVED = max(datetime(2027, 1, 5, tzinfo=UTC), datetime.now(UTC))
# Long before any line's own time.
SHIPPED = datetime(2020, 1, 1, 0, 0, 0, 500_000, tzinfo=UTC)
COMPARED = ("timestamp", "bad_timestamp", "service_name", "exception_class", "message", "stack_trace")
COMPARED += ("user_id", "trace_id", "error_code", "group_id")
WAYS = {
    "posted": (SERVER_LOG, json.loads),
    "imported": (FILE_RECORD, json.loads),
    "vector": (SERVER_LOG, lambda line: {"message": line, "timestamp": str(SHIPPED), "source_type": "file"}),
    "bare": (SERVER_LOG, lambda line: {"message": line, "timestamp": str(SHIPPED)}),
    "fluent bit": (SERVER_LOG, lambda line: {"log": line, "time": str(SHIPPED), "date": SHIPPED.timestamp()}),
    "parsed": (SERVER_LOG, lambda line: json.loads(line) | {"date": SHIPPED.timestamp()}),
}
# The class, and a piece of the trace. Go has no classes, and only zap adds a trace.
RAISED = {
    **dict.fromkeys(
        ("python-json-logger", "ecs-logging", "structlog", "structlog-frames", "loguru"),
        ("ValueError", "in charge"),
    ),
    **dict.fromkeys(("pino", "bunyan", "winston"), ("TypeError", "at charge (")),
    **dict.fromkeys(("logback", "log4j"), ("java.sql.SQLException", "\tat Pay.charge(Pay.java:")),
    **dict.fromkeys(("slog", "zerolog", "logrus"), ("", "")),
    "zap": ("", "main.charge\n"),
    "monolog": ("RuntimeException", 'File "/srv/pay/pay.php", line 5'),
    "dotnet": ("System.InvalidOperationException", "g__charge"),
}


def every_way(application, line):
    """The log that the line becomes, or None if it is ignored. It must be the same whichever way it comes."""
    outcomes = {}
    for way, (kind, wrap) in WAYS.items():
        with transaction.atomic():
            summary = ingest(application, [json.dumps(wrap(line)).encode()], kind=kind, received_at=RECEIVED)
            assert summary.accepted + summary.ignored == 1, (way, summary)
            log = ErrorLog.objects.first()
            outcomes[way] = log and [getattr(log, name) for name in COMPARED]
            transaction.set_rollback(True)
    assert outcomes == dict.fromkeys(WAYS, outcomes["posted"])
    return log


@pytest.mark.parametrize("logger", sorted(file.stem for file in LOGGERS.glob("*.ndjson")))
def test_a_real_loggers_error_is_read_whole_and_its_other_lines_are_ignored(application, logger):
    info, warning, error = (LOGGERS / f"{logger}.ndjson").read_text().splitlines()
    exception_class, frame = RAISED[logger]

    log = every_way(application, error)

    assert every_way(application, info) is every_way(application, warning) is None
    assert log.message.startswith("charge failed")
    assert "no funds" in log.message + log.stack_trace
    assert (log.exception_class, log.user_id, log.bad_timestamp) == (exception_class, "u1", "")
    assert frame in log.stack_trace
    assert log.caller == ""
    assert bool(stored_bug(vars(log)).frame) == bool(frame)
    assert SHIPPED < log.timestamp < RECEIVED
    # .NET's console formatter has a place for neither.
    assert (log.service_name, log.trace_id) == (("", "") if logger == "dotnet" else ("pay", TRACE_ID))


ECS = {"@timestamp": "2027-01-01T10:00:00Z", "message": "failed"}
JAVA = {
    "service_name": "pay",
    "exception_class": "java.sql.SQLException",
    "stack_trace": "at a.B.c(B.java:1)",
}
PYTHON_TRACE = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\nValueError: x'


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (ECS | {"log": {"level": "INFO"}, "service": {"name": "pay"}}, None),
        (
            ECS
            | {"log": {"level": "ERROR"}, "service": {"name": "pay"}}
            | {"error": {"type": "java.sql.SQLException", "stack_trace": "at a.B.c(B.java:1)"}},
            JAVA,
        ),
        (
            ECS
            | {"log.level": "ERROR", "service.name": "pay", "error.type": "java.sql.SQLException"}
            | {"error.stack_trace": "at a.B.c(B.java:1)"},
            JAVA,
        ),
        (
            {"level": 50, "time": 1798797600000, "name": "pay", "msg": "failed"}
            | {"err": {"type": "TypeError", "stack": "TypeError: x\n at f (a.js:1:1)"}},
            {"service_name": "pay", "exception_class": "TypeError", "message": "failed"},
        ),
        (
            {"event": "failed", "level": "error", "timestamp": "2027-01-01T10:00:00Z", "user_id": "u1"}
            | {"exception": PYTHON_TRACE},
            {"user_id": "u1", "exception_class": "ValueError", "stack_trace": PYTHON_TRACE},
        ),
        (
            {"@t": "2027-01-01T10:00:00Z", "@l": "Error", "@mt": "failed {Id}", "@x": "System.Exception: x"}
            | {"Id": 3},
            {"message": "failed 3", "exception_class": "System.Exception"},
        ),
        ({"@t": "2027-01-01T10:00:00Z", "@mt": "started {Id}", "Id": 3}, None),
        (
            {"Timestamp": "2027-01-01T13:00:00.0000000+03:00", "Level": "Fatal"}
            | {"MessageTemplate": "{{{UserId}}} lost {Sum:0.00} of {@Order}"}
            | {"Properties": {"UserId": "u1", "Sum": 1.5, "Application": "pay"}},
            {"message": "{u1} lost 1.5 of {@Order}", "user_id": "u1", "service_name": "pay"},
        ),
        (
            {"message": "failed", "level": 400, "level_name": "ERROR", "channel": "pay"}
            | {"datetime": "2027-01-01T13:00:00+03:00"},
            {"message": "failed", "service_name": "pay"},
        ),
        (
            {"timestamp": 1798797600000, "level": "ERROR", "formattedMessage": "failed", "mdc": {"userId": 7}}
            | {"throwable": {"className": "a.Oops", "stepArray": [{"className": "a.B", "methodName": "c"}]}},
            {"message": "failed", "exception_class": "a.Oops", "user_id": "7"},
        ),
        (ECS | {"levelname": "ERROR", "level": 40, "name": "billing.cards"}, {"service_name": ""}),
        (ECS | {"level": "ERROR+2", "stack": "blue", "exc_info": True}, {"stack_trace": ""}),
        ({"short_message": "up", "timestamp": 1798797600, "level": 6, "_level_name": "INFO"}, None),
        (
            {"short_message": "failed", "timestamp": 1798797600, "level": 3, "_level_name": "ERROR"}
            | {"_service_name": "pay", "_error_type": "java.sql.SQLException"}
            | {"_error_stack_trace": "at a.B.c(B.java:1)"},
            JAVA,
        ),
        (
            ECS | {"level": "Error", "exception": {"Type": "System.Exception", "StackTrace": " at A.B()"}},
            {"exception_class": "System.Exception", "stack_trace": " at A.B()"},
        ),
        (ECS | {"level": "warning", "stage": "caught"}, {"message": "failed"}),
        (ECS | {"level": "warning", "stage": "checkout"}, None),
        (ECS | {"level": 40}, {"message": "failed"}),
        (ECS | {"level": "audit"}, {"message": "failed"}),
        (ECS | {"level": "info", "context": {"error_code": "702"}}, {"error_code": "ERR-702"}),
        (ECS | {"level": "warn", "exception": PYTHON_TRACE}, {"exception_class": "ValueError"}),
        (ECS | {"level": "debug", "request_context": {"user_id": "u1"}}, {"user_id": "u1"}),
        (ECS | {"level": "info", "raw_payload": ""}, {"message": "failed"}),
    ],
)
def test_a_line_gives_its_fields_and_its_own_time(application, line, expected):
    log = every_way(application, json.dumps(line))

    assert (log and {name: getattr(log, name) for name in expected or COMPARED}) == expected
    assert log is None or log.timestamp == HAPPENED


def test_a_template_and_a_level_are_kept_under_our_names_and_a_trace_only_once(application):
    line = {
        "@l": "Warning",
        "@mt": "no {Password}",
        "Password": "Rk7mP2vX9qLw",
        "err": {"stack": "Error: x y"},
    }

    [log] = add_logs(application, [json.dumps(line).encode()])

    extra = json.loads(log.extra)
    assert (extra["level"], extra["message_template"], extra["err"]) == ("warning", "no {Password}", {})
    assert (log.message, log.stack_trace) == ("no [masked]", "Error: x y")


@pytest.mark.parametrize("file", sorted(PRINTED.glob("[dp]*.txt")), ids=lambda file: file.stem)
def test_a_lines_class_is_the_one_that_its_whole_trace_gives(file):
    trace = file.read_text()

    assert exception_in(trace)[0] == read_trace(trace).class_and_message()[0] != ""


@pytest.mark.parametrize(
    "members",
    [
        {"req": {"headers": {"x-partner-sig": SECRET, "cookie": f"a={SECRET}", "x-correlation-id": "c1"}}},
        {"http.request.header.x-partner-sig": [SECRET, 1], "http.request.header.x_correlation_id": ["c1"]},
    ],
)
def test_a_loggers_header_is_shown_only_if_it_is_known_to_be_harmless(application, members):
    log = every_way(application, json.dumps(ECS | {"level": "error"} | members))

    assert json.loads(log.headers) == {"x-partner-sig": "[masked]", "x-correlation-id": "c1"}
    assert log.correlation_id == "c1"
    assert SECRET not in str(vars(log))


def test_a_duration_is_no_time_so_equal_failures_are_all_counted(application):
    logs = add_logs(application, [b'{"level": "error", "msg": "slow", "time": 12}'] * 2)

    assert [log.bad_timestamp for log in logs] == ["", ""]


def test_the_shippers_time_tells_apart_equal_lines_of_one_second(application):
    line = json.dumps({"level": "error", "msg": "no funds", "time": "2027-01-01T10:00:00Z"})
    shipped = [json.dumps({"log": line, "date": 1798797600 + part}).encode() for part in (0.1, 0.2, 0.2)]

    summary = ingest(application, shipped)

    assert (summary.accepted, summary.duplicates) == (2, 1)


def test_a_replayable_request_takes_no_user_or_path_from_a_loggers_names(application):
    log = add_log(application, user_id=None, endpoint=None, userId="admin", url={"path": "/pay"})

    assert (log.user_id, log.endpoint, log.no_replay) == ("", "", "no_endpoint")


def test_an_export_is_not_read_as_a_loggers_line(application):
    exported = {"id": 7, "timestamp": "2027-01-01T10:00:00Z", "message": "failed", "request_context": {}}

    log = add_logs(
        application, [json.dumps(exported | {"service": "pay", "exception": PYTHON_TRACE}).encode()]
    )[0]

    assert (log.service_name, log.exception_class) == ("", "")


def test_no_value_under_any_name_makes_a_line_unreadable(application):
    chance, names = random.Random(18), sorted(TOP_NAMES)
    parts = ["type", "message", "stack", "level", "name", "frames", "trace", "cause", "file", "class", "id"]

    def value(depth):
        scalars = [None, True, 50, -1e999, "", "error", "{a} \ud800\0", "a:1", PYTHON_TRACE, '{"level":']
        if not depth or chance.random() < 0.4:
            return chance.choice(scalars)
        items = {name: value(depth - 1) for name in chance.sample(parts, chance.randrange(5))}
        return chance.choice([items, items, list(items.values())])

    lines = [{name: value(3) for name in chance.sample(names, 60)} | {"level": "error"} for _ in range(300)]
    summary = ingest(application, [json.dumps(line).encode() for line in lines])

    assert not QuarantinedRecord.objects.values_list("reason", flat=True)
    assert summary.accepted == len(lines)


def test_the_sources_page_and_api_say_what_was_ignored_and_why(
    application, other_application, api, signed_in
):
    token = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJ1MSJ9.c2lnbmF0dXJlLXNpZ25hdHVyZQ"
    lines = [{"level": 30, "msg": "private words", "name": "pay"}] * 2 + [{"level": "WARN", "service": token}]
    lines.append({"log": "GET /", "date": 1798797600.5, "container_name": "/nginx"})
    for owner in (application, application, other_application):
        assert ingest(owner, [json.dumps(line).encode() for line in lines]).ignored == 4

    listed = api("admin").get("/api/v1/sources/ignored").json()["results"]
    page = signed_in("admin").get("/admin/sources/").text

    assert {(row["service_name"], row["reason"], row["records"]) for row in listed} == {
        ("pay", "info", 4),
        ("[masked]", "warning", 2),
        ("nginx", "no_level", 2),
    }
    assert "Its level is info" in page
    assert "private words" not in page


def test_counts_of_ignored_lines_last_a_week(application, actor):
    now = datetime.now(UTC)
    for days in (8, 6, 0):
        ingest(application, [b'{"level": "info"}'], received_at=now - timedelta(days=days))

    assert [count.records for count in recently_ignored(actor)] == [2]
    expire(now - timedelta(days=90))
    assert IgnoredCount.objects.count() == 2
