"""The exact request behind a log, which only replay and an audited reveal may read."""

import json

import msgspec

from errors.base.vault.keyring import seal, unseal
from errors.logs.models import ErrorLog

TEXT_FIELDS = ("method", "endpoint", "content_type", "user_id", "correlation_id", "idempotency_key")
# What `original_of` reads, for `.only()`.
COLUMNS = (*TEXT_FIELDS, "headers", "payload", "original")


class Original(msgspec.Struct, frozen=True, kw_only=True):
    """Its text may hold NUL and lone surrogates."""

    method: str
    endpoint: str
    content_type: str
    user_id: str
    correlation_id: str
    idempotency_key: str
    headers: dict[str, str]
    body: bytes
    # A dead letter's key and headers, or a task's queue and headers.
    envelope: bytes = b""


def seal_original(original: Original) -> bytes:
    """Stored as a MessagePack array: the text as ASCII JSON, which can hold any string; body; envelope."""
    text = {name: getattr(original, name) for name in (*TEXT_FIELDS, "headers")}
    return seal(msgspec.msgpack.encode((json.dumps(text), original.body, original.envelope)))


def unseal_original(sealed: bytes | memoryview) -> Original:
    text, body, envelope = msgspec.msgpack.decode(unseal(sealed), type=tuple[str, bytes, bytes])
    return Original(**json.loads(text), body=body, envelope=envelope)


def original_of(log: ErrorLog) -> Original:
    """Only for a replayable log: any other keeps no original, and this would return its masks."""
    return shown_original(log) if log.original is None else unseal_original(log.original)


def shown_original(log: ErrorLog) -> Original:
    """The request as the clear columns have it, masks and all."""
    text = {name: getattr(log, name) for name in TEXT_FIELDS}
    headers = json.loads(log.headers) if log.headers else {}
    return Original(**text, headers=headers, body=bytes(log.payload or b""))
