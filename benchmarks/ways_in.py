"""The same failures from loggers, OpenTelemetry and older Sentry SDKs, beside Errata's own records."""

import base64
import gzip
import json
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any, NamedTuple
from uuid import uuid4

from google.protobuf.json_format import ParseDict

from benchmarks.data import plain_records
from benchmarks.harness import Bench, Row, stopwatch
from benchmarks.ingest import BATCH, PATH, post_all
from benchmarks.loading import stored_logs
from benchmarks.sources_sentry import one_by_one, sentry_event
from errors.base.core.times import parse_time
from errors.ingest.sources.otlp.formats import JSON, PROTOBUF
from errors.ingest.sources.otlp.protobuf import REQUESTS

Log = dict[str, Any]


class Way(NamedTuple):
    name: str
    body: Callable[[list[Log]], bytes]
    path: str = PATH
    content_type: str = JSON


def run(bench: Bench) -> Iterator[Row]:
    count = bench.sized(4000, 40_000)
    rates: dict[str, list[float]] = {way.name: [] for way in WAYS}
    # In turns, so that a busy moment on the machine falls on every side.
    for _ in range(bench.sized(1, 3)):
        bench.database()
        url = bench.web()
        for way in WAYS:
            _rate(bench, url, way, 4 * BATCH)
            rates[way.name].append(_rate(bench, url, way, count))
    http, *others = ((name, median(rounds)) for name, rounds in rates.items())
    for name, rate in others:
        yield Row(name, rate, "logs/s", http[1], http[0], at_least=0.5)
    yield _store_row(bench)


def _rate(bench: Bench, url: str, way: Way, count: int) -> float:
    bodies = [way.body(list(map(_log, plain_records(BATCH)))) for _ in range(count // BATCH)]
    headers = {"Authorization": f"Bearer {bench.key('ingest')}", "Content-Type": way.content_type}
    before = stored_logs()
    with stopwatch() as seconds:
        post_all(url + way.path, bodies, headers)
    assert stored_logs() - before == count
    return count / seconds()


def _store_row(bench: Bench) -> Row:
    """It takes one event a request, so its peer is one record a request."""
    bench.database()
    url, auth = bench.web(), {"Authorization": f"Bearer {bench.key('ingest')}"}

    def rate(path: str, body: Callable[[Log], Log]) -> float:
        return one_by_one(bench, url + path, auth, lambda log: gzip.compress(_json(body(log))), stored_logs)

    single = rate(PATH, lambda log: log)
    return Row(
        "Sentry's `/store/`",
        rate("/api/1/store/", sentry_event),
        "logs/s",
        single,
        "single logs",
        at_least=0.5,
    )


def _log(raw: bytes) -> Log:
    """With the ending that a real trace has."""
    log: Log = json.loads(raw)
    log["stack_trace"] += f"{log['exception_class']}: {log['message']}\n"
    return log | {"trace_id": uuid4().hex}


def _json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode()


def _lines(line: Callable[[Log], Log], logs: list[Log]) -> bytes:
    return b"\n".join(_json(line(log)) for log in logs)


def _ecs(log: Log) -> Log:
    request = log["request_context"]
    return {
        "@timestamp": log["timestamp"],
        "log": {"level": "ERROR", "logger": "app.store"},
        "service": {
            "name": log["service_name"],
            "version": log["release"],
            "environment": log["environment"],
        },
        "error": {"type": log["exception_class"], "stack_trace": log["stack_trace"]},
        "http": {"request": {"method": request["method"]}},
        "url": {"path": request["endpoint"]},
        "user": {"id": request["user_id"]},
        "trace": {"id": log["trace_id"]},
        "order": log["raw_payload"],
        **{name: log[name] for name in ("message", "error_code", "correlation_id")},
    }


def _shipped(log: Log) -> Log:
    file = f"/var/log/containers/orders-7d9f8b6c5-x2x4z_shop_orders-{'a' * 64}.log"
    at = log["timestamp"]
    date = parse_time(at).timestamp() + 0.0001
    return {
        "date": date,
        "time": at,
        "stream": "stdout",
        "container_log": file,
        "log": _json(_ecs(log)).decode(),
    }


def _attributes(texts: dict[str, str]) -> list[Log]:
    return [{"key": name, "value": {"stringValue": text}} for name, text in texts.items()]


def _otlp_item(signal: str, log: Log, trace_id: str) -> Log:
    request, at = log["request_context"], str(int(parse_time(log["timestamp"]).timestamp() * 1e9))
    raised = {
        "exception.type": log["exception_class"],
        "exception.message": log["message"],
        "exception.stacktrace": log["stack_trace"],
    }
    around = {
        "http.request.method": request["method"],
        "url.path": request["endpoint"],
        "user.id": request["user_id"],
        "order": _json(log["raw_payload"]).decode(),
        **{name: log[name] for name in ("error_code", "correlation_id")},
    }
    if signal == "logs":
        said = {"timeUnixNano": at, "severityNumber": 17, "body": {"stringValue": log["message"]}}
        return {"traceId": trace_id, "attributes": _attributes(around | raised), **said}
    event = {"timeUnixNano": at, "name": "exception", "attributes": _attributes(raised)}
    return {"traceId": trace_id, "name": "POST", "attributes": _attributes(around), "events": [event]}


def _otlp(signal: str, media_type: str, logs: list[Log]) -> bytes:
    by_resource: dict[tuple[str, ...], list[Log]] = {}
    for log in logs:
        trace_id = log["trace_id"]
        # Protobuf's own JSON parser takes bytes as base64.
        spelled = trace_id if media_type == JSON else base64.b64encode(bytes.fromhex(trace_id)).decode()
        resource = (log["service_name"], log["release"], log["environment"])
        by_resource.setdefault(resource, []).append(_otlp_item(signal, log, spelled))
    part, listed = ("Logs", "logRecords") if signal == "logs" else ("Spans", "spans")
    names = ("service.name", "service.version", "deployment.environment.name")
    origins = [
        {
            "resource": {"attributes": _attributes(dict(zip(names, resource, strict=True)))},
            f"scope{part}": [{listed: items}],
        }
        for resource, items in by_resource.items()
    ]
    request = {f"resource{part}": origins}
    return (
        _json(request) if media_type == JSON else ParseDict(request, REQUESTS[signal]()).SerializeToString()
    )


WAYS = [
    Way("HTTP batches", partial(_lines, lambda log: log)),
    Way("A logger's lines (ECS)", partial(_lines, _ecs)),
    Way("The same inside Fluent Bit's wrapper", partial(_lines, _shipped)),
    *(
        Way(f"OTLP {signal}, {name}", partial(_otlp, signal, media_type), f"/v1/{signal}", media_type)
        for signal in REQUESTS
        for name, media_type in (("protobuf", PROTOBUF), ("JSON", JSON))
    ),
]
