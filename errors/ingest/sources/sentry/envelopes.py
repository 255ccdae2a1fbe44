"""An envelope is a header line, then items: a header line, and `length` bytes or else one line."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec

from errors.base.core.problems import Invalid, TooLarge

MAX_ITEMS = 1000


class _Header(msgspec.Struct):
    event_id: str | None = None
    dsn: str | None = None


class _Item(msgspec.Struct):
    type: str = ""
    length: int | None = None


class Envelope(NamedTuple):
    event_id: str
    # From the DSN that a tunnelled envelope carries.
    key: str
    events: list[bytes]
    # Transactions, sessions and the like.
    others: int = 0


_header = msgspec.json.Decoder(_Header).decode
_item = msgspec.json.Decoder(_Item).decode
_has_members = re.compile(rb'\{\s*+"').match
_UNREADABLE = (ValueError, msgspec.DecodeError, RecursionError)


def parse_envelope(body: bytes) -> Envelope:
    """Raises a Problem, unless an event came before the damage: an SDK never sends one twice."""
    line, position = _line(body, 0)
    try:
        header = _header(line)
        key = urlsplit(header.dsn or "").username or ""
    except _UNREADABLE as error:
        raise Invalid("The envelope's first line is not a valid header.") from error
    events: list[bytes] = []
    others = 0
    try:
        for kind, payload in _items(body, position):
            if kind == "event":
                events.append(payload)
            else:
                others += 1
    except (Invalid, TooLarge):
        if not events:
            raise
    return Envelope(header.event_id or "", key, events, others)


def parse_bare_event(body: bytes) -> Envelope:
    """What older SDKs post to /store/. One that cannot be read goes to the quarantine."""
    if not body.strip():
        raise Invalid("The body is empty.")
    try:
        return Envelope(_header(body).event_id or "", "", [body])
    except _UNREADABLE:
        return Envelope("", "", [body])


def enclosed_events(envelope: Envelope, project: str) -> list[bytes]:
    """Adds the member `envelope` to each, for what came outside it. So the quarantine keeps that too."""
    event_id = envelope.event_id if len(envelope.events) == 1 else ""
    opening = b'{"envelope":%b,' % msgspec.json.encode({"event_id": event_id, "project": project})
    return [
        opening + event[1:] if _has_members(event) else event for event in map(bytes.lstrip, envelope.events)
    ]


def _items(body: bytes, position: int) -> Iterator[tuple[str, bytes]]:
    for _ in range(MAX_ITEMS + 1):
        if position >= len(body):
            return
        line, position = _line(body, position)
        if not line.strip():
            continue
        try:
            item = _item(line)
        except _UNREADABLE as error:
            raise Invalid("An item of the envelope has no valid header.") from error
        if item.length is None:
            payload, position = _line(body, position)
        elif item.length < 0:
            raise Invalid("An item of the envelope has a negative length.")
        else:
            # An event that is cut short goes to the quarantine.
            payload = body[position : position + item.length]
            position += len(payload)
            position += body.startswith(b"\n", position)
        yield item.type, payload
    raise TooLarge(f"The envelope holds more than {MAX_ITEMS} items.")


def _line(body: bytes, start: int) -> tuple[bytes, int]:
    end = body.find(b"\n", start)
    return (body[start:], len(body)) if end < 0 else (body[start:end], end + 1)
