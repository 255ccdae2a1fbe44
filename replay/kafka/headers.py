"""Reads what a dead letter's headers say about its failure, whichever framework wrote them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import msgspec

Header = tuple[str, bytes | None]

CORRELATION_ID = "X-Correlation-ID"
REPLAY_ID = "X-Replay-Id"
HOPS = "X-Replay-Hops"
TOPIC_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")


@dataclass(frozen=True, slots=True)
class _Convention:
    origin: str
    exception: str
    binary_numbers: bool


_CONVENTIONS = (
    # Ours and Spring Cloud Stream's differ only in letter case.
    _Convention("x-original-", "x-exception-", binary_numbers=True),
    _Convention("kafka_dlt-original-", "kafka_dlt-exception-", binary_numbers=True),
    _Convention("kafka_original-", "kafka_exception-", binary_numbers=True),
    _Convention("__connect.errors.", "__connect.errors.exception.", binary_numbers=False),
)
_BY_TOPIC_HEADER = {f"{convention.origin}topic": convention for convention in _CONVENTIONS}
# The cause comes first: Spring wraps every listener's exception in the same class.
_CLASS_NAMES = ("cause-fqcn", "fqcn", "class.name", "class")


class DeadLetter(msgspec.Struct, frozen=True, kw_only=True):
    """Empty or None where the headers are silent or malformed."""

    topic: str
    partition: int | None
    offset: int | None
    exception_class: str
    message: str
    stack_trace: str
    correlation_id: str
    error_code: str
    user_id: str
    replay_id: str
    hops: int


def parse_dead_letter(headers: Iterable[Header] | None) -> DeadLetter:
    """Never raises. Each failure appends headers, so the last of a name tells of the latest one."""
    values: dict[str, bytes] = {}
    convention = _CONVENTIONS[0]
    for name, value in headers or ():
        if value is not None:
            values[lowered := name.lower()] = value
            convention = _BY_TOPIC_HEADER.get(lowered, convention)

    def origin(name: str, width: int) -> int | None:
        value = values.get(convention.origin + name, b"")
        # Decimal text never starts with NUL, and a big-endian partition or offset always does.
        if convention.binary_numbers and len(value) == width and value[0] == 0:
            return int.from_bytes(value, "big")
        return _decimal(value)

    def exception(*names: str) -> str:
        return _text(values, *_exception_headers(convention.exception, names))

    topic = _text(values, f"{convention.origin}topic").strip()
    return DeadLetter(
        topic=topic if TOPIC_NAME.fullmatch(topic) else "",
        partition=origin("partition", 4),
        offset=origin("offset", 8),
        exception_class=exception(*_CLASS_NAMES),
        message=exception("message"),
        stack_trace=exception("stacktrace"),
        correlation_id=_text(values, CORRELATION_ID.lower()),
        error_code=_text(values, "x-error-code"),
        user_id=_text(values, "x-user-id"),
        replay_id=_text(values, REPLAY_ID.lower()),
        hops=_decimal(values.get(HOPS.lower(), b"")) or 0,
    )


@cache
def _exception_headers(own_prefix: str, names: tuple[str, ...]) -> list[str]:
    prefixes = (own_prefix, *(each.exception for each in _CONVENTIONS))
    return [prefix + name for prefix in prefixes for name in names]


def _text(values: Mapping[str, bytes], *names: str) -> str:
    for name in names:
        if value := values.get(name):
            return value.decode(errors="replace").replace("\0", "\ufffd")
    return ""


def _decimal(value: bytes) -> int | None:
    return int(value) if value.isdigit() and len(value) <= 18 else None
