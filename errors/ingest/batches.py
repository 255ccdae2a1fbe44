"""Reads records into a batch, and stores batches in one transaction. `ingest` does both."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext_noop

from errors.base.access.models import Application
from errors.base.core.prepared import run_prepared_sql
from errors.base.vault.keyring import seal
from errors.ingest.ignored import Counts, count_ignored, masked_counts
from errors.ingest.intake import Arrival, Ignored, Kind, Refused, Row, Write
from errors.ingest.kinds import SERVER_LOG
from errors.ingest.reasons import template
from errors.ingest.rules import Rules
from errors.logs.models import Source

UNREADABLE = template(gettext_noop("Errata could not read the record (%(cause)s)."))
MAX_ERRORS_LISTED = 1000
_QUARANTINE_COLUMNS = ("digest", "application", "at", "kind", "source", "reason", "size", "content", "copies")

logger = logging.getLogger(__name__)


@dataclass
class Summary:
    accepted: int = 0
    duplicates: int = 0
    quarantined: int = 0
    # Records that are no failures, such as lines at the level `info`.
    ignored: int = 0
    # {"index", "reason"} of the first quarantined records.
    errors: list[dict[str, Any]] = field(default_factory=list)


class Batch:
    """Building one is all processor work: it touches no database."""

    def __init__(
        self, records: Iterable[bytes], kind: Kind, arrival: Arrival, *, ignored: Counts | None = None
    ) -> None:
        """`ignored` counts what the caller has already left out of `records`."""
        self.kind = kind
        self.arrival = arrival
        self.rows: list[Row] = []
        # For each row, its record's index and bytes.
        self.origins: list[tuple[int, bytes]] = []
        self.refused: list[tuple[int, str, bytes]] = []
        self.unstored = 0
        counts = Counter(ignored)
        for index, raw in enumerate(records):
            try:
                row = kind.read(raw, arrival)
            except Ignored as ordinary:
                counts[ordinary.reason, ordinary.service_name] += 1
            except Refused as refusal:
                self.refused.append((index, str(refusal), raw))
            except Exception as error:
                # A bug of ours must cost no record. Its message may quote a secret, so only its type shows.
                logger.error("Reading a %s record raised %s", kind.name, type(error).__name__)
                self.refused.append((index, UNREADABLE % {"cause": type(error).__name__}, raw))
            else:
                if row is None:
                    self.unstored += 1
                else:
                    self.rows.append(row)
                    self.origins.append((index, raw))
        self.ignored = counts and masked_counts(counts, arrival)


def ingest(
    application: Application,
    records: Iterable[bytes],
    *,
    kind: Kind = SERVER_LOG,
    source: str = Source.HTTP,
    received_at: datetime | None = None,
) -> Summary:
    """Stores the records, in the caller's transaction if there is one. `received_at` must be in UTC."""
    arrival = Arrival(Rules(application), source, received_at or timezone.now())
    return store([Batch(records, kind, arrival)])[0]


def store(batches: Sequence[Batch]) -> list[Summary]:
    """All or none, in the caller's transaction if there is one."""
    writes: dict[Write, list[Row]] = defaultdict(list)
    unseen: set[bytes | None] = set()
    for batch in batches:
        for row in batch.rows:
            if row.key is None or row.key not in unseen:
                unseen.add(row.key)
                writes[batch.kind.write].append(row)
    refusing = [batch for batch in batches if batch.refused]
    ignoring = [(batch.arrival, batch.ignored) for batch in batches if batch.ignored]
    # A write is atomic in itself, and two more trips to PostgreSQL would show in the rate of single logs.
    with transaction.atomic() if len(writes) + bool(ignoring) > 1 or refusing else nullcontext():
        if refusing:
            _quarantine(refusing)
        # One order for everyone, so that commits holding several kinds cannot deadlock.
        for write in sorted(writes, key=lambda write: write.__name__):
            unseen -= write(writes[write], batches[-1].arrival.received_at)
        if ignoring:
            count_ignored(ignoring)
    return [_summary(batch, unseen) for batch in batches]


def _summary(batch: Batch, unseen: set[bytes | None]) -> Summary:
    """The first row with a key takes it out of `unseen`."""
    accepted = 0
    for row in batch.rows:
        accepted += row.key is None or row.key in unseen
        unseen.discard(row.key)
    errors = [{"index": index, "reason": reason} for index, reason, _ in batch.refused[:MAX_ERRORS_LISTED]]
    ignored = batch.unstored + batch.ignored.total()
    return Summary(accepted, len(batch.rows) - accepted, len(batch.refused), ignored, errors)


def _quarantine(batches: Sequence[Batch]) -> None:
    """Equal records share one row, which counts them."""
    refused: dict[bytes, tuple[Any, ...]] = {}
    copies: Counter[bytes] = Counter()
    for batch in batches:
        arrival, kind = batch.arrival, batch.kind.name
        origin = (arrival.rules.application_id, arrival.received_at, kind, str(arrival.source))
        for _, reason, raw in batch.refused:
            digest = arrival.rules.digest("quarantine", kind, data=raw)
            copies[digest] += 1
            if digest not in refused:
                refused[digest] = (UUID(bytes=digest), *origin, reason, len(raw), seal(raw))
    rows = [(*row, copies[digest]) for digest, row in refused.items()]
    columns = dict(zip(_QUARANTINE_COLUMNS, map(list, zip(*rows, strict=True)), strict=True))
    run_prepared_sql(__package__, "quarantine", columns)
