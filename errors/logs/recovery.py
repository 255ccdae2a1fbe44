"""Records what became of logs, and keeps the roll-up of that exact.

Call these inside the transaction that changes the operations, with those operations locked. Call them last
and once: the roll-up's rows are shared, and each call locks its own in one fixed order.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from errors.core.sql import as_json, run_sql
from errors.logs.models import ErrorLog, LogRecovery, RecoveryState
from errors.logs.rollups import SPAN_SECONDS


class Recovery(NamedTuple):
    """A row of LogRecovery."""

    log_id: int
    application_id: int
    series_id: int
    operation_id: int
    received_at: datetime
    timestamp: datetime
    settled_at: datetime | None
    is_first: bool
    state: str


def recoveries_of(operation_ids: Iterable[int]) -> list[Recovery]:
    rows = LogRecovery.objects.filter(operation_id__in=list(operation_ids))
    return [Recovery(*row) for row in rows.values_list(*Recovery._fields)]


def save_recoveries(new: Sequence[Recovery], *, replacing: Sequence[Recovery] = ()) -> None:
    """Adds or overwrites rows. `replacing` holds the stored version of each one that is overwritten."""
    if not new:
        return
    changes: dict[tuple[int, int, int, str], list[int]] = defaultdict(lambda: [0, 0])
    for sign, rows in ((1, new), (-1, replacing)):
        for row in rows:
            change = changes[
                row.application_id, row.series_id, int(row.timestamp.timestamp() // 60), row.state
            ]
            change[0] += sign
            change[1] += sign * row.is_first
    parameters = {
        "rows": as_json([row._asdict() for row in new]),
        "changes": as_json([(*key, *change) for key, change in changes.items()]),
        "spans": SPAN_SECONDS,
    }
    run_sql(__package__, "save_recoveries", parameters)


def set_recovery_states(states: Mapping[int, str], *, at: datetime) -> None:
    """Moves every log of each operation, given by id, to its new RecoveryState."""
    old = [row for row in recoveries_of(states) if row.state != states[row.operation_id]]
    save_recoveries([with_state(row, states[row.operation_id], at=at) for row in old], replacing=old)


def with_state(row: Recovery, state: str, *, at: datetime) -> Recovery:
    settled = state in (RecoveryState.RECOVERED, RecoveryState.DISMISSED)
    return row._replace(state=state, settled_at=at if settled else None)


def recovery_state(log: ErrorLog) -> RecoveryState:
    """Also for a log that has not joined its operation yet. Select `recovery` with the log."""
    if hasattr(log, "recovery"):
        return RecoveryState(log.recovery.state)
    return RecoveryState.NOT_REPLAYABLE if log.no_replay else RecoveryState.UNRECOVERED
