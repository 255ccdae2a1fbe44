"""Records what became of logs, and keeps the roll-up of that exact.

Call these inside the transaction that changes the operations, with those operations locked. Call them last
and once: the roll-up's rows are shared, and each call locks its own in one fixed order.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from errors.base.core.prepared import run_prepared
from errors.base.core.sql import as_json, load_sql
from errors.logs.models import NOTHING_LOST, ErrorLog, LogRecovery, RecoveryState
from errors.logs.rollups import SPAN_SECONDS

_SETTLED = (RecoveryState.RECOVERED, RecoveryState.DISMISSED)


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
    if new:
        rows, replaced = (as_json([row._asdict() for row in each]) for each in (new, replacing))
        _save("given_recoveries", rows=rows, replaced=replaced)


def set_recovery_states(states: Mapping[int, str], *, at: datetime) -> None:
    """Moves every log of each operation, given by id, to its new RecoveryState."""
    moving = [
        {"operation_id": operation_id, "state": state, "settled_at": _settled_at(state, at)}
        for operation_id, state in states.items()
    ]
    _save("moved_recoveries", states=as_json(moving))


def _save(source: str, **parameters: str) -> None:
    statement = load_sql(__package__, source) + load_sql(__package__, "save_recoveries")
    run_prepared(statement.format(spans=SPAN_SECONDS), parameters)


def with_state(row: Recovery, state: str, *, at: datetime) -> Recovery:
    return row._replace(state=state, settled_at=_settled_at(state, at))


def _settled_at(state: str, at: datetime) -> datetime | None:
    return at if state in _SETTLED else None


def recovery_state(log: ErrorLog) -> RecoveryState:
    """Also for a log that has not joined its operation yet. Select `recovery` with the log."""
    if hasattr(log, "recovery"):
        return RecoveryState(log.recovery.state)
    if log.no_replay or log.work_state in NOTHING_LOST:
        return RecoveryState.NOT_REPLAYABLE
    return RecoveryState.IN_DOUBT if log.work_state else RecoveryState.UNRECOVERED
