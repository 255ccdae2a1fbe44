"""One transaction on one application's operations, items and jobs.

A single lock covers them all, so no two changes can race or deadlock. Each holder does one bounded batch, and
nothing is sent while it is held.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from itertools import compress
from operator import ne
from typing import Any, cast

from django.db import transaction
from django.db.models import Model

from errors.base.core.prepared import run_prepared_sql
from errors.base.core.sql import as_json
from errors.logs.models import RecoveryState
from errors.logs.recovery import set_recovery_states
from replay.models import Item, ItemState, Job, JobState, Operation, State
from replay.transactions.events import announce_finished, announce_recovered
from replay.transactions.rows import Row, rows_by_id, update_rows

MAX_IDLE_SECONDS = 15

_RECOVERY = {
    State.DELIVERED: RecoveryState.RECOVERED,
    State.RECOVERED: RecoveryState.RECOVERED,
    State.SUPERSEDED: RecoveryState.DISMISSED,
    State.NOTHING_LOST: RecoveryState.NOT_REPLAYABLE,
    State.IN_DOUBT: RecoveryState.IN_DOUBT,
    State.DISMISSED: RecoveryState.DISMISSED,
    State.NOT_REPLAYABLE: RecoveryState.NOT_REPLAYABLE,
}


@cache
def recovery_of(state: str, base_state: str) -> RecoveryState:
    """An operation that is being forced again stays recovered meanwhile."""
    waiting = state in (State.PENDING, State.SENDING)
    return _RECOVERY.get(cast(State, base_state if waiting else state), RecoveryState.UNRECOVERED)


class UnitOfWork:
    """Hands out one object for each row, and saves whatever changed in it. Replace a list or dict whole."""

    def __init__(self, application_id: int, now: datetime) -> None:
        self.application_id = application_id
        self.now = now
        self.opened = time.monotonic()
        # Attempts that ended in this transaction.
        self.outcomes: Counter[str] = Counter()
        self._rows: dict[type[Model], dict[int, tuple[Any, dict[str, Any]]]] = defaultdict(dict)

    def track(self, rows: Iterable[Row]) -> list[Row]:
        """Takes rows read under the lock. Use the returned ones."""
        known = self._rows
        return [known[type(row)].setdefault(vars(row)["id"], (row, vars(row).copy()))[0] for row in rows]

    def load(self, model: type[Row], ids: Iterable[int]) -> dict[int, Row]:
        known, ids = self._rows[model], list(ids)
        self.track(rows_by_id(model, set(ids).difference(known)))
        return {row_id: known[row_id][0] for row_id in ids if row_id in known}

    def job(self, job_id: int) -> Job:
        known = self._rows[Job].get(job_id)
        return cast(Job, known[0]) if known else self.load(Job, [job_id])[job_id]

    def with_operations(self, items: Iterable[Item]) -> list[tuple[Item, Operation]]:
        items = self.track(items)
        operations = self.load(Operation, [item.operation_id for item in items])
        return [(item, operations[item.operation_id]) for item in items]

    def reservations(self, operations: Iterable[Operation]) -> dict[int, Item]:
        """The item of each operation that a job holds, by the operation's id."""
        ids = [operation.id for operation in operations if operation.is_reserved]
        items = self.track(Item.objects.filter(operation_id__in=ids, reserved=True)) if ids else []
        return {item.operation_id: item for item in items}

    def flush_items(self) -> None:
        """Lets the next query see the changes to items so far."""
        ended = [
            {"ordering_key": item.ordering_key, "job_id": item.job_id, "target_id": item.target_id}
            for item, before in self._rows[Item].values()
            if before["reserved"] and not item.reserved and item.ordering_key is not None
        ]
        self._save(Item)
        if ended:
            run_prepared_sql(__package__, "wake_next_items", {"ended": as_json(ended), "now": self.now})

    def flush(self) -> None:
        """The same for operations too."""
        self.flush_items()
        recoveries = {
            before["id"]: state
            for operation, before in self._rows[Operation].values()
            if (state := recovery_of(operation.state, operation.base_state))
            != recovery_of(before["state"], before["base_state"])
        }
        self._save(Operation)
        if recoveries:
            set_recovery_states(recoveries, at=self.now)
            done = [key for key, state in recoveries.items() if state == RecoveryState.RECOVERED]
            announce_recovered(self.application_id, [self._rows[Operation][key][0] for key in done])

    def close(self) -> None:
        for job, _ in self._rows[Job].values():
            if job.state in (JobState.RUNNING, JobState.PAUSED) and not job.remaining:
                job.state, job.finished_at, job.reserving = JobState.FINISHED, self.now, False
                job.pause = job.pause_detail = ""
                announce_finished(job)
        self.flush()
        for model in self._rows.keys() - {Item, Operation}:
            self._save(model)
        if self.outcomes:
            totals = {"application_id": self.application_id, "outcomes": as_json(dict(self.outcomes))}
            run_prepared_sql(__package__, "count_outcomes", totals)

    def count(self, job: Job, old: str | None, new: str, items: int = 1) -> None:
        counts = job.counts | {str(new): job.counts[new] + items}
        if old is not None:
            counts[old] -= items
        job.counts = counts

    def move(self, item: Item, state: ItemState, reason: str | None = None) -> None:
        self.count(self.job(item.job_id), item.state, state)
        item.state = state
        if reason is not None:
            item.reason = reason
        if state != ItemState.SENDING:
            item.lease_until = None
        if state not in (ItemState.PENDING, ItemState.SENDING):
            item.reserved = False

    def _save(self, model: type[Model]) -> None:
        changed: list[Model] = []
        fields: set[str] = set()
        for row, before in self._rows[model].values():
            if (now := vars(row)) != before:
                fields.update(compress(before, map(ne, map(now.__getitem__, before), before.values())))
                changed.append(row)
                before.update(now)
        if fields:
            update_rows(changed, fields)


@contextmanager
def replay_transaction(application_id: int, *, now: datetime | None = None) -> Iterator[UnitOfWork]:
    """`now` is the database's time once the lock is held, so the workers' clocks do not matter."""
    with transaction.atomic():
        lock = {"name": f"replay {application_id}", "idle_ms": str(MAX_IDLE_SECONDS * 1000)}
        [(locked_at,)] = run_prepared_sql(__package__, "lock", lock)
        unit = UnitOfWork(application_id, now or locked_at)
        yield unit
        unit.close()
