"""A kind of record: server logs, mobile logs, counts. All share one queue, deduplication and quarantine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

from errors.base.core.extensions import ExtensionPoint
from errors.ingest.rules import Rules


class Refused(Exception):  # noqa: N818
    """Sends the record to quarantine. The reason is shown in clear, so it never quotes the input.

    See `reasons` for how to word one so that pages translate it.
    """


class Ignored(Exception):  # noqa: N818
    """The record is no failure. It is counted on the Sources page, under one of IgnoreReason."""

    def __init__(self, reason: str, service_name: str) -> None:
        self.reason = reason
        self.service_name = service_name


class Row(Protocol):
    @property
    def key(self) -> bytes | None:
        """From `Rules.digest`. Only the first row with a key is stored; one with None always is."""


# Stores, all or none, the rows whose keys have no receipt, and returns the other keys. See `receipts`.
Write = Callable[[Sequence[Any], datetime], set[bytes]]


@dataclass(frozen=True)
class Arrival:
    rules: Rules
    # One of Source.
    source: str
    received_at: datetime
    # Of a record that is read again from the quarantine.
    quarantined_at: datetime | None = None

    @property
    def first_received_at(self) -> datetime:
        """What a sender's clock is judged by, and the time of a record that names none."""
        return self.quarantined_at or self.received_at


@dataclass(frozen=True)
class Kind:
    """Add each to KINDS, where resubmitting and the reader processes find it by name."""

    name: str
    # Uses no database. Raises Refused or Ignored, or returns None for a record that leaves nothing to store.
    read: Callable[[bytes, Arrival], Row | None]
    write: Write


def kind_named(name: str) -> Kind:
    return next(kind for kind in KINDS if kind.name == name)


KINDS: ExtensionPoint[Kind] = ExtensionPoint("kinds of record")
