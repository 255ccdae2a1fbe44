"""Adds successes and checkpoints, and keeps their tables bounded."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Max, Q
from django.utils import timezone

from errors.base.core.prepared import run_prepared_sql
from errors.base.core.sql import as_json
from errors.ingest.rules import Rules
from replay.successes.models import Reporter, Success

# An operation remembers what a success meant for it. The row is kept for a failure that is reported late.
KEPT_FOR = timedelta(days=7)
MAX_SUCCESSES = 5_000_000
# A longer silence starts a new run of checkpoints.
MAX_CHECKPOINT_GAP = timedelta(seconds=30)
REPORTER_KEPT_FOR = timedelta(days=1)
BATCH = 10_000


class SuccessRow(NamedTuple):
    application_id: int
    started_at: datetime
    request_key: UUID
    path_key: UUID | None
    user_key: UUID | None
    host: str

    @property
    def key(self) -> bytes:
        return _row_key(self.request_key, self.started_at)


class Checkpoint(NamedTuple):
    application_id: int
    reporter_key: UUID
    service_name: str
    environment: str
    complete_until: datetime
    heard_at: datetime
    closed: bool

    @property
    def key(self) -> None:
        return None


def user_key(rules: Rules, user_id: str) -> UUID | None:
    return UUID(bytes=rules.digest("user of a success", user_id)) if user_id else None


@transaction.atomic(savepoint=False)
def write_successes(rows: Sequence[SuccessRow | Checkpoint], received_at: datetime) -> set[bytes]:
    """Returns the keys of those that were stored before. A unique index stands in for receipts."""
    successes = [row for row in rows if isinstance(row, SuccessRow)]
    added = []
    if successes:
        values = {"rows": as_json([row._asdict() for row in successes]), "received_at": received_at}
        added = run_prepared_sql(__package__, "add_successes", values)
    if checkpoints := [row._asdict() for row in rows if isinstance(row, Checkpoint)]:
        run_prepared_sql(
            __package__, "add_checkpoints", {"rows": as_json(checkpoints), "max_gap": MAX_CHECKPOINT_GAP}
        )
    return {row.key for row in successes} - {_row_key(*row) for row in added}


def expire_successes(*, now: datetime | None = None) -> bool:
    """Deletes a batch of the oldest, and says whether there may be more."""
    now = now or timezone.now()
    Reporter.objects.filter(heard_at__lt=now - REPORTER_KEPT_FOR).delete()
    newest = Success.objects.aggregate(id=Max("id", default=0))["id"]
    oldest = Success.objects.filter(id__in=Success.objects.order_by("id").values("id")[:BATCH])
    deleted, _ = oldest.filter(Q(id__lte=newest - MAX_SUCCESSES) | Q(received_at__lt=now - KEPT_FOR)).delete()
    return deleted == BATCH


def _row_key(request_key: UUID, started_at: datetime) -> bytes:
    return request_key.bytes + repr(started_at.timestamp()).encode()
