"""Old attempts go with old logs. The totals in AttemptSeries stay."""

from datetime import datetime

from errors.core.sql import run_sql
from errors.logs.rollups import SPAN_SECONDS

BATCH = 10_000


def expire(before: datetime) -> bool:
    """A row that straddles the time goes too: attempts that outlive their failures look like successes."""
    deleted = run_sql(__package__, "expire", {"before": before, "spans": SPAN_SECONDS, "batch": BATCH})
    return len(deleted) == BATCH
