"""Folds new logs into operations, in bulk."""

from collections import defaultdict
from collections.abc import Callable
from uuid import UUID

from django.db.models import QuerySet

from errors.base.access.models import Application
from errors.ingest.rules import Rules as IngestRules
from errors.ingest.work import OVERWRITES
from errors.logs.feeds import Feed
from errors.logs.models import ErrorLog, NoReplay, WorkState
from errors.logs.recovery import Recovery, save_recoveries, with_state
from replay.models import KeptRequest, Kind, Operation, State, Target
from replay.models.operations import DONE, kind_of
from replay.operations.folded_logs import (
    FoldedLog,
    fold_log,
    new_operation,
    operation_for,
    raise_doubt,
    take_request,
)
from replay.operations.identity import read_identity
from replay.operations.later_news import apply_later_news
from replay.operations.rules import Rules, is_parked
from replay.operations.upgrading import read_folded_logs, upgrade
from replay.successes.storing import SuccessRow, user_key, write_successes
from replay.transactions.endings import begin_round, deliver, is_undecided, reconsider, reset_state
from replay.transactions.rows import insert_rows, select_rows
from replay.transactions.unit_of_work import UnitOfWork, recovery_of, replay_transaction

_MAX_COUNTED = 30_000

FEED = Feed("operations")
# Sending waits while a batch is folded.
BATCH = 1000


def fold_some() -> bool:
    """Says whether more logs are waiting."""
    return FEED.read(_fold, limit=BATCH)


def catch_up(*, go_on: Callable[[], bool] = lambda: True) -> bool:
    """Folds every log acknowledged so far. False if `go_on` says no first."""
    return FEED.catch_up(_fold, limit=BATCH, go_on=go_on)


def _fold(logs: QuerySet[ErrorLog]) -> None:
    by_application = defaultdict(list)
    for log in read_folded_logs(logs):
        by_application[log.application_id].append(log)
    for application in Application.objects.filter(id__in=by_application).order_by("id"):
        with replay_transaction(application.pk) as unit:
            _Folder(unit, Rules(application), by_application[application.pk]).fold()


class _Folder:
    def __init__(self, unit: UnitOfWork, rules: Rules, logs: list[FoldedLog]) -> None:
        self.unit, self.rules = unit, rules
        self.logs = sorted(logs, key=lambda log: (log.started_at, log.id))
        self.created: list[Operation] = []
        self.by_request: dict[UUID | None, list[Operation]] = defaultdict(list)
        self.by_path: dict[UUID | None, list[Operation]] = defaultdict(list)
        old = self._find("request_key IS NULL AND fingerprint", {log.fingerprint for log in logs})
        if old:
            upgrade(unit, old)
            unit.flush()
        for operation in self._find("request_key", {log.request_key for log in logs}):
            self.by_request[operation.request_key].append(operation)
        repeated = [log for log in logs if log.method in OVERWRITES and not log.idempotency_key]
        paths = {log.path_key for log in repeated if log.path_key and log.request_key in self.by_request}
        for operation in self._find("path_key", paths):
            self.by_path[operation.path_key].append(operation)
        self.quoted = {
            text: identity
            for log in logs
            for text in (log.replay_id, log.idempotency_key)
            if text and (identity := read_identity(text))
        }
        named = unit.load(Operation, {operation_id for operation_id, _ in self.quoted.values()})
        self.by_identity = {(each.pk, each.salt): each for each in self._ours(list(named.values()))}

    def fold(self) -> None:
        joined = []
        for log in self.logs:
            operation = self._join(log)
            operation.logs += 1
            operation.received_at = max(operation.received_at, log.received_at)
            joined.append((log, operation, operation.logs == 1))
        insert_rows(self.created)
        self.unit.flush()
        save_recoveries([self._recovery(*each) for each in joined])
        self._store_successes()
        undecided = {each.id: each for _, each, _ in joined if each.request_key and is_undecided(each)}
        apply_later_news(self.unit, self.unit.track(undecided.values()), self.rules)

    def _find(self, column: str, keys: set[UUID]) -> list[Operation]:
        parameters = {"keys": f"{{{','.join(key.hex for key in keys)}}}"}
        return self._ours(
            select_rows(Operation, f"{column} = ANY (%(keys)s::uuid[])", parameters) if keys else []
        )

    def _ours(self, operations: list[Operation]) -> list[Operation]:
        return self.unit.track(each for each in operations if each.application_id == self.unit.application_id)

    def _join(self, log: FoldedLog) -> Operation:
        for text in (log.replay_id, log.idempotency_key):
            if text in self.quoted and (sent := self.by_identity.get(self.quoted[text])):
                self._add_replay(sent, log)
                return sent
        kind = kind_of(dead_letter=log.is_dead_letter, method=log.method)
        target = self.rules.target_for(log.service_name, log.environment, kind)
        if log.work_state == WorkState.READ and target and target.replay_reads:
            log = log._replace(work_state="")
        operation = operation_for(
            log,
            self.by_request[log.request_key],
            self.by_path[log.path_key] if log.path_key else [],
            by_host=bool(target and target.serves_hosts),
        )
        if operation is None:
            return self._start(log)
        if log.is_dead_letter and operation.delivered_at and log.timestamp > operation.delivered_at:
            _reopen(self.unit, operation, log)
        elif not log.replay_id:
            fold_log(operation, log)
            if log.work_state == WorkState.MAYBE_APPLIED and operation.doubt:
                reconsider(self.unit, operation, log.work_state)
        return operation

    def _add_replay(self, operation: Operation, log: FoldedLog) -> None:
        """Our own replay caused the log: it adds to the history, and decides neither body nor policy."""
        if log.is_dead_letter:
            _reopen(self.unit, operation, log)
        elif log.work_state == WorkState.MAYBE_APPLIED and operation.base_state not in DONE:
            raise_doubt(operation)
            reconsider(self.unit, operation, log.work_state)

    def _start(self, log: FoldedLog) -> Operation:
        operation = new_operation(log)
        if log.replay_id and log.is_dead_letter:
            # Nobody knows how often it has gone round, so only a person sends it again.
            operation.imported = True
        elif log.replay_id:
            operation.no_replay, operation.state = log.no_replay or "stray", State.NOT_REPLAYABLE
            operation.doubt = False
        self.created.append(operation)
        self.by_request[log.request_key].append(operation)
        self.by_path[log.path_key].append(operation)
        return operation

    def _store_successes(self) -> None:
        """A request that was answered before it failed is a success, even if its service reports none."""
        done = [log for log in self.logs if log.work_state == WorkState.ANSWERED and not log.replay_id]
        if done := [log for log in done if log.no_replay not in (NoReplay.ROUTE, NoReplay.ERASED)]:
            hashing = IngestRules(self.rules.application)
            rows = [
                SuccessRow(
                    log.application_id,
                    log.started_at,
                    log.request_key,
                    log.path_key if log.method in OVERWRITES else None,
                    user_key(hashing, log.user_id),
                    log.host,
                )
                for log in done
            ]
            write_successes(rows, self.unit.now)

    def _recovery(self, log: FoldedLog, operation: Operation, is_first: bool) -> Recovery:
        ids = (log.id, log.application_id, log.series_id, operation.pk)
        row = Recovery(*ids, log.received_at, log.timestamp, None, is_first, "")
        state = recovery_of(operation.state, operation.base_state)
        return with_state(row, state, at=max(operation.changed_at or log.timestamp, log.timestamp))


def _reopen(unit: UnitOfWork, operation: Operation, log: FoldedLog) -> None:
    """For a delivery that came back as a dead letter, which proves the delivery if its report is late."""
    may_have_left = operation.doubt or operation.state in (State.SENDING, State.DELIVERED)
    if not may_have_left or operation.state == State.DISMISSED or operation.no_replay == "erased":
        return
    deliver(unit, operation, unit.reservations([operation]).get(operation.pk))
    begin_round(operation)
    # The new record carries any edit, its hop count, and the topic that it failed on this time.
    take_request(operation, log)
    KeptRequest.objects.filter(operation_id=operation.pk).delete()
    operation.edited, operation.delivered_at = False, None
    operation.reopened = min(operation.reopened + 1, _MAX_COUNTED)
    targets = Target.objects.filter(application_id=unit.application_id, kind=Kind.KAFKA)
    parked = is_parked(operation, targets.filter(service_name=operation.service_name).first())
    operation.base_state = State.FAILED if parked else State.OPEN
    reset_state(unit, operation)
