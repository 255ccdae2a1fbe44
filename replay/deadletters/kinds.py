"""A dead letter as a log."""

import re

import msgspec
from django.utils.translation import gettext_noop

from errors.ingest.intake import Arrival, Kind, Refused
from errors.ingest.reasons import template
from errors.ingest.records import Record, holds_mask
from errors.ingest.rows import log_row
from errors.ingest.writing import LogRow, write_logs
from replay.kafka.headers import DeadLetter, Header, parse_dead_letter
from replay.kafka.redrive import Envelope

BAD_HEADER = template(
    gettext_noop("A header's name is not UTF-8, so the headers of %(place)s cannot be read.")
)
# These become the log's own fields.
_ABOUT_THE_FAILURE = re.compile(r"exception|original-|^__connect\.errors\.")


class Consumed(msgspec.Struct, kw_only=True):
    """A record with what its source said about it, so that one in quarantine can be read again alone."""

    service_name: str
    origin_topic: str
    topic: str
    partition: int
    offset: int
    # Milliseconds since 1970, or below 1 when the broker has none.
    timestamp: int
    key: bytes | None
    value: bytes | None
    # None when the client could not read them.
    headers: tuple[Header, ...] | None


pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(Consumed).decode


def read_dead_letter(raw: bytes, arrival: Arrival) -> LogRow:
    try:
        consumed = _unpack(raw)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Refused(gettext_noop("A dead letter is kept as MessagePack, and this is not one.")) from error
    place = f"{consumed.topic}/{consumed.partition}/{consumed.offset}"
    if consumed.headers is None:
        raise Refused(BAD_HEADER % {"place": place})
    letter = parse_dead_letter(consumed.headers)
    envelope = Envelope(
        topic=letter.topic or consumed.origin_topic,
        key=consumed.key,
        null_value=consumed.value is None,
        headers=consumed.headers,
    )
    body = consumed.value or b""
    # A re-created topic or another cluster has other records at the same offsets.
    content = pack((consumed.timestamp, consumed.key, consumed.value, consumed.headers))
    event_id = f"{place}#{arrival.rules.digest('dead letter', data=content)[:6].hex()}"
    headers = {
        name: value.decode(errors="replace")
        for name, value in consumed.headers
        if value is not None and not _ABOUT_THE_FAILURE.search(name.lower())
    }
    unexplained = "" if letter.exception_class else f"A dead letter on {consumed.topic} names no exception."
    fields = {
        "service_name": consumed.service_name,
        "timestamp": str(consumed.timestamp) if consumed.timestamp > 0 else "",
        "event_id": event_id,
        "endpoint": envelope.topic,
        "content_type": _content_type(headers, body),
        "message": letter.message or unexplained,
        "exception_class": letter.exception_class,
        "stack_trace": letter.stack_trace,
        "error_code": letter.error_code,
        "correlation_id": letter.correlation_id,
        "user_id": letter.user_id,
        "replay_id": letter.replay_id,
    }
    record = Record(
        fields=fields,
        headers=headers,
        extra=_extra(consumed, letter),
        body=body,
        body_altered=holds_mask(body),
        envelope=envelope.pack() if envelope.topic else b"",
        operation_salt=_operation_salt(envelope, letter, event_id),
    )
    return log_row(record, arrival)


def _content_type(headers: dict[str, str], body: bytes) -> str:
    for name, value in headers.items():
        if name.lower() in ("content-type", "contenttype"):
            return value.strip('"')
    return "application/json" if body.startswith((b"{", b"[")) else ""


def _extra(consumed: Consumed, letter: DeadLetter) -> bytes:
    facts = {
        "record_key": None if consumed.key is None else consumed.key.decode(errors="replace"),
        "null_value": consumed.value is None or None,
        "original_partition": letter.partition,
        "original_offset": letter.offset,
    }
    known = {name: value for name, value in facts.items() if value is not None}
    return msgspec.json.encode({"kafka": known}) if known else b""


def _operation_salt(envelope: Envelope, letter: DeadLetter, event_id: str) -> bytes:
    if envelope.key or letter.user_id or letter.correlation_id:
        return envelope.salt
    # Nothing says that two such records are one piece of work, unless both came from one original.
    return pack(event_id if letter.offset is None else (letter.partition, letter.offset))


DEAD_LETTER = Kind("dead letter", read_dead_letter, write_logs)
