import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml

from errors.ingest.batches import ingest
from errors.logs.models import ErrorLog, NoReplay
from tests.support.logs import add_log, add_logs, record

ROOT = Path(__file__).parents[4]
BODY = b'{"price": 1.10, "b": 1, "a": 12345678901234567890}'
HAPPENED = datetime(2026, 1, 4, 9, 15, 2, tzinfo=UTC)
SHIPPED = datetime(2026, 1, 4, 9, 20, 0, 500_000, tzinfo=UTC)

WRAPPERS = {
    "vector": lambda line: {"message": line, "timestamp": SHIPPED.isoformat(), "source_type": "docker_logs"},
    "fluent bit": lambda line: {"log": line + "\n", "date": SHIPPED.timestamp()},
    "fluent bit cri": lambda line: {"message": line, "date": SHIPPED.timestamp(), "logtag": "F"},
    "docker": lambda line: {"log": line + "\n", "stream": "stderr", "time": SHIPPED.isoformat()},
}


def dumped(value):
    return json.dumps(value).encode()


@pytest.fixture(params=WRAPPERS)
def shipped(request):
    return lambda line: dumped(WRAPPERS[request.param](line))


def test_a_shipped_record_keeps_its_own_time_and_exact_payload(application, shipped):
    [log] = add_logs(application, [shipped(record(timestamp=HAPPENED, raw_payload=BODY).decode())])

    assert (log.timestamp, bytes(log.payload), log.no_replay) == (HAPPENED, BODY, "")
    assert log.message == "argument $2 must be text, not an array"
    assert "price" not in log.extra


def test_a_line_without_a_time_takes_the_shippers_so_a_retried_batch_is_stored_once(application, shipped):
    line = shipped('{"error_code": "ERR-702"}')

    [log] = add_logs(application, [line])

    assert log.timestamp == SHIPPED
    assert ingest(application, [line]).duplicates == 1


def test_ordinary_lines_are_counted_and_ignored(application, shipped):
    lines = [
        "",
        'INFO:     10.0.0.1 - "GET /healthz HTTP/1.1" 200 OK',
        "WARN retrying after ERROR from upstream",
        "0 errors found",
        "I0101 10:00:00.000000 1 pay.go:9] ERROR is only a word",
        "info: Pay[0] no ERROR",
        "\x1b[32mINFO\x1b[0m no ERROR",
        "registered ERR-702",
        '{"level": "info", "message": "up", "service_name": "a", "correlation_id": 1, "error_code": null}',
        '{"level": 30, "msg": "request completed"}',
        '{"path": "/healthz", "status": 200}',
        '{"half a line',
        "[1, 2]",
    ]

    summary = ingest(application, map(shipped, lines))

    assert (summary.accepted, summary.quarantined, summary.ignored) == (0, 0, len(lines))


def test_error_lines_become_logs(application, shipped):
    lines = [
        "2026-01-04 09:15:02 ERROR the disk is full",
        'ts=1 level=error msg="no route"',
        '{"level": "ERROR", "message": "boom"}',
        '{"level": 50, "msg": "pino"}',
        '{"message": "a record needs no more", "timestamp": null}',
    ]

    logs = add_logs(application, map(shipped, lines))

    assert [log.message.strip() for log in logs] == [*lines[:2], "boom", "pino", "a record needs no more"]
    assert {log.timestamp for log in logs} == {SHIPPED}


@pytest.mark.parametrize(
    "line",
    [
        "E0101 10:00:00.000000 1 pay.go:9] failed",
        "fail: Pay[0] failed",
        "[10:00:00 ERR] failed",
        "\x1b[31mERROR\x1b[0m failed",
        "[2027-01-01T10:00:00+00:00] pay.ERROR: failed [] []",
        "PHP Fatal error:  Uncaught Error: failed",
        "fatal error: all goroutines are asleep",
        "Unhandled exception. System.Exception: failed",
        "Error: failed",
    ],
)
def test_each_runtimes_way_to_print_an_error_is_known(application, line):
    assert add_logs(application, [dumped(WRAPPERS["vector"](line))])[0].message == line


def test_a_trace_that_the_shipper_has_joined_gives_its_class(application, shipped):
    line = "10:00 ERROR charge failed\njava.sql.SQLException: no funds\n\tat shop.Pay.charge(Pay.java:9)"

    [log] = add_logs(application, [shipped(line)])

    assert (log.message, log.exception_class) == ("10:00 ERROR charge failed", "java.sql.SQLException")
    assert log.stack_trace.strip() == line


def test_a_loggers_error_that_was_cut_is_quarantined_and_its_ordinary_line_is_not(application, shipped):
    summary = ingest(application, [shipped(f'{{"level":{level},"msg":"cut') for level in (30, 50)])

    assert (summary.ignored, summary.errors[0]["index"]) == (1, 1)


def test_with_the_shipped_fluent_bit_file_each_pods_lines_have_their_service(application):
    [member] = re.findall(
        r"^ +Path_Key +(\w+)$", (ROOT / "deploy/fluent-bit/fluent-bit.conf").read_text(), re.M
    )
    line = {
        "log": '{"level": "error", "msg": "no funds", "time": 1767517000.25}',
        "date": SHIPPED.timestamp(),
    }
    files = [
        "orders-7d9f8b6c5-x2x4z_shop_orders-api",
        "orders-7d9f8b6c5-b7k9q_shop_orders-api",
        "pay-gate-5c8d7f9b64-w4n2p_shop_app",
        "ledger-0_shop_main",
    ]

    logs = add_logs(
        application, [dumped(line | {member: f"/var/log/containers/{file}-{'a' * 64}.log"}) for file in files]
    )

    assert [log.service_name for log in logs] == ["orders-api", "orders-api", "pay-gate", "ledger"]
    assert len({log.group_id for log in logs}) == 3


def test_compose_gives_vector_every_variable_of_its_file_and_lets_it_read_them():
    given = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["vector"]["environment"]
    used = re.findall(r"\$\{(\w+)", (ROOT / "deploy/vector/vector.yaml").read_text())

    assert given.pop("VECTOR_DANGEROUSLY_ALLOW_ENV_VAR_INTERPOLATION") == "true"
    assert set(used) == set(given)


def test_a_record_that_was_cut_is_quarantined_rather_than_ignored(application, shipped):
    summary = ingest(application, [shipped(record().decode()[:-20])])

    assert "cut or split" in summary.errors[0]["reason"]


def test_the_kept_line_beats_the_fields_that_fluent_bit_parsed_from_it(application):
    line = record(raw_payload=BODY)
    merged = json.loads(line) | {"log": line.decode(), "date": SHIPPED.timestamp()}

    [log] = add_logs(application, [dumped(merged)])

    assert bytes(log.payload) == BODY


def test_a_line_that_names_no_service_gets_its_containers_name(application):
    wrapper = WRAPPERS["vector"]("FATAL out of memory") | {"kubernetes": {"container_name": "orders"}}

    assert add_logs(application, [dumped(wrapper)])[0].service_name == "orders"


def test_a_record_in_a_wrapper_with_no_shippers_mark_is_unwrapped_too(application):
    wrapper = {"message": record().decode(), "timestamp": SHIPPED.isoformat()}

    assert add_logs(application, [dumped(wrapper)])[0].error_code == "ERR-702"


@pytest.mark.parametrize(
    "others",
    [
        {},
        {"timestamp": "2026-01-04T09:15:02Z", "level": "error"},
        {"date": "2026-01-04", "stream": "video", "host": "a", "source_type": "partner", "log": "see above"},
    ],
)
@pytest.mark.parametrize("message", ["all is well", '{"detail": "upstream said no"}'])
def test_a_plain_record_with_only_a_message_is_a_log(application, message, others):
    ingest(application, [dumped({"message": message} | others)])

    assert ErrorLog.objects.get().message == message


@pytest.mark.parametrize(
    "fields",
    [
        {"raw_payload": {"password": "[masked]"}},
        {"raw_payload": "pin=%5BFiltered%5D"},
        {"endpoint": "/pay?token=[masked]"},
        {"replayable": False},
    ],
)
def test_a_request_that_holds_a_mask_or_was_exported_as_inexact_is_never_replayed(application, fields):
    assert add_log(application, **fields).no_replay == NoReplay.ALTERED
