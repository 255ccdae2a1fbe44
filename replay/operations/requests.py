"""An operation's request, exact and masked, wherever it is kept."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from django.db.models import QuerySet

from errors.base.core.prepared import run_prepared_sql
from errors.base.core.sql import id_array
from errors.base.masking import Masker, Report
from errors.logs.models import ErrorLog
from errors.logs.originals import COLUMNS, Original, original_of, shown_original, unseal_original
from replay.celery.messages import SavedTask
from replay.kafka.redrive import Envelope, SavedRecord
from replay.models import KeptRequest, Operation
from replay.operations.identity import own_key, replay_id
from replay.operations.revisions import Body, body_of, last_edits
from replay.transport.preparing import SavedRequest

CHUNK_BYTES = 16 * 1024 * 1024

Message = SavedRequest | SavedRecord | SavedTask


@dataclass(frozen=True, slots=True)
class Request:
    exact: Original
    # With the masks that ingest put in. Only this and `body.shown` may reach a person.
    shown: Original
    # After any edit or fix.
    body: Body
    # The number of that body, or zero for the original.
    revision: int = 0

    def secrets(self, masker: Masker) -> set[str]:
        """To mask their echoes in an answer or an edit."""
        exact, found = self.exact, set()
        if exact != self.shown:
            found = masker.secrets(
                Report({}, exact.endpoint, exact.headers, body=exact.body, content_type=exact.content_type)
            )
        if self.body.exact not in (exact.body, self.body.shown):
            found |= masker.secrets(Report(body=self.body.exact, content_type=exact.content_type))
        return found


def key_for(operation: Operation, original: Original, revision: int) -> str:
    """The Idempotency-Key that this revision goes under."""
    return ("" if revision else original.idempotency_key) or own_key(operation, revision)


def message_for(operation: Operation, request: Request, *, masked: bool = False) -> Message:
    source, body = (request.shown, request.body.shown) if masked else (request.exact, request.body.exact)
    if operation.dead_letter:
        return SavedRecord(
            envelope=Envelope.unpack(request.exact.envelope),
            body=body,
            replay_id=replay_id(operation),
            correlation_id=source.correlation_id,
        )
    if operation.is_task:
        return SavedTask(
            name=source.endpoint,
            envelope=request.exact.envelope,
            body=body,
            content_type=source.content_type,
            is_changed=request.body.exact != request.exact.body,
            replay_id=replay_id(operation),
            attempt=max(operation.attempts, 1),
            idempotency_key=key_for(operation, source, request.revision),
            user_id=source.user_id,
            correlation_id=source.correlation_id,
        )
    encodings = (value for name, value in source.headers.items() if name.lower() == "content-encoding")
    return SavedRequest(
        method=source.method or "POST",
        endpoint=source.endpoint,
        body=body,
        replay_id=replay_id(operation),
        idempotency_key=key_for(operation, source, request.revision),
        attempt=max(operation.attempts, 1),
        user_id=source.user_id,
        correlation_id=source.correlation_id,
        content_type=source.content_type,
        headers=source.headers,
        content_encoding=next(encodings, ""),
    )


def requests_of(operations: Sequence[Operation]) -> dict[int, Request]:
    """By operation id. One that is not replayable, or whose log is gone, is left out."""
    operations = [operation for operation in operations if not operation.no_replay]
    keeping = [operation.id for operation in operations if operation.held]
    kept = KeptRequest.objects.in_bulk(keeping) if keeping else {}
    edits = last_edits([operation for operation in operations if operation.edited], with_bodies=True)
    logs = _logs([operation for operation in operations if not operation.held])
    found = {}
    for operation in operations:
        own = kept.get(operation.id)
        if operation.held and own and own.original and own.original_shown:
            exact, shown = unseal_original(own.original), unseal_original(own.original_shown)
        elif log := logs.get(operation.log_id):
            shown = shown_original(log)
            exact = shown if log.original is None else original_of(log)
        else:
            continue
        if edit := edits.get(operation.id):
            found[operation.id] = Request(exact, shown, body_of(edit), edit.number)
        else:
            found[operation.id] = Request(exact, shown, Body(exact.body, shown.body))
    return found


def each_request(operations: Sequence[Operation]) -> Iterator[tuple[Operation, Request | None]]:
    """Like `requests_of`, with only a few megabytes in memory at a time."""
    if not operations:
        return
    chunks: list[list[Operation]] = [[]]
    size = 0
    for operation, own_size in zip(operations, request_sizes(operations), strict=True):
        if size > CHUNK_BYTES:
            chunks.append([])
            size = 0
        chunks[-1].append(operation)
        size += own_size
    for chunk in chunks:
        requests = requests_of(chunk)
        yield from ((operation, requests.get(operation.id)) for operation in chunk)


def request_sizes(operations: Sequence[Operation]) -> list[int]:
    """About how many bytes `requests_of` reads for each."""
    if not operations:
        return []
    where = _where(operations) | {"operation_ids": id_array(each.id for each in operations)}
    rows = run_prepared_sql(__package__, "request_sizes", where)
    sizes = {(is_log, row_id): size for is_log, row_id, size in rows}
    return [sizes.get((True, each.log_id), 0) + sizes.get((False, each.id), 0) for each in operations]


def logs_of(operation: Operation) -> QuerySet[ErrorLog]:
    return ErrorLog.objects.filter(
        recovery__operation_id=operation.id, received_at__lte=operation.received_at
    )


_Log = NamedTuple("_Log", [(name, Any) for name in ("id", *COLUMNS)])  # type: ignore[misc]


def _logs(operations: Sequence[Operation]) -> dict[int, ErrorLog]:
    rows = run_prepared_sql(__package__, "request_logs", _where(operations)) if operations else []
    return {row[0]: cast(ErrorLog, _Log(*row)) for row in rows}


def _where(operations: Sequence[Operation]) -> dict[str, Any]:
    received = [operation.log_received_at for operation in operations]
    return {
        "ids": id_array(each.log_id for each in operations),
        "since": min(received),
        "until": max(received),
    }
