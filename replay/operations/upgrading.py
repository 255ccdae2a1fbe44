"""Gives logs and operations in format 1 the keys, environment and work state that later ones have."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from uuid import uuid4

from django.db.models import QuerySet
from django.db.models.functions import Coalesce, Length

from errors.base.access.models import Application
from errors.ingest.rules import Rules
from errors.ingest.work import Work, stored_record, work_of
from errors.logs.models import ErrorLog, LogRecovery, WorkState
from errors.logs.originals import unseal_original
from replay.kafka.redrive import Envelope
from replay.models import KeptRequest, Operation
from replay.models.operations import DONE, Withheld
from replay.operations.folded_logs import FoldedLog, operation_for, raise_doubt, take_identity
from replay.operations.regrouping import is_untouched, regroup
from replay.operations.requests import CHUNK_BYTES
from replay.transactions.endings import is_undecided, reconsider, withhold
from replay.transactions.unit_of_work import UnitOfWork, replay_transaction

BATCH = 500


def read_folded_logs(logs: QuerySet[ErrorLog]) -> list[FoldedLog]:
    by_id = {row[0]: FoldedLog._make(row) for row in logs.values_list(*FoldedLog._fields)}
    if old := [log.id for log in by_id.values() if log.request_key is None]:
        owners = Application.objects.filter(id__in={by_id[each].application_id for each in old})
        rules = {application.pk: Rules(application) for application in owners}
        for log in _in_chunks(logs.filter(id__in=old)):
            by_id[log.id] = by_id[log.id]._replace(**_work(log, rules[log.application_id])._asdict())
    return list(by_id.values())


def logs_by_operation(operations: Sequence[Operation]) -> dict[int, list[FoldedLog]]:
    """The logs that are still stored, in the order in which they happened."""
    joined = LogRecovery.objects.filter(operation_id__in=[each.pk for each in operations])
    rows = list(joined.values_list("log_id", "operation_id", "received_at"))
    found: dict[int, list[FoldedLog]] = defaultdict(list)
    if rows:
        owners, received = {log_id: owner for log_id, owner, _ in rows}, [row[2] for row in rows]
        logs = ErrorLog.objects.filter(id__in=owners, received_at__range=(min(received), max(received)))
        for log in sorted(read_folded_logs(logs), key=lambda each: (each.started_at, each.id)):
            found[owners[log.id]].append(log)
    return found


def upgrade(unit: UnitOfWork, operations: Sequence[Operation]) -> list[Operation]:
    """Returns the operations that it split off: format 1 folded logs across environments and tenants."""
    old = [operation for operation in operations if operation.request_key is None]
    by_operation, parted = logs_by_operation(old) if old else {}, []
    for operation in old:
        logs = by_operation.get(operation.pk, [])
        if operation.no_replay == "erased":
            operation.request_key = uuid4()
        # A forbidden log keeps no original to tell it by, and must go on forbidding its repeats.
        elif (
            not operation.no_replay
            and len({_identity(log) for log in logs}) > 1
            and is_untouched(operation, logs)
        ):
            by_identity = groupby(sorted(logs, key=_identity), _identity)
            parted += regroup(unit, operation, [list(group) for _, group in by_identity])
        else:
            _describe(unit, operation, logs)
    if old:
        _link_duplicates(
            unit, [(each, by_operation[each.pk][0]) for each in old if by_operation.get(each.pk)]
        )
    return parted


def upgrade_these(operation_ids: Collection[int]) -> bool:
    """Says whether any was split."""
    old, split = Operation.objects.filter(id__any=set(operation_ids), request_key=None), False
    for application_id in old.values_list("application_id", flat=True).distinct():
        with replay_transaction(application_id) as unit:
            split |= bool(upgrade(unit, unit.track(old.filter(application_id=application_id))))
    return split


def upgrade_some() -> bool:
    """Says whether there may be more."""
    old = Operation.objects.filter(request_key=None).order_by("fingerprint")
    ids = list(old.values_list("id", flat=True)[:BATCH])
    upgrade_these(ids)
    return len(ids) == BATCH


def _link_duplicates(unit: UnitOfWork, upgraded: list[tuple[Operation, FoldedLog]]) -> None:
    """Format 1 kept apart a guest's tries under one key, and gzip bodies that differ only in their header."""
    unit.flush()
    same_request = defaultdict(list)
    keys = [operation.request_key for operation, _ in upgraded]
    for each in unit.track(Operation.objects.filter(request_key__in=keys, no_replay="")):
        same_request[each.request_key].append(each)
    for operation, log in upgraded:
        # Those with the same fingerprint were kept apart on purpose, by time or by a person.
        others = [
            each for each in same_request[operation.request_key] if each.fingerprint != operation.fingerprint
        ]
        duplicate = operation_for(log, others, [], by_host=False)
        if duplicate is None or operation.no_replay or operation.withheld:
            continue
        second, first = sorted([operation, duplicate], key=_precedence)
        if is_undecided(second):
            second.outer_id = first.id
            withhold(unit, second, Withheld.DUPLICATE)


def _precedence(operation: Operation) -> tuple[bool, bool, int, int]:
    return operation.base_state in DONE, operation.doubt, operation.attempts, -operation.id


def _work(log: ErrorLog, rules: Rules) -> Work:
    record = stored_record(log)
    if record.envelope:
        envelope = Envelope.unpack(record.envelope)
        is_named = envelope.key or log.user_id or record.fields["correlation_id"]
        record.operation_salt = envelope.salt if is_named else b""
    return work_of(record, rules, failed_at=log.timestamp)


def _identity(log: FoldedLog) -> tuple[str, bool]:
    return str(log.request_key), log.work_state == WorkState.ANSWERED


def _describe(unit: UnitOfWork, operation: Operation, logs: list[FoldedLog]) -> None:
    log = next((each for each in logs if each.id == operation.log_id), None) or _from_kept_request(operation)
    if log is None:
        operation.request_key = uuid4()
        return
    take_identity(operation, log)
    if any(each.work_state == WorkState.MAYBE_APPLIED for each in (log, *logs)) and not operation.attempts:
        raise_doubt(operation)
    reconsider(unit, operation)


def _from_kept_request(operation: Operation) -> FoldedLog | None:
    """The log has expired. Its series, which outlives it, knows the environment."""
    kept = KeptRequest.objects.filter(operation=operation).values_list("original", flat=True).first()
    if kept is None:
        return None
    original = unseal_original(kept)
    joined = LogRecovery.objects.filter(log_id=operation.log_id)
    log = ErrorLog(
        **{name: getattr(operation, name) for name in ("application_id", "service_name", "route", "user_id")},
        environment=joined.values_list("series__environment", flat=True).first() or "",
        timestamp=operation.log_timestamp,
        method=original.method,
        idempotency_key=original.idempotency_key,
        payload=b"",
        original=kept,
    )
    work = _work(log, Rules(operation.application))._asdict()
    return FoldedLog._make(work[name] if name in work else getattr(log, name) for name in FoldedLog._fields)


def _in_chunks(logs: QuerySet[ErrorLog]) -> Iterator[ErrorLog]:
    """Whole rows, with only a few megabytes in memory at a time."""
    ids: list[int] = []
    total = 0
    for log_id, size in logs.values_list("id", Coalesce(Length("payload"), 0)):
        ids.append(log_id)
        if (total := total + size) > CHUNK_BYTES:
            yield from logs.filter(id__in=ids).defer("message", "stack_trace")
            ids, total = [], 0
    yield from logs.filter(id__in=ids).defer("message", "stack_trace")
