"""Requests of every shape. Each is made at a share of the largest size that the default limits allow."""

import base64
import gzip
import json
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from uuid import uuid4

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

MB = 1024 * 1024
MAX_PAYLOAD, MAX_REQUEST, MAX_RECORDS, MAX_NESTING = 10 * MB, 32 * MB, 200_000, 200
MAX_HEAD, MAX_ATTRIBUTES = MB, 10_000
# For what surrounds the repeated part.
MARGIN = 2048
SECRET = "Rk7mP2vX9qLw4Tz8Yb3Nc6Hd"
LOGS = "/api/v1/error-logs"
_NUMBERS = count(100_000_000)


@dataclass(frozen=True)
class Shape:
    name: str
    # From the share. Each call gives new records.
    body: Callable[[float], bytes]
    path: str = LOGS
    # How many of its records are bad on purpose.
    refused: Callable[[float], int] = lambda share: 0
    content_type: str = "application/json"


def _repeated(unit: str, size: float, separator: str = "") -> str:
    """`#` in the unit counts up, from call to call too, so that no cache flatters a small request."""

    def units() -> Iterator[str]:
        left = size - MARGIN
        for number in _NUMBERS:
            text = unit.replace("#", str(number))
            left -= len(text.encode()) + len(separator)
            if left < 0:
                return
            yield text

    return separator.join(units())


def _log(members: str = "", *, context: dict[str, object] | None = None, message: str = "failed") -> bytes:
    """`members` is JSON text. `message` must need no escaping, or have had it."""
    request = {"user_id": "u1", "method": "POST", "endpoint": "/api/v1/reports", **(context or {})}
    head = f'"event_id":"{uuid4()}","service_name":"heavy","error_code":"ERR-702","message":"{message}"'
    return f'{{{head},"request_context":{json.dumps(request)}{"," * bool(members)}{members}}}'.encode()


def _with_bytes(payload: bytes, content_type: str, **headers: str) -> bytes:
    members = f'"raw_payload_base64":"{base64.b64encode(payload).decode()}"'
    return _log(members, context={"content_type": content_type, "headers": headers})


def _payload(
    name: str, content_type: str, before: str, unit: str, separator: str = "", after: str = ""
) -> Shape:
    def body(share: float) -> bytes:
        text = before + _repeated(unit, share * MAX_PAYLOAD, separator) + after
        return _with_bytes(text.encode(), content_type)

    return Shape(name, body)


def _json(name: str, opening: str, unit: str, closing: str, separator: str = ",") -> Shape:
    return _payload(
        name, "application/json", f'{{"token":"{SECRET}","data":{opening}', unit, separator, closing + "}"
    )


def _field(name: str, unit: str, member: str, separator: str = "", *, limit: int = MAX_REQUEST) -> Shape:
    """`member` has `*` where the units go."""

    def body(share: float) -> bytes:
        filled = member.replace("*", _repeated(unit, share * limit, separator))
        return b'{"event_id":"%b","exception_class":"E","raw_payload":{"token":"%b"},%b}' % (
            uuid4().hex.encode(),
            SECRET.encode(),
            filled.encode(),
        )

    return Shape(name, body)


def _legacy_text(share: float) -> bytes:
    text = f'{{"пароль":"{SECRET}","текст":"{_repeated("отчёт # ", share * MAX_PAYLOAD)}"}}'
    return _with_bytes(text.encode("cp1251"), "application/json")


def _compressed(share: float) -> bytes:
    text = f'{{"password":"{SECRET}","rows":[{_repeated("#", share * MAX_PAYLOAD, ",")}]}}'
    return _with_bytes(gzip.compress(text.encode(), 1), "application/json", **{"content-encoding": "gzip"})


def _photo(share: float) -> bytes:
    return _with_bytes(
        b"\xff\xd8\xff" + random.Random(1).randbytes(int(share * MAX_PAYLOAD) - 3), "image/jpeg"
    )


def _records(share: float) -> bytes:
    run = uuid4().hex.encode()
    line = b'{"event_id":"%b-%d","service_name":"heavy","message":"failed"}'
    return b"\n".join(line % (run, number) for number in range(int(share * MAX_RECORDS)))


def _bad_records(share: float) -> bytes:
    run = uuid4().hex.encode()
    return b"\n".join([_log(), *(b'{"%b":%d}' % (run, number) for number in range(_bad_count(share)))])


def _bad_count(share: float) -> int:
    return int(share * MAX_RECORDS) - 1


def _sentry_event(share: float) -> bytes:
    frame = '{"filename":"app/orders.py","function":"step#","lineno":7,"vars":{"order":"#"}}'
    frames = _repeated(frame, share * MAX_REQUEST, ",")
    event = f'"exception":{{"values":[{{"type":"E","value":"failed","stacktrace":{{"frames":[{frames}]}}}}]}}'
    return f'{{}}\n{{"type":"event"}}\n{{"event_id":"{uuid4().hex}",{event}}}'.encode()


def _line(name: str, unit: str, member: str, separator: str = "", *, limit: int = MAX_REQUEST) -> Shape:
    """An error as a logger writes it. `member` has `*` where the units go."""

    def body(share: float) -> bytes:
        filled = member.replace("*", _repeated(unit, share * limit, separator))
        return f'{{"level":50,"name":"heavy","token":"{SECRET}",{filled}}}'.encode()

    return Shape(name, body)


def _shipped_lines(share: float) -> bytes:
    """One in ten is an error."""
    line = r'{"stream":"stdout","log":"{\"level\":%d,\"name\":\"heavy\",\"msg\":\"order %d\"}"}'
    numbers = islice(_NUMBERS, int(share * MAX_RECORDS))
    return "\n".join(line % (30 if number % 10 else 50, number) for number in numbers).encode()


def _otlp_records(share: float) -> bytes:
    request = ExportLogsServiceRequest()
    records = request.resource_logs.add().scope_logs.add().log_records
    for number in islice(_NUMBERS, int(share * MAX_RECORDS)):
        records.add(severity_number=17, body={"string_value": f"order {number} failed"})
    return bytes(request.SerializeToString())


def _otlp_span(name: str, unit: str, members: str) -> Shape:
    """`members` has `*` where the units go."""

    def body(share: float) -> bytes:
        span = members.replace("*", _repeated(unit, share * MAX_REQUEST, ","))
        return f'{{"resourceSpans":[{{"scopeSpans":[{{"spans":[{{{span}}}]}}]}}]}}'.encode()

    return Shape(name, body, "/v1/traces")


def _attribute(name: str, value: str) -> str:
    return json.dumps({"key": name, "value": {"stringValue": value}})


def _exception(trace: str) -> str:
    attributes = f"{_attribute('exception.type', 'E')},{_attribute('exception.stacktrace', trace)}"
    return f'{{"name":"exception","attributes":[{attributes}]}}'


_PART = '--b\r\nContent-Disposition: form-data; name="{}"\r\n\r\n{}\r\n'
_DEEP = MAX_NESTING - 10
TEXT = _payload(
    "Lines of text with one token", "text/plain", f"token={SECRET}\n", "row # field=draft->done\n"
)

SHAPES = [
    TEXT,
    _payload("Lines that each hold a secret", "text/plain", "", "login u# password=Zq#x9Lw\n"),
    _payload("Digits like card numbers", "text/plain", "", "4111 1111 1# "),
    _payload("One word", "text/plain", f"token={SECRET} ", "a" * 64),
    _json("JSON with many members", "{", '"field#":"value #"', "}"),
    _json("JSON with many secrets", "[", '{"password":"Zq#x9Lw"}', "]"),
    _json("JSON numbers", "[", "#", "]"),
    _json("Deeply nested JSON", "[", '{"a":' * _DEEP + "#" + "}" * _DEEP, "]"),
    _json("JSON inside a JSON string", '"[', r"{\"name\":\"\u0416#\"}", ']"'),
    _json("A JSON Patch", "[", '{"op":"replace","path":"/password","value":"Zq#x9Lw"}', "]"),
    _payload("A form", "application/x-www-form-urlencoded", f"token={SECRET}&", "f#=%D0%96+#", "&"),
    _payload(
        "Multipart",
        "multipart/form-data; boundary=b",
        _PART.format("token", SECRET),
        _PART.format("f#", "v#"),
        "",
        "--b--",
    ),
    _payload("XML", "application/xml", f"<r><token>{SECRET}</token>", '<row id="#">done</row>', "", "</r>"),
    _payload("CSV with a column of secrets", "text/csv", "login,password\n", "u#,Zq#x9Lw\n"),
    Shape("Windows-1251", _legacy_text),
    Shape("A compressed payload", _compressed),
    Shape("A photo", _photo),
    _field(
        "A message of SQL parameters",
        "('u#', 'note #')",
        r'"message":"[SQL: INSERT INTO t (a, b)]\n[parameters: [*]]"',
        ", ",
    ),
    _field(
        "A stack trace", r"  File \"app/m#.py\", line 7, in run\n    save(order=#)\n", '"stack_trace":"*"'
    ),
    _field("A query string", "p#=v#", '"request_context":{"endpoint":"/search?*"}', "&", limit=MAX_HEAD),
    _field(
        "Many headers",
        '"x-trace-header-#":"value #"',
        '"request_context":{"headers":{*}}',
        ",",
        limit=MAX_HEAD,
    ),
    _field("Many unknown fields", '"unknown_field_#":"value #"', "*", ","),
    Shape("A Sentry event with many frames", _sentry_event, "/api/1/envelope/"),
    _line("A logger's trace", r"\n    at step# (/app/m#.js:7:1)", '"err":{"stack":"TypeError: x*"}'),
    _line(
        "A logger's list of frames",
        '{"filename":"app/m#.py","lineno":7,"name":"run"}',
        '"exception":[{"exc_type":"E","frames":[*]}]',
        ",",
    ),
    _line("A logger's message template", "order {Id} # ", '"Id":3,"@mt":"*"'),
    _line("A logger's headers", '"x-header-#":"value #"', '"req":{"headers":{*}}', ",", limit=MAX_HEAD),
    Shape("The most shipped lines", _shipped_lines),
    _otlp_span(
        "An OTLP span with many attributes",
        _attribute("order.#", "value #" + " and more" * (MAX_REQUEST // MAX_ATTRIBUTES // 9)),
        f'"attributes":[*],"events":[{_exception("")}]',
    ),
    _otlp_span(
        "An OTLP span with many exceptions",
        _exception("TypeError: order #" + "\n    at step (/app/orders.js:7:1)" * 20),
        '"events":[*]',
    ),
    Shape("The most OTLP records", _otlp_records, "/v1/logs", content_type="application/x-protobuf"),
    Shape("The most records", _records),
    Shape("The most bad records", _bad_records, refused=_bad_count),
]
