"""A kind of record: server logs, mobile logs, counts. All share one queue, deduplication and quarantine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

from errors.core.contributions import contributed_items
from errors.ingest.rules import Rules


class Refused(Exception):  # noqa: N818
    """Sends the record to quarantine. The reason is shown in clear, so it never quotes the input."""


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


@dataclass(frozen=True)
class Kind:
    """A package lists its own as `KINDS` in its `kinds` module, which resubmitting looks in."""

    name: str
    # Uses no database. Raises Refused, or returns None for a record that is no failure and is ignored.
    read: Callable[[bytes, Arrival], Row | None]
    write: Write


def kind_named(name: str) -> Kind:
    kinds: list[Kind] = contributed_items("kinds", "KINDS")
    return next(kind for kind in kinds if kind.name == name)
