"""A dead letter as it goes back to its topic."""

import re
from dataclasses import dataclass, field

import msgspec

from replay.kafka.headers import CORRELATION_ID, HOPS, REPLAY_ID, Header, parse_dead_letter
from replay.transport.exceptions import RefusedError

_STRIPPED = re.compile(
    r"x-original-(topic|partition|offset|timestamp|timestamp-type|consumer-group)|x-exception-.*|x-error-code"
    r"|kafka_(dlt|original|exception|key-exception)-.*|kafka_deliveryattempt|retry_topic-.*"
    r"|springdeserializerexception(key|value)|__connect\.errors\..*"
    rf"|{CORRELATION_ID}|{REPLAY_ID}|{HOPS}",
    re.IGNORECASE | re.ASCII,
)
# The Kafka client cuts a header's name at a NUL, and crashes the process on a lone surrogate.
_UNSENDABLE_NAME = re.compile(r"[\x00\ud800-\udfff]")


class Envelope(msgspec.Struct, frozen=True, kw_only=True):
    """`topic` is where the record first went. A null value (a tombstone) is stored as an empty payload."""

    topic: str
    key: bytes | None = None
    null_value: bool = False
    headers: tuple[Header, ...] = ()

    @property
    def salt(self) -> bytes:
        """Dead letters that differ in this are never one operation."""
        return msgspec.msgpack.encode((self.key, self.null_value))

    def pack(self) -> bytes:
        return msgspec.msgpack.encode(self)

    @staticmethod
    def unpack(packed: bytes) -> "Envelope":
        return msgspec.msgpack.decode(packed, type=Envelope)


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedRecord:
    """`correlation_id` is sent only if the record has none of its own."""

    envelope: Envelope = field(repr=False)
    body: bytes = field(repr=False)
    replay_id: str
    correlation_id: str = ""

    @property
    def value(self) -> bytes | None:
        return None if self.envelope.null_value and not self.body else self.body


def redrive_headers(record: SavedRecord) -> list[Header]:
    """The same number of headers however often the record comes back. Raises RefusedError."""
    original = record.envelope.headers
    headers = [(name, value) for name, value in original if not _STRIPPED.fullmatch(name)]
    if any(_UNSENDABLE_NAME.search(name) for name, _ in headers):
        raise RefusedError("bad_header")
    # The record's own header is kept as it is, because it may be binary or spelled in another case.
    own = [(name, value) for name, value in original if name.lower() == CORRELATION_ID.lower() and value]
    if own:
        headers.append(own[-1])
    elif record.correlation_id:
        headers.append((CORRELATION_ID, record.correlation_id.encode(errors="replace")))
    hops = parse_dead_letter(original).hops + 1
    return [*headers, (REPLAY_ID, record.replay_id.encode()), (HOPS, str(hops).encode())]
