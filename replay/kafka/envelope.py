"""Everything about a record but its value, kept exactly."""

import msgspec

from replay.kafka.headers import Header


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
