"""Folds new logs into operations, in bulk."""

from collections import defaultdict
from collections.abc import Callable
from uuid import UUID

from django.db.models import Max, QuerySet

from errors.logs.feeds import Feed
from errors.logs.models import ErrorLog
from errors.logs.recovery import Recovery, save_recoveries, with_state
from replay.books.books import Books, open_books, recovery_of
from replay.books.rows import insert_rows, select_rows
from replay.models import Operation, State
from replay.operations.identity import read_identity
from replay.operations.reopening import reopen
from replay.operations.twins import Twin, add_twin, new_operation, operation_for

FEED = Feed("operations")
# Sending waits while a batch is folded.
BATCH = 1000


def fold_some() -> bool:
    """Says whether more logs are waiting."""
    return FEED.read(_fold, limit=BATCH)


def catch_up(*, go_on: Callable[[], bool] = lambda: True) -> bool:
    """Folds every log acknowledged so far. False if `go_on` says no first."""
    newest = FEED.waiting().aggregate(id=Max("id"))["id"]
    while newest and FEED.waiting().filter(id__lte=newest).exists():
        if not go_on():
            return False
        fold_some()
    return True


def _fold(logs: QuerySet[ErrorLog]) -> None:
    by_application = defaultdict(list)
    for log in map(Twin._make, logs.values_list(*Twin._fields)):
        by_application[log.application_id].append(log)
    for application_id, twins in sorted(by_application.items()):
        with open_books(application_id) as books:
            _Folder(books, twins).fold()


class _Folder:
    def __init__(self, books: Books, logs: list[Twin]) -> None:
        self.books = books
        self.logs = sorted(logs, key=lambda log: (log.timestamp, log.id))
        self.created: list[Operation] = []
        self.by_fingerprint: dict[UUID, list[Operation]] = defaultdict(list)
        fingerprints = f"{{{','.join({log.fingerprint.hex for log in logs})}}}"
        known = select_rows(Operation, "fingerprint = ANY (%(all)s::uuid[])", {"all": fingerprints})
        for operation in self._ours(known):
            self.by_fingerprint[operation.fingerprint].append(operation)
        self.quoted = {
            text: identity
            for log in logs
            for text in (log.replay_id, log.idempotency_key)
            if text and (identity := read_identity(text))
        }
        named = books.load(Operation, {operation_id for operation_id, _ in self.quoted.values()})
        self.by_identity = {(each.pk, each.salt): each for each in self._ours(list(named.values()))}

    def fold(self) -> None:
        joined = []
        for log in self.logs:
            operation = self._join(log)
            operation.logs += 1
            operation.received_at = max(operation.received_at, log.received_at)
            joined.append((log, operation, operation.logs == 1))
        insert_rows(self.created)
        self.books.flush()
        save_recoveries([self._recovery(*each) for each in joined])

    def _ours(self, operations: list[Operation]) -> list[Operation]:
        return self.books.track(
            each for each in operations if each.application_id == self.books.application_id
        )

    def _join(self, log: Twin) -> Operation:
        for text in (log.replay_id, log.idempotency_key):
            if text in self.quoted and (sent := self.by_identity.get(self.quoted[text])):
                # Our own replay caused it: it adds to the history, and decides neither body nor policy.
                if log.is_dead_letter:
                    reopen(self.books, sent, log)
                return sent
        operation = operation_for(log, self.by_fingerprint[log.fingerprint])
        if operation is None:
            return self._start(log)
        if log.is_dead_letter and operation.delivered_at and log.timestamp > operation.delivered_at:
            reopen(self.books, operation, log)
        elif not log.replay_id:
            add_twin(operation, log)
        return operation

    def _start(self, log: Twin) -> Operation:
        operation = new_operation(log)
        if log.replay_id and log.is_dead_letter:
            # Nobody knows how often it has gone round, so only a person sends it again.
            operation.imported = True
        elif log.replay_id:
            operation.no_replay, operation.state = log.no_replay or "stray", State.NOT_REPLAYABLE
        self.created.append(operation)
        self.by_fingerprint[log.fingerprint].append(operation)
        return operation

    def _recovery(self, log: Twin, operation: Operation, is_first: bool) -> Recovery:
        ids = (log.id, log.application_id, log.series_id, operation.pk)
        row = Recovery(*ids, log.received_at, log.timestamp, None, is_first, "")
        state = recovery_of(operation.state, operation.resting)
        return with_state(row, state, at=max(operation.changed_at or log.timestamp, log.timestamp))
