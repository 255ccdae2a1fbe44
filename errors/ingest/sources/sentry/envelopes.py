"""An envelope is a header line, then items: a header line, and `length` bytes or else one line."""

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


_header = msgspec.json.Decoder(_Header).decode
_item = msgspec.json.Decoder(_Item).decode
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
    try:
        _collect_events(body, position, events)
    except (Invalid, TooLarge):
        if not events:
            raise
    return Envelope(header.event_id or "", key, events)


def _collect_events(body: bytes, position: int, events: list[bytes]) -> None:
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
        if item.type == "event":
            events.append(payload)
    raise TooLarge(f"The envelope holds more than {MAX_ITEMS} items.")


def _line(body: bytes, start: int) -> tuple[bytes, int]:
    end = body.find(b"\n", start)
    return (body[start:], len(body)) if end < 0 else (body[start:end], end + 1)
